/* nvcc gives each source file a module id, such as "_0f6189d8_5_u1_cu__Z2k1Pf": a hash, the length
 * of the file's name, that name, and more. The id is part of most symbols that are private to the
 * file, and nothing else tells the files of a device-linked unit apart. clang's id is only a
 * hash. */
#ifndef CW_NAMES_MODULE_ID_H
#define CW_NAMES_MODULE_ID_H

#include "names/text.h"

/* Relocatable code puts "__nv_static_<n>_<id of n characters>_" before a file's own symbols.
 * Returns what follows that, or else `symbol`. */
const char *cw_skip_static_prefix(const char *symbol);

/* clang's relocatable code puts "__static__<id>" or "__intern__<id>" after them instead. Returns
 * where that starts, or else the end of `symbol`. */
const char *cw_find_static_suffix(const char *symbol);

/* The result points into `symbol`, and is empty if that has no id. */
cw_text cw_module_id_of(const char *symbol);

/* Whether a mangled symbol has the L that marks a `static`. In clang's whole-program code this is
 * the only evidence, because such symbols are visible there. */
bool cw_is_marked_static(const char *symbol);

/* The file's name, with `_` for all but letters and digits: "u1_cu". It is empty if `id` has
 * none. */
cw_text cw_module_id_file(cw_text id);

/* Whether `id` could belong to a source file named `file`. */
bool cw_module_id_is_of(cw_text id, const char *file);

#endif
