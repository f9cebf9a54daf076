/* What a thread does wrong to the memory that a pointer or a variable leads to. */
#include "check/kernel.h"
#include "driver/buffer.h"

/* The memory that a base leads to. */
typedef struct pointee {
    size_t base;
    const cw_operand *given;     /* not bound; NULL unless a node gives the address as memory */
    cw_operand memory;           /* the same, bound */
    const cw_variable *variable; /* the base itself, if it is one */
    const cw_usage *usage;       /* the buffer that an address in some bytes is in */

    bool has_size; /* that of the whole buffer, array, allocation or variable */
    uint64_t size;
    uint64_t offset; /* of the base within it */
} pointee;

/* Whether the node also gives the witness's bytes in another argument, or in `.uses`. */
static bool is_declared_elsewhere(cw_kernel_check *k, const pointee *p,
                                  const cw_ptx_witness *witness) {
    const cw_graph_node *node = k->pass->node;
    const cw_range own = cw_operand_range(&p->memory);
    const cw_range touched = cw_witness_is_bounded(witness)
                                 ? (cw_range){own.begin + (uint64_t)witness->offsets.begin,
                                              own.begin + (uint64_t)witness->offsets.end}
                                 : own;
    for (size_t i = 0; i < cw_node_value_count(node); i++) {
        const cw_operand *given = cw_node_value(node, i);
        const cw_operand other = cw_operand_bind(k->pass->program, *given);
        if (given == p->given || !cw_kind_is_memory(other.kind) ||
            (witness->access & CW_PTX_WRITE && !cw_operand_writes(other)))
            continue;
        const bool may_change =
            k->pass->time == CW_AT_INSTANTIATION && cw_operand_needs_binding(given);
        k->must_ask_again |= may_change;
        if (may_change || cw_ranges_overlap(cw_operand_range(&other), touched))
            return true;
    }
    return false;
}

/* ---- Words for the messages ---- */

static cw_label label_pointee(const pointee *p) {
    if (p->variable)
        return cw_label_variable(p->variable);
    return p->usage ? cw_label_buffer(p->usage) : cw_label_memory(p->memory);
}

/* The argument or the constant that holds a pointer. */
static cw_label label_place(const cw_kernel_check *k, size_t base) {
    const cw_ptx_location *location = &cw_checked_base(k, base)->location;
    return location->space == CW_PTX_PARAM ? cw_label_field(k->pass->node, location->index)
                                           : cw_label_variable(k->analysis->variables[base]);
}

/* ", through .args[1]". */
static cw_label label_route(const cw_kernel_check *k, const pointee *p) {
    const cw_ptx_location *location = &cw_checked_base(k, p->base)->location;
    if (p->variable)
        return (cw_label){""};
    cw_label place = label_place(k, p->base);
    if (p->usage || (location->space == CW_PTX_PARAM &&
                     k->pass->node->operands[location->index].kind == CW_VALUE_STRUCT))
        place = cw_label_format("the address at byte %u of %.200s", location->offset, place.text);
    if (p->given && p->given->kind == CW_VALUE_INPUT)
        return cw_label_format(", through %.150s in %.300s",
                               cw_label_input(p->given->as.input).text, place.text);
    return cw_label_format(", through %.240s", place.text);
}

/* ---- Memory ---- */

/* An address that was given as bytes may have been moved out of its own buffer, and into this one,
 * on purpose. At the border of two buffers, it may be the end of the first. */
static cw_status check_overrun(cw_kernel_check *k, const pointee *p, bool *found) {
    const cw_mistake mistake = {CW_MISTAKE_OVERRUN, p->base, k->is_trusted && !p->usage};
    const int64_t begin = -(int64_t)p->offset;
    const cw_ptx_offsets allowed = {p->usage && !p->offset ? INT64_MIN : begin,
                                    begin + (int64_t)p->size};
    cw_ptx_witness witness;
    CW_TRY(cw_find_outside(k, mistake, allowed,
                           begin + (int64_t)cw_round_up(p->size, CW_ALLOCATION_PADDING), &witness));
    *found = witness.found;
    if (!witness.found)
        return CW_OK;
    k->must_ask_again = true;
    return cw_report(k->pass, mistake,
                     "%s %s %s, which has %" PRIu64
                     " byte%s%s: %s. Check the kernel's indices, its "
                     "grid, and the sizes that it is given.",
                     cw_witness_verb(&witness), cw_label_distance(&witness, begin, p->size).text,
                     label_pointee(p).text, p->size, cw_plural(p->size), label_route(k, p).text,
                     cw_label_thread(&witness).text);
}

/* A kernel may read the neighbours of a slice on purpose, and the caller's memory may be larger
 * than was said. With a size of 0, nothing was said. */
static cw_status check_given_size(cw_kernel_check *k, const pointee *p) {
    const uint64_t size = p->memory.size;
    if (p->has_size ? size == p->size : !size)
        return CW_OK;
    const cw_mistake mistake = {CW_MISTAKE_OUTSIDE_SLICE, p->base, false};
    cw_ptx_witness witness;
    CW_TRY(cw_find_outside(k, mistake, (cw_ptx_offsets){0, (int64_t)size},
                           (int64_t)size + CW_ALLOCATION_PADDING, &witness));
    if (!witness.found || is_declared_elsewhere(k, p, &witness))
        return CW_OK;
    k->must_ask_again = true;
    return cw_report(k->pass, mistake,
                     "%s %s the %" PRIu64
                     " byte%s that it is given of %s%s: %s. Other nodes may race with it for those "
                     "bytes. If the access is intended, pass a range that includes them.",
                     cw_witness_verb(&witness), cw_label_distance(&witness, 0, size).text, size,
                     cw_plural(size), label_pointee(p).text, label_route(k, p).text,
                     cw_label_thread(&witness).text);
}

static cw_status check_read_only(cw_kernel_check *k, const pointee *p) {
    cw_mistake mistake = {CW_MISTAKE_ACCESS, p->base, k->is_trusted};
    cw_ptx_witness witness;
    CW_TRY(cw_find_access(k, mistake, CW_PTX_WRITE, CW_NO_OFFSETS, &witness));
    const bool is_certain = witness.found;
    mistake.is_certain &= is_certain;
    if (!is_certain)
        CW_TRY(cw_find_access(k, mistake, CW_PTX_WRITE | CW_POSSIBLY, CW_NO_OFFSETS, &witness));
    if (!witness.found || is_declared_elsewhere(k, p, &witness))
        return CW_OK;
    k->must_ask_again = true;
    return cw_report(k->pass, mistake,
                     "%s %s%s, which is given as cw_in: %s%s. Use cw_out or cw_inout, or check "
                     "the order of the arguments.",
                     is_certain ? "writes" : "may write", label_pointee(p).text,
                     label_route(k, p).text, cw_label_thread(&witness).text,
                     is_certain ? "" : ", unless a value in memory prevents it");
}

/* This is about the code and not about one launch, so it needs no witness. */
static cw_status check_write_only(cw_kernel_check *k, const pointee *p) {
    const cw_ptx_summary *summary = &k->analysis->summary;
    const cw_ptx_base *base = cw_checked_base(k, p->base);
    const cw_mistake mistake = {CW_MISTAKE_ACCESS, p->base, false};
    if (base->access != CW_PTX_READ || base->escapes || base->location.space != CW_PTX_PARAM ||
        summary->unreadable || summary->unidentified_access & CW_PTX_WRITE ||
        !cw_ask(k, mistake, CW_PTX_READ, CW_NO_OFFSETS))
        return CW_OK;
    k->must_ask_again = true;
    return cw_report(k->pass, mistake,
                     "only reads %s%s, which is given as cw_out. Use cw_in, or check the order of "
                     "the arguments.",
                     label_pointee(p).text, label_route(k, p).text);
}

static bool find_whole_size(const cw_program *program, const cw_operand *memory, uint64_t *out) {
    if (memory->kind == CW_VALUE_BUFFER)
        *out = memory->as.buffer->size;
    else if (memory->kind == CW_VALUE_VARIABLE)
        *out = memory->as.symbol->size;
    else if (cw_kind_is_local(memory->kind))
        *out = memory->is_array ? cw_array_size(program, memory->as.local) : memory->as.local->size;
    else
        return false;
    return true;
}

static cw_status check_given_memory(cw_kernel_check *k, pointee *p) {
    p->has_size = find_whole_size(k->pass->program, &p->memory, &p->size);
    p->offset = p->memory.offset;
    bool overruns = false;
    if (p->has_size)
        CW_TRY(check_overrun(k, p, &overruns));
    /* An overrun also leaves the slice, and once is enough to say so. */
    if (overruns)
        cw_mistake_silence(k->pass, (cw_mistake){CW_MISTAKE_OUTSIDE_SLICE, p->base, false});
    CW_TRY(check_given_size(k, p));
    if (p->given->access == CW_ACCESS_READ)
        return check_read_only(k, p);
    return p->given->access == CW_ACCESS_WRITE ? check_write_only(k, p) : CW_OK;
}

static cw_status check_address(cw_kernel_check *k, pointee *p, uint64_t address) {
    cw_context *context = k->pass->program->context;
    cw_usage *usage =
        cw_context_may_have(context, address) ? cw_usage_find(context, address) : NULL;
    if (!usage)
        return CW_OK;
    p->usage = usage;
    p->size = usage->range.end - usage->range.begin;
    p->offset = address - usage->range.begin;
    bool overruns;
    const cw_status status = check_overrun(k, p, &overruns);
    cw_release(usage);
    return status;
}

/* The pointers that a launch gives as null. */
typedef struct null_pointers {
    size_t count;
    size_t first;         /* the index of its base */
    bool has_placeholder; /* an input or a constant, which may be set after cw_graph_check */
} null_pointers;

static void note_null(const cw_kernel_check *k, size_t index, const cw_operand *given,
                      null_pointers *nulls) {
    nulls->first = nulls->count++ ? nulls->first : index;
    nulls->has_placeholder |=
        k->pass->time == CW_ON_REQUEST && (!given || given->kind == CW_VALUE_INPUT);
}

static cw_status check_pointer(cw_kernel_check *k, size_t index, null_pointers *nulls) {
    const cw_ptx_base *base = cw_checked_base(k, index);
    const cw_ptx_location *location = &base->location;
    const cw_variable *variable = k->analysis->variables[index];
    cw_constant_value found = {0};
    if (location->space == CW_PTX_PARAM) {
        found.operand = &k->pass->node->operands[location->index];
        found.value = cw_given_value(k->pass->program, &found.operand, location->offset, CW_WORD);
    } else if (variable && location->offset + (uint64_t)CW_WORD <= variable->code->size) {
        CW_TRY(cw_constant_read(k->pass, variable, location, &found));
    }

    pointee p = {.base = index};
    if (found.operand) {
        if (k->pass->time == CW_AT_INSTANTIATION && cw_operand_needs_binding(found.operand))
            return CW_OK;
        p.memory = cw_operand_bind(k->pass->program, *found.operand);
    }
    const bool is_pointer =
        !base->may_be_integer || (found.operand && cw_kind_is_memory(p.memory.kind));
    if (found.value.kind == CW_PTX_VALUE_BITS && !found.value.bits && is_pointer)
        note_null(k, index, found.operand, nulls);
    if (found.value.kind == CW_PTX_VALUE_BITS && !base->may_be_integer)
        return check_address(k, &p, found.value.bits);
    p.given = found.operand;
    return p.given && found.value.kind == CW_PTX_VALUE_ADDRESS ? check_given_memory(k, &p) : CW_OK;
}

static cw_status check_variable(cw_kernel_check *k, size_t index) {
    cw_variable *variable = k->analysis->variables[index];
    if (!variable)
        return CW_OK;
    const pointee p = {.base = index, .variable = variable, .size = variable->code->size};
    bool overruns;
    CW_TRY(check_overrun(k, &p, &overruns));
    return cw_check_unwritten(k, index, variable);
}

/* The witness does not tell which of several null pointers it follows. */
static cw_status check_nulls(cw_kernel_check *k, const null_pointers *nulls) {
    const cw_mistake mistake = {CW_MISTAKE_LAUNCH, k->analysis->summary.bases.count + 2,
                                k->is_trusted};
    cw_ptx_witness witness = {0};
    if (nulls->count && !nulls->has_placeholder && cw_ask(k, mistake, 0, CW_NO_OFFSETS))
        CW_TRY(cw_ptx_find_null_access(k->values->slice, &k->values->launch, &witness));
    if (!witness.found)
        return CW_OK;
    k->must_ask_again = true;
    return cw_report(
        k->pass, mistake, "%s through a null pointer, %s %s: %s. Pass a buffer instead.",
        cw_witness_verb(&witness), nulls->count > 1 ? "such as the one in" : "which is in",
        label_place(k, nulls->first).text, cw_label_thread(&witness).text);
}

cw_status cw_check_memory(cw_kernel_check *k) {
    null_pointers nulls = {0};
    for (size_t i = 0; i < k->analysis->summary.bases.count; i++) {
        const cw_ptx_base *base = cw_checked_base(k, i);
        if (base->access && base->kind == CW_PTX_BASE_VARIABLE)
            CW_TRY(check_variable(k, i));
        else if (base->access && base->location.size == CW_WORD)
            CW_TRY(check_pointer(k, i, &nulls));
    }
    return check_nulls(k, &nulls);
}
