#include "lower/print.h"

#include "fuse/fusion.h"

static const char *const kind_names[] = {
    [CW_STEP_EMPTY] = "empty",
    [CW_STEP_KERNEL] = "kernel",
    [CW_STEP_CONSTANT] = "constant",
    [CW_STEP_COPY] = "copy",
    [CW_STEP_MEMSET] = "memset",
    [CW_STEP_HOST_COPY] = "host copy",
    [CW_STEP_HOST_FILL] = "host fill",
    [CW_STEP_CALLBACK] = "callback",
    [CW_STEP_CAPTURE] = "capture",
    [CW_STEP_EVENT_RECORD] = "event record",
    [CW_STEP_EVENT_WAIT] = "event wait",
    [CW_STEP_ALLOC] = "alloc",
    [CW_STEP_FREE] = "free",
    [CW_STEP_CONDITIONAL] = "conditional",
    [CW_STEP_HOISTED] = "hoisted constant",
    [CW_STEP_PASSED] = "passed constant",
    [CW_STEP_UPLOAD] = "upload",
    [CW_STEP_REGIONS] = "regions",
    [CW_STEP_STAGING] = "staging",
    [CW_STEP_HANDLE] = "conditional handle",
};

const char *cw_step_kind_name(const cw_step *step) {
    return cw_step_group(step) ? "fused kernel" : kind_names[step->kind];
}

static void print_address(uint32_t base, uint64_t offset, FILE *out) {
    static const char *const names[] = {"",        "upload", "staging",  "handle",
                                        "regions", "faults", "observed", "ring"};
    if (base < CW_BASE_LOCALS)
        (void)fputs(names[base], out);
    else
        (void)fprintf(out, "local%u", base - CW_BASE_LOCALS);
    if (offset || !base)
        (void)fprintf(out, "%s0x%" PRIx64, base ? "+" : "", offset);
}

static void print_words(const cw_step_data *data, const cw_step *step, FILE *out) {
    uint32_t relocated = 0;
    for (uint32_t i = 0; i < step->words.count; i++) {
        uint32_t base = CW_BASE_NONE;
        if (relocated < step->relocations.count &&
            data->relocations.items[step->relocations.first + relocated].offset / 8 == i)
            base = data->relocations.items[step->relocations.first + relocated++].base;
        (void)fputs(i ? ", " : " (", out);
        print_address(base, data->words.items[step->words.first + i], out);
    }
    (void)fputs(step->words.count ? ")" : "", out);
}

static void print_kernel(const cw_kernel_step *kernel, FILE *out) {
    char name[256];
    cw_escape(name, sizeof name,
              kernel->function ? kernel->function->name
              : kernel->group  ? kernel->group->name
                               : cw_builtin_name(kernel->builtin));
    (void)fprintf(out, " %s%s <<<(%u,%u,%u), (%u,%u,%u), %u>>>",
                  kernel->function || kernel->group ? "" : "built-in ", name, kernel->grid[0],
                  kernel->grid[1], kernel->grid[2], kernel->block[0], kernel->block[1],
                  kernel->block[2], kernel->requirements.shared_bytes);
}

static void print_transfer(const cw_transfer_step *transfer, bool copies, FILE *out) {
    const cw_rect rect = transfer->rect;
    (void)fprintf(out, " %" PRIu64 " bytes", rect.width);
    if (rect.height > 1)
        (void)fprintf(out, " x %" PRIu64 " rows", rect.height);
    (void)fputs(" to ", out);
    print_address(transfer->to.base, transfer->to.offset, out);
    (void)fputs(copies ? " from " : " with ", out);
    print_address(copies ? transfer->from.base : CW_BASE_NONE,
                  copies ? transfer->from.offset : transfer->value, out);
}

static void print_details(const cw_step *step, const cw_program *program, FILE *out) {
    switch (step->kind) {
    case CW_STEP_KERNEL:
        print_kernel(&step->as.kernel, out);
        break;
    case CW_STEP_COPY:
    case CW_STEP_HOST_COPY:
    case CW_STEP_MEMSET:
    case CW_STEP_HOST_FILL:
        print_transfer(&step->as.transfer,
                       step->kind == CW_STEP_COPY || step->kind == CW_STEP_HOST_COPY, out);
        break;
    case CW_STEP_ALLOC:
    case CW_STEP_FREE:
        (void)fprintf(out, " local%u of %" PRIu64 " bytes", step->as.allocation.local,
                      step->as.allocation.size + UINT64_C(2) * step->as.allocation.guard);
        break;
    case CW_STEP_CONDITIONAL:
        (void)fprintf(out, " %s", cw_program_node(program, step->node)->type->name);
        break;
    case CW_STEP_STAGING:
        (void)fprintf(out, " %" PRIu64 " bytes", step->as.staging_size);
        break;
    case CW_STEP_HOISTED:
    case CW_STEP_PASSED:
    case CW_STEP_UPLOAD:
        (void)fprintf(out, " %" PRIu64 " bytes", step->as.value.size);
        break;
    default:
        break;
    }
}

static int depth_of(const cw_step_list *list, const cw_program *program, const cw_step *step) {
    int depth = 0;
    for (cw_node id = step->scope ? list->scopes.items[step->scope].conditional : 0; id;
         id = cw_program_node(program, id)->parent)
        depth += cw_program_node(program, id)->type->conditional;
    return depth;
}

void cw_steps_print(const cw_step_list *list, const cw_program *program, FILE *out) {
    static const char *const edges[] = {" after ", " after the blocks end of ",
                                        " after the blocks start of "};
    for (cw_step_id id = 1; id <= cw_steps_count(list); id++) {
        const cw_step *step = cw_steps_at(list, id);
        (void)fprintf(out, "%*s%u: ", 2 * depth_of(list, program, step), "", id);
        if (step->node)
            (void)fprintf(out, "node %u: ", step->node);
        (void)fprintf(out, "%s%s", step->enabled ? "" : "disabled ", cw_step_kind_name(step));
        print_details(step, program, out);
        print_words(&list->data, step, out);
        for (size_t i = 0; i < step->sources.count; i++)
            (void)fprintf(out, "%s%u", i ? ", " : edges[step->edge],
                          cw_steps_source(list, step, i));
        (void)fputc('\n', out);
    }
}
