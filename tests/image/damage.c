/* Files cut short, and parts that lie outside them. tests/fuzz changes bytes at random. */
#include "../fuzz/fuzz.h"
#include "../support/random.h"
#include "common.h"

#include "image/image_private.h"

#include <elf.h>

static const char *const binaries[] = {
    "sample.cubin",       "user.cubin",       "sample_raw.fatbin", "sample_lz4.fatbin",
    "several.fatbin",     "sample.o",         "linked.so",         "half_linked.a",
#if CUDA_VERSION >= 12080
    "sample_zstd.fatbin", "sample_100.cubin",
#endif
};

Test(damage, a_binary_cut_short_is_refused) {
    for (size_t i = 0; i < CW_COUNT_OF(binaries); i++) {
        size_t size;
        char *bytes = read_file(fixture(binaries[i]), &size);
        for (size_t round = 0; round < 400; round++) {
            const size_t kept = round < 100   ? round
                                : round < 200 ? size - (round - 99)
                                              : random_below(size);
            /* An archive cut between two members is a smaller archive. */
            if (bytes[0] == '!' && kept + 60 <= size && memcmp(bytes + kept + 58, "`\n", 2) == 0)
                continue;
            if (kept == size - 1 && strstr(binaries[i], ".cubin")) /* see the next test */
                continue;
            cr_assert_eq(try_bytes(bytes, kept, 0), CW_E_BAD_IMAGE, "%zu bytes of %s", kept,
                         binaries[i]);
        }
        free(bytes);
    }
}

static void expect_whole_cubin(const void *data, size_t size, const char *whole,
                               size_t whole_size) {
    cw_image *image;
    cw_code code;
    OK(try_bytes(data, size, 90));
    OK(cw_image_scan_memory(data, size, NULL, &image));
    OK(cw_image_unpack(image, 0, image->contents.units.items->targets, 90, &code));
    cr_assert_eq(code.size, whole_size);
    cr_assert_arr_eq(code.bytes, whole, whole_size);
    cw_code_free(&code);
    OK(cw_image_release(image));
}

/* The driver takes no length, so it must be given the missing byte too. */
Test(damage, a_cubin_that_lacks_only_its_final_zero_is_made_whole) {
    static const char *const names[] = {"sample.cubin", "user.cubin"};
    for (size_t i = 0; i < CW_COUNT_OF(names); i++) {
        size_t size;
        char *whole = read_file(fixture(names[i]), &size);
        char *cut = read_file(fixture(names[i]), &size);
        cut[size - 1] = 1; /* whatever follows the caller's bytes */
        expect_whole_cubin(cut, size - 1, whole, size);

        size_t wrapped_size;
        char *wrapped = fake_fatbin((fake_entry){2, 90, 0, 0, cut, size - 1}, &wrapped_size);
        expect_whole_cubin(wrapped, wrapped_size, whole, size);
        free(wrapped);
        free(cut);
        free(whole);
    }
}

Test(damage, a_cubin_cut_short_inside_a_whole_fatbin_is_refused) {
    size_t size;
    char *cubin = read_file(fixture("sample.cubin"), &size);
    for (size_t lost = 0; lost < 4000; lost += 8) {
        size_t wrapped_size;
        char *wrapped = fake_fatbin((fake_entry){2, 90, 0, 0, cubin, size - lost}, &wrapped_size);
        cr_assert_eq(try_bytes(wrapped, wrapped_size, 90), lost ? CW_E_BAD_IMAGE : CW_OK);
        free(wrapped);
    }
    free(cubin);
}

static Elf64_Shdr *first_code_section(char *cubin) {
    Elf64_Shdr *section = (Elf64_Shdr *)(cubin + ((const Elf64_Ehdr *)cubin)->e_shoff);
    while (!(section->sh_flags & SHF_EXECINSTR))
        section++;
    return section;
}

Test(damage, a_section_past_the_end_is_refused) {
    size_t size;
    char *bytes = read_file(fixture("sample.cubin"), &size);
    first_code_section(bytes)->sh_size = size;
    FAILS(try_bytes(bytes, size, 0), CW_E_BAD_IMAGE, "section .text.", "runs past");
    free(bytes);
}

/* Whether loading would get as far as the driver, and give it the catalog's bytes. */
static bool reaches_the_driver(const char *bytes, size_t size) {
    cw_image *image;
    cw_catalog catalog;
    if (cw_image_scan_memory(bytes, size, NULL, &image) != CW_OK)
        return false;
    const cw_status status = cw_catalog_read(&image, 1, &(cw_catalog_request){.sm = 90}, &catalog);
    OK(cw_image_release(image));
    if (status != CW_OK)
        return false;
    cr_assert(is_self_contained(&catalog.units[0].code), "%zu bytes", size);
    cw_catalog_free(&catalog);
    return true;
}

static size_t count_cuts_that_reach_the_driver(const char *file) {
    size_t size;
    char *bytes = read_file(fixture(file), &size);
    cr_assert(reaches_the_driver(bytes, size), "%s: %s", file, cw_last_error());
    size_t count = 0;
    for (size_t kept = 0; kept < size; kept++)
        count += reaches_the_driver(bytes, kept);
    free(bytes);
    return count;
}

/* A cubin has one such cut, before its final zero, and is then made whole. */
Test(damage, no_cut_of_a_binary_reaches_the_driver) {
    static const char *const files[] = {"sample.cubin", "owner.cubin", "sample_raw.fatbin",
                                        "sample_lz4.fatbin", "owner.o"};
    for (size_t i = 0; i < CW_COUNT_OF(files); i++)
        cr_assert_eq(count_cuts_that_reach_the_driver(files[i]), strstr(files[i], ".cubin") ? 1 : 0,
                     "%s", files[i]);
}

/* Nothing tells it from a shorter file. */
Test(damage, ptx_cut_between_declarations_reaches_the_driver_with_a_nul) {
    cr_assert_gt(count_cuts_that_reach_the_driver("handwritten.ptx"), 0);
}

Test(damage, a_function_outside_its_section_is_refused) {
    size_t size;
    char *bytes = read_file(fixture("sample.cubin"), &size);
    *first_code_section(bytes) = (Elf64_Shdr){0};
    FAILS(try_bytes(bytes, size, 0), CW_E_BAD_IMAGE, "function", "lies outside its section");
    free(bytes);
}
