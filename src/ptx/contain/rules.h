/* What containment knows of each instruction. */
#ifndef CW_PTX_CONTAIN_RULES_H
#define CW_PTX_CONTAIN_RULES_H

#include "ptx/contain/contain.h"

/* The bytes at one address operand. There are `size + scale * length` of them. */
typedef struct cw_ptx_checked_access {
    const cw_ptx_operand *address; /* what is in the brackets */
    cw_ptx_space space;            /* that the address is in, which may be the generic one */
    uint32_t needs;                /* as in cw_ptx_region.permits */
    uint32_t alignment;
    uint32_t size;
    uint32_t scale;
    const cw_ptx_operand *length; /* or NULL */
    bool length_is_aligned;       /* `scale * length` must be too */

    const cw_ptx_operand *unless; /* NULL, or a predicate under which nothing is touched */
    uint32_t lanes;               /* 0, or how many of a warp's threads give an address */
    bool takes_warp;              /* no thread of the warp may have exited */
} cw_ptx_checked_access;

enum { CW_PTX_MOST_ACCESSES = 3 };

/* Whether the opcode has been considered. Each one that takes an address must have been. */
bool cw_ptx_has_rule(cw_ptx_opcode opcode);

/* NULL, or why the instruction cannot be contained, as a clause such as "uses a tensor map". */
const char *cw_ptx_why_not_contained(const cw_ptx_statement *statement);

/* A hint, such as a prefetch, can be left out. */
bool cw_ptx_is_hint(const cw_ptx_statement *statement);
bool cw_ptx_reads_texture(const cw_ptx_statement *statement);

/* Returns how many there are. A statement that cannot be contained has none. */
size_t cw_ptx_list_accesses(const cw_ptx_body *body, const cw_ptx_statement *statement,
                            cw_ptx_checked_access out[CW_PTX_MOST_ACCESSES]);

/* Gives the bytes that printf reads from its list of values. False if the format's text is NULL, or
 * makes printf follow a pointer, which the driver does with no check. */
bool cw_ptx_measure_format(cw_ptx_token format, uint32_t *size);

/* What every region in a space permits. */
uint32_t cw_ptx_permits_of(cw_ptx_space space);

#endif
