/* libiberty's demangler, with bounds on its time, its stack and its output. */
#ifndef CW_NAMES_ITANIUM_H
#define CW_NAMES_ITANIUM_H

#include "base/vec.h"

enum {
    CW_MAX_MANGLED = 8192,  /* characters in a symbol that is demangled */
    CW_MAX_SPELLING = 65536 /* characters in what it expands to, and in a name asked for */
};

typedef struct cw_demangled {
    CW_VEC(char) text; /* counted with its NUL; empty if the symbol cannot be read */
    bool is_function;
    size_t cost; /* characters printed, even in vain, and as many as the other work is worth */
} cw_demangled;

/* Spells `mangled` as c++filt does, less the return types. Fails only for want of memory. The
 * caller frees `out->text` either way. */
cw_status cw_itanium_demangle(const char *mangled, cw_demangled *out);

#endif
