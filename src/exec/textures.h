/* The texture objects that an exec has created for one texture of its graph. The context must be
 * current. */
#ifndef CW_EXEC_TEXTURES_H
#define CW_EXEC_TEXTURES_H

#include "exec/launch_log.h"
#include "graph/texture.h"

typedef struct cw_texture_key {
    uint64_t address;
    uint64_t allocation; /* the driver's id, as another may come to have the same address */
    cw_texture_extent extent;
} cw_texture_key;

typedef struct cw_texture {
    cw_object object;
    cw_context *context; /* its owner keeps it alive */
    uint64_t handle;
    cw_texture_key key;
} cw_texture;

/* The one used longest ago comes first. All zeros is an empty one. */
typedef CW_VEC(cw_texture *) cw_texture_cache;

/* Finds or creates an object, which stays the cache's. One that makes room for it is retired. */
cw_status cw_texture_cache_get(cw_texture_cache *cache, cw_context *context, cw_launch_log *log,
                               uint64_t address, cw_texture_extent extent, cw_sampling sampling,
                               cw_texture **out);

void cw_texture_cache_free(cw_texture_cache *cache);

#endif
