#include "texture.h"

#include "scene.h"

static void push(const cw_context *context) {
    cr_assert_eq(cw_cuda.cuCtxPushCurrent(context->handle), CUDA_SUCCESS);
}

static void pop(void) {
    CUcontext popped;
    cr_assert_eq(cw_cuda.cuCtxPopCurrent(&popped), CUDA_SUCCESS);
}

CUtexObject create_texture(const cw_context *context, const CUDA_RESOURCE_DESC *resource) {
    const CUDA_TEXTURE_DESC sampling = {.flags = CU_TRSF_READ_AS_INTEGER};
    CUtexObject texture;
    push(context);
    cr_assert_eq(cw_cuda.cuTexObjectCreate(&texture, resource, &sampling, NULL), CUDA_SUCCESS);
    pop();
    return texture;
}

void destroy_texture(const cw_context *context, CUtexObject texture) {
    push(context);
    cr_assert_eq(cw_cuda.cuTexObjectDestroy(texture), CUDA_SUCCESS);
    pop();
}
