/* Which target of a unit a GPU gets. */
#include "common.h"

#include "image/unit.h"

static void expect_choice(const cw_image_unit *unit, uint32_t sm, const char *wanted) {
    const cw_target *target = cw_target_choose(unit, sm);
    cr_assert_str_eq(target ? target->name : "none", wanted, "for %u: %s", sm, target->name);
}

Test(targets, rules) {
    static const cw_target targets[] = {
        {.format = CW_FORMAT_LTO, .sm = 130},
        {.format = CW_FORMAT_CUBIN, .sm = 80},
        {.format = CW_FORMAT_PTX, .sm = 86},
        {.format = CW_FORMAT_CUBIN, .sm = 90},
        {.format = CW_FORMAT_CUBIN, .sm = 90, .reach = CW_REACH_EXACT},
        {.format = CW_FORMAT_CUBIN, .sm = 100, .reach = CW_REACH_EXACT},
        {.format = CW_FORMAT_CUBIN, .sm = 100, .reach = CW_REACH_FAMILY},
        {.format = CW_FORMAT_PTX, .sm = 110, .reach = CW_REACH_EXACT},
        {.format = CW_FORMAT_PTX, .sm = 120, .reach = CW_REACH_FAMILY},
    };
    cw_contents contents = {0};
    OK(cw_contents_add(&contents, NULL, targets, CW_COUNT_OF(targets)));
    const cw_image_unit *unit = contents.units.items;
    expect_choice(unit, 75, "none");
    expect_choice(unit, 89, "sm_80");
    expect_choice(unit, 90, "sm_90a");
    expect_choice(unit, 100, "sm_100a");
    expect_choice(unit, 103, "sm_100f");
    expect_choice(unit, 110, "compute_110a");
    expect_choice(unit, 111, "compute_86");
    expect_choice(unit, 121, "compute_120f");
    expect_choice(unit, 130, "compute_86");
    expect_choice(unit, 0, "compute_120f");
    cr_assert_null(cw_target_choose_ptx(unit, 80));
    cr_assert_str_eq(cw_target_choose_ptx(unit, 90)->name, "compute_86");
    cr_assert_str_eq(cw_target_choose_ptx(unit, 111)->name, "compute_86");
    cw_contents_free(&contents);
}

#define CUBIN(number, ...) \
    { .format = CW_FORMAT_CUBIN, .sm = number, __VA_ARGS__ }
#define PTX(number, ...) \
    { .format = CW_FORMAT_PTX, .sm = number, __VA_ARGS__ }
#define EXACT .reach = CW_REACH_EXACT
#define FAMILY .reach = CW_REACH_FAMILY

static void add_unit(cw_contents *contents, const cw_target targets[4]) {
    size_t count = 0;
    while (count < 4 && targets[count].sm)
        count++;
    OK(cw_contents_add(contents, NULL, targets, count));
}

Test(targets, a_tegra_shares_no_cubins_and_101_is_110) {
    static const struct {
        uint32_t sm;
        const char *chosen;
        cw_target targets[4];
    } cases[] = {
        {89, "sm_86", {CUBIN(80, ), CUBIN(86, ), CUBIN(87, ), PTX(80, )}},
        {87, "sm_87", {CUBIN(80, ), CUBIN(86, ), CUBIN(87, ), PTX(80, )}},
        {88, "compute_80", {CUBIN(80, ), CUBIN(86, ), CUBIN(87, ), PTX(80, )}},
        {87, "sm_86", {CUBIN(80, ), CUBIN(86, ), CUBIN(88, )}},
        {89, "compute_87", {CUBIN(87, ), CUBIN(88, ), PTX(87, )}},
        {89, "none", {CUBIN(87, ), CUBIN(88, )}},
        {75, "sm_70", {CUBIN(70, ), CUBIN(72, )}},
        {72, "compute_60", {CUBIN(70, ), PTX(60, )}},
        {62, "compute_53", {CUBIN(61, ), CUBIN(53, ), PTX(53, )}},
        {53, "compute_50", {CUBIN(52, ), PTX(50, )}},
        {110, "sm_101", {CUBIN(101, ), CUBIN(103, ), PTX(110, )}},
        {110, "sm_101a", {CUBIN(101, EXACT), PTX(100, )}},
        {101, "sm_110", {CUBIN(110, ), PTX(100, )}},
        {101, "sm_101", {CUBIN(110, ), CUBIN(101, )}},
        {110, "sm_110", {CUBIN(101, ), CUBIN(110, )}},
        {110, "compute_101f", {PTX(101, FAMILY), PTX(103, )}},
        {101, "compute_90", {CUBIN(100, ), PTX(100, FAMILY), PTX(103, ), PTX(90, )}},
        {103, "sm_100", {CUBIN(100, ), CUBIN(101, )}},
        {103, "compute_90", {CUBIN(101, FAMILY), PTX(101, FAMILY), PTX(90, )}},
        {103, "compute_101", {PTX(101, )}}, /* as ptxas has it */
    };
    for (size_t i = 0; i < CW_COUNT_OF(cases); i++) {
        cw_contents contents = {0};
        add_unit(&contents, cases[i].targets);
        expect_choice(contents.units.items, cases[i].sm, cases[i].chosen);
        if (strcmp(cases[i].chosen, "none") == 0)
            FAILS(cw_contents_check(&contents, cases[i].sm), CW_E_NO_TARGET, "for a Tegra");
        cw_contents_free(&contents);
    }
}

Test(targets, a_tegra_links_ptx_again_before_it_takes_another_gpus_link) {
    static const cw_target cubin[4] = {CUBIN(80, )};
    static const cw_target both[4] = {CUBIN(80, ), PTX(80, )};
    cw_contents contents = {.spare_count = 1};
    add_unit(&contents, cubin);
    contents.units.items[0].link_result = true;
    add_unit(&contents, both);
    cr_assert_eq(cw_contents_in_use(&contents, 86), 1);
    cr_assert_eq(cw_contents_in_use(&contents, 87), 2);
    add_unit(&contents, cubin);
    contents.spare_count++;
    cr_assert_eq(cw_contents_in_use(&contents, 87), 1);
    cw_contents_free(&contents);
}

Test(targets, an_image_a_module_and_the_analysis_agree_on_a_tegra) {
    static const struct {
        uint32_t sm;
        const char *target;
    } cases[] = {{87, "sm_87"}, {88, "compute_75"}, {89, "sm_86"}};
    for (size_t i = 0; i < CW_COUNT_OF(cases); i++) {
        cw_image *image = open_fixture("tegra.fatbin", cases[i].sm);
        cw_target_info target = {.struct_size = sizeof target};
        OK(cw_image_get_target(image, 0, unit_of(image, 0).target, &target));
        SAME_TEXT(target.name, cases[i].target);
        cw_analysis_info analysis = {.struct_size = sizeof analysis};
        OK(cw_image_get_analysis(image, 0, 0, &analysis));
        SAME_TEXT(analysis.ptx, "compute_75");
        cr_assert(analysis.usable);
        cw_catalog catalog;
        OK(cw_catalog_read(&image, 1, &(cw_catalog_request){.sm = cases[i].sm}, &catalog));
        SAME_TEXT(catalog.units[0].code.target, cases[i].target);
        cw_catalog_free(&catalog);
        OK(cw_image_release(image));
    }
}

Test(targets, of_a_real_fatbin) {
    static const struct {
        uint32_t sm;
        const char *target;
    } cases[] = {{75, "sm_75"},  {80, "sm_80"},       {89, "sm_86"},
                 {90, "sm_90a"}, {100, "compute_75"}, {0, "sm_90a"}};
    for (size_t i = 0; i < CW_COUNT_OF(cases); i++) {
        cw_catalog catalog;
        OK(READ(&catalog, cases[i].sm, "several.fatbin"));
        cr_assert_str_eq(catalog.units[0].code.target, cases[i].target);
        cr_assert_not_null(strstr(catalog.units[0].targets, "sm_80, sm_86"));
        cw_catalog_free(&catalog);
    }
}

Test(targets, none_is_compatible) {
    cw_catalog catalog;
    FAILS(READ(&catalog, 86, "sample_lz4.fatbin"), CW_E_NO_TARGET, "sample_lz4.fatbin: ", "sm_90",
          "compute_90", "the GPU is sm_86", "-gencode=arch=compute_86,code=sm_86");
    FAILS(READ(&catalog, 100, "sample.ptx", "sample_90a.cubin"), CW_E_NO_TARGET,
          "sample_90a.cubin: has code for sm_90a", "that GPU alone");
    FAILS(READ(&catalog, 90, "owner_lto.fatbin"), CW_E_NO_TARGET, "only LTO IR (lto_90)", "-dlto");
    cr_assert_null(catalog.units);
}

Test(targets, an_incompatible_unit_is_empty_and_stays_packed) {
    size_t first_size;
    size_t second_size;
    char *first = fake_fatbin((fake_entry){2, 100, FAKE_ZSTD, 99, "not zstd", 8}, &first_size);
    char *second = read_file(fixture("sample_raw.fatbin"), &second_size);
    char *both = calloc(first_size + 8 + second_size, 1);
    memcpy(both, first, first_size);
    memcpy(both + first_size + 8, second, second_size);

    cw_image *image;
    cw_catalog catalog;
    OK(cw_image_open_memory(both, first_size + 8 + second_size, CW_DESC(image, .sm = 90), &image));
    const cw_unit_info unit = unit_of(image, 0);
    cr_assert(unit.target == 1 && unit.target_count == 1 && unit.kernel_count == 0);
    cr_assert_eq(unit_of(image, 1).variable_count, 7);
    OK(cw_catalog_read(&image, 1, &(cw_catalog_request){.sm = 90}, &catalog));
    cr_assert(!catalog.units[0].usable && catalog.units[1].usable);
    cw_catalog_free(&catalog);

    /* A module chooses for itself. */
    FAILS(cw_catalog_read(&image, 1, &(cw_catalog_request){.sm = 100}, &catalog), CW_E_BAD_IMAGE,
          "<memory>: sm_100 of unit 0: its zstd data is damaged");
    OK(cw_image_release(image));
    free(first);
    free(second);
    free(both);
}

Test(targets, an_empty_compatible_unit_does_not_hide_that_the_others_are_incompatible) {
    cw_catalog catalog;
    cw_image *image;
    FAILS(READ(&catalog, 75, "stub_program"), CW_E_NO_TARGET, "stub_program: has code for ",
          "sm_90", "the GPU is sm_75");
    cr_assert_null(strstr(cw_last_error(), "for sm_75"));
    FAILS(cw_image_open_file(fixture("stub_program"), CW_DESC(image, .sm = 75), &image),
          CW_E_NO_TARGET, "sm_90");
    OK(READ(&catalog, 90, "stub_program", PTX_HEAD));
    cw_catalog_free(&catalog);
}

Test(targets, a_name_that_is_not_found_may_be_in_an_incompatible_unit) {
    cw_image *images[] = {open_fixture("user.ptx", 90), open_fixture("mixed.so", 90)};
    size_t count;
    FAILS(cw_image_resolve(images, 2, "greet", NULL, &count), CW_E_NOT_FOUND, "Unit 1 (",
          "mixed.so) was not searched: it has sm_75, and nothing for sm_90");
    cr_assert_null(strstr(cw_last_error(), "Unit 3"));
    OK(cw_image_release(images[0]));
    OK(cw_image_release(images[1]));
}
