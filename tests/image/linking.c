/* Which units are linked, and what the names then mean. */
#include "common.h"

#include <pthread.h>

#define NEEDS(name) \
    ".extern .const .u32 " name ";\n.entry use_" name "() { ld.const.u32 r, [" name "]; }\n"
#define DEFINES(name) ".visible .const .u32 " name ";\n"

static size_t copies(cw_catalog *catalog, const char *name) {
    cw_name_result result;
    OK(cw_names_find(catalog->names, name, CW_NAME_ANY, &result));
    return result.chosen_count;
}

static void expect_linked_pair(const char *first, const char *second) {
    cw_catalog catalog;
    OK(READ(&catalog, 90, first, second));
    cr_assert_eq(catalog.unit_count, 2);
    cr_assert(catalog.units[0].linked && catalog.units[1].linked, "%s", first);
    cr_assert_eq(catalog.units[0].code.imports.count, 2);
    cr_assert_eq(copies(&catalog, "sim::dt"), 1);
    cr_assert_eq(copies(&catalog, "twin<int>@*"), 1);
    cr_assert_eq(copies(&catalog, "steps@*"), 2);
    cw_catalog_free(&catalog);
}

Test(linking, in_every_format) {
    expect_linked_pair("user.ptx", "owner.ptx");
    expect_linked_pair("user.cubin", "owner.ptx");
    expect_linked_pair("user.o", "owner.o");
    expect_linked_pair("unlinked.a", NULL);
}

Test(linking, follows_imports_and_leaves_the_rest_alone) {
    cw_catalog catalog;
    OK(READ(&catalog, 90, PTX_HEAD DEFINES("c"), PTX_HEAD DEFINES("b") NEEDS("c"),
            PTX_HEAD DEFINES("other"), PTX_HEAD NEEDS("b") DEFINES("other"), "sample.ptx"));
    static const bool linked[] = {true, true, false, true, false};
    static const bool relocatable[] = {false, true, false, true, false};
    for (size_t i = 0; i < CW_COUNT_OF(linked); i++) {
        cr_assert_eq(catalog.units[i].linked, linked[i], "unit %zu", i);
        cr_assert_eq(catalog.units[i].code.relocatable, relocatable[i], "unit %zu", i);
    }
    cr_assert_eq(copies(&catalog, "other@*"), 2);
    cw_catalog_free(&catalog);
}

Test(linking, a_sized_array_in_shared_memory_brings_in_its_owner) {
#define USES_TILE(size) \
    ".extern .shared .u32 tile[" size "];\n.entry k() { st.shared.u32 [tile], 1; }\n"
    static const char other[] = PTX_HEAD DEFINES("c");
    static const struct {
        const char *user;
        bool links;
    } cases[] = {
        {PTX_HEAD USES_TILE("32") NEEDS("c"), true},
        {"tile_user.cubin", true},
        {PTX_HEAD USES_TILE("") NEEDS("c"), false}, /* dynamic shared memory */
        {PTX_HEAD USES_TILE("32"), false},          /* on its own, ptxas defines the array */
    };
    for (size_t i = 0; i < CW_COUNT_OF(cases); i++) {
        cw_catalog catalog;
        OK(READ(&catalog, 90, "tile_owner.ptx", cases[i].user, "tile_helper.ptx", other));
        cr_assert_eq(catalog.units[0].linked, cases[i].links, "case %zu", i);
        cw_catalog_free(&catalog);
    }
}

Test(linking, common_variables_of_cubins_are_merged) {
    cw_catalog catalog;
    OK(READ(&catalog, 90, "common.cubin", "common.cubin",
            PTX_HEAD ".extern .global .u32 total;\n.global .u64 p = total;\n"));
    cr_assert_eq(copies(&catalog, "total@*"), 1);
    cw_catalog_free(&catalog);
}

Test(linking, a_strong_definition_beats_a_weak_one) {
    cw_catalog catalog;
    cw_name_result result;
    OK(READ(&catalog, 90, PTX_HEAD ".weak .const .u32 c;\n", PTX_HEAD DEFINES("c"),
            PTX_HEAD NEEDS("c")));
    OK(cw_names_find(catalog.names, "c", CW_NAME_VARIABLE, &result));
    cr_assert(result.copy_count == 1 && result.chosen[0]->unit == 1);
    cw_catalog_free(&catalog);
}

Test(linking, what_the_driver_supplies_is_no_import) {
    cw_catalog catalog;
    OK(READ(&catalog, 90,
            PTX_HEAD ".extern .func malloc(); .extern .func free(); .extern .func unused();\n"
                     ".extern .func cudaGraphSetConditional(); .extern .func later();\n"
                     ".entry k() { call malloc; call free; call cudaGraphSetConditional;\n"
                     "             call later; /* unused */ }\n"
                     ".visible .func later() { ret; }\n"));
    cr_assert_not(catalog.units[0].linked);
    cw_catalog_free(&catalog);
}

Test(linking, failures_name_the_symbol_the_files_and_the_remedy) {
    cw_catalog catalog;
    FAILS(READ(&catalog, 90, "user.cubin", PTX_HEAD DEFINES("_ZN3sim2dtE")), CW_E_COMPILE,
          "user.cubin: needs sim::damp(float), which no image defines", "-rdc=true");
    FAILS(READ(&catalog, 90, "user.ptx", "owner_whole.cubin"), CW_E_COMPILE,
          "needs sim::", "owner_whole.cubin, but a whole-program cubin cannot be linked",
          "-rdc=true");
    FAILS(READ(&catalog, 90, PTX_HEAD NEEDS("_ZN2fx4gainE"), "sample.cubin"), CW_E_COMPILE,
          "needs fx::gain, which is in", "sample.cubin, but a whole-program cubin");
    FAILS(READ(&catalog, 90, PTX_HEAD NEEDS("_ZN2fx4gainE"), "sample.ptx"), CW_E_COMPILE,
          "text0: needs fx::gain", "sample.ptx, but not visible");
    FAILS(READ(&catalog, 90, PTX_HEAD NEEDS("__cudaCDP2Malloc")), CW_E_COMPILE, "libcudadevrt.a");
    FAILS(READ(&catalog, 90, "unlinked.a", "owner.ptx"), CW_E_COMPILE,
          "owner.ptx: defines sim::", "unlinked.a (owner.o, unit 1)", "keep one definition");
}

Test(linking, a_device_link_hides_its_inputs_and_nothing_else) {
    static const char *const files[] = {"linked.so", "half_linked.so", "half_linked.a"};
    for (size_t i = 0; i < CW_COUNT_OF(files); i++) {
        cw_catalog catalog;
        OK(READ(&catalog, 90, files[i]));
        cr_assert_eq(catalog.unit_count, i ? 4 : 3, "%s", files[i]);
        cr_assert_eq(copies(&catalog, "sim::step@*"), 1);
        cr_assert_eq(copies(&catalog, "sim::dt@*"), 1);
        if (i)
            cr_assert_eq(copies(&catalog, "greet@*"), 1);
        cw_catalog_free(&catalog);
    }
}

Test(linking, the_inputs_serve_a_gpu_that_the_device_link_left_out) {
    cw_catalog catalog;
    OK(READ(&catalog, 120, "linked.so"));
    cr_assert(catalog.unit_count == 3 && !catalog.units[0].usable);
    cr_assert(catalog.units[1].linked && catalog.units[2].linked);
    cr_assert_eq(copies(&catalog, "sim::step@*"), 1);
    cw_catalog_free(&catalog);
    cw_image *image = open_fixture("linked.so", 120);
    cr_assert_eq(unit_of(image, 1).kernel_count, 1);
    OK(cw_image_release(image));
}

Test(linking, units_have_the_same_numbers_for_every_gpu) {
    static const uint32_t sms[] = {0, 90, 120};
    for (size_t i = 0; i < CW_COUNT_OF(sms); i++) {
        cw_catalog catalog;
        cw_name_result result;
        OK(READ(&catalog, sms[i], "linked.so", "sample.ptx"));
        OK(cw_names_find(catalog.names, "gain@3", CW_NAME_ANY, &result));
        cr_assert(catalog.units[1].usable && catalog.units[1].spare == (sms[i] != 120));
        cw_catalog_free(&catalog);

        cw_image *images[] = {open_fixture("linked.so", sms[i]),
                              open_fixture("sample.ptx", sms[i])};
        size_t count;
        OK(cw_image_resolve(images, 2, "gain@3", NULL, &count));
        OK(cw_image_release(images[0]));
        OK(cw_image_release(images[1]));
    }
}

Test(linking, an_unrelated_cubin_is_not_taken_for_the_result_of_a_link) {
    static const char *const files[] = {"mixed.so", "mixed.a"};
    for (size_t i = 0; i < CW_COUNT_OF(files); i++) {
        for (uint32_t sm = 75; sm <= 90; sm += 15) {
            cw_catalog catalog;
            OK(READ(&catalog, sm, files[i]));
            cr_assert_eq(copies(&catalog, "sim::step@*"), 1);
            cr_assert_eq(catalog.units[2].spare, sm == 90, "%s for %u", files[i], sm);
            cw_catalog_free(&catalog);
        }
    }
}

Test(linking, resolve_agrees_with_a_module) {
    cw_image *images[] = {open_fixture("sample.ptx", 90), open_fixture("unlinked.a", 90)};
    cw_match matches[2];
    size_t count = 2;
    OK(cw_image_resolve(images, 2, "twin<int>", matches, &count));
    cr_assert(count == 1 && matches[0].image == 1 && matches[0].unit == 0);
    OK(cw_image_resolve(images, 2, "steps@2", matches, &count));
    cr_assert(count == 1 && matches[0].image == 1 && matches[0].unit == 1);
    FAILS(cw_image_resolve(images, 2, "steps@*", matches, &count), CW_E_INVALID, "room for 1");
    count = 0;
    OK(cw_image_resolve(images, 2, "steps@*", NULL, &count));
    cr_assert_eq(count, 2);
    FAILS(cw_image_resolve(images, 2, "steps", matches, &count), CW_E_AMBIGUOUS, "steps@*");
    FAILS(cw_image_resolve(images, 2, "gian", matches, &count), CW_E_NOT_FOUND, "fx::gain");
    OK(cw_image_release(images[0]));
    OK(cw_image_release(images[1]));
}

static size_t count_matches(cw_image *const *images, size_t image_count, const char *name) {
    size_t count = 0;
    return cw_image_resolve(images, image_count, name, NULL, &count) == CW_OK ? count : 0;
}

static cw_image *open_with_variable(int number) {
    char text[128];
    (void)snprintf(text, sizeof text, PTX_HEAD ".const .u32 v%d;\n", number);
    cw_image *image;
    OK(cw_image_open_memory(text, strlen(text), NULL, &image));
    return image;
}

/* Each new image is likely to get the address of the one before. */
Test(linking, resolve_forgets_an_image_that_was_released) {
    cw_image *images[2] = {open_with_variable(0)};
    for (int i = 1; i < 20; i++) {
        images[1] = open_with_variable(1 + i % 2);
        cr_assert_eq(count_matches(images, 2, "v1"), i % 2 == 0);
        cr_assert_eq(count_matches(images, 2, "v2"), i % 2 == 1);
        OK(cw_image_release(images[1]));
        cr_assert_eq(count_matches(images, 1, "v0"), 1);
    }
    OK(cw_image_release(images[0]));
}

enum { LONGEST_LIST = 7 }; /* more lists than an image keeps indices for */

static void *resolve_in_each_list(void *images) {
    for (size_t i = 0; i < 500; i++) {
        const size_t count = 1 + i % LONGEST_LIST;
        if (count_matches(images, count, "v0@*") != count)
            return NULL;
    }
    return images;
}

Test(linking, threads_resolve_in_many_lists_that_start_with_one_image) {
    cw_image *images[LONGEST_LIST];
    for (size_t i = 0; i < LONGEST_LIST; i++)
        images[i] = open_with_variable(0);
    pthread_t threads[4];
    for (size_t i = 0; i < CW_COUNT_OF(threads); i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, resolve_in_each_list, images), 0);
    for (size_t i = 0; i < CW_COUNT_OF(threads); i++) {
        void *result;
        cr_assert_eq(pthread_join(threads[i], &result), 0);
        cr_assert_not_null(result);
    }
    for (size_t i = 0; i < LONGEST_LIST; i++)
        OK(cw_image_release(images[i]));
}

Test(linking, resolve_goes_on_where_linking_would_not) {
    cw_image *images[] = {open_fixture("user.o", 90), open_fixture("user.ptx", 90)};
    size_t count;
    OK(cw_image_resolve(images, 2, "sim::step@*", NULL, &count));
    cr_assert_eq(count, 2);
    OK(cw_image_release(images[0]));
    OK(cw_image_release(images[1]));
}
