/* Shows a program, a line for each node, for the message of a seed that fails. */
#include "model.h"

#include <stdio.h>

static void print_operand(FILE *out, field which, operand value) {
    static const char *const fields[FIELDS] = {
        "to",     "from",     "scalar",     "enabled",   "threads", "width",
        "height", "to_pitch", "from_pitch", "condition", "limit",   "passes",
        "member", "grid_x",   "grid_y",     "block_x",   "block_y", "shared_bytes"};
    static const char *const history[] = {"derived", "slice", "array",      "linear", "pitched",
                                          "struct",  "bytes", "allocation", "bound"};
    if (value.form == NUMBER)
        (void)fprintf(out, " %s=%u", fields[which], value.number);
    else if (value.form == MEMORY)
        (void)fprintf(out, " %s=%s[%u..%u)", fields[which], model_pool_name(value.index),
                      value.offset, value.offset + value.count);
    for (size_t i = 0; i < sizeof history / sizeof *history; i++)
        if (value.history & BIT(i))
            (void)fprintf(out, ":%s", history[i]);
    if (value.width)
        (void)fprintf(out, "(%ux%u, pitch %u)", value.width, value.height, value.pitch);
}

static void print_step(FILE *out, const model_program *program, unsigned index) {
    static const char *const kinds[NODE_KINDS] = {
        "",       "kernel", "constant", "copy",     "fill", "host",   "alloc", "free",
        "record", "wait",   "capture",  "subgraph", "if",   "switch", "while"};
    const model_step *step = &program->steps[index];
    const model_node *node = step->node;
    (void)fprintf(out, "%2u ", index + 1);
    for (const model_step *at = step; at->parent; at = &program->steps[at->parent - 1])
        (void)fputs("  ", out);
    if (step->body)
        (void)fprintf(out, "(body %u) ", step->body);
    (void)fputs(kinds[node->kind], out);
    if (node->kind == CW_NODE_KERNEL)
        (void)fprintf(out, " %s", model_kernel_name(node));
    if (node->kind == CW_NODE_CONSTANT && step->fields[TO].form == ABSENT)
        (void)fprintf(out, " nest@%u", node->unit);
    if (node->texels)
        (void)fprintf(out, " texels=%u", node->texels);
    if (node->pattern)
        (void)fprintf(out, "%u", 8 * node->pattern);
    for (field i = 0; i < FIELDS; i++) {
        print_operand(out, i, step->fields[i]);
        (void)fputs(node->fields[i].form == INPUT ? "*" : "", out);
    }
    if (node->after)
        (void)fprintf(out, " after=%u", node->after);
    (void)fprintf(out, "%s%s%s%s\n", node->keeps ? " keeps" : "", node->modulus ? " decides" : "",
                  node->both ? " both" : "", node->barrier ? " barrier" : "");
}

const char *model_pool_name(unsigned index) {
    static const char *const shared[] = {"buffer", "pinned", "g@0",     "g@1",
                                         "k@0",    "k@1",    "pageable"};
    static char local[16];
    (void)snprintf(local, sizeof local, "local%u", index - FIRST_LOCAL);
    return index < FIRST_LOCAL ? shared[index] : local;
}

const char *model_kernel_name(const model_node *node) {
    static const char *const types[] = {"unsigned*",  "InStruct",  "InTable",
                                        "InTexture",  "InSpan",    "InNest",
                                        "InConstant", "InTexture", "unsigned long long"};
    static char name[64];
    (void)snprintf(name, sizeof name, "mix<%s, %s, %s>@%u", types[node->routes[TO]],
                   types[node->routes[FROM]], node->globals ? "true" : "false", node->unit);
    return name;
}

const char *model_print(const model_program *program) {
    static char text[MOST_NODES * 512];
    FILE *out = fmemopen(text, sizeof text, "w");
    cr_assert_not_null(out);
    (void)fputs("(* came through an input; `after` counts within the node's own graph)\n", out);
    for (unsigned i = 0; i < program->count; i++)
        print_step(out, program, i);
    (void)fclose(out);
    return text;
}
