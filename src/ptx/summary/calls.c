/* Calls. Each chain of calls has a frame of its own, as if the callee were inlined, so that one
 * caller's pointers do not come back to another. A recursive call uses the frame that is already in
 * the chain, and once there are many frames, all further calls of a function share one. */
#include "ptx/summary/analyzer.h"
#include "ptx/summary/prepare.h"

typedef cw_analyzer analyzer;

enum {
    MOST_PARSED_BYTES = 32 << 20,
    MOST_INLINED_STATEMENTS = 1 << 19,
    MOST_DEPTH = 128,
    STEPS_PER_STATEMENT = 16,
    MOST_NAME_LENGTH = 200 /* in a message */
};

static int shown_length(cw_ptx_token name) {
    return name.length < MOST_NAME_LENGTH ? (int)name.length : MOST_NAME_LENGTH;
}

/* ---- Functions and frames ---- */

/* A parameter in a register that no instruction names is left without an operand. */
static void list_formals(analyzer *a, cw_callee *callee) {
    const cw_ptx_body *body = &callee->body;
    const size_t count = body->result_count + body->param_count;
    callee->formals = cw_analyzer_allocate(a, count + 1, sizeof *callee->formals);
    for (uint32_t i = 0; callee->formals && i < count; i++)
        if (body->variables.items[i].type.space != CW_PTX_REG)
            callee->formals[i] = (cw_ptx_operand){.kind = CW_PTX_VARIABLE, .index = i};
    for (uint32_t i = 0; callee->formals && i < body->registers.count; i++)
        if (body->registers.items[i].variable < count)
            callee->formals[body->registers.items[i].variable] =
                (cw_ptx_operand){.kind = CW_PTX_REGISTER, .index = i};
}

static cw_status prepare(analyzer *a, cw_ptx_body *body) {
    CW_TRY(cw_ptx_split_local_depot(body));
    CW_TRY(cw_ptx_unroll_copies(body));
    a->pool.steps += STEPS_PER_STATEMENT * body->statements.count;
    return cw_ptx_split_live_ranges(body);
}

static void parse(analyzer *a, const cw_ptx_function *function, cw_callee *callee) {
    const cw_ptx_module *module = a->kernel->modules[callee->module];
    const cw_ptx_token name = module->symbols.items[function->symbol].name;
    a->parsed_size += function->body.length;
    bool parsed = false;
    if (a->parsed_size > MOST_PARSED_BYTES)
        (void)cw_analyzer_check(a, CW_E_LIMIT);
    else if (cw_analyzer_check(a, cw_ptx_parse_body(module, function, &callee->body, &parsed)) &&
             !parsed)
        cw_analyzer_set_unreadable(a, "the PTX of %.*s cannot be parsed (%s)", shown_length(name),
                                   name.text, cw_last_error());
    if (parsed && cw_analyzer_check(a, prepare(a, &callee->body)))
        list_formals(a, callee);
}

/* NULL if it cannot be read. */
static cw_callee *find_callee(analyzer *a, uint32_t module, const cw_ptx_function *function) {
    const cw_analyzer_key key = {.first = function};
    cw_callee *callee = cw_analyzer_find(a, key);
    if (!callee) {
        callee = cw_analyzer_allocate(a, 1, sizeof *callee);
        if (!callee || !cw_analyzer_check(a, cw_vec_push(&a->callees, callee)))
            return NULL;
        cw_analyzer_remember(a, key, callee);
        callee->module = module;
        parse(a, function, callee);
    }
    return callee->formals ? callee : NULL;
}

static cw_frame *new_frame(analyzer *a, cw_callee *callee, cw_frame *caller) {
    const cw_ptx_body *body = &callee->body;
    cw_frame *frame = cw_analyzer_allocate(a, 1, sizeof *frame);
    cw_provenance *values = cw_analyzer_allocate(
        a, body->registers.count + body->variables.count + 1, sizeof(cw_provenance));
    if (!frame || !values)
        return NULL;
    a->frame_size += body->statements.count + 1;
    *frame = (cw_frame){.callee = callee,
                        .caller = caller,
                        .registers = values,
                        .variables = values + body->registers.count};
    return frame;
}

static cw_frame *choose_frame(analyzer *a, cw_frame *caller, cw_callee *callee) {
    for (cw_frame *each = caller; each; each = each->caller, a->pool.steps++)
        if (each->callee == callee) {
            a->out->is_recursive = true;
            return each;
        }
    if (a->frame_size < MOST_INLINED_STATEMENTS)
        return new_frame(a, callee, caller);
    if (!callee->shared_frame)
        callee->shared_frame = new_frame(a, callee, NULL);
    return callee->shared_frame;
}

static cw_frame *find_frame(analyzer *a, cw_frame *caller, const cw_ptx_statement *call,
                            cw_callee *callee) {
    const cw_analyzer_key key = {caller, call, (uintptr_t)callee};
    cw_frame *frame = cw_analyzer_find(a, key);
    if (!frame && (frame = choose_frame(a, caller, callee)))
        cw_analyzer_remember(a, key, frame);
    return frame;
}

cw_frame *cw_analyzer_enter_kernel(analyzer *a) {
    cw_callee *kernel = find_callee(a, (uint32_t)a->kernel->module, a->kernel->function);
    return kernel ? new_frame(a, kernel, NULL) : NULL;
}

/* ---- Arguments and results ---- */

static const cw_ptx_operand *list_at(const cw_ptx_statement *call, size_t position) {
    static const cw_ptx_operand empty = {.kind = CW_PTX_LIST};
    const cw_ptx_operand *list = cw_ptx_operand_at(call, position);
    return list->kind == CW_PTX_LIST ? list : &empty;
}

const cw_ptx_operand *cw_ptx_call_results(const cw_ptx_statement *call) {
    return list_at(call, 0);
}

const cw_ptx_operand *cw_ptx_call_arguments(const cw_ptx_statement *call) {
    return list_at(call, cw_ptx_operand_at(call, 0)->kind == CW_PTX_LIST ? 2 : 1);
}

static bool is_param(const cw_frame *frame, const cw_ptx_operand *operand) {
    return operand->kind == CW_PTX_VARIABLE &&
           frame->callee->body.variables.items[operand->index].type.space == CW_PTX_PARAM;
}

static cw_transfer whole_param(analyzer *a, cw_frame *frame, const cw_ptx_operand *operand) {
    const uint64_t size = frame->callee->body.variables.items[operand->index].size;
    const cw_provenance address = cw_analyzer_address_of_variable(a, frame, operand->index);
    if (size && size <= CW_WORD)
        return (cw_transfer){address, CW_PTX_PARAM, (uint32_t)size, false};
    return (cw_transfer){cw_provenance_blur(&a->pool, address), CW_PTX_PARAM, CW_WORD, false};
}

cw_provenance cw_analyzer_read_argument(analyzer *a, cw_frame *frame,
                                        const cw_ptx_operand *operand) {
    return is_param(frame, operand) ? cw_analyzer_load(a, whole_param(a, frame, operand))
                                    : cw_analyzer_read(a, frame, operand);
}

void cw_analyzer_write_argument(analyzer *a, cw_frame *frame, const cw_ptx_operand *operand,
                                cw_provenance value) {
    if (is_param(frame, operand))
        cw_analyzer_store(a, whole_param(a, frame, operand), value);
    else
        cw_analyzer_write(a, frame, operand, value);
}

static cw_origin *local_param(analyzer *a, cw_frame *frame, const cw_ptx_operand *operand) {
    if (!is_param(frame, operand))
        return NULL;
    const cw_provenance address = cw_analyzer_address_of_variable(a, frame, operand->index);
    cw_origin *origin = address->count ? cw_analyzer_origin(a, *address->terms) : NULL;
    return origin && origin->kind == CW_ORIGIN_LOCAL ? origin : NULL;
}

static void pass(analyzer *a, cw_frame *source, const cw_ptx_operand *from, cw_frame *target,
                 const cw_ptx_operand *to) {
    const cw_origin *from_param = local_param(a, source, from);
    cw_origin *to_param = local_param(a, target, to);
    a->pool.steps++;
    if (!cw_analyzer_check(a, CW_OK))
        return;
    if (from_param && to_param)
        cw_analyzer_copy_cells(a, to_param, from_param);
    else
        cw_analyzer_write_argument(a, target, to, cw_analyzer_read_argument(a, source, from));
}

/* ---- Calls ---- */

/* Whether the call has as many results and arguments as the function. A variadic function's last
 * argument may be left out. */
static bool fits(const cw_ptx_statement *call, const cw_ptx_body *callee) {
    const size_t given = cw_ptx_call_arguments(call)->index;
    return !callee->function->is_kernel &&
           cw_ptx_call_results(call)->index == callee->result_count &&
           given <= callee->param_count && given + 1 >= callee->param_count;
}

static void call_unread(analyzer *a, cw_frame *frame, const cw_ptx_statement *call) {
    const cw_ptx_operand *results = cw_ptx_call_results(call);
    for (uint32_t i = 1; i <= results->index; i++)
        cw_analyzer_write_argument(a, frame, results + i, cw_analyzer_unknown(a, CW_WORD));
}

static void call_function(analyzer *a, cw_frame *caller, const cw_ptx_statement *call,
                          uint32_t module, const cw_ptx_function *function) {
    cw_callee *callee = find_callee(a, module, function);
    if (callee && !fits(call, &callee->body)) {
        cw_analyzer_set_unreadable(
            a, "the call on line %u of its PTX does not match the function's parameters",
            call->line);
        callee = NULL;
    }
    cw_frame *frame = callee ? find_frame(a, caller, call, callee) : NULL;
    if (!frame || (a->depth == MOST_DEPTH && !cw_analyzer_check(a, CW_E_LIMIT))) {
        call_unread(a, caller, call);
        return;
    }
    const cw_ptx_operand *results = cw_ptx_call_results(call);
    const cw_ptx_operand *arguments = cw_ptx_call_arguments(call);
    for (uint32_t i = 0; i < arguments->index; i++)
        pass(a, caller, arguments + 1 + i, frame, &callee->formals[results->index + i]);
    a->depth++;
    cw_analyzer_run(a, frame);
    a->depth--;
    a->line = call->line;
    for (uint32_t i = 0; i < results->index; i++)
        pass(a, frame, &callee->formals[i], caller, results + 1 + i);
}

const cw_ptx_function *cw_ptx_function_of(const cw_ptx_module *module,
                                          const cw_ptx_symbol *symbol) {
    if (symbol->kind == CW_PTX_SYMBOL_ALIAS && symbol->index != SIZE_MAX)
        symbol = &module->symbols.items[symbol->index];
    return symbol->kind == CW_PTX_SYMBOL_FUNCTION && symbol->defined
               ? &module->functions.items[symbol->index]
               : NULL;
}

static void call_symbol(analyzer *a, cw_frame *frame, const cw_ptx_statement *call, uint32_t module,
                        const cw_ptx_symbol *symbol) {
    const cw_ptx_function *function = NULL;
    const cw_ptx_symbol *each;
    a->out->uses_device_runtime |= !symbol->defined && cw_ptx_needs_device_runtime(symbol->name);
    for (uint32_t next = 0; !cw_ptx_is_device_launch(symbol->name) &&
                            (each = cw_ptx_next_definition(a->kernel, module, symbol, &next));) {
        a->pool.steps += a->kernel->module_count;
        function = cw_ptx_function_of(a->kernel->modules[next - 1], each);
        if (!function)
            break;
        call_function(a, frame, call, next - 1, function);
    }
    if (function)
        return;
    if (cw_ptx_is_builtin(symbol->name)) {
        cw_analyzer_call_builtin(a, frame, call, symbol->name);
        return;
    }
    cw_analyzer_set_unreadable(a, "it calls %.*s, which has no PTX", shown_length(symbol->name),
                               symbol->name.text);
    call_unread(a, frame, call);
}

static void call_any(analyzer *a, cw_frame *frame, const cw_ptx_statement *call) {
    const cw_call_target *each = cw_analyzer_list_targets(a, &frame->callee->body, call);
    if (!each && cw_analyzer_check(a, CW_OK)) {
        cw_analyzer_set_unreadable(a, "line %u of its PTX calls an unknown function", call->line);
        call_unread(a, frame, call);
    }
    for (; each && cw_analyzer_check(a, CW_OK); each = each->next)
        call_symbol(a, frame, call, each->module, each->symbol);
}

static bool is_function(const analyzer *a, cw_provenance address) {
    for (uint32_t i = 0; i < address->count; i++)
        if (!cw_term_is_address(address->terms[i]) ||
            cw_analyzer_origin(a, address->terms[i])->kind != CW_ORIGIN_FUNCTION)
            return false;
    return address->count && !(address->flags & CW_MAY_BE_INTEGER);
}

void cw_analyzer_call(analyzer *a, cw_frame *frame, const cw_ptx_statement *call) {
    const cw_provenance address = cw_analyzer_read(a, frame, cw_ptx_callee(call));
    if (!address)
        return;
    if (!is_function(a, address)) {
        if (address->count || address->flags & CW_MAY_BE_INTEGER || cw_analyzer_require(a, NULL))
            call_any(a, frame, call);
        return;
    }
    for (uint32_t i = 0; i < address->count; i++) {
        const cw_origin *origin = cw_analyzer_origin(a, address->terms[i]);
        call_symbol(a, frame, call, origin->module, origin->function);
    }
}
