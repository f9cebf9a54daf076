/* Kernel nodes. Arguments are checked against the image, and dimensions against CUDA's limits. */
#include "base/entry.h"
#include "graph/program.h"

#include <string.h>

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

static cw_status import_block(const cw_kernel_desc *desc, cw_graph_node *node) {
    const cw_code_kernel *code = cw_kernel_node_function(node)->code;
    uint32_t block[3];
    CW_TRY(import_dims("block", desc->block, max_block, block));
    const uint32_t threads = block[0] * block[1] * block[2];
    if (threads > MAX_THREADS)
        return cw_fail(CW_E_LIMIT, "a block has %u threads, and the limit is %d", threads,
                       MAX_THREADS);
    const uint32_t *required = code->required_block;
    for (size_t i = 0; i < 3; i++) {
        if (required[i] && block[i] != required[i])
            return cw_fail(CW_E_MISMATCH,
                           "a block is %ux%ux%u, and the kernel is built for %ux%ux%u", block[0],
                           block[1], block[2], required[0], required[1], required[2]);
        node->as.kernel.block[i] = (uint16_t)block[i];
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
                                                   const uint32_t grid[3]) {
    const uint64_t blocks = node->as.kernel.cooperative ? (uint64_t)grid[0] * grid[1] * grid[2] : 0;
    const uint16_t *block = node->as.kernel.block;
    return (cw_launch_requirements){
        .threads = (uint32_t)block[0] * block[1] * block[2],
        .shared_bytes = node->as.kernel.shared_bytes,
        .cluster_blocks = !has_clusters(node)
                              ? 1
                              : cw_kernel_node_cluster(node, 0) * cw_kernel_node_cluster(node, 1) *
                                    cw_kernel_node_cluster(node, 2),
        .cooperating_blocks = blocks < UINT32_MAX ? (uint32_t)blocks : UINT32_MAX};
}

static cw_status import_grid(cw_program *program, const cw_kernel_desc *desc, cw_graph_node *node) {
    const size_t counts = node->as.kernel.thread_counts;
    const bool has_grid = desc->grid[0] || desc->grid[1] || desc->grid[2];
    if (has_grid == (counts > 0))
        return cw_fail(CW_E_INVALID, has_grid ? "both .grid and .threads are given"
                                              : "it needs .grid, above 0, or .threads");
    for (size_t i = 0; i < counts; i++)
        CW_TRY_AT(cw_node_add_integer(program, node, desc->threads[i]), ".threads[%zu]", i);
    return counts ? CW_OK : import_dims("grid", desc->grid, max_grid, node->as.kernel.grid);
}

static bool is_compatible(cw_type_class wanted, unsigned kind) {
    if (wanted == CW_TYPE_UNKNOWN || kind == CW_VALUE_BYTES)
        return true;
    if (wanted == CW_TYPE_POINTER)
        return cw_kind_is_memory(kind);
    return cw_kind_is_scalar(kind) && cw_kind_is_integer(kind) == (wanted == CW_TYPE_INTEGER);
}

static cw_status check_argument(const cw_function *kernel, size_t index, cw_operand argument) {
    const cw_param_type *type = &kernel->types[index];
    const uint32_t size = kernel->code->params[index].size;
    if (cw_operand_width(argument) == size && is_compatible(type->type_class, argument.kind))
        return CW_OK;
    const bool is_address = cw_kind_is_memory(argument.kind);
    return cw_fail(CW_E_MISMATCH,
                   "the parameter is %s%s%u byte%s, and it was given %s%s of %" PRIu64 " byte%s%s",
                   type->spelling ? type->spelling : "", type->spelling ? ", of " : "", size,
                   cw_plural(size), cw_kind_name(argument.kind), is_address ? ", an address" : "",
                   cw_operand_width(argument), cw_plural(cw_operand_width(argument)),
                   type->type_class == CW_TYPE_POINTER && !is_address
                       ? "; give a pointer as memory, such as cw_device(address, size)"
                       : "");
}

static cw_status import_argument(cw_program *program, cw_graph_node *node, const cw_value *value) {
    const size_t index = node->operand_count;
    CW_TRY(cw_node_add_operand(program, node, value));
    return check_argument(cw_kernel_node_function(node), index,
                          cw_program_operand(program, node, index));
}

static cw_status fail_argument_count(const cw_function *function, size_t given) {
    const uint32_t count = function->code->param_count;
    cw_error_set("the kernel takes %u argument%s, and it was given %zu", count, cw_plural(count),
                 given);
    for (uint32_t i = 0; i < count && i < 32; i++) {
        cw_error_append(i ? ", " : "; they are ");
        if (function->types[i].spelling)
            cw_error_append("%s", function->types[i].spelling);
        else
            cw_error_append("%u bytes", function->code->params[i].size);
    }
    return CW_E_MISMATCH;
}

static cw_status import_operands(cw_program *program, const cw_kernel_desc *desc,
                                 cw_graph_node *node) {
    const uint32_t params = cw_kernel_node_function(node)->code->param_count;
    if (desc->arg_count != params)
        return fail_argument_count(cw_kernel_node_function(node), desc->arg_count);
    CW_TRY(cw_node_check_list("args", desc->args, desc->arg_count));
    CW_TRY(cw_node_check_list("uses", desc->uses, desc->use_count));
    for (uint8_t i = 0; i < 3; i++)
        if (desc->threads[i].kind != CW_VALUE_NONE)
            node->as.kernel.thread_counts = i + 1;

    CW_TRY(cw_node_reserve_operands(
        program, node, desc->arg_count + node->as.kernel.thread_counts + desc->use_count));
    for (size_t i = 0; i < desc->arg_count; i++)
        CW_TRY_AT(import_argument(program, node, &desc->args[i]), ".args[%zu]", i);
    CW_TRY(import_grid(program, desc, node));
    return cw_node_add_uses(program, node, desc->uses, desc->use_count);
}

static cw_status import_options(const cw_program *program, const cw_kernel_desc *desc,
                                cw_graph_node *node) {
    CW_TRY(cw_check_bits(".flags", desc->flags, CW_KERNEL_NO_GLOBALS | CW_KERNEL_COOPERATIVE));
    node->as.kernel.touches_globals = !(desc->flags & CW_KERNEL_NO_GLOBALS);
    node->as.kernel.cooperative = desc->flags & CW_KERNEL_COOPERATIVE;
    node->as.kernel.priority = desc->priority;
    node->as.kernel.shared_bytes = desc->shared_bytes;
    if (node->as.kernel.cooperative)
        CW_TRY(cw_feature_require(program->context, CW_FEATURE_COOPERATIVE));
    if (desc->shared_bytes > program->context->shared_limit)
        return cw_fail(CW_E_LIMIT, ".shared_bytes is %u, and the device's limit is %u",
                       desc->shared_bytes, program->context->shared_limit);
    return CW_OK;
}

/* A recent node of the same kernel. If there is one, the program already retains the kernel. */
static const cw_graph_node *find_recent_node(const cw_program *program,
                                             const cw_kernel_desc *desc) {
    enum { RECENT = 4 };
    for (size_t back = 1;
         desc->module && desc->kernel && back <= RECENT && back <= program->nodes.count; back++) {
        const cw_graph_node *node = program->nodes.items[program->nodes.count - back];
        if (node->type == &cw_kernel_node && desc->module->context == program->context &&
            cw_kernel_node_function(node)->unit->generation == desc->module->generation &&
            strcmp(node->as.kernel.record->asked, desc->kernel) == 0)
            return node;
    }
    return NULL;
}

static cw_status import_kernel(cw_program *program, const cw_kernel_desc *desc,
                               cw_graph_node *node) {
    CW_TRY(cw_node_hold_module(program, desc->module));
    if (!desc->kernel)
        return cw_fail(CW_E_INVALID, ".kernel is NULL");
    CW_TRY(cw_module_find_kernel(desc->module, desc->kernel, &node->as.kernel.record));
    return cw_program_adopt(program, node->as.kernel.record);
}

static bool has_requirements(const cw_graph_node *node, cw_launch_requirements requirements) {
    const cw_launch_requirements own = cw_kernel_node_requirements(node, node->as.kernel.grid);
    return memcmp(&own, &requirements, sizeof own) == 0;
}

static cw_status describe_kernel(cw_program *program, const void *desc, cw_graph_node *node) {
    cw_kernel_desc d;
    CW_TRY(cw_import(cw_kernel_desc, use_count, &d, desc));
    CW_TRY(cw_node_set_head(program, node, CW_HEAD_OF(d)));
    const cw_graph_node *recent = find_recent_node(program, &d);
    if (recent)
        node->as.kernel.record = recent->as.kernel.record;
    else
        CW_TRY(import_kernel(program, &d, node));
    if (!d.name)
        node->name = node->as.kernel.record->name;

    if (program->serial) /* it is not cw_launch's */
        CW_TRY(cw_function_check_in_graph(cw_kernel_node_function(node), false));
    CW_TRY(import_options(program, &d, node));
    CW_TRY(import_block(&d, node));
    CW_TRY(import_cluster(program, &d, node));
    CW_TRY(import_operands(program, &d, node));
    const cw_launch_requirements requirements =
        cw_kernel_node_requirements(node, node->as.kernel.grid);
    CW_TRY(cw_function_check(cw_kernel_node_function(node), requirements));
    if (!program->serial) /* cw_launch finishes before any reload */
        return CW_OK;
    if (recent && has_requirements(recent, requirements))
        return CW_OK;
    cw_requirements_record *record;
    CW_TRY(cw_kernel_require(d.module, node->as.kernel.record, requirements, &record));
    return cw_program_adopt(program, record);
}

static cw_status grid_for_threads(const cw_program *program, const cw_graph_node *node, size_t dim,
                                  uint32_t *out) {
    const cw_code_kernel *code = cw_kernel_node_function(node)->code;
    uint64_t threads = 1;
    if (dim < node->as.kernel.thread_counts &&
        !cw_operand_count(cw_program_operand(program, node, code->param_count + dim), &threads))
        return cw_fail(CW_E_INVALID, ".threads[%zu] is negative", dim);

    const uint64_t cluster = cw_kernel_node_cluster(node, dim);
    const uint64_t step = node->as.kernel.block[dim] * cluster;
    const uint64_t clusters = threads / step + (threads % step != 0);
    const uint64_t steps =
        code->grid_counts_clusters || clusters > UINT32_MAX ? clusters : clusters * cluster;
    if (steps > max_grid[dim])
        return cw_fail(CW_E_LIMIT,
                       ".threads[%zu] is %" PRIu64 ", or %" PRIu64 " blocks, and the limit is %u",
                       dim, threads, steps, max_grid[dim]);
    *out = (uint32_t)steps;
    return CW_OK;
}

cw_status cw_kernel_node_grid(const cw_program *program, const cw_graph_node *node,
                              uint32_t grid[3]) {
    const cw_code_kernel *code = cw_kernel_node_function(node)->code;
    memcpy(grid, node->as.kernel.grid, sizeof node->as.kernel.grid);
    if (!node->as.kernel.thread_counts && !has_clusters(node))
        return CW_OK;
    for (size_t i = 0; i < 3; i++) {
        if (node->as.kernel.thread_counts)
            CW_TRY(grid_for_threads(program, node, i, &grid[i]));
        if (!code->grid_counts_clusters && grid[i] % cw_kernel_node_cluster(node, i))
            return cw_fail(
                CW_E_MISMATCH,
                "dimension %zu of the grid is %u blocks, which clusters of %u do not divide", i,
                grid[i], cw_kernel_node_cluster(node, i));
    }
    return CW_OK;
}

static cw_status check_kernel(const cw_program *program, const cw_graph_node *node) {
    uint32_t grid[3];
    return cw_kernel_node_grid(program, node, grid);
}

const cw_node_type cw_kernel_node = {.kind = CW_NODE_KERNEL,
                                     .name = "kernel",
                                     .describe = describe_kernel,
                                     .check = check_kernel,
                                     .allowed_in_body = true};
