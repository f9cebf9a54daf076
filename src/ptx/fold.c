#include "ptx/fold.h"

#include "ptx/floats.h"

/* ld.const.v2.u32 {a, b}, [name+8]; */
typedef struct load {
    cw_ptx_modifier type;
    const cw_ptx_operand *lanes;
    uint32_t lane_count;
    const cw_ptx_operand *address; /* the name and its offset */
    const uint8_t *bytes;          /* what is there */
} load;

typedef struct folder {
    cw_ptx_module *module;
    const cw_ptx_options *options;
    const cw_ptx_const_value **values; /* for each of the module's symbols, or NULL */
    cw_ptx_unfolded *unfolded;

    /* About all the functions that call or can be called, which may be inlined into each other. */
    bool calls_are_analyzed;
    const char *risk_of_calls;
} folder;

/* ---- Loads ---- */

/* Accepts ld.const with an integer type, and with no other modifier than .weak and a vector's. */
static bool match_modifiers(const cw_ptx_statement *ld, load *out) {
    const cw_ptx_modifier *vector = cw_ptx_modifier_of(ld, CW_PTX_MOD_VECTOR);
    out->type = cw_ptx_type_at(ld, 0);
    out->lane_count = vector ? vector->value : 1;
    return cw_ptx_space_at(ld, 0) == CW_PTX_CONST && cw_ptx_is_integer(out->type) &&
           out->type.value <= sizeof(uint64_t) &&
           ld->modifier_count == 2U + (vector != NULL) + cw_ptx_has_modifier(ld, ".weak");
}

static bool match_lanes(const cw_ptx_operand *result, load *out) {
    const bool is_vector = result->kind == CW_PTX_VECTOR;
    out->lanes = result + is_vector;
    if (out->lane_count != (is_vector ? result->index : 1))
        return false;
    for (uint32_t i = 0; i < out->lane_count; i++) {
        const cw_ptx_operand *lane = &out->lanes[i];
        if (cw_ptx_is_group(lane) || lane->sign || lane->selector || lane->value)
            return false;
    }
    return true;
}

static bool match_address(const folder *f, const cw_ptx_operand *address, load *out) {
    if (address->kind != CW_PTX_ADDRESS || address->index != 1 || address->selector)
        return false;
    const cw_ptx_operand *name = out->address = address + 1;
    const cw_ptx_const_value *value = name->kind == CW_PTX_SYMBOL ? f->values[name->index] : NULL;
    const size_t size = (size_t)out->type.value * out->lane_count;
    if (!value || !size || name->sign || name->selector || name->value % size ||
        size > value->size || name->value > value->size - size)
        return false;
    out->bytes = value->bytes + name->value;
    return true;
}

/* True for an aligned load of integers from within a constant whose value is known. */
static bool match_load(const folder *f, const cw_ptx_statement *each, load *out) {
    return each->opcode == CW_PTX_OP_LD && match_modifiers(each, out) &&
           match_lanes(cw_ptx_operand_at(each, 0), out) &&
           match_address(f, cw_ptx_operand_at(each, 1), out) && !cw_ptx_operand_at(each, 2)->kind;
}

/* The size of the lane's register, or 0 if the lane must stay a load. No mov writes one byte. */
static size_t foldable_size(const cw_ptx_body *body, const cw_ptx_floats *floats, const load *l,
                            uint32_t lane) {
    const cw_ptx_operand *result = &l->lanes[lane];
    if (result->kind != CW_PTX_REGISTER || cw_ptx_may_hold_float(floats, result->index))
        return 0;
    const cw_ptx_type *type = cw_ptx_register_type(body, result->index);
    const size_t size = type->scalar.value;
    const bool fits = size >= l->type.value && size > 1 && size <= sizeof(uint64_t);
    return fits && cw_ptx_is_integer(type->scalar) && type->lanes == 1 ? size : 0;
}

/* A register may be wider than the load, which then extends the value. */
static cw_status append_move(cw_ptx_body *body, const cw_ptx_statement *ld, const load *l,
                             uint32_t lane, size_t register_size) {
    const size_t size = l->type.value;
    uint64_t bits = 0;
    memcpy(&bits, l->bytes + lane * size, size);
    const uint64_t sign = UINT64_C(1) << (8 * size - 1);
    if (l->type.kind == CW_PTX_MOD_SIGNED)
        bits = (bits ^ sign) - sign;
    bits &= UINT64_MAX >> (64 - 8 * register_size);
    const char *mov = register_size == 2 ? "mov.b16" : register_size == 4 ? "mov.b32" : "mov.b64";
    return cw_ptx_append(body, ld, mov, (cw_ptx_operand[]){l->lanes[lane], cw_ptx_bits(bits)}, 2);
}

static cw_status append_lane_load(cw_ptx_body *body, const cw_ptx_statement *ld, const load *l,
                                  uint32_t lane) {
    cw_ptx_operand operands[] = {l->lanes[lane], {.kind = CW_PTX_ADDRESS, .index = 1}, *l->address};
    operands[2].value += (uint64_t)lane * l->type.value;
    CW_TRY(cw_ptx_append(body, ld, "ld.const.b32", operands, CW_COUNT_OF(operands)));
    body->statements.items[body->statements.count - 1].modifiers[1] = l->type;
    return CW_OK;
}

/* Appends the statement, or what replaces it. */
static cw_status fold_statement(const folder *f, cw_ptx_body *body, const cw_ptx_floats *floats,
                                const cw_ptx_statement *each, bool *changed) {
    load l;
    bool gains = false;
    if (match_load(f, each, &l))
        for (uint32_t i = 0; i < l.lane_count; i++)
            gains |= foldable_size(body, floats, &l, i) != 0;
    if (!gains)
        return cw_vec_push(&body->statements, *each);
    *changed = true;
    for (uint32_t i = 0; i < l.lane_count; i++) {
        const size_t size = foldable_size(body, floats, &l, i);
        if (l.lanes[i].kind != CW_PTX_SINK)
            CW_TRY(size ? append_move(body, each, &l, i, size)
                        : append_lane_load(body, each, &l, i));
    }
    return CW_OK;
}

/* ---- Functions ---- */

/* Whether an operand that counts bits is a literal below the instruction's width. */
static bool is_within_width(const cw_ptx_statement *each, size_t position) {
    const cw_ptx_operand *bits = cw_ptx_operand_at(each, position);
    return bits->kind == CW_PTX_IMMEDIATE && bits->value / 8 < cw_ptx_type_at(each, 0).value;
}

/* The integer instructions that ptxas 13.0 gets wrong when it knows an operand. The others are
 * tried by tests/gpu/folding.c. */
static const char *integer_risk(const cw_ptx_statement *each) {
    switch (each->opcode) {
    case CW_PTX_OP_BFE: /* a field past the top bit becomes -1, whatever the sign */
        return cw_ptx_type_at(each, 0).kind == CW_PTX_MOD_SIGNED && !is_within_width(each, 2)
                   ? "a signed bfe at a variable position"
                   : NULL;
    case CW_PTX_OP_BFI: /* a length past the width wraps around */
        return !is_within_width(each, 4) ? "a bfi of variable length" : NULL;
    case CW_PTX_OP_MAD:
    case CW_PTX_OP_MADC:
    case CW_PTX_OP_MUL: /* with a sum after it; one such instruction can get another's addend */
        return cw_ptx_has_modifier(each, ".hi") ? "the high half of an integer product" : NULL;
    default:
        return NULL;
    }
}

/* What could change a result if the compiler knew more values, or NULL. Any register may become
 * known, since a folded value can decide a branch or the length of a loop. */
static const char *find_risk(const cw_ptx_body *body, const cw_ptx_floats *floats) {
    const char *risk = floats->risk;
    for (size_t i = 0; !risk && i < body->statements.count; i++)
        risk = integer_risk(&body->statements.items[i]);
    return risk;
}

static bool may_be_inlined(const cw_ptx_body *body) {
    return !body->function->is_kernel || cw_ptx_flags_of_body(body) & CW_PTX_CALLS;
}

/* What is folded in one function reaches those that it is inlined with. */
static cw_status analyze_calls(folder *f) {
    f->calls_are_analyzed = true;
    for (size_t i = 0; i < f->module->functions.count && !f->risk_of_calls; i++) {
        cw_ptx_body body;
        cw_ptx_floats floats = {0};
        bool parsed;
        cw_status status =
            cw_ptx_parse_body(f->module, &f->module->functions.items[i], &body, &parsed);
        f->risk_of_calls = parsed ? NULL : CW_PTX_UNKNOWN_RISK;
        if (parsed && may_be_inlined(&body)) {
            status = cw_ptx_analyze_floats(&body, f->options, &floats);
            f->risk_of_calls = find_risk(&body, &floats);
        }
        cw_ptx_floats_free(&floats);
        cw_ptx_body_free(&body);
        CW_TRY(status);
    }
    return CW_OK;
}

static bool has_load(const folder *f, const cw_ptx_body *body) {
    load unused;
    for (size_t i = 0; i < body->statements.count; i++)
        if (match_load(f, &body->statements.items[i], &unused))
            return true;
    return false;
}

static cw_status fold_body(folder *f, cw_ptx_body *body, cw_ptx_floats *floats) {
    CW_TRY(cw_ptx_analyze_floats(body, f->options, floats));
    const char *risk = find_risk(body, floats);
    if (!risk && may_be_inlined(body)) {
        if (!f->calls_are_analyzed)
            CW_TRY(analyze_calls(f));
        risk = f->risk_of_calls;
    }
    if (risk) {
        if (!f->unfolded->count++) {
            f->unfolded->first = f->module->symbols.items[body->function->symbol].name;
            f->unfolded->risk = risk;
        }
        return CW_OK;
    }
    bool changed = false;
    const cw_ptx_statements *old = cw_ptx_begin_rewrite(body);
    for (size_t i = 0; i < old->count; i++)
        CW_TRY(fold_statement(f, body, floats, &old->items[i], &changed));
    if (!changed)
        return CW_OK;
    CW_TRY(cw_ptx_state_roundings(body));
    return cw_ptx_replace_body(f->module, body);
}

static cw_status fold_function(folder *f, const cw_ptx_function *function) {
    cw_ptx_body body;
    cw_ptx_floats floats = {0};
    bool parsed;
    cw_status status = cw_ptx_parse_body(f->module, function, &body, &parsed);
    if (parsed && has_load(f, &body))
        status = fold_body(f, &body, &floats);
    cw_ptx_floats_free(&floats);
    cw_ptx_body_free(&body);
    return status;
}

cw_status cw_ptx_fold(cw_ptx_module *module, const cw_ptx_options *options,
                      const cw_ptx_const_value *values, size_t count, cw_ptx_unfolded *out) {
    *out = (cw_ptx_unfolded){0};
    folder f = {module, options, calloc(module->symbols.count + 1, sizeof *f.values),
                .unfolded = out};
    if (!f.values)
        return cw_fail_memory();
    for (size_t i = 0; i < count; i++) {
        const cw_ptx_symbol *symbol =
            cw_ptx_find_symbol(module, values[i].symbol, strlen(values[i].symbol));
        if (symbol)
            f.values[symbol - module->symbols.items] = &values[i];
    }
    cw_status status = CW_OK;
    for (size_t i = 0; status == CW_OK && i < module->functions.count; i++)
        if (cw_ptx_body_contains(&module->functions.items[i], ".const"))
            status = fold_function(&f, &module->functions.items[i]);
    free((void *)f.values);
    return status;
}

bool cw_ptx_declares_float(const cw_ptx_module *module, const char *symbol) {
    const cw_ptx_symbol *found = cw_ptx_find_symbol(module, symbol, strlen(symbol));
    return found && found->kind == CW_PTX_SYMBOL_VARIABLE &&
           module->variables.items[found->index].type.scalar.kind == CW_PTX_MOD_FLOAT;
}
