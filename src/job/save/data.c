/* The folder PATH.data, with an .npy file for each buffer.
 *
 * A file's name ends in a hash of the rest of that name and of its contents. So a new save does not
 * overwrite what the old job file needs, and can tell the files of earlier saves from any that
 * somebody else has added or changed. */
#include "base/file.h"
#include "driver/buffer.h"
#include "driver/transfer.h"
#include "graph/label.h"
#include "job/save/saver.h"
#include "job/text/npy.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_SIZE = 1 << 20, MAX_STEM = 64, SUFFIX_LENGTH = sizeof "-01234567.npy" - 1 };

/* What a file is called until its hash is known. */
#define UNFINISHED ".cuwright-unfinished"

typedef struct file_name {
    char text[MAX_STEM + 64];
} file_name;

static cw_status fail_in_folder(const cw_data_folder *folder) {
    char reason[128];
    return cw_fail(CW_E_IO, "cannot write in %s: %s", folder->path,
                   strerror_r(errno, reason, sizeof reason));
}

/* ---- Names ---- */

/* False unless it is a regular file that can be read. */
static bool hash_file(const cw_data_folder *folder, const char *name, uint64_t *out) {
    const int file =
        openat(folder->descriptor, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0)
        return false;
    struct stat about;
    ssize_t size = fstat(file, &about) == 0 && S_ISREG(about.st_mode) ? 1 : -1;
    for (*out = 0; size > 0 && (size = read(file, folder->chunk, CHUNK_SIZE)) > 0;)
        *out = *out * 1000003 + cw_hash(folder->chunk, (size_t)size);
    (void)close(file);
    return size == 0;
}

static file_name name_for(const char *stem, size_t length, uint64_t contents) {
    const uint64_t both[] = {cw_hash(stem, length), contents};
    file_name out;
    (void)snprintf(out.text, sizeof out.text, "%.*s-%08" PRIx32 ".npy", (int)length, stem,
                   (uint32_t)cw_hash(both, sizeof both));
    return out;
}

/* Whether a save wrote it, and nothing has changed it since. */
static bool is_ours(const cw_data_folder *folder, const char *name) {
    const size_t length = strlen(name);
    uint64_t contents;
    return length > SUFFIX_LENGTH && name[length - SUFFIX_LENGTH] == '-' &&
           hash_file(folder, name, &contents) &&
           strcmp(name_for(name, length - SUFFIX_LENGTH, contents).text, name) == 0;
}

/* ---- Writing ---- */

typedef struct writing {
    cw_saver *saver;
    cw_data_folder *folder;
    const cw_saved *buffer;
} writing;

/* One warning is enough to say that the job may not run. */
static cw_status look_for_addresses(const writing *w, uint64_t start, size_t size) {
    const cw_saver *saver = w->saver;
    for (size_t at = -start % CW_WORD; !w->folder->warning && at + CW_WORD <= size; at += CW_WORD) {
        const uint64_t word = cw_word_at(w->folder->chunk, at);
        if (word < CW_LOW_ADDRESSES_END || !cw_may_be_address(word) ||
            !cw_ranges_meet(saver->runs.items, saver->runs.count, cw_range_at(word, 1)))
            continue;
        const cw_label warning =
            cw_label_format("buffer '%.150s' seems to hold an address in '%.150s' at byte %" PRIu64
                            ". It is saved as it is, and will not be valid when the job is loaded.",
                            w->buffer->name, cw_saver_find_buffer(saver, word)->name,
                            start + at - w->buffer->range.begin + w->buffer->padding);
        if (!(w->folder->warning = cw_arena_string(&w->saver->program.arena, warning.text)))
            return CW_E_NO_MEMORY;
    }
    return CW_OK;
}

static cw_status write_contents(void *user, FILE *file) {
    const writing *w = user;
    const cw_range range = w->buffer->range;
    char *chunk = w->folder->chunk;
    const uint64_t count = cw_saved_size(w->buffer);
    cw_npy_write_header(&(cw_job_shape){cw_job_type_of_kind(CW_VALUE_U8), count, &count, 1}, file);
    (void)fwrite(memset(chunk, 0, w->buffer->padding), 1, w->buffer->padding, file);
    for (uint64_t at = range.begin; at < range.end && !ferror(file); at += CHUNK_SIZE) {
        const size_t size = range.end - at < CHUNK_SIZE ? range.end - at : CHUNK_SIZE;
        if (w->buffer->is_host_memory)
            memcpy(chunk, (const void *)(uintptr_t)at, size);
        else
            CW_TRY(cw_download(w->saver->program.context, chunk, at, size));
        CW_TRY(look_for_addresses(w, at, size));
        (void)fwrite(chunk, 1, size, file);
    }
    return CW_OK;
}

/* If somebody has changed the file of this name, the new one gets another. */
static cw_status name_file(cw_saver *saver, cw_data_folder *folder, cw_saved *buffer,
                           size_t index) {
    uint64_t contents;
    if (!hash_file(folder, UNFINISHED, &contents))
        return fail_in_folder(folder);
    file_name stem;
    const int length = cw_is_identifier(buffer->name) && strlen(buffer->name) <= MAX_STEM
                           ? snprintf(stem.text, sizeof stem.text, "%s", buffer->name)
                           : snprintf(stem.text, sizeof stem.text, "%zu", index + 1);
    file_name name;
    bool exists;
    for (unsigned number = 2;; number++) {
        name = name_for(stem.text, strlen(stem.text), contents);
        exists =
            fstatat(folder->descriptor, name.text, &(struct stat){0}, AT_SYMLINK_NOFOLLOW) == 0;
        if (!exists || is_ours(folder, name.text))
            break;
        (void)snprintf(stem.text + length, sizeof stem.text - MAX_STEM, "-%u", number);
    }
    if (!(buffer->file = cw_arena_string(&saver->program.arena, name.text)))
        return CW_E_NO_MEMORY;
    CW_TRY(cw_map_put(&folder->needed, buffer->file, strlen(buffer->file), 0));
    if (!exists)
        CW_TRY(cw_vec_push(&folder->added, buffer->file));
    return renameat(folder->descriptor, UNFINISHED, folder->descriptor, buffer->file) == 0
               ? CW_OK
               : fail_in_folder(folder);
}

cw_status cw_saver_write_data(cw_saver *saver, cw_data_folder *folder) {
    const size_t count = saver->program.context->handle ? saver->lists[CW_SAVED_BUFFER].count : 0;
    const char *unfinished = cw_saver_join(saver, saver->path, ".data/" UNFINISHED);
    folder->path = cw_saver_join(saver, saver->path, ".data");
    if (!unfinished || !folder->path || !(folder->chunk = malloc(CHUNK_SIZE)))
        return cw_fail_memory();
    if (count) {
        CW_TRY(cw_check_saved_text("the file's name", basename(saver->path)));
        folder->is_new = mkdir(folder->path, ACCESSPERMS) == 0;
        if (!folder->is_new && errno != EEXIST)
            return fail_in_folder(folder);
    }
    folder->descriptor = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->descriptor < 0)
        return count ? fail_in_folder(folder) : CW_OK;
    (void)flock(folder->descriptor, LOCK_EX); /* some file systems have no locks */

    for (size_t i = 0; i < count; i++) {
        cw_saved *buffer = saver->lists[CW_SAVED_BUFFER].items[i];
        CW_TRY_AT(cw_file_replace(unfinished, write_contents, &(writing){saver, folder, buffer}),
                  "buffer '%s'", buffer->name);
        CW_TRY(name_file(saver, folder, buffer, i));
    }
    return CW_OK;
}

/* ---- Removing ---- */

/* Returns whether it removed any. */
static bool remove_stale(const cw_data_folder *folder) {
    bool has_removed = false;
    DIR *listing = opendir(folder->path);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (!cw_map_get(&folder->needed, name, strlen(name), &(size_t){0}) && is_ours(folder, name))
            has_removed |= unlinkat(folder->descriptor, name, 0) == 0;
    }
    if (listing)
        (void)closedir(listing);
    return has_removed;
}

void cw_data_folder_close(cw_data_folder *folder, bool replaced) {
    bool may_be_empty = folder->is_new;
    if (folder->descriptor >= 0) {
        (void)unlinkat(folder->descriptor, UNFINISHED, 0);
        for (size_t i = 0; !replaced && i < folder->added.count; i++)
            (void)unlinkat(folder->descriptor, folder->added.items[i], 0);
        may_be_empty |= replaced && remove_stale(folder);
    }
    if (may_be_empty)
        (void)rmdir(folder->path);
    if (folder->descriptor >= 0)
        (void)close(folder->descriptor);
    cw_vec_free(&folder->added);
    cw_map_free(&folder->needed);
    free(folder->chunk);
}
