/* nvcc gives each source file a module id, such as "_0f6189d8_5_u1_cu__Z2k1Pf": a hash, the length
 * of the file's name, that name, and more. It is part of most symbols private to the file, and all
 * that tells the files of a device-linked unit apart. clang's is a hash alone. */
#ifndef CW_NAMES_MODULE_ID_H
#define CW_NAMES_MODULE_ID_H

#include "names/text.h"

/* Relocatable code puts "__nv_static_<n>_<id of n characters>_" before a file's own symbols.
 * Returns what follows that, or else `symbol`. */
const char *cw_skip_static_prefix(const char *symbol);

/* clang's relocatable code puts "__static__<id>" or "__intern__<id>" after them instead. Returns
 * where that starts, or else the end of `symbol`. */
const char *cw_find_static_suffix(const char *symbol);

/* Within `symbol`; empty if it has none. */
cw_text cw_module_id_of(const char *symbol);

/* Whether a mangled symbol has the L of a `static`. That is the only sign in clang's whole
 * programs, which make such symbols visible. */
bool cw_is_marked_static(const char *symbol);

/* The file's name, with `_` for all but letters and digits: "u1_cu". Empty if `id` does not tell.
 */
cw_text cw_module_id_file(cw_text id);

/* Whether `file` could be that name. */
bool cw_module_id_is_of(cw_text id, const char *file);

#endif
