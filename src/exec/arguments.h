/* A copy of the values that a callback is given, with their bytes. */
#ifndef CW_EXEC_ARGUMENTS_H
#define CW_EXEC_ARGUMENTS_H

#include <cuwright.h>

/* `*out` is one block, for free(), or NULL if there are none. */
cw_status cw_arguments_copy(const cw_value *args, size_t count, cw_value **out);

bool cw_arguments_equal(const cw_value *a, const cw_value *b, size_t count);

#endif
