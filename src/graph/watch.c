#include "graph/watch.h"

/* ---- Inputs ---------------------------------------------------------------------------------- */

/* A copy of the value, and a cw_word_role for the word at each of its bytes. */
typedef struct cw_watched_input {
    unsigned char *bytes;
    unsigned char *roles;
} watched_input;

cw_status cw_watch_operand(cw_watch *watch, const cw_program *program, const cw_operand *operand,
                           uint64_t offset, cw_word_role role, uint64_t *out) {
    if (operand->kind != CW_VALUE_INPUT) {
        *out = cw_word_at(cw_operand_bytes(operand), offset);
        return CW_OK;
    }
    if (!watch->inputs) {
        watch->inputs = calloc(program->inputs.count, sizeof *watch->inputs);
        if (!watch->inputs)
            return cw_fail_memory();
        watch->input_count = program->inputs.count;
    }
    const cw_operand *value = &program->values.items[operand->as.input->index];
    watched_input *input = &watch->inputs[operand->as.input->index];
    if (!input->bytes) {
        input->bytes = calloc(2, value->size);
        if (!input->bytes)
            return cw_fail_memory();
        input->roles = input->bytes + value->size;
        memcpy(input->bytes, cw_operand_bytes(value), value->size);
    }
    if (input->roles[offset] < role)
        input->roles[offset] = (unsigned char)role;
    *out = cw_word_at(input->bytes, offset);
    return CW_OK;
}

static bool input_changed(const watched_input *input, const cw_context *context,
                          const cw_operand *value) {
    for (size_t at = 0; at + CW_WORD <= value->size; at++) {
        const cw_word_role role = input->roles[at];
        if (!role)
            continue;
        const uint64_t was = cw_word_at(input->bytes, at);
        const uint64_t is = cw_word_at(cw_operand_bytes(value), at);
        if (was != is &&
            (cw_word_may_lead(context, role, was) || cw_word_may_lead(context, role, is)))
            return true;
    }
    return false;
}

bool cw_watch_inputs_changed(const cw_watch *watch, const cw_program *program,
                             const cw_graph_node *node) {
    for (size_t i = 0; i < cw_node_value_count(node); i++) {
        if (cw_node_value(node, i)->kind != CW_VALUE_INPUT)
            continue;
        const size_t index = cw_node_value(node, i)->as.input->index;
        if (watch->inputs[index].bytes &&
            input_changed(&watch->inputs[index], program->context, &program->values.items[index]))
            return true;
    }
    return false;
}

/* ---- Units ----------------------------------------------------------------------------------- */

/* A new one has a version that no unit has, so that the first launch compares its words. */
static cw_status find_unit(cw_watch *watch, cw_unit *unit, cw_watched_unit **out) {
    size_t at = 0;
    while (at < watch->units.count && watch->units.items[at].unit != unit)
        at++;
    if (at == watch->units.count) {
        CW_TRY(cw_vec_push(&watch->units, (cw_watched_unit){.unit = unit, .version = UINT64_MAX}));
        cw_retain(unit->generation);
    }
    *out = &watch->units.items[at];
    return CW_OK;
}

static cw_constant_word read_cached(const cw_unit *unit, uint64_t place) {
    const void *bytes = cw_constant_cache_peek(&unit->constant_cache, cw_range_at(place, CW_WORD));
    return (cw_constant_word){place, bytes ? cw_word_at(bytes, 0) : 0, bytes};
}

cw_status cw_watch_constant(cw_watch *watch, const cw_variable *variable, uint64_t place,
                            cw_constant_word *out) {
    cw_unit *unit = variable->unit;
    if (!unit->handle) { /* nothing can be written in a planning-only context */
        *out = (cw_constant_word){
            place, cw_variable_initial_bits(variable, place - variable->address, CW_WORD),
            !variable->code->relocated};
        return CW_OK;
    }
    cw_watched_unit *watched;
    CW_TRY(find_unit(watch, unit, &watched));
    for (size_t i = 0; i < watched->slots.count; i++) {
        *out = watched->slots.items[i];
        if (out->place == place)
            return CW_OK;
    }
    CW_LOCK_SHARED(&unit->hazards.lock);
    *out = read_cached(unit, place);
    return cw_vec_push(&watched->slots, *out);
}

/* A table of integers has no word near known memory, and then none needs a look. */
static size_t count_words(const cw_unit *unit) {
    const cw_stored_words *words = &unit->stored_words;
    return words->regions & cw_regions_bits(&unit->generation->context->regions) ? words->list.count
                                                                                 : 0;
}

static bool matters(const cw_watched_unit *watched, cw_stored_word word) {
    if (!cw_context_may_know(watched->unit->generation->context, word.value))
        return false;
    const cw_range *overwritten = watched->overwritten.items;
    const size_t at = cw_ranges_search(overwritten, watched->overwritten.count, word.place + 1);
    return at == watched->overwritten.count ||
           !cw_range_holds(overwritten[at], cw_range_at(word.place, CW_WORD));
}

/* Only a refresh that has something to do keeps other threads' launches out. */
static pthread_rwlock_t *lock_to_refresh(cw_unit *unit) {
    pthread_rwlock_t *lock = cw_rwlock(&unit->hazards.lock, false);
    if (unit->constant_cache.changed.begin == unit->constant_cache.changed.end)
        return lock;
    pthread_rwlock_unlock(lock);
    return cw_rwlock(lock, true);
}

static cw_status search_unit(cw_watched_unit *watched, const cw_variable_writes *writes,
                             cw_node first) {
    cw_unit *unit = watched->unit;
    for (size_t i = 0; i < writes->count && writes->items[i].node < first; i++)
        if (writes->items[i].variable->unit == unit &&
            writes->items[i].certain_until == CW_END_OF_PROGRAM)
            CW_TRY(cw_vec_push(&watched->overwritten, writes->items[i].range));
    watched->overwritten.count =
        cw_ranges_merge(watched->overwritten.items, watched->overwritten.count, 0);

    CW_HOLD(lock_to_refresh(unit));
    CW_TRY(cw_stored_words_refresh(&unit->stored_words, &unit->constant_cache));
    for (size_t i = 0, count = count_words(unit); i < count; i++)
        if (matters(watched, unit->stored_words.list.items[i]))
            CW_TRY(cw_vec_push(&watched->words, unit->stored_words.list.items[i]));
    watched->is_searched = true;
    watched->is_incomplete = unit->stored_words.is_incomplete;
    return CW_OK;
}

cw_status cw_watch_unit(cw_watch *watch, cw_unit *unit, const cw_variable_writes *writes,
                        cw_node first, const cw_watched_unit **out) {
    cw_watched_unit *watched;
    CW_TRY(find_unit(watch, unit, &watched));
    *out = watched;
    return watched->is_searched ? CW_OK : search_unit(watched, writes, first);
}

static bool has_same_words(const cw_watched_unit *watched) {
    const cw_stored_word *words = watched->unit->stored_words.list.items;
    size_t count = 0;
    for (size_t i = 0, end = count_words(watched->unit); i < end; i++)
        if (matters(watched, words[i]) &&
            (count == watched->words.count ||
             memcmp(&words[i], &watched->words.items[count++], sizeof *words) != 0))
            return false;
    return count == watched->words.count &&
           watched->is_incomplete == watched->unit->stored_words.is_incomplete;
}

static bool has_same_slots(const cw_watched_unit *watched) {
    for (size_t i = 0; i < watched->slots.count; i++) {
        const cw_constant_word was = watched->slots.items[i];
        const cw_constant_word is = read_cached(watched->unit, was.place);
        if (was.value != is.value || was.is_known != is.is_known)
            return false;
    }
    return true;
}

static uint64_t version_of(const cw_unit *unit) {
    return unit->constant_cache.version + unit->stored_words.version;
}

bool cw_watch_units_are_current(const cw_watch *watch) {
    for (size_t i = 0; i < watch->units.count; i++)
        if (watch->units.items[i].version != version_of(watch->units.items[i].unit))
            return false;
    return true;
}

/* If memory runs out it counts as a change, and recognising again then reports that. */
bool cw_watch_units_changed(cw_watch *watch) {
    for (size_t i = 0; i < watch->units.count; i++) {
        cw_watched_unit *watched = &watch->units.items[i];
        cw_unit *unit = watched->unit;
        if (watched->version == version_of(unit))
            continue;
        if (!has_same_slots(watched) ||
            (watched->is_searched &&
             (cw_stored_words_refresh(&unit->stored_words, &unit->constant_cache) != CW_OK ||
              !has_same_words(watched))))
            return true;
        watched->version = version_of(unit);
    }
    return false;
}

void cw_watch_free(cw_watch *watch) {
    for (size_t i = 0; i < watch->units.count; i++) {
        cw_watched_unit *watched = &watch->units.items[i];
        cw_vec_free(&watched->slots);
        cw_vec_free(&watched->words);
        cw_vec_free(&watched->overwritten);
        cw_release(watched->unit->generation);
    }
    cw_vec_free(&watch->units);
    for (size_t i = 0; i < watch->input_count; i++)
        free(watch->inputs[i].bytes);
    free(watch->inputs);
    *watch = (cw_watch){0};
}
