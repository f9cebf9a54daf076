/* The functions that a call may reach through a pointer of unknown origin: those with its prototype
 * whose address is taken anywhere in the linked modules. */
#include "ptx/summary/analyzer.h"

typedef cw_analyzer analyzer;

/* ---- Functions whose address is taken ---- */

static void add_target(analyzer *a, cw_call_target *list, uint32_t module,
                       const cw_ptx_symbol *symbol) {
    cw_call_target *added = cw_analyzer_allocate(a, 1, sizeof *added);
    if (!added)
        return;
    *added = (cw_call_target){list->next, module, symbol};
    list->next = added;
}

/* Marks the symbols that the text names outside a call. */
static void mark_names(analyzer *a, const cw_ptx_module *module, cw_ptx_token text, bool *marks) {
    a->pool.steps += text.length / 8;
    if (!cw_analyzer_check(a, CW_OK))
        return;
    bool is_in_call = false;
    cw_ptx_lexer lexer = cw_ptx_lexer_start(text.text, text.line);
    while (lexer.token.text < text.text + text.length) {
        const cw_ptx_token token = cw_ptx_take(&lexer);
        size_t index;
        if (token.kind != CW_PTX_TOKEN_NAME)
            is_in_call &= *token.text != ';';
        else if (cw_ptx_token_is(token, "call"))
            is_in_call = true;
        else if (!is_in_call && *token.text != '%' &&
                 cw_map_get(&module->symbols_by_name, token.text, token.length, &index))
            marks[index] = true;
    }
}

/* A function without PTX is listed in any case, since it may take addresses itself. */
static bool has_no_ptx(analyzer *a, uint32_t module, const cw_ptx_symbol *symbol) {
    uint32_t next = 0;
    a->pool.steps += a->kernel->module_count;
    return !cw_ptx_next_definition(a->kernel, module, symbol, &next) &&
           !cw_ptx_is_builtin(symbol->name);
}

static void list_taken_in(analyzer *a, uint32_t index, cw_call_target *list) {
    const cw_ptx_module *module = a->kernel->modules[index];
    bool *marks = cw_analyzer_allocate(a, module->symbols.count, sizeof *marks);
    if (!marks)
        return;
    for (size_t i = 0; i < module->functions.count; i++)
        mark_names(a, module, module->functions.items[i].body, marks);
    for (size_t i = 0; i < module->variables.count; i++)
        if (module->variables.items[i].relocated)
            mark_names(a, module, module->variables.items[i].initializer, marks);
    for (size_t i = 0; i < module->symbols.count && cw_analyzer_check(a, CW_OK); i++) {
        const cw_ptx_symbol *each = &module->symbols.items[i];
        if (each->kind != CW_PTX_SYMBOL_VARIABLE && (marks[i] || has_no_ptx(a, index, each)))
            add_target(a, list, index, each);
    }
}

/* ---- Prototypes ---- */

static bool sizes_agree(const cw_ptx_body *body, const cw_ptx_operand *list,
                        const cw_ptx_variables *formals) {
    if (list->index != formals->count) /* the variable arguments may be left out */
        return list->index + 1 == formals->count && !formals->items[list->index].size;
    for (uint32_t i = 0; i < list->index; i++)
        if (list[1 + i].kind == CW_PTX_VARIABLE && formals->items[i].size &&
            body->variables.items[list[1 + i].index].size != formals->items[i].size)
            return false;
    return true;
}

/* A list that is malformed agrees, so that parsing the function reports it. */
static bool list_agrees(analyzer *a, const cw_ptx_body *body, const cw_ptx_operand *list,
                        cw_ptx_token declared) {
    cw_ptx_variables formals = {0};
    const cw_status status = cw_ptx_read_params(declared, false, &formals);
    const bool agrees = status != CW_OK || sizes_agree(body, list, &formals);
    cw_vec_free(&formals);
    a->pool.steps += declared.length;
    return cw_analyzer_check(a, status == CW_E_NO_MEMORY ? status : CW_OK) && agrees;
}

static bool may_reach(analyzer *a, const cw_ptx_body *body, const cw_ptx_statement *call,
                      const cw_call_target *target) {
    uint32_t next = 0;
    const cw_ptx_symbol *definition =
        cw_ptx_next_definition(a->kernel, target->module, target->symbol, &next);
    a->pool.steps += a->kernel->module_count;
    const cw_ptx_function *function =
        definition ? cw_ptx_function_of(a->kernel->modules[next - 1], definition) : NULL;
    return !function || (!function->is_kernel &&
                         list_agrees(a, body, cw_ptx_call_results(call), function->results) &&
                         list_agrees(a, body, cw_ptx_call_arguments(call), function->params));
}

const cw_call_target *cw_analyzer_list_targets(analyzer *a, const cw_ptx_body *body,
                                               const cw_ptx_statement *call) {
    const cw_analyzer_key key = {.first = call};
    cw_call_target *list = cw_analyzer_find(a, key);
    if (list || !(list = cw_analyzer_allocate(a, 1, sizeof *list)))
        return list ? list->next : NULL;
    cw_analyzer_remember(a, key, list);
    for (; a->searched_modules < a->kernel->module_count; a->searched_modules++)
        list_taken_in(a, a->searched_modules, &a->taken_functions);
    for (const cw_call_target *each = a->taken_functions.next; each && a->pool.status == CW_OK;
         each = each->next)
        if (may_reach(a, body, call, each))
            add_target(a, list, each->module, each->symbol);
    return list->next;
}
