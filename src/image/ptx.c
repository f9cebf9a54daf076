#include "image/ptx.h"

#include "image/bounds.h"
#include "image/record.h"
#include "ptx/ir.h"

#include <inttypes.h>

_Static_assert((int)CW_PTX_MAX_DECLARATIONS == (int)CW_MAX_SYMBOLS, "docs/limits.md has one limit");

/* ---- Text as editors, other systems and embedding tools leave it ---- */

cw_status cw_ptx_normalize(char *text, size_t *size) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    enum { DOS_END_OF_FILE = 0x1a };

    text[*size] = '\0';
    const char *from = text;
    while (strncmp(from, byte_order_mark, strlen(byte_order_mark)) == 0)
        from += strlen(byte_order_mark);
    char *to = text;
    for (;;) {
        const size_t run = strcspn(from, "\r");
        to = (char *)memmove(to, from, run) + run;
        from += run;
        if (!*from)
            break;
        /* A file converted twice has CR CR LF. */
        const size_t returns = strspn(from, "\r");
        from += returns;
        if (*from != '\n')
            to = (char *)memset(to, '\n', returns) + returns;
    }

    if (!cw_span_is_padding((cw_span){(const uint8_t *)from, (size_t)(text + *size - from)})) {
        size_t line = 1;
        for (const char *at = text; at < to; at++)
            line += *at == '\n';
        return cw_fail(CW_E_BAD_IMAGE, "line %zu: a NUL byte in the middle of the text", line);
    }
    while (to > text && (to[-1] == DOS_END_OF_FILE || to[-1] == '\xff'))
        to--;
    *to = '\0';
    *size = (size_t)(to - text);
    return CW_OK;
}

/* The compiler refuses bytes outside printable ASCII, even in a comment. */
static void make_ascii(char *text) {
    static const char allowed[] = "\t\n !\"#$%&'()*+,-./0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                  "[\\]^_`abcdefghijklmnopqrstuvwxyz{|}~";
    for (; *(text += strspn(text, allowed)); text++)
        *text = *text == '\f' || *text == '\v' ? ' ' : '?';
}

/* ---- Kernels ---- */

/* Where the parameters start in their constant bank. ptxas aligns the address in the bank, not the
 * offset, so a parameter aligned to more than 16 bytes moves with the GPU. `size` is what the
 * parameters would take from address 0. */
static uint64_t bank_base(uint32_t sm, uint64_t size) {
    enum { MOST_IN_SMALL_BANK = 4352 };
    if (sm >= 100)
        return 0x380;
    if (sm >= 90)
        return 0x210;
    if (sm >= 70)
        return size > MOST_IN_SMALL_BANK ? 0x1a80 : 0x160;
    return 0x140;
}

/* Returns the size of all parameters, or stops once that is past the limit. */
static uint64_t place_params(const cw_ptx_variables *declared, uint64_t base, cw_param *params) {
    uint64_t end = 0;
    uint64_t data_end = 0; /* a texture reference has no bytes, and is listed at this offset */
    for (size_t i = 0; i < declared->count && end <= CW_MAX_PARAM_BYTES; i++) {
        const cw_ptx_variable *each = &declared->items[i];
        const uint64_t alignment = cw_ptx_alignment_of(&each->type);
        const uint64_t offset = end + (alignment - (base + end) % alignment) % alignment;
        params[i] = (cw_param){(uint32_t)(each->size ? offset : data_end), (uint32_t)each->size};
        end = offset + each->size;
        data_end = params[i].offset + each->size;
    }
    return end;
}

typedef struct reader {
    cw_code *code;
    uint32_t sm;
    const char **names;      /* of the module's symbols, in the code's arena */
    size_t *use_counts;      /* of those symbols, or NULL until they are needed */
    cw_ptx_variables params; /* of the present kernel */
} reader;

static cw_linkage linkage_of(const cw_ptx_symbol *symbol) {
    return symbol->linkage == CW_PTX_VISIBLE ? CW_LINKAGE_GLOBAL
           : symbol->linkage == CW_PTX_WEAK  ? CW_LINKAGE_WEAK
                                             : CW_LINKAGE_LOCAL;
}

static cw_status add_kernel(reader *in, const cw_ptx_function *function) {
    cw_code *code = in->code;
    in->params.count = 0;
    CW_TRY(cw_ptx_read_kernel_params(function, &in->params));
    cw_param *params = cw_arena_alloc(&code->arena, in->params.count, sizeof *params);
    if (!params)
        return CW_E_NO_MEMORY;
    cw_code_kernel kernel = {.symbol = in->names[function->symbol],
                             .params = params,
                             .param_count = (uint32_t)in->params.count,
                             .linkage = linkage_of(&code->ptx.symbols.items[function->symbol]),
                             .grid_counts_clusters = function->blocks_are_clusters};
    const uint64_t base = bank_base(in->sm, place_params(&in->params, 0, params));
    if (place_params(&in->params, base, params) > CW_MAX_PARAM_BYTES)
        return cw_fail(CW_E_LIMIT, "line %" PRIu32 ": the parameters of %s take over %d bytes",
                       function->params.line, kernel.symbol, CW_MAX_PARAM_BYTES);
    cw_record_max_threads(&kernel, function->max_block);
    memcpy(kernel.required_block, function->required_block, sizeof kernel.required_block);
    memcpy(kernel.cluster, function->cluster, sizeof kernel.cluster);
    return cw_vec_push(&code->kernels, kernel);
}

/* ---- Variables and linkage ---- */

/* A host cannot reach shared or local memory. */
static bool is_reachable(const cw_ptx_variable *variable) {
    return variable->type.space == CW_PTX_CONST || variable->type.space == CW_PTX_GLOBAL;
}

static cw_status add_variable(reader *in, const cw_ptx_variable *variable) {
    const cw_ptx_module *module = &in->code->ptx;
    if (variable->is_extern || !is_reachable(variable) || !variable->type.scalar.value)
        return CW_OK;
    const cw_ptx_symbol *symbol =
        cw_ptx_find_symbol(module, variable->name.text, variable->name.length);
    return cw_record_variable(
        in->code,
        (cw_code_variable){
            .symbol = in->names[symbol - module->symbols.items],
            .size = variable->size,
            .initial =
                variable->initial_size ? module->data.items + variable->initial_offset : NULL,
            .initial_size = variable->initial_size,
            .space = variable->type.managed                 ? CW_SPACE_MANAGED
                     : variable->type.space == CW_PTX_CONST ? CW_SPACE_CONSTANT
                                                            : CW_SPACE_GLOBAL,
            .linkage = linkage_of(symbol),
            .relocated = variable->relocated,
        });
}

/* Compilers declare more than they use, and the linker only looks for what is used. An .extern
 * array in shared memory that has no size is dynamic shared memory, which no unit defines. */
static cw_status add_linkage(reader *in, size_t index) {
    const cw_ptx_module *module = &in->code->ptx;
    const cw_ptx_symbol *symbol = &module->symbols.items[index];
    if (symbol->defined)
        return cw_record_export(in->code, in->names[index], linkage_of(symbol));
    const cw_ptx_variable *variable =
        symbol->kind == CW_PTX_SYMBOL_VARIABLE ? &module->variables.items[symbol->index] : NULL;
    const bool is_shared = variable && variable->type.space == CW_PTX_SHARED && variable->size;
    if (!symbol->external || (variable && !is_reachable(variable) && !is_shared))
        return CW_OK;
    if (!in->use_counts)
        CW_TRY(cw_ptx_count_uses(module, true, &in->use_counts));
    if (in->use_counts[index] <= symbol->declarations)
        return CW_OK;
    if (is_shared)
        return cw_vec_push(&in->code->shared_imports, in->names[index]);
    return cw_record_import(in->code, in->names[index]);
}

/* ---- Modules ---- */

static cw_status read_module(reader *in) {
    cw_code *code = in->code;
    const cw_ptx_module *module = &code->ptx;
    CW_TRY(cw_ptx_parse_module(code->bytes, &code->ptx));
    in->names = calloc(module->symbols.count + 1, sizeof *in->names);
    if (!in->names)
        return cw_fail_memory();
    for (size_t i = 0; i < module->symbols.count; i++) {
        const cw_ptx_token name = module->symbols.items[i].name;
        CW_TRY_AT(cw_record_symbol(code, name.text, name.length, &in->names[i]), "line %" PRIu32,
                  name.line);
        CW_TRY(add_linkage(in, i));
    }
    for (size_t i = 0; i < module->functions.count; i++)
        if (module->functions.items[i].is_kernel)
            CW_TRY(add_kernel(in, &module->functions.items[i]));
    for (size_t i = 0; i < module->variables.count; i++)
        CW_TRY(add_variable(in, &module->variables.items[i]));
    code->ptx_version = module->header.version;
    code->symbol_count = module->declaration_count;
    code->relocatable |= code->imports.count > 0;
    return CW_OK;
}

cw_status cw_ptx_read(cw_code *code, uint32_t sm) {
    CW_TRY(cw_ptx_normalize(code->bytes, &code->size));
    code->size++;
    reader in = {.code = code, .sm = sm};
    const cw_status status = read_module(&in);
    free((void *)in.names);
    free(in.use_counts);
    cw_vec_free(&in.params);
    make_ascii(code->bytes); /* after reading, so that a message can name such a character */
    return status;
}

cw_status cw_ptx_identify(const char *text, cw_target *out) {
    cw_ptx_header header;
    CW_TRY(cw_ptx_parse_header(text, &header));
    const size_t size = strlen(text);
    *out = (cw_target){.format = CW_FORMAT_PTX,
                       .sm = header.target.sm,
                       .reach = header.target.suffix == 'a'   ? CW_REACH_EXACT
                                : header.target.suffix == 'f' ? CW_REACH_FAMILY
                                                              : CW_REACH_PLAIN,
                       .stored = {(const uint8_t *)text, size},
                       .size = size};
    return CW_OK;
}

cw_status cw_ptx_commit(cw_code *code) {
    char *text;
    size_t size;
    CW_TRY(cw_ptx_print_module(&code->ptx, &text, &size));
    cw_code_drop_bytes(code);
    code->bytes = text;
    code->size = size;
    return CW_OK;
}
