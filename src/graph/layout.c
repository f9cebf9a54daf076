#include "graph/layout.h"

#include "base/entry.h"

enum { MAX_SIZE = 1 << 28, MAX_DEPTH = 32 };

cw_status cw_check_value_size(uint64_t size) {
    if (size > MAX_SIZE)
        return cw_fail(CW_E_LIMIT, "size is %" PRIu64 " bytes, and the limit is 256 MiB", size);
    return cw_check_memory_size(size);
}

typedef struct builder {
    cw_program *program;
    unsigned char *bytes; /* in the program's arena */
    CW_VEC(cw_member) members;
} builder;

/* Members must be added in the order of their offsets. */
static cw_status add_member(builder *b, cw_operand value, uint64_t offset) {
    const uint64_t width = cw_operand_width(&value);
    const unsigned kind = cw_operand_kind(&value);
    if (kind != CW_VALUE_BYTES && offset % width)
        return cw_fail(CW_E_MISMATCH,
                       "%s at offset %" PRIu64 " is not aligned to its %" PRIu64 " bytes%s",
                       cw_kind_is_memory(kind) ? "an address" : cw_kind_name(kind), offset, width,
                       cw_kind_is_scalar(kind) ? "; in a packed struct, give it as cw_bytes" : "");
    if (cw_kind_is_scalar(value.kind) || value.kind == CW_VALUE_BYTES) {
        memcpy(b->bytes + offset, cw_operand_bytes(&value), width);
        return CW_OK;
    }
    memset(b->bytes + offset, 0, width);
    return cw_vec_push(&b->members, (cw_member){value, (uint32_t)offset, (uint32_t)width});
}

static cw_status finish(const builder *b, cw_operand *out) {
    const cw_operand base = {.kind = CW_VALUE_BYTES, .as.bytes = b->bytes, .size = out->size};
    if (!b->members.count) {
        *out = base;
        return CW_OK;
    }
    cw_arena *arena = &b->program->arena;
    const cw_layout layout = {
        base, cw_arena_copy(arena, b->members.items, b->members.count * sizeof(cw_member)),
        b->members.count};
    out->as.layout = cw_arena_copy(arena, &layout, sizeof layout);
    return layout.members && out->as.layout ? CW_OK : CW_E_NO_MEMORY;
}

/* ---- From the caller's fields ---- */

typedef struct placed_field {
    cw_range bytes;
    size_t index;
} placed_field;

static int compare_fields(const void *a, const void *b) {
    const placed_field *x = a;
    const placed_field *y = b;
    return x->bytes.begin != y->bytes.begin ? cw_compare(x->bytes.begin, y->bytes.begin)
                                            : cw_compare(x->index, y->index);
}

static const cw_field *fields_of(const cw_value *value) {
    return (const cw_field *)(uintptr_t)value->spare_;
}

static cw_status place_field(const cw_program *program, const cw_field *field, uint64_t size,
                             cw_range *out) {
    cw_operand value;
    CW_TRY(cw_operand_from(program, &field->value, &value));
    const uint64_t width = cw_operand_width(&value);
    if (!cw_range_fits(field->offset, width, size))
        return cw_fail(CW_E_MISMATCH,
                       "%" PRIu64 " byte%s at offset %zu would end outside the struct's %" PRIu64,
                       width, cw_plural(width), field->offset, size);
    *out = cw_range_at(field->offset, width);
    return CW_OK;
}

static cw_status sort_fields(const cw_program *program, const cw_value *value, placed_field *out) {
    const size_t count = value->extent_;
    for (size_t i = 0; i < count; i++) {
        out[i].index = i;
        CW_TRY_AT(place_field(program, &fields_of(value)[i], value->size, &out[i].bytes),
                  "fields[%zu]", i);
    }
    qsort(out, count, sizeof *out, compare_fields);
    for (size_t i = 1; i < count; i++)
        if (out[i].bytes.begin < out[i - 1].bytes.end)
            return cw_fail(CW_E_MISMATCH,
                           "fields[%zu], at offset %" PRIu64
                           ", overlaps fields[%zu], which has the %" PRIu64
                           " bytes from offset %" PRIu64,
                           out[i].index, out[i].bytes.begin, out[i - 1].index,
                           out[i - 1].bytes.end - out[i - 1].bytes.begin, out[i - 1].bytes.begin);
    return CW_OK;
}

static cw_status add_fields(builder *b, const cw_value *value, uint64_t start, unsigned depth);

// NOLINTNEXTLINE(misc-no-recursion): nesting is limited
static cw_status add_field(builder *b, const cw_field *field, uint64_t start, unsigned depth) {
    if (field->value.kind == CW_VALUE_STRUCT)
        return add_fields(b, &field->value, start + field->offset, depth + 1);
    cw_operand value;
    CW_TRY(cw_program_import(b->program, &field->value, &value));
    return add_member(b, value, start + field->offset);
}

// NOLINTNEXTLINE(misc-no-recursion)
static cw_status add_fields(builder *b, const cw_value *value, uint64_t start, unsigned depth) {
    const size_t count = value->extent_;
    if (depth == MAX_DEPTH)
        return cw_fail(CW_E_LIMIT, "structs nest at most %d deep", MAX_DEPTH);
    if (count && !fields_of(value))
        return cw_fail(CW_E_INVALID, "cw_struct was given NULL for %zu fields", count);
    if (count > value->size)
        return cw_fail(CW_E_MISMATCH, "%zu fields cannot fit in a struct of %" PRIu64 " bytes",
                       count, value->size);
    if (value->as.bytes)
        memcpy(b->bytes + start, value->as.bytes, value->size);
    else
        memset(b->bytes + start, 0, value->size);

    placed_field *sorted = calloc(count + 1, sizeof *sorted);
    if (!sorted)
        return cw_fail_memory();
    cw_status status = sort_fields(b->program, value, sorted);
    for (size_t i = 0; i < count && status == CW_OK; i++) {
        status = add_field(b, &fields_of(value)[sorted[i].index], start, depth);
        if (status != CW_OK)
            cw_error_prefix("fields[%zu]", sorted[i].index);
    }
    free(sorted);
    return status;
}

cw_status cw_layout_import(cw_program *program, const cw_value *value, cw_operand *out) {
    builder b = {.program = program, .bytes = cw_arena_alloc(&program->arena, value->size, 1)};
    cw_status status = b.bytes ? add_fields(&b, value, 0, 0) : CW_E_NO_MEMORY;
    if (status == CW_OK)
        status = finish(&b, out);
    cw_vec_free(&b.members);
    return status;
}

/* ---- From another program ---- */

/* A member that was an input of bytes may have been bound to a struct. */
static cw_status add_translated(builder *b, cw_operand value, uint64_t offset) {
    if (value.kind != CW_VALUE_STRUCT)
        return add_member(b, value, offset);
    const cw_layout *inner = value.as.layout;
    CW_TRY(add_member(b, inner->base, offset));
    for (size_t i = 0; i < inner->count; i++)
        CW_TRY(add_member(b, inner->members[i].value, offset + inner->members[i].offset));
    return CW_OK;
}

cw_status cw_layout_copy(cw_program *program, cw_operand *operand, cw_operand_translator *translate,
                         void *state) {
    const cw_layout *layout = operand->as.layout;
    builder b = {.program = program,
                 .bytes = cw_arena_copy(&program->arena, layout->base.as.bytes, operand->size)};
    cw_status status = b.bytes ? CW_OK : CW_E_NO_MEMORY;
    for (size_t i = 0; i < layout->count && status == CW_OK; i++) {
        cw_operand value = layout->members[i].value;
        status = translate(state, &value);
        if (status == CW_OK)
            status = add_translated(&b, value, layout->members[i].offset);
    }
    if (status == CW_OK)
        status = finish(&b, operand);
    cw_vec_free(&b.members);
    return status;
}

/* ---- Finding members ---- */

const cw_operand *cw_layout_find(const cw_layout *layout, uint64_t *offset, uint64_t size) {
    size_t first = 0; /* that ends after `*offset` */
    for (size_t end = layout->count; first < end;) {
        const size_t middle = first + (end - first) / 2;
        if (layout->members[middle].offset + layout->members[middle].width <= *offset)
            first = middle + 1;
        else
            end = middle;
    }
    const cw_member *member = &layout->members[first];
    if (first == layout->count || member->offset >= *offset + size)
        return &layout->base;
    if (!cw_range_holds(cw_range_at(member->offset, member->width), cw_range_at(*offset, size)))
        return NULL;
    *offset -= member->offset;
    return &member->value;
}
