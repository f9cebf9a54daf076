#include "image/linkage.h"

#include "base/error.h"
#include "base/map.h"
#include "names/demangle.h"

#include <string.h>

#define NONE SIZE_MAX

static const char whole_program[] = "a whole-program cubin cannot be linked";

/* One unit's export of a symbol. The exports of a symbol form a list. */
typedef struct definition {
    size_t unit;
    size_t next;
    bool followed; /* an import has led here already */
} definition;

typedef struct linker {
    cw_catalog_unit *units;
    size_t unit_count;
    CW_VEC(definition) definitions;
    cw_map first;           /* from a symbol to the head of its list */
    CW_VEC(size_t) pending; /* linked units whose imports are still to be followed */
    cw_map winners;         /* from a symbol to the linked unit whose definition is kept */
    CW_VEC(cw_name_entry) entries;
    cw_map linked_entries; /* from a symbol to its first entry among the linked units */
    cw_arena arena;
} linker;

static size_t find(const cw_map *map, const char *symbol) {
    size_t value;
    return cw_map_get(map, symbol, strlen(symbol), &value) ? value : NONE;
}

static bool can_link(const cw_code *code) {
    return code->relocatable || code->format == CW_FORMAT_PTX;
}

static cw_status add_definitions(linker *in, size_t unit, const char *const *symbols,
                                 size_t count) {
    for (size_t i = 0; i < count; i++) {
        const definition added = {.unit = unit, .next = find(&in->first, symbols[i])};
        CW_TRY(cw_map_put(&in->first, symbols[i], strlen(symbols[i]), in->definitions.count));
        CW_TRY(cw_vec_push(&in->definitions, added));
    }
    return CW_OK;
}

static cw_status join(linker *in, size_t unit) {
    if (in->units[unit].linked)
        return CW_OK;
    in->units[unit].linked = true;
    return cw_vec_push(&in->pending, unit);
}

static cw_status join_definers(linker *in, const char *const *symbols, size_t count) {
    for (size_t i = 0; i < count; i++) {
        for (size_t at = find(&in->first, symbols[i]);
             at != NONE && !in->definitions.items[at].followed;
             at = in->definitions.items[at].next) {
            in->definitions.items[at].followed = true;
            CW_TRY(join(in, in->definitions.items[at].unit));
        }
    }
    return CW_OK;
}

/* Joins the relocatable units, and whatever defines what a joined unit imports. */
static cw_status group(linker *in) {
    for (size_t i = 0; i < in->unit_count; i++)
        if (in->units[i].code.relocatable)
            CW_TRY(join(in, i));
    for (size_t i = 0; in->pending.count && i < in->unit_count; i++) {
        const cw_code *code = &in->units[i].code;
        if (!can_link(code))
            continue;
        CW_TRY(add_definitions(in, i, code->exports.items, code->exports.count));
        CW_TRY(add_definitions(in, i, code->weak_exports.items, code->weak_exports.count));
    }
    while (in->pending.count) {
        const cw_code *code = &in->units[in->pending.items[--in->pending.count]].code;
        CW_TRY(join_definers(in, code->imports.items, code->imports.count));
        CW_TRY(join_definers(in, code->shared_imports.items, code->shared_imports.count));
    }
    return CW_OK;
}

/* "solver.fatbin", or "libsolver.a (step.o, unit 3)" for one of several units in a file. */
static void append_place(const linker *in, size_t index) {
    const cw_catalog_unit *unit = &in->units[index];
    cw_error_append("%s", unit->file);
    const bool alone = (index == 0 || unit[-1].file != unit->file) &&
                       (index + 1 == in->unit_count || unit[1].file != unit->file);
    if (!alone)
        cw_error_append(" (%s%sunit %zu)", unit->source ? unit->source : "",
                        unit->source ? ", " : "", index);
}

/* Starts a message with the unit's place, a verb, and the symbol in C++ spelling. */
static cw_status start_message(linker *in, size_t unit, const char *verb, const char *symbol) {
    cw_spelling spelling;
    CW_TRY(cw_demangle(symbol, &in->arena, &spelling));
    cw_error_set("%s", "");
    append_place(in, unit);
    cw_error_append(": %s %s", verb, spelling.signature);
    return CW_OK;
}

static cw_status fail_duplicate(linker *in, const char *symbol, size_t first, size_t second) {
    CW_TRY(start_message(in, second, "defines", symbol));
    cw_error_append(", and so does ");
    append_place(in, first);
    cw_error_append("; keep one definition and declare it extern elsewhere, or make each static");
    return CW_E_COMPILE;
}

/* Whether the unit defines it, be it out of the linker's sight. */
static bool has(const cw_code *code, const char *symbol) {
    for (size_t i = 0; i < code->variables.count; i++)
        if (strcmp(code->variables.items[i].symbol, symbol) == 0)
            return true;
    for (size_t i = 0; i < code->exports.count; i++)
        if (strcmp(code->exports.items[i], symbol) == 0)
            return true;
    return false;
}

/* Points to a unit that may have the symbol although we cannot see it. A whole-program cubin keeps
 * no names of device functions. */
static void append_suspect(const linker *in) {
    for (size_t i = 0; i < in->unit_count; i++) {
        const cw_catalog_unit *unit = &in->units[i];
        if (can_link(&unit->code) || unit->spare || !*unit->targets)
            continue;
        cw_error_append(". It may be in ");
        append_place(in, i);
        if (unit->usable)
            cw_error_append(", but %s", whole_program);
        else if (unit->has_lto_ir)
            cw_error_append(", whose LTO IR is used only with CW_MODULE_LTO");
        else
            cw_error_append(", whose targets (%s) are not compatible with this GPU", unit->targets);
        return;
    }
}

static void append_cure(const linker *in, const char *symbol) {
    for (size_t i = 0; i < in->unit_count; i++) {
        const cw_code *code = &in->units[i].code;
        if (has(code, symbol)) {
            cw_error_append(", which is in ");
            append_place(in, i);
            cw_error_append(", but %s; build that with nvcc -rdc=true",
                            can_link(code) ? "not visible to other units" : whole_program);
            return;
        }
    }
    cw_error_append(", which no image defines; ");
    if (strncmp(symbol, "cuda", 4) == 0 || strncmp(symbol, "__cuda", 6) == 0) {
        cw_error_append("load the toolkit's libcudadevrt.a together with it");
    } else {
        cw_error_append(
            "build the file that defines it with nvcc -rdc=true, and load them together");
        append_suspect(in);
    }
}

static cw_status check_imports(linker *in) {
    for (size_t unit = 0; unit < in->unit_count; unit++) {
        const cw_code *code = &in->units[unit].code;
        for (size_t i = 0; i < code->imports.count; i++) {
            if (find(&in->winners, code->imports.items[i]) == NONE) {
                CW_TRY(start_message(in, unit, "needs", code->imports.items[i]));
                append_cure(in, code->imports.items[i]);
                return CW_E_COMPILE;
            }
        }
    }
    return CW_OK;
}

/* The first strong definition wins, or else the first weak one. */
static cw_status choose_winners(linker *in, bool weak, bool strict) {
    for (size_t unit = 0; unit < in->unit_count; unit++) {
        const cw_code *code = &in->units[unit].code;
        const char *const *symbols = weak ? code->weak_exports.items : code->exports.items;
        const size_t count = weak ? code->weak_exports.count : code->exports.count;
        for (size_t i = 0; in->units[unit].linked && i < count; i++) {
            const size_t earlier = find(&in->winners, symbols[i]);
            if (earlier == NONE)
                CW_TRY(cw_map_put(&in->winners, symbols[i], strlen(symbols[i]), unit));
            else if (strict && !weak)
                return fail_duplicate(in, symbols[i], earlier, unit);
        }
    }
    return CW_OK;
}

static cw_status add_entry(linker *in, cw_name_entry entry, cw_linkage linkage) {
    const cw_catalog_unit *unit = &in->units[entry.unit];
    if (unit->linked && linkage == CW_LINKAGE_WEAK &&
        find(&in->winners, entry.symbol) != entry.unit)
        return CW_OK;
    entry.file = unit->file;
    entry.source = unit->source;
    entry.local = linkage == CW_LINKAGE_LOCAL;
    entry.one_file = can_link(&unit->code);
    return cw_vec_push(&in->entries, entry);
}

static cw_status add_entries(linker *in, uint32_t unit) {
    const cw_code *code = &in->units[unit].code;
    for (uint32_t i = 0; i < code->kernels.count; i++) {
        const cw_code_kernel *kernel = &code->kernels.items[i];
        const cw_name_entry entry = {.symbol = kernel->symbol,
                                     .params = kernel->params,
                                     .param_count = kernel->param_count,
                                     .unit = unit,
                                     .index = i,
                                     .kind = CW_NAME_KERNEL};
        CW_TRY(add_entry(in, entry, kernel->linkage));
    }
    for (uint32_t i = 0; i < code->variables.count; i++) {
        const cw_code_variable *variable = &code->variables.items[i];
        const cw_name_entry entry = {.symbol = variable->symbol,
                                     .size = variable->size,
                                     .unit = unit,
                                     .index = i,
                                     .kind = CW_NAME_VARIABLE};
        CW_TRY(add_entry(in, entry, variable->linkage));
    }
    return CW_OK;
}

/* A linker lets private symbols repeat, but the driver finds things by their symbols. Those of one
 * unit are sorted, so repeats are neighbours. */
static cw_status mark_shared_symbols(linker *in) {
    cw_name_entry *entries = in->entries.items;
    for (size_t i = 0; i < in->entries.count; i++) {
        cw_name_entry *entry = &entries[i];
        if (i && entry[-1].unit == entry->unit && strcmp(entry[-1].symbol, entry->symbol) == 0)
            entry[-1].shares_symbol = entry->shares_symbol = true;
        if (!in->units[entry->unit].linked)
            continue;
        const size_t earlier = find(&in->linked_entries, entry->symbol);
        if (earlier == NONE)
            CW_TRY(cw_map_put(&in->linked_entries, entry->symbol, strlen(entry->symbol), i));
        else if (entry->local || entries[earlier].local)
            entries[earlier].shares_symbol = entry->shares_symbol = true;
    }
    return CW_OK;
}

static cw_status index_names(linker *in, bool strict, cw_names **out) {
    CW_TRY(group(in));
    CW_TRY(choose_winners(in, false, strict));
    CW_TRY(choose_winners(in, true, strict));
    if (strict)
        CW_TRY(check_imports(in));
    for (uint32_t unit = 0; unit < in->unit_count; unit++)
        CW_TRY(add_entries(in, unit));
    CW_TRY(mark_shared_symbols(in));
    return cw_names_create(in->entries.items, in->entries.count, out);
}

static void free_linker(linker *in) {
    cw_vec_free(&in->definitions);
    cw_vec_free(&in->pending);
    cw_vec_free(&in->entries);
    cw_map_free(&in->first);
    cw_map_free(&in->winners);
    cw_map_free(&in->linked_entries);
    cw_arena_free(&in->arena);
}

cw_status cw_linkage_index(cw_catalog_unit *units, size_t count, bool strict, cw_names **out) {
    linker in = {.units = units, .unit_count = count};
    const cw_status status = index_names(&in, strict, out);
    free_linker(&in);
    return status;
}

cw_status cw_linkage_group(cw_catalog_unit *units, size_t count) {
    linker in = {.units = units, .unit_count = count};
    const cw_status status = group(&in);
    free_linker(&in);
    return status;
}
