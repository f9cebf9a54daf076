/* Gathers the accesses that can be checked together, and computes their addresses early. */
#include "ptx/contain/checks.h"

#include "ptx/summary/analyzer.h"

#include <inttypes.h>

typedef cw_ptx_checker checker;
typedef cw_ptx_added added;
typedef cw_ptx_compared target;
typedef cw_ptx_check check;
typedef cw_ptx_batches batches;

enum { LONGEST_BATCH = 2048 };

typedef struct cw_ptx_register_state {
    uint32_t batch;   /* the rest holds for this one */
    uint32_t written; /* by this statement, counted from 1; or 0 */
    bool is_late;     /* it cannot be computed early */
    bool is_wanted;
    cw_ptx_operand early;      /* its copy, once that has been written */
    cw_ptx_scaled_index index; /* that the copy is */
} register_state;

static bool needs_check(checker *c, const cw_ptx_statement *each) {
    cw_ptx_checked_access accesses[CW_PTX_MOST_ACCESSES];
    const size_t count = cw_ptx_list_checked(c, each, accesses);
    for (size_t i = 0; i < count; i++)
        if (cw_ptx_find_target(c, each, &accesses[i]).kind != CW_PTX_AGAINST_NOTHING)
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

static bool can_run_early(checker *c, const cw_ptx_statement *each) {
    const char *name = cw_ptx_opcode_describe(each->opcode)->name;
    const cw_ptx_operand *result = each->operands;
    const bool loads_parameter = each->opcode == CW_PTX_OP_LD && each->operand_count == 3 &&
                                 cw_ptx_is_kernel_parameter(c, &result[2]) && !needs_check(c, each);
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
    target t = cw_ptx_find_target(c, each, access);
    if (t.kind == CW_PTX_AGAINST_NOTHING)
        return;
    uint32_t index = 0;
    while (index < b->check_count && !can_share(c, &b->checks[index], each, access))
        index++;
    check *shared = &b->checks[index];
    if (index == b->check_count) {
        if (t.kind == CW_PTX_AGAINST_ANY_REGION)
            t.index = cw_ptx_find_cached_region(c, access->needs, t.origin.root);
        *shared = (check){.access = *access, .target = t, .statement = at};
        b->check_count++;
    }
    const int64_t offset = (int64_t)(access->address->value - shared->access.address->value);
    shared->lowest = offset < shared->lowest ? offset : shared->lowest;
    shared->highest = offset > shared->highest ? offset : shared->highest;
    b->members[b->member_count++] = (cw_ptx_batch_member){index, at, offset};
}

static void add_statement(checker *c, uint32_t at, bool is_first) {
    const cw_ptx_statement *each = &c->body.statements.items[at];
    cw_ptx_checked_access accesses[CW_PTX_MOST_ACCESSES];
    const size_t count = cw_ptx_list_checked(c, each, accesses);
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
    for (uint32_t at = first;
         at < c->body.statements.count && at - first < LONGEST_BATCH &&
         b->check_count < CW_PTX_BATCH_CHECKS && b->member_count < CW_PTX_BATCH_ACCESSES;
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
static cw_ptx_scaled_index find_index(checker *c, const cw_ptx_statement *each,
                                      const cw_ptx_operand *operands) {
    const uint64_t scale = cw_ptx_operand_at(each, 2)->value;
    const bool is_mad = each->opcode == CW_PTX_OP_MAD;
    if (cw_ptx_has_modifier(each, ".wide") && cw_ptx_type_at(each, 0).value == 4 &&
        each->operand_count == 3U + is_mad && operands[2].kind == CW_PTX_IMMEDIATE && scale &&
        scale <= 1 << 16 && !(scale & (scale - 1)) &&
        (!is_mad || is_kernel_pointer(c, &each->operands[3])))
        return (cw_ptx_scaled_index){cw_ptx_copy_operand(c, 32, &operands[1]),
                                     (uint8_t)__builtin_ctzll(scale),
                                     cw_ptx_type_at(each, 0).kind == CW_PTX_MOD_SIGNED, is_mad};
    for (size_t k = 1; each->opcode == CW_PTX_OP_ADD && each->operand_count == 3 && k <= 2; k++) {
        const register_state *offset = state_of(c, &each->operands[k]);
        if (offset && *offset->index.value.text && !offset->index.is_added &&
            is_kernel_pointer(c, &each->operands[3 - k]))
            return (cw_ptx_scaled_index){offset->index.value, offset->index.shift,
                                         offset->index.is_signed, true};
    }
    return (cw_ptx_scaled_index){0};
}

static void put_copy(checker *c, const cw_ptx_statement *each) {
    cw_ptx_operand operands[MOST_OPERANDS] = {0};
    for (uint32_t k = 1; k < each->operand_count; k++)
        operands[k] = early_form(c, &each->operands[k]);
    const cw_ptx_scaled_index index = find_index(c, each, operands);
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

static added put_address(checker *c, const check *each) {
    const cw_ptx_checked_access *access = &each->access;
    cw_ptx_operand base = *access->address;
    const int64_t offset = cw_ptx_lowest_offset(each);
    base.value = 0;
    base.has_offset = false;
    added address;
    if (each->target.kind == CW_PTX_AGAINST_VARIABLE && base.kind != CW_PTX_REGISTER)
        address = cw_ptx_take_address(c, each->target.variable, !access->space);
    else if (bits_of(c, &base) == 64)
        address = copy_early(c, 64, &base);
    else
        address = cw_ptx_to_64_bits(c, copy_early(c, 32, &base));
    if (!cw_ptx_has_short_addresses(access->space))
        return cw_ptx_compute(c, 64, "add.s64", "%s, %" PRId64, address.text, offset);
    address =
        cw_ptx_to_64_bits(c, cw_ptx_compute(c, 32, "add.s32", "%s, %" PRId32,
                                            cw_ptx_to_32_bits(c, address).text, (int32_t)offset));
    return each->target.kind == CW_PTX_AGAINST_ANY_REGION
               ? cw_ptx_make_generic(c, access->space, address)
               : address;
}

/* An index takes half the registers and half the work, once its limits have been worked out. */
static bool suits_index(const checker *c, const check *each) {
    enum { ENOUGH_CHECKS = 4 };
    const register_state *state = state_of(c, each->access.address);
    if (!state || !state->index.is_added || each->target.kind != CW_PTX_AGAINST_POINTER ||
        !each->target.offset_is_aligned || each->access.length)
        return false;
    size_t count = 0;
    for (const check *other = c->batches->checks;
         other < c->batches->checks + c->batches->check_count; other++)
        count += other->target.kind == CW_PTX_AGAINST_POINTER &&
                 other->target.index == each->target.index;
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
        each->applies =
            cw_ptx_combine(c, "and.pred", each->applies,
                           cw_ptx_compute(c, CW_PTX_PREDICATE, "not.pred", "%s", skips.text));
    }
    if (access->lanes) {
        const added lane = cw_ptx_compute(c, 32, "mov.u32", "%%laneid");
        each->applies = cw_ptx_combine(
            c, "and.pred", each->applies,
            cw_ptx_compute(c, CW_PTX_PREDICATE, "setp.lt.u32", "%s, %u", lane.text, access->lanes));
    }
    if (access->length) {
        const added more = cw_ptx_compute(c, 64, "mul.wide.u32", "%s, %u",
                                          copy_early(c, 32, access->length).text, access->scale);
        each->span = cw_ptx_compute(c, 64, "add.u64", "%s, %s", each->span.text, more.text);
        each->applies = cw_ptx_combine(c, "and.pred", each->applies,
                                       cw_ptx_compare(c, "setp.ne.u64", each->span, "0"));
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

void cw_ptx_put_batch(checker *c, uint32_t first) {
    gather(c, first);
    if (c->status == CW_OK)
        put_addresses(c, first);
}
