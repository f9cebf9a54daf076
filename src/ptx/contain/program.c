/* Containment of all the functions that are compiled together. It reads each once, to follow the
 * calls between them, and then again to write it. */
#include "names/demangle.h"
#include "ptx/contain/writer.h"
#include "ptx/summary/analyzer.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

typedef cw_ptx_checker checker;

enum { DEEPEST_CALLS = 256 };

typedef struct node {
    size_t module;
    cw_ptx_function *function;
    CW_VEC(struct node *) callees;
    const char *refusal;
    cw_ptx_role role;
    bool prints;
    bool names_shared;
    bool reads_workspace;
    enum { NOT_VISITED, ON_PATH, VISITED } visit;
    uint64_t frame;         /* the most stack that it may take */
    uint64_t stack;         /* likewise with its callees, as far as those that check the stack */
    uint64_t variables;     /* the part of `frame` that is local variables */
    uint64_t all_variables; /* with those of its callees, short of any recursion */
    size_t most_pointers;
    CW_VEC(cw_ptx_pointer) textures;
} node;

typedef struct program {
    cw_ptx_containment *containment;
    node *nodes;
    size_t count;
    size_t *first;   /* for each module, its first node */
    bool *is_taken;  /* for each node: a pointer may be to it */
    size_t *uses;    /* for each symbol of the present module, besides declarations and calls */
    node pointers;   /* calls each that is taken */
    bool has_frames; /* some function has one */
    cw_arena arena;
} program;

/* ---- Refusals ---- */

static cw_status name_function(cw_arena *arena, const cw_ptx_module *module,
                               const cw_ptx_function *function, const char **out) {
    const cw_ptx_token name = module->symbols.items[function->symbol].name;
    const char *symbol = cw_arena_text(arena, name.text, name.length);
    if (!symbol)
        return CW_E_NO_MEMORY;
    cw_spelling spelling;
    CW_TRY(cw_demangle(symbol, arena, &spelling));
    *out = spelling.name;
    return CW_OK;
}

/* Keeps the first reason. */
CW_PRINTF(3) static cw_status refuse(program *p, node *n, const char *format, ...) {
    if (n->refusal)
        return CW_OK;
    char text[1024];
    size_t length = 0;
    if (!n->function->is_kernel) {
        const char *name;
        CW_TRY(name_function(&p->arena, p->containment->modules[n->module], n->function, &name));
        length = (size_t)snprintf(text, sizeof text, "it may call %.200s, in which ", name);
    }
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text + length, sizeof text - length, format, arguments);
    va_end(arguments);
    n->refusal = cw_arena_string(&p->containment->sites->arena, text);
    return n->refusal ? CW_OK : CW_E_NO_MEMORY;
}

static cw_status refuse_statement(program *p, node *n, const checker *c, size_t at,
                                  const char *reason) {
    const cw_ptx_statement *each = &c->body.statements.items[at];
    const cw_ptx_place place = c->places[at];
    const char *opcode = cw_ptx_opcode_describe(each->opcode)->name;
    cw_ptx_token name = {.text = opcode, .length = strlen(opcode)};
    if (each->opcode == CW_PTX_OP_UNKNOWN)
        name =
            (cw_ptx_token){.text = each->text.text, .length = strcspn(each->text.text, " \t\n;")};
    if (each->opcode == CW_PTX_OP_CALL)
        name = cw_ptx_name_of(&c->body, cw_ptx_callee(each));
    if (each->kind == CW_PTX_DECLARATION)
        name = c->body.variables.items[each->index].name;
    const char *kind = each->opcode == CW_PTX_OP_CALL ? "call of"
                       : each->opcode                 ? "instruction"
                                                      : "variable";
    return refuse(p, n, "the %s %.*s, at line %" PRIu32 " of %.400s, %s", kind,
                  name.length < 100 ? (int)name.length : 100, name.text,
                  place.file ? place.line : place.ptx_line, place.file ? place.file : "the PTX",
                  reason);
}

static const char *why_not_called(checker *c, size_t at) {
    const cw_ptx_statement *call = &c->body.statements.items[at];
    const cw_ptx_call_kind kind = cw_ptx_classify_call(c, call);
    uint32_t size = 0;
    if (kind == CW_PTX_CALLS_PRINTF &&
        !cw_ptx_measure_format(cw_ptx_passed_literal(c, at, 0), &size))
        return "prints a string with %s, or has a format that is not a literal";
    if (size && !cw_ptx_passed_value(c, at, 1))
        return "has printf arguments that cannot be traced";
    if (kind != CW_PTX_CALLS_OTHER)
        return NULL;
    return cw_ptx_is_device_launch(cw_ptx_name_of(&c->body, cw_ptx_callee(call)))
               ? "launches a child kernel"
               : "runs code that has no PTX";
}

static const char *why_not_contained(checker *c, size_t at) {
    const cw_ptx_statement *each = &c->body.statements.items[at];
    if (each->kind == CW_PTX_DECLARATION) {
        const cw_ptx_variable *variable = &c->body.variables.items[each->index];
        const bool is_memory = variable->type.space > CW_PTX_PARAM;
        return is_memory && (c->origins.is_nested[each->index] || variable->is_range)
                   ? "is declared in an inner scope, or as a range"
                   : NULL;
    }
    if (each->opcode == CW_PTX_OP_CALL)
        return why_not_called(c, at);
    if (each->opcode == CW_PTX_OP_BRX && !cw_ptx_branch_targets(&c->body, each))
        return "has targets that cannot be counted";
    cw_ptx_checked_access accesses[CW_PTX_MOST_ACCESSES];
    if (cw_ptx_list_accesses(&c->body, each, accesses) && accesses->space == CW_PTX_PARAM &&
        accesses->address->kind != CW_PTX_VARIABLE) {
        const cw_ptx_root *root =
            cw_ptx_root_of(&c->origins, cw_ptx_origin_of(&c->origins, accesses->address));
        if (!root || root->is_word || root->variable->type.space != CW_PTX_PARAM)
            return "has an address that may be in any parameter";
    }
    return cw_ptx_why_not_contained(each);
}

static cw_status note_texture(program *p, node *n, checker *c, size_t at) {
    const cw_ptx_operand *brackets = cw_ptx_operand_at(&c->body.statements.items[at], 1);
    const cw_ptx_origin origin = brackets->kind == CW_PTX_ADDRESS && brackets->index
                                     ? cw_ptx_origin_of(&c->origins, brackets + 1)
                                     : (cw_ptx_origin){0};
    const cw_ptx_root *root = cw_ptx_root_of(&c->origins, origin);
    if (!root || !root->is_word || !origin.is_unmoved)
        return refuse_statement(
            p, n, c, at, "reads a texture that does not come straight from a kernel's parameter");
    for (const cw_ptx_pointer *each = n->textures.items; each < cw_vec_end(&n->textures); each++)
        if (each->param == root->name.index && each->offset == root->offset)
            return CW_OK;
    return cw_vec_push(&n->textures,
                       (cw_ptx_pointer){.param = root->name.index, .offset = root->offset});
}

/* ---- Reading each function ---- */

/* Adds each device function that a symbol may stand for to the callees. */
static cw_status add_callees(program *p, size_t module, const cw_ptx_symbol *symbol, node *caller) {
    const cw_ptx_kernel all = {.modules = (const cw_ptx_module *const *)p->containment->modules,
                               .module_count = p->containment->module_count};
    uint32_t next = 0;
    for (const cw_ptx_symbol *found;
         (found = cw_ptx_next_definition(&all, (uint32_t)module, symbol, &next));) {
        const cw_ptx_module *owner = all.modules[next - 1];
        const cw_ptx_function *function = cw_ptx_function_of(owner, found);
        if (function && !function->is_kernel)
            CW_TRY(cw_vec_push(
                &caller->callees,
                &p->nodes[p->first[next - 1] + (size_t)(function - owner->functions.items)]));
    }
    return CW_OK;
}

static cw_status note_call(program *p, node *n, const checker *c, const cw_ptx_statement *call) {
    enum { STACK_OF_PRINTF = 512 };
    const cw_ptx_operand *callee = cw_ptx_callee(call);
    const cw_ptx_call_kind kind = cw_ptx_classify_call(c, call);
    if (kind == CW_PTX_CALLS_POINTER)
        return cw_vec_push(&n->callees, &p->pointers);
    if (kind == CW_PTX_CALLS_PRINTF && !n->prints)
        n->frame += STACK_OF_PRINTF;
    n->prints |= kind == CW_PTX_CALLS_PRINTF;
    if (callee->kind == CW_PTX_SYMBOL && p->uses[callee->index])
        p->uses[callee->index]--;
    if (kind != CW_PTX_CALLS_FUNCTION)
        return CW_OK;
    return add_callees(p, n->module, &c->body.module->symbols.items[callee->index], n);
}

/* Only the compiler knows a frame's size. It saves no more registers than the function has values,
 * with those of its checks, unless it needs so many that it spills them. */
static void bound_frame(node *n, const checker *c) {
    enum { FOR_CHECKS = 256, MOST_SAVED = 2048 };
    const cw_ptx_body *body = &c->body;
    uint64_t saved = FOR_CHECKS, memory = sizeof(cw_ptx_thread_state) + sizeof(cw_ptx_region_list);
    for (size_t i = 0; i < body->registers.count; i++)
        saved += (uint64_t)cw_ptx_register_size(body, i) * cw_ptx_register_type(body, i)->lanes;
    for (size_t i = body->function->is_kernel ? body->param_count : 0; i < body->variables.count;
         i++) {
        const cw_ptx_variable *each = &body->variables.items[i];
        if (each->type.space == CW_PTX_LOCAL ||
            (each->type.space == CW_PTX_PARAM && each->size > 16))
            n->variables += (each->size < UINT32_MAX ? each->size : UINT32_MAX) +
                            cw_ptx_alignment_of(&each->type);
    }
    for (size_t i = 0; i < c->origins.roots.count; i++)
        memory += c->origins.roots.items[i].is_taken && !c->origins.roots.items[i].is_word
                      ? sizeof(cw_ptx_region)
                      : 0;
    n->frame = n->variables + memory + (saved < MOST_SAVED ? saved : MOST_SAVED);
}

/* Pointers that do not fit are searched for. */
static cw_status fit_parameters(program *p, node *n, const cw_ptx_body *body) {
    const cw_ptx_header *header = &body->module->header;
    const uint64_t limit = header->version >= 81 && header->target.sm >= 70 ? 32760 : 4096;
    uint64_t size = 0;
    for (const cw_ptx_variable *each = body->variables.items;
         each && each < body->variables.items + body->param_count; each++) {
        const uint32_t alignment = cw_ptx_alignment_of(&each->type);
        size = (size + alignment - 1) / alignment * alignment + each->size;
    }
    size = (size + 7) / 8 * 8 + sizeof(cw_ptx_containment_args);
    n->most_pointers = size <= limit ? (limit - size) / sizeof(cw_ptx_pointer_limits) : 0;
    return size <= limit ? CW_OK
                         : refuse(p, n, "its parameters leave no room for %zu more bytes",
                                  sizeof(cw_ptx_containment_args));
}

static cw_status read_body(program *p, node *n, checker *c) {
    bound_frame(n, c);
    n->reads_workspace = cw_ptx_body_contains(n->function, "%envreg");
    for (size_t i = 0; i < c->origins.roots.count; i++)
        n->names_shared |= c->origins.roots.items[i].variable->type.space == CW_PTX_SHARED;
    for (size_t i = 0; i < c->body.statements.count; i++) {
        const cw_ptx_statement *each = &c->body.statements.items[i];
        const char *reason = why_not_contained(c, i);
        if (reason)
            CW_TRY(refuse_statement(p, n, c, i, reason));
        else if (cw_ptx_reads_texture(each))
            CW_TRY(note_texture(p, n, c, i));
        if (each->opcode == CW_PTX_OP_CALL)
            CW_TRY(note_call(p, n, c, each));
    }
    CW_TRY(c->origins.status);
    return n->function->is_kernel ? fit_parameters(p, n, &c->body) : CW_OK;
}

static cw_status read_function(program *p, node *n) {
    checker c;
    bool parsed;
    cw_status status = cw_ptx_checker_init(&c, p->containment, n->module, n->function, &parsed);
    if (status == CW_OK)
        status = parsed ? read_body(p, n, &c)
                        : refuse(p, n, "the PTX cannot be read: %.600s", cw_last_error());
    cw_ptx_checker_free(&c);
    return status;
}

static cw_status read_module(program *p, size_t index) {
    const cw_ptx_module *module = p->containment->modules[index];
    free(p->uses);
    p->uses = NULL;
    CW_TRY(cw_ptx_count_uses(module, false, &p->uses));
    for (size_t i = 0; i < module->functions.count; i++)
        CW_TRY(read_function(p, &p->nodes[p->first[index] + i]));
    for (size_t i = 0; i < module->symbols.count; i++)
        if (p->uses[i] > module->symbols.items[i].declarations)
            CW_TRY(add_callees(p, index, &module->symbols.items[i], &p->pointers));
    return CW_OK;
}

/* ---- Following calls ---- */

/* Each cycle gets a function that checks the stack. */
// NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST_CALLS deep
static void measure_stack(node *n, size_t depth) {
    n->visit = ON_PATH;
    uint64_t deepest = 0, variables = 0;
    for (size_t i = 0; i < n->callees.count; i++) {
        node *callee = n->callees.items[i];
        if (callee->visit == NOT_VISITED && depth < DEEPEST_CALLS)
            measure_stack(callee, depth + 1);
        callee->role.checks_stack |= callee->visit != VISITED;
        deepest = callee->function && callee->stack > deepest ? callee->stack : deepest;
        variables = callee->all_variables > variables ? callee->all_variables : variables;
    }
    n->all_variables = n->variables + variables;
    n->stack = n->frame + deepest;
    n->visit = VISITED;
}

/* The compiler may not know how much stack a call through a pointer takes, so those are checked
 * too. The stack must hold a kernel's own calls, the local variables that its checks allow for, and
 * the calls below the last check that passes. */
static void plan_stack(program *p) {
    for (size_t i = 0; i < p->pointers.callees.count; i++) {
        p->pointers.callees.items[i]->role.checks_stack = true;
        p->is_taken[p->pointers.callees.items[i] - p->nodes] = true;
    }
    uint64_t kernels = 0, functions = 0, largest_checked = 0;
    for (node *n = p->nodes; n < p->nodes + p->count; n++)
        if (!n->visit)
            measure_stack(n, 0);
    for (const node *n = p->nodes; n < p->nodes + p->count; n++) {
        uint64_t *most = n->function->is_kernel ? &kernels : &functions;
        const uint64_t of_kernel = n->callees.count ? n->frame + n->all_variables : 0;
        const uint64_t size = n->function->is_kernel ? of_kernel : n->stack;
        *most = !n->refusal && size > *most ? size : *most;
        if (!n->refusal && n->role.checks_stack && n->frame > largest_checked)
            largest_checked = n->frame;
    }
    p->containment->stack_reserve = largest_checked ? kernels + functions + largest_checked : 0;
}

static bool inherit(node *n) {
    const cw_ptx_role before = n->role;
    for (size_t i = 0; i < n->callees.count; i++) {
        const node *callee = n->callees.items[i];
        n->refusal = n->refusal ? n->refusal : callee->refusal;
        n->role.callees_name_shared |= callee->names_shared || callee->role.callees_name_shared;
        n->role.callees_read_workspace |=
            callee->reads_workspace || callee->role.callees_read_workspace;
    }
    n->role.is_refused = n->refusal;
    return memcmp(&before, &n->role, sizeof before) != 0;
}

static void follow_calls(program *p) {
    for (bool changed = true; changed;) {
        changed = inherit(&p->pointers);
        for (size_t i = 0; i < p->count; i++)
            changed |= inherit(&p->nodes[i]);
    }
    plan_stack(p);
}

/* ---- Writing each function ---- */

static cw_status keep_pointers(program *p, const cw_ptx_pointer *pointers, size_t count,
                               const cw_ptx_pointer **out) {
    *out = count ? cw_arena_copy(&p->containment->sites->arena, pointers, count * sizeof *pointers)
                 : NULL;
    return *out || !count ? CW_OK : CW_E_NO_MEMORY;
}

static cw_status write_body(program *p, node *n, checker *c, cw_ptx_checked_kernel *kernel) {
    char *body;
    c->role = n->role;
    c->fixed_stack = n->all_variables;
    CW_TRY(cw_ptx_write_checked(c, n->most_pointers, &body, kernel));
    free(n->function->new_body);
    n->function->new_body = body;
    p->has_frames |= c->searches;
    kernel->searches = c->searches;
    if (c->has_changed_loop && !p->containment->functions_with_changed_loops++) {
        CW_TRY(name_function(&p->containment->sites->arena, c->body.module, n->function,
                             &p->containment->first_with_changed_loop));
    }
    kernel->pointer_count = c->pointers.count;
    kernel->texture_count = n->textures.count;
    CW_TRY(keep_pointers(p, c->pointers.items, c->pointers.count, &kernel->pointers));
    return keep_pointers(p, n->textures.items, n->textures.count, &kernel->textures);
}

/* Checks may take more registers, and then fewer blocks fit a cooperative launch. */
static cw_status can_observe(program *p, node *n, const checker *c, bool *out) {
    const cw_ptx_function *kernel = n->function;
    const char *directives = kernel->params.text + kernel->params.length;
    CW_TRY(fit_parameters(p, n, &c->body));
    *out = !n->refusal && !c->body.unknown_count && !cw_ptx_body_contains(kernel, "%envreg") &&
           !memmem(directives, (size_t)(kernel->body.text - directives), ".maxnreg",
                   strlen(".maxnreg"));
    return CW_OK;
}

static cw_status write_function(program *p, node *n) {
    const cw_ptx_containment *containment = p->containment;
    cw_ptx_checked_kernel kernel = {.refusal = n->refusal,
                                    .is_contained = !containment->only_observes};
    checker c;
    bool is_wanted;
    cw_status status = cw_ptx_checker_init(&c, containment, n->module, n->function, &is_wanted);
    if (status == CW_OK && is_wanted && containment->only_observes)
        status = can_observe(p, n, &c, &is_wanted);
    if (status == CW_OK && is_wanted)
        status = write_body(p, n, &c, &kernel);
    cw_ptx_checker_free(&c);
    if (status != CW_OK || !n->function->is_kernel || !(is_wanted || kernel.is_contained))
        return status;
    const cw_ptx_checked_kernel **kept =
        &containment->kernels[n->module][(size_t)(n - p->nodes) - p->first[n->module]];
    *kept = cw_arena_copy(&containment->sites->arena, &kernel, sizeof kernel);
    return *kept ? CW_OK : CW_E_NO_MEMORY;
}

static cw_status list_functions(program *p) {
    cw_ptx_containment *containment = p->containment;
    cw_arena *results = &containment->sites->arena;
    p->first = cw_arena_alloc(&p->arena, containment->module_count + 1, sizeof *p->first);
    containment->kernels =
        cw_arena_alloc(results, containment->module_count + 1, sizeof *containment->kernels);
    if (!p->first || !containment->kernels)
        return CW_E_NO_MEMORY;
    for (size_t i = 0; i < containment->module_count; i++)
        p->first[i + 1] = p->first[i] + containment->modules[i]->functions.count;
    const size_t count = p->first[containment->module_count];
    p->nodes = cw_arena_alloc(&p->arena, count + 1, sizeof *p->nodes);
    p->is_taken = cw_arena_alloc(&p->arena, count + 1, sizeof *p->is_taken);
    const cw_ptx_checked_kernel **kernels = cw_arena_alloc(results, count + 1, sizeof *kernels);
    if (!p->nodes || !p->is_taken || !kernels)
        return CW_E_NO_MEMORY;
    for (size_t i = 0; i < containment->module_count; i++) {
        containment->kernels[i] = kernels + p->first[i];
        for (size_t k = 0; k < containment->modules[i]->functions.count; k++)
            p->nodes[p->count++] =
                (node){.module = i, .function = &containment->modules[i]->functions.items[k]};
    }
    return CW_OK;
}

static cw_status contain(program *p) {
    const cw_ptx_containment *containment = p->containment;
    CW_TRY(list_functions(p));
    for (size_t i = 0; !containment->only_observes && i < containment->module_count; i++)
        CW_TRY(read_module(p, i));
    follow_calls(p);
    for (node *n = p->nodes; n < p->nodes + p->count; n++)
        if (n->function->is_kernel || !containment->only_observes)
            CW_TRY(write_function(p, n));
    for (size_t i = 0; i < containment->module_count; i++)
        CW_TRY(cw_ptx_add_support(containment, i, p->is_taken + p->first[i], p->has_frames));
    return CW_OK;
}

cw_status cw_ptx_contain(cw_ptx_containment *containment) {
    program p = {.containment = containment};
    const cw_status status = contain(&p);
    for (size_t i = 0; i < p.count; i++) {
        cw_vec_free(&p.nodes[i].callees);
        cw_vec_free(&p.nodes[i].textures);
    }
    cw_vec_free(&p.pointers.callees);
    free(p.uses);
    cw_arena_free(&p.arena);
    return status;
}
