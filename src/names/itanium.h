/* libiberty's demangler, with bounds on its time, its stack and its output. */
#ifndef CW_NAMES_ITANIUM_H
#define CW_NAMES_ITANIUM_H

#include "base/vec.h"

enum {
    CW_MAX_MANGLED = 8192,           /* characters in a symbol that is demangled */
    CW_MAX_SPELLING = 65536,         /* characters in what it expands to, and in a name asked for */
    CW_MAX_DEMANGLE_STEPS = 1 << 19, /* for the parser, and again for the printer */
    CW_MAX_DEMANGLE_DEPTH = 1024,    /* the printer's own limit */
    CW_STEPS_PER_CHARACTER = 4 /* this many steps take about as long as printing a character */
};

typedef struct cw_demangled {
    CW_VEC(char) text; /* the count includes the NUL; empty if the symbol cannot be read */
    bool is_function;
    size_t cost; /* characters printed, even if discarded, plus other work in that unit */
} cw_demangled;

/* Demangles as c++filt does, but without return types. It fails only if memory runs out. The caller
 * frees `out->text` in either case. */
cw_status cw_itanium_demangle(const char *mangled, cw_demangled *out);

#endif
