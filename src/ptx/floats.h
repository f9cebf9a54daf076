/* What a function does with floats, as far as that matters for constant folding.
 *
 * PTX leaves the compiler two choices that show in results. It may evaluate an approximate
 * instruction itself, with other bits than the GPU's. And it may contract a mul that states no
 * rounding with an add that states none, or with any mul, unless it is given -fmad=false. A folded
 * integer can change either choice, as an operand or by deciding a branch or a loop's length. All
 * other arithmetic has one right answer. */
#ifndef CW_PTX_FLOATS_H
#define CW_PTX_FLOATS_H

#include "ptx/ir.h"
#include "ptx/options.h"

#define CW_PTX_UNKNOWN_RISK "an instruction that is not known"

/* Whether the instruction ends in a multiplication that may be contracted with a later sum. */
static inline bool cw_ptx_is_product(const cw_ptx_statement *each) {
    if (each->opcode == CW_PTX_OP_DIV || each->opcode == CW_PTX_OP_RCP)
        return cw_ptx_modifier_of(each, CW_PTX_MOD_APPROXIMATE);
    return each->opcode == CW_PTX_OP_MUL && cw_ptx_modifier_of(each, CW_PTX_MOD_FLOAT) &&
           !cw_ptx_modifier_of(each, CW_PTX_MOD_ROUNDING);
}

typedef struct cw_ptx_floats {
    const char *risk; /* what may give the compiler such a choice here, in words; or NULL */
    struct cw_ptx_float_register *registers;
} cw_ptx_floats;

/* Free `*out` even after a failure. */
cw_status cw_ptx_analyze_floats(const cw_ptx_body *body, const cw_ptx_options *options,
                                cw_ptx_floats *out);
void cw_ptx_floats_free(cw_ptx_floats *floats);

/* Whether a register's bits may be used as a float. Converting an integer does not count. */
bool cw_ptx_may_hold_float(const cw_ptx_floats *floats, uint32_t register_index);

/* For a function that has no risk: makes each mul state the rounding that it has anyway. The
 * compiler takes liberties with a mul that does not, once it knows an operand: it drops a product
 * with 1, which lets a NaN keep its payload, and it evaluates a product without its .ftz. A
 * 1 that is known without folding must still be dropped, and so one in a register is a risk. */
cw_status cw_ptx_state_roundings(cw_ptx_body *body);

#endif
