/* What each instruction does to the provenance of its results, and which memory it accesses. */
#include "ptx/summary/analyzer.h"

typedef cw_analyzer analyzer;

/* The instruction that is being run. */
typedef struct instruction {
    analyzer *a;
    cw_provenance_pool *pool;
    cw_frame *frame;
    const cw_ptx_statement *statement;
    cw_ptx_modifier type; /* its first */
    unsigned width;       /* of that type, in bits */
} instruction;

/* ---- Operands ---- */

static cw_provenance read_special(analyzer *a, cw_ptx_token name) {
    if (!cw_ptx_token_among(name, "%envreg1 %envreg2"))
        return &cw_any_integer;
    a->out->reads_grid_workspace = true;
    return cw_provenance_move_bits(&a->pool, cw_analyzer_private_address(a),
                                   cw_ptx_token_is(name, "%envreg1") ? 32 : 0, 32, 0);
}

static cw_provenance read_name(analyzer *a, cw_frame *frame, const cw_ptx_operand *operand) {
    const cw_ptx_body *body = &frame->callee->body;
    switch (operand->kind) {
    case CW_PTX_REGISTER:
        return cw_analyzer_require(a, frame->registers[operand->index]);
    case CW_PTX_VARIABLE:
        return cw_analyzer_address_of_variable(a, frame, operand->index);
    case CW_PTX_SYMBOL:
        return cw_analyzer_address_of_symbol(a, frame->callee->module,
                                             &body->module->symbols.items[operand->index]);
    case CW_PTX_SPECIAL:
        return read_special(a, cw_ptx_name_of(body, operand));
    case CW_PTX_UNDECLARED:
        cw_analyzer_set_unreadable(a, "line %u of its PTX has a name that is not declared",
                                   a->line);
        return &cw_any_integer;
    default:
        return &cw_any_integer;
    }
}

/* An address gives its first part, and a vector any of its lanes. */
/* NOLINTNEXTLINE(misc-no-recursion): groups are nested at most two deep. */
cw_provenance cw_analyzer_read(analyzer *a, cw_frame *frame, const cw_ptx_operand *operand) {
    if (operand->kind == CW_PTX_IMMEDIATE)
        return operand->detail <= CW_PTX_CONSTANT_UNSIGNED
                   ? cw_provenance_of_constant(&a->pool, operand->value)
                   : &cw_any_integer;
    if (operand->kind == CW_PTX_ADDRESS)
        return cw_analyzer_read(a, frame, operand + 1);
    if (operand->kind == CW_PTX_ELEMENT)
        return cw_provenance_blur(&a->pool, operand[1].kind == CW_PTX_REGISTER
                                                ? &cw_any_integer
                                                : read_name(a, frame, operand + 1));
    cw_provenance value = NULL;
    if (cw_ptx_is_group(operand)) {
        for (uint32_t i = 1; i <= operand->index && cw_analyzer_check(a, CW_OK);
             i += cw_ptx_operand_extent(operand + i))
            value = cw_provenance_join(&a->pool, value, cw_analyzer_read(a, frame, operand + i));
        return value;
    }
    value = read_name(a, frame, operand);
    if (value && operand->sign)
        value = cw_provenance_negate(&a->pool, value);
    return value ? cw_provenance_add_bytes(&a->pool, value, operand->value) : NULL;
}

void cw_analyzer_write(analyzer *a, cw_frame *frame, const cw_ptx_operand *operand,
                       cw_provenance value) {
    for (uint32_t i = 0; i < cw_ptx_operand_extent(operand); i++)
        if (operand[i].kind == CW_PTX_REGISTER)
            cw_analyzer_widen(a, &frame->registers[operand[i].index], value);
}

static const cw_ptx_operand *operand_at(const instruction *in, size_t position) {
    return cw_ptx_operand_at(in->statement, position);
}

static cw_provenance read_at(const instruction *in, size_t position) {
    return cw_analyzer_read(in->a, in->frame, operand_at(in, position));
}

static bool is_vector_register(const instruction *in, const cw_ptx_operand *operand) {
    return operand->kind == CW_PTX_REGISTER && !operand->selector &&
           cw_ptx_register_type(&in->frame->callee->body, operand->index)->lanes > 1;
}

/* A register of 128 bits, like a vector register, holds what any of its words may. */
static cw_provenance truncated(const instruction *in, cw_provenance x, unsigned width) {
    return x && width && width < 64 ? cw_provenance_move_bits(in->pool, x, 0, width, 0) : x;
}

static cw_provenance extended(const instruction *in, cw_provenance x, cw_ptx_modifier type) {
    const unsigned width = 8U * type.value;
    x = truncated(in, x, width);
    if (!x || !cw_provenance_is_constant(x) || type.kind != CW_PTX_MOD_SIGNED || width - 1 >= 63 ||
        !(x->constant >> (width - 1)))
        return x;
    return cw_provenance_of_constant(in->pool, x->constant | UINT64_MAX << width);
}

/* The result of an operation that is not followed. */
static cw_provenance computed(const instruction *in) {
    return in->width < 64 ? &cw_any_integer : cw_provenance_of_word(in->pool, CW_ORIGIN_COMPUTED);
}

/* ---- Arithmetic ---- */

static bool are_constants(cw_provenance x, cw_provenance y) {
    return cw_provenance_is_constant(x) && cw_provenance_is_constant(y);
}

static cw_provenance add(const instruction *in, cw_provenance x, cw_provenance y) {
    if (in->width < 64 && !are_constants(x, y))
        return &cw_any_integer;
    if (operand_at(in, 2)->kind == CW_PTX_IMMEDIATE && cw_provenance_is_constant(y))
        return cw_provenance_add_bytes(in->pool, x, y->constant);
    return cw_provenance_add(in->pool, x, y);
}

/* Only a carry, and a constant, can be added to the upper half of an address. */
static cw_provenance add_with_carry(const instruction *in, cw_provenance x, cw_provenance y) {
    return in->width < 64 && cw_provenance_is_constant(y) ? cw_provenance_blur(in->pool, x)
                                                          : computed(in);
}

static cw_provenance shift_left(const instruction *in, cw_provenance x, uint64_t count) {
    if (count >= in->width)
        return cw_provenance_of_constant(in->pool, 0);
    return cw_provenance_move_bits(in->pool, x, 0, in->width - (unsigned)count, (unsigned)count);
}

static cw_provenance multiply(const instruction *in, cw_provenance x, cw_provenance y) {
    if (cw_ptx_has_modifier(in->statement, ".hi"))
        return in->width < 64 ? &cw_any_integer
                              : cw_provenance_divide(in->pool, cw_provenance_join(in->pool, x, y));
    if (in->width < 64)
        return are_constants(x, y) ? cw_provenance_multiply(in->pool, extended(in, x, in->type),
                                                            extended(in, y, in->type))
                                   : &cw_any_integer;
    const cw_provenance product = cw_provenance_multiply(in->pool, x, y);
    const cw_provenance factor = cw_provenance_is_constant(y) ? y : x;
    if (product != &cw_any_integer || !cw_provenance_is_constant(factor) ||
        __builtin_popcountll(factor->constant) != 1)
        return product;
    return shift_left(in, factor == y ? x : y, (unsigned)__builtin_ctzll(factor->constant));
}

/* `x` holds the operands after the result. */
static cw_provenance multiply_add(const instruction *in, const cw_provenance *x) {
    if (in->width < 64 && !cw_ptx_has_modifier(in->statement, ".wide"))
        return &cw_any_integer;
    cw_provenance product = multiply(in, x[0], x[1]);
    for (size_t i = 0; i < 2; i++)
        product = cw_provenance_inherit(in->pool, product, x[i], CW_INPUT_OTHER);
    return cw_provenance_add(in->pool, x[2], product);
}

static cw_provenance shift_left_by(const instruction *in, cw_provenance x, cw_provenance count) {
    if (cw_provenance_is_constant(count))
        return shift_left(in, x, (uint32_t)count->constant);
    if (in->width < 64 || (cw_provenance_is_constant(x) && x->constant <= 1))
        return &cw_any_integer;
    const cw_provenance restored = cw_provenance_multiply(in->pool, x, &cw_any_integer);
    return restored->count ? restored : computed(in);
}

static cw_provenance extract(const instruction *in, cw_provenance x, uint64_t from,
                             uint64_t count) {
    if (from >= in->width || !count)
        return &cw_any_integer;
    count = count < in->width - from ? count : in->width - from;
    x = cw_provenance_move_bits(in->pool, x, (unsigned)from, (unsigned)count, 0);
    return in->type.kind == CW_PTX_MOD_SIGNED ? cw_provenance_blur(in->pool, x) : x;
}

static cw_provenance divide(const instruction *in, cw_provenance x) {
    return in->width < 64 ? &cw_any_integer : cw_provenance_divide(in->pool, x);
}

/* `x` holds the operands after the result. */
static cw_provenance insert(const instruction *in, const cw_provenance *x) {
    const uint64_t to = x[2]->constant;
    const uint64_t count = x[3]->constant;
    if (!are_constants(x[2], x[3]) || to >= in->width || !count || count >= in->width ||
        count > in->width - to)
        return computed(in);
    const uint64_t mask = ((UINT64_C(1) << count) - 1) << to;
    return cw_provenance_or(
        in->pool, cw_provenance_and(in->pool, x[1], cw_provenance_of_constant(in->pool, ~mask)),
        cw_provenance_move_bits(in->pool, x[0], 0, (unsigned)count, (unsigned)to));
}

static cw_provenance permute(const instruction *in, const cw_provenance *x) {
    enum { SIGN_BITS = 0x8888 };
    if (!(x[0]->count + x[1]->count) || !cw_provenance_is_constant(x[2]) ||
        x[2]->constant & SIGN_BITS || in->statement->modifier_count > 1)
        return &cw_any_integer;
    cw_provenance result = NULL;
    for (unsigned i = 0; i < 4; i++) {
        const unsigned chosen = x[2]->constant >> 4 * i & 7;
        const cw_provenance byte =
            cw_provenance_move_bits(in->pool, x[chosen / 4], chosen % 4 * 8, 8, 8 * i);
        result = result ? cw_provenance_or(in->pool, result, byte) : byte;
    }
    return result;
}

static cw_provenance convert(const instruction *in, cw_provenance x) {
    const cw_ptx_modifier from = cw_ptx_type_at(in->statement, 1);
    if (!cw_ptx_is_integer(from))
        return &cw_any_integer;
    x = extended(in, extended(in, x, from), in->type);
    return cw_ptx_has_modifier(in->statement, ".sat") ? cw_provenance_blur(in->pool, x) : x;
}

static cw_provenance compute_from(const instruction *in, const cw_provenance *x) {
    cw_provenance_pool *pool = in->pool;
    switch (in->statement->opcode) {
    case CW_PTX_OP_ADD:
        return add(in, x[0], x[1]);
    case CW_PTX_OP_SUB:
        return add(in, x[0], cw_provenance_negate(pool, x[1]));
    case CW_PTX_OP_ADDC:
    case CW_PTX_OP_SUBC:
        return add_with_carry(in, x[0], x[1]);
    case CW_PTX_OP_NEG:
        return cw_provenance_negate(pool, x[0]);
    case CW_PTX_OP_NOT:
        return cw_provenance_add_bytes(pool, cw_provenance_negate(pool, x[0]), UINT64_MAX);
    case CW_PTX_OP_MUL:
        return multiply(in, x[0], x[1]);
    case CW_PTX_OP_MAD:
        return multiply_add(in, x);
    case CW_PTX_OP_DIV:
        return divide(in, x[0]);
    case CW_PTX_OP_REM:
        return &cw_any_integer;
    case CW_PTX_OP_MIN:
    case CW_PTX_OP_MAX:
        return in->width < 64 ? &cw_any_integer
                              : cw_provenance_blur(pool, cw_provenance_join(pool, x[0], x[1]));
    case CW_PTX_OP_AND:
        return cw_provenance_and(pool, x[0], x[1]);
    case CW_PTX_OP_OR:
        return cw_provenance_or(pool, x[0], x[1]);
    case CW_PTX_OP_XOR:
        return in->width < 64 ? &cw_any_integer : cw_provenance_xor(pool, x[0], x[1]);
    case CW_PTX_OP_SHL:
        return shift_left_by(in, x[0], x[1]);
    case CW_PTX_OP_SHR:
        return cw_provenance_is_constant(x[1]) ? extract(in, x[0], (uint32_t)x[1]->constant, 64)
                                               : divide(in, x[0]);
    case CW_PTX_OP_BFE:
        return are_constants(x[1], x[2])
                   ? extract(in, x[0], (uint8_t)x[1]->constant, (uint8_t)x[2]->constant)
                   : computed(in);
    case CW_PTX_OP_BFI:
        return insert(in, x);
    case CW_PTX_OP_PRMT:
        return permute(in, x);
    case CW_PTX_OP_SHFL:
        return cw_provenance_blur(pool, x[0]);
    case CW_PTX_OP_CVT:
        return convert(in, x[0]);
    case CW_PTX_OP_CVTA:
    case CW_PTX_OP_MAPA:
        return in->statement->opcode == CW_PTX_OP_MAPA ||
                       cw_ptx_space_at(in->statement, 0) == CW_PTX_SHARED
                   ? cw_analyzer_private_address(in->a)
                   : cw_provenance_prove(pool, x[0]);
    case CW_PTX_OP_ALLOCA:
    case CW_PTX_OP_STACKSAVE:
        return cw_analyzer_stack_address(in->a);
    default:
        return x[0]->count + x[1]->count + x[2]->count ? computed(in) : &cw_any_integer;
    }
}

static cw_provenance fit_to_result(const instruction *in, cw_provenance x) {
    if (in->width == 64 || x == &cw_any_integer || in->statement->opcode == CW_PTX_OP_CVT)
        return x;
    if (cw_ptx_has_modifier(in->statement, ".sat"))
        return &cw_any_integer;
    return truncated(in, x,
                     cw_ptx_has_modifier(in->statement, ".wide") ? 2 * in->width : in->width);
}

static cw_ptx_input_role use_of_input(cw_ptx_opcode opcode, size_t input) {
    if (opcode == CW_PTX_OP_NEG || opcode == CW_PTX_OP_NOT ||
        (opcode == CW_PTX_OP_SUB && input == 1))
        return CW_INPUT_SUBTRACTED;
    return opcode == CW_PTX_OP_ADD || opcode == CW_PTX_OP_SUB ? CW_INPUT_ADDED : CW_INPUT_OTHER;
}

static cw_provenance compute(const instruction *in) {
    enum { MOST_INPUTS = 4 };
    const cw_ptx_opcode opcode = in->statement->opcode;
    if (!cw_ptx_is_integer(in->type) || in->width - 1 >= 64)
        return &cw_any_integer;
    cw_provenance x[MOST_INPUTS];
    for (size_t i = 0; i < MOST_INPUTS; i++) {
        const cw_ptx_operand *operand = operand_at(in, 1 + i);
        x[i] = operand->kind ? cw_analyzer_read(in->a, in->frame, operand) : &cw_any_integer;
        if (!x[i])
            return NULL;
        for (uint32_t k = 0; k < x[i]->count; k++)
            cw_analyzer_origin(in->a, x[i]->terms[k])->uses.is_in_arithmetic = true;
    }
    cw_provenance result = fit_to_result(in, compute_from(in, x));
    for (size_t i = 0; i < MOST_INPUTS && opcode != CW_PTX_OP_CVTA; i++)
        if (x[i]->count || x[i]->differences)
            result = cw_provenance_inherit(in->pool, result, x[i], use_of_input(opcode, i));
    return result;
}

/* ---- Moves ---- */

static cw_provenance pack(const instruction *in, const cw_ptx_operand *vector) {
    const unsigned width = in->width / vector->index;
    cw_provenance packed = NULL;
    for (unsigned i = 0; width && i < vector->index; i++) {
        cw_provenance lane = cw_analyzer_read(in->a, in->frame, vector + 1 + i);
        if (!lane)
            return NULL;
        lane = cw_provenance_move_bits(in->pool, lane, 0, width, i * width);
        packed = packed ? cw_provenance_or(in->pool, packed, lane) : lane;
    }
    return width ? packed : &cw_any_integer;
}

static void unpack(const instruction *in, const cw_ptx_operand *vector, cw_provenance packed) {
    const unsigned width = in->width / vector->index;
    for (unsigned i = 0; packed && i < vector->index; i++)
        cw_analyzer_write(in->a, in->frame, vector + 1 + i,
                          width ? cw_provenance_move_bits(in->pool, packed, i * width, width, 0)
                                : &cw_any_integer);
}

static void move(const instruction *in) {
    const cw_ptx_operand *to = operand_at(in, 0);
    const cw_ptx_operand *from = operand_at(in, 1);
    const bool has_lanes = cw_ptx_modifier_of(in->statement, CW_PTX_MOD_VECTOR);
    const bool is_packed = !has_lanes && in->width <= 64;
    const cw_ptx_operand *vector = from->kind == CW_PTX_VECTOR ? from : to;
    const bool has_narrow_lanes =
        in->width > 64 && vector->kind == CW_PTX_VECTOR && vector->index > 2;
    if (!has_lanes &&
        (has_narrow_lanes || is_vector_register(in, to) || is_vector_register(in, from))) {
        cw_analyzer_escape(in->a, read_at(in, 1));
        cw_analyzer_write(in->a, in->frame, to, computed(in));
        return;
    }
    const cw_provenance value =
        is_packed && from->kind == CW_PTX_VECTOR ? pack(in, from) : read_at(in, 1);
    if (is_packed && to->kind == CW_PTX_VECTOR)
        unpack(in, to, value);
    else
        cw_analyzer_write(in->a, in->frame, to, truncated(in, value, in->width));
}

static void select_either(const instruction *in) {
    for (size_t i = 1; i <= 2; i++)
        cw_analyzer_write(in->a, in->frame, operand_at(in, 0),
                          truncated(in, read_at(in, i), in->width));
}

/* ---- Memory ---- */

static void load_or_store(const instruction *in, bool is_load) {
    const cw_ptx_operand *data = operand_at(in, !is_load);
    const cw_ptx_modifier *vector = cw_ptx_modifier_of(in->statement, CW_PTX_MOD_VECTOR);
    const uint32_t size = in->type.value;
    cw_transfer transfer = {.space = cw_ptx_space_at(in->statement, 0),
                            .size = size < CW_WORD ? size : CW_WORD,
                            .is_float = in->type.kind == CW_PTX_MOD_FLOAT};
    const cw_provenance start = read_at(in, is_load);
    for (uint32_t at = 0; start && at < size * (vector ? vector->value : 1U); at += transfer.size) {
        const cw_ptx_operand *lane =
            data->kind == CW_PTX_VECTOR && at / size < data->index ? data + 1 + at / size : data;
        transfer.address = cw_provenance_add_bytes(in->pool, start, at);
        if (is_load)
            cw_analyzer_write(in->a, in->frame, lane,
                              extended(in, cw_analyzer_load(in->a, transfer), in->type));
        else
            cw_analyzer_store(in->a, transfer, cw_analyzer_read(in->a, in->frame, lane));
    }
}

/* The space of an instruction's address, counted from 0. */
static cw_ptx_space space_of_address(const cw_ptx_statement *statement, size_t position) {
    switch (statement->opcode) {
    case CW_PTX_OP_ST_ASYNC:
    case CW_PTX_OP_RED_ASYNC:
        return position ? CW_PTX_SHARED : cw_ptx_space_at(statement, 0);
    case CW_PTX_OP_CLUSTERLAUNCHCONTROL_TRY_CANCEL:
    case CW_PTX_OP_CP_ASYNC_MBARRIER_ARRIVE:
    case CW_PTX_OP_LDMATRIX:
    case CW_PTX_OP_MBARRIER_ARRIVE:
    case CW_PTX_OP_MBARRIER_ARRIVE_DROP:
    case CW_PTX_OP_MBARRIER_COMPLETE_TX:
    case CW_PTX_OP_MBARRIER_EXPECT_TX:
    case CW_PTX_OP_MBARRIER_INIT:
    case CW_PTX_OP_MBARRIER_INVAL:
    case CW_PTX_OP_MBARRIER_TEST_WAIT:
    case CW_PTX_OP_MBARRIER_TRY_WAIT:
    case CW_PTX_OP_STMATRIX:
    case CW_PTX_OP_ST_BULK:
    case CW_PTX_OP_TCGEN05_ALLOC:
    case CW_PTX_OP_TCGEN05_COMMIT:
        return CW_PTX_SHARED;
    default: /* the third address of a copy is its mbarrier */
        return position == 2 ? CW_PTX_SHARED : cw_ptx_space_at(statement, position);
    }
}

static void access_address(const instruction *in, const cw_ptx_operand *operand, size_t position) {
    const cw_ptx_opcode opcode = in->statement->opcode;
    const unsigned flags = cw_ptx_opcode_describe(opcode)->flags;
    const unsigned access = operand->access & (CW_PTX_READ | CW_PTX_WRITE);
    const cw_provenance address = cw_analyzer_read(in->a, in->frame, operand);
    if (!access || flags & CW_PTX_USES_TENSOR_MEMORY)
        return;
    if (flags & CW_PTX_USES_TEXTURE) {
        const bool is_texture = opcode == CW_PTX_OP_TEX || opcode == CW_PTX_OP_TLD4;
        cw_analyzer_use_handle(
            in->a, address, is_texture ? CW_UNIDENTIFIED_TEXTURE : CW_UNIDENTIFIED_SURFACE, access);
    } else if (operand->access & CW_PTX_INDIRECT) {
        cw_analyzer_use_handle(in->a, address, CW_UNIDENTIFIED_TENSOR_MAP, access);
        cw_analyzer_access(in->a, address, CW_PTX_GENERIC, CW_PTX_READ);
    } else {
        cw_analyzer_access(in->a, address, space_of_address(in->statement, position), access);
    }
}

/* Whether the operands that follow the address are data that it stores. */
static bool stores_operands(cw_ptx_opcode opcode) {
    return opcode == CW_PTX_OP_ATOM || opcode == CW_PTX_OP_RED || opcode == CW_PTX_OP_ST_ASYNC ||
           opcode == CW_PTX_OP_RED_ASYNC || opcode == CW_PTX_OP_MULTIMEM_ST ||
           opcode == CW_PTX_OP_MULTIMEM_RED || opcode == CW_PTX_OP_TENSORMAP_REPLACE ||
           opcode == CW_PTX_OP_SUST || opcode == CW_PTX_OP_SURED || opcode == CW_PTX_OP_STMATRIX ||
           opcode == CW_PTX_OP_WMMA_STORE || opcode == CW_PTX_OP_TCGEN05_ST;
}

static void load_unknown(const instruction *in, const cw_ptx_operand *result) {
    const cw_ptx_body *body = &in->frame->callee->body;
    for (uint32_t i = 0; i < cw_ptx_operand_extent(result); i++)
        if (result[i].kind == CW_PTX_REGISTER)
            cw_analyzer_write(
                in->a, in->frame, result + i,
                cw_analyzer_unknown(in->a,
                                    cw_ptx_register_type(body, result[i].index)->scalar.value));
}

static void access_memory(const instruction *in) {
    const cw_ptx_statement *statement = in->statement;
    size_t addresses = 0;
    for (uint32_t at = 0; at < statement->operand_count;) {
        const cw_ptx_operand *operand = &statement->operands[at];
        at += cw_ptx_operand_extent(operand);
        if (operand->kind == CW_PTX_ADDRESS || operand->kind == CW_PTX_ELEMENT)
            access_address(in, operand, addresses++);
        else if (operand->access & CW_PTX_WRITE)
            load_unknown(in, operand);
        else if (stores_operands(statement->opcode))
            cw_analyzer_escape(in->a, cw_analyzer_read(in->a, in->frame, operand));
    }
}

/* ---- Running a frame ---- */

static void run_instruction(const instruction *in) {
    const cw_ptx_statement *statement = in->statement;
    const cw_ptx_opcode_info *info = cw_ptx_opcode_describe(statement->opcode);
    switch (statement->opcode) {
    case CW_PTX_OP_UNKNOWN:
        cw_analyzer_set_unreadable(in->a, "line %u of its PTX has an unknown instruction",
                                   statement->line);
        break;
    case CW_PTX_OP_CALL:
        cw_analyzer_call(in->a, in->frame, statement);
        break;
    case CW_PTX_OP_GRIDDEPCONTROL:
        in->a->out->waits_for_grid |= cw_ptx_has_modifier(statement, ".wait");
        break;
    case CW_PTX_OP_MOV:
        move(in);
        break;
    case CW_PTX_OP_SELP:
    case CW_PTX_OP_SLCT:
        select_either(in);
        break;
    case CW_PTX_OP_SETP:
        cw_analyzer_write(in->a, in->frame, operand_at(in, 0), &cw_any_integer);
        break;
    case CW_PTX_OP_LD:
    case CW_PTX_OP_LDU:
    case CW_PTX_OP_ST:
        if (in->width)
            load_or_store(in, statement->opcode != CW_PTX_OP_ST);
        else
            access_memory(in);
        break;
    default:
        if (*info->memory)
            access_memory(in);
        else if (info->results)
            cw_analyzer_write(in->a, in->frame, operand_at(in, 0), compute(in));
    }
}

void cw_analyzer_run(analyzer *a, cw_frame *frame) {
    if (frame->pass == a->pass)
        return;
    frame->pass = a->pass;
    const cw_ptx_statements *statements = &frame->callee->body.statements;
    instruction in = {.a = a, .pool = &a->pool, .frame = frame};
    for (size_t i = 0; i < statements->count && cw_analyzer_check(a, CW_OK); i++) {
        in.statement = &statements->items[i];
        a->pool.steps += 1 + in.statement->operand_count;
        if (in.statement->kind != CW_PTX_INSTRUCTION)
            continue;
        in.type = cw_ptx_type_at(in.statement, 0);
        in.width = 8U * in.type.value;
        a->line = in.statement->line;
        run_instruction(&in);
    }
}
