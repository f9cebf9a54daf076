#include "common.h"

#include "base/object.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

const char *fixture(const char *name) {
    return built("modules/formats/%s", name);
}

cw_status read_inputs(const char *const *inputs, uint32_t sm, cw_catalog *out) {
    cw_image *images[8] = {0};
    size_t count = 0;
    cw_status status = CW_OK;
    *out = (cw_catalog){0};
    for (; status == CW_OK && inputs[count]; count++) {
        const char *input = inputs[count];
        char name[32];
        (void)snprintf(name, sizeof name, "text%zu", count);
        status = strpbrk(input, "\r\n")
                     ? cw_image_scan_memory(input, strlen(input), name, &images[count])
                     : cw_image_scan_file(fixture(input), NULL, &images[count]);
    }
    if (status == CW_OK)
        status = cw_catalog_read(images, count, &(cw_catalog_request){.sm = sm}, out);
    while (count)
        cw_release(images[--count]);
    return status;
}

cw_image *open_fixture(const char *name, uint32_t sm) {
    cw_image *image;
    OK(cw_image_open_file(fixture(name), CW_DESC(image, .sm = sm), &image));
    return image;
}

cw_status try_bytes(const void *data, size_t size, uint32_t sm) {
    void *copy = malloc(size ? size : 1);
    if (!copy)
        abort();
    memcpy(copy, data, size);
    cw_image *image;
    cw_image_desc *desc =
        CW_DESC(image, .name = "sample", .sm = sm, .flags = CW_IMAGE_DESCRIBE_ONLY);
    const cw_status in_place = cw_image_open_memory(copy, size, desc, &image);
    cw_release(image);
    desc->flags = 0;
    const cw_status status = cw_image_open_memory(copy, size, desc, &image);
    cr_assert_eq(in_place, status);
    free(copy);
    cr_assert_eq(image != NULL, status == CW_OK);
    cw_release(image);
    return status;
}

static void print_kernel(FILE *out, const cw_code_kernel *kernel) {
    (void)fprintf(out, "%s(", kernel->symbol);
    for (size_t i = 0; i < kernel->param_count; i++)
        (void)fprintf(out, "%s%u@%u", i ? " " : "", kernel->params[i].size,
                      kernel->params[i].offset);
    (void)fprintf(out, ")");
    if (kernel->max_threads)
        (void)fprintf(out, " max %u", kernel->max_threads);
    const uint32_t *block = kernel->required_block;
    if (block[0])
        (void)fprintf(out, " block %u,%u,%u", block[0], block[1], block[2]);
    const uint32_t *cluster = kernel->cluster;
    if (cluster[0])
        (void)fprintf(out, " cluster %u,%u,%u", cluster[0], cluster[1], cluster[2]);
    (void)fprintf(out, "%s\n", kernel->grid_counts_clusters ? " counts clusters" : "");
}

static void print_variable(FILE *out, const cw_code_variable *variable) {
    static const char *const spaces[] = {"?", "constant", "global", "managed"};
    (void)fprintf(out, "%s %s[%" PRIu64 "]%s", spaces[variable->space], variable->symbol,
                  variable->size, variable->initial_size ? " " : "");
    for (size_t i = 0; i < variable->initial_size; i++)
        (void)fprintf(out, "%02x", ((const uint8_t *)variable->initial)[i]);
    (void)fprintf(out, "%s\n", variable->relocated ? " relocated" : "");
}

const char *summary(const cw_code *code) {
    static char *texts[2];
    static unsigned next;
    char **text = &texts[next++ % 2];
    size_t size;
    free(*text);
    FILE *out = open_memstream(text, &size);
    for (size_t i = 0; i < code->kernels.count; i++)
        print_kernel(out, &code->kernels.items[i]);
    for (size_t i = 0; i < code->variables.count; i++)
        print_variable(out, &code->variables.items[i]);
    cr_assert_eq(fclose(out), 0);
    return *text;
}

cw_unit_info unit_of(const cw_image *image, size_t unit) {
    cw_unit_info info = {.struct_size = sizeof info};
    OK(cw_image_get_unit(image, unit, &info));
    return info;
}

scratch_file make_file(const void *data, size_t size) {
    scratch_file file = {.descriptor = memfd_create("scratch", MFD_CLOEXEC)};
    cr_assert_eq(write(file.descriptor, data, size), (ssize_t)size);
    (void)snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.descriptor);
    return file;
}

char *fake_fatbin(fake_entry entry, size_t *size) {
    const uint64_t headers[FAKE_HEADERS / 8] = {
        [0] = 0x00100001ba55ed50,
        [1] = 64 + entry.payload_size,
        [2] = entry.kind | UINT64_C(64) << 32,
        [3] = entry.payload_size,
        [4] = entry.payload_size,
        [5] = (uint64_t)entry.sm << 32,
        [7] = entry.flags,
        [9] = entry.unpacked_size,
    };
    *size = sizeof headers + entry.payload_size;
    char *bytes = malloc(*size);
    if (!bytes)
        abort();
    memcpy(bytes, headers, sizeof headers);
    memcpy(bytes + sizeof headers, entry.payload, entry.payload_size);
    return bytes;
}
