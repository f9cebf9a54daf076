/* Rust's two manglings. Unless it is made to be hostile, a symbol here is as rustc 1.95 writes it
 * for nvptx64-nvidia-cuda. */
#include "../support/random.h"
#include "fixture.h"
#include "names/demangle.h"
#include "names/itanium.h"

#include <stdio.h>

TestSuite(rust, .fini = drop_entries);

#define CRATE "CsgB9QT7R4G4F_7imaging"
#define OLD_SCALE "_ZN7imaging5scale17h653974a41851b6b8E"

static const struct {
    const char *symbol, *name;
} samples[] = {
    {OLD_SCALE, "imaging::scale"},
    {"_ZN58_$LT$imaging$$fx$$Image$u20$as$u20$imaging$$fx$$Filter$GT$5apply17h4b0507536777cda0E",
     "<imaging::fx::Image as imaging::fx::Filter>::apply"},
    {"_ZN86_$LT$fn$LP$f32$RP$$u20$$$GT$$u20$imaging$$fx$$Image$u20$as$u20$imaging$$fx$$Filter$GT$"
     "5apply17h398083fdbc7e188eE",
     "<fn(f32) -> imaging::fx::Image as imaging::fx::Filter>::apply"},
    {"_RNvXs_Nt" CRATE "2fxTfENtB4_6Filter5apply", "<(f32,) as imaging::fx::Filter>::apply"},
    {"_RNvMs1_Nt" CRATE "2fxNtB5_5Image5clear", "<imaging::fx::Image>::clear"},
    {"_RINv" CRATE "4blurfKj3_EB2_", "imaging::blur::<f32, 3>"},
    {"_RINv" CRATE "4blurANtNtB2_2fx5Imagej2_Kj4_EB2_",
     "imaging::blur::<[imaging::fx::Image; 2], 4>"},
    {"_RNv" CRATE "6double", "imaging::double"},
    {"_RNv" CRATE "u9gre_6ka8i", "imaging::größe"},
    {"_RNCNv" CRATE "3run0B3_", "imaging::run::{closure#0}"},
    {"_ZN7imaging3map28_$u7b$$u7b$closure$u7d$$u7d$17h5cbc73bbbffe42baE",
     "imaging::map::{{closure}}"},
};

static void index_samples(void) {
    cw_name_entry entries[CW_COUNT_OF(samples)];
    for (size_t i = 0; i < CW_COUNT_OF(samples); i++)
        entries[i] = (cw_name_entry)KERNEL(samples[i].symbol);
    use_entries(entries, CW_COUNT_OF(entries));
}

Test(rust, a_name_and_its_symbol_find_the_same, .init = index_samples) {
    for (int i = 0; i < (int)CW_COUNT_OF(samples); i++) {
        FINDS(samples[i].symbol, i);
        SAME_TEXT(found.name, samples[i].name);
        FINDS(samples[i].name, i);
        char text[128];
        (void)cw_name_shorten(samples[i].name, NULL, strlen(samples[i].name) - 1, text,
                              sizeof text);
        const cw_status status = find(text);
        cr_assert(status == CW_E_AMBIGUOUS || (status == CW_OK && (int)found.chosen[0]->index == i),
                  "%s", text);
    }
}

Test(rust, modules_and_generic_arguments_may_be_left_out, .init = index_samples) {
    FINDS("scale", 0);
    FINDS("double", 7);
    FINDS("größe", 8);
    FINDS("run::{closure#0}", 9);
    FINDS("map::{{closure}}", 10);
    FINDS("imaging::{closure#0}", 9);
    FINDS("imaging :: double", 7);
    FINDS("blur::<f32, 3>", 5);
    FINDS("imaging::blur<f32,_>", 5);
    FINDS("blur::<[Image; 2], ...>", 6);
    LISTS("blur", CW_E_AMBIGUOUS, 6, 5);
    MISSES("blur::<f64, 3>");
    MISSES("fx::scale");
    MISSES("cale");
    FAILS(find("scael"), CW_E_NOT_FOUND, "nearest:\n  imaging::scale ");
}

Test(rust, a_method_is_found_by_its_type_or_its_trait, .init = index_samples) {
    FINDS("clear", 4);
    FINDS("Image::clear", 4);
    FINDS("imaging::fx::Image::clear", 4);
    FINDS("<Image as Filter>::apply", 1);
    FINDS("<(f32,) as Filter>::apply", 3);
    FINDS("<fn(f32) -> Image as Filter>::apply", 2);
    LISTS("Filter::apply", CW_E_AMBIGUOUS, 3, 2, 1);
    MISSES("Filter::clear");
    INDEX(KERNEL("_ZN7imaging33_$LT$impl$u20$A$u20$for$u20$B$GT$1f17h653974a41851b6b8E"));
    FINDS("B::f", 0);
    FINDS("imaging::<impl A for B>::f@0", 0);
}

Test(rust, symbols_that_differ_in_their_hash_are_not_copies) {
    INDEX(KERNEL(OLD_SCALE), KERNEL("_ZN7imaging5scale17h8cd28edd47b4a394E"),
          VARIABLE("_RNvCs1_7imaging4GAIN"), VARIABLE("_RNvCs2_7imaging4GAIN", .unit = 1));
    LISTS("imaging::scale", CW_E_AMBIGUOUS, 0, 1);
    FAILS(find("scale@*"), CW_E_AMBIGUOUS, "\n  imaging::scale::h8cd28edd47b4a394 ");
    FINDS("scale::h653974a41851b6b8", 0);
    FINDS("h8cd28edd47b4a394", 1);
    FINDS("GAIN@1", 3);
    LISTS("GAIN@*", CW_E_AMBIGUOUS, 2, 3);
}

Test(rust, a_cpp_name_wins) {
    INDEX(KERNEL(OLD_SCALE), KERNEL("_ZN2v17imaging5scaleEv"), VARIABLE("_RNvC7imaging4GAIN"),
          VARIABLE("_ZN7imaging4GAINE"));
    FINDS("scale", 1);
    FINDS("imaging::scale", 1);
    FINDS("::imaging::scale", 0);
    FINDS("imaging::GAIN", 3);
}

/* ---- Limits ---------------------------------------------------------------------------------- */

static char symbol[2 * CW_MAX_MANGLED];

static void add(const char *piece, size_t count) {
    for (char *end = strchr(symbol, '\0'); count > 0; count--)
        end = stpcpy(end, piece);
}

static void add_reference(size_t offset) {
    static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    const size_t n = offset - strlen("_R") - 1;
    add((char[]){'B', digits[n / 62 / 62], digits[n / 62 % 62], digits[n % 62], '_', '\0'}, 1);
}

/* This also empties `symbol`. */
static bool is_demangled(void) {
    cw_arena arena = {0};
    cw_spelling spelling;
    OK(cw_demangle(symbol, &arena, &spelling));
    const bool demangled = spelling.name != symbol;
    cw_arena_free(&arena);
    *symbol = '\0';
    return demangled;
}

/* Each generic argument after the first is a pair of the one before. */
static void add_doubling(const char *start, size_t count, const char *end, size_t levels) {
    add("_RIC1f", 1);
    size_t previous = strlen(symbol);
    add(start, count);
    add("C1t", 1);
    add(end, count);
    for (; levels > 0; levels--) {
        const size_t here = strlen(symbol);
        add("T", 1);
        add_reference(previous);
        add_reference(previous);
        add("E", 1);
        previous = here;
    }
    add("E", 1);
}

Test(rust, symbols_that_expand_too_far_are_their_own_names) {
    add_doubling("", 0, "", 8);
    cr_assert(is_demangled());
    add_doubling("", 0, "", 13); /* too many characters */
    cr_assert_not(is_demangled());
    add_doubling("", 0, "", 200);
    cr_assert_not(is_demangled());
    add_doubling("Nv", 900, "0", 3); /* these nameless modules take steps, and print nothing */
    cr_assert(is_demangled());
    add_doubling("Nv", 900, "0", 9);
    cr_assert_not(is_demangled());
}

Test(rust, endless_or_deep_symbols_are_their_own_names) {
    static const char *const endless[] = {
        "_RNvB_1f",                /* a path that contains itself */
        "_RIC1fB3_E",              /* a type that is itself */
        "_RIC1fRB3_E",             /* a reference to itself */
        "_RIC1fKB4_E",             /* a constant that is itself */
        "_RIC1fDB4_EL_E",          /* a trait that is itself */
        "_RC1fIC1gFGZZZZZZZZZ_EuE" /* countless lifetimes, where nothing is printed */
    };
    for (size_t i = 0; i < CW_COUNT_OF(endless); i++) {
        add(endless[i], 1);
        cr_assert_not(is_demangled(), "%s", endless[i]);
    }
    static const size_t depths[] = {1000, 1030, CW_MAX_MANGLED - 8, CW_MAX_MANGLED};
    for (size_t i = 0; i < CW_COUNT_OF(depths); i++) {
        add("_RIC1f", 1);
        add("R", depths[i]);
        add("fE", 1);
        cr_assert_eq(is_demangled(), i == 0);
    }
}

Test(rust, symbols_that_together_cost_too_much_are_refused) {
    add_doubling("", 0, "", 40);
    cw_name_entry entries[200];
    for (uint32_t i = 0; i < CW_COUNT_OF(entries); i++)
        entries[i] = (cw_name_entry)KERNEL(symbol, .unit = i);
    use_entries(entries, CW_COUNT_OF(entries));
    FAILS(find("f"), CW_E_LIMIT, "expand past the limit");
}

Test(rust, junk_symbols_are_found_by_their_spellings) {
    static const char bytes[] = "BBCNMXYIEKLGFDRTASpsu_0123$.";
    for (int round = 0; round < 5000; round++) {
        stpcpy(symbol, samples[random_below(CW_COUNT_OF(samples))].symbol);
        for (size_t edits = 1 + random_below(2); edits > 0; edits--)
            symbol[random_below(strlen(symbol))] = bytes[random_below(sizeof bytes - 1)];
        INDEX(KERNEL(symbol));
        FINDS(symbol, 0);
        FINDS(found.name, 0);
    }
}
