#include "driver/generated.h"

#include "base/map.h"
#include "driver/api.h"
#include "driver/deferred.h"

typedef struct cw_generated {
    cw_object object;
    cw_context *context;
    cw_loader loader;
    CUfunction function;
    cw_ptx_options options;
    uint64_t hash; /* of the text */
    char text[];
} generated;

static void destroy_generated(cw_object *object) {
    generated *kernel = (generated *)object;
    CW_USE_DEVICE_IF_ANY(scope, kernel->context);
    cw_loader_free(&kernel->loader, kernel->context, scope.entered);
}

/* The list ends with the one that was used last. */
static generated *find(cw_context *context, const char *text, uint64_t hash,
                       const cw_ptx_options *options) {
    CW_LOCK(&context->lock);
    generated **all = context->generated.items;
    for (size_t i = context->generated.count; i--;) {
        generated *found = all[i];
        if (found->hash != hash || strcmp(found->text, text) != 0 ||
            !cw_ptx_options_equal(&found->options, options))
            continue;
        for (; i + 1 < context->generated.count; i++)
            all[i] = all[i + 1];
        all[i] = found;
        return cw_retain(found);
    }
    return NULL;
}

/* `*dropped` is the one that had to make room, for the caller to release. */
static cw_status keep(cw_context *context, generated *kernel, generated **dropped) {
    CW_LOCK(&context->lock);
    CW_TRY(cw_vec_reserve(&context->generated, 1));
    generated **all = context->generated.items;
    if (context->generated.count == CW_MAX_GENERATED) {
        *dropped = all[0];
        memmove((void *)all, (void *)(all + 1), --context->generated.count * sizeof(void *));
    }
    cw_vec_put(&context->generated, cw_retain(kernel));
    return CW_OK;
}

static cw_status compile(generated *kernel, const char *name) {
    CW_TRY(cw_loader_add_ptx(&kernel->loader, name, kernel->text, &kernel->options));
    CW_TRY(CW_CU(cuModuleGetFunction, &kernel->function, kernel->loader.module, name));
    generated *dropped = NULL;
    const cw_status status = keep(kernel->context, kernel, &dropped);
    cw_release(dropped);
    if (dropped) /* loading has just waited for the device anyway */
        cw_deferred_unload_code(kernel->context);
    return status;
}

cw_status cw_generated_get(cw_context *context, const char *text, const cw_ptx_options *options,
                           const char *name, void **out_object, CUfunction *out) {
    const size_t size = strlen(text) + 1;
    const uint64_t hash = cw_hash(text, size);
    generated *kernel = find(context, text, hash, options);
    cw_status status = CW_OK;
    if (!kernel) {
        kernel = cw_object_create(sizeof *kernel + size, destroy_generated);
        if (!kernel)
            return cw_fail_memory();
        kernel->context = context;
        kernel->options = *options;
        kernel->hash = hash;
        memcpy(kernel->text, text, size);
        status = compile(kernel, name);
    }
    *out = kernel->function;
    return CW_PUBLISH(status, kernel, out_object);
}

void cw_generated_free_all(cw_context *context) {
    while (context->generated.count)
        cw_release(context->generated.items[--context->generated.count]);
    cw_vec_free(&context->generated);
}
