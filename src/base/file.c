#include "base/file.h"

#include "base/error.h"

#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static cw_status fail_to_write(const char *path) {
    char reason[128];
    return cw_fail(CW_E_IO, "cannot write %s: %s", path, strerror_r(errno, reason, sizeof reason));
}

cw_status cw_file_replace(const char *path, cw_file_writer *write, void *user) {
    static atomic_uint last_number;
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return cw_fail(CW_E_IO, "cannot write %s: it is not a regular file", path);
    char resolved[PATH_MAX];
    const char *target = exists && realpath(path, resolved) ? resolved : path;
    const char *slash = strrchr(target, '/');
    char temporary[PATH_MAX + 64];
    (void)snprintf(temporary, sizeof temporary, "%.*s.cuwright-%d-%u",
                   slash ? (int)(slash + 1 - target) : 0, target, getpid(), ++last_number);

    FILE *file = fopen(temporary, "wxe");
    if (!file)
        return fail_to_write(path);
    cw_status status = write(user, file);
    if (status == CW_OK && (fflush(file) != 0 || ferror(file) ||
                            (exists && fchmod(fileno(file), old.st_mode & ACCESSPERMS) != 0)))
        status = fail_to_write(path);
    if (fclose(file) != 0 && status == CW_OK)
        status = fail_to_write(path);
    if (status == CW_OK && rename(temporary, target) != 0)
        status = fail_to_write(path);
    if (status != CW_OK)
        (void)unlink(temporary);
    return status;
}
