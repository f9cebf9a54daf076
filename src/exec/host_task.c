#include "exec/host_task.h"

#include "base/entry.h"
#include "exec/arguments.h"

typedef struct host_task {
    cw_object object;
    const cw_callback *callback; /* the exec keeps it alive */
    cw_value *args;              /* from cw_arguments_copy */

    cw_transfer_step transfer;
    unsigned char *to;
    const unsigned char *from;
} host_task;

static void destroy_task(cw_object *object) {
    free(((host_task *)object)->args);
}

static void run_callback(void *data) {
    const host_task *task = data;
    cw_in_callback = true;
    task->callback->run(task->callback->user, task->args);
    cw_in_callback = false;
}

cw_status cw_host_task_for_callback(const cw_step *step, const cw_value *args,
                                    CUDA_HOST_NODE_PARAMS *out) {
    host_task *task = cw_object_create(sizeof *task, destroy_task);
    if (!task)
        return cw_fail_memory();
    task->callback = step->as.user.callback;
    out->fn = run_callback;
    const cw_status status = cw_arguments_copy(args, step->as.user.arg_count, &task->args);
    return CW_PUBLISH(status, task, &out->userData);
}

static void fill_row(const cw_transfer_step *fill, unsigned char *row) {
    const size_t size = fill->rect.width;
    memcpy(row, &fill->value, fill->value_size);
    for (size_t filled = fill->value_size; filled < size; filled *= 2)
        memcpy(row + filled, row, filled < size - filled ? filled : size - filled);
}

static void run_transfer(void *data) {
    const host_task *task = data;
    const cw_rect rect = task->transfer.rect;
    for (size_t row = 0; row < rect.height; row++) {
        unsigned char *to = task->to + row * rect.to_pitch;
        if (task->from)
            memcpy(to, task->from + row * rect.from_pitch, rect.width);
        else
            fill_row(&task->transfer, to);
    }
}

cw_status cw_host_task_for_transfer(const cw_step *step, uint64_t to, uint64_t from,
                                    CUDA_HOST_NODE_PARAMS *out) {
    host_task *task = cw_object_create(sizeof *task, destroy_task);
    if (!task)
        return cw_fail_memory();
    task->transfer = step->as.transfer;
    task->to = (unsigned char *)(uintptr_t)to;
    task->from = (const unsigned char *)(uintptr_t)from;
    *out = (CUDA_HOST_NODE_PARAMS){.fn = run_transfer, .userData = task};
    return CW_OK;
}
