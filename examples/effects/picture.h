/* PNG files, as rows of 8-bit RGBA. Both functions report their own failures. */
#ifndef EFFECTS_PICTURE_H
#define EFFECTS_PICTURE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LONGEST_SIDE = 16384 };

typedef struct picture {
    uint32_t width;
    uint32_t height;
    void *rgba;
} picture;

static inline size_t picture_size(const picture *image) {
    return (size_t)image->width * image->height * 4;
}

/* On success the caller frees `out->rgba`. */
bool picture_read(const char *path, picture *out);
bool picture_write(const char *path, const picture *image);

#endif
