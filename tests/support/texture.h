/* Texture objects that give the integers of a resource as they are. */
#ifndef CW_TESTS_TEXTURE_H
#define CW_TESTS_TEXTURE_H

#include "driver/api.h"

CUtexObject create_texture(const cw_context *context, const CUDA_RESOURCE_DESC *resource);
void destroy_texture(const cw_context *context, CUtexObject texture);

#endif
