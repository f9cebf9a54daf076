#include "image/params.h"

/* To C++, a texture object is an integer. */
static cw_param_kind kind_of(cw_type_class declared, cw_ptx_param_class used) {
    static const cw_param_kind by_type[] = {[CW_TYPE_POINTER] = CW_PARAM_POINTER,
                                            [CW_TYPE_INTEGER] = CW_PARAM_INTEGER,
                                            [CW_TYPE_FLOAT] = CW_PARAM_FLOAT};
    static const cw_param_kind by_use[] = {
        [CW_PTX_PARAM_INTEGER] = CW_PARAM_INTEGER, [CW_PTX_PARAM_FLOAT] = CW_PARAM_FLOAT,
        [CW_PTX_PARAM_POINTER] = CW_PARAM_POINTER, [CW_PTX_PARAM_AGGREGATE] = CW_PARAM_STRUCT,
        [CW_PTX_PARAM_HANDLE] = CW_PARAM_HANDLE,
    };
    const bool use_tells = declared == CW_TYPE_UNKNOWN || used == CW_PTX_PARAM_HANDLE;
    return use_tells ? by_use[used] : by_type[declared];
}

/* Returns the cause of unidentified memory that the parameters' types add, if any. */
static cw_unidentified add_accesses(const cw_ptx_summary *summary, cw_param_info *params) {
    cw_unidentified cause = CW_UNIDENTIFIED_NONE;
    for (size_t i = 0; i < summary->bases.count; i++) {
        const cw_ptx_base *base = &summary->bases.items[i];
        if (base->location.space != CW_PTX_PARAM)
            continue;
        cw_param_info *param = &params[base->location.index];
        if (base->may_be_integer && param->kind == CW_PARAM_INTEGER) {
            if (base->access_if_integer)
                cause = CW_UNIDENTIFIED_LOADED_POINTER;
            continue;
        }
        /* Any value that is stored might be an address, but most members of a struct are not. */
        if (base->may_be_integer && !base->access && param->kind != CW_PARAM_POINTER)
            continue;
        param->access |= (base->access & CW_PTX_READ ? CW_PARAM_READ : 0) |
                         (base->access & CW_PTX_WRITE ? CW_PARAM_WRITTEN : 0) |
                         (base->escapes ? CW_PARAM_ACCESS_UNKNOWN : 0);
    }
    return cause;
}

cw_unidentified cw_describe_params(const cw_code_kernel *kernel, const cw_param_type *types,
                                   const cw_ptx_summary *summary, bool is_usable,
                                   cw_param_info *out) {
    for (size_t i = 0; i < kernel->param_count; i++) {
        const cw_ptx_param_class used =
            i < summary->param_count ? summary->params[i] : CW_PTX_PARAM_UNKNOWN;
        out[i].type = types[i].spelling;
        out[i].kind = kind_of(types[i].type_class, used);
        out[i].size = kernel->params[i].size;
    }
    const cw_unidentified added = add_accesses(summary, out);
    const bool is_complete = is_usable && !summary->unreadable && !summary->unidentified && !added;
    for (size_t i = 0; !is_complete && i < kernel->param_count; i++)
        if (out[i].size >= sizeof(uint64_t) && out[i].kind != CW_PARAM_FLOAT)
            out[i].access |= CW_PARAM_ACCESS_UNKNOWN;
    return added;
}
