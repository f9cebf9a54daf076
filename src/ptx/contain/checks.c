/* The checks of accesses.
 *
 * The compiler moves no load ahead of a branch, so a branch for each access would make each wait
 * for the one before. Instead, all the addresses of a straight run of code that do not depend on
 * its loads are computed early, and tested with one branch. Only then is it worked out which one
 * failed. */
#include "ptx/contain/writer.h"

#include "ptx/summary/analyzer.h"

#include <inttypes.h>

typedef cw_ptx_checker checker;
typedef cw_ptx_added added;

enum { MOST_CHECKS = 32, MOST_ACCESSES = 512, LONGEST_BATCH = 2048, MOST_CACHED = 6 };

/* What an address is compared with. */
typedef struct target {
    enum { NOTHING, POINTER, VARIABLE, ANY_REGION } kind;
    cw_ptx_origin origin;
    const cw_ptx_variable *variable;
    size_t index;           /* among the pointers, or the cached regions */
    bool offset_is_aligned; /* so the address is, if the pointer or the variable is */
} target;

/* An index of 32 bits, times a power of two. */
typedef struct scaled_index {
    added value; /* empty if there is none */
    uint8_t shift;
    bool is_signed;
    bool is_added; /* to a kernel's pointer */
} scaled_index;

/* Accesses that differ only in a literal offset. */
typedef struct check {
    cw_ptx_checked_access access; /* the first */
    target target;
    uint32_t statement;
    int64_t lowest, highest; /* of the offsets */

    added address; /* with the lowest offset, in 64 bits */
    added span;    /* from there to the end of the highest access */
    added applies; /* empty if it always does */
    added length_bits;
    scaled_index index; /* if there is one, it is tested in place of the address */
} check;

typedef struct member {
    uint32_t check;
    uint32_t statement;
    int64_t offset;
} member;

typedef struct register_state {
    uint32_t batch;   /* the rest holds for this one */
    uint32_t written; /* by this statement, counted from 1; or 0 */
    bool is_late;     /* it cannot be computed early */
    bool is_wanted;
    cw_ptx_operand early; /* its copy, once that has been written */
    scaled_index index;   /* that the copy is */
} register_state;

typedef struct cw_ptx_batches {
    bool *is_checked; /* for each statement */
    bool *is_copied;
    register_state *registers;
    uint32_t batch;
    check checks[MOST_CHECKS + CW_PTX_MOST_ACCESSES];
    size_t check_count;
    member members[MOST_ACCESSES + CW_PTX_MOST_ACCESSES];
    size_t member_count;
} batches;

/* ---- What each access is compared with ---- */

uint32_t cw_ptx_permits_of_function(size_t result_count, size_t param_count) {
    const uint32_t shape = (uint32_t)(2 * param_count + result_count) & 0xfff;
    return CW_PTX_IS_FUNCTION | shape << 8 | (~shape & 0xfff) << 20; /* so none contains another */
}

static size_t list_accesses(const checker *c, const cw_ptx_statement *each,
                            cw_ptx_checked_access *out) {
    if (each->opcode != CW_PTX_OP_CALL || cw_ptx_callee(each)->kind != CW_PTX_REGISTER)
        return cw_ptx_list_accesses(&c->body, each, out);
    *out = (cw_ptx_checked_access){
        .address = cw_ptx_callee(each),
        .needs = cw_ptx_permits_of_function(cw_ptx_call_results(each)->index,
                                            cw_ptx_call_arguments(each)->index),
        .alignment = 1,
        .size = 1};
    return 1;
}

static size_t find_pointer(const checker *c, const cw_ptx_root *word) {
    size_t i = 0;
    while (i < c->pointers.count && (c->pointers.items[i].param != word->name.index ||
                                     c->pointers.items[i].offset != word->offset))
        i++;
    return i;
}

static bool suits_pointer(const cw_ptx_checked_access *access) {
    return !(access->needs & ~cw_ptx_permits_of(CW_PTX_GLOBAL));
}

static bool suits_variable(const checker *c, const cw_ptx_checked_access *access, const target *t) {
    const cw_ptx_space space = cw_ptx_space_of_address(c, t->variable);
    if (access->space == CW_PTX_PARAM)
        return t->variable->type.space == CW_PTX_PARAM;
    const bool has_right_form = space == CW_PTX_GLOBAL ||
                                access->address->kind != CW_PTX_REGISTER ||
                                t->origin.is_generic == !access->space;
    return has_right_form && (!access->space || access->space == space) &&
           !(access->needs & ~cw_ptx_permits_of(space) & ~(uint32_t)CW_PTX_MAY_WRITE);
}

static uint32_t permits_of(const checker *c, const cw_ptx_variable *variable) {
    return cw_ptx_permits_of_variable(variable, cw_ptx_space_of_address(c, variable));
}

static bool is_always_inside(const checker *c, const cw_ptx_checked_access *access,
                             const target *t) {
    const uint64_t offset = (uint64_t)t->origin.offset, size = t->variable->size;
    return t->origin.is_exact && t->offset_is_aligned && !access->length && offset <= size &&
           size - offset >= access->size &&
           !(access->needs & CW_PTX_MAY_WRITE & ~permits_of(c, t->variable));
}

static bool may_be_proved(const cw_ptx_statement *each, const target *t) {
    return t->offset_is_aligned &&
           (each->opcode == CW_PTX_OP_LD || each->opcode == CW_PTX_OP_LDU ||
            each->opcode == CW_PTX_OP_ST || each->opcode == CW_PTX_OP_ATOM ||
            each->opcode == CW_PTX_OP_RED);
}

static target find_target(checker *c, const cw_ptx_statement *each,
                          const cw_ptx_checked_access *access) {
    if (access->space == CW_PTX_PARAM && access->address->kind == CW_PTX_VARIABLE)
        return (target){NOTHING};
    target t = {.origin = cw_ptx_origin_of(&c->origins, access->address)};
    const cw_ptx_root *root = cw_ptx_root_of(&c->origins, t.origin);
    t.offset_is_aligned = UINT64_C(1) << t.origin.zeros >= access->alignment;
    t.variable = root ? root->variable : NULL;
    if (root && root->is_word && suits_pointer(access) &&
        (t.index = find_pointer(c, root)) < c->pointers.count) {
        const bool is_proved =
            c->is_proved && c->pointers.items[t.index].needs_proof && may_be_proved(each, &t);
        t.kind = is_proved ? NOTHING : POINTER;
    } else if (root && !root->is_word && suits_variable(c, access, &t)) {
        t.offset_is_aligned &= cw_ptx_alignment_of(&t.variable->type) >= access->alignment;
        t.kind = is_always_inside(c, access, &t) ? NOTHING : VARIABLE;
    } else {
        t.offset_is_aligned = false;
        t.kind = c->containment->only_observes ? NOTHING : ANY_REGION;
    }
    return t;
}

/* An address that depends on memory has no bounds, so there is no use in asking for a proof. */
void cw_ptx_choose_pointers(checker *c, size_t most, bool may_prove) {
    for (size_t i = 0; i < c->body.statements.count; i++) {
        const cw_ptx_statement *each = &c->body.statements.items[i];
        cw_ptx_checked_access accesses[CW_PTX_MOST_ACCESSES];
        const size_t count = list_accesses(c, each, accesses);
        for (const cw_ptx_checked_access *access = accesses; access < accesses + count; access++) {
            const cw_ptx_root *root =
                cw_ptx_root_of(&c->origins, cw_ptx_origin_of(&c->origins, access->address));
            if (root && root->is_word && suits_pointer(access) && c->pointers.count < most &&
                find_pointer(c, root) == c->pointers.count)
                (void)cw_ptx_checker_ok(
                    c, cw_vec_push(&c->pointers,
                                   (cw_ptx_pointer){root->name.index, root->offset, may_prove, 0}));
            const target t = find_target(c, each, access);
            if (t.kind != POINTER)
                continue;
            cw_ptx_pointer *pointer = &c->pointers.items[t.index];
            pointer->needs_proof &= !t.origin.is_loaded;
            if (may_be_proved(each, &t) && access->alignment > pointer->alignment)
                pointer->alignment = (uint8_t)access->alignment;
        }
    }
    for (cw_ptx_pointer *pointer = c->pointers.items; pointer < cw_vec_end(&c->pointers); pointer++)
        pointer->needs_proof &= pointer->alignment != 0;
}

static size_t find_cached_region(checker *c, uint32_t needs, uint32_t root) {
    size_t alike = c->cached.count;
    for (size_t i = 0; i < c->cached.count; i++) {
        const cw_ptx_cached_region *each = &c->cached.items[i];
        if (each->needs == needs && each->root == root)
            return i;
        alike = each->needs == needs && (alike == c->cached.count || (root + i) % 2) ? i : alike;
    }
    if (c->cached.count >= MOST_CACHED && alike < c->cached.count)
        return alike;
    const cw_ptx_cached_region made = {needs, root, cw_ptx_add_register(c, 64),
                                       cw_ptx_add_register(c, 64)};
    return cw_ptx_checker_ok(c, cw_vec_push(&c->cached, made)) ? c->cached.count - 1 : 0;
}

static bool needs_check(checker *c, const cw_ptx_statement *each) {
    cw_ptx_checked_access accesses[CW_PTX_MOST_ACCESSES];
    const size_t count = list_accesses(c, each, accesses);
    for (size_t i = 0; i < count; i++)
        if (find_target(c, each, &accesses[i]).kind != NOTHING)
            return true;
    return false;
}

bool cw_ptx_begin_checks(checker *c) {
    const size_t count = c->body.statements.count;
    batches *b = c->batches = cw_ptx_checker_allocate(c, 0, sizeof *b);
    if (!b)
        return false;
    b->is_checked = cw_ptx_checker_allocate(c, count, sizeof *b->is_checked);
    b->is_copied = cw_ptx_checker_allocate(c, count, sizeof *b->is_copied);
    b->registers = cw_ptx_checker_allocate(c, c->body.registers.count, sizeof *b->registers);
    bool has_any = false;
    for (size_t i = 0; c->status == CW_OK && i < count; i++) {
        b->is_checked[i] = !needs_check(c, &c->body.statements.items[i]);
        has_any |= !b->is_checked[i];
    }
    return has_any;
}

bool cw_ptx_have_checks(checker *c, size_t first, size_t last, bool drops) {
    bool has_any = false;
    for (size_t i = first; i <= last; i++) {
        has_any |= !c->batches->is_checked[i];
        c->batches->is_checked[i] |= drops;
    }
    return has_any;
}

/* ---- Gathering a batch ---- */

/* It is NULL unless the operand is a register. */
static register_state *state_of(const checker *c, const cw_ptx_operand *operand) {
    if (!operand || operand->kind != CW_PTX_REGISTER)
        return NULL;
    register_state *state = &c->batches->registers[operand->index];
    if (state->batch != c->batches->batch)
        *state = (register_state){.batch = c->batches->batch};
    return state;
}

static bool is_early(const checker *c, const cw_ptx_operand *operand) {
    if (!operand)
        return true;
    const register_state *state = state_of(c, operand);
    if (state)
        return !state->is_late;
    if (operand->kind == CW_PTX_SPECIAL)
        return operand->detail <= CW_PTX_SPECIAL_NCTAID;
    if (operand->kind == CW_PTX_VARIABLE)
        return !c->origins.is_nested[operand->index];
    return operand->kind != CW_PTX_UNDECLARED && operand->kind != CW_PTX_ELEMENT;
}

static uint32_t bits_of(const checker *c, const cw_ptx_operand *operand) {
    if (operand->kind != CW_PTX_REGISTER)
        return 64;
    const cw_ptx_modifier type = cw_ptx_register_type(&c->body, operand->index)->scalar;
    return type.kind == CW_PTX_MOD_PREDICATE ? CW_PTX_PREDICATE : 8U * type.value;
}

enum { MOST_OPERANDS = 5 };

static bool can_run_early(const checker *c, const cw_ptx_statement *each) {
    const char *name = cw_ptx_opcode_describe(each->opcode)->name;
    const cw_ptx_operand *result = each->operands;
    const bool loads_parameter = each->opcode == CW_PTX_OP_LD && each->operand_count == 3 &&
                                 c->body.function->is_kernel && result[2].kind == CW_PTX_VARIABLE &&
                                 result[2].index < c->body.param_count;
    if (!(loads_parameter ||
          cw_ptx_token_among((cw_ptx_token){.text = name, .length = strlen(name)},
                             "add mul mad mov cvt cvta shl shr and or xor not sub neg abs min max "
                             "selp setp bfe div rem")) ||
        !each->operand_count || each->operand_count > MOST_OPERANDS || each->guard.kind ||
        cw_ptx_flags_of(each) & CW_PTX_HAS_STATE || cw_ptx_modifier_of(each, CW_PTX_MOD_FLOAT) ||
        cw_ptx_modifier_of(each, CW_PTX_MOD_VECTOR) || result->kind != CW_PTX_REGISTER ||
        result->selector || bits_of(c, result) == 8 || bits_of(c, result) > 64)
        return false;
    for (uint32_t i = 1; i < each->operand_count; i++)
        if (!is_early(c, &each->operands[i]))
            return false;
    return true;
}

/* Whether an operand has the value that another had at an earlier statement. */
static bool is_unchanged(const checker *c, const cw_ptx_operand *now, const cw_ptx_operand *then,
                         uint32_t statement) {
    const register_state *state = state_of(c, now);
    return now->kind == then->kind && now->index == then->index && now->sign == then->sign &&
           !now->selector && !then->selector && (!state || state->written <= statement);
}

static bool can_share(const checker *c, const check *earlier, const cw_ptx_statement *each,
                      const cw_ptx_checked_access *access) {
    const cw_ptx_checked_access *first = &earlier->access;
    const int64_t distance = (int64_t)(access->address->value - first->address->value);
    return !(access->length || first->length || access->unless || first->unless) &&
           access->address->kind != CW_PTX_IMMEDIATE && access->space == first->space &&
           access->needs == first->needs && access->size == first->size &&
           access->alignment == first->alignment && access->lanes == first->lanes &&
           distance > -(1 << 28) && distance < 1 << 28 && distance % access->alignment == 0 &&
           is_unchanged(c, access->address, first->address, earlier->statement) &&
           is_unchanged(c, &each->guard, &c->body.statements.items[earlier->statement].guard,
                        earlier->statement);
}

/* Offsets count from that of the check's first access. */
static void add_access(checker *c, uint32_t at, const cw_ptx_checked_access *access) {
    batches *b = c->batches;
    const cw_ptx_statement *each = &c->body.statements.items[at];
    target t = find_target(c, each, access);
    if (t.kind == NOTHING)
        return;
    uint32_t index = 0;
    while (index < b->check_count && !can_share(c, &b->checks[index], each, access))
        index++;
    check *shared = &b->checks[index];
    if (index == b->check_count) {
        if (t.kind == ANY_REGION)
            t.index = find_cached_region(c, access->needs, t.origin.root);
        *shared = (check){.access = *access, .target = t, .statement = at};
        b->check_count++;
    }
    const int64_t offset = (int64_t)(access->address->value - shared->access.address->value);
    shared->lowest = offset < shared->lowest ? offset : shared->lowest;
    shared->highest = offset > shared->highest ? offset : shared->highest;
    b->members[b->member_count++] = (member){index, at, offset};
}

static void add_statement(checker *c, uint32_t at, bool is_first) {
    const cw_ptx_statement *each = &c->body.statements.items[at];
    cw_ptx_checked_access accesses[CW_PTX_MOST_ACCESSES];
    const size_t count = list_accesses(c, each, accesses);
    for (size_t i = 0; i < count && !is_first; i++)
        if (!is_early(c, &each->guard) || !is_early(c, accesses[i].address) ||
            !is_early(c, accesses[i].length) || !is_early(c, accesses[i].unless))
            return;
    for (size_t i = 0; i < count; i++)
        add_access(c, at, &accesses[i]);
    c->batches->is_checked[at] = true;
}

/* It ends at a barrier too, or addresses would take up registers for long. */
static void gather(checker *c, uint32_t first) {
    enum { BARRIER = CW_PTX_SYNCHRONIZES | CW_PTX_FENCES };
    batches *b = c->batches;
    b->batch++;
    b->check_count = b->member_count = 0;
    size_t depth = 0;
    for (uint32_t at = first; at < c->body.statements.count && at - first < LONGEST_BATCH &&
                              b->check_count < MOST_CHECKS && b->member_count < MOST_ACCESSES;
         at++) {
        const cw_ptx_statement *each = &c->body.statements.items[at];
        depth += each->kind == CW_PTX_OPEN_SCOPE;
        if (cw_ptx_starts_run(c, each) || (each->kind == CW_PTX_CLOSE_SCOPE && !depth--))
            return;
        if (!b->is_checked[at])
            add_statement(c, at, at == first);
        if (cw_ptx_ends_run(each) || (cw_ptx_flags_of(each) & BARRIER) == BARRIER)
            return;
        const bool is_late = each->kind == CW_PTX_INSTRUCTION && !can_run_early(c, each);
        for (uint32_t k = 0; k < each->operand_count; k++) {
            register_state *state = state_of(c, &each->operands[k]);
            if (state && each->operands[k].access & CW_PTX_WRITE)
                *state = (register_state){.batch = b->batch, .written = at + 1, .is_late = is_late};
        }
    }
}

/* ---- Computing its addresses ---- */

static void want(const checker *c, const cw_ptx_operand *operand) {
    register_state *state = state_of(c, operand);
    if (state)
        state->is_wanted = true;
}

/* Marks the statements that the checks' operands depend on. */
static void choose_copies(checker *c, uint32_t first) {
    batches *b = c->batches;
    size_t next = b->check_count;
    for (uint32_t at = b->checks[next - 1].statement + 1; at-- > first;) {
        const cw_ptx_statement *each = &c->body.statements.items[at];
        register_state *result = each->operand_count && each->operands->access == CW_PTX_WRITE
                                     ? state_of(c, each->operands)
                                     : NULL;
        b->is_copied[at] = result && result->is_wanted;
        if (b->is_copied[at]) {
            result->is_wanted = false;
            for (uint32_t k = 1; k < each->operand_count; k++)
                want(c, &each->operands[k]);
        }
        for (; next && b->checks[next - 1].statement == at; next--) {
            const cw_ptx_checked_access *access = &b->checks[next - 1].access;
            want(c, &each->guard);
            want(c, access->address);
            want(c, access->length);
            want(c, access->unless);
        }
    }
}

static cw_ptx_operand early_form(const checker *c, const cw_ptx_operand *operand) {
    const register_state *state = state_of(c, operand);
    cw_ptx_operand result = *operand;
    if (state && state->early.kind) {
        result.kind = CW_PTX_NEW_NAME;
        result.selector = state->early.selector;
    }
    result.line = 0;
    return result;
}

static bool is_kernel_pointer(checker *c, const cw_ptx_operand *operand) {
    const cw_ptx_origin origin = cw_ptx_origin_of(&c->origins, operand);
    const cw_ptx_root *root = cw_ptx_root_of(&c->origins, origin);
    return root && root->is_word && origin.is_unmoved;
}

/* Of a statement's result. `operands` are its early ones. */
static scaled_index find_index(checker *c, const cw_ptx_statement *each,
                               const cw_ptx_operand *operands) {
    const uint64_t scale = cw_ptx_operand_at(each, 2)->value;
    const bool is_mad = each->opcode == CW_PTX_OP_MAD;
    if (cw_ptx_has_modifier(each, ".wide") && cw_ptx_type_at(each, 0).value == 4 &&
        each->operand_count == 3U + is_mad && operands[2].kind == CW_PTX_IMMEDIATE && scale &&
        scale <= 1 << 16 && !(scale & (scale - 1)) &&
        (!is_mad || is_kernel_pointer(c, &each->operands[3])))
        return (scaled_index){cw_ptx_copy_operand(c, 32, &operands[1]),
                              (uint8_t)__builtin_ctzll(scale),
                              cw_ptx_type_at(each, 0).kind == CW_PTX_MOD_SIGNED, is_mad};
    for (size_t k = 1; each->opcode == CW_PTX_OP_ADD && each->operand_count == 3 && k <= 2; k++) {
        const register_state *offset = state_of(c, &each->operands[k]);
        if (offset && *offset->index.value.text && !offset->index.is_added &&
            is_kernel_pointer(c, &each->operands[3 - k]))
            return (scaled_index){offset->index.value, offset->index.shift, offset->index.is_signed,
                                  true};
    }
    return (scaled_index){0};
}

static void put_copy(checker *c, const cw_ptx_statement *each) {
    cw_ptx_operand operands[MOST_OPERANDS] = {0};
    for (uint32_t k = 1; k < each->operand_count; k++)
        operands[k] = early_form(c, &each->operands[k]);
    const scaled_index index = find_index(c, each, operands);
    state_of(c, each->operands)->index = index;
    operands[0] = state_of(c, each->operands)->early =
        cw_ptx_operand_of_added(c, cw_ptx_add_register(c, bits_of(c, each->operands)));
    cw_ptx_statement copy = *each;
    copy.operands = operands;
    copy.line = copy.last_line = 0;
    cw_ptx_print_statement(c->out, &copy);
}

static added copy_early(checker *c, uint32_t bits, const cw_ptx_operand *operand) {
    const cw_ptx_operand early = early_form(c, operand);
    return cw_ptx_copy_operand(c, bits, &early);
}

static added narrow(checker *c, added wide) {
    return cw_ptx_compute(c, 32, "cvt.u32.u64", "%s", wide.text);
}

static added widen(checker *c, added half) {
    return cw_ptx_compute(c, 64, "cvt.u64.u32", "%s", half.text);
}

/* Either may be empty. */
static added combine(checker *c, const char *mnemonic, added a, added b) {
    if (!*a.text || !*b.text)
        return *a.text ? a : b;
    return cw_ptx_compute(c, CW_PTX_PREDICATE, mnemonic, "%s, %s", a.text, b.text);
}

static added compare(checker *c, const char *mnemonic, added a, const char *b) {
    return cw_ptx_compute(c, CW_PTX_PREDICATE, mnemonic, "%s, %s", a.text, b);
}

/* The hardware takes only 32 bits of an address in these spaces. */
static bool is_small(cw_ptx_space space) {
    return space != CW_PTX_GENERIC && space != CW_PTX_GLOBAL;
}

static int64_t lowest_offset(const check *each) {
    return (int64_t)(each->access.address->value + (uint64_t)each->lowest);
}

static added put_address(checker *c, const check *each) {
    const cw_ptx_checked_access *access = &each->access;
    cw_ptx_operand base = *access->address;
    const int64_t offset = lowest_offset(each);
    base.value = 0;
    base.has_offset = false;
    added address;
    if (each->target.kind == VARIABLE && base.kind != CW_PTX_REGISTER)
        address = cw_ptx_take_address(c, each->target.variable, !access->space);
    else if (bits_of(c, &base) == 64)
        address = copy_early(c, 64, &base);
    else
        address = widen(c, copy_early(c, 32, &base));
    if (!is_small(access->space))
        return cw_ptx_compute(c, 64, "add.s64", "%s, %" PRId64, address.text, offset);
    address = widen(c, cw_ptx_compute(c, 32, "add.s32", "%s, %" PRId32, narrow(c, address).text,
                                      (int32_t)offset));
    return each->target.kind == ANY_REGION ? cw_ptx_make_generic(c, access->space, address)
                                           : address;
}

/* An index takes half the registers and half the work, once its limits have been worked out. */
static bool suits_index(const checker *c, const check *each) {
    enum { ENOUGH_CHECKS = 4 };
    const register_state *state = state_of(c, each->access.address);
    if (!state || !state->index.is_added || each->target.kind != POINTER ||
        !each->target.offset_is_aligned || each->access.length)
        return false;
    size_t count = 0;
    for (const check *other = c->batches->checks;
         other < c->batches->checks + c->batches->check_count; other++)
        count += other->target.kind == POINTER && other->target.index == each->target.index;
    return count >= ENOUGH_CHECKS;
}

static void put_operands(checker *c, check *each) {
    const cw_ptx_checked_access *access = &each->access;
    const cw_ptx_operand *guard = &c->body.statements.items[each->statement].guard;
    if (suits_index(c, each))
        each->index = state_of(c, access->address)->index;
    else
        each->address = put_address(c, each);
    each->span =
        cw_ptx_compute(c, 64, "mov.u64", "%" PRId64, each->highest - each->lowest + access->size);
    if (guard->kind)
        each->applies = copy_early(c, CW_PTX_PREDICATE, guard);
    if (access->unless) {
        const added skips = copy_early(c, CW_PTX_PREDICATE, access->unless);
        each->applies = combine(c, "and.pred", each->applies,
                                cw_ptx_compute(c, CW_PTX_PREDICATE, "not.pred", "%s", skips.text));
    }
    if (access->lanes) {
        const added lane = cw_ptx_compute(c, 32, "mov.u32", "%%laneid");
        each->applies = combine(
            c, "and.pred", each->applies,
            cw_ptx_compute(c, CW_PTX_PREDICATE, "setp.lt.u32", "%s, %u", lane.text, access->lanes));
    }
    if (access->length) {
        const added more = cw_ptx_compute(c, 64, "mul.wide.u32", "%s, %u",
                                          copy_early(c, 32, access->length).text, access->scale);
        each->span = cw_ptx_compute(c, 64, "add.u64", "%s, %s", each->span.text, more.text);
        each->applies =
            combine(c, "and.pred", each->applies, compare(c, "setp.ne.u64", each->span, "0"));
        if (access->length_is_aligned)
            each->length_bits = more;
    }
}

static void put_addresses(checker *c, uint32_t first) {
    batches *b = c->batches;
    choose_copies(c, first);
    check *next = b->checks, *end = next + b->check_count;
    for (uint32_t at = first; next < end; at++) {
        for (; next < end && next->statement == at; next++)
            put_operands(c, next);
        if (b->is_copied[at])
            put_copy(c, &c->body.statements.items[at]);
    }
}

/* ---- Testing them ---- */

/* `usable` is `size`, or 0 if the access is not permitted. */
typedef struct limits {
    added begin, size, usable;
} limits;

static limits put_limits(checker *c, const check *each) {
    const target *t = &each->target;
    const bool writes = each->access.needs & CW_PTX_MAY_WRITE;
    limits l;
    if (t->kind == POINTER) {
        const size_t at =
            sizeof(cw_ptx_containment_args) + t->index * sizeof(cw_ptx_pointer_limits);
        l.begin = cw_ptx_load_argument(c, 64, at + offsetof(cw_ptx_pointer_limits, begin));
        l.size = cw_ptx_load_argument(c, 64, at + offsetof(cw_ptx_pointer_limits, readable));
        l.usable = writes
                       ? cw_ptx_load_argument(c, 64, at + offsetof(cw_ptx_pointer_limits, writable))
                       : l.size;
    } else if (t->kind == VARIABLE) {
        l.begin = cw_ptx_take_address(c, t->variable, !each->access.space);
        l.begin = is_small(each->access.space) ? widen(c, narrow(c, l.begin)) : l.begin;
        l.size = l.usable = cw_ptx_take_size(c, t->variable);
        if (writes && !(permits_of(c, t->variable) & CW_PTX_MAY_WRITE))
            l.usable = cw_ptx_compute(c, 64, "mov.u64", "0");
    } else {
        l.begin = c->cached.items[t->index].begin;
        l.size = l.usable = c->cached.items[t->index].size;
    }
    return l;
}

static added load_pointer(checker *c, const target *t) {
    const added pointer = cw_ptx_add_register(c, 64);
    cw_ptx_print(c->out, " ld.param.u64 %s, [%.*s+%u];", pointer.text,
                 (int)t->variable->name.length, t->variable->name.text,
                 c->pointers.items[t->index].offset);
    return pointer;
}

/* The address for an index of 0. */
static added put_first_address(checker *c, const check *each) {
    return cw_ptx_compute(c, 64, "add.s64", "%s, %" PRId64, load_pointer(c, &each->target).text,
                          lowest_offset(each));
}

static bool have_same_limits(const check *a, const check *b) {
    return *a->index.value.text && *b->index.value.text && !*a->applies.text && !*b->applies.text &&
           a->target.index == b->target.index && a->index.shift == b->index.shift &&
           a->index.is_signed == b->index.is_signed && a->access.needs == b->access.needs &&
           a->access.size == b->access.size && lowest_offset(a) == lowest_offset(b) &&
           a->highest - a->lowest == b->highest - b->lowest;
}

/* It covers the later checks that have the same limits, too. */
static added put_index_is_outside(checker *c, const check *each, const limits *l) {
    const scaled_index *index = &each->index;
    const added below =
        cw_ptx_compute(c, 64, "sub.s64", "%s, %s", l->begin.text, put_first_address(c, each).text);
    const added room = cw_ptx_compute(c, 64, "sub.s64", "%s, %s", l->usable.text, each->span.text);
    added least = cw_ptx_compute(c, 64, "add.s64", "%s, %d", below.text, (1 << index->shift) - 1);
    added most = cw_ptx_compute(c, 64, "add.s64", "%s, %s", below.text, room.text);
    least = cw_ptx_compute(c, 64, "shr.s64", "%s, %u", least.text, index->shift);
    most = cw_ptx_compute(c, 64, "shr.s64", "%s, %u", most.text, index->shift);
    least =
        cw_ptx_compute(c, 64, "max.s64", "%s, %d", least.text, index->is_signed ? INT32_MIN : 0);
    most = cw_ptx_compute(c, 64, "min.s64", "%s, %u", most.text,
                          index->is_signed ? INT32_MAX : UINT32_MAX);
    const added first = narrow(c, least);
    const added last = cw_ptx_compute(c, 32, "sub.u32", "%s, %s", narrow(c, most).text, first.text);
    added farthest = cw_ptx_compute(c, 32, "sub.u32", "%s, %s", index->value.text, first.text);
    for (const check *other = each + 1; other < c->batches->checks + c->batches->check_count;
         other++) {
        if (!have_same_limits(each, other))
            continue;
        const added own =
            cw_ptx_compute(c, 32, "sub.u32", "%s, %s", other->index.value.text, first.text);
        farthest = cw_ptx_compute(c, 32, "max.u32", "%s, %s", farthest.text, own.text);
    }
    const added has_none = compare(c, "setp.gt.s64", least, most.text);
    return combine(c, "or.pred", compare(c, "setp.gt.u32", farthest, last.text), has_none);
}

static added put_indexed_address(checker *c, const check *each) {
    const added wide = cw_ptx_compute(c, 64, each->index.is_signed ? "cvt.s64.s32" : "cvt.u64.u32",
                                      "%s", each->index.value.text);
    const added offset = cw_ptx_compute(c, 64, "shl.b64", "%s, %u", wide.text, each->index.shift);
    return cw_ptx_compute(c, 64, "add.s64", "%s, %s", put_first_address(c, each).text, offset.text);
}

/* The result is empty if it cannot be. Testing a pointer in place of each address is done once. */
static added put_is_misaligned(checker *c, const check *each) {
    const target *t = &each->target;
    added bits = t->offset_is_aligned ? (added){0} : each->address;
    if (t->offset_is_aligned && t->kind == POINTER)
        bits = load_pointer(c, t);
    if (*each->length_bits.text)
        bits = cw_ptx_compute(c, 64, "or.b64", "%s, %s", each->length_bits.text,
                              *bits.text ? bits.text : "0");
    if (!*bits.text || each->access.alignment == 1)
        return (added){0};
    return compare(c, "setp.ne.u32",
                   cw_ptx_compute(c, 32, "and.b32", "%s, %u", narrow(c, bits).text,
                                  each->access.alignment - 1),
                   "0");
}

/* One subtraction and one comparison for each address. The rest is the same for all threads. */
static added put_quick_test(checker *c, const check *each) {
    for (const check *earlier = c->batches->checks; earlier < each; earlier++)
        if (have_same_limits(earlier, each))
            return (added){0};
    const limits l = put_limits(c, each);
    added room = cw_ptx_compute(c, 64, "sub.s64", "%s, %s", l.usable.text, each->span.text);
    room = cw_ptx_compute(c, 64, "max.s64", "%s, 0",
                          cw_ptx_compute(c, 64, "add.s64", "%s, 1", room.text).text);
    added outside;
    if (*each->index.value.text) {
        outside = put_index_is_outside(c, each, &l);
    } else if (is_small(each->access.space) && each->target.kind == VARIABLE) {
        const added address = narrow(c, each->address), begin = narrow(c, l.begin);
        const added offset = cw_ptx_compute(c, 32, "sub.u32", "%s, %s", address.text, begin.text);
        outside = compare(c, "setp.ge.u32", offset, narrow(c, room).text);
    } else {
        outside =
            compare(c, "setp.ge.u64",
                    cw_ptx_compute(c, 64, "sub.u64", "%s, %s", each->address.text, l.begin.text),
                    room.text);
    }
    return combine(c, "and.pred", combine(c, "or.pred", outside, put_is_misaligned(c, each)),
                   each->applies);
}

/* The same in other terms, or the compiler would keep each quick test's result in a register. */
static added put_exact_test(checker *c, const check *each, const limits *l) {
    const added end = cw_ptx_compute(c, 64, "add.u64", "%s, %s", l->begin.text, l->usable.text);
    const added left = cw_ptx_compute(c, 64, "sub.u64", "%s, %s", end.text, each->address.text);
    added bad = compare(c, "setp.lt.u64", each->address, l->begin.text);
    bad = combine(c, "or.pred", bad, compare(c, "setp.gt.u64", each->address, end.text));
    bad = combine(c, "or.pred", bad, compare(c, "setp.lt.u64", left, each->span.text));
    return combine(c, "and.pred", combine(c, "or.pred", bad, put_is_misaligned(c, each)),
                   each->applies);
}

static cw_ptx_site make_site(checker *c, uint32_t index) {
    const batches *b = c->batches;
    const check *each = &b->checks[index];
    const target *t = &each->target;
    cw_ptx_sites *sites = c->containment->sites;
    if (each->access.needs & CW_PTX_IS_FUNCTION) {
        cw_ptx_site site = cw_ptx_site_at(CW_FAULT_CONTROL_FLOW, c->places[each->statement]);
        site.known.text = "it calls through a pointer that is not to a function of that type";
        return site;
    }
    cw_ptx_site site = {.known = {.access = each->access.needs & (CW_PTX_READ | CW_PTX_WRITE),
                                  .alignment = each->access.alignment,
                                  .size = each->access.size},
                        .has_short_addresses = is_small(each->access.space) && t->kind == VARIABLE,
                        .length_is_aligned = each->access.length_is_aligned};
    if (t->kind == POINTER) {
        site.known.origin = CW_PTX_THROUGH_POINTER;
        site.known.pointer = c->pointers.items[t->index];
    } else if (t->kind == VARIABLE) {
        cw_ptx_named_memory memory;
        (void)cw_ptx_checker_ok(c,
                                cw_ptx_name_memory(sites, cw_ptx_space_of_address(c, t->variable),
                                                   t->variable->name, &memory));
        site.known.origin = CW_PTX_IN_VARIABLE;
        site.known.space = memory.space;
        site.known.symbol = memory.symbol;
    }
    cw_ptx_site_access accesses[CW_COUNT_OF(b->members)];
    for (const member *m = b->members; m < b->members + b->member_count; m++)
        if (m->check == index)
            accesses[site.access_count++] =
                (cw_ptx_site_access){(uint64_t)(m->offset - each->lowest), c->places[m->statement]};
    site.accesses = cw_arena_copy(&sites->arena, accesses, site.access_count * sizeof *accesses);
    (void)cw_ptx_checker_ok(c, site.accesses ? CW_OK : CW_E_NO_MEMORY);
    return site;
}

/* Fills the cached region, and gives the predicate that there is a fault after all. */
static added put_search(checker *c, const check *each, cw_ptx_evidence *evidence) {
    const added regions = cw_ptx_load_argument(c, 64, offsetof(cw_ptx_containment_args, regions));
    const added count =
        cw_ptx_load_argument(c, 32, offsetof(cw_ptx_containment_args, region_count));
    const added is_missing = cw_ptx_add_register(c, 32);
    evidence->permits_and_tag = cw_ptx_add_register(c, 64);
    cw_ptx_print(c->out,
                 " { .param .align 8 .b8 $cwc_found[32]; call ($cwc_found), $cwc_search, (%s, %s, "
                 "$cwc_link, %s, %s, %u);"
                 " ld.param.b64 %s, [$cwc_found]; ld.param.b64 %s, [$cwc_found+8];"
                 " ld.param.b64 %s, [$cwc_found+16]; ld.param.b32 %s, [$cwc_found+24]; }",
                 regions.text, count.text, each->address.text, each->span.text, each->access.needs,
                 evidence->begin.text, evidence->size.text, evidence->permits_and_tag.text,
                 is_missing.text);
    return combine(c, "or.pred", compare(c, "setp.ne.u32", is_missing, "0"),
                   put_is_misaligned(c, each));
}

static void put_failure(checker *c, uint32_t index, bool is_certain) {
    check *each = &c->batches->checks[index];
    const cw_ptx_site site = make_site(c, index);
    if (*each->index.value.text)
        each->address = put_indexed_address(c, each);
    const limits l = put_limits(c, each);
    cw_ptx_evidence evidence = {.address = each->address, .begin = l.begin, .size = l.size};
    if (each->access.length)
        evidence.length = each->span;
    const added failed =
        is_certain ? (added){0} : cw_ptx_begin_seldom(c, put_exact_test(c, each, &l));
    if (each->target.kind == ANY_REGION) {
        const added missing = cw_ptx_begin_seldom(c, put_search(c, each, &evidence));
        cw_ptx_put_fault(c, &site, &evidence);
        cw_ptx_end_seldom(c, missing);
    } else {
        evidence.permits_and_tag = cw_ptx_compute(c, 64, "selp.u64", "%d, 0, %s", CW_PTX_MAY_WRITE,
                                                  compare(c, "setp.ne.u64", l.usable, "0").text);
        cw_ptx_put_fault(c, &site, &evidence);
    }
    if (!is_certain)
        cw_ptx_end_seldom(c, failed);
}

bool cw_ptx_put_checks(checker *c, size_t at) {
    batches *b = c->batches;
    if (b->is_checked[at])
        return false;
    gather(c, (uint32_t)at);
    if (c->status != CW_OK)
        return false;
    put_addresses(c, (uint32_t)at);
    added any = {0};
    bool always_stops = !c->containment->only_observes;
    for (const check *each = b->checks; each < b->checks + b->check_count; each++) {
        any = combine(c, "or.pred", any, put_quick_test(c, each));
        always_stops &= each->target.kind != ANY_REGION;
    }
    const added begun = cw_ptx_begin_seldom(c, any);
    for (uint32_t i = 0; i < b->check_count; i++)
        put_failure(c, i, i + 1 == b->check_count && (always_stops || !i));
    cw_ptx_end_seldom(c, begun);
    return true;
}
