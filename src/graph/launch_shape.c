#include "graph/launch_shape.h"

#include "graph/label.h"

enum { MAX_THREADS = 1024, MAX_CLUSTER = 16 };

static const uint32_t max_block[3] = {1024, 1024, 64};
static const uint32_t max_cluster[3] = {MAX_CLUSTER, MAX_CLUSTER, MAX_CLUSTER};
static const uint32_t max_grid[3] = {INT32_MAX, 65535, 65535};

/* Trailing zeros mean 1. A zero before another dimension is a size that was computed as 0. */
static cw_status import_dims(const char *field, const uint32_t given[3], const uint32_t max[3],
                             uint32_t dims[3]) {
    for (size_t i = 0; i < 3; i++) {
        if (!given[i] && (i == 0 || (i == 1 && given[2])))
            return cw_fail(CW_E_INVALID, ".%s[%zu] is 0", field, i);
        if (given[i] > max[i])
            return cw_fail(CW_E_LIMIT, ".%s[%zu] is %u, and the limit is %u", field, i, given[i],
                           max[i]);
        dims[i] = given[i] ? given[i] : 1;
    }
    return CW_OK;
}

static cw_status set_block(const cw_graph_node *node, const uint32_t block[3],
                           cw_launch_shape *out) {
    const uint32_t threads = block[0] * block[1] * block[2];
    if (threads > MAX_THREADS)
        return cw_fail(CW_E_LIMIT, "a block has %u threads, and the limit is %d", threads,
                       MAX_THREADS);
    const uint32_t *required = cw_kernel_node_function(node)->code->required_block;
    for (size_t i = 0; i < 3; i++) {
        if (required[i] && block[i] != required[i])
            return cw_fail(CW_E_MISMATCH,
                           "a block is %ux%ux%u, and the kernel is built for %ux%ux%u", block[0],
                           block[1], block[2], required[0], required[1], required[2]);
        out->block[i] = (uint16_t)block[i];
    }
    return CW_OK;
}

static cw_status import_cluster(const cw_program *program, const cw_kernel_desc *desc,
                                cw_graph_node *node) {
    if (!desc->cluster[0] && !desc->cluster[1] && !desc->cluster[2])
        return CW_OK;
    CW_TRY(cw_feature_require(program->context, CW_FEATURE_CLUSTERS));
    uint32_t dims[3];
    CW_TRY(import_dims("cluster", desc->cluster, max_cluster, dims));
    if (dims[0] * dims[1] * dims[2] > MAX_CLUSTER)
        return cw_fail(CW_E_LIMIT, "a cluster has %u blocks, and the limit is %d",
                       dims[0] * dims[1] * dims[2], MAX_CLUSTER);
    const uint32_t *built = cw_kernel_node_function(node)->code->cluster;
    if (*built && memcmp(dims, built, sizeof dims) != 0)
        return cw_fail(CW_E_MISMATCH, "a cluster is %ux%ux%u, and the kernel is built for %ux%ux%u",
                       dims[0], dims[1], dims[2], built[0], built[1], built[2]);
    for (size_t i = 0; !*built && i < 3; i++)
        node->as.kernel.cluster[i] = (uint8_t)dims[i];
    return CW_OK;
}

static bool has_clusters(const cw_graph_node *node) {
    return *node->as.kernel.cluster || *cw_kernel_node_function(node)->code->cluster;
}

uint32_t cw_kernel_node_cluster(const cw_graph_node *node, size_t dim) {
    const uint32_t built = cw_kernel_node_function(node)->code->cluster[dim];
    const uint32_t given = node->as.kernel.cluster[dim];
    return built ? built : given ? given : 1;
}

cw_launch_requirements cw_kernel_node_requirements(const cw_graph_node *node,
                                                   const cw_launch_shape *shape) {
    const uint32_t *grid = shape->grid;
    const uint64_t blocks = node->as.kernel.cooperative ? (uint64_t)grid[0] * grid[1] * grid[2] : 0;
    return (cw_launch_requirements){
        .threads = (uint32_t)shape->block[0] * shape->block[1] * shape->block[2],
        .shared_bytes = shape->shared_bytes,
        .cluster_blocks = !has_clusters(node)
                              ? 1
                              : cw_kernel_node_cluster(node, 0) * cw_kernel_node_cluster(node, 1) *
                                    cw_kernel_node_cluster(node, 2),
        .cooperating_blocks = blocks < UINT32_MAX ? (uint32_t)blocks : UINT32_MAX};
}

/* ---- From a descriptor ---- */

static uint8_t count_given(const cw_value values[3]) {
    uint8_t count = 3;
    while (count && values[count - 1].kind == CW_VALUE_NONE)
        count--;
    return count;
}

static bool is_given(const uint32_t dims[3]) {
    return dims[0] || dims[1] || dims[2];
}

static cw_status describe_grid(const cw_kernel_desc *desc, cw_graph_node *node) {
    const uint8_t threads = count_given(desc->threads);
    const uint8_t blocks = count_given(desc->grid_from);
    if (is_given(desc->grid) + (threads > 0) + (blocks > 0) > 1)
        return cw_fail(CW_E_INVALID, "both %s and %s are given",
                       is_given(desc->grid) ? ".grid" : ".grid_from",
                       threads ? ".threads" : ".grid_from");
    node->as.kernel.shape_operands.grid = threads ? threads : blocks;
    node->as.kernel.shape_operands.counts_threads = threads;
    if (threads || blocks)
        return CW_OK;
    if (!is_given(desc->grid))
        return cw_fail(CW_E_INVALID, "it needs a .grid above 0, or .threads, or .grid_from");
    return import_dims("grid", desc->grid, max_grid, node->as.kernel.shape.grid);
}

static cw_status describe_block(const cw_kernel_desc *desc, cw_graph_node *node) {
    cw_launch_shape *shape = &node->as.kernel.shape;
    node->as.kernel.shape_operands.block = count_given(desc->block_from);
    if (node->as.kernel.shape_operands.block) {
        shape->block[0] = shape->block[1] = shape->block[2] = 1;
        return is_given(desc->block)
                   ? cw_fail(CW_E_INVALID, "both .block and .block_from are given")
                   : CW_OK;
    }
    uint32_t block[3];
    CW_TRY(import_dims("block", desc->block, max_block, block));
    return set_block(node, block, shape);
}

cw_status cw_kernel_node_describe_shape(const cw_program *program, const cw_kernel_desc *desc,
                                        cw_graph_node *node) {
    node->as.kernel.shape.shared_bytes = desc->shared_bytes;
    node->as.kernel.shape_operands.shared_bytes = desc->shared_bytes_from.kind != CW_VALUE_NONE;
    if (desc->shared_bytes && node->as.kernel.shape_operands.shared_bytes)
        return cw_fail(CW_E_INVALID, "both .shared_bytes and .shared_bytes_from are given");
    if (desc->shared_bytes > program->context->shared_limit)
        return cw_fail(CW_E_LIMIT, ".shared_bytes is %u, and the device's limit is %u",
                       desc->shared_bytes, program->context->shared_limit);
    CW_TRY(describe_block(desc, node));
    CW_TRY(import_cluster(program, desc, node));
    return describe_grid(desc, node);
}

static cw_status add_operands(cw_program *program, cw_graph_node *node, const cw_value *values,
                              size_t count) {
    for (size_t i = 0; i < count; i++)
        CW_TRY_AT(cw_node_add_integer(program, node, values[i]), "%s",
                  cw_label_field(node, node->operand_count).text);
    return CW_OK;
}

cw_status cw_kernel_node_add_shape_operands(cw_program *program, const cw_kernel_desc *desc,
                                            cw_graph_node *node) {
    const cw_shape_operands counts = node->as.kernel.shape_operands;
    CW_TRY(add_operands(program, node, counts.counts_threads ? desc->threads : desc->grid_from,
                        counts.grid));
    CW_TRY(add_operands(program, node, desc->block_from, counts.block));
    return add_operands(program, node, &desc->shared_bytes_from, counts.shared_bytes);
}

/* ---- For the inputs' present values ---- */

/* `index` counts from the first operand of the shape. */
static cw_status read_operand(const cw_program *program, const cw_graph_node *node, size_t index,
                              uint64_t least, uint64_t most, uint64_t *out) {
    index += cw_kernel_node_function(node)->code->param_count;
    if (!cw_operand_count(*cw_program_value(program, &node->operands[index]), out))
        return cw_fail(CW_E_INVALID, "%s is negative", cw_label_field(node, index).text);
    if (*out < least)
        return cw_fail(CW_E_INVALID, "%s is 0", cw_label_field(node, index).text);
    if (*out > most)
        return cw_fail(CW_E_LIMIT, "%s is %" PRIu64 ", and the limit is %" PRIu64,
                       cw_label_field(node, index).text, *out, most);
    return CW_OK;
}

static cw_status read_block(const cw_program *program, const cw_graph_node *node,
                            cw_launch_shape *out) {
    const cw_shape_operands counts = node->as.kernel.shape_operands;
    uint32_t block[3];
    for (size_t i = 0; i < 3; i++) {
        uint64_t threads = 1;
        if (i < counts.block)
            CW_TRY(read_operand(program, node, counts.grid + i, 1, max_block[i], &threads));
        block[i] = (uint32_t)threads;
    }
    CW_TRY_AT(set_block(node, block, out), ".block_from");
    return cw_function_check(cw_kernel_node_function(node), cw_kernel_node_requirements(node, out));
}

static cw_status read_grid(const cw_program *program, const cw_graph_node *node, size_t dim,
                           cw_launch_shape *out) {
    const cw_shape_operands counts = node->as.kernel.shape_operands;
    uint64_t given = 1;
    if (dim < counts.grid)
        CW_TRY(read_operand(program, node, dim, 0,
                            counts.counts_threads ? UINT64_MAX : max_grid[dim], &given));
    if (!counts.counts_threads) {
        out->grid[dim] = (uint32_t)given;
        return CW_OK;
    }
    const uint64_t cluster = cw_kernel_node_cluster(node, dim);
    const uint64_t step = out->block[dim] * cluster;
    const uint64_t clusters = given / step + (given % step != 0);
    const uint64_t steps =
        cw_kernel_node_function(node)->code->grid_counts_clusters || clusters > UINT32_MAX
            ? clusters
            : clusters * cluster;
    if (steps > max_grid[dim])
        return cw_fail(CW_E_LIMIT,
                       ".threads[%zu] is %" PRIu64 ", or %" PRIu64 " blocks, and the limit is %u",
                       dim, given, steps, max_grid[dim]);
    out->grid[dim] = (uint32_t)steps;
    return CW_OK;
}

cw_status cw_kernel_node_shape(const cw_program *program, const cw_graph_node *node,
                               cw_launch_shape *out) {
    const cw_shape_operands counts = node->as.kernel.shape_operands;
    *out = node->as.kernel.shape;
    if (counts.shared_bytes) {
        uint64_t bytes;
        CW_TRY(read_operand(program, node, (size_t)counts.grid + counts.block, 0,
                            program->context->shared_limit, &bytes));
        out->shared_bytes = (uint32_t)bytes;
    }
    if (counts.block)
        CW_TRY(read_block(program, node, out));
    for (size_t i = 0; counts.grid && i < 3; i++)
        CW_TRY(read_grid(program, node, i, out));
    if (!has_clusters(node) || cw_kernel_node_function(node)->code->grid_counts_clusters)
        return CW_OK;
    for (size_t i = 0; i < 3; i++)
        if (out->grid[i] % cw_kernel_node_cluster(node, i))
            return cw_fail(CW_E_MISMATCH,
                           "dimension %zu of the grid is %u blocks, which is not a multiple of the "
                           "cluster size %u",
                           i, out->grid[i], cw_kernel_node_cluster(node, i));
    return CW_OK;
}

bool cw_node_has_no_blocks(const cw_program *program, const cw_graph_node *node) {
    cw_launch_shape shape;
    cw_error_keep(true);
    const bool is_valid =
        node->type == &cw_kernel_node && cw_kernel_node_shape(program, node, &shape) == CW_OK;
    cw_error_keep(false);
    return is_valid && (!shape.grid[0] || !shape.grid[1] || !shape.grid[2]);
}
