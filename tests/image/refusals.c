/* Wrong files, and files past a limit. */
#include "common.h"

#include <sys/stat.h>
#include <unistd.h>

#define REFUSED(text, ...) FAILS(try_bytes(text, sizeof(text) - 1, 0), CW_E_BAD_IMAGE, __VA_ARGS__)

Test(refusals, wrong_bytes_are_named_for_what_they_are) {
    REFUSED("", "sample: is empty");
    REFUSED("#include <cstdio>\n__global__ void k() {}\n", "sample: is CUDA source",
            "nvcc -fatbin");
    REFUSED("Dear reader,\n", "sample: is text, but not PTX");
    REFUSED("\n$ cat k.ptx\n" PTX_HEAD,
            "line 2: expected only comments before .version, found '$'");
    REFUSED("\xff\xfe.\0v\0e\0r\0", "sample: is UTF-16 text");
    REFUSED(".\0v\0e\0r\0s\0i\0o\0n\0", "sample: is UTF-16 text");
    REFUSED("\0.\0v\0e\0r\0s\0i\0o\0n", "sample: is UTF-16 text");
    REFUSED("\x1f\x8b\x08", "gzip");
    REFUSED("!<thin>\n", "thin archive");
    REFUSED("!<arch>\n", "host archive with no device code");
    REFUSED("\xb1\x43\x62\x46\1\0\0\0", "wrapper around a fatbin");
    REFUSED("\1\2\3\4", "sample: is not device code");
    REFUSED("\x50\xed\x55\xba\1\0\x10\0\0\0\0\0\0\0\0\0", "sample: has no device code");
}

Test(refusals, an_image_that_only_describes_cannot_be_loaded) {
    cw_image *image;
    cw_catalog catalog;
    OK(cw_image_open_file(fixture("linked.so"),
                          CW_DESC(image, .sm = 90, .flags = CW_IMAGE_DESCRIBE_ONLY), &image));
    FAILS(cw_catalog_read(&image, 1, &(cw_catalog_request){.sm = 90}, &catalog), CW_E_INVALID,
          "CW_IMAGE_DESCRIBE_ONLY");
    OK(cw_image_release(image));
}

Test(refusals, wrong_paths) {
    char folder[] = "/tmp/cuwright-test-XXXXXX";
    char path[64];
    cw_image *image;
    cr_assert_not_null(mkdtemp(folder));
    (void)snprintf(path, sizeof path, "%s/file", folder);
    FAILS(cw_image_open_file(path, NULL, &image), CW_E_IO, path, "cannot open: No such file");
    FAILS(cw_image_open_file(folder, NULL, &image), CW_E_IO, folder, "is a folder");
    cr_assert_eq(mkfifo(path, 0600), 0);
    FAILS(cw_image_open_file(path, NULL, &image), CW_E_IO, path, "is a pipe");
    cr_assert_eq(unlink(path) | rmdir(folder), 0);
    FAILS(cw_image_open_file("/dev/zero", NULL, &image), CW_E_IO, "/dev/zero: is a device");
    FAILS(cw_image_open_file("", NULL, &image), CW_E_IO, "is empty");
    FAILS(cw_image_open_file("/proc/self/exe", CW_DESC(image, .name = "me"), &image),
          CW_E_BAD_IMAGE, "me: is a host program", "no device code");
    cr_assert_null(image);
}

Test(refusals, wrong_arguments) {
    cw_image *image;
    FAILS(cw_image_open_file(NULL, NULL, &image), CW_E_INVALID, "path is NULL");
    FAILS(cw_image_open_memory(NULL, 1, NULL, &image), CW_E_INVALID, "data is NULL");
    FAILS(cw_image_open_memory("", 1, NULL, NULL), CW_E_INVALID, "out is NULL");
    FAILS(try_bytes("", 1, 9), CW_E_INVALID, "sm is 9", "such as 90");
    FAILS(cw_image_open_memory("", 1, CW_DESC(image, .flags = 2), &image), CW_E_UNSUPPORTED,
          "flags");
}

/* `head`, `count` times `piece`, and `tail`. The caller frees them. */
static char *repeated(const char *head, const void *piece, size_t piece_size, size_t count,
                      const char *tail, size_t *size) {
    *size = strlen(head) + count * piece_size + strlen(tail);
    char *bytes = malloc(*size + 1);
    char *end = stpcpy(bytes, head);
    for (size_t i = 0; i < count; i++)
        end = mempcpy(end, piece, piece_size);
    memcpy(end, tail, strlen(tail) + 1);
    return bytes;
}

static cw_status try_repeated(const char *head, const void *piece, size_t piece_size, size_t count,
                              const char *tail) {
    size_t size;
    char *bytes = repeated(head, piece, piece_size, count, tail, &size);
    const cw_status status = try_bytes(bytes, size, 0);
    free(bytes);
    return status;
}

Test(refusals, limits_of_ptx) {
    OK(try_repeated(PTX_HEAD ".const .u8 ", "a", 1, 65536, ";"));
    FAILS(try_repeated(PTX_HEAD ".const .u8 ", "a", 1, 65537, ";"), CW_E_LIMIT, "line 4", "65536");
    FAILS(try_repeated(PTX_HEAD ".const .u8 c = ", "(", 1, 1000000, ""), CW_E_LIMIT, "64 deep");
    FAILS(try_repeated(PTX_HEAD ".const .u8 c = ", "-", 1, 1000000, ""), CW_E_LIMIT, "64 deep");
    FAILS(try_repeated(PTX_HEAD ".global .u8 c", "[65536]", 7, 4, ";"), CW_E_LIMIT, "line 4");
    FAILS(try_repeated(PTX_HEAD ".entry k(", ".param .u64 p,", 14, 9000, ".param .u8 q) {}"),
          CW_E_LIMIT, "parameters of k");
}

Test(refusals, too_many_symbols) {
    enum { MOST = 1 << 19 };
    FAILS(try_repeated(PTX_HEAD ".shared .u8 ", "a,", 2, MOST, "a;"), CW_E_LIMIT, "line 4",
          "more functions and variables", "524288");

    /* The units of an image count together, also where it is only scanned. */
    char text[4096] = PTX_HEAD ".shared .u8 a";
    for (int i = 1; i < 1024; i++)
        (void)strncat(text, i < 1023 ? ",a" : ",a;", 4);
    size_t size;
    char *unit = fake_fatbin((fake_entry){1, 75, 0, 0, text, strlen(text)}, &size);
    OK(try_repeated("", unit, size, MOST / 1024, ""));
    char *bytes = repeated("", unit, size, MOST / 1024 + 1, "", &size);
    FAILS(try_bytes(bytes, size, 0), CW_E_LIMIT, "sample: has more functions and variables");
    cw_image *image;
    cw_catalog catalog;
    OK(cw_image_scan_memory(bytes, size, NULL, &image));
    FAILS(cw_catalog_read(&image, 1, &(cw_catalog_request){.sm = 90}, &catalog), CW_E_LIMIT,
          "524288");
    OK(cw_image_release(image));
    free(bytes);
    free(unit);
}

Test(refusals, symbols_that_expand_too_much_together) {
    /* Each type is a pair of the one before. */
    static const char kernel[] =
        ".entry _Z1k1PIiiES_IS0_S0_ES_IS1_S1_ES_IS2_S2_ES_IS3_S3_ES_IS4_S4_E"
        "S_IS5_S5_ES_IS6_S6_ES_IS7_S7_ES_IS8_S8_ES_IS9_S9_E {}\n";
    OK(try_repeated(PTX_HEAD, kernel, strlen(kernel), 10, ""));
    FAILS(try_repeated(PTX_HEAD, kernel, strlen(kernel), 1000, ""), CW_E_LIMIT,
          "sample: symbols such as _Z1k1PIiiE", "32 times their length, and 8 MiB more");
}

Test(refusals, what_is_large_but_lawful_is_quick, .timeout = 60) {
    OK(try_repeated(PTX_HEAD ".global .u8 c", "[65536]", 7, 3, " = {{{1}}};"));
    OK(try_repeated(PTX_HEAD, ".func f() {{\n}\n", 15, 200000, ""));
}

Test(refusals, limits_of_fatbins) {
    size_t size;
    char *bytes = fake_fatbin((fake_entry){2, 90, FAKE_ZSTD, (1 << 30) + 1, "12345678", 8}, &size);
    FAILS(try_bytes(bytes, size, 0), CW_E_LIMIT, "sm_90 of unit 0", "limit is 1024 MiB");
    free(bytes);

    bytes = fake_fatbin((fake_entry){2, 90, FAKE_LZ4, 1 << 30, "12345678", 8}, &size);
    FAILS(try_bytes(bytes, size, 0), CW_E_BAD_IMAGE, "LZ4 data is damaged");
    FAILS(try_repeated("", bytes, size, 5, ""), CW_E_LIMIT, "limit is 4096 MiB");
    FAILS(try_repeated("", bytes, size, 65537, ""), CW_E_LIMIT, "more units", "65536");

    enum { CONTAINER_HEADER = 16, TARGETS = 1025 };
    const size_t entry_size = size - CONTAINER_HEADER;
    char *crowded =
        repeated("16 bytes to fill", bytes + CONTAINER_HEADER, entry_size, TARGETS, "", &size);
    memcpy(mempcpy(crowded, bytes, 8), &(uint64_t){TARGETS * entry_size}, 8);
    FAILS(try_bytes(crowded, size, 0), CW_E_LIMIT, "more targets", "1024");
    free(crowded);
    free(bytes);
}

Test(refusals, files_too_large_are_not_read) {
    static const struct {
        const char *start;
        off_t size;
        const char *message;
    } cases[] = {
        {PTX_HEAD, (1L << 30) + 1, "the limit for PTX or a cubin is 1024 MiB"},
        {"\x50\xed\x55\xba", (1L << 32) + 1, "more device code than the limit of 4096 MiB"},
    };
    for (size_t i = 0; i < CW_COUNT_OF(cases); i++) {
        const scratch_file file = make_file(cases[i].start, strlen(cases[i].start));
        cr_assert_eq(ftruncate(file.descriptor, cases[i].size), 0);
        cw_image *image;
        FAILS(cw_image_open_file(file.path, NULL, &image), CW_E_LIMIT, cases[i].message);
        close(file.descriptor);
    }
}
