/* Runs one thread at a time, with real values. An address in any state space but the shared one
 * equals its generic address. */
#include "../support/random.h"
#include "arithmetic.h"
#include "soundness.h"

enum {
    MOST_STEPS = 50000, /* of one thread */
    MOST_CALL_DEPTH = 16,
    MOST_THREADS = 256, /* a larger launch is sampled */
    SAMPLED_THREADS = 48,
    STORED_WORDS = 1 << 15,
    DYNAMIC_SHARED_START = 1 << 24 /* in the shared space, where s_tile is at 0 */
};

typedef struct instruction {
    const cw_ptx_statement *statement;
    const cw_ptx_operand *operands[5];
    operation operation;
    cw_ptx_space space;
    uint32_t lanes;
    bool is_reached;
} instruction;

typedef struct function {
    cw_ptx_body body;
    instruction *code;       /* one for each statement */
    uint32_t *label_places;  /* the statement that defines each label */
    uint64_t *frame_offsets; /* of each variable */
    uint64_t frame_size;
} function;

/* An aligned 8-byte word that the present thread has stored to. */
typedef struct stored_word {
    uint64_t address;
    uint64_t bits;
    uint64_t thread; /* the entry is free unless this is `thread_count` */
    uint8_t written; /* a bit for each byte */
} stored_word;

struct evaluator {
    const cw_ptx_module *module;
    function *functions;
    cw_arena arena;

    /* The present thread. */
    const test_launch *launch;
    contents fill;
    const uint32_t *block;
    const uint32_t *thread;
    trace *out;
    status_flags flags;
    unsigned steps;
    unsigned stored_count;
    bool has_ended;
};

typedef struct register_value {
    uint64_t bits;
    bool is_defined;
} register_value;

typedef struct frame {
    const function *function;
    register_value *registers;
    uint64_t address; /* of its variables */
    unsigned depth;
} frame;

/* All evaluators share these, since clearing the table would take longer than most threads. */
static stored_word stored_words[STORED_WORDS];
static uint64_t thread_count;

static void cut_short(evaluator *e) {
    e->out->is_cut_short = true;
    e->has_ended = true;
}

/* ---- Memory ---- */

static stored_word *find_word(uint64_t address) {
    uint64_t slot = address * UINT64_C(0x9e3779b97f4a7c15) >> 40;
    for (;; slot++) {
        stored_word *word = &stored_words[slot % STORED_WORDS];
        if (word->thread != thread_count || word->address == address)
            return word;
    }
}

static uint64_t load_word(const evaluator *e, uint64_t address) {
    const stored_word *word = find_word(address);
    if (word->thread == thread_count)
        return word->bits;
    const allocation in = allocation_at(e->launch, address);
    if (in == ALLOCATIONS)
        return 0;
    const int64_t offset = (int64_t)(address - e->launch->addresses[in]);
    return initial_word(e->launch, e->fill, in, offset) |
           (uint64_t)initial_word(e->launch, e->fill, in, offset + 4) << 32;
}

/* The value is in the low bits of the result. */
static uint64_t load(const evaluator *e, uint64_t address) {
    return load_word(e, address - address % 8) >> address % 8 * 8;
}

static void store(evaluator *e, uint64_t address, unsigned size, uint64_t bits) {
    const unsigned first = address % 8;
    stored_word *word = find_word(address - first);
    if (word->thread != thread_count) {
        *word = (stored_word){address - first, load_word(e, address - first), thread_count, 0};
        if (++e->stored_count > STORED_WORDS / 2)
            cut_short(e);
    }
    memcpy((char *)&word->bits + first, &bits, size < 8 - first ? size : 8 - first);
    word->written |= (uint8_t)(((1U << size) - 1) << first);

    const allocation target = allocation_at(e->launch, word->bits);
    if (word->written == UINT8_MAX && target != ALLOCATIONS &&
        allocation_at(e->launch, address) < FIRST_CONSTANT)
        e->out->escaped |= 1U << target;
}

static void record(evaluator *e, const instruction *at, uint64_t address, uint8_t access) {
    const allocation in = allocation_at(e->launch, address);
    const unsigned size = at->lanes * at->operation.type.bits / 8;
    if (in == ALLOCATIONS) {
        cut_short(e);
        return;
    }
    const int64_t offset = (int64_t)(address - e->launch->addresses[in]);
    e->out->is_unsafe |= address % size != 0;
    if (in < STATIC_SHARED &&
        cw_vec_push(&e->out->touches, (touch){offset, at->statement->line, (uint8_t)size,
                                              (uint8_t)in, access}) != CW_OK)
        cut_short(e);
}

static uint64_t shared_to_generic(const evaluator *e, uint64_t address) {
    const int64_t offset = (int32_t)address;
    if (offset < DYNAMIC_SHARED_START / 2)
        return e->launch->addresses[STATIC_SHARED] + (uint64_t)offset;
    return e->launch->addresses[DYNAMIC_SHARED] + (uint64_t)(offset - DYNAMIC_SHARED_START);
}

static uint64_t generic_to_shared(const evaluator *e, uint64_t address) {
    if (allocation_at(e->launch, address) == STATIC_SHARED)
        return address - e->launch->addresses[STATIC_SHARED];
    return address - e->launch->addresses[DYNAMIC_SHARED] + DYNAMIC_SHARED_START;
}

/* ---- Operands ---- */

static uint64_t read_special(evaluator *e, cw_ptx_token name, const char *selector) {
    const uint32_t *size = e->launch->block;
    const size_t axis = selector ? (size_t)(selector[1] - 'x') : 0;
    if (cw_ptx_token_is(name, "%tid"))
        return e->thread[axis];
    if (cw_ptx_token_is(name, "%ntid"))
        return size[axis];
    if (cw_ptx_token_is(name, "%ctaid"))
        return e->block[axis];
    if (cw_ptx_token_is(name, "%nctaid"))
        return e->launch->grid[axis];
    if (cw_ptx_token_is(name, "%laneid"))
        return (e->thread[0] + size[0] * (e->thread[1] + size[1] * e->thread[2])) % 32;
    if (cw_ptx_token_is(name, "%dynamic_smem_size"))
        return DYNAMIC_SHARED_BYTES;
    cut_short(e);
    return 0;
}

/* A function's address is its index. */
static uint64_t address_of_symbol(const evaluator *e, const cw_ptx_symbol *symbol) {
    if (symbol->kind == CW_PTX_SYMBOL_FUNCTION)
        return symbol->index;
    const allocation in = find_test_variable(symbol->name.text, symbol->name.length);
    const uint64_t address = e->launch->addresses[in];
    return in >= DYNAMIC_SHARED ? generic_to_shared(e, address) : address;
}

static uint64_t address_of_variable(const evaluator *e, const frame *f, size_t index) {
    if (f->depth == 0 && index < f->function->body.param_count)
        return e->launch->addresses[PARAMETERS] + index * ARGUMENT_BYTES;
    return f->address + f->function->frame_offsets[index];
}

// NOLINTNEXTLINE(misc-no-recursion): once, for an address
static uint64_t read_operand(evaluator *e, const frame *f, const cw_ptx_operand *operand) {
    switch (operand->kind) {
    case CW_PTX_NO_OPERAND:
    case CW_PTX_IMMEDIATE:
        return operand->value;
    case CW_PTX_REGISTER:
        if (!f->registers[operand->index].is_defined)
            cut_short(e);
        return (f->registers[operand->index].bits ^ (operand->sign == '!')) + operand->value;
    case CW_PTX_VARIABLE:
        return address_of_variable(e, f, operand->index) + operand->value;
    case CW_PTX_SYMBOL:
        return address_of_symbol(e, &e->module->symbols.items[operand->index]) + operand->value;
    case CW_PTX_ADDRESS:
        return read_operand(e, f, operand + 1);
    default:
        return read_special(e, cw_ptx_name_of(&f->function->body, operand), operand->selector);
    }
}

static void write_register(const frame *f, uint32_t index, uint64_t bits) {
    const scalar_type type = type_of(cw_ptx_register_type(&f->function->body, index)->scalar);
    f->registers[index] = (register_value){extend(bits, (scalar_type){.bits = type.bits}), true};
}

static void write_operand(const frame *f, const cw_ptx_operand *operand, uint64_t bits) {
    if (operand->kind == CW_PTX_REGISTER)
        write_register(f, operand->index, bits);
}

static const cw_ptx_operand *lane_of(const cw_ptx_operand *operand, uint32_t lane) {
    return cw_ptx_is_group(operand) ? operand + 1 + lane : operand;
}

/* ---- Instructions ---- */

/* It may pack or unpack a vector. */
static void run_mov(evaluator *e, const frame *f, const instruction *at) {
    const cw_ptx_operand *to = at->operands[0];
    const cw_ptx_operand *from = at->operands[1];
    const uint32_t from_lanes = cw_ptx_is_group(from) ? from->index : 1;
    const uint32_t to_lanes = cw_ptx_is_group(to) ? to->index : 1;
    const scalar_type part = {.bits = at->operation.type.bits / from_lanes};
    uint64_t bits = 0;
    for (uint32_t i = 0; i < from_lanes; i++)
        bits |= extend(read_operand(e, f, lane_of(from, i)), part) << i * part.bits;
    for (uint32_t i = 0; i < to_lanes; i++)
        write_operand(f, lane_of(to, i), bits >> i * at->operation.type.bits / to_lanes);
}

static void run_cvta(evaluator *e, const frame *f, const instruction *at) {
    uint64_t address = read_operand(e, f, at->operands[1]);
    if (at->space == CW_PTX_SHARED)
        address = cw_ptx_has_modifier(at->statement, ".to") ? generic_to_shared(e, address)
                                                            : shared_to_generic(e, address);
    write_operand(f, at->operands[0], address);
}

/* Evaluates an address operand, and records the access. */
static uint64_t access_memory(evaluator *e, const frame *f, const instruction *at, size_t position,
                              uint8_t access) {
    uint64_t address = read_operand(e, f, at->operands[position]);
    if (at->space == CW_PTX_SHARED)
        address = shared_to_generic(e, address);
    if (!e->has_ended)
        record(e, at, address, access);
    return address;
}

static void run_load(evaluator *e, const frame *f, const instruction *at) {
    const scalar_type type = at->operation.type;
    const uint64_t address = access_memory(e, f, at, 1, CW_PTX_READ);
    for (uint32_t i = 0; i < at->lanes; i++)
        write_operand(f, lane_of(at->operands[0], i),
                      extend(load(e, address + i * type.bits / 8), type));
}

static void run_store(evaluator *e, const frame *f, const instruction *at) {
    const uint64_t size = at->operation.type.bits / 8;
    const uint64_t address = access_memory(e, f, at, 0, CW_PTX_WRITE);
    for (uint32_t i = 0; i < at->lanes; i++)
        store(e, address + i * size, (unsigned)size,
              read_operand(e, f, lane_of(at->operands[1], i)));
}

static void run_atomic(evaluator *e, const frame *f, const instruction *at) {
    const size_t position = at->operation.opcode == CW_PTX_OP_ATOM;
    const uint64_t address = access_memory(e, f, at, position, CW_PTX_READ | CW_PTX_WRITE);
    const uint64_t old = extend(load(e, address), at->operation.type);
    uint64_t bits = read_operand(e, f, at->operands[position + 1]);
    if (cw_ptx_has_modifier(at->statement, ".add"))
        bits += old;
    else if (cw_ptx_has_modifier(at->statement, ".cas"))
        bits = old == bits ? read_operand(e, f, at->operands[3]) : old;
    store(e, address, at->operation.type.bits / 8, bits);
    write_operand(f, at->operands[0], old);
}

static void run_arithmetic(evaluator *e, const frame *f, const instruction *at) {
    uint64_t operands[4];
    for (size_t i = 0; i < CW_COUNT_OF(operands); i++)
        operands[i] = read_operand(e, f, at->operands[i + 1]);
    const operation *op = &at->operation;
    const uint64_t bits = compute(op, operands, &e->flags);
    write_operand(f, lane_of(at->operands[0], 0), op->is_wide ? bits : extend(bits, op->type));
    if (at->operands[0]->kind == CW_PTX_PAIR)
        write_operand(f, lane_of(at->operands[0], 1), bits >> 1);
}

/* ---- Control flow ---- */

static void run_frame(evaluator *e, const frame *f);

static frame open_frame(evaluator *e, const function *of, uint64_t address, unsigned depth) {
    register_value *registers =
        cw_arena_alloc(&e->arena, of->body.registers.count + 1, sizeof *registers);
    if (!registers)
        cr_assert_fail("out of memory");
    return (frame){of, registers, address, depth};
}

/* Copies between an operand of a call and the callee's variable, which is a result or a parameter.
 */
static void pass_value(evaluator *e, const frame *caller, const cw_ptx_operand *operand,
                       const frame *callee, size_t variable) {
    const cw_ptx_body *body = &callee->function->body;
    const bool is_result = variable < body->result_count;
    for (uint32_t i = 0; i < body->registers.count; i++) {
        if (body->registers.items[i].variable != variable)
            continue;
        if (is_result)
            write_operand(caller, operand, callee->registers[i].bits);
        else
            write_register(callee, i, read_operand(e, caller, operand));
    }
    if (operand->kind != CW_PTX_VARIABLE)
        return;
    const uint64_t outer = read_operand(e, caller, operand);
    const uint64_t inner = address_of_variable(e, callee, variable);
    for (uint64_t at = 0; at < body->variables.items[variable].size; at += 8)
        store(e, (is_result ? outer : inner) + at, 8, load(e, (is_result ? inner : outer) + at));
}

// NOLINTBEGIN(misc-no-recursion): MOST_CALL_DEPTH bounds it
static void run_call(evaluator *e, const frame *f, const instruction *at) {
    const bool has_results = at->operands[0]->kind == CW_PTX_LIST;
    const uint64_t index = read_operand(e, f, at->operands[has_results]);
    if (index >= e->module->functions.count || f->depth == MOST_CALL_DEPTH) {
        cut_short(e);
        return;
    }
    const cw_ptx_body *body = &e->functions[index].body;
    const frame callee =
        open_frame(e, &e->functions[index], f->address + f->function->frame_size, f->depth + 1);
    for (uint32_t i = 0; i < body->param_count; i++)
        pass_value(e, f, lane_of(at->operands[has_results + 1], i), &callee,
                   body->result_count + i);
    run_frame(e, &callee);
    for (uint32_t i = 0; i < body->result_count; i++)
        pass_value(e, f, lane_of(at->operands[0], i), &callee, i);
}

/* The list of targets follows the definition of its label. */
static uint32_t choose_target(evaluator *e, const frame *f, const instruction *at) {
    const function *in = f->function;
    const cw_ptx_statement *list = in->code[in->label_places[at->operands[1]->index] + 1].statement;
    const uint64_t index = read_operand(e, f, at->operands[0]);
    if (list->kind == CW_PTX_BRANCH_TARGETS && index < list->operand_count)
        return in->label_places[list->operands[index].index];
    cut_short(e);
    return 0;
}

static void run_frame(evaluator *e, const frame *f) {
    const function *in = f->function;
    for (size_t next = 0; next < in->body.statements.count && !e->has_ended;) {
        instruction *at = &in->code[next++];
        at->is_reached = true;
        if (++e->steps > MOST_STEPS)
            cut_short(e);
        if (at->statement->guard.kind && !read_operand(e, f, &at->statement->guard))
            continue;
        switch (at->operation.opcode) {
        case CW_PTX_OP_NONE:
        case CW_PTX_OP_BAR:
        case CW_PTX_OP_PREFETCH:
            break;
        case CW_PTX_OP_RET:
            return;
        case CW_PTX_OP_EXIT:
        case CW_PTX_OP_TRAP:
            e->has_ended = true;
            break;
        case CW_PTX_OP_BRA:
            next = in->label_places[at->operands[0]->index];
            break;
        case CW_PTX_OP_BRX:
            next = choose_target(e, f, at);
            break;
        case CW_PTX_OP_CALL:
            run_call(e, f, at);
            break;
        case CW_PTX_OP_MOV:
            run_mov(e, f, at);
            break;
        case CW_PTX_OP_CVTA:
            run_cvta(e, f, at);
            break;
        case CW_PTX_OP_LD:
            run_load(e, f, at);
            break;
        case CW_PTX_OP_ST:
            run_store(e, f, at);
            break;
        case CW_PTX_OP_ATOM:
        case CW_PTX_OP_RED:
            run_atomic(e, f, at);
            break;
        default:
            run_arithmetic(e, f, at);
        }
    }
}
// NOLINTEND(misc-no-recursion)

void run_thread(evaluator *e, const test_launch *launch, contents fill, const uint32_t block[3],
                const uint32_t thread[3], trace *out) {
    const cw_arena before = e->arena;
    *e = (evaluator){e->module,    e->functions,   before,           .launch = launch,
                     .fill = fill, .block = block, .thread = thread, .out = out};
    thread_count++;
    const function *kernel = &e->functions[e->module->functions.count - 1];
    const frame f = open_frame(e, kernel, launch->addresses[LOCAL_MEMORY], 0);
    run_frame(e, &f);
    out->is_unsafe |= e->flags.has_unspecified_result;
    cw_arena_rewind(&e->arena, before);
}

/* Most are at the ends or in the middle, where a bound is reached or arithmetic wraps. */
static uint32_t sample_index(uint64_t *random, uint32_t count) {
    const uint32_t near[] = {0, 0, count - 2, count / 2 - 1, random_from(random, count)};
    const uint32_t index = near[random_from(random, CW_COUNT_OF(near))];
    return (index + random_from(random, 2)) % count;
}

bool run_launch(evaluator *e, const test_launch *launch, contents fill, trace *out) {
    double total = 1;
    for (size_t axis = 0; axis < 3; axis++)
        total *= (double)launch->grid[axis] * launch->block[axis];
    const bool is_sampled = total > MOST_THREADS;
    const uint32_t count = is_sampled ? SAMPLED_THREADS : (uint32_t)total;
    uint64_t random = fill;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t ids[2][3];
        uint32_t rest = i;
        for (size_t k = 0; k < 6; k++) {
            const uint32_t size = (k < 3 ? launch->grid : launch->block)[k % 3];
            ids[k / 3][k % 3] = is_sampled ? sample_index(&random, size) : rest % size;
            rest /= size;
        }
        run_thread(e, launch, fill, ids[0], ids[1], out);
        if (e->steps > MOST_STEPS)
            return false;
    }
    return !is_sampled;
}

bool has_reached_line(const evaluator *e, uint32_t line) {
    for (const function *in = e->functions; in < e->functions + e->module->functions.count; in++)
        for (size_t i = 0; i < in->body.statements.count; i++)
            if (in->code[i].is_reached && in->code[i].statement->line == line)
                return true;
    return false;
}

/* ---- Preparation ---- */

static bool prepare_function(evaluator *e, function *f, const cw_ptx_function *source) {
    bool parsed;
    OK(cw_ptx_parse_body(e->module, source, &f->body, &parsed));
    if (!parsed || f->body.unknown_count)
        return false;
    const cw_ptx_body *body = &f->body;
    f->code = cw_arena_alloc(&e->arena, body->statements.count + 1, sizeof *f->code);
    f->label_places = cw_arena_alloc(&e->arena, body->labels.count + 1, sizeof(uint32_t));
    f->frame_offsets = cw_arena_alloc(&e->arena, body->variables.count + 1, sizeof(uint64_t));
    if (!f->code || !f->label_places || !f->frame_offsets)
        return false;

    for (size_t i = 0; i < body->variables.count; i++) {
        f->frame_offsets[i] = f->frame_size;
        f->frame_size += (body->variables.items[i].size + 15) / 16 * 16;
    }
    for (uint32_t i = 0; i < body->statements.count; i++) {
        const cw_ptx_statement *statement = &body->statements.items[i];
        const cw_ptx_modifier *vector = cw_ptx_modifier_of(statement, CW_PTX_MOD_VECTOR);
        f->code[i] = (instruction){.statement = statement,
                                   .operation = decode_operation(statement),
                                   .space = cw_ptx_space_at(statement, 0),
                                   .lanes = vector ? vector->value : 1};
        for (size_t k = 0; k < CW_COUNT_OF(f->code[i].operands); k++)
            f->code[i].operands[k] = cw_ptx_operand_at(statement, k);
        if (statement->kind == CW_PTX_LABEL_DEFINITION)
            f->label_places[statement->index] = i;
        for (size_t k = 0; k < statement->operand_count; k++)
            if (statement->operands[k].kind == CW_PTX_UNDECLARED)
                return false;
    }
    return true;
}

evaluator *evaluator_create(const cw_ptx_module *module) {
    evaluator *e = calloc(1, sizeof *e);
    function *functions = calloc(module->functions.count, sizeof *functions);
    if (!e || !functions)
        abort();
    *e = (evaluator){.module = module, .functions = functions};
    for (size_t i = 0; i < module->functions.count; i++)
        if (!prepare_function(e, &functions[i], &module->functions.items[i])) {
            evaluator_free(e);
            return NULL;
        }
    return e;
}

void evaluator_free(evaluator *e) {
    if (!e)
        return;
    for (size_t i = 0; i < e->module->functions.count; i++)
        cw_ptx_body_free(&e->functions[i].body);
    cw_arena_free(&e->arena);
    free(e->functions);
    free(e);
}
