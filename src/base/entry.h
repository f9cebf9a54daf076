/* The prologue of a public function: checking where it is called from and what it was given, and
 * converting between the caller's size of a struct and ours. */
#ifndef CW_BASE_ENTRY_H
#define CW_BASE_ENTRY_H

#include "base/error.h"

/* True while this thread runs the callback of a host node, a capture node or a derived value. */
extern _Thread_local bool cw_in_callback;

/* Starts every public function that returns a status. */
#define CW_ENTER() CW_ENTER_AS(__func__)
#define CW_ENTER_AS(name)                                                                         \
    do {                                                                                          \
        if (cw_in_callback)                                                                       \
            return cw_fail(CW_E_IN_CALLBACK, "%s cannot be called from a node's callback", name); \
    } while (0)

/* Starts those that create an object. `*out` stays NULL unless they succeed. */
#define CW_ENTER_CREATE(out) \
    do {                     \
        if (out)             \
            *(out) = NULL;   \
        CW_ENTER();          \
        CW_REQUIRE(out);     \
    } while (0)

#define CW_REQUIRE(pointer)                \
    do {                                   \
        if (!(pointer))                    \
            return cw_fail_null(#pointer); \
    } while (0)

/* The size that a struct had when first released, named by what was then its last field. Callers
 * built against any release pass at least that. */
#define CW_SIZE_THROUGH(type, field) \
    (offsetof(type, field) + sizeof(__typeof__(((type *)0)->field)))

/* Copies a caller's descriptor to `*ours`. NULL, and the fields that an older caller lacks, become
 * zeros. A newer caller works until it sets a field that is unknown here. */
#define cw_import(type, first_last_field, ours, theirs) \
    cw_import_sized(#type, CW_SIZE_THROUGH(type, first_last_field), ours, sizeof(type), theirs)

/* Copies `*ours` to a caller's info struct, as far as its struct_size goes. */
#define cw_export(type, first_last_field, ours, theirs) \
    cw_export_sized(#type, CW_SIZE_THROUGH(type, first_last_field), ours, sizeof(type), theirs)

cw_status cw_import_sized(const char *type, size_t first_size, void *ours, size_t our_size,
                          const void *theirs);
cw_status cw_export_sized(const char *type, size_t first_size, const void *ours, size_t our_size,
                          void *theirs);

/* Refuses bits outside `known`, in flags or in a reserved field: a later release may use them. */
cw_status cw_check_bits(const char *field, uint64_t bits, uint64_t known);

/* Refuses a name for a graph, a node, an input or a buffer that is longer than this. */
enum { CW_MAX_NAME = 4096 };
cw_status cw_check_name(const char *name);

/* Whether [offset, offset + size) lies within `total` bytes. */
static inline bool cw_range_fits(uint64_t offset, uint64_t size, uint64_t total) {
    return offset <= total && size <= total - offset;
}

#endif
