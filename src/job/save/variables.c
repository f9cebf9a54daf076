/* Turns the bytes of variables that were written by name into the nodes of `setup`. They are read
 * from the generations that the inventory found, so a reload meanwhile does not matter. */
#include "driver/transfer.h"
#include "graph/label.h"
#include "job/save/saver.h"
#include "module/analysis.h"

#include <stdio.h>

/* The most that one constant node writes, which keeps the file's lines short. */
enum { MAX_WRITE = 256 };

static int compare_addresses(const void *a, const void *b) {
    return cw_compare((*(cw_saved_variable *const *)a)->variable->address,
                      (*(cw_saved_variable *const *)b)->variable->address);
}

/* `first` is the index of the first variable of the copy's module. */
static cw_saved_variable *record_of(const cw_saver *saver, size_t first,
                                    const cw_name_entry *copy) {
    const cw_generation *generation = saver->variables.items[first].module->generation;
    for (size_t i = 0; i < copy->unit; i++)
        if (generation->source_units[i].unit)
            first += generation->catalog.units[i].code.variables.count;
    return &saver->variables.items[first + copy->index];
}

static cw_status list_module(cw_saver *saver, const cw_saved *saved) {
    cw_generation *generation = saved->generation;
    const size_t first = saver->variables.count;
    for (size_t i = 0; i < generation->catalog.unit_count; i++) {
        const cw_source_unit *source = &generation->source_units[i];
        for (size_t k = 0; source->unit && k < generation->catalog.units[i].code.variables.count;
             k++)
            CW_TRY(cw_vec_push(&saver->variables,
                               (cw_saved_variable){.variable = &source->variables[k],
                                                   .module = saved,
                                                   .first = first,
                                                   .unit = i}));
    }

    cw_module *module = (cw_module *)saved->object;
    CW_LOCK_SHARED(&module->lock);
    for (size_t i = 0; i < module->write_log.variables.count; i++) {
        const cw_dirty_variable *dirty = &module->write_log.variables.items[i];
        cw_name_result found = {0};
        if (dirty->bytes.count)
            CW_TRY(cw_generation_find_variable(generation, dirty->name, &found));
        for (size_t k = 0; k < found.chosen_count; k++) {
            cw_saved_variable *record = record_of(saver, first, found.chosen[k]);
            CW_TRY(cw_vec_append(&record->written, dirty->bytes.items, dirty->bytes.count));
            record->written.count =
                cw_ranges_merge(record->written.items, record->written.count, 1);
        }
    }
    return CW_OK;
}

cw_status cw_saver_list_variables(cw_saver *saver) {
    for (size_t i = 0; i < saver->lists[CW_SAVED_MODULE].count; i++)
        CW_TRY(list_module(saver, saver->lists[CW_SAVED_MODULE].items[i]));
    for (size_t i = 0; i < saver->variables.count; i++) {
        const cw_range range = cw_variable_range(saver->variables.items[i].variable);
        if (range.begin && range.begin < range.end)
            CW_TRY(cw_vec_push(&saver->variables_by_address, &saver->variables.items[i]));
    }
    if (saver->variables_by_address.count)
        qsort((void *)saver->variables_by_address.items, saver->variables_by_address.count,
              sizeof(cw_saved_variable *), compare_addresses);
    return CW_OK;
}

/* ---- Naming one copy ---- */

/* Sets `*out` only if the name means this copy, or with "@*" this one and the others. */
static cw_status try_name(cw_saver *saver, const cw_saved_variable *record, const char *name,
                          const char *selector, const char **out) {
    cw_generation *generation = record->module->generation;
    const char *whole = cw_saver_join(saver, name, selector);
    cw_name_result found;
    const cw_status status =
        whole ? cw_generation_find_variable(generation, whole, &found) : CW_E_NO_MEMORY;
    if (status == CW_OK && cw_generation_variable(generation, found.chosen[0]) == record->variable)
        *out = whole;
    return status == CW_E_NO_MEMORY ? status : CW_OK;
}

/* The name in its source is preferred to the raw symbol. */
static cw_status name_variable(cw_saver *saver, cw_saved_variable *record) {
    if (record->symbol)
        return CW_OK;
    cw_selector unit;
    (void)snprintf(unit.text, sizeof unit.text, "@%zu", record->unit);
    const char *raw = cw_saver_join(saver, record->variable->code->symbol, unit.text);
    if (!raw)
        return CW_E_NO_MEMORY;
    cw_name_result *found = &record->found;
    CW_TRY(cw_generation_find_variable(record->module->generation, raw, found));
    record->symbol = raw;
    const cw_selector copy = cw_name_selector(found->chosen[0]);
    return try_name(saver, record, found->name, found->copy_count > 1 ? copy.text : "",
                    &record->symbol);
}

/* ---- The writes ---- */

static cw_status add_write(cw_saver *saver, const cw_saved_variable *record, cw_saved_write write) {
    write.module = record->module;
    write.variable_size = record->variable->code->size;
    return cw_vec_push(&saver->writes, write);
}

/* A variable that its PTX declares as one number is written as one. */
static cw_status add_bytes(cw_saver *saver, const cw_saved_variable *record, const char *symbol,
                           cw_range offsets) {
    cw_declaration declared;
    CW_TRY(cw_variable_get_declaration(record->variable, &declared));
    for (uint64_t at = offsets.begin; at < offsets.end; at += MAX_WRITE) {
        const uint64_t size = offsets.end - at < MAX_WRITE ? offsets.end - at : MAX_WRITE;
        cw_operand value = {.kind = CW_VALUE_BYTES, .as.bytes = record->bytes + at, .size = size};
        if (size == declared.scalar_size && size == record->variable->code->size)
            value = cw_operand_of_bytes(record->bytes, size, declared.is_float);
        CW_TRY(add_write(
            saver, record,
            (cw_saved_write){.symbol = symbol, .offsets = cw_range_at(at, size), .value = value}));
    }
    return CW_OK;
}

static cw_status add_pointer(cw_saver *saver, const cw_saved_variable *record, cw_saved_write write,
                             cw_pointee pointee) {
    if (pointee.kind == CW_POINTEE_OTHER)
        return cw_fail(CW_E_UNSUPPORTED,
                       "the bytes at offset %" PRIu64 " are the address 0x%" PRIx64
                       " of memory that is not saved; name that memory in a node's .uses, or, if "
                       "it is the graph's own, enable a constant node that stores it",
                       write.offsets.begin, write.pointer);
    if (pointee.kind == CW_POINTEE_BUFFER)
        CW_TRY(cw_saver_add_buffer(saver, pointee.buffer));
    if (pointee.kind == CW_POINTEE_VARIABLE) {
        CW_TRY(name_variable(saver, pointee.variable));
        write.pointee = pointee.variable;
    }
    return add_write(saver, record, write);
}

static bool has_place(const cw_places *places, uint64_t place) {
    const size_t at = cw_count_below(places->items, places->count, place);
    return at < places->count && places->items[at] == place;
}

/* Each address gets a node of its own. One that belongs to an exec is left out, if a constant node
 * of the job will store that of the next exec. */
static cw_status add_range(cw_saver *saver, const cw_saved_variable *record, const char *symbol,
                           cw_range offsets) {
    for (uint64_t at = cw_round_up(offsets.begin, CW_WORD); at + CW_WORD <= offsets.end;
         at += CW_WORD) {
        const uint64_t word = cw_word_at(record->bytes, at);
        cw_pointee pointee;
        CW_TRY(cw_saver_follow(saver, word, &pointee));
        const uint64_t place = record->variable->address + at;
        const bool may_be_an_execs = word && (!pointee.kind || pointee.kind == CW_POINTEE_OTHER);
        const bool is_left_out = may_be_an_execs && has_place(&saver->refreshed, place);
        if (may_be_an_execs && (is_left_out || has_place(&saver->not_refreshed, place)))
            pointee.kind = CW_POINTEE_OTHER;
        if (!pointee.kind)
            continue;
        CW_TRY(add_bytes(saver, record, symbol, (cw_range){offsets.begin, at}));
        offsets.begin = at + CW_WORD;
        const cw_saved_write write = {
            .symbol = symbol, .offsets = cw_range_at(at, CW_WORD), .pointer = word};
        if (!is_left_out)
            CW_TRY(add_pointer(saver, record, write, pointee));
    }
    return add_bytes(saver, record, symbol, offsets);
}

static bool are_alike(const cw_saved_variable *a, const cw_saved_variable *b) {
    const size_t size = a->variable->code->size;
    return size == b->variable->code->size && b->bytes && a->written.count == b->written.count &&
           !memcmp(a->written.items, b->written.items, a->written.count * sizeof(cw_range)) &&
           !memcmp(a->bytes, b->bytes, size);
}

/* Gives "name@*" if this is the first of several copies that were all written alike. */
static cw_status name_all_copies(cw_saver *saver, const cw_saved_variable *record,
                                 const char **symbol) {
    const cw_name_result *found = &record->found;
    bool agree = found->copy_count > 1;
    for (size_t i = 0; agree && i < found->copy_count; i++)
        agree = are_alike(record, record_of(saver, record->first, found->copies[i]));
    if (agree)
        CW_TRY(try_name(saver, record, found->name, "@*", symbol));
    for (size_t i = 0; *symbol != record->symbol && i < found->copy_count; i++)
        record_of(saver, record->first, found->copies[i])->is_done = true;
    return CW_OK;
}

/* A large variable holds data, which goes into a file as a buffer's does. */
static cw_status add_copy(cw_saver *saver, const cw_saved_variable *record) {
    const cw_range offsets = {record->written.items->begin,
                              record->written.items[record->written.count - 1].end};
    const char *name = cw_saver_join(saver, record->found.name, "_data");
    cw_saved *source = name ? cw_saver_new(saver, name) : NULL;
    if (!source)
        return CW_E_NO_MEMORY;
    source->range =
        cw_range_at(record->variable->address + offsets.begin, offsets.end - offsets.begin);
    return add_write(
        saver, record,
        (cw_saved_write){.symbol = record->symbol, .offsets = offsets, .source = source});
}

static cw_status add_variable(cw_saver *saver, cw_saved_variable *record) {
    CW_TRY(name_variable(saver, record));
    if (!record->bytes)
        return add_copy(saver, record);
    const char *symbol = record->symbol;
    CW_TRY(name_all_copies(saver, record, &symbol));
    for (size_t i = 0; i < record->written.count; i++)
        CW_TRY(add_range(saver, record, symbol, record->written.items[i]));
    return CW_OK;
}

static cw_status read_variable(cw_saver *saver, cw_saved_variable *record) {
    const cw_variable *variable = record->variable;
    CW_TRY(cw_unit_wait(variable->unit));
    if (!cw_variable_is_searched(variable))
        return CW_OK;
    const size_t size = variable->code->size;
    record->bytes = cw_arena_alloc(&saver->program.arena, size, 1);
    if (!record->bytes)
        return CW_E_NO_MEMORY;
    CW_TRY(cw_download(saver->program.context, record->bytes, variable->address, size));
    uint64_t end = 0;
    for (size_t i = 0; i < record->written.count; end = record->written.items[i++].end)
        memset(record->bytes + end, 0, record->written.items[i].begin - end);
    memset(record->bytes + end, 0, size - end);
    return CW_OK;
}

cw_status cw_saver_read_variables(cw_saver *saver) {
    for (size_t i = 0; i < saver->variables.count; i++)
        if (saver->variables.items[i].written.count)
            CW_TRY(read_variable(saver, &saver->variables.items[i]));
    for (size_t i = 0; i < saver->variables.count; i++) {
        cw_saved_variable *record = &saver->variables.items[i];
        if (record->written.count && !record->is_done)
            CW_TRY_AT(add_variable(saver, record), "%s", cw_label_variable(record->variable).text);
    }
    return CW_OK;
}
