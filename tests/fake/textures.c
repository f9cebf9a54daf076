/* The fake driver's texture objects, over linear and pitched memory. */
#include "parts.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct texture {
    CUdeviceptr address;
    uint64_t allocation; /* the id of the one that it was made over */
} texture;

static size_t channel_size(CUarray_format format) {
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
        return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return 2;
    default:
        return 4;
    }
}

/* The bytes that the texels span. They are none if the driver would refuse the sizes. */
static cw_range span_of(const CUDA_RESOURCE_DESC *resource) {
    if (resource->resType == CU_RESOURCE_TYPE_LINEAR) {
        const size_t size = resource->res.linear.sizeInBytes;
        const size_t texel =
            channel_size(resource->res.linear.format) * resource->res.linear.numChannels;
        return cw_range_at(resource->res.linear.devPtr,
                           size <= texel * FAKE_TEXTURE_LINEAR_WIDTH ? size : 0);
    }
    const size_t width = resource->res.pitch2D.width;
    const size_t height = resource->res.pitch2D.height;
    const size_t pitch = resource->res.pitch2D.pitchInBytes;
    const size_t row =
        width * channel_size(resource->res.pitch2D.format) * resource->res.pitch2D.numChannels;
    const bool fits = resource->resType == CU_RESOURCE_TYPE_PITCH2D && row && height &&
                      width <= FAKE_TEXTURE_WIDTH && height <= FAKE_TEXTURE_HEIGHT &&
                      row <= pitch && pitch <= FAKE_TEXTURE_PITCH &&
                      pitch % FAKE_PITCH_ALIGNMENT == 0;
    return cw_range_at(resource->res.pitch2D.devPtr, fits ? (height - 1) * pitch + row : 0);
}

static CUresult create_texture(texture **out, const CUDA_RESOURCE_DESC *resource) {
    FAKE_TRY(fake_unsafe_call());
    const cw_range span = span_of(resource);
    fake_memory memory;
    if (span.begin == span.end || span.begin % FAKE_ALIGNMENT || !fake_find(span.begin, &memory) ||
        span.end > memory.base + memory.size)
        return CUDA_ERROR_INVALID_VALUE;
    FAKE_TRY(fake_create(FAKE_HANDLE, sizeof **out, NULL, (void *)out));
    **out = (texture){span.begin, memory.id};
    __atomic_add_fetch(&cw_fake_counts.textures, 1, __ATOMIC_RELAXED);
    return CUDA_SUCCESS;
}

static CUresult destroy_texture(texture *doomed) {
    FAKE_TRY(fake_unsafe_call());
    __atomic_sub_fetch(&cw_fake_counts.textures, 1, __ATOMIC_RELAXED);
    return fake_destroy(doomed);
}

CUdeviceptr fake_texels(CUtexObject handle) {
    const texture *t = (const texture *)handle;
    fake_check(t);
    fake_memory memory;
    if (!fake_find(t->address, &memory) || memory.id != t->allocation) {
        (void)fprintf(stderr, "fake driver: the memory of texture %p is gone\n", (const void *)t);
        abort();
    }
    return t->address;
}

#define FUNCTIONS(X)                            \
    X(cuTexObjectCreate, WORKS, create_texture) \
    X(cuTexObjectDestroy, FREES, destroy_texture)

FAKE_TABLE(fake_texture_functions, FUNCTIONS);
