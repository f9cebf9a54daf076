/* The working directory of a load, so that a reload finds the same files from another. */
#ifndef CW_MODULE_DIRECTORY_H
#define CW_MODULE_DIRECTORY_H

#include "base/arena.h"

#include <cuwright.h>
#include <sys/types.h>

typedef struct cw_directory {
    const char *path; /* NULL if it has no name */
    dev_t device;
    ino_t inode;
} cw_directory;

/* Keeps `earlier`, unless that is NULL or is the working directory, which may have a new name. Then
 * it keeps the working directory. */
cw_status cw_directory_keep(const cw_directory *earlier, cw_arena *arena, cw_directory *out);

/* Gives what to open for a path that starts in `directory`: the path itself, if that will do. */
cw_status cw_directory_find(const cw_directory *directory, const char *path, cw_arena *arena,
                            const char **out);

#endif
