/* Chooses what each address is compared with: a pointer's memory, a variable, or any region. */
#include "ptx/contain/checks.h"

#include "ptx/summary/analyzer.h"

typedef cw_ptx_checker checker;
typedef cw_ptx_compared target;

enum { MOST_CACHED = 6 };

uint32_t cw_ptx_permits_of_function(size_t result_count, size_t param_count) {
    const uint32_t shape = (uint32_t)(2 * param_count + result_count) & 0xfff;
    return CW_PTX_IS_FUNCTION | shape << 8 | (~shape & 0xfff) << 20; /* so none contains another */
}

/* A call of printf may give fewer values than its format takes, or none at all. */
static size_t list_printed_values(checker *c, size_t call, cw_ptx_checked_access *out) {
    *out = (cw_ptx_checked_access){
        .address = cw_ptx_passed_value(c, call, 1), .needs = CW_PTX_MAY_READ, .alignment = 1};
    return cw_ptx_measure_format(cw_ptx_passed_literal(c, call, 0), &out->size) && out->size &&
           out->address;
}

size_t cw_ptx_list_checked(checker *c, const cw_ptx_statement *each, cw_ptx_checked_access *out) {
    if (each->opcode != CW_PTX_OP_CALL)
        return cw_ptx_list_accesses(&c->body, each, out);
    const cw_ptx_call_kind kind = cw_ptx_classify_call(c, each);
    if (kind == CW_PTX_CALLS_PRINTF)
        return list_printed_values(c, (size_t)(each - c->body.statements.items), out);
    if (kind != CW_PTX_CALLS_POINTER)
        return 0;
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

static bool is_always_inside(const checker *c, const cw_ptx_checked_access *access,
                             const target *t) {
    const uint64_t offset = (uint64_t)t->origin.offset, size = t->variable->size;
    return t->origin.is_exact && t->offset_is_aligned && !access->length && offset <= size &&
           size - offset >= access->size &&
           !(access->needs & CW_PTX_MAY_WRITE & ~cw_ptx_permits_at(c, t->variable));
}

static bool may_be_proved(const cw_ptx_statement *each, const target *t) {
    return t->offset_is_aligned &&
           (each->opcode == CW_PTX_OP_LD || each->opcode == CW_PTX_OP_LDU ||
            each->opcode == CW_PTX_OP_ST || each->opcode == CW_PTX_OP_ATOM ||
            each->opcode == CW_PTX_OP_RED);
}

target cw_ptx_find_target(checker *c, const cw_ptx_statement *each,
                          const cw_ptx_checked_access *access) {
    if (access->space == CW_PTX_PARAM && access->address->kind == CW_PTX_VARIABLE &&
        !cw_ptx_is_kernel_parameter(c, access->address))
        return (target){.kind = CW_PTX_AGAINST_NOTHING}; /* the compiler resolves those of calls */
    target t = {.origin = cw_ptx_origin_of(&c->origins, access->address)};
    const cw_ptx_root *root = cw_ptx_root_of(&c->origins, t.origin);
    t.offset_is_aligned = UINT64_C(1) << t.origin.zeros >= access->alignment;
    t.variable = root ? root->variable : NULL;
    if (root && root->is_word && suits_pointer(access) &&
        (t.index = find_pointer(c, root)) < c->pointers.count) {
        const bool is_proved =
            c->is_proved && c->pointers.items[t.index].needs_proof && may_be_proved(each, &t);
        t.kind = is_proved ? CW_PTX_AGAINST_NOTHING : CW_PTX_AGAINST_POINTER;
    } else if (root && !root->is_word && suits_variable(c, access, &t)) {
        t.offset_is_aligned &= cw_ptx_alignment_of(&t.variable->type) >= access->alignment;
        t.kind = is_always_inside(c, access, &t) ? CW_PTX_AGAINST_NOTHING : CW_PTX_AGAINST_VARIABLE;
    } else {
        t.offset_is_aligned = false;
        t.kind = c->containment->only_observes ? CW_PTX_AGAINST_NOTHING : CW_PTX_AGAINST_ANY_REGION;
    }
    return t;
}

/* An address that depends on memory has no bounds, so there is no use in asking for a proof. */
void cw_ptx_choose_pointers(checker *c, size_t most, bool may_prove) {
    for (size_t i = 0; i < c->body.statements.count; i++) {
        const cw_ptx_statement *each = &c->body.statements.items[i];
        cw_ptx_checked_access accesses[CW_PTX_MOST_ACCESSES];
        const size_t count = cw_ptx_list_checked(c, each, accesses);
        for (const cw_ptx_checked_access *access = accesses; access < accesses + count; access++) {
            const cw_ptx_root *root =
                cw_ptx_root_of(&c->origins, cw_ptx_origin_of(&c->origins, access->address));
            if (root && root->is_word && suits_pointer(access) && c->pointers.count < most &&
                find_pointer(c, root) == c->pointers.count)
                (void)cw_ptx_checker_ok(
                    c, cw_vec_push(&c->pointers,
                                   (cw_ptx_pointer){root->name.index, root->offset, may_prove, 0}));
            const target t = cw_ptx_find_target(c, each, access);
            if (t.kind != CW_PTX_AGAINST_POINTER)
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

size_t cw_ptx_find_cached_region(checker *c, uint32_t needs, uint32_t root) {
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
