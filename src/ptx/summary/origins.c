/* The origins of addresses. Each is made when an instruction first names it. */
#include "ptx/summary/analyzer.h"

typedef cw_analyzer analyzer;

/* After a failure this is an unnamed origin. */
static uint32_t find_or_add(analyzer *a, cw_analyzer_key key, cw_origin described) {
    cw_origin *origin = cw_analyzer_find(a, key);
    if (origin)
        return origin->number;
    origin = cw_analyzer_allocate(a, 1, sizeof *origin);
    if (!origin || !cw_analyzer_check(a, cw_vec_push(&a->origins, origin)))
        return CW_ORIGIN_COMPUTED;
    *origin = described;
    origin->number = (uint32_t)a->origins.count - 1;
    cw_analyzer_remember(a, key, origin);
    return origin->number;
}

/* The numbers in the keys of the origins that no declaration stands for. */
enum { PRIVATE_MEMORY = CW_FIRST_NAMED_ORIGIN, DYNAMIC_STACK };

static uint32_t find_undeclared(analyzer *a, uint64_t number, cw_origin_kind kind) {
    return find_or_add(a, (cw_analyzer_key){.number = number}, (cw_origin){.kind = kind});
}

void cw_analyzer_add_unnamed_origins(analyzer *a) {
    (void)find_undeclared(a, CW_ORIGIN_LOADED, CW_ORIGIN_UNNAMED);
    (void)find_undeclared(a, CW_ORIGIN_COMPUTED, CW_ORIGIN_UNNAMED);
}

cw_provenance cw_analyzer_private_address(analyzer *a) {
    return cw_provenance_of_address(&a->pool, find_undeclared(a, PRIVATE_MEMORY, CW_ORIGIN_PRIVATE),
                                    CW_ANY_OFFSET);
}

cw_provenance cw_analyzer_stack_address(analyzer *a) {
    return cw_provenance_of_address(&a->pool, find_undeclared(a, DYNAMIC_STACK, CW_ORIGIN_LOCAL),
                                    CW_ANY_OFFSET);
}

/* ---- Variables ---- */

/* `frame` tells apart the copies of a local variable. */
static cw_provenance address_of(analyzer *a, const cw_frame *frame, cw_origin origin) {
    const cw_ptx_variable *variable = origin.variable;
    const cw_ptx_space space = variable->type.space;
    if (space == CW_PTX_SHARED) {
        a->out->uses_dynamic_shared |= variable->is_extern && !variable->size;
        return cw_analyzer_private_address(a);
    }
    if (variable->type.scalar.kind == CW_PTX_MOD_OPAQUE) {
        a->out->uses_references = true;
        return &cw_any_integer;
    }
    origin.location.space = space;
    if (space == CW_PTX_GLOBAL || space == CW_PTX_CONST) {
        origin.kind = cw_ptx_is_string_literal(variable) ? CW_ORIGIN_PRIVATE : CW_ORIGIN_VARIABLE;
        origin.location.index = origin.module;
        frame = NULL;
    }
    const bool needs_offset = origin.kind != CW_ORIGIN_VARIABLE || space == CW_PTX_CONST;
    const uint32_t number = find_or_add(a, (cw_analyzer_key){variable, frame, 0}, origin);
    return cw_provenance_of_address(&a->pool, number, needs_offset ? 0 : CW_ANY_OFFSET);
}

cw_provenance cw_analyzer_address_of_variable(analyzer *a, cw_frame *frame, uint32_t index) {
    if (frame->variables[index])
        return frame->variables[index];
    const cw_ptx_body *body = &frame->callee->body;
    const bool is_param = body->function->is_kernel && index < body->param_count;
    const cw_origin origin = {.kind = is_param ? CW_ORIGIN_PARAM : CW_ORIGIN_LOCAL,
                              .module = frame->callee->module,
                              .location = {.index = index, .is_in_body = !is_param},
                              .variable = &body->variables.items[index],
                              .data = &body->data};
    return frame->variables[index] = address_of(a, frame, origin);
}

cw_provenance cw_analyzer_word_in(analyzer *a, const cw_origin *holder, int32_t offset) {
    const uint64_t size = holder->variable->size;
    cw_origin origin = {.kind = CW_ORIGIN_POINTER,
                        .module = holder->module,
                        .location = holder->location,
                        .variable = holder->variable};
    if (offset == CW_ANY_OFFSET) {
        origin.location.size = size < UINT32_MAX ? (uint32_t)size : UINT32_MAX;
    } else {
        origin.location.offset = (uint32_t)offset;
        origin.location.size = CW_WORD;
    }
    const uint64_t place = (uint64_t)origin.location.size << 32 | origin.location.offset;
    return cw_provenance_of_word(&a->pool,
                                 find_or_add(a, (cw_analyzer_key){holder, NULL, place}, origin));
}

/* ---- Symbols ---- */

static const cw_ptx_symbol *exported_by(const cw_ptx_module *module, cw_ptx_token name) {
    const cw_ptx_symbol *found = cw_ptx_find_symbol(module, name.text, name.length);
    return found && found->defined && found->linkage != CW_PTX_INTERNAL ? found : NULL;
}

const cw_ptx_symbol *cw_ptx_next_definition(const cw_ptx_kernel *kernel, uint32_t module,
                                            const cw_ptx_symbol *symbol, uint32_t *next) {
    const bool is_first = !*next;
    if (symbol->defined && symbol->linkage != CW_PTX_WEAK) {
        *next = module + 1;
        return is_first ? symbol : NULL;
    }
    const cw_ptx_symbol *weak = NULL;
    for (uint32_t i = 0, from = *next; i < kernel->module_count; i++) {
        const cw_ptx_symbol *each = exported_by(kernel->modules[i], symbol->name);
        if (each && each->linkage != CW_PTX_WEAK) {
            *next = i + 1;
            return is_first ? each : NULL;
        }
        if (each && !weak && i >= from) {
            weak = each;
            *next = i + 1;
        }
    }
    return weak;
}

cw_provenance cw_analyzer_address_of_symbol(analyzer *a, uint32_t module,
                                            const cw_ptx_symbol *symbol) {
    if (symbol->kind != CW_PTX_SYMBOL_VARIABLE) {
        const cw_origin origin = {.kind = CW_ORIGIN_FUNCTION, .module = module, .function = symbol};
        return cw_provenance_of_address(
            &a->pool, find_or_add(a, (cw_analyzer_key){.first = symbol}, origin), CW_ANY_OFFSET);
    }
    uint32_t next = 0;
    const cw_ptx_symbol *definition = cw_ptx_next_definition(a->kernel, module, symbol, &next);
    a->pool.steps += a->kernel->module_count;
    if (definition && definition->kind == CW_PTX_SYMBOL_VARIABLE) {
        symbol = definition;
        module = next - 1;
    }
    const cw_ptx_module *owner = a->kernel->modules[module];
    return address_of(a, NULL,
                      (cw_origin){.kind = CW_ORIGIN_LOCAL,
                                  .module = module,
                                  .variable = &owner->variables.items[symbol->index],
                                  .data = &owner->data});
}

/* ---- Initial values ---- */

static void follow_initializer(analyzer *a, const cw_origin *holder, uint8_t global_access) {
    const cw_ptx_token text = holder->variable->initializer;
    cw_ptx_lexer lexer = cw_ptx_lexer_start(text.text, text.line);
    while (lexer.token.text < text.text + text.length && cw_analyzer_check(a, CW_OK)) {
        a->pool.steps++;
        const cw_ptx_token name = cw_ptx_take(&lexer);
        const cw_ptx_symbol *symbol =
            cw_ptx_find_symbol(a->kernel->modules[holder->module], name.text, name.length);
        if (!symbol || symbol->kind != CW_PTX_SYMBOL_VARIABLE)
            continue;
        const cw_provenance address = cw_analyzer_address_of_symbol(a, holder->module, symbol);
        cw_origin *target = address->count ? cw_analyzer_origin(a, *address->terms) : NULL;
        if (target && target->kind == CW_ORIGIN_VARIABLE)
            target->uses.access |=
                target->location.space == CW_PTX_CONST ? CW_PTX_READ : global_access;
    }
}

/* The list of origins grows with the variables that are found. */
void cw_analyzer_follow_initializers(analyzer *a) {
    for (size_t i = 0; i < a->origins.count; i++) {
        const cw_origin *each = a->origins.items[i];
        const bool is_followed = each->kind == CW_ORIGIN_VARIABLE
                                     ? a->out->unidentified != CW_UNIDENTIFIED_NONE
                                     : each->kind == CW_ORIGIN_POINTER && each->uses.access;
        if (is_followed && each->variable->relocated)
            follow_initializer(a, each,
                               each->kind == CW_ORIGIN_VARIABLE ? a->out->unidentified_access : 0);
    }
}
