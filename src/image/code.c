#include "image/code.h"

bool cw_code_is_empty(const cw_code *code) {
    return !code->kernels.count && !code->variables.count && !code->exports.count &&
           !code->weak_exports.count;
}

static int compare_symbol(const void *symbol, const void *kernel) {
    return strcmp(symbol, ((const cw_code_kernel *)kernel)->symbol);
}

const cw_code_kernel *cw_code_find_kernel(const cw_code *code, const char *symbol) {
    if (!code->kernels.count)
        return NULL;
    return bsearch(symbol, code->kernels.items, code->kernels.count, sizeof(cw_code_kernel),
                   compare_symbol);
}

static int compare_variable(const void *symbol, const void *variable) {
    return strcmp(symbol, ((const cw_code_variable *)variable)->symbol);
}

const cw_code_variable *cw_code_find_variable(const cw_code *code, const char *symbol) {
    if (!code->variables.count)
        return NULL;
    return bsearch(symbol, code->variables.items, code->variables.count, sizeof(cw_code_variable),
                   compare_variable);
}

void cw_code_drop_bytes(cw_code *code) {
    cw_ptx_module_free(&code->ptx);
    free(code->bytes);
    code->bytes = NULL;
    code->size = 0;
}

void cw_code_free(cw_code *code) {
    cw_code_drop_bytes(code);
    cw_vec_free(&code->kernels);
    cw_vec_free(&code->variables);
    cw_vec_free(&code->imports);
    cw_vec_free(&code->shared_imports);
    cw_vec_free(&code->exports);
    cw_vec_free(&code->weak_exports);
    cw_arena_free(&code->arena);
    *code = (cw_code){0};
}
