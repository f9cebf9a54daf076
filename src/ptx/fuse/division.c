/* Division by a number that is known. The compiler of PTX leaves that as slow as any other. */
#include "ptx/fuse/writer.h"

#include <inttypes.h>

/* A product with the reciprocal, rounded up, is exact if the error times the dividend stays below
 * the scale. With 32 bits of reciprocal that holds up to 2^31, and with 64 for any dividend. */
static void print_quotient(cw_ptx_writer *w, const char *x, uint32_t divisor, bool is_small) {
    const unsigned bits = divisor > 1 ? 32 - (unsigned)__builtin_clz(divisor - 1) : 0;
    if (divisor <= 1 || !(divisor & (divisor - 1)))
        CW_PTX_PRINT(w, " shr.u32 %%cw$quotient, %s, %u;\n", x, bits);
    else if (is_small)
        CW_PTX_PRINT(w,
                     " mul.hi.u32 %%cw$quotient, %s, %" PRIu64 ";\n"
                     " shr.u32 %%cw$quotient, %%cw$quotient, %u;\n",
                     x, (UINT64_C(1) << (31 + bits)) / divisor + 1, bits - 1);
    else
        CW_PTX_PRINT(w,
                     " cvt.u64.u32 %%cw$word, %s;\n"
                     " mul.hi.u64 %%cw$word, %%cw$word, %" PRIu64 ";\n"
                     " cvt.u32.u64 %%cw$quotient, %%cw$word;\n",
                     x, UINT64_MAX / divisor + 1);
}

void cw_ptx_print_division(cw_ptx_writer *w, const char *x, uint32_t divisor,
                           cw_ptx_dividend kind) {
    if (kind == CW_PTX_SIGNED_DIVIDEND) {
        CW_PTX_PRINT(w, " abs.s32 %%cw$remainder, %s;\n", x);
        print_quotient(w, "%cw$remainder", divisor, true);
        CW_PTX_PRINT(w,
                     " neg.s32 %%cw$remainder, %%cw$quotient;\n"
                     " slct.s32.s32 %%cw$quotient, %%cw$quotient, %%cw$remainder, %s;\n",
                     x);
    } else {
        print_quotient(w, x, divisor, kind == CW_PTX_SMALL_DIVIDEND);
    }
    CW_PTX_PRINT(w, " mad.lo.s32 %%cw$remainder, %%cw$quotient, 0x%x, %s;\n", -divisor, x);
}
