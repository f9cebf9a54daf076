#include "ptx/contain/rules.h"

_Static_assert((int)CW_PTX_READ == (int)CW_PTX_MAY_READ &&
                   (int)CW_PTX_WRITE == (int)CW_PTX_MAY_WRITE,
               "an operand's access is used as it is");

typedef enum rule {
    NO_RULE,
    HARMLESS, /* it names an address, and touches nothing */
    HINT,
    TEXTURE,

    /* These have accesses. */
    VALUE, /* as many bytes as its type has */
    ATOMIC,
    BARRIER_OBJECT,
    CACHE_LINE,
    ASYNC_COPY,
    BULK,
    MATRIX_ROW,
    MATRIX,

    /* These are refused. */
    SURFACE,
    TENSOR_MAP,
    TENSOR_MEMORY,
    OTHER_BLOCKS,
    OTHER_DEVICES,
    DYNAMIC_STACK,
    REGISTER_COUNT,
    RULE_COUNT
} rule;

#define OP(name) [CW_PTX_OP_##name]
static const uint8_t rules[CW_PTX_OPCODE_COUNT] = {
    OP(CREATEPOLICY) = HARMLESS,
    OP(FENCE) = HARMLESS,
    OP(APPLYPRIORITY) = HINT,
    OP(PREFETCH) = HINT,
    OP(PREFETCHU) = HINT,
    OP(CP_ASYNC_BULK_PREFETCH) = HINT,
    OP(TEX) = TEXTURE,
    OP(TLD4) = TEXTURE,
    OP(TXQ) = TEXTURE,

    OP(LD) = VALUE,
    OP(LDU) = VALUE,
    OP(ST) = VALUE,
    OP(ATOM) = ATOMIC,
    OP(RED) = ATOMIC,
    OP(CP_ASYNC_MBARRIER_ARRIVE) = BARRIER_OBJECT,
    OP(MBARRIER_ARRIVE) = BARRIER_OBJECT,
    OP(MBARRIER_ARRIVE_DROP) = BARRIER_OBJECT,
    OP(MBARRIER_COMPLETE_TX) = BARRIER_OBJECT,
    OP(MBARRIER_EXPECT_TX) = BARRIER_OBJECT,
    OP(MBARRIER_INIT) = BARRIER_OBJECT,
    OP(MBARRIER_INVAL) = BARRIER_OBJECT,
    OP(MBARRIER_TEST_WAIT) = BARRIER_OBJECT,
    OP(MBARRIER_TRY_WAIT) = BARRIER_OBJECT,
    OP(DISCARD) = CACHE_LINE,
    OP(CP_ASYNC) = ASYNC_COPY,
    OP(CP_ASYNC_BULK) = BULK,
    OP(CP_REDUCE_ASYNC_BULK) = BULK,
    OP(LDMATRIX) = MATRIX_ROW,
    OP(STMATRIX) = MATRIX_ROW,
    OP(WMMA_LOAD) = MATRIX,
    OP(WMMA_STORE) = MATRIX,

    OP(SULD) = SURFACE,
    OP(SUQ) = SURFACE,
    OP(SURED) = SURFACE,
    OP(SUST) = SURFACE,
    OP(CP_ASYNC_BULK_PREFETCH_TENSOR) = TENSOR_MAP,
    OP(CP_ASYNC_BULK_TENSOR) = TENSOR_MAP,
    OP(CP_REDUCE_ASYNC_BULK_TENSOR) = TENSOR_MAP,
    OP(TENSORMAP_CP_FENCEPROXY) = TENSOR_MAP,
    OP(TENSORMAP_REPLACE) = TENSOR_MAP,
    OP(ST_BULK) = TENSOR_MEMORY,
    OP(TCGEN05_ALLOC) = TENSOR_MEMORY,
    OP(TCGEN05_COMMIT) = TENSOR_MEMORY,
    OP(TCGEN05_CP) = TENSOR_MEMORY,
    OP(TCGEN05_DEALLOC) = TENSOR_MEMORY,
    OP(TCGEN05_LD) = TENSOR_MEMORY,
    OP(TCGEN05_LD_RED) = TENSOR_MEMORY,
    OP(TCGEN05_MMA) = TENSOR_MEMORY,
    OP(TCGEN05_SHIFT) = TENSOR_MEMORY,
    OP(TCGEN05_ST) = TENSOR_MEMORY,
    OP(CLUSTERLAUNCHCONTROL_TRY_CANCEL) = OTHER_BLOCKS,
    OP(MAPA) = OTHER_BLOCKS,
    OP(RED_ASYNC) = OTHER_BLOCKS,
    OP(ST_ASYNC) = OTHER_BLOCKS,
    OP(MULTIMEM_LD_REDUCE) = OTHER_DEVICES,
    OP(MULTIMEM_RED) = OTHER_DEVICES,
    OP(MULTIMEM_ST) = OTHER_DEVICES,
    OP(ALLOCA) = DYNAMIC_STACK,
    OP(STACKRESTORE) = DYNAMIC_STACK,
    OP(SETMAXNREG) = REGISTER_COUNT,
};

static const char *const refusals[RULE_COUNT] = {
    [SURFACE] = "uses a surface",
    [TENSOR_MAP] = "uses a tensor map",
    [TENSOR_MEMORY] = "cannot be checked yet",
    [OTHER_BLOCKS] = "accesses another block of the cluster, which may have been stopped",
    [OTHER_DEVICES] = "accesses the memory of other devices",
    [DYNAMIC_STACK] = "allocates on the stack",
    [REGISTER_COUNT] = "waits for registers, which a thread that is stopped would never give up",
};

bool cw_ptx_has_rule(cw_ptx_opcode opcode) {
    return rules[opcode] != NO_RULE;
}

bool cw_ptx_is_hint(const cw_ptx_statement *statement) {
    return rules[statement->opcode] == HINT;
}

bool cw_ptx_reads_texture(const cw_ptx_statement *statement) {
    return rules[statement->opcode] == TEXTURE;
}

static bool has_accesses(const cw_ptx_statement *statement) {
    return rules[statement->opcode] >= VALUE && rules[statement->opcode] <= MATRIX;
}

/* ---- Refusals ---- */

/* Threads that exit count as having arrived only at a barrier of the whole block. */
static bool is_partial_barrier(const cw_ptx_statement *each) {
    const bool reduces =
        each->opcode == CW_PTX_OP_BAR_RED || each->opcode == CW_PTX_OP_BAR_CTA_RED ||
        each->opcode == CW_PTX_OP_BARRIER_RED || each->opcode == CW_PTX_OP_BARRIER_CTA_RED;
    if (!reduces && each->opcode != CW_PTX_OP_BAR && each->opcode != CW_PTX_OP_BARRIER)
        return false;
    return cw_ptx_operand_at(each, reduces)->kind != CW_PTX_IMMEDIATE ||
           each->operand_count > (reduces ? 3U : 1U);
}

static bool has_plain_addresses(const cw_ptx_statement *each) {
    for (uint32_t i = 0; i < each->operand_count; i++) {
        const cw_ptx_operand *operand = &each->operands[i];
        if (operand->kind == CW_PTX_ELEMENT)
            return false;
        if (operand->kind == CW_PTX_ADDRESS &&
            (operand->index != 1 || operand[1].kind == CW_PTX_UNDECLARED || operand[1].sign))
            return false;
    }
    return true;
}

static uint32_t value_size(const cw_ptx_statement *each) {
    const cw_ptx_modifier *vector = cw_ptx_modifier_of(each, CW_PTX_MOD_VECTOR);
    return cw_ptx_type_at(each, 0).value * (vector ? vector->value : 1U);
}

static bool has_known_size(const cw_ptx_statement *each) {
    switch (rules[each->opcode]) {
    case VALUE:
    case ATOMIC:
    case MATRIX:
        return value_size(each);
    case MATRIX_ROW:
        return cw_ptx_has_modifier(each, ".m8n8");
    case ASYNC_COPY:
        return cw_ptx_operand_at(each, 2)->kind == CW_PTX_IMMEDIATE;
    default:
        return true;
    }
}

const char *cw_ptx_why_not_contained(const cw_ptx_statement *statement) {
    const unsigned flags = cw_ptx_flags_of(statement);
    if (statement->opcode == CW_PTX_OP_UNKNOWN)
        return "is not known to this version of cuwright";
    if (refusals[rules[statement->opcode]])
        return refusals[rules[statement->opcode]];
    if (flags & CW_PTX_USES_TENSOR_MAP)
        return refusals[TENSOR_MAP];
    if (flags & CW_PTX_USES_DESCRIPTOR)
        return "reads shared memory through a matrix descriptor";
    if (cw_ptx_has_modifier(statement, ".multicast::cluster"))
        return refusals[OTHER_BLOCKS];
    if (is_partial_barrier(statement))
        return "is a barrier that counts threads, and would wait for ever for one that is stopped";
    if (*cw_ptx_opcode_describe(statement->opcode)->memory && !cw_ptx_has_rule(statement->opcode))
        return "cannot be checked yet";
    if (has_accesses(statement) && !(has_plain_addresses(statement) && has_known_size(statement)))
        return "has a form that cannot be checked yet";
    return NULL;
}

/* ---- Accesses ---- */

uint32_t cw_ptx_permits_of(cw_ptx_space space) {
    switch (space) {
    case CW_PTX_GLOBAL:
        return CW_PTX_GLOBAL_REGION | CW_PTX_MAY_WRITE;
    case CW_PTX_SHARED:
        return CW_PTX_MAY_READ | CW_PTX_MAY_WRITE | CW_PTX_IS_SHARED | CW_PTX_IS_COMMON;
    case CW_PTX_LOCAL:
        return CW_PTX_MAY_READ | CW_PTX_MAY_WRITE | CW_PTX_IS_LOCAL;
    case CW_PTX_CONST:
    case CW_PTX_PARAM:
        return CW_PTX_MAY_READ | CW_PTX_IS_CONSTANT;
    default:
        return 0;
    }
}

static void set_length(cw_ptx_checked_access *access, const cw_ptx_operand *length,
                       uint32_t scale) {
    const uint64_t total = access->size + (uint64_t)scale * (uint32_t)length->value;
    if (length->kind == CW_PTX_IMMEDIATE && total <= INT32_MAX &&
        !(access->length_is_aligned && (total - access->size) % access->alignment)) {
        access->size = (uint32_t)total;
        access->length_is_aligned = false;
        return;
    }
    access->length = length;
    access->scale = scale;
}

/* The copy's size may be followed by the source's, or by a predicate, and then by a cache policy.
 */
static void describe_async_copy(const cw_ptx_body *body, const cw_ptx_statement *copy,
                                cw_ptx_checked_access *access) {
    access->size = access->alignment = (uint32_t)cw_ptx_operand_at(copy, 2)->value;
    const size_t policies = cw_ptx_has_modifier(copy, ".L2::cache_hint");
    if (access->needs & CW_PTX_MAY_WRITE || !cw_ptx_operand_at(copy, 3 + policies)->kind)
        return;
    const cw_ptx_operand *more = cw_ptx_operand_at(copy, 3);
    if (more->kind == CW_PTX_REGISTER &&
        cw_ptx_register_type(body, more->index)->scalar.kind == CW_PTX_MOD_PREDICATE) {
        access->unless = more;
        return;
    }
    access->size = 0;
    set_length(access, more, 1);
}

/* A matrix is some lines, which are its rows or its columns, that start a stride apart. */
static void describe_matrix(const cw_ptx_statement *each, cw_ptx_checked_access *access) {
    unsigned long extents[3] = {0}; /* m, n and k */
    for (uint32_t i = 0; i < each->modifier_count; i++) {
        char *at = (char *)each->modifiers[i].text + 1;
        for (size_t k = 0; k < 3 && at[0] == "mnk"[k] && at[1] >= '0' && at[1] <= '9'; k++)
            extents[k] = strtoul(at + 1, &at, 10);
    }
    const uint32_t rows = (uint8_t)extents[cw_ptx_has_modifier(each, ".b") ? 2 : 0];
    const uint32_t columns = (uint8_t)extents[cw_ptx_has_modifier(each, ".a") ? 2 : 1];
    const bool by_rows = cw_ptx_has_modifier(each, ".row");
    const uint32_t item = value_size(each), lines = by_rows ? rows : columns;
    const cw_ptx_operand *stride = cw_ptx_operand_at(each, 2);
    access->size = item * (stride->kind ? (by_rows ? columns : rows) : rows * columns);
    access->alignment = 16;
    access->length_is_aligned = stride->kind; /* `lines - 1` is odd */
    access->takes_warp = true;
    access->needs |= CW_PTX_IS_COMMON;
    if (stride->kind)
        set_length(access, stride, item * (lines - 1));
}

/* `index` counts the instruction's addresses. */
static void describe(const cw_ptx_body *body, const cw_ptx_statement *each, size_t index,
                     cw_ptx_checked_access *access) {
    const rule kind = rules[each->opcode];
    switch (kind == BULK && index == 2 ? BARRIER_OBJECT : kind) {
    case ATOMIC:
        access->needs |=
            cw_ptx_modifier_of(each, CW_PTX_MOD_VECTOR) ? CW_PTX_IS_GLOBAL : CW_PTX_IS_COMMON;
        access->size = access->alignment = value_size(each);
        break;
    case BARRIER_OBJECT:
        access->needs |= CW_PTX_IS_SHARED;
        access->size = access->alignment = 8;
        break;
    case CACHE_LINE:
        access->needs |= CW_PTX_IS_GLOBAL;
        access->size = access->alignment = 128;
        break;
    case ASYNC_COPY:
        describe_async_copy(body, each, access);
        break;
    case BULK:
        access->alignment = 16;
        access->length_is_aligned = true;
        set_length(access, cw_ptx_operand_at(each, 2), 1);
        break;
    case MATRIX_ROW:
        access->needs |= CW_PTX_IS_SHARED;
        access->size = access->alignment = 16;
        access->lanes = cw_ptx_has_modifier(each, ".x1")   ? 8
                        : cw_ptx_has_modifier(each, ".x2") ? 16
                                                           : 0;
        access->takes_warp = true;
        break;
    case MATRIX:
        describe_matrix(each, access);
        break;
    default:
        access->size = access->alignment = value_size(each);
    }
}

size_t cw_ptx_list_accesses(const cw_ptx_body *body, const cw_ptx_statement *statement,
                            cw_ptx_checked_access out[CW_PTX_MOST_ACCESSES]) {
    enum { SPACES = CW_PTX_IS_GLOBAL | CW_PTX_IS_SHARED | CW_PTX_IS_LOCAL | CW_PTX_IS_CONSTANT };
    if (!has_accesses(statement) || cw_ptx_why_not_contained(statement))
        return 0;
    size_t count = 0;
    for (uint32_t i = 0, index = 0; i < statement->operand_count; i++) {
        const cw_ptx_operand *brackets = &statement->operands[i];
        if (brackets->kind != CW_PTX_ADDRESS)
            continue;
        /* A copy's barrier is in the space of its destination. */
        const cw_ptx_space space = cw_ptx_space_at(statement, index % 2);
        out[count] =
            (cw_ptx_checked_access){.address = brackets + 1,
                                    .space = space,
                                    .needs = (brackets->access & (CW_PTX_READ | CW_PTX_WRITE)) |
                                             (cw_ptx_permits_of(space) & SPACES)};
        describe(body, statement, index++, &out[count]);
        count += out[count].size || out[count].length;
    }
    return count;
}

bool cw_ptx_measure_format(cw_ptx_token format, uint32_t *size) {
    *size = 0;
    for (size_t i = 0; i < format.length; i++) {
        if (format.text[i] != '%')
            continue;
        bool is_long = false;
        for (i++; i < format.length && strchr("-+ #0123456789.*hlLjzt", format.text[i]); i++) {
            *size += format.text[i] == '*' ? 4 : 0;
            is_long |= strchr("ljzt", format.text[i]) != NULL;
        }
        if (i == format.length)
            break;
        if (strchr("sSn", format.text[i]))
            return false;
        if (strchr(is_long ? "diouxXpaAeEfFgG" : "paAeEfFgG", format.text[i]))
            *size = (*size + 7) / 8 * 8 + 8;
        else if (strchr("cdiouxX", format.text[i]))
            *size += 4;
    }
    return format.text;
}
