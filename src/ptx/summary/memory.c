/* Loads, stores and other accesses. A local variable holds all that is ever stored in it, in any
 * order. A kernel parameter or a constant holds words that may be pointers. What any other memory
 * holds is not known. */
#include "ptx/summary/analyzer.h"

#include <string.h>

typedef cw_analyzer analyzer;

enum { HALF = CW_WORD / 2 };

cw_provenance cw_analyzer_unknown(analyzer *a, uint64_t size) {
    return size < CW_WORD ? &cw_any_integer : cw_provenance_of_word(&a->pool, CW_ORIGIN_LOADED);
}

/* ---- Accesses ---- */

static bool is_private_to_thread(const cw_origin *origin) {
    return origin->kind == CW_ORIGIN_LOCAL || origin->kind == CW_ORIGIN_PARAM;
}

static void set_flag(analyzer *a, bool *flag) {
    a->has_changed |= !*flag;
    *flag = true;
}

/* Whether an address that has no origin is worth a look. NULL is not, nor, so far, is a value that
 * may yet turn out to be either NULL or a pointer. */
static bool is_ready(analyzer *a, cw_provenance address) {
    if (address->count || address->flags & CW_MAY_BE_INTEGER)
        return true;
    return cw_analyzer_require(a, NULL) &&
           !(cw_provenance_is_constant(address) && !address->constant);
}

static bool may_have_no_origin(cw_provenance address) {
    for (uint32_t i = 0; i < address->count; i++)
        if (address->terms[i].shift && address->terms[i].roles & CW_ROLES_ADDED)
            return true;
    return address->flags & CW_MAY_BE_INTEGER || !cw_provenance_has_address(address);
}

static void record_named(cw_origin *origin, unsigned roles, unsigned access) {
    origin->uses.access |= (uint8_t)access;
    origin->uses.is_address |= (roles & CW_ROLES_ADDED) == CW_ROLE_ONLY;
    if (roles & CW_ROLE_OR_UNNAMED)
        origin->uses.access_if_integer |= (uint8_t)access;
}

static void record_unnamed(analyzer *a, cw_term term, unsigned access) {
    cw_analyzer_add_unidentified(a,
                                 term.origin == CW_ORIGIN_LOADED ? CW_UNIDENTIFIED_LOADED_POINTER
                                                                 : CW_UNIDENTIFIED_COMPUTED_ADDRESS,
                                 access);
}

/* Adding b - a to a pointer may lead to b. If that pointer is a or b itself, any multiple may lead
 * to the other, even to one that was loaded. Otherwise a loaded value is taken for an index. */
static void record_differences(analyzer *a, cw_provenance address, unsigned access, bool escapes) {
    const cw_provenance differences = address->differences;
    const bool starts_at_either = cw_provenance_share_origin(&a->pool, differences, address);
    for (uint32_t i = 0; i < differences->count; i++) {
        const cw_term term = differences->terms[i];
        cw_origin *origin = cw_analyzer_origin(a, term);
        if (origin->kind == CW_ORIGIN_UNNAMED && starts_at_either && access) {
            record_unnamed(a, term, access);
        } else if (starts_at_either || cw_term_is_address(term)) {
            origin->uses.access |= (uint8_t)access;
            origin->uses.escapes |= escapes;
            if (starts_at_either && term.roles & CW_ROLE_OR_UNNAMED)
                origin->uses.access_if_integer |= (uint8_t)access;
        }
    }
}

/* Returns whether the address may be in memory whose contents are not followed. */
static bool record(analyzer *a, cw_provenance address, cw_ptx_space space, unsigned access) {
    const bool is_local = space == CW_PTX_LOCAL || space == CW_PTX_PARAM;
    bool is_elsewhere = false;
    a->pool.steps += address->count;
    for (uint32_t i = 0; i < address->count; i++) {
        const cw_term term = address->terms[i];
        cw_origin *origin = cw_analyzer_origin(a, term);
        if (!cw_term_is_address(term) || is_private_to_thread(origin))
            continue;
        is_elsewhere |=
            origin->kind != CW_ORIGIN_VARIABLE || origin->location.space != CW_PTX_CONST;
        if (is_local)
            continue;
        if (origin->kind != CW_ORIGIN_UNNAMED)
            record_named(origin, term.roles, access);
        else
            record_unnamed(a, term, access);
    }
    if (may_have_no_origin(address)) {
        is_elsewhere = true;
        if (!is_local)
            cw_analyzer_add_unidentified(a, CW_UNIDENTIFIED_COMPUTED_ADDRESS, access);
    }
    if (!is_local && is_elsewhere && address->differences)
        record_differences(a, address, access, false);
    if (is_local && is_elsewhere)
        set_flag(a, &a->are_locals_exposed);
    return is_elsewhere;
}

void cw_analyzer_access(analyzer *a, cw_provenance address, cw_ptx_space space, unsigned access) {
    if (!address || space == CW_PTX_SHARED || !is_ready(a, address))
        return;
    (void)record(a, address, space, access);
    for (uint32_t i = 0; i < address->count; i++) {
        cw_origin *origin = cw_analyzer_origin(a, address->terms[i]);
        if (origin->kind == CW_ORIGIN_LOCAL && cw_term_is_address(address->terms[i]))
            set_flag(a, &origin->is_exposed);
    }
}

/* ---- Escapes ---- */

void cw_analyzer_escape(analyzer *a, cw_provenance value) {
    if (value && value->count && value->differences)
        record_differences(a, value, 0, true);
    for (uint32_t i = 0; value && i < value->count; i++) {
        const cw_term term = value->terms[i];
        cw_origin *origin = cw_analyzer_origin(a, term);
        a->pool.steps++;
        if (!(term.roles & CW_ROLES_ADDED) || term.shift == CW_SHIFT_DIVIDED)
            continue;
        if (is_private_to_thread(origin))
            set_flag(a, &origin->is_exposed);
        else
            origin->uses.escapes = true;
    }
}

static bool is_exposed(const analyzer *a, const cw_origin *origin) {
    return origin->is_exposed || (a->are_locals_exposed && origin->kind == CW_ORIGIN_LOCAL &&
                                  origin->location.space != CW_PTX_PARAM);
}

void cw_analyzer_escape_exposed(analyzer *a) {
    a->pool.steps += a->origins.count;
    for (size_t i = 0; i < a->origins.count; i++) {
        const cw_origin *each = a->origins.items[i];
        if (!is_exposed(a, each))
            continue;
        for (size_t c = 0; c < each->cells.count; c++)
            cw_analyzer_escape(a, each->cells.items[c].value);
        if (each->kind == CW_ORIGIN_PARAM && each->variable->size >= CW_WORD)
            cw_analyzer_escape(a, cw_analyzer_word_in(a, each, CW_ANY_OFFSET));
    }
}

/* ---- Local variables ---- */

/* The index of the first cell that does not come before such a one. */
static size_t find_cell(const cw_origin *origin, int64_t offset, uint32_t size) {
    size_t low = 0;
    for (size_t high = origin->cells.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        const cw_cell *cell = &origin->cells.items[middle];
        if (cell->offset < offset || (cell->offset == offset && cell->size < size))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void put_cell(analyzer *a, cw_origin *origin, cw_cell cell) {
    const size_t at = find_cell(origin, cell.offset, cell.size);
    const size_t later = origin->cells.count - at;
    if (later && origin->cells.items[at].offset == cell.offset &&
        origin->cells.items[at].size == cell.size) {
        cw_analyzer_widen(a, &origin->cells.items[at].value, cell.value);
    } else if (cw_analyzer_check(a, cw_vec_push(&origin->cells, cell))) {
        memmove(&origin->cells.items[at + 1], &origin->cells.items[at], later * sizeof cell);
        origin->cells.items[at] = cell;
        a->pool.steps += 8 + later / 64;
        a->has_changed = true;
    }
}

void cw_analyzer_copy_cells(analyzer *a, cw_origin *to, const cw_origin *from) {
    a->pool.steps += from->cells.count;
    for (size_t i = 0; to != from && i < from->cells.count; i++)
        put_cell(a, to, from->cells.items[i]);
    if (from->is_exposed)
        set_flag(a, &to->is_exposed);
}

/* What a cell gives to a load when it is not known how they overlap. */
static cw_provenance read_anywhere(analyzer *a, cw_cell cell, uint32_t size) {
    if (size < CW_WORD)
        return cw_provenance_any_piece(&a->pool, cell.value);
    if (cell.size == CW_WORD)
        return cell.value;
    return cw_provenance_blur(&a->pool, cw_provenance_move_bits(&a->pool, cell.value, 0, 32, 32));
}

/* Accesses are aligned to their size, so one of the two lies inside the other. */
static cw_provenance read_cell(analyzer *a, cw_cell cell, int32_t offset, uint32_t size) {
    if (offset == CW_ANY_OFFSET || cell.offset == CW_ANY_OFFSET)
        return read_anywhere(a, cell, size);
    const int64_t distance = (int64_t)offset - cell.offset;
    if (distance >= cell.size || -distance >= size)
        return NULL;
    if (distance >= 0 && distance + size <= cell.size)
        return cw_provenance_move_bits(&a->pool, cell.value, 8 * (unsigned)distance, 8 * size, 0);
    if (distance > 0 || cell.size - distance > size)
        return cw_analyzer_unknown(a, size);
    if (size == CW_WORD && -distance < HALF)
        return &cw_any_offset;
    return cw_provenance_blur(
        &a->pool,
        cw_provenance_move_bits(&a->pool, cell.value, 0, 8 * cell.size, 8 * (unsigned)-distance));
}

static cw_provenance read_cells(analyzer *a, const cw_origin *origin, int32_t offset,
                                uint32_t size) {
    const bool is_anywhere = offset == CW_ANY_OFFSET;
    const size_t first = is_anywhere ? 0 : find_cell(origin, (int64_t)offset - CW_WORD, 0);
    cw_provenance value = is_exposed(a, origin) ? cw_analyzer_unknown(a, size) : NULL;
    for (size_t i = 0; i < origin->cells.count && cw_analyzer_check(a, CW_OK); i++) {
        if (i < first && origin->cells.items[i].offset != CW_ANY_OFFSET)
            i = first;
        if (i == origin->cells.count ||
            (!is_anywhere && origin->cells.items[i].offset >= (int64_t)offset + size))
            break;
        a->pool.steps++;
        value =
            cw_provenance_join(&a->pool, value, read_cell(a, origin->cells.items[i], offset, size));
    }
    return value;
}

/* ---- Kernel parameters and constants ---- */

static cw_provenance read_initial(analyzer *a, const cw_origin *holder, int32_t offset,
                                  cw_transfer load) {
    const cw_ptx_variable *variable = holder->variable;
    const bool is_word = load.size == CW_WORD;
    const int32_t within = offset == CW_ANY_OFFSET ? 0 : offset & (CW_WORD - 1);
    const int32_t start = offset == CW_ANY_OFFSET ? 0 : offset - within;
    if (load.is_float || variable->type.scalar.kind == CW_PTX_MOD_FLOAT || start < 0 ||
        (uint64_t)start + CW_WORD > variable->size || (uint32_t)within + load.size > CW_WORD ||
        (!is_word && cw_ptx_alignment_of(&variable->type) < CW_WORD))
        return cw_analyzer_unknown(a, load.size);
    if (offset == CW_ANY_OFFSET) {
        const cw_provenance word = cw_analyzer_word_in(a, holder, offset);
        return is_word ? word : cw_provenance_any_piece(&a->pool, word);
    }
    if (!is_word && within < HALF)
        return &cw_any_integer;
    return cw_provenance_move_bits(&a->pool, cw_analyzer_word_in(a, holder, start),
                                   8 * (unsigned)within, 8 * load.size, 0);
}

/* ---- Loads and stores ---- */

cw_provenance cw_analyzer_load(analyzer *a, cw_transfer load) {
    if (load.space == CW_PTX_SHARED)
        return cw_analyzer_unknown(a, load.size);
    if (!load.address || !is_ready(a, load.address))
        return cw_analyzer_require(a, NULL);
    cw_provenance value =
        record(a, load.address, load.space, CW_PTX_READ) ? cw_analyzer_unknown(a, load.size) : NULL;
    for (uint32_t i = 0; i < load.address->count; i++) {
        const cw_term term = load.address->terms[i];
        const cw_origin *origin = cw_analyzer_origin(a, term);
        if (!cw_term_is_address(term))
            continue;
        if (origin->kind == CW_ORIGIN_PARAM ||
            (origin->kind == CW_ORIGIN_VARIABLE && origin->location.space == CW_PTX_CONST))
            value = cw_provenance_join(&a->pool, value, read_initial(a, origin, term.offset, load));
        if (origin->kind == CW_ORIGIN_LOCAL || origin->cells.count)
            value =
                cw_provenance_join(&a->pool, value, read_cells(a, origin, term.offset, load.size));
    }
    return cw_analyzer_require(a, value);
}

void cw_analyzer_store(analyzer *a, cw_transfer store, cw_provenance value) {
    if (!value)
        return;
    value = cw_provenance_move_bits(&a->pool, value, 0, 8 * store.size, 0);
    if (store.space == CW_PTX_SHARED) {
        cw_analyzer_escape(a, value);
        return;
    }
    if (!store.address || !is_ready(a, store.address))
        return;
    if (record(a, store.address, store.space, CW_PTX_WRITE))
        cw_analyzer_escape(a, value);
    for (uint32_t i = 0; i < store.address->count; i++) {
        const cw_term term = store.address->terms[i];
        cw_origin *origin = cw_analyzer_origin(a, term);
        if (cw_term_is_address(term) && is_private_to_thread(origin))
            put_cell(a, origin, (cw_cell){term.offset, store.size, value});
    }
}
