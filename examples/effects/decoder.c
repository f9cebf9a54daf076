#include "decoder.h"

#include "scaler.h"

#include <cuda.h>
#include <dlfcn.h>
#include <err.h>
#include <stdlib.h>

/* The host starts where there is no driver, so it does not link to one. */
static struct {
    __typeof__(cuCtxPushCurrent) *push_current;
    __typeof__(cuMemAlloc) *allocate;
    __typeof__(cuMemFree) *free;
} driver;

static bool find_function(const char *name, void *out) {
    __typeof__(cuGetProcAddress) *find;
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    *(void **)&find = library ? dlsym(library, "cuGetProcAddress_v2") : NULL;
    return find && find(name, out, 12000, 0, NULL) == CUDA_SUCCESS && *(void **)out;
}

bool decoder_open(decoder *self, cw_context *context) {
    *self = (decoder){.context = context};
    cw_context_info info = {.struct_size = sizeof info};
    if (find_function("cuCtxPushCurrent", &driver.push_current) &&
        find_function("cuMemAlloc", &driver.allocate) && find_function("cuMemFree", &driver.free) &&
        cw_context_get_info(context, &info) == CW_OK &&
        driver.push_current(info.handle) == CUDA_SUCCESS)
        return true;
    warnx("the decoder cannot use the CUDA driver");
    return false;
}

static void free_surface(void *address) {
    driver.free((uintptr_t)address);
}

/* Launches that are queued may still read the old memory. cuwright calls free_surface after them.
 */
static bool replace_surface(cw_context *context, surface *place, uint32_t width, uint32_t height) {
    cw_buffer_release(place->memory);
    *place = (surface){.pitch = nv12_pitch(width), .width = width, .height = height};
    const size_t size = (size_t)place->pitch * nv12_rows(height);
    CUdeviceptr address;
    const CUresult result = driver.allocate(&address, size);
    if (result != CUDA_SUCCESS) {
        warnx("cannot allocate a surface of %ux%u: CUDA error %d", width, height, (int)result);
        return false;
    }
    void *user = (void *)(uintptr_t)address;
    if (cw_buffer_borrow(context,
                         CW_DESC(foreign, .name = "surface", .address = address, .size = size,
                                 .destroy = free_surface, .user = user),
                         &place->memory) == CW_OK)
        return true;
    warnx("%s", cw_last_error());
    free_surface(user);
    return false;
}

/* Each pair of chroma samples comes from the first of its four pixels. */
static void convert(const picture *image, size_t pitch, uint8_t *luma) {
    uint8_t *chroma = luma + pitch * image->height;
    const uint8_t *rgba = image->rgba;
    for (size_t y = 0; y < image->height; y++) {
        for (size_t x = 0; x < image->width; x++, rgba += 4) {
            const double grey = 0.2126 * rgba[0] + 0.7152 * rgba[1] + 0.0722 * rgba[2];
            luma[y * pitch + x] = (uint8_t)(16.5 + grey * 219 / 255);
            if (x % 2 || y % 2)
                continue;
            uint8_t *pair = &chroma[y / 2 * pitch + x];
            pair[0] = (uint8_t)(128.5 + (rgba[2] - grey) / 1.8556 * 224 / 255);
            pair[1] = (uint8_t)(128.5 + (rgba[0] - grey) / 1.5748 * 224 / 255);
        }
    }
}

const surface *decoder_decode(decoder *self, const picture *image) {
    surface *place = &self->ring[self->next];
    self->next = (self->next + 1) % SURFACES;
    if ((!place->memory || place->width != image->width || place->height != image->height) &&
        !replace_surface(self->context, place, image->width, image->height))
        return NULL;

    const size_t size = cw_buffer_size(place->memory);
    uint8_t *bytes = calloc(1, size);
    if (!bytes) {
        warnx("out of memory");
        return NULL;
    }
    convert(image, place->pitch, bytes);
    const cw_status status = cw_buffer_write(place->memory, 0, bytes, size);
    free(bytes);
    if (status != CW_OK)
        warnx("%s", cw_last_error());
    return status == CW_OK ? place : NULL;
}

void decoder_close(decoder *self) {
    for (size_t i = 0; i < SURFACES; i++)
        cw_buffer_release(self->ring[i].memory);
}
