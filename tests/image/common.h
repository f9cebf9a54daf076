/* What the image tests share. */
#ifndef CW_TESTS_IMAGE_COMMON_H
#define CW_TESTS_IMAGE_COMMON_H

#include "../support/support.h"
#include "image/catalog.h"
#include "image/image.h"

#include <cuda.h> /* CUDA_VERSION, which decides what modules/formats builds */
#include <stdio.h>
#include <string.h>

/* Three lines, so that what follows is line 4. */
#define PTX_HEAD ".version 8.0\n.target sm_75\n.address_size 64\n"

/* Reads a catalog of some inputs, each a file of modules/formats or, if it has a newline, PTX. The
 * PTX is named "text0", "text1" and so on, by its place. */
#define READ(out, sm, ...) read_inputs((const char *const[]){__VA_ARGS__, NULL}, sm, out)
cw_status read_inputs(const char *const *inputs, uint32_t sm, cw_catalog *out);

const char *fixture(const char *name);
cw_image *open_fixture(const char *name, uint32_t sm);

/* Opens the bytes as "sample", from a block of exactly their size, and releases the image. */
cw_status try_bytes(const void *data, size_t size, uint32_t sm);

/* The kernels and variables, a line each. The last two results stay valid. */
const char *summary(const cw_code *code);

cw_unit_info unit_of(const cw_image *image, size_t unit);

/* A file in memory, which goes when its descriptor is closed. */
typedef struct scratch_file {
    int descriptor;
    char path[32];
} scratch_file;

scratch_file make_file(const void *data, size_t size);

/* A fatbin of one entry. The caller frees it. */
typedef struct fake_entry {
    uint16_t kind; /* 1 PTX, 2 cubin */
    uint32_t sm;
    uint64_t flags;
    uint64_t unpacked_size;
    const void *payload;
    size_t payload_size;
} fake_entry;

enum { FAKE_HEADERS = 80, FAKE_LZ4 = 0x2000, FAKE_ZSTD = 0x8000 };

char *fake_fatbin(fake_entry entry, size_t *size);

#endif
