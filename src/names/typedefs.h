/* The typedefs of CUDA's headers. A symbol records only the type that one stands for. */
#ifndef CW_NAMES_TYPEDEFS_H
#define CW_NAMES_TYPEDEFS_H

#include "names/text.h"

#include <stdint.h>

typedef struct cw_typedef {
    const char *name;
    const char *tag;     /* of a struct or an enum in no namespace, or NULL for a built-in type */
    uint32_t specifiers; /* the built-in type, and any `const`, as cw_name_specifier bits */
    bool is_pointer;     /* to that type */
} cw_typedef;

/* Returns NULL for any other name. */
const cw_typedef *cw_typedef_find(cw_text name);

#endif
