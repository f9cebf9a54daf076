/* Warnings about a module: a unit or an option that was left out, a copy of a constant that was not
 * written, and a write that no code reads. */
#ifndef CW_MODULE_WARNINGS_H
#define CW_MODULE_WARNINGS_H

#include "module/generation.h"

void cw_warn_of_skipped_code(const cw_generation *generation);

/* Warns if CW_MODULE_LTO would have helped, or could not do all that it does. */
void cw_warn_of_lto(const cw_generation *generation);

/* Records that the chosen copies are written, and therefore that any others were left out. */
void cw_warnings_note_write(cw_generation *generation, const cw_name_result *found);

/* The same for a node that will write them. They do not have a value until it is launched. */
void cw_warnings_note_writer(cw_generation *generation, const cw_name_result *found);

/* If a warning may be due, returns the function, retained for cw_warn_of_unwritten_copies.
 * Otherwise returns NULL. */
const cw_function *cw_pending_warning(const cw_function *function);

/* Warns once about each copy in the function's unit that was left out. `pending` may be NULL. The
 * caller must hold no lock. */
void cw_warn_of_unwritten_copies(const cw_function *pending);

/* Finds the constants that no code reads. Call it after the records exist and before any
 * rewrite. */
cw_status cw_generation_find_unread(cw_generation *generation, cw_image *const *images,
                                    size_t count);

/* Call it after a write, with no lock held. Warns once if no copy is read. `symbol` may be NULL. */
void cw_warn_if_unread(const cw_symbol *symbol);

#endif
