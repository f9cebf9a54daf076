#include "image/reader.h"

#include "base/error.h"
#include "image/bounds.h"
#include "image/huge_alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static cw_status fail_errno(const char *verb) {
    char text[128];
    return cw_fail(CW_E_IO, "cannot %s: %s", verb, strerror_r(errno, text, sizeof text));
}

static cw_status check_regular(mode_t mode) {
    if (S_ISREG(mode))
        return CW_OK;
    const char *kind = S_ISDIR(mode)    ? "folder"
                       : S_ISFIFO(mode) ? "pipe"
                       : S_ISSOCK(mode) ? "socket"
                                        : "device";
    return cw_fail(CW_E_IO, "is a %s, not a regular file", kind);
}

cw_status cw_reader_open(const char *path, cw_reader *out) {
    /* Ask first, since opening a device can act on it. */
    struct stat about;
    if (stat(path, &about) != 0)
        return fail_errno("open");
    CW_TRY(check_regular(about.st_mode));

    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0)
        return fail_errno("open");
    const cw_status status =
        fstat(file, &about) ? fail_errno("open") : check_regular(about.st_mode);
    if (status == CW_OK)
        *out =
            (cw_reader){.file = file, .size = (uint64_t)about.st_size, .modified = about.st_mtim};
    else
        close(file);
    return status;
}

void cw_reader_close(cw_reader *reader) {
    close(reader->file);
}

bool cw_reader_has_changed(const cw_reader *reader) {
    struct stat about;
    return !reader->memory && fstat(reader->file, &about) == 0 &&
           ((uint64_t)about.st_size != reader->size ||
            about.st_mtim.tv_sec != reader->modified.tv_sec ||
            about.st_mtim.tv_nsec != reader->modified.tv_nsec);
}

cw_status cw_reader_read(const cw_reader *reader, uint64_t offset, size_t size, void *out) {
    if (reader->memory) {
        memcpy(out, reader->memory + offset, size);
        return CW_OK;
    }
    for (size_t done = 0; done < size;) {
        const ssize_t got =
            pread(reader->file, (char *)out + done, size - done, (off_t)(offset + done));
        if (got > 0)
            done += (size_t)got;
        else if (got == 0)
            return cw_fail(CW_E_IO, "was cut short while it was being read");
        else if (errno != EINTR)
            return fail_errno("read");
    }
    return CW_OK;
}

static cw_status count_kept(cw_reader *reader, size_t size) {
    reader->kept += size;
    if (reader->kept > reader->size)
        return cw_fail(CW_E_BAD_IMAGE, "is damaged: its sections overlap");
    if (reader->kept > CW_MAX_IMAGE_SIZE)
        return cw_fail(CW_E_LIMIT, "holds more device code than the limit of %" PRIu64 " MiB",
                       CW_MAX_IMAGE_SIZE / CW_MIB);
    return CW_OK;
}

cw_status cw_reader_keep(cw_reader *reader, uint64_t offset, size_t size, cw_contents *contents,
                         uint8_t **out) {
    CW_TRY(count_kept(reader, size));
    CW_TRY(cw_vec_reserve(&contents->copies, 1));
    uint8_t *copy = *out = cw_huge_alloc(size + 1);
    if (!copy)
        return CW_E_NO_MEMORY;
    cw_vec_put(&contents->copies, copy);
    copy[size] = '\0';
    return cw_reader_read(reader, offset, size, copy);
}

cw_status cw_reader_extent(cw_reader *reader, uint64_t offset, size_t size, cw_contents *contents,
                           cw_extent *out) {
    uint8_t *copy = NULL;
    CW_TRY(reader->in_place ? count_kept(reader, size)
                            : cw_reader_keep(reader, offset, size, contents, &copy));
    *out = (cw_extent){reader, offset, size, copy};
    return CW_OK;
}

cw_status cw_extent_read(cw_extent extent, size_t size, void *out) {
    if (!extent.copy)
        return cw_reader_read(extent.reader, extent.offset, size, out);
    memcpy(out, extent.copy, size);
    return CW_OK;
}

cw_extent cw_extent_after(cw_extent extent, size_t size) {
    return (cw_extent){extent.reader, extent.offset + size, extent.size - size,
                       extent.copy ? extent.copy + size : NULL};
}
