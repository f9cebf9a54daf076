/* One source file reads alike from every format. */
#include "common.h"
#include "image/unpack.h"

#include <elf.h>
#include <sys/mman.h>

#if CUDA_VERSION >= 12010
#define PAGED "_Z5pagedPi4PageS0_(8@0 3000@8 3000@3008)\n"
#else
#define PAGED ""
#endif

/* tests/modules/formats/sample.cu. Where its 128-aligned parameter lies depends on the GPU. */
#define SAMPLE(tiled, clustered)                                                                   \
    "_Z5mixedc4int4sPi(1@0 16@16 2@32 8@40)\n" PAGED "_Z5tiledc4TilePi(1@0 " tiled ")\n" clustered \
    "_ZN2fx4fillIdEEvPT_j(8@0 4@8)\n"                                                              \
    "greet() max 256\n"                                                                            \
    "managed _ZN2fx12shared_totalE[8] 8877665544332211\n"                                          \
    "constant _ZN2fx4gainE[4] 00004040\n"                                                          \
    "global _ZN2fx4pairE[16] 0700000000000000000000000000d03f\n"                                   \
    "constant _ZN2fx4tapsE[16] 0100feff03\n"                                                       \
    "constant _ZN2fx5levelIdEE[8] 000000000000f83f\n"                                              \
    "global _ZN2fx6cursorE[8] relocated\n"                                                         \
    "global _ZN2fx8countersE[4000]\n"
#define CLUSTERED "_Z9clusteredPi(8@0) cluster 2,1,1\n"

static const char on_75[] = SAMPLE("128@32 8@160", "");
static const char on_90[] = SAMPLE("128@112 8@240", CLUSTERED);
static const char on_100[] = SAMPLE("128@128 8@256", CLUSTERED);

/* Each has both sm_90 and compute_90. */
static const char *const containers[] = {
    "sample_raw.fatbin",  "sample_lz4.fatbin", "sample_debug.fatbin", "sample.o", "sample_rdc.o",
    "sample.so",          "sample.a",          "sample_program",
#if CUDA_VERSION >= 12080
    "sample_zstd.fatbin",
#endif
};

/* A program may have a further, empty unit from its link step. */
static void expect_sample(const char *file, uint32_t sm, const char *target, const char *wanted) {
    cw_catalog catalog;
    OK(READ(&catalog, sm, file));
    size_t found = 0;
    for (size_t i = 0; i < catalog.unit_count; i++) {
        const cw_code *code = &catalog.units[i].code;
        if (!code->kernels.count)
            continue;
        found++;
        cr_assert_str_eq(summary(code), wanted, "%s for %u:\n%s", file, sm, summary(code));
        cr_assert_str_eq(code->target, target);
        cr_assert_eq(code->relocatable, strstr(file, "_rdc") != NULL, "%s", file);
        cr_assert_eq(code->imports.count, 0, "%s", file);
    }
    cr_assert_eq(found, 1, "%s", file);
    cw_catalog_free(&catalog);
}

Test(formats, ptx) {
    expect_sample("sample.ptx", 90, "compute_90", on_90);
    expect_sample("sample.ptx", 100, "compute_90", on_100);
    expect_sample("sample_debug.ptx", 90, "compute_90", on_90);
    expect_sample("sample_75.ptx", 86, "compute_75", on_75);
    expect_sample("sample_75.ptx", 0, "compute_75", on_75);
}

Test(formats, cubins) {
    expect_sample("sample_75.cubin", 75, "sm_75", on_75);
    expect_sample("sample.cubin", 90, "sm_90", on_90);
    expect_sample("sample_90a.cubin", 90, "sm_90a", on_90);
#if CUDA_VERSION >= 12080
    expect_sample("sample_100.cubin", 100, "sm_100", on_100);
#endif
#if CUDA_VERSION >= 12090
    expect_sample("sample_100f.cubin", 103, "sm_100f", on_100);
#endif
}

Test(formats, both_targets_of_every_container) {
    for (size_t i = 0; i < CW_COUNT_OF(containers); i++) {
        expect_sample(containers[i], 90, "sm_90", on_90);
        expect_sample(containers[i], 120, "compute_90", on_100);
    }
}

#if CUDA_VERSION >= 13000
Test(formats, a_grid_may_count_clusters) {
    static const char wanted[] = "by_cluster() block 64,1,1 cluster 2,1,1 counts clusters\n"
                                 "plain() cluster 2,1,1\n";
    expect_sample("block_size.fatbin", 90, "sm_90", wanted);
    expect_sample("block_size.fatbin", 120, "compute_90", wanted);
}
#endif

static uint64_t first_codec(const char *file) {
    size_t size;
    uint64_t flags;
    char *bytes = read_file(fixture(file), &size);
    memcpy(&flags, bytes + 16 + 40, sizeof flags);
    free(bytes);
    return flags & (FAKE_LZ4 | FAKE_ZSTD);
}

Test(formats, the_fatbins_use_the_codecs_that_they_are_named_for) {
    cr_assert_eq(first_codec("sample_raw.fatbin"), 0);
    cr_assert_eq(first_codec("sample_lz4.fatbin"), FAKE_LZ4);
#if CUDA_VERSION >= 12080
    cr_assert_eq(first_codec("sample_zstd.fatbin"), FAKE_ZSTD);
#endif
}

Test(formats, the_driver_gets_the_whole_cubin) {
    size_t size;
    char *bytes = read_file(fixture("sample.cubin"), &size);
    cw_catalog catalog;
    OK(READ(&catalog, 90, "sample.cubin"));
    cr_assert_eq(catalog.units[0].code.size, size);
    cr_assert_arr_eq(catalog.units[0].code.bytes, bytes, size);
    cw_code_drop_bytes(&catalog.units[0].code);
    free(bytes);
    cr_assert_str_eq(summary(&catalog.units[0].code), on_90);
    cw_catalog_free(&catalog);
}

Test(formats, abi_7_keeps_the_gpu_in_the_low_byte) {
    size_t size;
    char *bytes = read_file(fixture("sample.cubin"), &size);
    Elf64_Ehdr *header = (Elf64_Ehdr *)bytes;
    header->e_ident[EI_OSABI] = 0x33;
    header->e_ident[EI_ABIVERSION] = 7;
    header->e_flags = 0x5a055a;
    FAILS(try_bytes(bytes, size, 80), CW_E_NO_TARGET, "has code for sm_90,");
    header->e_flags |= 0x800;
    FAILS(try_bytes(bytes, size, 80), CW_E_NO_TARGET, "has code for sm_90a,");
    OK(try_bytes(bytes, size, 90));
    free(bytes);
}

static uint32_t virtual_sm_of(const char *bytes, size_t size) {
    const cw_target target = {
        .format = CW_FORMAT_CUBIN, .stored = {(const uint8_t *)bytes, size}, .size = size};
    cw_code code;
    OK(cw_target_unpack(&target, 90, NULL, &code));
    const uint32_t sm = code.virtual_sm;
    cw_code_free(&code);
    return sm;
}

Test(formats, each_toolkit_has_its_place_for_the_virtual_architecture) {
    size_t size;
    char *bytes = read_file(fixture("sample_from_75.cubin"), &size);
    cr_assert_eq(virtual_sm_of(bytes, size), 75);
    char *name = memmem(bytes, size, ".note.nv.cuinfo", sizeof ".note.nv.cuinfo");
    if (name) {
        memcpy(name, ".note.nv.cuver", sizeof ".note.nv.cuver");
        cr_assert_eq(virtual_sm_of(bytes, size), 75);
        name[1] = 'x';
        cr_assert_eq(virtual_sm_of(bytes, size), 0);
    }
    Elf64_Ehdr *header = (Elf64_Ehdr *)bytes;
    header->e_ident[EI_ABIVERSION] = 7;
    header->e_flags = 0x50055a;
    cr_assert_eq(virtual_sm_of(bytes, size), 80);
    free(bytes);
}

Test(formats, memory_may_be_unaligned_padded_read_only_and_gone) {
    static const char *const files[] = {"sample.ptx", "sample.cubin", "sample_lz4.fatbin",
                                        "sample.o",   "sample.so",    "sample.a"};
    enum { SHIFT = 3, PADDING = 101 };
    for (size_t i = 0; i < 2 * CW_COUNT_OF(files); i++) {
        size_t size;
        char *bytes = read_file(fixture(files[i / 2]), &size);
        const size_t room = SHIFT + size + PADDING;
        char *block = mmap(NULL, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        memset(block, i % 2 ? 0xff : 0, room);
        memcpy(block + SHIFT, bytes, size);
        free(bytes);
        cr_assert_eq(mprotect(block, room, PROT_READ), 0);

        cw_image *image;
        cw_catalog catalog;
        OK(cw_image_scan_memory(block + SHIFT, size + PADDING, files[i / 2], &image));
        cr_assert_eq(munmap(block, room), 0);
        OK(cw_catalog_read(&image, 1, &(cw_catalog_request){.sm = 90}, &catalog));
        OK(cw_image_release(image));
        cr_assert_str_eq(summary(&catalog.units[0].code), on_90, "%s", files[i / 2]);
        cr_assert_str_eq(catalog.units[0].file, files[i / 2]);
        cw_catalog_free(&catalog);
    }
}

Test(formats, public_questions) {
    cw_image *image = open_fixture("sample.a", 0);
    cw_image_info info = {.struct_size = sizeof info};
    OK(cw_image_get_info(image, &info));
    cr_assert_str_eq(info.name, fixture("sample.a"));
    cr_assert_eq(info.unit_count, 1);
    const cw_unit_info unit = unit_of(image, 0);
    cr_assert_str_eq(unit.source, "sample.o");
    cr_assert(unit.target_count == 2 && unit.variable_count == 7 && !unit.relocatable);

    cw_target_info target = {.struct_size = sizeof target};
    OK(cw_image_get_target(image, 0, unit.target, &target));
    cr_assert_str_eq(target.name, "sm_90");
    cr_assert(target.format == CW_FORMAT_CUBIN && target.sm == 90);

    cw_match match;
    size_t count = 1;
    cw_kernel_info kernel = {.struct_size = sizeof kernel};
    OK(cw_image_resolve(&image, 1, "fill<double>", &match, &count));
    OK(cw_image_get_kernel(image, match.unit, match.index, &kernel));
    cr_assert_eq(match.kind, CW_MATCH_KERNEL);
    cr_assert_str_eq(kernel.name, "fx::fill<double>");
    cr_assert_str_eq(kernel.signature, "fx::fill<double>(double*, unsigned int)");
    cr_assert(kernel.param_count == 2 && kernel.params[1].offset == 8);

    cw_variable_info variable = {.struct_size = sizeof variable};
    OK(cw_image_resolve(&image, 1, "gain", &match, &count));
    OK(cw_image_get_variable(image, match.unit, match.index, &variable));
    cr_assert_eq(match.kind, CW_MATCH_VARIABLE);
    cr_assert_str_eq(variable.name, "fx::gain");
    cr_assert(variable.size == 4 && variable.initial_size == 4);
    cr_assert(variable.space == CW_SPACE_CONSTANT && *(const float *)variable.initial == 3);

    FAILS(cw_image_get_kernel(image, 1, 0, &kernel), CW_E_INVALID, "no unit 1");
    FAILS(cw_image_get_kernel(image, 0, 9, &kernel), CW_E_INVALID, "no kernel 9");
    FAILS(cw_image_get_variable(image, 0, 7, &variable), CW_E_INVALID, "no variable 7");
    FAILS(cw_image_get_target(image, 0, 2, &target), CW_E_INVALID, "no target 2");
    FAILS(cw_image_get_info(image, &(cw_image_info){0}), CW_E_INVALID, "struct_size");
    FAILS(cw_image_get_info(NULL, &info), CW_E_INVALID, "image is NULL");
    OK(cw_image_release(image));
    OK(cw_image_release(NULL));
}
