/* What a module needs around its rewritten bodies: longer lists of parameters, the functions that
 * the checks call, and a table of its variables. */
#include "ptx/contain/support_texts.h"
#include "ptx/contain/writer.h"
#include "ptx/summary/analyzer.h"

#include <inttypes.h>

static bool is_defined(const cw_ptx_containment *containment, size_t module,
                       const cw_ptx_symbol *symbol) {
    const cw_ptx_kernel all = {.modules = (const cw_ptx_module *const *)containment->modules,
                               .module_count = containment->module_count};
    return cw_ptx_next_definition(&all, (uint32_t)module, symbol, &(uint32_t){0});
}

cw_ptx_call_kind cw_ptx_classify_call(const cw_ptx_checker *c, const cw_ptx_statement *call) {
    const cw_ptx_operand *callee = cw_ptx_callee(call);
    const cw_ptx_token name = cw_ptx_name_of(&c->body, callee);
    if (callee->kind == CW_PTX_REGISTER)
        return CW_PTX_CALLS_POINTER;

    /* With -G, nvcc defines the second, to call the first. */
    if (cw_ptx_token_among(name, "__assertfail __assert_fail"))
        return CW_PTX_CALLS_ASSERT;
    if (callee->kind == CW_PTX_SYMBOL &&
        is_defined(c->containment, c->module, &c->body.module->symbols.items[callee->index]))
        return CW_PTX_CALLS_FUNCTION;
    return cw_ptx_token_is(name, "vprintf") ? CW_PTX_CALLS_PRINTF : CW_PTX_CALLS_OTHER;
}

/* ---- Parameters ---- */

static bool has_list(cw_ptx_token params) {
    return params.length && *params.text == '(';
}

static bool has_items(cw_ptx_token params) {
    return has_list(params) && !cw_ptx_token_is(cw_ptx_lexer_start(params.text + 1, 0).token, ")");
}

/* It comes first, so that a function finds it whatever else it is passed. */
cw_ptx_insertion cw_ptx_frame_parameter(cw_ptx_token params, bool is_named) {
    static char *const texts[2][3] = {
        {" (.param .b64 _) ", ".param .b64 _", ".param .b64 _, "},
        {" (.param .b64 $cwc_caller) ", ".param .b64 $cwc_caller", ".param .b64 $cwc_caller, "}};
    return (cw_ptx_insertion){params.text + has_list(params),
                              texts[is_named][has_list(params) + has_items(params)]};
}

static cw_status insert(cw_ptx_module *module, const char *before, cw_ptx_printer *text) {
    cw_ptx_insertion insertion = {before, NULL};
    const cw_status status = cw_vec_reserve(&module->insertions, 1);
    text->status = status == CW_OK ? text->status : status;
    CW_TRY(cw_ptx_finish_printing(text, &insertion.text));
    cw_vec_put(&module->insertions, insertion);
    return CW_OK;
}

/* A kernel that is observed must fit every block that it did before. */
static cw_status extend_kernel(const cw_ptx_containment *containment, size_t index,
                               const cw_ptx_signature *signature) {
    cw_ptx_module *module = containment->modules[index];
    const cw_ptx_symbol *symbol = &module->symbols.items[signature->symbol];
    const cw_ptx_checked_kernel *kernel =
        symbol->defined ? containment->kernels[index][symbol->index] : NULL;
    if (!kernel || kernel->refusal)
        return CW_OK;
    const cw_ptx_function *function = &module->functions.items[symbol->index];
    const cw_ptx_token params = signature->params;
    cw_ptx_printer text = {0};
    cw_ptx_print(&text, "%s.param .align 8 .b8 $cwc_args[%zu]%s",
                 has_items(params)  ? ", "
                 : has_list(params) ? ""
                                    : "(",
                 sizeof(cw_ptx_containment_args) +
                     kernel->pointer_count * sizeof(cw_ptx_pointer_limits),
                 has_list(params) ? "" : ") ");
    CW_TRY(insert(module, params.text + params.length - has_list(params), &text));
    if (kernel->is_contained || params.text != function->params.text || *function->max_block ||
        *function->required_block)
        return CW_OK;
    text = (cw_ptx_printer){0};
    cw_ptx_print(&text, " .maxnreg 64 ");
    return insert(module, function->body.text, &text);
}

static cw_status extend_signatures(const cw_ptx_containment *containment, size_t index) {
    cw_ptx_module *module = containment->modules[index];
    for (const cw_ptx_signature *each = module->signatures.items;
         each < cw_vec_end(&module->signatures); each++) {
        if (each->is_kernel) {
            CW_TRY(extend_kernel(containment, index, each));
        } else if (!containment->only_observes &&
                   is_defined(containment, index, &module->symbols.items[each->symbol])) {
            const cw_ptx_insertion more = cw_ptx_frame_parameter(each->params, true);
            cw_ptx_printer text = {0};
            cw_ptx_print(&text, "%s", more.text);
            CW_TRY(insert(module, more.before, &text));
        }
    }
    return CW_OK;
}

/* ---- What the checks use ---- */

/* The declaration that a function's text starts with, on one line. */
static void put_declaration(cw_ptx_printer *out, const char *function) {
    for (const char *at = strstr(function, ".func"); *at != '{'; at++)
        cw_ptx_print(out, "%c", *at == '\n' ? ' ' : *at);
    cw_ptx_print(out, "; ");
}

/* A thread that is stopped must not leave work behind. Nothing waits for a bulk copy into shared
 * memory but its barrier, which may never be completed now, so the copy is given time. */
static void put_finish(cw_ptx_printer *out, const cw_ptx_module *module) {
    static const struct {
        const char *if_used;
        const char *wait;
    } waits[] = {
        {"cp.async.c", "cp.async.wait_all;"},
        {".async.bulk",
         "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0; nanosleep.u32 200000;"},
        {"griddepcontrol.wait", "griddepcontrol.wait;"},
    };
    cw_ptx_print(out, ".func $cwc_finish() { ");
    for (size_t i = 0; i < CW_COUNT_OF(waits); i++)
        if (module->header.target.sm >= (i ? 90 : 80) && strstr(module->text, waits[i].if_used))
            cw_ptx_print(out, "%s ", waits[i].wait);
    cw_ptx_print(out, "ret; } ");
}

static void put_region(cw_ptx_printer *out, const char *conversion, cw_ptx_token name,
                       uint64_t size, uint64_t permits_and_tag) {
    cw_ptx_print(out, ",\n%s%.*s%s, %" PRIu64 ", 0x%" PRIx64, conversion, (int)name.length,
                 name.text, *conversion ? ")" : "", size, permits_and_tag);
}

static cw_status put_function(cw_ptx_printer *out, const cw_ptx_module *module,
                              const cw_ptx_function *function) {
    cw_ptx_variables params = {0};
    cw_status status = cw_ptx_read_params(function->results, false, &params);
    const size_t results = params.count;
    if (status == CW_OK)
        status = cw_ptx_read_params(function->params, false, &params);
    put_region(out, "", module->symbols.items[function->symbol].name, 1,
               cw_ptx_permits_of_function(results, params.count - results));
    cw_vec_free(&params);
    return status == CW_E_NO_MEMORY ? status : CW_OK;
}

/* It has the form of a frame, and leads to that of the next module. A function whose address is
 * taken is a region of one byte. */
static cw_status put_table(cw_ptx_printer *out, const cw_ptx_containment *containment, size_t index,
                           const bool *is_taken) {
    const cw_ptx_module *module = containment->modules[index];
    cw_ptx_printer regions = {0};
    size_t count = 0;
    cw_status status = CW_OK;
    for (const cw_ptx_symbol *symbol = module->symbols.items;
         status == CW_OK && symbol < cw_vec_end(&module->symbols); symbol++) {
        if (symbol->defined && symbol->kind == CW_PTX_SYMBOL_FUNCTION && is_taken[symbol->index]) {
            status = put_function(&regions, module, &module->functions.items[symbol->index]);
            count++;
        }
        if (!symbol->defined || symbol->kind != CW_PTX_SYMBOL_VARIABLE)
            continue;
        const cw_ptx_variable *variable = &module->variables.items[symbol->index];
        const cw_ptx_space space = variable->type.space;
        if ((space != CW_PTX_GLOBAL && space != CW_PTX_CONST) || !variable->size ||
            variable->type.managed)
            continue;
        uint32_t tag = 0;
        status = cw_ptx_tag_memory(containment->sites, space, symbol->name, &tag);
        put_region(&regions, "generic(", symbol->name, variable->size,
                   (uint64_t)tag << 32 | cw_ptx_permits_of_variable(variable, space));
        count++;
    }
    char *text = NULL;
    regions.status = status == CW_OK ? regions.status : status;
    CW_TRY(cw_ptx_finish_printing(&regions, &text));
    const bool has_next = index + 1 < containment->module_count;
    if (has_next)
        cw_ptx_print(out, ".extern .global .align 8 .u64 $cwc_variables_%zu[];\n", index + 1);
    cw_ptx_print(out, ".visible .global .align 8 .u64 $cwc_variables_%zu[] = {0, ", index);
    cw_ptx_print(out, has_next ? "generic($cwc_variables_%zu)" : "%zu", has_next ? index + 1 : 0);
    cw_ptx_print(out, ", %zu%s};\n", count, text);
    free(text);
    return CW_OK;
}

/* A variable cannot be declared ahead of its definition, as a function can. */
static const char first_table[] = ".func (.reg .b64 %table) $cwc_first_table()\n"
                                  "{ cvta.global.u64 %table, $cwc_variables_0; ret; }\n";

static cw_status add_declarations(cw_ptx_module *module, bool has_frames) {
    cw_ptx_printer text = {0};
    put_declaration(&text, CW_PTX_OF_REPORT);
    put_finish(&text, module);
    if (has_frames) {
        put_declaration(&text, CW_PTX_OF_SEARCH);
        put_declaration(&text, first_table);
        cw_ptx_print(&text, ".extern .shared .align 4 .b8 $cwc_shared[]; ");
    }
    return insert(module, module->signatures.items->start, &text);
}

cw_status cw_ptx_add_support(const cw_ptx_containment *containment, size_t index,
                             const bool *is_taken, bool has_frames) {
    cw_ptx_module *module = containment->modules[index];
    if (module->functions.count)
        CW_TRY(add_declarations(module, has_frames));
    CW_TRY(extend_signatures(containment, index));

    cw_ptx_printer text = {0};
    cw_ptx_print(&text, "\n%s", CW_PTX_OF_REPORT);
    if (has_frames) {
        const cw_status status = put_table(&text, containment, index, is_taken);
        text.status = status == CW_OK ? text.status : status;
        cw_ptx_print(&text, "%s%s%s",
                     index ? ".extern .global .align 8 .u64 $cwc_variables_0[];\n" : "",
                     first_table, CW_PTX_OF_SEARCH);
    }
    return insert(module, module->text + strlen(module->text), &text);
}
