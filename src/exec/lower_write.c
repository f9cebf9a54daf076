/* Lowering constants, copies and fills. */

#include "exec/lower.h"
#include "module/symbol.h"

#include <string.h>

static cw_status share_slot(cw_lowering *l, size_t size, cw_place *out) {
    *out = (cw_place){.memory_kind = CW_MEMORY_DEVICE};
    return cw_payload_share(l->payload, l->program->context, l->id, size, &out->address);
}

cw_status cw_lower_constant(cw_lowering *l, const cw_graph_node *node) {
    cw_operand value = cw_program_operand(l->program, node, 0);
    if (cw_kind_is_memory(value.kind))
        CW_TRY_AT(cw_device_address_of(&l->locator, value, &value.as.bits), ".value");
    const size_t size = node->as.constant.size;
    memcpy(cw_payload_slot(l->payload, l->id), cw_operand_data(&value), size);
    if (l->lowered->leads)
        return CW_OK;

    cw_place slot;
    CW_TRY(share_slot(l, size, &slot));
    if (l->emitter.exec) /* the steps still copy from the same slot */
        return cw_emit_same(&l->emitter);
    for (size_t i = 0; i < node->as.constant.symbol->count; i++) {
        const cw_place to = {.address = cw_constant_node_range(node, i).begin,
                             .memory_kind = CW_MEMORY_DEVICE};
        CW_TRY(cw_emit_copy(&l->emitter, to, slot, (cw_rect){size, 1, size, size}));
    }
    return CW_OK;
}

static cw_status stage(const cw_lowering *l, cw_job *job, cw_place *out) {
    CW_TRY(cw_job_stage(job, l->program->context, l->old.job));
    *out = (cw_place){.address = job->staging->address, .memory_kind = CW_MEMORY_PINNED};
    return CW_OK;
}

static cw_status emit_host_step(cw_lowering *l, cw_job *job, cw_place to, cw_place from) {
    job->to = (unsigned char *)(uintptr_t)to.address;
    job->from = (const unsigned char *)(uintptr_t)from.address;
    return cw_emit_host(&l->emitter, cw_job_run, job);
}

/* Runs a job, through staging memory if one side is on the device. */
static cw_status emit_job(cw_lowering *l, cw_job *job, cw_place to, cw_place from) {
    if (to.memory_kind != CW_MEMORY_DEVICE && from.memory_kind != CW_MEMORY_DEVICE)
        return emit_host_step(l, job, to, from);
    cw_place staging;
    CW_TRY(stage(l, job, &staging));
    cw_rect rect = job->rect;
    if (to.memory_kind == CW_MEMORY_DEVICE) {
        job->rect.to_pitch = rect.from_pitch = rect.width;
        CW_TRY(emit_host_step(l, job, staging, from));
        return cw_emit_copy(&l->emitter, to, staging, rect);
    }
    job->rect.from_pitch = rect.to_pitch = rect.width;
    CW_TRY(cw_emit_copy(&l->emitter, staging, from, rect));
    return emit_host_step(l, job, to, staging);
}

/* Moves the widest pieces that the rectangle is aligned to. */
static cw_status emit_write_kernel(cw_lowering *l, cw_write write, cw_rect rect) {
    enum { THREADS = 256, MOST_BLOCKS = 65535 };
    write.to_pitch = rect.to_pitch;
    write.from_pitch = write.from ? rect.from_pitch : 0;
    write.size = UINT64_C(1) << __builtin_ctzll(write.to | write.to_pitch | write.from |
                                                write.from_pitch | rect.width | sizeof write.value);
    write.count = rect.width / write.size;
    write.rows = rect.height;
    const uint64_t blocks = write.count ? (write.count - 1) / THREADS + 1 : 1;
    return cw_lower_builtin(l, CW_BUILTIN_WRITE, &write,
                            blocks < MOST_BLOCKS ? (uint32_t)blocks : MOST_BLOCKS,
                            write.rows < MOST_BLOCKS ? (uint32_t)write.rows : MOST_BLOCKS, THREADS);
}

/* Not where the driver has no PTX compiler. Copies can do without. */
static bool has_write_kernel(const cw_lowering *l) {
    CUfunction function;
    return cw_builtin_get(l->program->context, CW_BUILTIN_WRITE, &function) == CW_OK;
}

/* A kernel that is switched off stands in, so that the first work may be only an update. */
static cw_status emit_idle(cw_lowering *l) {
    l->lowered->idle = true;
    if (l->emitter.exec || !has_write_kernel(l))
        return cw_emit_nothing(&l->emitter);
    l->lowered->by_kernel = true;
    return emit_write_kernel(l, (cw_write){0}, (cw_rect){.height = 1});
}

/* Going from kernels to the copy engine and back costs about 7 us on an H100, which is more than a
 * small copy takes. Nor does the driver update a rectangle. The two limits lie apart so that a size
 * near one does not build the graph again and again. */
static bool suits_kernel(const cw_lowering *l, cw_rect rect) {
    enum { SMALL = 256 << 10, NO_LONGER_SMALL = 2 << 20 };
    if (!l->old.by_kernel)
        return !l->emitter.exec && rect.width * rect.height <= SMALL;
    return rect.height > 1 || rect.width <= NO_LONGER_SMALL;
}

static cw_status emit_direct_copy(cw_lowering *l, bool kernel_may, cw_place to, cw_place from,
                                  cw_rect rect) {
    l->lowered->by_kernel = kernel_may && suits_kernel(l, rect) && has_write_kernel(l);
    if (l->lowered->by_kernel)
        return emit_write_kernel(l, (cw_write){.to = to.address, .from = from.address}, rect);
    CW_TRY(cw_emit_copy(&l->emitter, to, from, rect));
    l->lowered->by_kernel = kernel_may && rect.height > 1 && l->emitter.exec && l->emitter.misfit;
    return CW_OK;
}

cw_status cw_lower_copy(cw_lowering *l, const cw_graph_node *node) {
    const cw_operand to = cw_program_operand(l->program, node, CW_OPERAND_TO);
    const cw_operand from = cw_program_operand(l->program, node, CW_OPERAND_FROM);
    const cw_rect rect = cw_write_node_rect(l->program, node);
    l->lowered->idle = false;
    if (!rect.width)
        return emit_idle(l);
    cw_place target;
    cw_place source;
    CW_TRY_AT(cw_place_of(&l->locator, to, &target), ".to");
    if (cw_kind_is_memory(from.kind)) {
        CW_TRY_AT(cw_place_of(&l->locator, from, &source), ".from");
    } else {
        memcpy(cw_payload_slot(l->payload, l->id), cw_operand_data(&from), from.size);
        CW_TRY(share_slot(l, from.size, &source));
    }

    const bool on_host =
        target.memory_kind != CW_MEMORY_DEVICE && source.memory_kind != CW_MEMORY_DEVICE;
    const bool direct = target.memory_kind != CW_MEMORY_PAGEABLE &&
                        source.memory_kind != CW_MEMORY_PAGEABLE && (!on_host || node->in_body);
    const bool kernel_may =
        direct && !target.foreign && !source.foreign && !cw_operand_is_constant_memory(to);
    if (rect.height > 1 && l->old.rebound && !(kernel_may && l->old.by_kernel))
        l->emitter.misfit = true; /* its memcpy may be of an older allocation at the same address */
    if (direct)
        return emit_direct_copy(l, kernel_may, target, source, rect);
    CW_TRY(cw_job_create(rect, &l->lowered->job));
    return emit_job(l, l->lowered->job, target, source);
}

static cw_status emit_fill_kernel(cw_lowering *l, cw_place to, cw_operand value, cw_rect rect) {
    cw_write write = {.to = to.address};
    for (size_t at = 0; at < sizeof write.value; at += value.size)
        memcpy((char *)&write.value + at, &value.as.bits, value.size);
    return emit_write_kernel(l, write, rect);
}

/* For memory that kernels must not store to: one fills staging memory, and a copy delivers. */
static cw_status emit_staged_fill(cw_lowering *l, cw_place to, cw_operand value, cw_rect rect) {
    cw_place staging;
    CW_TRY(cw_job_create(rect, &l->lowered->job));
    CW_TRY(stage(l, l->lowered->job, &staging));
    CW_TRY(emit_fill_kernel(l, staging, value,
                            (cw_rect){rect.width, rect.height, rect.width, rect.width}));
    rect.from_pitch = rect.width;
    return cw_emit_copy(&l->emitter, to, staging, rect);
}

static cw_status emit_host_fill(cw_lowering *l, cw_place to, cw_operand value, cw_rect rect) {
    CW_TRY(cw_job_create(rect, &l->lowered->job));
    l->lowered->job->pattern = value.as.bits;
    l->lowered->job->pattern_size = value.size;
    return emit_host_step(l, l->lowered->job, to, (cw_place){0});
}

/* A memset cannot be switched off, take eight bytes, or change its shape. A kernel can. */
cw_status cw_lower_fill(cw_lowering *l, const cw_graph_node *node) {
    const cw_operand to = cw_program_operand(l->program, node, CW_OPERAND_TO);
    const cw_operand value = cw_program_operand(l->program, node, CW_OPERAND_FROM);
    const cw_rect rect = cw_write_node_rect(l->program, node);
    cw_lowered *lowered = l->lowered;
    lowered->idle = false;
    if (!rect.width) {
        lowered->by_kernel = true;
        return emit_idle(l);
    }

    cw_place target;
    CW_TRY_AT(cw_place_of(&l->locator, to, &target), ".to");
    lowered->by_kernel = l->old.by_kernel || node->has_enable || !lowered->on || target.unmapped ||
                         value.size == sizeof(uint64_t);
    if (target.memory_kind == CW_MEMORY_PAGEABLE)
        return emit_host_fill(l, target, value, rect);
    if (lowered->by_kernel)
        return (cw_operand_is_constant_memory(to) || target.foreign
                    ? emit_staged_fill
                    : emit_fill_kernel)(l, target, value, rect);
    CW_TRY(
        cw_emit_memset(&l->emitter, target, (uint32_t)value.as.bits, (uint32_t)value.size, rect));
    lowered->by_kernel = l->emitter.exec && l->emitter.misfit;
    return CW_OK;
}
