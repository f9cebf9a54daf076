#include "exec/fusing.h"

#include "driver/api.h"
#include "driver/generated.h"

/* ---- Compiling ---- */

static const cw_ptx_options *options_of(const cw_group *group) {
    static const cw_ptx_options none;
    for (size_t i = 0; i < group->members.count; i++)
        if (group->members.items[i]->code->options)
            return group->members.items[i]->code->options;
    return &none;
}

/* The blocks of a loop wait for each other, so there must be room for all. */
static cw_status limit_blocks(const cw_context *context, cw_group *group) {
    int each;
    CW_TRY(CW_CU(cuOccupancyMaxActiveBlocksPerMultiprocessor, &each, group->handle,
                 (int)group->code.branches.items->block[0], group->shared_bytes));
    if ((uint32_t)each * context->multiprocessors < group->max_blocks)
        group->max_blocks = (uint32_t)each * context->multiprocessors;
    return CW_OK;
}

/* A kernel that the driver cannot compile, perhaps since its PTX is too new, is left out. */
static cw_status compile_group(cw_context *context, cw_fusion *fusion, cw_group *group) {
    const cw_status status = cw_generated_get(context, group->kernel.text, options_of(group),
                                              CW_PTX_FUSED_NAME, &group->compiled, &group->handle);
    if (status == CW_OK)
        return group->code.blocks_per_multiprocessor ? limit_blocks(context, group) : CW_OK;
    if (status == CW_E_NO_MEMORY || status == CW_E_FAULT)
        return status;
    group->failure = cw_arena_string(
        &fusion->arena,
        cw_label_format("the driver could not compile it: %s", cw_last_error()).text);
    return group->failure ? CW_OK : CW_E_NO_MEMORY;
}

static cw_status compile(cw_context *context, cw_fusion *fusion) {
    for (size_t i = 0; i < fusion->groups.count; i++)
        if (!fusion->groups.items[i]->failure)
            CW_TRY(compile_group(context, fusion, fusion->groups.items[i]));
    return CW_OK;
}

/* ---- Reloads ---- */

static cw_exec *exec_of(const cw_code_user *user) {
    return user->owner;
}

static bool uses(const cw_code_user *user, const cw_generation *generation) {
    const cw_program *program = &exec_of(user)->program;
    for (size_t i = 0; i < program->nodes.count; i++) {
        const cw_graph_node *node = program->nodes.items[i];
        if (node->type == &cw_kernel_node
                ? cw_kernel_node_function(node)->unit->generation == generation
                : node->type == &cw_constant_node &&
                      node->as.constant.symbol->module->generation == generation)
            return true;
    }
    return false;
}

static cw_status plan_for_reload(cw_code_user *user, void **out) {
    cw_fusion *fusion;
    CW_TRY(cw_fusion_create(&exec_of(user)->program, &fusion));
    *out = fusion;
    return CW_OK;
}

static cw_status compile_for_reload(cw_code_user *user, void *planned) {
    return compile(exec_of(user)->context, planned);
}

static void adopt(cw_code_user *user, void **compiled) {
    cw_fusion *replaced = exec_of(user)->next_fusion;
    exec_of(user)->next_fusion = *compiled;
    *compiled = replaced;
}

/* ---- Instantiating and launching ---- */

static cw_status create_fusion(cw_exec *exec) {
    CW_LOCK_CODE(exec->context);
    return cw_fusion_create(&exec->program, &exec->fusion);
}

/* No reload may come between choosing the code and joining the list. */
static cw_status start(cw_exec *exec) {
    static const cw_code_user_calls calls = {uses, plan_for_reload, compile_for_reload, adopt};
    CW_LOCK_SHARED(&exec->context->reload_lock);
    CW_TRY(create_fusion(exec));
    CW_TRY(compile(exec->context, exec->fusion));
    exec->code_user = (cw_code_user){.calls = &calls, .owner = exec, .lock = &exec->lock};
    cw_code_user_add(exec->context, &exec->code_user);
    return CW_OK;
}

cw_status cw_exec_start_fusing(cw_exec *exec) {
    CW_TRY(start(exec));
    cw_fusion_warn(exec->fusion, exec->context);
    return CW_OK;
}

/* A reload also moves the variables that are only arguments or inputs of the nodes. */
cw_status cw_exec_update_fusion(cw_exec *exec, bool reloaded) {
    if (exec->next_fusion) {
        CW_TRY(cw_launch_log_reserve_retired(&exec->log, 1));
        cw_launch_log_retire(&exec->log, exec->fusion);
        exec->fusion = exec->next_fusion;
        exec->next_fusion = NULL;
        exec->must_rebuild = true;
    }
    exec->fusion->is_new |= reloaded;
    const cw_inputs *inputs = &exec->inputs;
    return cw_fusion_update(exec->fusion, &exec->program, inputs->stale.items, inputs->stale.count,
                            inputs->memory_changed || inputs->modules_changed);
}
