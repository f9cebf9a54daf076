/* A contained kernel cannot check a texture object, so each that it reads must be a texture value.
 * A kernel remembers where its nodes have those, since a reload may read others of them. */
#include "module/kernel.h"
#include "ptx/contain/contain.h"

struct cw_texture_args {
    cw_object object;
    size_t count;
    cw_param_word words[];
};

static bool has_word(const cw_param_word *words, size_t count, const cw_ptx_pointer *texture) {
    for (size_t i = 0; i < count; i++)
        if (words[i].param == texture->param && words[i].offset == texture->offset)
            return true;
    return false;
}

cw_status cw_function_check_textures(const cw_function *function, const cw_param_word *words,
                                     size_t count) {
    const cw_ptx_checked_kernel *checked = function->checked;
    for (size_t i = 0; checked && checked->is_contained && i < checked->texture_count; i++) {
        const cw_ptx_pointer *texture = &checked->textures[i];
        if (!has_word(words, count, texture))
            return cw_fail(CW_E_UNSUPPORTED,
                           "%s reads a texture object at offset %u of .args[%u], and its faults "
                           "can be contained only if that is a value from cw_graph_add_texture or "
                           "cw_texture_object",
                           function->short_name, texture->offset, texture->param);
    }
    return CW_OK;
}

cw_status cw_kernel_note_textures(cw_kernel *kernel, const cw_param_word *words, size_t count,
                                  struct cw_texture_args **out) {
    CW_LOCK_EXCLUSIVE(&kernel->module->lock);
    for (size_t i = 0; i < kernel->texture_args.count; i++) {
        struct cw_texture_args *known = kernel->texture_args.items[i];
        if (known->count == count &&
            (!count || memcmp(known->words, words, count * sizeof *words) == 0)) {
            *out = cw_retain(known);
            return CW_OK;
        }
    }
    CW_TRY(cw_vec_reserve(&kernel->texture_args, 1));
    *out = cw_object_create(sizeof **out + count * sizeof *words, NULL);
    if (!*out)
        return cw_fail_memory();
    for (; (*out)->count < count; (*out)->count++)
        (*out)->words[(*out)->count] = words[(*out)->count];
    cw_vec_put(&kernel->texture_args, cw_retain(*out));
    return CW_OK;
}

cw_status cw_kernel_check_textures(const cw_kernel *kernel, const cw_function *function) {
    for (size_t i = 0; i < kernel->texture_args.count; i++) {
        const struct cw_texture_args *args = kernel->texture_args.items[i];
        if (cw_in_use(&args->object))
            CW_TRY(cw_function_check_textures(function, args->words, args->count));
    }
    return CW_OK;
}
