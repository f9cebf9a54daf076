/* A kernel for modules that have checks:
 *
 *     plant(int *to, cw_ptx_fault_record record, unsigned which)
 *
 * The fake driver copies `record` to the first or the second of the node's, unless its site is 0.
 * If it has no `begin`, it gets the limits of `to`, and its address is an offset from those. The
 * code reads and writes through `to`, writes through the pointer in the constant `target`, and has
 * a trap, so that there are sites to name. */
#ifndef CW_TESTS_DRIVER_PLANTED_H
#define CW_TESTS_DRIVER_PLANTED_H

#include "ptx/contain/contain.h"

#define PLANT_WITH(lines)                                                                      \
    ".version 8.0\n.target sm_75\n.address_size 64\n.const .align 8 .b64 target;\n" lines      \
    ".visible .entry plant(.param .u64 to, .param .align 8 .b8 r[80], .param .u32 which)\n"    \
    "{ .reg .b64 %a, %b; .reg .b32 %x; .reg .pred %p; ld.param.u64 %a, [to];\n"                \
    "ld.global.u32 %x, [%a]; setp.eq.u32 %p, %x, 7; @%p bra END;\n"                            \
    "st.global.u32 [%a+4], %x; setp.eq.u32 %p, %x, 8; @%p bra END;\n"                          \
    "ld.const.u64 %b, [target]; st.global.u32 [%b], %x; setp.eq.u32 %p, %x, 9; @%p bra END;\n" \
    "trap;\n"                                                                                  \
    "END: ret; }\n"

#define PLANT PLANT_WITH("")

/* The lines of PLANT. */
enum { LINE_OF_READ = 7, LINE_OF_WRITE, LINE_OF_SEARCH, LINE_OF_TRAP };

/* The first site at a line, or 0. */
static inline uint32_t site_at(const cw_ptx_sites *sites, uint32_t line) {
    cw_ptx_fault fault;
    for (uint32_t site = 1; site <= sites->sites.count; site++)
        if (cw_ptx_explain_fault(sites, &(cw_ptx_fault_record){.site = site, .sites = sites->id},
                                 &fault) &&
            fault.ptx_line == line)
            return site;
    return 0;
}

#endif
