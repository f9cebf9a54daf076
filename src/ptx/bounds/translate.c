/* What instructions mean. Integer arithmetic becomes nodes, any other result is unknown, and every
 * address operand becomes an access. */
#include "ptx/bounds/builder.h"

typedef cw_ptx_builder builder;
typedef cw_ptx_operand operand;

/* An instruction that is being translated. */
typedef struct instruction {
    builder *b;
    const cw_ptx_frame *frame;
    const cw_ptx_statement *statement;
    uint32_t guard;
    unsigned width; /* of its first type, or 0 */
    bool is_signed;
} instruction;

static unsigned width_of(cw_ptx_modifier type) {
    if (type.kind == CW_PTX_MOD_PREDICATE)
        return 1;
    return cw_ptx_is_type(type) && type.value <= 8 ? 8U * type.value : 0;
}

unsigned cw_ptx_register_width(const cw_ptx_body *body, uint32_t index) {
    const cw_ptx_type *type = cw_ptx_register_type(body, index);
    return type->lanes == 1 ? width_of(type->scalar) : 0;
}

static bool has(const instruction *in, const char *modifiers) {
    return cw_ptx_has_modifier(in->statement, modifiers);
}

static const operand *operand_at(const instruction *in, size_t position) {
    return cw_ptx_operand_at(in->statement, position);
}

/* ---- Reading operands ---- */

static uint32_t launch_value(builder *b, unsigned which) {
    return cw_ptx_leaf(b, CW_PTX_LAUNCH_VALUE, 32, which);
}

static uint32_t lane_id(builder *b) {
    uint32_t rank = launch_value(b, CW_PTX_THREAD_ID + 2);
    for (unsigned axis = 2; axis--;) {
        rank = cw_ptx_binary(b, CW_PTX_MULTIPLY, false, rank,
                             launch_value(b, CW_PTX_BLOCK_SIZE + axis));
        rank = cw_ptx_binary(b, CW_PTX_ADD, false, rank, launch_value(b, CW_PTX_THREAD_ID + axis));
    }
    return cw_ptx_binary_literal(b, CW_PTX_AND, false, rank, 31);
}

static uint32_t read_special(const instruction *in, const operand *special) {
    static const uint8_t first_values[] = {[CW_PTX_SPECIAL_TID] = CW_PTX_THREAD_ID,
                                           [CW_PTX_SPECIAL_NTID] = CW_PTX_BLOCK_SIZE,
                                           [CW_PTX_SPECIAL_CTAID] = CW_PTX_BLOCK_ID,
                                           [CW_PTX_SPECIAL_NCTAID] = CW_PTX_GRID_SIZE};
    const cw_ptx_token name = cw_ptx_name_of(in->frame->body, special);
    const char *axis = special->selector;
    if (special->detail <= CW_PTX_SPECIAL_NCTAID && axis && axis[1] >= 'x' && axis[1] <= 'z')
        return launch_value(in->b, first_values[special->detail] + (unsigned)(axis[1] - 'x'));
    if (cw_ptx_token_is(name, "%laneid"))
        return lane_id(in->b);
    if (cw_ptx_token_is(name, "%dynamic_smem_size")) {
        in->b->slice->reads_shared_bytes = true;
        return launch_value(in->b, CW_PTX_SHARED_SIZE);
    }
    if (cw_ptx_token_among(name, "%envreg1 %envreg2"))
        return cw_ptx_leaf(in->b, CW_PTX_WORKSPACE_HALF, 32, cw_ptx_token_is(name, "%envreg1"));
    return 0;
}

static uint32_t address_of_shared(builder *b, const cw_ptx_variable *variable) {
    const bool is_dynamic = variable->is_extern && !variable->size;
    return cw_ptx_leaf(b, CW_PTX_BASE_ADDRESS, 64,
                       is_dynamic ? CW_PTX_DYNAMIC_SHARED : CW_PTX_OTHER_MEMORY);
}

static uint32_t address_of_symbol(const instruction *in, uint32_t index) {
    const cw_ptx_module *user = in->frame->body->module;
    const cw_ptx_symbol *symbol = &user->symbols.items[index];
    if (symbol->kind != CW_PTX_SYMBOL_VARIABLE)
        return 0;
    if (user->variables.items[symbol->index].type.space == CW_PTX_SHARED)
        return address_of_shared(in->b, &user->variables.items[symbol->index]);
    const cw_ptx_summary *summary = in->b->slice->summary;
    size_t module = in->frame->module;
    if (!cw_ptx_find_definition(in->b->kernel, &module, symbol))
        return 0;
    for (size_t i = 0; i < summary->bases.count; i++) {
        const cw_ptx_base *base = &summary->bases.items[i];
        if (i == CW_PTX_TRACKED_BASES)
            return 0;
        if (base->kind == CW_PTX_BASE_VARIABLE && !base->location.is_in_body &&
            base->location.index == module && cw_ptx_token_is(symbol->name, base->location.name))
            return cw_ptx_leaf(in->b, CW_PTX_BASE_ADDRESS, 64, UINT64_C(1) << i);
    }
    return cw_ptx_leaf(in->b, CW_PTX_BASE_ADDRESS, 64, CW_PTX_OTHER_MEMORY);
}

static uint32_t address_of_variable(const instruction *in, uint32_t index) {
    const cw_ptx_variable *variable = &in->frame->body->variables.items[index];
    if (variable->type.space == CW_PTX_SHARED)
        return address_of_shared(in->b, variable);
    if (variable->type.space != CW_PTX_PARAM && variable->type.space != CW_PTX_LOCAL)
        return 0;
    return cw_ptx_leaf(in->b, CW_PTX_OBJECT_ADDRESS, 64, in->frame->objects[index]);
}

/* The value of a name, or 0. */
static uint32_t read_name(const instruction *in, const operand *name) {
    switch (name->kind) {
    case CW_PTX_REGISTER:
        return name->selector ? 0 : in->b->registers[in->frame->first_register + name->index];
    case CW_PTX_SPECIAL:
        return read_special(in, name);
    case CW_PTX_SYMBOL:
        return address_of_symbol(in, name->index);
    case CW_PTX_VARIABLE:
        return address_of_variable(in, name->index);
    default:
        return 0;
    }
}

static uint32_t read_operand(const instruction *in, const operand *source, unsigned width) {
    builder *b = in->b;
    if (source->kind == CW_PTX_IMMEDIATE && source->detail <= CW_PTX_CONSTANT_UNSIGNED)
        return cw_ptx_literal(b, width, width == 1 ? source->value != 0 : source->value);
    uint32_t value = read_name(in, source);
    if (!value || cw_ptx_node_at(b, value).width < width || source->sign == '-' ||
        (source->sign && width != 1))
        return cw_ptx_unknown(b, width, width == 64 && source->kind != CW_PTX_SPECIAL);
    value = cw_ptx_resize(b, value, width, false);
    if (source->value)
        value = cw_ptx_binary_literal(b, CW_PTX_ADD, false, value, source->value);
    return source->sign ? cw_ptx_not(b, value) : value;
}

static uint32_t source_at(const instruction *in, size_t position, unsigned width) {
    return read_operand(in, operand_at(in, position), width);
}

static uint32_t read_address(const instruction *in, const operand *address) {
    if (address->kind != CW_PTX_ADDRESS || !address->index)
        return cw_ptx_unknown(in->b, 64, true);
    const bool is_short = address[1].kind == CW_PTX_REGISTER &&
                          cw_ptx_register_width(in->frame->body, address[1].index) == 32;
    return cw_ptx_resize(in->b, read_operand(in, address + 1, is_short ? 32 : 64), 64, false);
}

/* ---- Writing registers ---- */

void cw_ptx_assign(builder *b, uint32_t register_index, uint32_t node) {
    const cw_ptx_overwritten old = {register_index, b->registers[register_index]};
    if (cw_ptx_builder_check(b, cw_vec_push(&b->overwritten, old)))
        b->registers[register_index] = node;
}

/* A `value` of 0 is an unknown integer. One that is narrower than the register is extended. */
static void write_operand(const instruction *in, const operand *target, uint32_t value) {
    builder *b = in->b;
    const unsigned width =
        target->kind == CW_PTX_REGISTER ? cw_ptx_register_width(in->frame->body, target->index) : 0;
    if (!width)
        return;
    const uint32_t index = in->frame->first_register + target->index;
    if (!value || target->selector)
        value = cw_ptx_unknown(b, width, false);
    value = cw_ptx_resize(b, value, width, in->is_signed);
    if (in->guard) {
        const operand old = {.kind = CW_PTX_REGISTER, .index = target->index};
        value = cw_ptx_select(b, in->guard, value, read_operand(in, &old, width));
    }
    cw_ptx_assign(b, index, value);
}

static void write_unknown_results(const instruction *in, bool may_be_address) {
    for (uint32_t i = 0; i < in->statement->operand_count; i++) {
        const operand *each = &in->statement->operands[i];
        if (each->kind == CW_PTX_REGISTER && each->access & CW_PTX_WRITE)
            write_operand(in, each, may_be_address ? cw_ptx_unknown(in->b, 64, true) : 0);
    }
}

/* ---- Arithmetic ---- */

static uint32_t binary(const instruction *in, cw_ptx_operation operation) {
    const bool shifts = operation == CW_PTX_SHIFT_LEFT || operation == CW_PTX_SHIFT_RIGHT;
    const uint32_t x = source_at(in, 1, in->width);
    return cw_ptx_binary(in->b, operation, in->is_signed, x,
                         source_at(in, 2, shifts ? 32 : in->width));
}

static uint32_t product(const instruction *in) {
    builder *b = in->b;
    const cw_ptx_opcode opcode = in->statement->opcode;
    const bool has_24_bits = opcode == CW_PTX_OP_MUL24 || opcode == CW_PTX_OP_MAD24;
    const unsigned width = has(in, ".wide") ? 2 * in->width : in->width;
    const bool is_high = has(in, ".hi");
    if (width > 64 || (has_24_bits && is_high))
        return 0;
    uint32_t factors[2];
    for (size_t i = 0; i < 2; i++)
        factors[i] = cw_ptx_resize(b, source_at(in, 1 + i, has_24_bits ? 24 : in->width), width,
                                   in->is_signed);
    const uint32_t result = cw_ptx_binary(b, is_high ? CW_PTX_MULTIPLY_HIGH : CW_PTX_MULTIPLY,
                                          in->is_signed, factors[0], factors[1]);
    if (opcode == CW_PTX_OP_MUL || opcode == CW_PTX_OP_MUL24)
        return result;
    return cw_ptx_binary(b, CW_PTX_ADD, false, result, source_at(in, 3, width));
}

/* Reads the position and the length of a bit field. False unless they are literals that fit. */
static bool read_field(const instruction *in, size_t position, unsigned *start, unsigned *length) {
    const cw_ptx_node first = cw_ptx_node_at(in->b, source_at(in, position, 32));
    const cw_ptx_node count = cw_ptx_node_at(in->b, source_at(in, position + 1, 32));
    *start = (unsigned)first.value;
    *length = (unsigned)count.value;
    return first.kind == CW_PTX_LITERAL && count.kind == CW_PTX_LITERAL && count.value &&
           first.value + count.value <= in->width;
}

static uint32_t extract_field(const instruction *in) {
    unsigned start, length;
    if (!read_field(in, 2, &start, &length))
        return 0;
    const uint32_t shifted =
        cw_ptx_binary_literal(in->b, CW_PTX_SHIFT_RIGHT, false, source_at(in, 1, in->width), start);
    return cw_ptx_resize(in->b, shifted, length, false);
}

static uint32_t insert_field(const instruction *in) {
    builder *b = in->b;
    unsigned start, length;
    if (!read_field(in, 3, &start, &length))
        return 0;
    const uint32_t into = source_at(in, 2, in->width);
    uint32_t result = cw_ptx_resize(b, source_at(in, 1, in->width), length, false);
    if (start)
        result = cw_ptx_concatenate(b, result, cw_ptx_resize(b, into, start, false));
    if (start + length == in->width)
        return result;
    const uint32_t rest = cw_ptx_binary_literal(b, CW_PTX_SHIFT_RIGHT, false, into, start + length);
    return cw_ptx_concatenate(b, cw_ptx_resize(b, rest, in->width - start - length, false), result);
}

static uint32_t absolute(const instruction *in) {
    const uint32_t x = source_at(in, 1, in->width);
    const uint32_t is_negative = cw_ptx_binary_literal(in->b, CW_PTX_LESS, true, x, 0);
    return cw_ptx_select(in->b, is_negative, cw_ptx_negate(in->b, x), x);
}

static uint32_t convert(const instruction *in) {
    const cw_ptx_modifier from = cw_ptx_type_at(in->statement, 1);
    if (!cw_ptx_is_integer(from) || !width_of(from))
        return 0;
    return cw_ptx_resize(in->b, source_at(in, 1, width_of(from)), in->width,
                         from.kind == CW_PTX_MOD_SIGNED);
}

/* The result of an instruction on integers or predicates, or 0. */
static uint32_t compute(const instruction *in) {
    builder *b = in->b;
    switch (in->statement->opcode) {
    case CW_PTX_OP_ADD:
        return binary(in, CW_PTX_ADD);
    case CW_PTX_OP_SUB:
        return binary(in, CW_PTX_SUBTRACT);
    case CW_PTX_OP_DIV:
        return binary(in, CW_PTX_DIVIDE);
    case CW_PTX_OP_REM:
        return binary(in, CW_PTX_REMAINDER);
    case CW_PTX_OP_MIN:
        return binary(in, CW_PTX_MINIMUM);
    case CW_PTX_OP_MAX:
        return binary(in, CW_PTX_MAXIMUM);
    case CW_PTX_OP_AND:
        return binary(in, CW_PTX_AND);
    case CW_PTX_OP_OR:
        return binary(in, CW_PTX_OR);
    case CW_PTX_OP_XOR:
        return binary(in, CW_PTX_XOR);
    case CW_PTX_OP_SHL:
        return binary(in, CW_PTX_SHIFT_LEFT);
    case CW_PTX_OP_SHR:
        return binary(in, CW_PTX_SHIFT_RIGHT);
    case CW_PTX_OP_MUL:
    case CW_PTX_OP_MAD:
    case CW_PTX_OP_MUL24:
    case CW_PTX_OP_MAD24:
        return product(in);
    case CW_PTX_OP_BFE:
        return extract_field(in);
    case CW_PTX_OP_BFI:
        return insert_field(in);
    case CW_PTX_OP_ABS:
        return absolute(in);
    case CW_PTX_OP_CVT:
        return convert(in);
    case CW_PTX_OP_NEG:
        return cw_ptx_negate(b, source_at(in, 1, in->width));
    case CW_PTX_OP_NOT:
        return cw_ptx_not(b, source_at(in, 1, in->width));
    case CW_PTX_OP_POPC:
    case CW_PTX_OP_CLZ:
        return cw_ptx_binary_literal(b, CW_PTX_MINIMUM, false, cw_ptx_unknown(b, 32, false),
                                     in->width);
    case CW_PTX_OP_SELP: {
        const uint32_t x = source_at(in, 1, in->width), y = source_at(in, 2, in->width);
        return cw_ptx_select(b, source_at(in, 3, 1), x, y);
    }
    case CW_PTX_OP_CVTA: {
        const uint32_t address = source_at(in, 1, in->width);
        const bool is_global = cw_ptx_space_at(in->statement, 0) == CW_PTX_GLOBAL;
        return is_global ? address : cw_ptx_convert_address(b, address);
    }
    default:
        return 0;
    }
}

static uint32_t comparison(const instruction *in) {
    if (!in->width || !cw_ptx_is_integer(cw_ptx_type_at(in->statement, 0)))
        return cw_ptx_unknown(in->b, 1, false);
    const uint32_t x = source_at(in, 1, in->width), y = source_at(in, 2, in->width);
    const bool is_swapped = has(in, ".gt .le .hi .ls");
    const uint32_t holds = cw_ptx_binary(in->b, has(in, ".eq .ne") ? CW_PTX_EQUAL : CW_PTX_LESS,
                                         in->is_signed && has(in, ".lt .le .gt .ge"),
                                         is_swapped ? y : x, is_swapped ? x : y);
    return has(in, ".ne .le .ge .ls .hs") ? cw_ptx_not(in->b, holds) : holds;
}

static void set_predicates(const instruction *in) {
    const operand *target = operand_at(in, 0);
    const bool is_pair = target->kind == CW_PTX_PAIR;
    uint32_t results[2] = {comparison(in)};
    results[1] = is_pair ? cw_ptx_not(in->b, results[0]) : 0;
    if (operand_at(in, 3)->kind) {
        const cw_ptx_operation logic = has(in, ".and")  ? CW_PTX_AND
                                       : has(in, ".or") ? CW_PTX_OR
                                                        : CW_PTX_XOR;
        const uint32_t other = source_at(in, 3, 1);
        for (int i = 0; i < 2; i++)
            results[i] = cw_ptx_binary(in->b, logic, false, results[i], other);
    }
    for (int i = 0; i <= is_pair; i++)
        write_operand(in, target + is_pair + i, results[i]);
}

/* A mov may pack a vector into one register, or unpack it. */
static void move(const instruction *in) {
    builder *b = in->b;
    const operand *target = operand_at(in, 0), *source = operand_at(in, 1);
    const operand *vector = target->kind == CW_PTX_VECTOR ? target : source;
    const unsigned lanes = vector->kind == CW_PTX_VECTOR ? vector->index : 1;
    if (in->width < lanes || !lanes || in->width % lanes ||
        cw_ptx_modifier_of(in->statement, CW_PTX_MOD_VECTOR)) {
        write_unknown_results(in, false);
        return;
    }
    const unsigned width = in->width / lanes;
    const bool packs = source->kind == CW_PTX_VECTOR && vector == source;
    uint32_t value = read_operand(in, source + packs, packs ? width : in->width);
    for (unsigned i = 1; packs && i < lanes; i++)
        value = cw_ptx_concatenate(b, read_operand(in, source + 1 + i, width), value);
    if (target->kind != CW_PTX_VECTOR)
        write_operand(in, target, value);
    for (unsigned i = 0; target->kind == CW_PTX_VECTOR && i < lanes; i++) {
        const uint32_t shifted =
            cw_ptx_binary_literal(b, CW_PTX_SHIFT_RIGHT, false, value, (uint64_t)i * width);
        write_operand(in, target + 1 + i, cw_ptx_resize(b, shifted, width, false));
    }
}

/* ---- Loads and stores ---- */

static bool may_be_local(cw_ptx_space space) {
    return space == CW_PTX_GENERIC || space == CW_PTX_LOCAL || space == CW_PTX_PARAM;
}

static unsigned lanes_of(const instruction *in) {
    const cw_ptx_modifier *vector = cw_ptx_modifier_of(in->statement, CW_PTX_MOD_VECTOR);
    return vector ? vector->value : 1;
}

/* The first lane of what is loaded or stored, or NULL if the operand does not list scalars. */
static const operand *first_lane(const instruction *in, const operand *value) {
    const bool is_vector = value->kind == CW_PTX_VECTOR;
    const bool fits = in->width >= 8 && lanes_of(in) == (is_vector ? value->index : 1);
    return fits ? value + is_vector : NULL;
}

static uint32_t address_of_lane(const instruction *in, uint32_t address, unsigned lane) {
    return cw_ptx_binary_literal(in->b, CW_PTX_ADD, false, address, (uint64_t)lane * in->width / 8);
}

static void load(const instruction *in) {
    builder *b = in->b;
    const operand *target = first_lane(in, operand_at(in, 0));
    if (!target) {
        write_unknown_results(in, false);
        return;
    }
    const cw_ptx_space space = cw_ptx_space_at(in->statement, 0);
    const uint32_t address = read_address(in, operand_at(in, 1));
    const bool is_local = may_be_local(space) && b->nodes.items[address].may_be_local;
    for (unsigned i = 0; i < lanes_of(in); i++) {
        uint32_t value = 0;
        if (is_local || space == CW_PTX_CONST || space == CW_PTX_GENERIC)
            value = cw_ptx_load(b, b->registers[CW_PTX_MEMORY_REGISTER],
                                address_of_lane(in, address, i), in->width);
        write_operand(in, target + i,
                      value ? value : cw_ptx_unknown(b, in->width, is_local && in->width == 64));
    }
}

bool cw_ptx_may_write_local_memory(const cw_ptx_statement *statement) {
    const cw_ptx_opcode_info *info = cw_ptx_opcode_describe(statement->opcode);
    return info->flags & CW_PTX_CALLS ||
           (strpbrk(info->memory, "wm") && may_be_local(cw_ptx_space_at(statement, 0)));
}

static void write_local_memory(const instruction *in) {
    builder *b = in->b;
    const operand *source = first_lane(in, operand_at(in, 1));
    uint32_t memory = b->registers[CW_PTX_MEMORY_REGISTER];
    if (in->statement->opcode != CW_PTX_OP_ST || !source) {
        memory = cw_ptx_unknown(b, 1, false);
    } else {
        const uint32_t address = read_address(in, operand_at(in, 0));
        for (unsigned i = 0; i < lanes_of(in); i++) {
            const uint32_t value = in->guard ? cw_ptx_unknown(b, in->width, in->width == 64)
                                             : read_operand(in, source + i, in->width);
            memory = cw_ptx_store(b, memory, address_of_lane(in, address, i), value);
        }
    }
    cw_ptx_assign(b, CW_PTX_MEMORY_REGISTER, memory);
}

/* ---- Accesses ---- */

static void add_access(const instruction *in, cw_ptx_access access) {
    cw_ptx_slice *slice = in->b->slice;
    access.guard = in->guard;
    access.line = in->statement->line;
    access.statement = (uint32_t)(in->statement - in->frame->body->statements.items);
    (void)cw_ptx_builder_check(in->b, cw_vec_push(&slice->accesses, access));
}

/* A compare-and-swap may only read. So may an atomic whose operand is 0, as far as anyone sees. */
static bool may_leave_unchanged(const instruction *in, const operand *address) {
    const operand *value = address + cw_ptx_operand_extent(address);
    if (value == in->statement->operands + in->statement->operand_count || has(in, ".cas"))
        return true;
    const cw_ptx_node added = cw_ptx_node_at(in->b, read_operand(in, value, 32));
    return added.kind == CW_PTX_LITERAL && !added.value && !has(in, ".exch .and .min");
}

static bool has_sink(const instruction *in) {
    for (uint32_t i = 0; i < in->statement->operand_count; i++)
        if (in->statement->operands[i].kind == CW_PTX_SINK)
            return true;
    return false;
}

/* A cp.async may be told to read less than it writes, or nothing. */
static uint32_t size_of_async_source(const instruction *in) {
    const uint32_t size = source_at(in, 2, 32);
    const operand *limit = operand_at(in, 3);
    if (!limit->kind || (has(in, ".L2::cache_hint") && !operand_at(in, 4)->kind))
        return size;
    if (limit->kind != CW_PTX_REGISTER || cw_ptx_register_width(in->frame->body, limit->index) != 1)
        return cw_ptx_binary(in->b, CW_PTX_MINIMUM, false, size, read_operand(in, limit, 32));
    const uint32_t ignores = read_operand(in, limit, 1);
    return cw_ptx_select(in->b, ignores, cw_ptx_literal(in->b, 32, 0), size);
}

/* Sets the size and the certainty of the access of an instruction's address number `position`. */
static void measure(const instruction *in, const operand *address, size_t position,
                    cw_ptx_access *out) {
    enum { MBARRIER_SIZE = 8, MATRIX_ROW_SIZE = 16 };
    const cw_ptx_opcode opcode = in->statement->opcode;
    uint32_t size = lanes_of(in) * cw_ptx_type_at(in->statement, 0).value;
    switch (opcode) {
    case CW_PTX_OP_LD:
    case CW_PTX_OP_LDU:
    case CW_PTX_OP_ST:
        out->certain_access = has_sink(in) ? 0 : out->access;
        break;
    case CW_PTX_OP_ATOM:
    case CW_PTX_OP_RED:
        out->certain_access = may_leave_unchanged(in, address) ? CW_PTX_READ : out->access;
        break;
    case CW_PTX_OP_CP_ASYNC:
        out->size = position ? size_of_async_source(in) : source_at(in, 2, 32);
        out->certain_access = out->access;
        return;
    case CW_PTX_OP_CP_ASYNC_BULK:
    case CW_PTX_OP_CP_REDUCE_ASYNC_BULK:
        out->size = position < 2 ? source_at(in, 2, 32) : cw_ptx_literal(in->b, 32, MBARRIER_SIZE);
        out->certain_access = has(in, ".cp_mask") ? 0 : out->access;
        return;
    case CW_PTX_OP_LDMATRIX: /* only some lanes give an address */
    case CW_PTX_OP_STMATRIX:
        size = MATRIX_ROW_SIZE;
        break;
    default:
        size = strstr(cw_ptx_opcode_describe(opcode)->name, "mbarrier.") ? MBARRIER_SIZE : 0;
    }
    out->size = size ? cw_ptx_literal(in->b, 32, size) : 0;
}

/* A copy names the spaces of its first two addresses. Any other address is taken as generic. */
static void add_accesses(const instruction *in) {
    const cw_ptx_statement *statement = in->statement;
    const unsigned flags = cw_ptx_opcode_describe(statement->opcode)->flags;
    if (flags & CW_PTX_USES_DESCRIPTOR)
        add_access(in, (cw_ptx_access){.address = cw_ptx_unknown(in->b, 64, true),
                                       .space = CW_PTX_SHARED,
                                       .access = CW_PTX_READ});
    if (flags & (CW_PTX_USES_TEXTURE | CW_PTX_USES_TENSOR_MEMORY))
        return;
    for (size_t i = 0, position = 0; i < statement->operand_count; i++) {
        const operand *each = &statement->operands[i];
        if (each->kind != CW_PTX_ADDRESS && each->kind != CW_PTX_ELEMENT)
            continue;
        const bool is_tensor_map = each->access & CW_PTX_INDIRECT;
        const cw_ptx_space space =
            is_tensor_map ? CW_PTX_GENERIC : cw_ptx_space_at(statement, position);
        cw_ptx_access access = {.space = (uint8_t)space,
                                .access = each->access & (CW_PTX_READ | CW_PTX_WRITE)};
        access.access |= is_tensor_map ? CW_PTX_READ : 0;
        if (access.access && space != CW_PTX_LOCAL && space != CW_PTX_PARAM &&
            (space != CW_PTX_SHARED || in->b->slice->summary->uses_dynamic_shared)) {
            access.address = read_address(in, each);
            measure(in, each, position, &access);
            if (!cw_ptx_is_in_object(in->b, access.address))
                add_access(in, access);
        }
        position++;
    }
}

/* A function that is not inlined may touch anything. These few are known to touch less. What a
 * failed assert reads does not count, since it ends the process's use of CUDA. */
static void call(const instruction *in) {
    const cw_ptx_token name = cw_ptx_callee_name(in->frame->body, in->statement);
    const uint8_t access = CW_PTX_READ | (cw_ptx_token_is(name, "vprintf") ? 0 : CW_PTX_WRITE);
    if (!cw_ptx_token_among(name, "malloc __assertfail"))
        add_access(in,
                   (cw_ptx_access){.address = cw_ptx_unknown(in->b, 64, true), .access = access});
    write_unknown_results(in, true);
}

/* ---- Blocks ---- */

/* Whether it reads global memory, or a register that depends on it. */
static bool depends_on_memory(const instruction *in) {
    const cw_ptx_space space = cw_ptx_space_at(in->statement, 0);
    for (uint32_t i = 0; i < in->statement->operand_count; i++) {
        const operand *each = &in->statement->operands[i];
        if (each->kind == CW_PTX_ADDRESS && space == CW_PTX_GLOBAL)
            return true;
        if (each->kind == CW_PTX_REGISTER && !(each->access & CW_PTX_WRITE) &&
            cw_ptx_node_at(in->b, read_name(in, each)).depends & CW_PTX_ON_MEMORY)
            return true;
    }
    return false;
}

static void translate(instruction *in) {
    const cw_ptx_statement *statement = in->statement;
    const cw_ptx_modifier type = cw_ptx_type_at(statement, 0);
    in->width = width_of(type);
    in->is_signed = type.kind == CW_PTX_MOD_SIGNED;
    in->guard = statement->guard.kind ? read_operand(in, &statement->guard, 1) : 0;
    in->b->reads_memory = depends_on_memory(in);
    add_accesses(in);
    if (cw_ptx_may_write_local_memory(statement))
        write_local_memory(in);
    uint32_t result = 0;
    switch (statement->opcode) {
    case CW_PTX_OP_CALL:
        call(in);
        break;
    case CW_PTX_OP_LD:
    case CW_PTX_OP_LDU:
        load(in);
        break;
    case CW_PTX_OP_MOV:
        move(in);
        break;
    case CW_PTX_OP_SETP:
        set_predicates(in);
        break;
    default:
        if (in->width && type.kind != CW_PTX_MOD_FLOAT && !has(in, ".sat .relu") &&
            operand_at(in, 0)->kind == CW_PTX_REGISTER)
            result = compute(in);
        if (result)
            write_operand(in, operand_at(in, 0), result);
        else
            write_unknown_results(in, false);
    }
}

static uint32_t read_condition(const instruction *in, const cw_ptx_block_source *source) {
    switch (source->branch) {
    case CW_PTX_BRANCH_ON_PREDICATE:
        return read_operand(in, source->tested, 1);
    case CW_PTX_BRANCH_ON_CASE:
        return cw_ptx_binary_literal(in->b, CW_PTX_EQUAL, false,
                                     read_operand(in, source->tested, 32), source->tested_case);
    case CW_PTX_BRANCH_ON_UNKNOWN:
        return cw_ptx_unknown(in->b, 1, false);
    default:
        return 0;
    }
}

void cw_ptx_translate_block(builder *b) {
    const cw_ptx_block_source *source = &b->blocks.items[b->block];
    cw_ptx_slice_block *block = &b->slice->blocks.items[b->block];
    instruction in = {.b = b, .frame = source->frame};
    block->accesses.first = (uint32_t)b->slice->accesses.count;
    for (uint32_t i = source->statements.first; i < source->statements.end && !b->status; i++) {
        in.statement = &source->frame->body->statements.items[i];
        if (in.statement->kind == CW_PTX_INSTRUCTION)
            translate(&in);
    }
    b->reads_memory = false;
    block->accesses.end = (uint32_t)b->slice->accesses.count;
    block->condition = read_condition(&in, source);
    if (source->branch == CW_PTX_BRANCH_ON_PREDICATE) {
        const char *statement = (const char *)source->tested - offsetof(cw_ptx_statement, guard);
        block->branch = 1 + (uint32_t)((const cw_ptx_statement *)statement -
                                       source->frame->body->statements.items);
    }
}
