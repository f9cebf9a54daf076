/* Demangling, matching and suggestions. */
#include "fuzz.h"

#include "names/demangle.h"
#include "names/index.h"

typedef struct listing {
    const char *asked;
    cw_name_entry entries[8];
    size_t count;
    cw_arena arena;
} listing;

/* Each line has a block of its own size, so that a read past it shows. */
static char *take_line(cw_span *rest) {
    const uint8_t *end = memchr(rest->data, '\n', rest->size);
    const size_t length = end ? (size_t)(end - rest->data) : rest->size;
    char *line = strndup((const char *)rest->data, length);
    EXPECT(line);
    *rest = cw_span_after(*rest, length + (end != NULL));
    return line;
}

/* Two symbols make a unit. Those that end as a variable's would are variables. */
static void add_entry(listing *to, const char *symbol) {
    static const cw_param params[] = {{0, 8}, {8, 4}};
    const size_t length = strlen(symbol);
    const bool is_variable = length && strchr("E0123456789", symbol[length - 1]);
    to->entries[to->count] = (cw_name_entry){
        .symbol = symbol,
        .file = "build/input.fatbin",
        .size = length,
        .params = params,
        .param_count = (uint32_t)(length % 3),
        .unit = (uint32_t)(to->count / 2),
        .kind = is_variable ? CW_NAME_VARIABLE : CW_NAME_KERNEL,
        .one_file = to->count < 4,
    };
    to->count++;
}

/* Every spelling that is printed for a symbol must lead to something. */
static void check_spellings(cw_names *names, const cw_name_entry *entry, cw_arena *arena) {
    cw_spelling spelling;
    cw_param_type types[2];
    EXPECT(cw_demangle(entry->symbol, arena, &spelling) == CW_OK);
    EXPECT(cw_demangle_params(entry->symbol, arena, types, entry->param_count) == CW_OK);
    const char *const texts[] = {entry->symbol, spelling.name, spelling.signature};
    for (size_t i = 0; i < CW_COUNT_OF(texts); i++) {
        cw_name_result found;
        const cw_status status = cw_names_find(names, texts[i], entry->kind, &found);
        EXPECT(status == CW_OK || status == CW_E_AMBIGUOUS);
    }
}

static void check_answer(cw_names *names, const char *asked, cw_name_kind kinds) {
    cw_name_result found;
    const cw_status status = cw_names_find(names, asked, kinds, &found);
    if (status == CW_OK) {
        EXPECT(found.chosen_count && found.chosen_count <= found.copy_count);
        EXPECT(found.chosen[0]->kind & kinds);
    } else {
        EXPECT(status == CW_E_NOT_FOUND || status == CW_E_AMBIGUOUS || status == CW_E_INVALID ||
               status == CW_E_MISMATCH || status == CW_E_LIMIT);
        EXPECT(strchr(cw_last_error(), '"'));
    }
}

void fuzz_names(cw_span input) {
    listing all = {.asked = take_line(&input)};
    while (input.size && all.count < CW_COUNT_OF(all.entries))
        add_entry(&all, take_line(&input));

    cw_names *names;
    EXPECT(cw_names_create(all.entries, all.count, &names) == CW_OK);
    check_answer(names, all.asked, CW_NAME_ANY);
    check_answer(names, all.asked, CW_NAME_KERNEL);
    for (size_t i = 0; i < all.count; i++)
        check_spellings(names, &all.entries[i], &all.arena);
    cw_names_destroy(names);

    for (size_t i = 0; i < all.count; i++)
        free((void *)all.entries[i].symbol);
    free((void *)all.asked);
    cw_arena_free(&all.arena);
}
