/* Warnings about constants: a copy that was not written, and a write that no code reads. */
#ifndef CW_MODULE_WARNINGS_H
#define CW_MODULE_WARNINGS_H

#include "module/generation.h"

/* Notes that the chosen copies are written, and so that any others were left out. */
void cw_warnings_note_write(cw_generation *generation, const cw_name_result *found);

/* NULL, unless a warning may be due. Then the function, kept alive for cw_warn_of_unwritten_copies.
 */
const cw_function *cw_pending_warning(const cw_function *function);

/* Warns, once for each, of copies in the suspect's unit that were left out. Takes NULL. Hold no
 * lock. */
void cw_warn_of_unwritten_copies(const cw_function *pending);

/* Takes a load that has its records, and whose code has not been rewritten. */
cw_status cw_generation_find_unread(cw_generation *generation, cw_image *const *images,
                                    size_t count);

/* Call it after a write. Warns once, if no copy of the symbol is read. Takes NULL. Hold no lock. */
void cw_warn_if_unread(const cw_symbol *symbol);

#endif
