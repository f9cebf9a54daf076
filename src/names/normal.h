/* Rewrites of a syntax tree that leave one form where C++ allows several. */
#ifndef CW_NAMES_NORMAL_H
#define CW_NAMES_NORMAL_H

#include "names/syntax.h"

/* The one set of specifiers for a type: `long`, for `signed long int`. */
uint32_t cw_normal_builtin(uint32_t specifiers);

/* Turns a path such as std::size_t into the type that it stands for. */
void cw_normal_typedef(cw_syntax *path);

/* Turns `-4`, `(4)`, `(E)4` and `E(4)` into a single number. */
void cw_normal_literal(cw_syntax *term);

/* Takes from a parameter list what is no part of a function's type: a lone `void`, the parameters'
 * names and outermost qualifiers, and the difference between an array and a pointer. */
void cw_normal_parameters(cw_syntax *list);

#endif
