/* When a parameter list may mean an extern "C" function, whose symbol has none to compare. */
#ifndef CW_NAMES_EXTERN_C_H
#define CW_NAMES_EXTERN_C_H

#include "names/table.h"

/* Whether a C++ kernel has the name of the last function that the path `asked` gives a list for.
 * A list that does not fit that kernel is then likely a slip. */
bool cw_has_cpp_namesake(const cw_name_table *table, const cw_syntax *asked);

/* Whether the list that ends `asked` has as many parameters as `kernel`, and the same sizes where
 * their types tell. */
bool cw_fits_layout(const cw_syntax *asked, const cw_name_entry *kernel);

#endif
