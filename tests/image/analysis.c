/* What an image tells of a kernel: which PTX is read, and each parameter's type and access. */
#include "common.h"

#include <stdlib.h>

typedef struct place {
    size_t unit, index;
} place;

static place find(cw_image *image, const char *name) {
    cw_match matches[4];
    size_t count = 4;
    OK(cw_image_resolve(&image, 1, name, matches, &count));
    return (place){matches[0].unit, matches[0].index};
}

/* Releases the image. The result is as "compute_90 usable; cause; why it is incomplete". */
static const char *outcome(cw_image *image, const char *name) {
    static char text[256];
    const place at = find(image, name);
    cw_analysis_info info = {.struct_size = sizeof info};
    OK(cw_image_get_analysis(image, at.unit, at.index, &info));
    cr_assert_eq(!info.unidentified, !info.unidentified_reason);
    (void)snprintf(text, sizeof text, "%s%s%s%s%s%s", info.ptx ? info.ptx : "none",
                   info.usable ? " usable" : "", info.unidentified ? "; " : "",
                   info.unidentified ? info.unidentified_reason : "", info.incomplete ? "; " : "",
                   info.incomplete ? info.incomplete : "");
    OK(cw_image_release(image));
    return text;
}

/* Releases the image. Each parameter is its type, a letter for its kind, and r, w and ?. */
static const char *params(cw_image *image, const char *name) {
    static char text[256];
    const place at = find(image, name);
    cw_kernel_info kernel = {.struct_size = sizeof kernel};
    OK(cw_image_get_kernel(image, at.unit, at.index, &kernel));
    FILE *out = fmemopen(text, sizeof text, "w");
    for (size_t i = 0; i < kernel.param_count; i++) {
        cw_param_info info = {.struct_size = sizeof info};
        OK(cw_image_get_param(image, at.unit, at.index, i, &info));
        (void)fprintf(out, "%s%s:%c:%s%s%s", i ? " " : "", info.type ? info.type : "",
                      "UIFPSH"[info.kind], info.access & CW_PARAM_READ ? "r" : "",
                      info.access & CW_PARAM_WRITTEN ? "w" : "",
                      info.access & CW_PARAM_ACCESS_UNKNOWN ? "?" : "");
    }
    cr_assert_eq(fclose(out), 0);
    OK(cw_image_release(image));
    return text;
}

static cw_image *open_bytes(const void *bytes, size_t size, uint32_t sm) {
    cw_image *image;
    OK(cw_image_open_memory(bytes, size, CW_DESC(image, .sm = sm), &image));
    return image;
}

static cw_image *open_text(const char *text) {
    return open_bytes(text, strlen(text), 0);
}

/* ---- Which PTX is read ---- */

#define OTHER_ARCHITECTURE "; the PTX was built for a different architecture than the cubin"
#define MIXED ".entry _Z5mixedc4int4sPi(.param .u8 a, .param .align 16 .b8 b[16], .param .u16 c, "

enum { EXACT = 0x100000, FAMILY = 0x200000 };

static fake_entry ptx_entry(uint32_t sm, uint64_t flags, const char *text) {
    text = text ? text : PTX_HEAD MIXED ".param .u64 out) { ret; }";
    return (fake_entry){1, sm, flags, .payload = text, .payload_size = strlen(text)};
}

/* The outcome for a fatbin that has these entries and, as sm_90 with these flags, that cubin. */
static const char *beside_cubin(const char *name, uint64_t flags, const fake_entry *entries,
                                size_t count) {
    enum { CONTAINER_HEADER = 16 };
    fake_entry cubin = {2, 90, flags, .payload = NULL};
    cubin.payload = read_file(fixture(name), &cubin.payload_size);
    size_t size;
    char *all = fake_fatbin(cubin, &size);
    for (size_t i = 0; i < count; i++) {
        size_t more;
        char *one = fake_fatbin(entries[i], &more);
        all = realloc(all, size + more);
        if (!all)
            abort();
        memcpy(all + size, one + CONTAINER_HEADER, more - CONTAINER_HEADER);
        size += more - CONTAINER_HEADER;
        free(one);
    }
    memcpy(all + 8, &(uint64_t){size - CONTAINER_HEADER}, 8);
    cw_image *image = open_bytes(all, size, 90);
    free(all);
    free((void *)cubin.payload);
    return outcome(image, "mixed");
}

#define BESIDE(name, flags, ...)                                 \
    beside_cubin(name, flags, (const fake_entry[]){__VA_ARGS__}, \
                 sizeof((const fake_entry[]){__VA_ARGS__}) / sizeof(fake_entry))
#define BESIDE_CUBIN(flags, ...) BESIDE("sample.cubin", flags, __VA_ARGS__)
#define PTX_FOR(sm, flags) ptx_entry(sm, flags, NULL)

Test(analysis, ptx_is_usable_if_it_runs_or_matches_the_cubin) {
    static const char *const files[] = {"sample.ptx", "sample_raw.fatbin", "sample_lz4.fatbin",
                                        "sample.so", "sample_debug.fatbin"};
    for (size_t i = 0; i < CW_COUNT_OF(files); i++)
        SAME_TEXT(outcome(open_fixture(files[i], 90), "fill<double>"), "compute_90 usable");
    SAME_TEXT(outcome(open_fixture("sample_75.ptx", 90), "mixed"), "compute_75 usable");
    SAME_TEXT(outcome(open_fixture("sample.so", 120), "mixed"), "compute_90 usable");
    SAME_TEXT(outcome(open_fixture("sample.cubin", 90), "mixed"), "none; it has no PTX");
}

Test(analysis, the_suffix_is_part_of_the_architecture) {
    SAME_TEXT(BESIDE_CUBIN(EXACT, PTX_FOR(90, 0)), "compute_90" OTHER_ARCHITECTURE);
    SAME_TEXT(BESIDE_CUBIN(0, PTX_FOR(90, EXACT)), "compute_90a" OTHER_ARCHITECTURE);
    SAME_TEXT(BESIDE_CUBIN(FAMILY, PTX_FOR(90, 0)), "compute_90" OTHER_ARCHITECTURE);
    SAME_TEXT(BESIDE_CUBIN(EXACT, PTX_FOR(90, 0), PTX_FOR(90, EXACT)), "compute_90a usable");
    SAME_TEXT(BESIDE_CUBIN(0, PTX_FOR(90, EXACT), PTX_FOR(90, 0)), "compute_90 usable");
    SAME_TEXT(BESIDE_CUBIN(FAMILY, PTX_FOR(90, 0), PTX_FOR(90, FAMILY)), "compute_90f usable");
}

Test(analysis, the_ptx_must_be_of_the_architecture_that_the_cubin_came_from) {
    static const char name[] = "sample_from_75.cubin";
    SAME_TEXT(BESIDE(name, 0, PTX_FOR(90, 0)), "compute_90" OTHER_ARCHITECTURE);
    SAME_TEXT(BESIDE(name, 0, PTX_FOR(90, 0), PTX_FOR(75, 0)), "compute_75 usable");
}

/* Gives every cubin another virtual architecture, in its note or, before CUDA 13, in e_flags. */
static void set_virtual_sm(char *bytes, size_t size, char sm) {
    static const char note[] = "\xe8\3\0\0NVIDIA Corp";
    const char *end = bytes + size;
    for (char *at = bytes; (at = memmem(at, (size_t)(end - at), note, sizeof note)); at++)
        at[sizeof note + 2] = sm;
    for (char *at = bytes; (at = memmem(at, (size_t)(end - at), "\x5a\5\x5a", 4)); at++)
        at[2] = sm;
}

/* The result would say the same if only one input were of compute_75. */
Test(analysis, a_device_link_of_older_code_is_not_usable) {
    size_t size;
    char *bytes = read_file(fixture("mixed.so"), &size);
    SAME_TEXT(outcome(open_bytes(bytes, size, 90), "sim::step"), "compute_90 usable");
    set_virtual_sm(bytes, size, 75);
    SAME_TEXT(outcome(open_bytes(bytes, size, 90), "sim::step"),
              "compute_75; its device link may mix architectures");
    free(bytes);
}

Test(analysis, failing_usable_ptx_the_nearest_is_read) {
    SAME_TEXT(BESIDE_CUBIN(0, PTX_FOR(75, 0), PTX_FOR(86, 0), PTX_FOR(120, 0)),
              "compute_86" OTHER_ARCHITECTURE);
    SAME_TEXT(BESIDE_CUBIN(0, PTX_FOR(100, 0), PTX_FOR(80, 0)), "compute_80" OTHER_ARCHITECTURE);
    SAME_TEXT(BESIDE_CUBIN(0, PTX_FOR(120, 0)), "compute_120" OTHER_ARCHITECTURE);
}

Test(analysis, ptx_that_is_wrong_counts_as_none) {
    static const char damaged[] = "none; its PTX is damaged or too large";
    static const char other_params[] = "none; its PTX and its cubin have different parameters";
    SAME_TEXT(BESIDE_CUBIN(0, ptx_entry(90, 0, "not PTX")), damaged);
    SAME_TEXT(BESIDE_CUBIN(0, ptx_entry(90, 0, PTX_HEAD MIXED)), damaged);
    SAME_TEXT(BESIDE_CUBIN(0, ptx_entry(90, 0, PTX_HEAD)), "none; it has no PTX");
    SAME_TEXT(BESIDE_CUBIN(0, ptx_entry(90, 0, PTX_HEAD MIXED ".param .u32 out) {}")),
              other_params);
    SAME_TEXT(BESIDE_CUBIN(0, ptx_entry(90, 0, PTX_HEAD ".entry _Z5mixedc4int4sPi() {}")),
              other_params);
    fake_entry packed = PTX_FOR(90, FAKE_ZSTD);
    packed.unpacked_size = 1000;
    SAME_TEXT(BESIDE_CUBIN(0, packed), damaged);
    packed.unpacked_size = UINT64_MAX;
    SAME_TEXT(BESIDE_CUBIN(0, packed), damaged);
}

Test(analysis, linked_code_is_read_together) {
    static const char *const files[] = {"unlinked.a", "linked.so", "mixed.a", "half_linked.so"};
    for (size_t i = 0; i < CW_COUNT_OF(files); i++) {
        SAME_TEXT(outcome(open_fixture(files[i], 90), "sim::step"), "compute_90 usable");
        SAME_TEXT(params(open_fixture(files[i], 90), "sim::step"), "float*:P:rw");
    }
    SAME_TEXT(outcome(open_fixture("device_link.o", 90), "sim::step"), "none; it has no PTX");
    HOLDS(outcome(open_fixture("user.o", 90), "sim::step"), "compute_90 usable; ");
}

/* The missing input might have replaced a weak function, or passed a pointer to one of its own. */
Test(analysis, a_device_link_needs_all_its_inputs) {
    size_t size;
    char *bytes = read_file(fixture("linked.so"), &size);
    char *id = memmem(bytes, size, "def _", 5);
    cr_assert_not_null(id);
    id += strlen(id) + 1;
    HOLDS(id, "owner");
    id[strlen("def ")] = 'x';
    HOLDS(outcome(open_bytes(bytes, size, 90), "sim::step"), "which PTX went into its device link");
    free(bytes);
}

/* ---- Parameters ---- */

#define ENTRY(params, body)                                                         \
    open_text(PTX_HEAD ".entry k(" params ") {\n.reg .b64 %p, %q;\n.reg .b32 %r;\n" \
                       ".reg .f32 %f, %g, %h, %i;\n" body "}\n")
#define TWO_WORDS ".param .u64 a, .param .u64 b"
#define LOAD_BOTH "ld.param.u64 %p, [a]; ld.param.u64 %q, [b];"

Test(analysis, types_come_from_the_symbol) {
    SAME_TEXT(params(open_fixture("sample.ptx", 0), "mixed"), "char:I: int4:S: short:I: int*:P:w");
    SAME_TEXT(params(open_fixture("sample.cubin", 0), "fill<double>"),
              "double*:P:? unsigned int:I:");
}

Test(analysis, without_types_the_ptx_tells_the_kind) {
    SAME_TEXT(params(ENTRY(TWO_WORDS ", .param .f32 c, .param .u64 unused", LOAD_BOTH
                           "ld.param.f32 %g, [c]; ld.global.f32 %f, [%q]; add.f32 %f, %f, %g;"
                           "st.global.f32 [%p], %f;"),
                     "k"),
              ":P:w :P:r :F: :U:");
}

Test(analysis, a_struct_has_the_access_of_all_its_pointers) {
    SAME_TEXT(params(ENTRY(".param .align 8 .b8 s[24]",
                           "ld.param.u64 %p, [s]; ld.param.u64 %q, [s+16];"
                           "ld.global.u32 %r, [%q]; st.global.u32 [%p], %r;"),
                     "k"),
              ":S:rw");
}

Test(analysis, a_stored_address_may_be_used_in_any_way) {
    HOLDS(
        params(ENTRY(TWO_WORDS, LOAD_BOTH "ld.global.u32 %r, [%q]; st.global.u64 [%p], %q;"), "k"),
        ":P:w :P:r?");
}

Test(analysis, a_value_that_is_only_stored_is_not_taken_for_an_address) {
    SAME_TEXT(params(ENTRY(".param .u64 a, .param .align 8 .b8 b[16]",
                           LOAD_BOTH "st.global.u64 [%p], %q;"),
                     "k"),
              ":P:w :S:");
    cw_image *typed = open_text(PTX_HEAD ".entry _Z1kPPiS_(" TWO_WORDS
                                         ") { .reg .b64 %p, %q;" LOAD_BOTH "st.u64 [%p], %q; }");
    SAME_TEXT(params(typed, "k"), "int**:P:w int*:P:?");
}

Test(analysis, unidentified_memory_has_a_cause) {
    static const char table[] = "ld.param.u64 %p, [a]; ld.global.u64 %q, [%p]; st.u32 [%q], 1;";
    char text[512];
    (void)snprintf(text, sizeof text, PTX_HEAD ".entry k(.param .u64 a) { .reg .b64 %%p, %%q; %s }",
                   table);
    SAME_TEXT(outcome(open_text(text), "k"),
              "compute_75 usable; it dereferences a pointer that it loads from memory");
    SAME_TEXT(params(open_text(text), "k"), ":P:r?");
#define TEXTURE                                                   \
    ENTRY(".param .u64 a", "ld.param.u64 %p, [a]; mov.u32 %r, 0;" \
                           "tex.1d.v4.f32.s32 {%f, %g, %h, %i}, [%p, {%r}];")
    SAME_TEXT(outcome(TEXTURE, "k"), "compute_75 usable; it reads a texture");
    SAME_TEXT(params(TEXTURE, "k"), ":H:?");
}

Test(analysis, an_unknown_instruction_leaves_it_incomplete) {
    HOLDS(outcome(ENTRY(".param .u64 a", "frobnicate.u64 %p;"), "k"), "compute_75 usable; ");
    SAME_TEXT(params(ENTRY(".param .u64 a", "frobnicate.u64 %p;"), "k"), ":U:?");
}

Test(analysis, wrong_questions_are_refused) {
    cw_analysis_info analysis = {.struct_size = sizeof analysis};
    cw_param_info param = {.struct_size = sizeof param};
    cw_image *image = ENTRY(".param .u64 a", "");
    FAILS(cw_image_get_analysis(NULL, 0, 0, &analysis), CW_E_INVALID, "image is NULL");
    FAILS(cw_image_get_analysis(image, 1, 0, &analysis), CW_E_INVALID, "no unit 1");
    FAILS(cw_image_get_param(image, 0, 1, 0, &param), CW_E_INVALID, "no kernel 1");
    FAILS(cw_image_get_param(image, 0, 0, 1, &param), CW_E_INVALID, "k has no parameter 1");
    FAILS(cw_image_get_param(image, 0, 0, 0, NULL), CW_E_INVALID, "cw_param_info");
    OK(cw_image_release(image));

    OK(cw_image_open_file(fixture("sample.so"), CW_DESC(image, .flags = CW_IMAGE_DESCRIBE_ONLY),
                          &image));
    FAILS(cw_image_get_param(image, 0, 1, 0, &param), CW_E_INVALID, "CW_IMAGE_DESCRIBE_ONLY");
    OK(cw_image_release(image));
}
