#include "lower/step.h"

#include <string.h>

cw_status cw_step_put_bytes(cw_step_data *data, cw_step *step, const void *bytes, size_t size) {
    const size_t count = (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    if (!count)
        return CW_OK;
    CW_TRY(cw_vec_reserve(&data->words, count));
    uint64_t *words = data->words.items + data->words.count;
    words[count - 1] = 0;
    memcpy(words, bytes, size);
    if (!step->words.count)
        step->words.first = (uint32_t)data->words.count;
    step->words.count += (uint32_t)count;
    data->words.count += count;
    return CW_OK;
}

cw_status cw_step_reopen(cw_step_data *data, cw_step *step) {
    CW_TRY(cw_vec_reserve(&data->words, step->words.count));
    CW_TRY(cw_vec_reserve(&data->relocations, step->relocations.count));
    const uint32_t words = step->words.first;
    const uint32_t relocations = step->relocations.first;
    step->words.first = (uint32_t)data->words.count;
    step->relocations.first = (uint32_t)data->relocations.count;
    for (uint32_t i = 0; i < step->words.count; i++)
        cw_vec_put(&data->words, data->words.items[words + i]);
    for (uint32_t i = 0; i < step->relocations.count; i++)
        cw_vec_put(&data->relocations, data->relocations.items[relocations + i]);
    return CW_OK;
}

cw_status cw_step_put_address(cw_step_data *data, cw_step *step, size_t offset,
                              cw_address address) {
    memcpy((char *)(data->words.items + step->words.first) + offset, &address.offset,
           sizeof address.offset);
    if (address.base == CW_BASE_NONE)
        return CW_OK;
    if (!step->relocations.count++)
        step->relocations.first = (uint32_t)data->relocations.count;
    return cw_vec_push(&data->relocations, (cw_step_relocation){(uint32_t)offset, address.base});
}

cw_status cw_step_set_builtin(cw_step_data *data, cw_step *step, cw_builtin builtin,
                              const void *argument, size_t size) {
    step->as.kernel =
        (cw_kernel_step){.builtin = (uint8_t)builtin, .grid = {1, 1, 1}, .block = {1, 1, 1}};
    return cw_step_put_bytes(data, step, argument, size);
}

void cw_step_data_free(cw_step_data *data) {
    cw_vec_free(&data->words);
    cw_vec_free(&data->relocations);
}

static void clear_graph(cw_step_list *list) {
    list->now.steps.count = list->now.sources.count = list->pending = 0;
    list->kinds = 0;
}

void cw_steps_clear(cw_step_list *list) {
    clear_graph(list);
    list->data.words.count = list->data.relocations.count = list->scopes.count = 0;
}

void cw_steps_free(cw_step_list *list) {
    cw_vec_free(&list->now.steps);
    cw_vec_free(&list->now.sources);
    cw_vec_free(&list->old.steps);
    cw_vec_free(&list->old.sources);
    cw_step_data_free(&list->data);
    cw_vec_free(&list->scopes);
}

cw_status cw_steps_add(cw_step_list *list, const cw_step *step) {
    if (list->now.steps.count + list->now.sources.count >= UINT32_MAX ||
        list->data.words.count >= UINT32_MAX)
        return cw_fail(
            CW_E_LIMIT,
            "the graph is too large: it has 2^32 steps or edges, or 32 GiB of arguments");
    CW_TRY(cw_vec_push(&list->now.steps, *step));
    list->kinds |= 1U << step->kind;
    cw_step *added = cw_steps_at(list, cw_steps_count(list));
    added->followed = false;
    added->sources = (cw_step_span){0};
    if (!cw_step_is_in_graph(step))
        return CW_OK;

    if (step->scope && !list->scopes.items[step->scope].first)
        list->scopes.items[step->scope].first = cw_steps_count(list);
    added->sources =
        (cw_step_span){(uint32_t)list->pending, (uint32_t)cw_steps_pending_count(list)};
    for (; list->pending < list->now.sources.count; list->pending++)
        cw_steps_at(list, list->now.sources.items[list->pending])->followed = true;
    return cw_steps_follow(list, cw_steps_count(list));
}

cw_status cw_steps_follow_leaves(cw_step_list *list, uint32_t scope) {
    const cw_step_scope *in = &list->scopes.items[scope];
    const cw_step_id first = in->mark ? in->mark : scope ? in->first : 1;
    cw_steps_drop_pending(list);
    for (cw_step_id id = first; id && id <= cw_steps_count(list); id++) {
        const cw_step *step = cw_steps_at(list, id);
        if (step->scope == scope && !step->followed && cw_step_is_in_graph(step))
            CW_TRY(cw_steps_follow(list, id));
    }
    return CW_OK;
}

cw_status cw_steps_rewrite(cw_step_list *list, cw_step_rewriter *rewrite, void *state) {
    const cw_step_graph old = list->now;
    list->now = list->old;
    list->old = old;
    clear_graph(list);
    CW_TRY(cw_vec_reserve(&list->now.steps, old.steps.count));
    for (size_t i = 0; i < list->scopes.count; i++)
        list->scopes.items[i].first = list->scopes.items[i].mark = 0;

    /* An old step's `next` is used here for the end of the chain that replaced it. */
    for (size_t i = 0; i < old.steps.count; i++) {
        cw_step *step = &old.steps.items[i];
        cw_steps_drop_pending(list);
        for (size_t k = 0; k < step->sources.count; k++) {
            const cw_step_id source = old.sources.items[step->sources.first + k];
            CW_TRY(cw_steps_follow(list, old.steps.items[source - 1].next));
        }
        CW_TRY(rewrite(state, list, step));
        step->next = cw_steps_chain_end(list);
    }
    return CW_OK;
}
