#include "image/record.h"

#include "base/error.h"
#include "image/bounds.h"
#include "names/text.h"

#include <string.h>

/* A pattern is a symbol, or a prefix and '*'. */
static bool matches_any(const char *symbol, const char *const *patterns, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (*patterns[i] != *symbol)
            continue;
        const size_t stem = strcspn(patterns[i], "*");
        if (strncmp(symbol, patterns[i], stem) == 0 && (patterns[i][stem] || !symbol[stem]))
            return true;
    }
    return false;
}

static bool is_compilers(const char *symbol) {
    static const char *const patterns[] = {
        "",           "$*",         ".nv.*",       "__UDT*", "__UFT*", "__nv_reservedSMEM*",
        "__cudart_*", "__cuda_sm*", "__unnamed_*",
    };
    /* clang spells the dots in its private names "_$_". */
    return matches_any(symbol, patterns, CW_COUNT_OF(patterns)) ||
           (strchr(symbol, '$') && strstr(symbol, "_$_"));
}

/* Unless it optimises, clang leaves these empty objects behind. */
static bool is_built_in(const cw_code_variable *variable) {
    static const char *const names[] = {"threadIdx", "blockIdx", "blockDim", "gridDim"};
    return variable->size == 1 && matches_any(variable->symbol, names, CW_COUNT_OF(names));
}

static bool is_drivers(const char *symbol) {
    static const char *const patterns[] = {
        "vprintf",
        "vfprintf",
        "malloc",
        "free",
        "__assertfail",
        "__profile",
        "__cuda_syscall*",
        "cudaGraphLaunch",
        "cudaGraphSetConditional",
        "cudaGraphKernelNode*",
    };
    /* The calls behind device-side launches: cnpLaunchDevice and its like. */
    if (strncmp(symbol, "cnp", 3) == 0 && symbol[3] >= 'A' && symbol[3] <= 'Z')
        return true;
    return matches_any(symbol, patterns, CW_COUNT_OF(patterns));
}

cw_status cw_record_check_count(size_t symbol_count) {
    if (symbol_count > CW_MAX_SYMBOLS)
        return cw_fail(CW_E_LIMIT, "has more functions and variables than the limit of %d",
                       CW_MAX_SYMBOLS);
    return CW_OK;
}

cw_status cw_record_symbol(cw_code *code, const char *text, size_t length, const char **out) {
    CW_TRY(cw_record_check_count(++code->symbol_count));
    if (length > CW_MAX_SYMBOL_LENGTH)
        return cw_fail(CW_E_LIMIT, "the symbol %.40s... is longer than the limit of %d characters",
                       text, CW_MAX_SYMBOL_LENGTH);
    *out = cw_arena_text(&code->arena, text, length);
    return *out ? CW_OK : CW_E_NO_MEMORY;
}

/* A large array often holds only zeros, so they are skipped a block at a time. */
static size_t size_without_final_zeros(const uint8_t *bytes, size_t size) {
    static const uint8_t zeros[256];
    while (size >= sizeof zeros && memcmp(bytes + size - sizeof zeros, zeros, sizeof zeros) == 0)
        size -= sizeof zeros;
    while (size && bytes[size - 1] == 0)
        size--;
    return size;
}

cw_status cw_record_variable(cw_code *code, cw_code_variable variable) {
    if (is_compilers(variable.symbol) || is_built_in(&variable))
        return CW_OK;
    variable.initial_size = size_without_final_zeros(variable.initial, variable.initial_size);
    variable.initial = cw_arena_copy(&code->arena, variable.initial, variable.initial_size);
    return variable.initial ? cw_vec_push(&code->variables, variable) : CW_E_NO_MEMORY;
}

cw_status cw_record_export(cw_code *code, const char *symbol, cw_linkage linkage) {
    if (linkage == CW_LINKAGE_LOCAL || is_compilers(symbol))
        return CW_OK;
    if (linkage == CW_LINKAGE_WEAK)
        return cw_vec_push(&code->weak_exports, symbol);
    return cw_vec_push(&code->exports, symbol);
}

cw_status cw_record_import(cw_code *code, const char *symbol) {
    return is_compilers(symbol) || is_drivers(symbol) ? CW_OK : cw_vec_push(&code->imports, symbol);
}

void cw_record_max_threads(cw_code_kernel *kernel, const uint32_t extents[3]) {
    if (__builtin_mul_overflow(extents[0], extents[1], &kernel->max_threads) ||
        __builtin_mul_overflow(kernel->max_threads, extents[2], &kernel->max_threads))
        kernel->max_threads = UINT32_MAX;
}

static int compare_kernels(const void *a, const void *b) {
    return strcmp(((const cw_code_kernel *)a)->symbol, ((const cw_code_kernel *)b)->symbol);
}

static int compare_variables(const void *a, const void *b) {
    return strcmp(((const cw_code_variable *)a)->symbol, ((const cw_code_variable *)b)->symbol);
}

static int compare_stem(const void *stem, const void *kernel) {
    const cw_text *text = stem;
    const char *symbol = ((const cw_code_kernel *)kernel)->symbol;
    const int order = strncmp(text->start, symbol, text->length);
    return order ? order : -(symbol[text->length] != '\0');
}

/* Under -G, nvcc keeps a function's constant temporaries in variables named "<function>$<number>".
 * The kernels must be sorted. */
static bool is_temporary(const cw_code *code, const cw_code_variable *variable) {
    const char *symbol = variable->symbol;
    const char *sign = strrchr(symbol, '$');
    if (variable->linkage != CW_LINKAGE_LOCAL || !sign || !sign[1] ||
        sign[1 + strspn(sign + 1, "0123456789")])
        return false;
    if (cw_starts_with(symbol, "_Z") || cw_starts_with(symbol, "__nv_static_"))
        return true;
    const cw_text stem = {symbol, (size_t)(sign - symbol)};
    return code->kernels.count && bsearch(&stem, code->kernels.items, code->kernels.count,
                                          sizeof(cw_code_kernel), compare_stem);
}

void cw_record_finish(cw_code *code) {
    if (code->kernels.count)
        qsort(code->kernels.items, code->kernels.count, sizeof(cw_code_kernel), compare_kernels);
    size_t kept = 0;
    for (size_t i = 0; i < code->variables.count; i++)
        if (!is_temporary(code, &code->variables.items[i]))
            code->variables.items[kept++] = code->variables.items[i];
    code->variables.count = kept;
    if (code->variables.count)
        qsort(code->variables.items, code->variables.count, sizeof(cw_code_variable),
              compare_variables);
}
