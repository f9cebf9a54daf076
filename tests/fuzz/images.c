/* The readers of files. */
#include "fuzz.h"

#include "image/catalog.h"
#include "image/unpack.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SM = 90 };

static bool is_taken(cw_status status) {
    EXPECT(status == CW_OK || status == CW_E_BAD_IMAGE || status == CW_E_NO_TARGET ||
           status == CW_E_LIMIT);
    return status == CW_OK;
}

static void check_code(const cw_code *code) {
    EXPECT(is_self_contained(code));
    for (size_t i = 0; i < code->variables.count; i++) {
        const cw_code_variable *variable = &code->variables.items[i];
        const uint8_t *initial = variable->initial;
        EXPECT(variable->initial_size <= variable->size);
        EXPECT(variable->size <= INT64_MAX);
        EXPECT(!variable->initial_size || initial[variable->initial_size - 1]);
    }
    for (size_t i = 0; i < code->kernels.count; i++) {
        const cw_code_kernel *kernel = &code->kernels.items[i];
        for (uint32_t p = 0, end = 0; p < kernel->param_count; p++) {
            EXPECT(kernel->params[p].offset >= end);
            end = kernel->params[p].offset + kernel->params[p].size;
            EXPECT(end <= UINT16_MAX);
        }
    }
}

bool fuzz_read(cw_span input, cw_format format, cw_code *out) {
    const cw_target target = {.format = format, .sm = SM, .stored = input, .size = input.size};
    if (!is_taken(cw_target_unpack(&target, SM, NULL, out)))
        return false;
    check_code(out);
    return true;
}

/* As far as loading a module goes before it calls the driver. */
static void check_loading(cw_image *image) {
    for (int rewritten = 0; rewritten < 2; rewritten++) {
        cw_catalog catalog;
        const cw_status status = (rewritten ? cw_catalog_read_ptx : cw_catalog_read)(
            &image, 1, &(cw_catalog_request){.sm = SM}, &catalog);
        if (status == CW_E_COMPILE || !is_taken(status))
            continue;
        for (size_t i = 0; i < catalog.unit_count; i++)
            if (catalog.units[i].code.bytes)
                check_code(&catalog.units[i].code);
        cw_catalog_free(&catalog);
    }
}

static cw_status open_memory(cw_span input, cw_image **out) {
    const cw_status status =
        cw_image_open_memory(input.data, input.size, CW_DESC(image, .name = "input"), out);
    EXPECT(is_taken(status) || strncmp(cw_last_error(), "input: ", strlen("input: ")) == 0);
    EXPECT((*out != NULL) == (status == CW_OK));
    return status;
}

/* As the command does, which leaves the code in the file. libelf takes other paths for one too. */
static cw_status describe_file(cw_span input) {
    const int file = memfd_create("input", MFD_CLOEXEC);
    EXPECT(write(file, input.data, input.size) == (ssize_t)input.size);
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    cw_image *image;
    const cw_status status =
        cw_image_open_file(path, CW_DESC(image, .flags = CW_IMAGE_DESCRIBE_ONLY), &image);
    EXPECT(cw_image_release(image) == CW_OK);
    close(file);
    return status;
}

void fuzz_fatbin(cw_span input) {
    cw_image *image;
    EXPECT(open_memory(input, &image) == describe_file(input));
    if (image)
        check_loading(image);
    EXPECT(cw_image_release(image) == CW_OK);
}

/* What its reader takes is then opened as a file of its own. */
static void read_alone(cw_span input, cw_format format) {
    cw_code code;
    if (!fuzz_read(input, format, &code))
        return;
    cw_code_free(&code);
    cw_image *image;
    if (open_memory(input, &image) == CW_OK) {
        size_t count;
        const cw_status status = cw_image_resolve(&image, 1, "gain@*", NULL, &count);
        EXPECT(status == CW_OK ? count > 0 : strstr(cw_last_error(), "gain") != NULL);
    }
    EXPECT(cw_image_release(image) == CW_OK);
}

void fuzz_cubin(cw_span input) {
    read_alone(input, CW_FORMAT_CUBIN);
}

void fuzz_ptx(cw_span input) {
    read_alone(input, CW_FORMAT_PTX);
}
