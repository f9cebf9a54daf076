#include "graph/recognize.h"

#include "graph/known_memory.h"
#include "graph/layout.h"
#include "module/analysis.h"

/* The addresses that may be anywhere in a unit's variables. */
typedef struct unit_addresses {
    const cw_unit *unit;
    CW_VEC(uint64_t) addresses;
    bool is_incomplete;
} unit_addresses;

typedef struct recognizer {
    const cw_program *program;
    cw_recognition *out;
    cw_known_memory known;
    cw_variable_writes writes;
    cw_slots slots;
    CW_VEC(unit_addresses) units;

    const cw_graph_node *node; /* the present kernel */
    size_t first_entry;        /* of that kernel */
} recognizer;

/* How the kernel uses a word, and where it gets it from. */
typedef struct word_use {
    const cw_ptx_base *base; /* NULL if that is not known, and it may be used in any way */
    uint32_t operand;        /* or CW_NO_OPERAND, if it is in a variable */
    uint32_t offset;
} word_use;

/* A pointer that the kernel only stores is ordered as one that it writes through. */
static uint8_t mode_of(word_use use) {
    return use.base && !use.base->escapes ? use.base->access : CW_ACCESS_BOTH;
}

static cw_word_role role_of(word_use use) {
    if (!use.base)
        return CW_WORD_SEARCHED;
    return use.base->may_be_integer ? CW_WORD_MAY_BE_POINTER : CW_WORD_IS_POINTER;
}

/* ---- Adding entries -------------------------------------------------------------------------- */

/* A kernel has at most one such entry, with the first cause. */
static cw_status add_unidentified(recognizer *r, cw_unidentified_cause cause, uint8_t mode) {
    cw_access_list *entries = &r->out->entries;
    if (!mode)
        return CW_OK;
    r->out->has_unidentified = true;
    for (size_t i = r->first_entry; i < entries->count; i++) {
        if (entries->items[i].route == CW_VIA_UNIDENTIFIED) {
            entries->items[i].inferred |= mode;
            return CW_OK;
        }
    }
    return cw_vec_push(entries, (cw_access){.of.function = cw_kernel_node_function(r->node),
                                            .index = cause,
                                            .inferred = mode,
                                            .route = CW_VIA_UNIDENTIFIED,
                                            .owner = CW_OWNER_UNIT});
}

/* Keeps what the entry points into. It takes over the reference to a cw_usage. */
static cw_status hold_owner(recognizer *r, const cw_access *entry) {
    void *owner = entry->owner == CW_OWNER_USAGE ? entry->of.usage : NULL;
    if (entry->owner == CW_OWNER_VARIABLE)
        owner = cw_retain(entry->of.variable->unit->generation);
    if (!owner || cw_vec_push(&r->out->held, owner) == CW_OK)
        return CW_OK;
    cw_release(owner);
    return CW_E_NO_MEMORY;
}

static cw_status add_match(recognizer *r, cw_access match, word_use use) {
    CW_TRY(hold_owner(r, &match));
    match.route = CW_VIA_RECOGNIZED;
    match.declared = match.inferred = mode_of(use);
    match.index = use.operand;
    match.offset = use.offset;
    match.escapes = !use.base || use.base->escapes;
    match.is_stored = use.base && use.base->escapes;
    return cw_vec_push(&r->out->entries, match);
}

/* If the word is an integer or null, the address may be what the kernel adds to it. */
static cw_status add_integer(recognizer *r, const cw_ptx_base *base) {
    return add_unidentified(r, CW_UNIDENTIFIED_LOADED_POINTER, base ? base->access_if_integer : 0);
}

static cw_status add_word(recognizer *r, uint64_t word, word_use use) {
    const cw_ptx_base *base = use.base;
    if (!cw_word_may_lead(r->program->context, role_of(use), word))
        return add_integer(r, base);
    cw_access matches[CW_MAX_MATCHES];
    size_t count;
    r->out->watch.buffers = true;
    cw_status status = cw_known_memory_find(&r->known, word, matches, &count);
    for (size_t i = 0; i < count; i++) {
        const cw_status added = add_match(r, matches[i], use);
        status = status == CW_OK ? added : status;
    }
    if (count || !base || status != CW_OK)
        return status;
    return add_unidentified(r, CW_UNIDENTIFIED_UNKNOWN_ADDRESS,
                            base->access | base->access_if_integer);
}

static cw_status add_operand_word(recognizer *r, const cw_operand *operand, uint64_t offset,
                                  word_use use) {
    uint64_t word;
    CW_TRY(cw_watch_operand(&r->out->watch, r->program, operand, offset, role_of(use), &word));
    return add_word(r, word, use);
}

/* Memory has an entry of its own, so all that matters here is whether it is null. */
static cw_status add_memory(recognizer *r, const cw_operand *operand, const cw_ptx_base *base) {
    if (!base || !base->access_if_integer)
        return CW_OK;
    const cw_operand bound = cw_operand_bind(r->program, *operand);
    if (!cw_kind_is_memory(bound.kind))
        return CW_OK;
    r->out->watch.named_memory |= operand->kind == CW_VALUE_INPUT;
    return cw_operand_range(&bound).begin ? CW_OK : add_integer(r, base);
}

/* ---- Arguments ------------------------------------------------------------------------------- */

/* The bytes that may hold an address. It is 0 for a float, for too small an integer, and for a
 * value whose memory has entries of its own. */
static uint64_t searchable_size(const cw_operand *operand) {
    const unsigned kind = cw_operand_kind(operand);
    const bool may_hold_address = kind == CW_VALUE_BYTES || kind == CW_VALUE_U64 ||
                                  kind == CW_VALUE_I64 || kind == CW_VALUE_F64;
    return may_hold_address && !cw_operand_is_from_memory(operand) ? cw_operand_width(operand) : 0;
}

/* A cw_device or cw_host of size 0 says no more than its address does. */
static bool is_bare_address(const cw_operand *operand) {
    return (operand->kind == CW_VALUE_DEVICE || operand->kind == CW_VALUE_HOST) && !operand->size &&
           !operand->sliced && operand->as.bits;
}

static cw_status add_argument_word(recognizer *r, word_use use) {
    uint64_t offset = use.offset;
    const cw_operand *value = cw_operand_at(&r->node->operands[use.operand], &offset, CW_WORD);
    if (!value) /* the word is put together from several members */
        return add_unidentified(r, CW_UNIDENTIFIED_UNKNOWN_ADDRESS,
                                use.base ? use.base->access | use.base->access_if_integer : 0);
    if (searchable_size(value))
        return add_operand_word(r, value, offset, use);
    return is_bare_address(value) ? add_word(r, value->as.bits, use)
                                  : add_memory(r, value, use.base);
}

static cw_status add_argument(recognizer *r, uint32_t index, cw_range offsets,
                              const cw_ptx_base *base) {
    const uint64_t size = cw_operand_width(&r->node->operands[index]);
    for (uint64_t at = offsets.begin; at + CW_WORD <= size && at < offsets.end; at += CW_WORD)
        CW_TRY(add_argument_word(r, (word_use){base, index, (uint32_t)at}));
    return CW_OK;
}

/* ---- Pointers that a kernel is seen to take from constants ------------------------------------
 */

/* The places of the words of a base that is in a constant, or an empty range if there are too many
 * or the host cannot find them. */
static cw_range places_of(const cw_analysis *analysis, size_t base) {
    const cw_variable *variable = analysis->variables[base];
    const cw_ptx_location *location = &analysis->summary.bases.items[base].location;
    if (!variable || !variable->address || location->size > CW_MAX_FOLLOWED_POINTERS * CW_WORD ||
        location->size < CW_WORD ||
        location->offset + (uint64_t)location->size > variable->code->size)
        return (cw_range){0};
    return cw_range_at(variable->address + location->offset,
                       location->size - location->size % CW_WORD);
}

static bool is_pointer_in_constant(const cw_ptx_base *base) {
    return base->kind == CW_PTX_BASE_POINTER && base->location.space != CW_PTX_PARAM;
}

/* The entry is bound whenever it is listed. Its owner only says whether it now leads to a constant.
 */
static cw_status add_stored_memory(recognizer *r, const cw_operand *operand, word_use use) {
    cw_access entry = {.given = operand, .inferred = mode_of(use), .route = CW_VIA_POINTER};
    const cw_operand bound = cw_operand_bind(r->program, *operand);
    if (cw_operand_is_constant_memory(bound)) {
        entry.owner = CW_OWNER_VARIABLE;
        entry.of.variable = cw_symbol_copy(bound.as.symbol, 0);
    }
    CW_TRY(hold_owner(r, &entry));
    CW_TRY(cw_vec_push(&r->out->entries, entry));
    return add_memory(r, operand, use.base);
}

static cw_status add_written_word(recognizer *r, const cw_variable_write *write, uint64_t place,
                                  word_use use) {
    const cw_ptx_base *base = use.base;
    uint64_t offset = place - write->range.begin;
    const cw_operand *value =
        write->value && cw_range_holds(write->range, cw_range_at(place, CW_WORD))
            ? cw_operand_at(write->value, &offset, CW_WORD)
            : NULL;
    if (value && searchable_size(value))
        return add_operand_word(r, value, offset, use);
    if (value && cw_kind_is_memory(cw_operand_kind(value)))
        return add_stored_memory(r, value, use);
    return add_unidentified(r, CW_UNIDENTIFIED_UNKNOWN_CONSTANT,
                            base->access | base->access_if_integer);
}

static cw_status add_slot(recognizer *r, const cw_variable *variable, uint64_t place,
                          word_use use) {
    const uint8_t mode = use.base->access | use.base->access_if_integer;
    const cw_slot *slot = cw_slots_get(&r->slots, place, r->node->id);
    if (slot->optional.count > CW_MAX_FOLLOWED_POINTERS)
        return add_unidentified(r, CW_UNIDENTIFIED_MANY_POINTERS, mode);
    for (size_t i = 0; i < slot->optional.count; i++)
        CW_TRY(add_written_word(r, slot->optional.items[i], place, use));
    if (slot->latest)
        return add_written_word(r, slot->latest, place, use);
    if (r->node->id < slot->written_until)
        return CW_OK;

    cw_constant_word word;
    CW_TRY(cw_watch_constant(&r->out->watch, variable, place, &word));
    return word.is_known ? add_word(r, word.value, use)
                         : add_unidentified(r, CW_UNIDENTIFIED_UNKNOWN_CONSTANT, mode);
}

static cw_status add_constant(recognizer *r, const cw_analysis *analysis, size_t index) {
    const cw_ptx_base *base = &analysis->summary.bases.items[index];
    const cw_range places = places_of(analysis, index);
    if (places.begin == places.end)
        return add_unidentified(r,
                                base->location.size > CW_WORD ? CW_UNIDENTIFIED_MANY_POINTERS
                                                              : CW_UNIDENTIFIED_UNKNOWN_CONSTANT,
                                base->access | base->access_if_integer);
    for (uint64_t place = places.begin; place < places.end; place += CW_WORD)
        CW_TRY(add_slot(r, analysis->variables[index], place, (word_use){base, CW_NO_OPERAND, 0}));
    return CW_OK;
}

/* ---- Any address in the variables, for a kernel that may follow any ----------------------------
 */

/* Where a node writes memory as a value, plan/access_table.c follows it. */
static cw_status list_written_addresses(recognizer *r, const cw_variable_write *write,
                                        unit_addresses *out) {
    if (!write->value || !cw_variable_is_searched(write->variable))
        return CW_OK;
    const uint64_t size = cw_operand_width(write->value);
    for (uint64_t at = -write->range.begin % CW_WORD; at + CW_WORD <= size; at += CW_WORD) {
        uint64_t offset = at;
        const cw_operand *value = cw_operand_at(write->value, &offset, CW_WORD);
        if (!value || !searchable_size(value))
            continue;
        uint64_t word;
        CW_TRY(
            cw_watch_operand(&r->out->watch, r->program, value, offset, CW_WORD_SEARCHED, &word));
        if (cw_context_may_know(r->program->context, word))
            CW_TRY(cw_vec_push(&out->addresses, word));
    }
    return CW_OK;
}

/* Drops the repeats, and the words that only look like addresses. */
static cw_status keep_known_addresses(recognizer *r, unit_addresses *unit) {
    uint64_t *addresses = unit->addresses.items;
    const size_t count = cw_sort_unique(addresses, unit->addresses.count);
    unit->addresses.count = 0;
    for (size_t i = 0; i < count && unit->addresses.count <= CW_MAX_FOLLOWED_POINTERS; i++) {
        CW_TRY(add_word(r, addresses[i], (word_use){0}));
        if (r->out->entries.count > r->first_entry)
            cw_vec_put(&unit->addresses, addresses[i]);
        r->out->entries.count = r->first_entry;
    }
    return CW_OK;
}

static cw_status list_addresses(recognizer *r, cw_unit *unit, unit_addresses *out) {
    const cw_watched_unit *watched;
    CW_TRY(cw_watch_unit(&r->out->watch, unit, &r->writes, r->node->id, &watched));
    out->is_incomplete = watched->is_incomplete;
    for (size_t i = 0; i < watched->words.count; i++)
        CW_TRY(cw_vec_push(&out->addresses, watched->words.items[i].value));
    for (size_t i = 0; i < r->writes.count; i++)
        if (r->writes.items[i].variable->unit == unit)
            CW_TRY(list_written_addresses(r, &r->writes.items[i], out));
    return keep_known_addresses(r, out);
}

/* It must come before the kernel's other entries. */
static cw_status add_unit(recognizer *r, cw_unit *unit) {
    size_t at = 0;
    while (at < r->units.count && r->units.items[at].unit != unit)
        at++;
    if (at == r->units.count) {
        CW_TRY(cw_vec_push(&r->units, (unit_addresses){.unit = unit}));
        CW_TRY(list_addresses(r, unit, &r->units.items[at]));
    }
    const unit_addresses *found = &r->units.items[at];
    if (found->is_incomplete)
        CW_TRY(add_unidentified(r, CW_UNIDENTIFIED_UNKNOWN_CONSTANT, CW_ACCESS_BOTH));
    if (found->addresses.count > CW_MAX_FOLLOWED_POINTERS)
        return add_unidentified(r, CW_UNIDENTIFIED_MANY_POINTERS, CW_ACCESS_BOTH);
    for (size_t i = 0; i < found->addresses.count; i++)
        CW_TRY(add_word(r, found->addresses.items[i], (word_use){.operand = CW_NO_OPERAND}));
    return CW_OK;
}

/* ---- Kernels --------------------------------------------------------------------------------- */

static bool is_searched(const cw_graph_node *node) {
    return node->type == &cw_kernel_node && !cw_kernel_node_has_uses(node);
}

/* Whether the summary's bases may not be all the words that the kernel takes for addresses. */
static bool may_follow_any_word(const cw_analysis *analysis, cw_unidentified cause) {
    return !cw_analysis_is_complete(analysis) || cause;
}

static cw_status add_kernel(recognizer *r) {
    const cw_function *function = cw_kernel_node_function(r->node);
    const cw_analysis *analysis = function->analysis;
    const cw_ptx_summary *summary = &analysis->summary;
    const cw_ptx_unidentified unidentified = cw_kernel_node_unidentified(r->node);
    if (may_follow_any_word(analysis, unidentified.cause)) {
        if (function->unit->variable_count)
            CW_TRY(add_unit(r, function->unit));
        for (uint32_t i = 0; i < function->code->param_count; i++)
            CW_TRY(add_argument(r, i, (cw_range){0, UINT64_MAX}, NULL));
    }
    CW_TRY(add_unidentified(r, unidentified.cause, unidentified.access));
    for (size_t i = 0; i < summary->bases.count; i++) {
        const cw_ptx_base *base = &summary->bases.items[i];
        const cw_ptx_location *location = &base->location;
        if (location->space == CW_PTX_PARAM)
            CW_TRY(add_argument(r, location->index, cw_range_at(location->offset, location->size),
                                base));
        else if (is_pointer_in_constant(base))
            CW_TRY(add_constant(r, analysis, i));
    }
    return CW_OK;
}

/* Finds the words of constants that some kernel needs, and whether any needs the program's writes.
 */
static cw_status find_slots(recognizer *r) {
    const cw_function *previous = NULL;
    for (size_t n = 0; n < r->program->nodes.count; n++) {
        const cw_graph_node *node = r->program->nodes.items[n];
        if (!is_searched(node) || cw_kernel_node_function(node) == previous)
            continue;
        previous = cw_kernel_node_function(node);
        const cw_analysis *analysis = previous->analysis;
        r->out->watch.variables |= may_follow_any_word(analysis, analysis->summary.unidentified) &&
                                   previous->unit->variable_count;
        for (size_t i = 0; i < analysis->summary.bases.count; i++) {
            if (!is_pointer_in_constant(&analysis->summary.bases.items[i]))
                continue;
            const cw_range places = places_of(analysis, i);
            for (uint64_t place = places.begin; place < places.end; place += CW_WORD)
                CW_TRY(cw_vec_push(&r->slots.places, place));
            r->out->watch.variables = true;
        }
    }
    return CW_OK;
}

static cw_status add_nodes(recognizer *r) {
    cw_recognition *out = r->out;
    CW_TRY(find_slots(r));
    if (out->watch.variables)
        CW_TRY(cw_list_variable_writes(r->program, &r->writes));
    if (r->slots.places.count)
        CW_TRY(cw_slots_start(&r->slots, &r->writes));
    for (size_t n = 0; n < r->program->nodes.count; n++) {
        r->node = r->program->nodes.items[n];
        r->first_entry = out->entries.count;
        if (is_searched(r->node))
            CW_TRY(add_kernel(r));
        if (out->entries.count == r->first_entry)
            continue;
        while (out->ends.count <= n)
            CW_TRY(cw_vec_push(&out->ends, r->first_entry));
        CW_TRY(cw_vec_push(&out->ends, out->entries.count));
    }
    return CW_OK;
}

cw_status cw_recognize(const cw_program *program, cw_recognition *out) {
    cw_program plain = *program;
    plain.recognition = NULL;
    recognizer r = {.program = &plain, .out = out, .known.program = &plain};
    out->watch.buffers_version = atomic_load(&program->context->buffers_version);
    out->watch.regions = cw_regions_bits(&program->context->regions);
    const cw_status status = add_nodes(&r);
    out->watch.named_memory |= r.known.was_needed;
    for (size_t i = 0; i < r.units.count; i++)
        cw_vec_free(&r.units.items[i].addresses);
    cw_vec_free(&r.units);
    cw_slots_free(&r.slots);
    cw_vec_free(&r.writes);
    cw_known_memory_free(&r.known);
    return status;
}

cw_status cw_recognize_now(const cw_program *program, cw_recognized_program *out) {
    *out = (cw_recognized_program){.program = *program};
    out->program.recognition = &out->recognition;
    return cw_recognize(program, &out->recognition);
}

void cw_recognition_free(cw_recognition *recognition) {
    for (size_t i = 0; i < recognition->held.count; i++)
        cw_release(recognition->held.items[i]);
    cw_vec_free(&recognition->held);
    cw_vec_free(&recognition->entries);
    cw_vec_free(&recognition->ends);
    cw_watch_free(&recognition->watch);
    recognition->has_unidentified = false;
}

static bool are_equal(const cw_access *a, const cw_access *b) {
    return a->range.begin == b->range.begin && a->range.end == b->range.end &&
           a->given == b->given && a->of.usage == b->of.usage && a->inferred == b->inferred &&
           a->route == b->route && a->index == b->index && a->offset == b->offset;
}

bool cw_recognition_equal(const cw_recognition *a, const cw_recognition *b) {
    if (a->entries.count != b->entries.count || a->ends.count != b->ends.count)
        return false;
    for (size_t i = 0; i < a->entries.count; i++)
        if (!are_equal(&a->entries.items[i], &b->entries.items[i]))
            return false;
    return !a->ends.count || !memcmp(a->ends.items, b->ends.items, a->ends.count * sizeof(size_t));
}

bool cw_recognition_is_unidentified(const cw_recognition *recognition, cw_node id) {
    if (!recognition || !recognition->has_unidentified || id >= recognition->ends.count)
        return false;
    for (size_t i = recognition->ends.items[id - 1]; i < recognition->ends.items[id]; i++)
        if (recognition->entries.items[i].route == CW_VIA_UNIDENTIFIED)
            return true;
    return false;
}

static bool writes_constants(const cw_recognition *recognition, cw_node id) {
    if (id >= recognition->ends.count)
        return false;
    for (size_t i = recognition->ends.items[id - 1]; i < recognition->ends.items[id]; i++)
        if (cw_access_may_write_constants(&recognition->entries.items[i]))
            return true;
    return false;
}

bool cw_recognition_same_constant_writers(const cw_recognition *a, const cw_recognition *b) {
    for (cw_node id = 1; id < a->ends.count || id < b->ends.count; id++)
        if (writes_constants(a, id) != writes_constants(b, id))
            return false;
    return true;
}
