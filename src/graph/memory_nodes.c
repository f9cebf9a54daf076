/* The nodes that write or allocate memory: copy, fill, constant, alloc and free. */
#include "base/entry.h"
#include "graph/label.h"
#include "module/symbol.h"

enum { FIELD_COUNT = CW_OPERAND_FROM_PITCH + 1 };

static cw_status import_fields(cw_program *program, cw_graph_node *node,
                               cw_value values[FIELD_COUNT]) {
    size_t count = CW_OPERAND_WIDTH;
    for (size_t i = CW_OPERAND_WIDTH; i < FIELD_COUNT; i++) {
        if (values[i].kind != CW_VALUE_NONE)
            count = FIELD_COUNT;
        else if (i >= CW_OPERAND_TO_PITCH)
            values[i] = values[CW_OPERAND_WIDTH];
    }
    CW_TRY(cw_node_reserve_operands(program, node, count));
    CW_TRY_AT(cw_node_add_memory(program, node, values[CW_OPERAND_TO]), ".to");
    CW_TRY_AT(cw_node_add_operand(program, node, &values[CW_OPERAND_FROM]), "%s",
              cw_label_field(node, CW_OPERAND_FROM).text);
    node->operands[CW_OPERAND_TO].access = CW_ACCESS_WRITE;
    node->operands[CW_OPERAND_FROM].access = CW_ACCESS_READ;
    for (size_t i = CW_OPERAND_WIDTH; i < count; i++)
        CW_TRY_AT(cw_node_add_integer(program, node, values[i]), "%s",
                  cw_label_field(node, i).text);
    return CW_OK;
}

static uint64_t size_operand(const cw_program *program, const cw_graph_node *node, size_t index) {
    uint64_t size;
    (void)cw_operand_count(cw_program_operand(program, node, index), &size);
    return size;
}

static cw_rect stated_rect(const cw_program *program, const cw_graph_node *node) {
    if (!cw_node_has_rect(node)) {
        const uint64_t size = cw_program_operand(program, node, CW_OPERAND_TO).size;
        return (cw_rect){size, 1, size, size};
    }
    return (cw_rect){size_operand(program, node, CW_OPERAND_WIDTH),
                     size_operand(program, node, CW_OPERAND_HEIGHT),
                     size_operand(program, node, CW_OPERAND_TO_PITCH),
                     size_operand(program, node, CW_OPERAND_FROM_PITCH)};
}

cw_rect cw_write_node_rect(const cw_program *program, const cw_graph_node *node) {
    const cw_rect rect = stated_rect(program, node);
    if (rect.width && rect.height > 1 &&
        (rect.to_pitch != rect.width || rect.from_pitch != rect.width))
        return rect;
    const uint64_t size = rect.width * rect.height;
    return (cw_rect){size, 1, size, size};
}

/* `side` is CW_OPERAND_TO or CW_OPERAND_FROM. */
static cw_status check_side(const cw_program *program, const cw_graph_node *node, size_t side) {
    const size_t pitch_operand = CW_OPERAND_TO_PITCH + side;
    const size_t sizes[] = {CW_OPERAND_WIDTH, CW_OPERAND_HEIGHT, pitch_operand};
    for (size_t i = 0; i < CW_COUNT_OF(sizes); i++) {
        uint64_t size;
        if (!cw_operand_count(cw_program_operand(program, node, sizes[i]), &size))
            return cw_fail(CW_E_INVALID, "%s is negative", cw_label_field(node, sizes[i]).text);
        if (size > INT32_MAX)
            return cw_fail(CW_E_LIMIT, "%s is %" PRIu64 ", and the limit is %d",
                           cw_label_field(node, sizes[i]).text, size, INT32_MAX);
    }
    const cw_rect rect = stated_rect(program, node);
    const uint64_t pitch = size_operand(program, node, pitch_operand);
    if (pitch < rect.width)
        return cw_fail(CW_E_MISMATCH,
                       "%s is %" PRIu64 ", less than the .width of %" PRIu64 " bytes",
                       cw_label_field(node, pitch_operand).text, pitch, rect.width);
    const uint64_t needed = rect.width && rect.height ? (rect.height - 1) * pitch + rect.width : 0;
    const uint64_t size = cw_program_operand(program, node, side).size;
    if (needed > size)
        return cw_fail(CW_E_MISMATCH,
                       "%s is %" PRIu64 " bytes, but %" PRIu64 " rows of %" PRIu64
                       " bytes at a pitch of %" PRIu64 " need %" PRIu64,
                       cw_label_field(node, side).text, size, rect.height, rect.width, pitch,
                       needed);
    return CW_OK;
}

static cw_status describe_copy(cw_program *program, const void *desc, cw_graph_node *node) {
    cw_copy_desc d;
    CW_TRY(cw_import(cw_copy_desc, from_pitch, &d, desc));
    CW_TRY(cw_node_set_head(program, node, CW_HEAD_OF(d)));
    cw_value values[FIELD_COUNT] = {d.to, d.from, d.width, d.height, d.to_pitch, d.from_pitch};
    return import_fields(program, node, values);
}

/* Two 2D regions with the same pitch may interleave without overlapping. With different pitches,
 * any overlap of their extents counts. */
static bool regions_overlap(uint64_t to, uint64_t from, cw_rect rect) {
    if (!cw_ranges_overlap(cw_range_at(to, (rect.height - 1) * rect.to_pitch + rect.width),
                           cw_range_at(from, (rect.height - 1) * rect.from_pitch + rect.width)))
        return false;
    if (rect.to_pitch != rect.from_pitch)
        return true;
    const uint64_t shift = (to > from ? to - from : from - to) % rect.to_pitch;
    return shift < rect.width || rect.to_pitch - shift < rect.width;
}

static cw_status check_copy(const cw_program *program, const cw_graph_node *node) {
    const cw_operand to = cw_program_operand(program, node, CW_OPERAND_TO);
    const cw_operand from = cw_program_operand(program, node, CW_OPERAND_FROM);
    if (cw_node_has_rect(node)) {
        CW_TRY(check_side(program, node, CW_OPERAND_TO));
        CW_TRY(check_side(program, node, CW_OPERAND_FROM));
    } else if (to.size != from.size) {
        return cw_fail(CW_E_MISMATCH,
                       ".to is %" PRIu64 " bytes and .from is %" PRIu64
                       "; to copy a part, use cw_slice",
                       to.size, from.size);
    }
    if (cw_kind_is_memory(from.kind) &&
        regions_overlap(cw_operand_range(&to).begin, cw_operand_range(&from).begin,
                        cw_write_node_rect(program, node)))
        return cw_fail(CW_E_INVALID,
                       ".to and .from overlap, and CUDA leaves such a copy undefined");
    return CW_OK;
}

static cw_status describe_fill(cw_program *program, const void *desc, cw_graph_node *node) {
    cw_fill_desc d;
    CW_TRY(cw_import(cw_fill_desc, pitch, &d, desc));
    CW_TRY(cw_node_set_head(program, node, CW_HEAD_OF(d)));
    if (d.value.kind == CW_VALUE_NONE)
        d.value = cw_u8(0);
    cw_value values[FIELD_COUNT] = {d.to, d.value, d.width, d.height, d.pitch};
    CW_TRY(import_fields(program, node, values));
    const unsigned kind = cw_program_operand(program, node, CW_OPERAND_FROM).kind;
    if (!cw_kind_is_scalar(kind))
        return cw_fail(CW_E_MISMATCH, ".value must be a scalar, not %s", cw_kind_name(kind));
    return CW_OK;
}

static cw_status check_fill(const cw_program *program, const cw_graph_node *node) {
    if (cw_node_has_rect(node))
        CW_TRY(check_side(program, node, CW_OPERAND_TO));
    const cw_rect rect = stated_rect(program, node);
    const uint64_t size = cw_program_operand(program, node, CW_OPERAND_FROM).size;
    if (rect.width % size)
        return cw_fail(CW_E_MISMATCH,
                       "%s is %" PRIu64 " bytes, which is not a multiple of the value's %" PRIu64
                       " bytes",
                       cw_node_has_rect(node) ? ".width" : ".to", rect.width, size);
    const cw_operand to = cw_program_operand(program, node, CW_OPERAND_TO);
    if (rect.to_pitch % size || cw_operand_range(&to).begin % size)
        return cw_fail(CW_E_MISMATCH, "%s is not aligned to the value's %" PRIu64 " bytes",
                       rect.to_pitch % size ? ".pitch" : ".to", size);
    return CW_OK;
}

const cw_node_type cw_copy_node = {.kind = CW_NODE_COPY,
                                   .name = "copy",
                                   .describe = describe_copy,
                                   .check = check_copy,
                                   .allowed_in_body = true};
const cw_node_type cw_fill_node = {.kind = CW_NODE_FILL,
                                   .name = "fill",
                                   .describe = describe_fill,
                                   .check = check_fill,
                                   .allowed_in_body = true};

/* ---- Constant nodes -------------------------------------------------------------------------- */

static cw_status import_symbol(cw_program *program, const cw_constant_desc *desc,
                               cw_graph_node *node) {
    CW_TRY(cw_node_hold_module(program, desc->module));
    if (!desc->symbol)
        return cw_fail(CW_E_INVALID, ".symbol is NULL");
    CW_TRY(cw_symbol_create(desc->module, desc->symbol, &node->as.constant.symbol));
    CW_TRY(cw_program_adopt(program, node->as.constant.symbol));
    return cw_symbol_check_writable(node->as.constant.symbol);
}

static cw_status describe_constant(cw_program *program, const void *desc, cw_graph_node *node) {
    cw_constant_desc d;
    CW_TRY(cw_import(cw_constant_desc, size, &d, desc));
    CW_TRY(cw_node_set_head(program, node, CW_HEAD_OF(d)));
    CW_TRY(import_symbol(program, &d, node));
    const cw_symbol *symbol = node->as.constant.symbol;
    if (!d.name)
        node->name = symbol->name;

    if (!cw_range_fits(d.offset, d.size ? d.size : 1, symbol->size))
        return cw_fail(CW_E_MISMATCH,
                       ".offset %zu and .size %zu run outside the variable's %" PRIu64 " bytes",
                       d.offset, d.size, symbol->size);
    node->as.constant.offset = d.offset;
    node->as.constant.size = d.size ? d.size : symbol->size - d.offset;

    CW_TRY(cw_node_reserve_operands(program, node, 1));
    CW_TRY_AT(cw_node_add_operand(program, node, &d.value), ".value");
    const cw_operand value = cw_program_operand(program, node, 0);
    if (cw_operand_width(&value) == node->as.constant.size)
        return CW_OK;
    cw_error_set("the %s is %" PRIu64 " bytes, and .value is %s of %" PRIu64,
                 d.offset || d.size ? "range" : "variable", node->as.constant.size,
                 cw_kind_is_memory(value.kind) ? "an address" : cw_kind_name(value.kind),
                 cw_operand_width(&value));
    if (cw_kind_is_memory(value.kind))
        cw_error_append("; to write what the memory holds, use cw_bytes, or copy it to cw_var");
    else if (!d.size && value.size < node->as.constant.size)
        cw_error_append("; to write a part, give .offset and .size");
    return CW_E_MISMATCH;
}

cw_range cw_constant_node_range(const cw_graph_node *node, size_t copy) {
    return cw_range_at(cw_symbol_copy(node->as.constant.symbol, copy)->address +
                           node->as.constant.offset,
                       node->as.constant.size);
}

const cw_node_type cw_constant_node = {.kind = CW_NODE_CONSTANT,
                                       .name = "constant",
                                       .describe = describe_constant,
                                       .allowed_in_body = true};

/* ---- Alloc and free nodes -------------------------------------------------------------------- */

/* Both count as writing the whole allocation, which orders every use of it between them. */

static cw_status describe_alloc(cw_program *program, const void *desc, cw_graph_node *node) {
    cw_alloc_desc d;
    CW_TRY(cw_import(cw_alloc_desc, size, &d, desc));
    CW_TRY(cw_node_set_head(
        program, node,
        (cw_node_head){.name = d.name, .after = d.after, .after_count = d.after_count}));
    CW_TRY(cw_feature_require(program->context, CW_FEATURE_ALLOC_NODES));
    cw_value memory;
    CW_TRY(cw_program_add_local(program, CW_VALUE_ALLOCATION, node->name, d.size, &memory));
    CW_TRY(cw_node_reserve_operands(program, node, 1));
    memory = cw_out(memory);
    return cw_node_add_operand(program, node, &memory);
}

static cw_status describe_free(cw_program *program, const void *desc, cw_graph_node *node) {
    cw_free_desc d;
    CW_TRY(cw_import(cw_free_desc, memory, &d, desc));
    CW_TRY(cw_node_set_head(
        program, node,
        (cw_node_head){.name = d.name, .after = d.after, .after_count = d.after_count}));
    if (d.memory.kind != CW_VALUE_ALLOCATION || d.memory.flags_ & CW_VALUE_SLICED)
        return cw_fail(
            CW_E_INVALID,
            ".memory must be the whole allocation that cw_graph_add_alloc returned, not %s",
            d.memory.flags_ & CW_VALUE_SLICED ? "a slice" : cw_kind_name(d.memory.kind));
    CW_TRY(cw_node_reserve_operands(program, node, 1));
    d.memory = cw_out(d.memory);
    CW_TRY_AT(cw_node_add_operand(program, node, &d.memory), ".memory");
    if (!d.name)
        node->name = node->operands->as.local->name;
    /* This comes last, because a rewind would not undo it and nothing can fail from here on. */
    program->locals.items[d.memory.index_]->freed_by = (cw_node)program->nodes.count + 1;
    return CW_OK;
}

const cw_node_type cw_alloc_node = {
    .kind = CW_NODE_ALLOC, .name = "alloc", .describe = describe_alloc};
const cw_node_type cw_free_node = {.kind = CW_NODE_FREE, .name = "free", .describe = describe_free};

cw_status cw_program_free_leftovers(cw_program *program) {
    for (size_t i = 0; i < program->locals.count; i++) {
        const cw_local *local = program->locals.items[i];
        if (local->kind != CW_VALUE_ALLOCATION || local->freed_by)
            continue;
        const cw_operand memory = {
            .kind = CW_VALUE_ALLOCATION, .as.local = local, .size = local->size};
        const cw_graph_node node = {.type = &cw_free_node,
                                    .name = local->name,
                                    .operands =
                                        cw_arena_copy(&program->arena, &memory, sizeof memory),
                                    .operand_count = 1,
                                    .barrier = true};
        cw_graph_node *kept = cw_arena_copy(&program->arena, &node, sizeof node);
        if (!node.operands || !kept)
            return CW_E_NO_MEMORY;
        CW_TRY(cw_vec_reserve(&program->nodes, 1));
        cw_program_put_node(program, kept);
    }
    return CW_OK;
}
