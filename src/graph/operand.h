/* A value that has been checked, in the form that nodes keep. */
#ifndef CW_GRAPH_OPERAND_H
#define CW_GRAPH_OPERAND_H

#include "base/range.h"
#include "graph/value.h"

typedef struct cw_program cw_program;

/* A value that can change from one launch to the next. The user sets it, unless it is derived. */
typedef struct cw_input {
    const char *name;
    uint32_t index;
    cw_node node;     /* that brought it, or 0 */
    cw_value initial; /* with its bytes in the graph; of a derived one, only the kind and size */
    const struct cw_derivation *derivation; /* or NULL: see graph/derived.h */
    bool is_from_memory; /* it is derived from addresses, so only an exec has its value */
} cw_input;

/* A graph buffer or an allocation: memory that has a real address only in an exec. */
typedef struct cw_local {
    const char *name;
    uint64_t address; /* among CW_GRAPH_ADDRESSES */
    uint64_t size;
    uint32_t index;
    cw_value_kind kind;

    /* Under the graph's lock. */
    cw_node freed_by; /* or 0 */
    cw_range written; /* all the offsets that nodes write lie in this */
    bool warned;      /* of a read before that */

    /* Of an array, whose `size` is only the room that it has among the addresses. */
    uint32_t count_count;
    const struct cw_operand *counts;
    uint64_t item_size;
} cw_local;

typedef struct cw_operand {
    uint8_t kind;   /* a cw_value_kind; that of a derived value is CW_VALUE_INPUT */
    uint8_t access; /* a cw_access_mode */
    bool sliced;
    bool is_array;  /* it is an array */
    bool is_misfit; /* it is the value of a derived slice that does not fit, and so is empty */
    bool is_plain;  /* it is a cw_device that was found to be ordinary memory of this GPU, and that
                       has an owner to keep it so */
    union {
        /* A scalar, in its first bytes; an address; or a texture or surface object. */
        uint64_t bits;
        const void *bytes;
        cw_buffer *buffer;
        cw_symbol *symbol;
        const cw_local *local;
        const cw_input *input;
        const struct cw_layout *layout; /* of a struct: see graph/layout.h */
    } as;
    uint64_t offset; /* of a texture or a surface: its CUarray, or 0 */
    uint64_t size;
} cw_operand;

/* Checks a value for use in `program`. The operand borrows the value's bytes, buffer or symbol. Of
 * a struct it has only the size. */
cw_status cw_operand_from(const cw_program *program, const cw_value *value, cw_operand *out);

/* The buffer or symbol that an operand needs kept alive, or NULL. */
static inline void *cw_operand_object(const cw_operand *operand) {
    if (operand->kind == CW_VALUE_BUFFER)
        return operand->as.buffer;
    return operand->kind == CW_VALUE_VARIABLE ? operand->as.symbol : NULL;
}

/* Whether it depends on inputs: see cw_operand_bind. */
static inline bool cw_operand_needs_binding(const cw_operand *operand) {
    return operand->kind == CW_VALUE_INPUT || operand->is_array;
}

/* The kind of its values. That of a memory input stands for any memory. */
static inline unsigned cw_operand_kind(const cw_operand *operand) {
    return operand->kind == CW_VALUE_INPUT ? operand->as.input->initial.kind : operand->kind;
}

/* Whether it is a texture, a tensor map or another value that is derived from addresses. */
static inline bool cw_operand_is_from_memory(const cw_operand *operand) {
    return operand->kind == CW_VALUE_INPUT && operand->as.input->is_from_memory;
}

/* What it takes up as an argument or in a constant: memory is an address there. */
static inline uint64_t cw_operand_width(const cw_operand *operand) {
    if (cw_kind_is_memory(cw_operand_kind(operand)))
        return sizeof(uint64_t);
    return operand->kind == CW_VALUE_INPUT ? operand->as.input->initial.size : operand->size;
}

/* Whether it is an integer that is known before any memory is. */
cw_status cw_operand_check_integer(const cw_operand *operand);

/* Whether an input or an array, as it is now, has room for the slice that the operand takes, and
 * whether a derived slice or a texture fits its memory. */
cw_status cw_operand_check_binding(const cw_program *program, cw_operand operand);

cw_status cw_fail_slice(uint64_t offset, uint64_t size, uint64_t extent);

/* Puts `value` in the place of an operand that is an input, keeping its access and its slice. */
cw_status cw_operand_substitute(cw_operand *operand, cw_operand value);

/* The rest take bound operands: see cw_operand_bind. */

bool cw_operand_equal(const cw_operand *a, const cw_operand *b);

/* Of memory, as planning sees it. A CUarray counts as one byte, at its handle. Hold CW_LOCK_CODE.
 */
cw_range cw_operand_range(const cw_operand *memory);

/* Kernels must not store there. */
bool cw_operand_is_constant_memory(cw_operand memory);

static inline bool cw_operand_writes(cw_operand memory) {
    return memory.access != CW_ACCESS_READ;
}

/* Of anything but memory and structs. */
static inline const void *cw_operand_bytes(const cw_operand *value) {
    return value->kind == CW_VALUE_BYTES ? value->as.bytes : &value->as.bits;
}

/* An integer's value. False if it is negative. */
static inline bool cw_operand_count(cw_operand integer, uint64_t *out) {
    const uint64_t top_bit = UINT64_C(1) << (8 * integer.size - 1);
    *out = integer.as.bits & (top_bit | (top_bit - 1));
    return !cw_kind_is_signed(integer.kind) || !(*out & top_bit);
}

#endif
