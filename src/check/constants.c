/* What a kernel will find in a __constant__: the value of an earlier node, or else what the unit's
 * constant cache holds. Where the device may have a say, it is unknown.
 *
 * The program's writes are sorted by variable. Those whose values only the device knows come first,
 * and each of the two groups is in the order of its nodes. */
#include "check/pass.h"

/* How many writes to other bytes of a variable are passed over, in search of a value. */
enum { MAX_SKIPPED_WRITES = 256 };

typedef struct cw_cached_value {
    cw_unit *unit;
    cw_range range;
    cw_ptx_value value;
} cached_value;

/* ---- The program's writes ---- */

typedef struct write_key {
    const cw_variable *variable;
    bool has_value;
    cw_node node;
} write_key;

static write_key key_of(const cw_variable_write *write) {
    return (write_key){write->variable, write->value != NULL, write->node};
}

static int compare_keys(write_key a, write_key b) {
    if (a.variable != b.variable)
        return cw_compare((uintptr_t)a.variable, (uintptr_t)b.variable);
    return a.has_value != b.has_value ? a.has_value - b.has_value : cw_compare(a.node, b.node);
}

static int compare_writes(const void *a, const void *b) {
    return compare_keys(key_of(a), key_of(b));
}

cw_status cw_constants_list_writes(cw_check_pass *pass) {
    cw_variable_writes *writes = &pass->checks->writes;
    writes->count = 0;
    CW_TRY(cw_list_variable_writes(pass->program, writes));
    if (writes->count)
        qsort(writes->items, writes->count, sizeof *writes->items, compare_writes);
    return CW_OK;
}

/* The index of the first write that does not come before the key. */
static size_t search(const cw_variable_writes *writes, write_key key) {
    size_t first = 0;
    for (size_t end = writes->count; first < end;) {
        const size_t middle = first + (end - first) / 2;
        if (compare_keys(key_of(&writes->items[middle]), key) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

/* The first node of the key's group, from the key's node on, or 0. */
static cw_node next_writer(const cw_check_pass *pass, write_key key) {
    const cw_variable_writes *writes = &pass->checks->writes;
    const size_t at = search(writes, key);
    if (at == writes->count)
        return 0;
    const write_key found = key_of(&writes->items[at]);
    return found.variable == key.variable && found.has_value == key.has_value ? found.node : 0;
}

/* Whether a later node may yet run before this one, in an earlier iteration. */
static bool may_share_loop(const cw_check_pass *pass, cw_node later) {
    for (const cw_graph_node *node = pass->node; later && node->in_body;) {
        node = cw_program_parent(pass->program, node);
        if (node->type == &cw_while_node && later < cw_program_skip(pass->program, node->id))
            return true;
    }
    return false;
}

/* False if it is not certain. `*out` is NULL if no earlier node writes those bytes. */
static bool find_latest_write(const cw_check_pass *pass, const cw_variable *variable,
                              cw_range range, const cw_variable_write **out) {
    const cw_variable_writes *writes = &pass->checks->writes;
    const write_key own = {variable, true, pass->node->id};
    *out = NULL;
    if (next_writer(pass, (write_key){.variable = variable}) ||
        may_share_loop(pass, next_writer(pass, own)))
        return false;
    const size_t end = search(writes, own);
    for (size_t at = end; at-- > 0 && writes->items[at].variable == variable;) {
        const cw_variable_write *write = &writes->items[at];
        if (end - at > MAX_SKIPPED_WRITES)
            return false;
        if (!cw_ranges_overlap(write->range, range))
            continue;
        pass->checks->nodes[write->node].gives_constants = true;
        const cw_certainty runs =
            cw_node_certainty(pass->program, cw_program_node(pass->program, write->node));
        if (runs == CW_NEVER)
            continue;
        *out = write;
        return (runs == CW_ALWAYS || own.node < write->certain_until) &&
               cw_range_holds(write->range, range);
    }
    return true;
}

/* ---- What the launch starts with ---- */

static cw_ptx_value read_cache(cw_unit *unit, cw_range range) {
    CW_LOCK_SHARED(&unit->hazards.lock);
    const void *bytes = cw_constant_cache_peek(&unit->constant_cache, range);
    cw_ptx_value value = {.kind = bytes ? CW_PTX_VALUE_BITS : CW_PTX_VALUE_UNKNOWN};
    if (bytes)
        memcpy(&value.bits, bytes, range.end - range.begin);
    return value;
}

static cw_status watch(cw_checks *checks, cw_unit *unit, cw_range range, cw_ptx_value *out) {
    *out = read_cache(unit, range);
    for (size_t i = 0; i < checks->watched.count; i++) {
        const cw_range known = checks->watched.items[i].range;
        if (known.begin == range.begin && known.end == range.end)
            return CW_OK;
    }
    return cw_vec_push(&checks->watched, (cached_value){unit, range, *out});
}

bool cw_constants_changed(const cw_checks *checks) {
    for (size_t i = 0; i < checks->watched.count; i++) {
        const cached_value *was = &checks->watched.items[i];
        const cw_ptx_value is = read_cache(was->unit, was->range);
        if (is.kind != was->value.kind || is.bits != was->value.bits)
            return true;
    }
    return false;
}

/* Whether any graph has a node that writes it. */
static bool has_writer(const cw_variable *variable) {
    CW_LOCK(&variable->unit->generation->lock);
    return variable->written;
}

/* For a planning-only context. Nothing can have been written, so a constant that is meant to be
 * written first has no value yet. */
static cw_ptx_value read_initial(const cw_variable *variable, const cw_ptx_location *location) {
    const cw_code_variable *code = variable->code;
    if (!code->initial_size || code->relocated || has_writer(variable))
        return (cw_ptx_value){0};
    return (cw_ptx_value){CW_PTX_VALUE_BITS,
                          cw_variable_initial_bits(variable, location->offset, location->size)};
}

/* Once the address of a constant has escaped, any kernel may write it. */
static bool may_have_escaped(cw_unit *unit) {
    if (!unit->handle)
        return false;
    CW_LOCK_SHARED(&unit->hazards.lock);
    return unit->constant_cache.escaped || !unit->constant_cache.bytes;
}

cw_status cw_constant_read(cw_check_pass *pass, const cw_variable *variable,
                           const cw_ptx_location *location, cw_constant_value *out) {
    *out = (cw_constant_value){0};
    if (pass->time == CW_AT_INSTANTIATION || variable->code->space != CW_SPACE_CONSTANT)
        return CW_OK;
    pass->checks->nodes[pass->node->id].reads_constants = true;
    const cw_range range = cw_range_at(variable->address + location->offset, location->size);
    const cw_variable_write *write;
    if (!find_latest_write(pass, variable, range, &write))
        return CW_OK;
    if (!write && variable->unit->handle)
        return watch(pass->checks, variable->unit, range, &out->value);
    if (!write) {
        out->value = read_initial(variable, location);
    } else if (!may_have_escaped(variable->unit)) {
        out->operand = write->value;
        out->value = cw_given_value(pass->program, &out->operand, range.begin - write->range.begin,
                                    location->size);
    }
    return CW_OK;
}

/* ---- Constants that have no value ---- */

static bool is_known_to_host(const cw_variable *variable) {
    CW_LOCK_SHARED(&variable->unit->hazards.lock);
    return cw_constant_cache_peek(&variable->unit->constant_cache, cw_variable_range(variable));
}

static bool has_written_copy(const cw_variable *variable) {
    CW_LOCK(&variable->unit->generation->lock);
    return variable->unwritten_copy.left_out && !variable->written;
}

cw_status cw_constant_find_unwritten(const cw_check_pass *pass, cw_variable *variable,
                                     cw_unwritten *out) {
    const cw_code_variable *code = variable->code;
    *out = (cw_unwritten){0};
    if (pass->time == CW_AT_INSTANTIATION || code->space != CW_SPACE_CONSTANT ||
        code->initial_size || code->relocated || variable->has_value)
        return CW_OK;

    const cw_node by_device = next_writer(pass, (write_key){variable, false, 0});
    const cw_node by_value = next_writer(pass, (write_key){variable, true, 0});
    const cw_node first = !by_device || (by_value && by_value < by_device) ? by_value : by_device;
    if (first && (first <= pass->node->id || may_share_loop(pass, first)))
        return CW_OK;
    /* With no GPU, a graph that sets up the constants cannot have been launched. */
    if (variable->unit->handle ? !is_known_to_host(variable) : !first && has_writer(variable))
        return CW_OK;

    cw_declaration declared;
    CW_TRY(cw_variable_get_declaration(variable, &declared));
    *out = (cw_unwritten){!declared.has_initializer, has_written_copy(variable), first};
    return CW_OK;
}
