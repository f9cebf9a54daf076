/* Indexes made from literal symbols, and what to expect of them. */
#ifndef CW_TESTS_NAMES_FIXTURE_H
#define CW_TESTS_NAMES_FIXTURE_H

#include "../support/support.h"
#include "base/vec.h"
#include "names/index.h"

/* The decorations that nvcc gave two files, s.cu and t.cu. */
#define STATIC_S "__nv_static_25__a2f3d5de_4_s_cu_4ad88717_"
#define STATIC_T "__nv_static_25__0b1c22e9_4_t_cu_77c01f3a_"
#define INTERNAL_S "34_INTERNAL_a2f3d5de_4_s_cu_4ad88717"
#define INTERNAL_T "34_INTERNAL_0b1c22e9_4_t_cu_77c01f3a"
#define ANONYMOUS_S "36_GLOBAL__N__a2f3d5de_4_s_cu_4ad88717"
#define ANONYMOUS_T "36_GLOBAL__N__0b1c22e9_4_t_cu_77c01f3a"

#define KERNEL(...) \
    { .kind = CW_NAME_KERNEL, .symbol = __VA_ARGS__ }
#define VARIABLE(...) \
    { .kind = CW_NAME_VARIABLE, .symbol = __VA_ARGS__ }

/* Replaces `names`. Each entry's `index` becomes its place in the list. */
#define INDEX(...)                              \
    use_entries((cw_name_entry[]){__VA_ARGS__}, \
                sizeof((cw_name_entry[]){__VA_ARGS__}) / sizeof(cw_name_entry))

/* The name must choose the entries at these places. */
#define FINDS(name, ...) check_finds(name, (const int[]){__VA_ARGS__, -1})

/* The name must fail so, and the lines of its message, passed back, must select these places. */
#define LISTS(name, status, ...) check_lists(name, status, (const int[]){__VA_ARGS__, -1})

#define MISSES(name) FAILS(find(name), CW_E_NOT_FOUND, name)

extern cw_names *names;
extern cw_name_result found; /* by the latest find() */

void use_entries(cw_name_entry *entries, size_t count);
void drop_entries(void);

cw_status find(const char *name); /* of either kind */
void check_finds(const char *name, const int *places);
void check_lists(const char *name, cw_status status, const int *places);

#endif
