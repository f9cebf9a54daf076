/* Where an image comes from: a file or the caller's memory. Bytes are copied out and never mapped,
 * so what happens to the file afterwards harms nothing. */
#ifndef CW_IMAGE_READER_H
#define CW_IMAGE_READER_H

#include "image/unit.h"

#include <cuwright.h>
#include <time.h>

typedef struct cw_reader {
    const uint8_t *memory; /* NULL for a file */
    int file;
    uint64_t size;
    struct timespec modified; /* of a file, when it was opened */
    uint64_t kept;            /* by cw_reader_keep and cw_reader_extent, so far */
    /* Fatbins are not copied, so their targets can be read only while this is open. */
    bool in_place;
} cw_reader;

/* A range of what a reader reads. */
typedef struct cw_extent {
    const cw_reader *reader;
    uint64_t offset;
    size_t size;
    const uint8_t *copy; /* NULL if it is read in place */
} cw_extent;

/* Takes regular files alone, and does not wait on any other kind. Close it only if this succeeds.
 */
cw_status cw_reader_open(const char *path, cw_reader *out);
void cw_reader_close(cw_reader *reader);

/* Whether a file was written to since it was opened, so that what was read may be of two versions.
 */
bool cw_reader_has_changed(const cw_reader *reader);

/* The range must lie within `size`. */
cw_status cw_reader_read(const cw_reader *reader, uint64_t offset, size_t size, void *out);

/* Reads a range into memory that `contents` owns, with a NUL after it. */
cw_status cw_reader_keep(cw_reader *reader, uint64_t offset, size_t size, cw_contents *contents,
                         uint8_t **out);

/* Gives a range that holds fatbins, and keeps it unless the reader is `in_place`. */
cw_status cw_reader_extent(cw_reader *reader, uint64_t offset, size_t size, cw_contents *contents,
                           cw_extent *out);

/* The first reads `size` bytes from the front, and the second gives what follows them. There must
 * be that many. */
cw_status cw_extent_read(cw_extent extent, size_t size, void *out);
cw_extent cw_extent_after(cw_extent extent, size_t size);

#endif
