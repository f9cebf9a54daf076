/* Names that are huge, many, nonsense, or asked for all at once. */
#include "../support/random.h"
#include "fixture.h"
#include "names/demangle.h"
#include "names/itanium.h"
#include "names/syntax.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

static cw_arena arena;

static void tidy(void) {
    drop_entries();
    cw_arena_free(&arena);
}

TestSuite(limits, .fini = tidy);

__attribute__((format(printf, 1, 2))) static char *text(const char *format, ...) {
    char *printed;
    va_list args;
    va_start(args, format);
    const int length = vasprintf(&printed, format, args);
    va_end(args);
    cr_assert_geq(length, 0);
    char *kept = cw_arena_text(&arena, printed, (size_t)length);
    free(printed);
    return kept;
}

static char *repeat(const char *piece, size_t count) {
    const size_t length = strlen(piece);
    char *all = cw_arena_alloc(&arena, count * length + 1, 1);
    for (size_t i = 0; i < count * length; i++)
        all[i] = piece[i % length];
    return all;
}

static void check_own_name(const char *symbol) {
    cw_spelling spelling;
    OK(cw_demangle(symbol, &arena, &spelling));
    cr_assert_eq(spelling.signature, symbol);
    INDEX(KERNEL(symbol));
    FINDS(symbol, 0);
}

Test(limits, names_over_1024_characters_are_read) {
    INDEX(KERNEL(text("_Z1kI%sEvv", repeat("15a_long_type_tag", 400))));
    FINDS(text("k<%sa_long_type_tag>", repeat("a_long_type_tag,", 399)), 0);
    LISTS("k<int>", CW_E_NOT_FOUND, 0);
}

Test(limits, long_or_deep_symbols_are_their_own_names) {
    check_own_name(text("_Z%d%sv", CW_MAX_MANGLED, repeat("k", CW_MAX_MANGLED)));
    check_own_name(text("_Z1k%si", repeat("P", CW_MAX_MANGLED - 5)));
    check_own_name(text("_Z1kI%s", repeat("J", CW_MAX_MANGLED - 5)));
    check_own_name(repeat("k", CW_MAX_SPELLING));
}

Test(limits, symbols_that_expand_too_far_are_their_own_names) {
    /* Each type is a pair of the one before. */
    const char *types = "1PIiiE";
    for (const char *id = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *id; id++)
        types = text("%sS_IS%c_S%c_E", types, *id, *id);
    check_own_name(text("_Z1k%s", types));
    /* A pack expansion is searched before any of it is printed. */
    check_own_name(text("_Z1kDpFv%sE", types));
    /* Template parameters multiply while the tree stays small. */
    check_own_name(text("_Z1kI900%sEv%s", repeat("t", 900), repeat("T_", 900)));
    check_own_name(text("_Z1kIiEv%s%s", repeat("1VIiE", 400), repeat("RT_", 400)));
}

Test(limits, a_repeated_reference_costs_what_it_did_at_first) {
    /* S17_ is the `T&` of the innermost g, where T stands for 46,656 empty packs. */
    const char *inner = text("%sRT_%s", repeat("1AIL_Z1gIJJT_T_T_T_T_T_EEEv", 5), repeat("EE", 6));
    const char *symbol = text("_Z1hIiEv1AIL_Z1fIJJJEJEJEJEJEJEEEEv%s", inner);
    cw_spelling spelling;
    OK(cw_demangle(symbol, &arena, &spelling));
    cr_assert_neq(spelling.signature, symbol);
    check_own_name(text("%s%s", symbol, repeat("S17_", 100)));
}

Test(limits, symbols_that_together_expand_too_far_are_refused) {
    cw_name_entry entries[400];
    for (size_t i = 0; i < CW_COUNT_OF(entries); i++)
        entries[i] = (cw_name_entry)KERNEL(
            text("_Z4k%03zuI300%sEv%s", i, repeat("t", 300), repeat("T_", 200)));
    use_entries(entries, 20);
    FINDS(entries[7].symbol, 7);
    use_entries(entries, CW_COUNT_OF(entries));
    FAILS(find("k"), CW_E_LIMIT, "expand past the limit");
}

Test(limits, large_packs_and_opencv_are_within_the_limits) {
    INDEX(KERNEL(text("_Z1kIJ%sEEvDpT_", repeat("i", 400))),
          KERNEL("_ZN2cv3mapINS_3VecEEEvT_IiES2_IfE"));
    FINDS(text("k<%sint>", repeat("int,", 399)), 0);
    FINDS("map<Vec>(Vec<int>, Vec<float>)", 1);
}

Test(limits, long_or_deep_queries_are_refused) {
    INDEX(KERNEL("k"));
    FAILS(find(repeat("k", CW_MAX_SPELLING)), CW_E_NOT_FOUND, "kkk...\"");
    FAILS(find(repeat("k", CW_MAX_SPELLING + 1)), CW_E_LIMIT, "65536");
    FAILS(find(text("k@%s", repeat("f", CW_MAX_SPELLING + 1))), CW_E_LIMIT, "65536");
    FAILS(find(text("%sint%s", repeat("k<", CW_MAX_NESTING), repeat(">", CW_MAX_NESTING))),
          CW_E_NOT_FOUND, "nearest");
    FAILS(find(repeat("k<", CW_MAX_NESTING + 1)), CW_E_LIMIT, "128");
    FAILS(find(repeat("k(", 30000)), CW_E_LIMIT, "128");
}

enum { MANY = 500 };

static void many_instances(void) {
    cw_name_entry *entries = cw_arena_alloc(&arena, MANY, sizeof *entries);
    for (int i = 0; i < MANY; i++)
        entries[i] = (cw_name_entry)KERNEL(text("_Z1kILi%dEEvv", i));
    use_entries(entries, MANY);
}

Test(limits, the_instances_listed_are_the_nearest, .init = many_instances) {
    FAILS(find("k<4321>"), CW_E_NOT_FOUND, "nearest:\n  k<432>()", "and 492 more");
}

Test(limits, long_lists_are_cut_with_a_count) {
    cw_name_entry entries[40];
    for (uint32_t i = 0; i < CW_COUNT_OF(entries); i++)
        entries[i] = (cw_name_entry)VARIABLE("dt", .unit = i);
    use_entries(entries, CW_COUNT_OF(entries));
    FAILS(find("dt"), CW_E_AMBIGUOUS, "40 units", "dt@15", "and 24 more");

    for (uint32_t i = 0; i < CW_COUNT_OF(entries); i++)
        entries[i].symbol = text("_ZN3000%s2dtE", repeat("n", 3000));
    use_entries(entries, CW_COUNT_OF(entries));
    LISTS("dt", CW_E_AMBIGUOUS, 0, 1, 2, 3);
    FAILS(find("dt"), CW_E_AMBIGUOUS, "and 36 more");
}

Test(limits, results_outlive_the_cache) {
    INDEX(VARIABLE("dt"), VARIABLE("dt", .unit = 1));
    FINDS("dt@1", 1);
    const cw_name_result first = found;
    for (int i = 0; i < 40000; i++) {
        char name[64];
        (void)snprintf(name, sizeof name, "_INTERNAL_%d::dt@1", i);
        if (find(name) != CW_OK || found.chosen != first.chosen)
            cr_assert_fail("%s gave another list", name);
    }
    cr_assert_eq(first.chosen[0]->unit, 1);
    FINDS("dt@1", 1);
}

static void *count_right_answers(void *count) {
    for (uint32_t i = 0; i < MANY; i++) {
        char name[32];
        cw_name_result result;
        (void)snprintf(name, sizeof name, "k<%uu>", i);
        *(size_t *)count += cw_names_find(names, name, CW_NAME_KERNEL, &result) == CW_OK &&
                            result.chosen[0]->index == i;
    }
    return NULL;
}

Test(limits, threads_share_an_index, .init = many_instances) {
    pthread_t threads[4];
    size_t counts[CW_COUNT_OF(threads)] = {0};
    for (size_t i = 0; i < CW_COUNT_OF(threads); i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, count_right_answers, &counts[i]), 0);
    for (size_t i = 0; i < CW_COUNT_OF(threads); i++) {
        cr_assert_eq(pthread_join(threads[i], NULL), 0);
        cr_assert_eq(counts[i], MANY);
    }
}

/* `original`, with a few stretches of it replaced by pieces. */
static const char *mutate(const char *original, const char *const *pieces, size_t count) {
    for (size_t edits = 1 + random_below(3); edits > 0; edits--) {
        const size_t at = random_below(strlen(original) + 1);
        const size_t cut = strnlen(original + at, random_below(3));
        original =
            text("%.*s%s%s", (int)at, original, pieces[random_below(count)], original + at + cut);
    }
    return original;
}

static const char *const real_symbols[] = {
    "_Z2knILj4ELm8ELc120EL1E1ELx5EEvPi",
    "_Z2kfIZ4hostvEUlvE_EvT_",
    "_Z2kpIJfPcsEEviDpT_",
    "_Z2kxIfLi2EEvNSt9enable_ifIXaaltT0_Li4Esr2trIT_EE1vES1_E4typeEPAplT0_Li1E_fS1_",
    (STATIC_S "_Z2kkPFvifEPKfMN" ANONYMOUS_S "3HidEi"),
};

Test(limits, junk_symbols_are_found_by_their_spellings) {
    static const char *const pieces[] = {
        "",  "I",  "E", "J",  "N",  "Z", "S_", "S0_", "T_", "Dp", "P",  "R",  "K",  "F",    "L",
        "X", "1a", "9", "sr", "Ul", "M", "C1", "cv",  "B1", "1(", "1<", "1@", "1,", "DF16_"};
    for (int round = 0; round < 3000; round++) {
        const char *symbol = mutate(real_symbols[random_below(CW_COUNT_OF(real_symbols))], pieces,
                                    CW_COUNT_OF(pieces));
        cw_spelling spelling;
        cw_param_type types[4];
        OK(cw_demangle(symbol, &arena, &spelling));
        OK(cw_demangle_params(symbol, &arena, types, 1 + random_below(CW_COUNT_OF(types))));
        INDEX(KERNEL(symbol));
        FINDS(spelling.name, 0);
        FINDS(text("%s@0", spelling.signature), 0);
        FINDS(symbol, 0);
    }
}

Test(limits, junk_queries_get_an_answer_or_a_message) {
    static const char *const pieces[] = {
        "",     "<",    ">",  "(",     ")",  ",",   "::", "*",     "&",     "[",
        "]",    "{",    "}",  "'",     "\\", "-",   "0x", "@",     "const", " ",
        "void", "\xff", "%s", "[abi:", "()", "(*)", "[]", "size_t"};
    cw_name_entry entries[CW_COUNT_OF(real_symbols)];
    for (size_t i = 0; i < CW_COUNT_OF(entries); i++)
        entries[i] = (cw_name_entry)KERNEL(real_symbols[i]);
    use_entries(entries, CW_COUNT_OF(entries));

    for (int round = 0; round < 10000; round++) {
        cw_spelling spelling;
        OK(cw_demangle(real_symbols[random_below(CW_COUNT_OF(real_symbols))], &arena, &spelling));
        const char *name = mutate(spelling.signature, pieces, CW_COUNT_OF(pieces));
        const cw_status status = find(name);
        const bool refused = status == CW_E_INVALID || status == CW_E_NOT_FOUND;
        cr_assert(status == CW_OK ? found.chosen_count == 1
                                  : refused && strchr(cw_last_error(), '"') != NULL,
                  "%s gave %s", name, cw_status_name(status));
    }
}
