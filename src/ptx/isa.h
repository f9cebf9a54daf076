/* What the library knows of the PTX 9.0 instruction set: its opcodes, their modifiers, and the
 * special registers. An instruction with an opcode or a modifier that is not listed is unknown. */
#ifndef CW_PTX_ISA_H
#define CW_PTX_ISA_H

#include "ptx/lexer.h"

/* What an instruction does besides computing its results from its operands. */
enum {
    CW_PTX_BRANCHES = 1 << 0,
    CW_PTX_CALLS = 1 << 1,
    CW_PTX_EXITS = 1 << 2,        /* it leaves the function, or ends the thread or the kernel */
    CW_PTX_SYNCHRONIZES = 1 << 3, /* it waits for other threads, or exchanges values with them */
    CW_PTX_FENCES = 1 << 4,       /* it orders memory accesses, or waits for them to complete */
    CW_PTX_IS_ASYNC = 1 << 5,     /* its accesses may happen after later instructions */
    CW_PTX_HAS_STATE = 1 << 6,    /* it uses or changes state that no operand names */
    CW_PTX_ACCUMULATES = 1 << 7,  /* it reads its results as well as writing them */

    CW_PTX_USES_TEXTURE = 1 << 8, /* or a surface; its address operand holds the handle */
    CW_PTX_USES_TENSOR_MAP = 1 << 9,
    CW_PTX_USES_TENSOR_MEMORY = 1 << 10, /* its addresses are in tensor memory */
    CW_PTX_USES_DESCRIPTOR = 1 << 11,    /* it reads shared memory through matrix descriptors */

    CW_PTX_COPIES_BITS = 1 << 12,  /* an operand's bits may reach the result unchanged */
    CW_PTX_COPIES_FLOAT = 1 << 13, /* likewise with a float type, as when x * 1 becomes x */
    CW_PTX_CONTRACTS = 1 << 14     /* with no rounding stated, it may absorb a float product */
};

/* The opcode table. The columns are:
 *
 *   1. The name in cw_ptx_opcode.
 *   2. The spelling. Where several match an instruction, the longest counts.
 *   3. How many of the leading operands are written. A call writes its list of results.
 *   4. A letter for each address operand, in order. The memory there is read (r), written (w),
 *      both (m), or neither (n).
 *   5. The flags above, without their prefix.
 */
// clang-format off
#define CW_PTX_OPCODES(X) \
    /* Arithmetic */ \
    X(ABS, "abs", 1, "", COPIES_FLOAT) \
    X(ADD, "add", 1, "", CONTRACTS) \
    X(ADDC, "addc", 1, "", HAS_STATE) \
    X(BFE, "bfe", 1, "", COPIES_BITS) \
    X(BFI, "bfi", 1, "", COPIES_BITS) \
    X(BFIND, "bfind", 1, "", 0) \
    X(BMSK, "bmsk", 1, "", 0) \
    X(BREV, "brev", 1, "", 0) \
    X(CLZ, "clz", 1, "", 0) \
    X(COPYSIGN, "copysign", 1, "", COPIES_FLOAT) \
    X(COS, "cos", 1, "", 0) \
    X(DIV, "div", 1, "", COPIES_FLOAT) \
    X(DP2A, "dp2a", 1, "", 0) \
    X(DP4A, "dp4a", 1, "", 0) \
    X(EX2, "ex2", 1, "", 0) \
    X(FMA, "fma", 1, "", 0) \
    X(FNS, "fns", 1, "", 0) \
    X(LG2, "lg2", 1, "", 0) \
    X(MAD, "mad", 1, "", 0) \
    X(MAD24, "mad24", 1, "", 0) \
    X(MADC, "madc", 1, "", HAS_STATE) \
    X(MAX, "max", 1, "", COPIES_FLOAT) \
    X(MIN, "min", 1, "", COPIES_FLOAT) \
    X(MUL, "mul", 1, "", COPIES_FLOAT | CONTRACTS) \
    X(MUL24, "mul24", 1, "", 0) \
    X(NEG, "neg", 1, "", COPIES_FLOAT) \
    X(POPC, "popc", 1, "", 0) \
    X(RCP, "rcp", 1, "", 0) \
    X(REM, "rem", 1, "", 0) \
    X(RSQRT, "rsqrt", 1, "", 0) \
    X(SAD, "sad", 1, "", 0) \
    X(SIN, "sin", 1, "", 0) \
    X(SQRT, "sqrt", 1, "", 0) \
    X(SUB, "sub", 1, "", CONTRACTS) \
    X(SUBC, "subc", 1, "", HAS_STATE) \
    X(SZEXT, "szext", 1, "", 0) \
    X(TANH, "tanh", 1, "", 0) \
    X(TESTP, "testp", 1, "", 0) \
    /* Comparison, selection, logic and shifts */ \
    X(AND, "and", 1, "", COPIES_BITS) \
    X(CNOT, "cnot", 1, "", 0) \
    X(LOP3, "lop3", 1, "", COPIES_BITS) \
    X(NOT, "not", 1, "", COPIES_BITS) \
    X(OR, "or", 1, "", COPIES_BITS) \
    X(SELP, "selp", 1, "", COPIES_BITS) \
    X(SET, "set", 1, "", 0) \
    X(SETP, "setp", 1, "", 0) \
    X(SHF, "shf", 1, "", COPIES_BITS) \
    X(SHL, "shl", 1, "", COPIES_BITS) \
    X(SHR, "shr", 1, "", COPIES_BITS) \
    X(SLCT, "slct", 1, "", COPIES_BITS) \
    X(XOR, "xor", 1, "", COPIES_BITS) \
    /* Moves and conversions */ \
    X(CVT, "cvt", 1, "", 0) \
    X(CVT_PACK, "cvt.pack", 1, "", COPIES_BITS) \
    X(CVTA, "cvta", 1, "", 0) \
    X(GETCTARANK, "getctarank", 1, "", 0) \
    X(ISSPACEP, "isspacep", 1, "", 0) \
    X(MAPA, "mapa", 1, "", 0) \
    X(MOV, "mov", 1, "", COPIES_BITS) \
    X(PRMT, "prmt", 1, "", COPIES_BITS) \
    /* Loads, stores, atomics and cache control */ \
    X(APPLYPRIORITY, "applypriority", 0, "n", 0) \
    X(ATOM, "atom", 1, "m", 0) \
    X(CREATEPOLICY, "createpolicy", 1, "n", 0) \
    X(DISCARD, "discard", 0, "w", 0) \
    X(LD, "ld", 1, "r", 0) \
    X(LDU, "ldu", 1, "r", 0) \
    X(MULTIMEM_LD_REDUCE, "multimem.ld_reduce", 1, "r", 0) \
    X(MULTIMEM_RED, "multimem.red", 0, "m", 0) \
    X(MULTIMEM_ST, "multimem.st", 0, "w", 0) \
    X(PREFETCH, "prefetch", 0, "n", 0) \
    X(PREFETCHU, "prefetchu", 0, "n", 0) \
    X(RED, "red", 0, "m", 0) \
    X(ST, "st", 0, "w", 0) \
    X(ST_BULK, "st.bulk", 0, "w", 0) \
    /* Asynchronous copies and tensor maps */ \
    X(CP_ASYNC, "cp.async", 0, "wr", IS_ASYNC) \
    X(CP_ASYNC_BULK, "cp.async.bulk", 0, "wrm", IS_ASYNC) \
    X(CP_ASYNC_BULK_COMMIT_GROUP, "cp.async.bulk.commit_group", 0, "", FENCES) \
    X(CP_ASYNC_BULK_PREFETCH, "cp.async.bulk.prefetch", 0, "n", IS_ASYNC) \
    X(CP_ASYNC_BULK_PREFETCH_TENSOR, "cp.async.bulk.prefetch.tensor", 0, "n", \
      IS_ASYNC | USES_TENSOR_MAP) \
    X(CP_ASYNC_BULK_TENSOR, "cp.async.bulk.tensor", 0, "wrm", IS_ASYNC | USES_TENSOR_MAP) \
    X(CP_ASYNC_BULK_WAIT_GROUP, "cp.async.bulk.wait_group", 0, "", FENCES) \
    X(CP_ASYNC_COMMIT_GROUP, "cp.async.commit_group", 0, "", FENCES) \
    X(CP_ASYNC_MBARRIER_ARRIVE, "cp.async.mbarrier.arrive", 0, "m", IS_ASYNC | SYNCHRONIZES) \
    X(CP_ASYNC_WAIT_ALL, "cp.async.wait_all", 0, "", FENCES) \
    X(CP_ASYNC_WAIT_GROUP, "cp.async.wait_group", 0, "", FENCES) \
    X(CP_REDUCE_ASYNC_BULK, "cp.reduce.async.bulk", 0, "mrm", IS_ASYNC) \
    X(CP_REDUCE_ASYNC_BULK_TENSOR, "cp.reduce.async.bulk.tensor", 0, "mr", \
      IS_ASYNC | USES_TENSOR_MAP) \
    X(RED_ASYNC, "red.async", 0, "mm", IS_ASYNC) \
    X(ST_ASYNC, "st.async", 0, "wm", IS_ASYNC) \
    X(TENSORMAP_CP_FENCEPROXY, "tensormap.cp_fenceproxy", 0, "wr", \
      FENCES | SYNCHRONIZES | USES_TENSOR_MAP) \
    X(TENSORMAP_REPLACE, "tensormap.replace", 0, "m", USES_TENSOR_MAP) \
    /* Textures and surfaces */ \
    X(ISTYPEP, "istypep", 1, "", 0) \
    X(SULD, "suld", 1, "r", USES_TEXTURE) \
    X(SUQ, "suq", 1, "n", USES_TEXTURE) \
    X(SURED, "sured", 0, "m", USES_TEXTURE) \
    X(SUST, "sust", 0, "w", USES_TEXTURE) \
    X(TEX, "tex", 1, "r", USES_TEXTURE) \
    X(TLD4, "tld4", 1, "r", USES_TEXTURE) \
    X(TXQ, "txq", 1, "n", USES_TEXTURE) \
    /* Control flow */ \
    X(BRA, "bra", 0, "", BRANCHES) \
    X(BRX, "brx.idx", 0, "", BRANCHES) \
    X(CALL, "call", 1, "", CALLS) \
    X(EXIT, "exit", 0, "", EXITS) \
    X(RET, "ret", 0, "", EXITS) \
    X(TRAP, "trap", 0, "", EXITS | HAS_STATE) \
    /* Barriers, fences and warp-wide operations */ \
    X(ACTIVEMASK, "activemask", 1, "", SYNCHRONIZES) \
    X(BAR, "bar", 0, "", SYNCHRONIZES | FENCES) \
    X(BAR_CTA_RED, "bar.cta.red", 1, "", SYNCHRONIZES | FENCES) \
    X(BAR_RED, "bar.red", 1, "", SYNCHRONIZES | FENCES) \
    X(BAR_WARP_SYNC, "bar.warp.sync", 0, "", SYNCHRONIZES | FENCES) \
    X(BARRIER, "barrier", 0, "", SYNCHRONIZES | FENCES) \
    X(BARRIER_CLUSTER, "barrier.cluster", 0, "", SYNCHRONIZES | FENCES) \
    X(BARRIER_CTA_RED, "barrier.cta.red", 1, "", SYNCHRONIZES | FENCES) \
    X(BARRIER_RED, "barrier.red", 1, "", SYNCHRONIZES | FENCES) \
    X(CLUSTERLAUNCHCONTROL_QUERY_CANCEL, "clusterlaunchcontrol.query_cancel", 1, "", 0) \
    X(CLUSTERLAUNCHCONTROL_TRY_CANCEL, "clusterlaunchcontrol.try_cancel", 0, "wm", \
      IS_ASYNC | HAS_STATE) \
    X(ELECT, "elect", 1, "", SYNCHRONIZES) \
    X(FENCE, "fence", 0, "n", FENCES) \
    X(GRIDDEPCONTROL, "griddepcontrol", 0, "", FENCES | HAS_STATE) \
    X(MATCH, "match", 1, "", SYNCHRONIZES) \
    X(MBARRIER_ARRIVE, "mbarrier.arrive", 1, "m", SYNCHRONIZES | FENCES) \
    X(MBARRIER_ARRIVE_DROP, "mbarrier.arrive_drop", 1, "m", SYNCHRONIZES | FENCES) \
    X(MBARRIER_COMPLETE_TX, "mbarrier.complete_tx", 0, "m", SYNCHRONIZES) \
    X(MBARRIER_EXPECT_TX, "mbarrier.expect_tx", 0, "m", SYNCHRONIZES) \
    X(MBARRIER_INIT, "mbarrier.init", 0, "w", 0) \
    X(MBARRIER_INVAL, "mbarrier.inval", 0, "w", 0) \
    X(MBARRIER_PENDING_COUNT, "mbarrier.pending_count", 1, "", 0) \
    X(MBARRIER_TEST_WAIT, "mbarrier.test_wait", 1, "r", SYNCHRONIZES | FENCES) \
    X(MBARRIER_TRY_WAIT, "mbarrier.try_wait", 1, "r", SYNCHRONIZES | FENCES) \
    X(MEMBAR, "membar", 0, "", FENCES) \
    X(REDUX, "redux", 1, "", SYNCHRONIZES) \
    X(SHFL, "shfl", 1, "", SYNCHRONIZES) \
    X(VOTE, "vote", 1, "", SYNCHRONIZES) \
    /* Matrices */ \
    X(LDMATRIX, "ldmatrix", 1, "r", SYNCHRONIZES) \
    X(MMA, "mma", 1, "", SYNCHRONIZES) \
    X(MOVMATRIX, "movmatrix", 1, "", SYNCHRONIZES) \
    X(STMATRIX, "stmatrix", 0, "w", SYNCHRONIZES) \
    X(TCGEN05_ALLOC, "tcgen05.alloc", 0, "w", SYNCHRONIZES | HAS_STATE) \
    X(TCGEN05_COMMIT, "tcgen05.commit", 0, "m", IS_ASYNC | SYNCHRONIZES) \
    X(TCGEN05_CP, "tcgen05.cp", 0, "w", IS_ASYNC | USES_TENSOR_MEMORY | USES_DESCRIPTOR) \
    X(TCGEN05_DEALLOC, "tcgen05.dealloc", 0, "", SYNCHRONIZES | HAS_STATE) \
    X(TCGEN05_FENCE_AFTER, "tcgen05.fence::after_thread_sync", 0, "", FENCES) \
    X(TCGEN05_FENCE_BEFORE, "tcgen05.fence::before_thread_sync", 0, "", FENCES) \
    X(TCGEN05_LD, "tcgen05.ld", 1, "r", IS_ASYNC | SYNCHRONIZES | USES_TENSOR_MEMORY) \
    X(TCGEN05_LD_RED, "tcgen05.ld.red", 2, "r", IS_ASYNC | SYNCHRONIZES | USES_TENSOR_MEMORY) \
    X(TCGEN05_MMA, "tcgen05.mma", 0, "mrrrr", IS_ASYNC | USES_TENSOR_MEMORY | USES_DESCRIPTOR) \
    X(TCGEN05_RELINQUISH, "tcgen05.relinquish_alloc_permit", 0, "", SYNCHRONIZES | HAS_STATE) \
    X(TCGEN05_SHIFT, "tcgen05.shift", 0, "m", IS_ASYNC | USES_TENSOR_MEMORY) \
    X(TCGEN05_ST, "tcgen05.st", 0, "w", IS_ASYNC | SYNCHRONIZES | USES_TENSOR_MEMORY) \
    X(TCGEN05_WAIT_LD, "tcgen05.wait::ld", 0, "", SYNCHRONIZES | FENCES) \
    X(TCGEN05_WAIT_ST, "tcgen05.wait::st", 0, "", SYNCHRONIZES | FENCES) \
    X(WGMMA_COMMIT_GROUP, "wgmma.commit_group", 0, "", SYNCHRONIZES | FENCES) \
    X(WGMMA_FENCE, "wgmma.fence", 0, "", SYNCHRONIZES | FENCES) \
    X(WGMMA_MMA_ASYNC, "wgmma.mma_async", 1, "", \
      IS_ASYNC | SYNCHRONIZES | ACCUMULATES | USES_DESCRIPTOR) \
    X(WGMMA_WAIT_GROUP, "wgmma.wait_group", 0, "", SYNCHRONIZES | FENCES) \
    X(WMMA_LOAD, "wmma.load", 1, "r", SYNCHRONIZES) \
    X(WMMA_MMA, "wmma.mma", 1, "", SYNCHRONIZES) \
    X(WMMA_STORE, "wmma.store", 0, "w", SYNCHRONIZES) \
    /* Video */ \
    X(VABSDIFF, "vabsdiff", 1, "", 0) \
    X(VABSDIFF2, "vabsdiff2", 1, "", 0) \
    X(VABSDIFF4, "vabsdiff4", 1, "", 0) \
    X(VADD, "vadd", 1, "", 0) \
    X(VADD2, "vadd2", 1, "", 0) \
    X(VADD4, "vadd4", 1, "", 0) \
    X(VAVRG2, "vavrg2", 1, "", 0) \
    X(VAVRG4, "vavrg4", 1, "", 0) \
    X(VMAD, "vmad", 1, "", 0) \
    X(VMAX, "vmax", 1, "", 0) \
    X(VMAX2, "vmax2", 1, "", 0) \
    X(VMAX4, "vmax4", 1, "", 0) \
    X(VMIN, "vmin", 1, "", 0) \
    X(VMIN2, "vmin2", 1, "", 0) \
    X(VMIN4, "vmin4", 1, "", 0) \
    X(VSET, "vset", 1, "", 0) \
    X(VSET2, "vset2", 1, "", 0) \
    X(VSET4, "vset4", 1, "", 0) \
    X(VSHL, "vshl", 1, "", 0) \
    X(VSHR, "vshr", 1, "", 0) \
    X(VSUB, "vsub", 1, "", 0) \
    X(VSUB2, "vsub2", 1, "", 0) \
    X(VSUB4, "vsub4", 1, "", 0) \
    /* The stack, and the rest */ \
    X(ALLOCA, "alloca", 1, "", HAS_STATE) \
    X(BRKPT, "brkpt", 0, "", HAS_STATE) \
    X(NANOSLEEP, "nanosleep", 0, "", HAS_STATE) \
    X(PMEVENT, "pmevent", 0, "", HAS_STATE) \
    X(SETMAXNREG, "setmaxnreg", 0, "", SYNCHRONIZES | HAS_STATE) \
    X(STACKRESTORE, "stackrestore", 0, "", HAS_STATE) \
    X(STACKSAVE, "stacksave", 1, "", HAS_STATE)
// clang-format on

#define CW_PTX_OPCODE_NAME(name, ...) CW_PTX_OP_##name,
typedef enum cw_ptx_opcode {
    CW_PTX_OP_NONE,    /* the statement is not an instruction */
    CW_PTX_OP_UNKNOWN, /* it has every flag, so that no test of one takes it for harmless */
    CW_PTX_OPCODES(CW_PTX_OPCODE_NAME) CW_PTX_OPCODE_COUNT
} cw_ptx_opcode;

typedef struct cw_ptx_opcode_info {
    const char *name;
    const char *memory;
    unsigned results;
    unsigned flags;
} cw_ptx_opcode_info;

const cw_ptx_opcode_info *cw_ptx_opcode_describe(cw_ptx_opcode opcode);

/* Takes the longest opcode that the tokens spell. If there is none it takes nothing, and returns
 * CW_PTX_OP_UNKNOWN. */
cw_ptx_opcode cw_ptx_read_opcode(cw_ptx_lexer *lexer);

typedef enum cw_ptx_space {
    CW_PTX_GENERIC,
    CW_PTX_REG,
    CW_PTX_PARAM,
    CW_PTX_LOCAL,
    CW_PTX_SHARED,
    CW_PTX_CONST,
    CW_PTX_GLOBAL
} cw_ptx_space;

typedef enum cw_ptx_modifier_kind {
    CW_PTX_MOD_OTHER,

    /* Types. The value is the size in bytes, or 0 if that is less than one. */
    CW_PTX_MOD_BITS,
    CW_PTX_MOD_UNSIGNED,
    CW_PTX_MOD_SIGNED,
    CW_PTX_MOD_FLOAT,
    CW_PTX_MOD_PREDICATE,
    CW_PTX_MOD_OPAQUE, /* a texture, surface or sampler, which has no bytes */

    CW_PTX_MOD_SPACE,       /* the value is a cw_ptx_space */
    CW_PTX_MOD_VECTOR,      /* the value is the number of lanes */
    CW_PTX_MOD_ROUNDING,    /* to a float, as with .rn */
    CW_PTX_MOD_APPROXIMATE, /* .approx and .full */
    CW_PTX_MOD_TENSOR_MAP,  /* the instruction is about a tensor map */
    CW_PTX_MOD_CARRY        /* .cc, which writes the carry flag */
} cw_ptx_modifier_kind;

/* A word that follows an opcode, or that describes a variable. */
typedef struct cw_ptx_modifier {
    const char *text; /* with its dot, and no NUL */
    uint8_t length;
    uint8_t kind;
    uint8_t value;
} cw_ptx_modifier;

/* False if the word is not a modifier. `*out` may point into the word's text. */
bool cw_ptx_find_modifier(cw_ptx_token word, cw_ptx_modifier *out);

static inline bool cw_ptx_is_type(cw_ptx_modifier modifier) {
    return modifier.kind >= CW_PTX_MOD_BITS && modifier.kind <= CW_PTX_MOD_OPAQUE;
}

/* True for untyped bits too. */
static inline bool cw_ptx_is_integer(cw_ptx_modifier type) {
    return type.kind >= CW_PTX_MOD_BITS && type.kind <= CW_PTX_MOD_SIGNED;
}

static inline bool cw_ptx_modifier_among(cw_ptx_modifier modifier, const char *words) {
    return cw_ptx_token_among((cw_ptx_token){.text = modifier.text, .length = modifier.length},
                              words);
}

typedef enum cw_ptx_special {
    CW_PTX_SPECIAL_NONE,
    CW_PTX_SPECIAL_TID,
    CW_PTX_SPECIAL_NTID,
    CW_PTX_SPECIAL_CTAID,
    CW_PTX_SPECIAL_NCTAID,
    CW_PTX_SPECIAL_COUNTER, /* a clock, a timer or a performance counter */
    CW_PTX_SPECIAL_OTHER
} cw_ptx_special;

cw_ptx_special cw_ptx_find_special(cw_ptx_token name);

#endif
