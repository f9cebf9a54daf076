#include "fixture.h"

#include <string.h>

cw_names *names;
cw_name_result found;

void use_entries(cw_name_entry *entries, size_t count) {
    for (size_t i = 0; i < count; i++)
        entries[i].index = (uint32_t)i;
    drop_entries();
    OK(cw_names_create(entries, count, &names));
}

void drop_entries(void) {
    cw_names_destroy(names);
    names = NULL;
}

cw_status find(const char *name) {
    return cw_names_find(names, name, CW_NAME_ANY, &found);
}

void check_finds(const char *name, const int *places) {
    cr_assert_eq(find(name), CW_OK, "%s: %s", name, cw_last_error());
    for (size_t i = 0; i < found.chosen_count; i++, places++)
        cr_assert_eq((int)found.chosen[i]->index, *places, "%s chose %s", name,
                     found.chosen[i]->symbol);
    cr_assert_eq(*places, -1, "%s chose too few", name);
}

void check_lists(const char *name, cw_status status, const int *places) {
    FAILS(find(name), status, name);
    char *message = strdup(cw_last_error());
    cr_assert_not_null(message);
    for (char *line = strstr(message, "\n  "); line; line = strstr(line, "\n  "), places++) {
        const char *candidate = line + 3;
        line = strstr(candidate, "  (");
        cr_assert_not_null(line);
        *line++ = '\0';
        cr_assert_eq(find(candidate), CW_OK, "%s lists %s: %s", name, candidate, cw_last_error());
        cr_assert_eq((int)found.chosen[0]->index, *places, "%s lists %s", name, candidate);
    }
    cr_assert_eq(*places, -1, "%s lists too few", name);
    free(message);
}
