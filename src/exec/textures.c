#include "exec/textures.h"

#include "driver/api.h"

enum { MAX_KEPT = 256 };

static void destroy_texture(cw_object *object) {
    const cw_texture *texture = (cw_texture *)object;
    CW_USE_DEVICE_IF_ANY(scope, texture->context);
    if (scope.entered && texture->handle)
        (void)cw_cuda.cuTexObjectDestroy(texture->handle);
}

static CUDA_RESOURCE_DESC describe_resource(cw_texture_key key, cw_sampling sampling) {
    static const CUarray_format formats[] = {
        [CW_TEXEL_U8] = CU_AD_FORMAT_UNSIGNED_INT8,   [CW_TEXEL_I8] = CU_AD_FORMAT_SIGNED_INT8,
        [CW_TEXEL_U16] = CU_AD_FORMAT_UNSIGNED_INT16, [CW_TEXEL_I16] = CU_AD_FORMAT_SIGNED_INT16,
        [CW_TEXEL_U32] = CU_AD_FORMAT_UNSIGNED_INT32, [CW_TEXEL_I32] = CU_AD_FORMAT_SIGNED_INT32,
        [CW_TEXEL_F16] = CU_AD_FORMAT_HALF,           [CW_TEXEL_F32] = CU_AD_FORMAT_FLOAT};
    CUDA_RESOURCE_DESC resource;
    memset(&resource, 0, sizeof resource); /* the driver wants every unused byte to be zero */
    if (key.extent.height) {
        resource.resType = CU_RESOURCE_TYPE_PITCH2D;
        resource.res.pitch2D.devPtr = key.address;
        resource.res.pitch2D.format = formats[sampling.format];
        resource.res.pitch2D.numChannels = sampling.channels;
        resource.res.pitch2D.width = key.extent.width;
        resource.res.pitch2D.height = key.extent.height;
        resource.res.pitch2D.pitchInBytes = key.extent.pitch;
    } else {
        resource.resType = CU_RESOURCE_TYPE_LINEAR;
        resource.res.linear.devPtr = key.address;
        resource.res.linear.format = formats[sampling.format];
        resource.res.linear.numChannels = sampling.channels;
        resource.res.linear.sizeInBytes = key.extent.pitch;
    }
    return resource;
}

static CUDA_TEXTURE_DESC describe_sampling(cw_sampling sampling) {
    static const CUaddress_mode modes[] = {[CW_ADDRESS_CLAMP] = CU_TR_ADDRESS_MODE_CLAMP,
                                           [CW_ADDRESS_BORDER] = CU_TR_ADDRESS_MODE_BORDER,
                                           [CW_ADDRESS_WRAP] = CU_TR_ADDRESS_MODE_WRAP,
                                           [CW_ADDRESS_MIRROR] = CU_TR_ADDRESS_MODE_MIRROR};
    CUDA_TEXTURE_DESC desc = {
        .addressMode = {modes[sampling.address_mode[0]], modes[sampling.address_mode[1]],
                        CU_TR_ADDRESS_MODE_CLAMP},
        .filterMode = sampling.filter ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT};
    if (sampling.flags & CW_TEXTURE_NORMALIZED_COORDINATES)
        desc.flags |= CU_TRSF_NORMALIZED_COORDINATES;
    if (sampling.format < CW_TEXEL_F16 && !(sampling.flags & CW_TEXTURE_NORMALIZED_FLOAT))
        desc.flags |= CU_TRSF_READ_AS_INTEGER;
    return desc;
}

static cw_status create_texture(cw_context *context, cw_texture_key key, cw_sampling sampling,
                                cw_texture **out) {
    cw_texture *texture = cw_object_create(sizeof *texture, destroy_texture);
    if (!texture)
        return cw_fail_memory();
    texture->context = context;
    texture->key = key;
    const CUDA_RESOURCE_DESC resource = describe_resource(key, sampling);
    const CUDA_TEXTURE_DESC desc = describe_sampling(sampling);
    CUtexObject handle;
    const cw_status status = CW_CU_CREATE(cuTexObjectCreate, &handle, &resource, &desc, NULL);
    texture->handle = handle;
    return CW_PUBLISH(status, texture, out);
}

static cw_texture *take(cw_texture_cache *cache, size_t index) {
    cw_texture *texture = cache->items[index];
    memmove((void *)&cache->items[index], (const void *)&cache->items[index + 1],
            (--cache->count - index) * sizeof(cw_texture *));
    return texture;
}

cw_status cw_texture_cache_get(cw_texture_cache *cache, cw_context *context, cw_launch_log *log,
                               uint64_t address, cw_texture_extent extent, cw_sampling sampling,
                               cw_texture **out) {
    cw_texture_key key = {.address = address, .extent = extent};
    CW_TRY(CW_CU(cuPointerGetAttributes, 1, &(CUpointer_attribute){CU_POINTER_ATTRIBUTE_BUFFER_ID},
                 &(void *){&key.allocation}, address));
    for (size_t i = 0; i < cache->count; i++) {
        if (memcmp(&cache->items[i]->key, &key, sizeof key) == 0) {
            *out = take(cache, i);
            cw_vec_put(cache, *out);
            return CW_OK;
        }
    }
    CW_TRY(cw_vec_reserve(cache, 1));
    CW_TRY(cw_launch_log_reserve_retired(log, 1));
    CW_TRY(create_texture(context, key, sampling, out));
    if (cache->count == MAX_KEPT)
        cw_launch_log_retire(log, take(cache, 0));
    cw_vec_put(cache, *out);
    return CW_OK;
}

void cw_texture_cache_free(cw_texture_cache *cache) {
    while (cache->count)
        cw_release(cache->items[--cache->count]);
    cw_vec_free(cache);
}
