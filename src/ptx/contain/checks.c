/* Writes the tests of a batch, and the code that records which of them failed. */
#include "ptx/contain/checks.h"

#include <inttypes.h>

typedef cw_ptx_checker checker;
typedef cw_ptx_added added;
typedef cw_ptx_compared target;
typedef cw_ptx_check check;
typedef cw_ptx_batches batches;

/* `usable` is `size`, or 0 if the access is not permitted. */
typedef struct limits {
    added begin, size, usable;
} limits;

static limits put_limits(checker *c, const check *each) {
    const target *t = &each->target;
    const bool writes = each->access.needs & CW_PTX_MAY_WRITE;
    limits l;
    if (t->kind == CW_PTX_AGAINST_POINTER) {
        const size_t at =
            sizeof(cw_ptx_containment_args) + t->index * sizeof(cw_ptx_pointer_limits);
        l.begin = cw_ptx_load_argument(c, 64, at + offsetof(cw_ptx_pointer_limits, begin));
        l.size = cw_ptx_load_argument(c, 64, at + offsetof(cw_ptx_pointer_limits, readable));
        l.usable = writes
                       ? cw_ptx_load_argument(c, 64, at + offsetof(cw_ptx_pointer_limits, writable))
                       : l.size;
    } else if (t->kind == CW_PTX_AGAINST_VARIABLE) {
        l.begin = cw_ptx_take_address(c, t->variable, !each->access.space);
        l.begin = cw_ptx_has_short_addresses(each->access.space)
                      ? cw_ptx_to_64_bits(c, cw_ptx_to_32_bits(c, l.begin))
                      : l.begin;
        l.size = l.usable = cw_ptx_take_size(c, t->variable);
        if (writes && !(cw_ptx_permits_at(c, t->variable) & CW_PTX_MAY_WRITE))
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
                          cw_ptx_lowest_offset(each));
}

static bool have_same_limits(const check *a, const check *b) {
    return *a->index.value.text && *b->index.value.text && !*a->applies.text && !*b->applies.text &&
           a->target.index == b->target.index && a->index.shift == b->index.shift &&
           a->index.is_signed == b->index.is_signed && a->access.needs == b->access.needs &&
           a->access.size == b->access.size && cw_ptx_lowest_offset(a) == cw_ptx_lowest_offset(b) &&
           a->highest - a->lowest == b->highest - b->lowest;
}

/* It covers the later checks that have the same limits, too. */
static added put_index_is_outside(checker *c, const check *each, const limits *l) {
    const cw_ptx_scaled_index *index = &each->index;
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
    const added first = cw_ptx_to_32_bits(c, least);
    const added last =
        cw_ptx_compute(c, 32, "sub.u32", "%s, %s", cw_ptx_to_32_bits(c, most).text, first.text);
    added farthest = cw_ptx_compute(c, 32, "sub.u32", "%s, %s", index->value.text, first.text);
    for (const check *other = each + 1; other < c->batches->checks + c->batches->check_count;
         other++) {
        if (!have_same_limits(each, other))
            continue;
        const added own =
            cw_ptx_compute(c, 32, "sub.u32", "%s, %s", other->index.value.text, first.text);
        farthest = cw_ptx_compute(c, 32, "max.u32", "%s, %s", farthest.text, own.text);
    }
    const added has_none = cw_ptx_compare(c, "setp.gt.s64", least, most.text);
    return cw_ptx_combine(c, "or.pred", cw_ptx_compare(c, "setp.gt.u32", farthest, last.text),
                          has_none);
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
    if (t->offset_is_aligned && t->kind == CW_PTX_AGAINST_POINTER)
        bits = load_pointer(c, t);
    if (*each->length_bits.text)
        bits = cw_ptx_compute(c, 64, "or.b64", "%s, %s", each->length_bits.text,
                              *bits.text ? bits.text : "0");
    if (!*bits.text || each->access.alignment == 1)
        return (added){0};
    return cw_ptx_compare(c, "setp.ne.u32",
                          cw_ptx_compute(c, 32, "and.b32", "%s, %u",
                                         cw_ptx_to_32_bits(c, bits).text,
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
    } else if (cw_ptx_has_short_addresses(each->access.space) &&
               each->target.kind == CW_PTX_AGAINST_VARIABLE) {
        const added address = cw_ptx_to_32_bits(c, each->address),
                    begin = cw_ptx_to_32_bits(c, l.begin);
        const added offset = cw_ptx_compute(c, 32, "sub.u32", "%s, %s", address.text, begin.text);
        outside = cw_ptx_compare(c, "setp.ge.u32", offset, cw_ptx_to_32_bits(c, room).text);
    } else {
        outside = cw_ptx_compare(
            c, "setp.ge.u64",
            cw_ptx_compute(c, 64, "sub.u64", "%s, %s", each->address.text, l.begin.text),
            room.text);
    }
    return cw_ptx_combine(c, "and.pred",
                          cw_ptx_combine(c, "or.pred", outside, put_is_misaligned(c, each)),
                          each->applies);
}

/* The same in other terms, or the compiler would keep each quick test's result in a register. */
static added put_exact_test(checker *c, const check *each, const limits *l) {
    const added end = cw_ptx_compute(c, 64, "add.u64", "%s, %s", l->begin.text, l->usable.text);
    const added left = cw_ptx_compute(c, 64, "sub.u64", "%s, %s", end.text, each->address.text);
    added bad = cw_ptx_compare(c, "setp.lt.u64", each->address, l->begin.text);
    bad = cw_ptx_combine(c, "or.pred", bad,
                         cw_ptx_compare(c, "setp.gt.u64", each->address, end.text));
    bad =
        cw_ptx_combine(c, "or.pred", bad, cw_ptx_compare(c, "setp.lt.u64", left, each->span.text));
    return cw_ptx_combine(c, "and.pred",
                          cw_ptx_combine(c, "or.pred", bad, put_is_misaligned(c, each)),
                          each->applies);
}

static cw_ptx_site make_site(checker *c, uint32_t index) {
    const batches *b = c->batches;
    const check *each = &b->checks[index];
    const target *t = &each->target;
    cw_ptx_sites *sites = c->containment->sites;
    if (each->access.needs & CW_PTX_IS_FUNCTION) {
        cw_ptx_site site = cw_ptx_site_at(CW_FAULT_CONTROL_FLOW, c->places[each->statement]);
        site.known.text =
            "it called through a pointer that does not point to a function of that type";
        return site;
    }
    cw_ptx_site site = {.known = {.access = each->access.needs & (CW_PTX_READ | CW_PTX_WRITE),
                                  .alignment = each->access.alignment,
                                  .size = each->access.size},
                        .has_short_addresses = cw_ptx_has_short_addresses(each->access.space) &&
                                               t->kind == CW_PTX_AGAINST_VARIABLE,
                        .length_is_aligned = each->access.length_is_aligned};
    if (t->kind == CW_PTX_AGAINST_POINTER) {
        site.known.origin = CW_PTX_THROUGH_POINTER;
        site.known.pointer = c->pointers.items[t->index];
    } else if (t->kind == CW_PTX_AGAINST_VARIABLE) {
        cw_ptx_named_memory memory;
        (void)cw_ptx_checker_ok(c,
                                cw_ptx_name_memory(sites, cw_ptx_space_of_address(c, t->variable),
                                                   t->variable->name, &memory));
        site.known.origin = CW_PTX_IN_VARIABLE;
        site.known.space = memory.space;
        site.known.symbol = memory.symbol;
    }
    cw_ptx_site_access accesses[CW_COUNT_OF(b->members)];
    for (const cw_ptx_batch_member *m = b->members; m < b->members + b->member_count; m++)
        if (m->check == index)
            accesses[site.access_count++] =
                (cw_ptx_site_access){(uint64_t)(m->offset - each->lowest), c->places[m->statement]};
    site.accesses = cw_arena_copy(&sites->arena, accesses, site.access_count * sizeof *accesses);
    (void)cw_ptx_checker_ok(c, site.accesses ? CW_OK : CW_E_NO_MEMORY);
    return site;
}

/* Fills the cached region, and gives the predicate that there is a fault after all. */
static added put_search(checker *c, const check *each, cw_ptx_evidence *evidence) {
    const added regions = cw_ptx_load_argument(c, 64, CW_PTX_ARGUMENT(regions));
    const added count = cw_ptx_load_argument(c, 32, CW_PTX_ARGUMENT(region_count));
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
    return cw_ptx_combine(c, "or.pred", cw_ptx_compare(c, "setp.ne.u32", is_missing, "0"),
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
    if (each->target.kind == CW_PTX_AGAINST_ANY_REGION) {
        const added missing = cw_ptx_begin_seldom(c, put_search(c, each, &evidence));
        cw_ptx_put_fault(c, &site, &evidence);
        cw_ptx_end_seldom(c, missing);
    } else {
        evidence.permits_and_tag =
            cw_ptx_compute(c, 64, "selp.u64", "%d, 0, %s", CW_PTX_MAY_WRITE,
                           cw_ptx_compare(c, "setp.ne.u64", l.usable, "0").text);
        cw_ptx_put_fault(c, &site, &evidence);
    }
    if (!is_certain)
        cw_ptx_end_seldom(c, failed);
}

bool cw_ptx_put_checks(checker *c, size_t at) {
    batches *b = c->batches;
    if (b->is_checked[at])
        return false;
    cw_ptx_put_batch(c, (uint32_t)at);
    if (c->status != CW_OK)
        return false;
    added any = {0};
    bool always_stops = !c->containment->only_observes;
    for (const check *each = b->checks; each < b->checks + b->check_count; each++) {
        any = cw_ptx_combine(c, "or.pred", any, put_quick_test(c, each));
        always_stops &= each->target.kind != CW_PTX_AGAINST_ANY_REGION;
    }
    const added begun = cw_ptx_begin_seldom(c, any);
    for (uint32_t i = 0; i < b->check_count; i++)
        put_failure(c, i, i + 1 == b->check_count && (always_stops || !i));
    cw_ptx_end_seldom(c, begun);
    return true;
}
