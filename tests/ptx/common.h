/* What the tests of PTX rewriting share. */
#ifndef CW_TESTS_PTX_COMMON_H
#define CW_TESTS_PTX_COMMON_H

#include "../support/support.h"
#include "image/code.h"
#include "ptx/contain/contain.h"
#include "ptx/fold.h"

#include <stdio.h>
#include <string.h>

#define PTX_HEAD ".version 7.0\n.target sm_75\n.address_size 64\n"

/* What a unit is taken to be compiled with. */
extern const char *ptxas_options;

/* Each rewrites a unit that is linked with no other, and checks that it keeps its number of lines.
 * The result lasts until the next call of either. `out` may be NULL. */
const char *folded(const char *ptx, const cw_ptx_const_value *known, size_t count,
                   size_t *out_unfolded);
const char *overlapped(const char *ptx, size_t *out_waiting);

size_t count_of(const char *text, const char *part);

typedef struct contained_unit {
    cw_code code;
    cw_ptx_containment request;
    char *text;
    const cw_ptx_checked_kernel *last; /* of the unit's last function */
} contained_unit;

/* The result lasts until the next call. */
const contained_unit *contained(const char *ptx, cw_ptx_containment how);

/* A suite that runs the toolkit's programs works in a folder of its own. */
void open_folder(void);
void close_folder(void);
void shell(const char *command);
void need_disassembler(void);

/* They leave out.cubin there. The caller frees the listing. */
void assemble(const char *ptx, int sm);
char *disassemble(const char *ptx, int sm);

#endif
