/* Deciding how each copy and fill is done: by a memcpy or memset node, by a built-in kernel, or on
 * the host.
 *
 * The driver reads a memcpy node's pageable source when the graph is launched, before the nodes
 * ahead of it have run. So only host steps touch pageable memory, and it reaches the device through
 * pinned staging memory. */
#include "lower/passes.h"

#include <string.h>

static const cw_address staging = {.base = CW_BASE_STAGING, .memory_kind = CW_MEMORY_PINNED};

static bool has_kernel(const cw_lowering *l) {
    return !l->device || l->device->has_copy_kernel(l->program->context);
}

static cw_status add_transfer(cw_step_list *list, const cw_step *like, cw_step_kind kind,
                              const cw_transfer_step *transfer) {
    cw_step step = cw_step_like(like, kind);
    step.as.transfer = *transfer;
    return cw_steps_add(list, &step);
}

/* The rows are packed there. */
static cw_status add_staging(cw_step_list *list, const cw_step *step) {
    cw_step memory = cw_step_like(step, CW_STEP_STAGING);
    memory.as.staging_size = step->as.transfer.rect.width * step->as.transfer.rect.height;
    return cw_steps_add(list, &memory);
}

static cw_transfer_step into_staging(cw_transfer_step transfer) {
    transfer.to = staging;
    transfer.rect.to_pitch = transfer.rect.width;
    return transfer;
}

static cw_transfer_step out_of_staging(cw_transfer_step transfer) {
    transfer.from = staging;
    transfer.rect.from_pitch = transfer.rect.width;
    return transfer;
}

/* Narrow rows share a block. Past MAX_BLOCKS in all, each thread takes several items. */
static void shape_launch(const cw_copy_fill_args *args, cw_kernel_step *kernel) {
    enum { THREADS = 256, MAX_BLOCKS = 65535 };
    const uint64_t items = args->count - args->vectors * (CW_VECTOR_SIZE / args->size - 1);
    uint16_t width = THREADS;
    while (width / 2 >= items && width > 1 && THREADS / width < args->rows)
        width /= 2;
    kernel->block[0] = width;
    kernel->block[1] = THREADS / width;
    const uint64_t along = items ? (items - 1) / width + 1 : 1;
    const uint64_t over = args->rows ? (args->rows - 1) / kernel->block[1] + 1 : 1;
    kernel->grid[0] = along < MAX_BLOCKS ? (uint32_t)along : MAX_BLOCKS;
    const uint32_t most = MAX_BLOCKS / kernel->grid[0];
    kernel->grid[1] = over < most ? (uint32_t)over : most;
}

/* Its elements are the widest that the rows are aligned to. Every base is aligned to them. Vectors
 * pay only if there are too many elements for the device to move them all at once. */
static cw_status add_kernel(cw_step_list *list, const cw_step *like, cw_transfer_step transfer) {
    enum { MANY_ELEMENTS = 1 << 16 };
    const cw_rect rect = transfer.rect;
    const bool copies = like->kind == CW_STEP_COPY;
    cw_copy_fill_args args = {.to_pitch = rect.to_pitch,
                              .from = copies ? transfer.from.offset : 0,
                              .from_pitch = copies ? rect.from_pitch : 0,
                              .rows = rect.height};
    for (size_t at = 0; !copies && rect.width && at < sizeof args.value; at += transfer.value_size)
        memcpy((char *)&args.value + at, &transfer.value, transfer.value_size);
    args.size = UINT64_C(1) << __builtin_ctzll(transfer.to.offset | args.to_pitch | args.from |
                                               args.from_pitch | rect.width | sizeof args.value);
    args.count = rect.width / args.size;
    if (args.count * args.rows > MANY_ELEMENTS && rect.width > CW_VECTOR_MARGIN)
        args.vectors = (rect.width - CW_VECTOR_MARGIN) / CW_VECTOR_SIZE;

    cw_step step = cw_step_like(like, CW_STEP_KERNEL);
    CW_TRY(cw_step_set_builtin(&list->data, &step, CW_BUILTIN_COPY_FILL, &args, sizeof args));
    CW_TRY(cw_step_put_address(&list->data, &step, offsetof(cw_copy_fill_args, to), transfer.to));
    if (copies)
        CW_TRY(cw_step_put_address(&list->data, &step, offsetof(cw_copy_fill_args, from),
                                   transfer.from));
    shape_launch(&args, &step.as.kernel);
    return cw_steps_add(list, &step);
}

/* Going from kernels to the copy engine and back costs about 7 us on an H100, which is more than a
 * small copy takes. Nor can the driver update a 2D copy. The two limits lie apart, so that a size
 * near one of them does not cause a new CUgraph again and again. */
static bool suits_kernel(cw_transfer_choice choice, cw_rect rect) {
    enum { SMALL = 256 << 10, NO_LONGER_SMALL = 2 << 20 };
    if (choice == CW_TRANSFER_BY_KERNEL)
        return rect.height > 1 || rect.width <= NO_LONGER_SMALL;
    return choice == CW_TRANSFER_UNDECIDED && rect.width * rect.height <= SMALL;
}

static cw_status choose_copy(cw_lowering *l, cw_step_list *list, const cw_step *step) {
    const cw_transfer_step *copy = &step->as.transfer;
    const bool to_device = copy->to.memory_kind == CW_MEMORY_DEVICE;
    const bool from_device = copy->from.memory_kind == CW_MEMORY_DEVICE;
    const bool pageable =
        copy->to.memory_kind == CW_MEMORY_PAGEABLE || copy->from.memory_kind == CW_MEMORY_PAGEABLE;

    /* A body cannot hold a host step. */
    if (!to_device && !from_device &&
        (pageable || !cw_program_node(l->program, step->node)->in_body))
        return add_transfer(list, step, CW_STEP_HOST_COPY, copy);
    if (pageable) {
        const cw_transfer_step in = into_staging(*copy);
        const cw_transfer_step out = out_of_staging(*copy);
        CW_TRY(add_staging(list, step));
        CW_TRY(add_transfer(list, step, from_device ? CW_STEP_COPY : CW_STEP_HOST_COPY, &in));
        return add_transfer(list, step, to_device ? CW_STEP_COPY : CW_STEP_HOST_COPY, &out);
    }

    uint8_t *choice = &l->nodes[step->node].history.transfer;
    const bool by_kernel = !copy->to.foreign && !copy->from.foreign && !copy->to.constant &&
                           suits_kernel(*choice, copy->rect) && has_kernel(l);
    *choice = by_kernel ? CW_TRANSFER_BY_KERNEL : CW_TRANSFER_BY_DRIVER;
    return by_kernel ? add_kernel(list, step, *copy) : cw_steps_add(list, step);
}

/* A memset cannot take eight bytes or change its shape. Nor can it be disabled: with driver 580,
 * the nodes around a disabled one lose their order. A kernel can do all three. */
static cw_status choose_fill(cw_lowering *l, cw_step_list *list, const cw_step *step) {
    const cw_transfer_step *fill = &step->as.transfer;
    if (fill->to.memory_kind == CW_MEMORY_PAGEABLE)
        return add_transfer(list, step, CW_STEP_HOST_FILL, fill);

    uint8_t *choice = &l->nodes[step->node].history.transfer;
    if (cw_program_node(l->program, step->node)->has_enable || !step->enabled ||
        fill->to.unmapped || fill->value_size == sizeof(uint64_t))
        *choice = CW_TRANSFER_BY_KERNEL;
    if (*choice != CW_TRANSFER_BY_KERNEL)
        return cw_steps_add(list, step);
    if (!fill->to.constant && !fill->to.foreign)
        return add_kernel(list, step, *fill);

    /* Kernels must not store there, so this one fills staging memory, and a copy delivers that. */
    const cw_transfer_step out = out_of_staging(*fill);
    CW_TRY(add_staging(list, step));
    CW_TRY(add_kernel(list, step, into_staging(*fill)));
    return add_transfer(list, step, CW_STEP_COPY, &out);
}

/* The driver refuses a transfer of no bytes. A disabled kernel keeps its place, so that its first
 * real work may be only an update. */
static cw_status choose_idle(cw_lowering *l, cw_step_list *list, const cw_step *step) {
    l->nodes[step->node].history.transfer = CW_TRANSFER_BY_KERNEL;
    if (has_kernel(l))
        return add_kernel(list, step, step->as.transfer);
    const cw_step empty = cw_step_like(step, CW_STEP_EMPTY);
    return cw_steps_add(list, &empty);
}

static cw_status choose(void *state, cw_step_list *list, const cw_step *step) {
    if (step->kind != CW_STEP_COPY && step->kind != CW_STEP_MEMSET)
        return cw_steps_add(list, step);
    if (step->idle)
        return choose_idle(state, list, step);
    return (step->kind == CW_STEP_COPY ? choose_copy : choose_fill)(state, list, step);
}

cw_status cw_choose_transfers(cw_lowering *lowering, cw_step_list *list) {
    if (!cw_steps_have(list, CW_STEP_COPY) && !cw_steps_have(list, CW_STEP_MEMSET))
        return CW_OK;
    return cw_steps_rewrite(list, choose, lowering);
}
