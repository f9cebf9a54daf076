#include "module/directory.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_working(const cw_directory *directory) {
    struct stat here;
    return stat(".", &here) == 0 && here.st_dev == directory->device &&
           here.st_ino == directory->inode;
}

cw_status cw_directory_keep(const cw_directory *earlier, cw_arena *arena, cw_directory *out) {
    char path[PATH_MAX];
    struct stat here;
    cw_directory kept = {0};
    if (earlier && !is_working(earlier))
        kept = *earlier;
    else if (stat(".", &here) == 0)
        kept = (cw_directory){getcwd(path, sizeof path), here.st_dev, here.st_ino};
    *out = (cw_directory){.path = kept.path ? cw_arena_string(arena, kept.path) : NULL,
                          .device = kept.device,
                          .inode = kept.inode};
    return kept.path && !out->path ? CW_E_NO_MEMORY : CW_OK;
}

cw_status cw_directory_find(const cw_directory *directory, const char *path, cw_arena *arena,
                            const char **out) {
    *out = path;
    if (*path == '/' || !directory->path || is_working(directory))
        return CW_OK;
    char *whole = cw_arena_alloc(arena, strlen(directory->path) + strlen(path) + sizeof "/", 1);
    if (!whole)
        return CW_E_NO_MEMORY;
    (void)stpcpy(stpcpy(stpcpy(whole, directory->path), "/"), path);
    *out = whole;
    return CW_OK;
}
