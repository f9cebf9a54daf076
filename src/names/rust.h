/* libiberty's Rust demangler, within the limits of the C++ one. */
#ifndef CW_NAMES_RUST_H
#define CW_NAMES_RUST_H

#include "names/itanium.h"

/* Demangles either of rustc's manglings, without the hashes. As with cw_itanium_demangle, the text
 * is empty for any other symbol, and the caller frees it even after a failure. */
cw_status cw_rust_demangle(const char *mangled, cw_demangled *out);

#endif
