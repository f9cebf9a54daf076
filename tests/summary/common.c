#include "common.h"

#include <stdio.h>

static const char *letters_of(unsigned access) {
    return (const char *const[]){"", "r", "w", "rw"}[access];
}

static void print_base(FILE *out, const cw_ptx_base *base, const cw_ptx_variables *params) {
    const cw_ptx_location *at = &base->location;
    if (at->space == CW_PTX_PARAM) {
        const cw_ptx_token name = params->items[at->index].name;
        const char *number = memmem(name.text, name.length, "_param_", strlen("_param_"));
        if (number)
            (void)fprintf(out, " %u", at->index);
        else
            (void)fprintf(out, " %.*s", (int)name.length, name.text);
    } else {
        (void)fprintf(out, " %s%s%s", base->kind == CW_PTX_BASE_POINTER ? "*" : "",
                      at->is_in_body ? "::" : "", at->name);
        if (at->index)
            (void)fprintf(out, "@%u", at->index);
    }
    if (at->offset)
        (void)fprintf(out, "+%u", at->offset);
    if (at->size != (base->kind == CW_PTX_BASE_POINTER ? 8 : 0))
        (void)fprintf(out, "[%u]", at->size);
    (void)fprintf(out, ":%s%s%s%s", letters_of(base->access), base->escapes ? "e" : "",
                  base->may_be_integer ? "?" : "", base->access_if_integer ? "!" : "");
}

static void print_summary(FILE *out, const cw_ptx_kernel *kernel, const cw_ptx_summary *summary) {
    static const char *const causes[] = {"",        "loaded",     "computed", "texture",
                                         "surface", "tensor-map", "runtime"};
    cw_ptx_variables params = {0};
    OK(cw_ptx_read_params(kernel->function->params, true, &params));
    for (size_t i = 0; i < summary->bases.count; i++)
        print_base(out, &summary->bases.items[i], &params);
    cw_vec_free(&params);
    cr_assert_eq(!summary->unidentified, !summary->unidentified_line);
    if (summary->unidentified)
        (void)fprintf(out, " %s:%s", causes[summary->unidentified],
                      letters_of(summary->unidentified_access));
    (void)fprintf(out, "%s%s%s%s", summary->has_side_effects ? " effects" : "",
                  summary->uses_dynamic_shared ? " dynamic" : "",
                  summary->reads_grid_workspace ? " workspace" : "",
                  summary->is_recursive ? " recursive" : "");
    if (summary->unreadable)
        (void)fprintf(out, " unreadable: %s", summary->unreadable);
}

static void print_classes(FILE *out, const cw_ptx_summary *summary) {
    static const char *const names[] = {"unknown", "integer",   "float",
                                        "pointer", "aggregate", "handle"};
    for (size_t i = 0; i < summary->param_count; i++)
        (void)fprintf(out, " %s", names[summary->params[i]]);
}

const char *describe_linked(const char *const *texts, const char *kernel, bool classes) {
    enum { MOST_MODULES = 4 };
    static char text[4096];
    cw_ptx_module modules[MOST_MODULES];
    const cw_ptx_module *list[MOST_MODULES];
    size_t count = 0;
    for (; texts[count]; count++) {
        OK(cw_ptx_parse_module(texts[count], &modules[count]));
        list[count] = &modules[count];
    }
    const cw_ptx_kernel found = {list, count, 0, cw_ptx_find_function(modules, kernel)};
    cr_assert_not_null(found.function, "there is no kernel %s", kernel);
    cw_ptx_summary summary;
    OK(cw_ptx_summarize(&found, &summary));

    memset(text, 0, sizeof text);
    FILE *out = fmemopen(text, sizeof text - 1, "w");
    cr_assert_not_null(out);
    if (classes)
        print_classes(out, &summary);
    else
        print_summary(out, &found, &summary);
    (void)fclose(out);
    cw_ptx_summary_free(&summary);
    while (count)
        cw_ptx_module_free(&modules[--count]);
    return text + 1;
}

const char *describe(const char *declarations, const char *body) {
    char *text;
    cr_assert(asprintf(&text,
                       PTX_HEAD "%s\n.visible .entry k(.param .u64 a, .param .u64 b, .param .u64 n,"
                                " .param .align 8 .b8 s[64]) {\n%s.reg .b64 %%a, %%b, %%n;\n"
                                "ld.param.u64 %%a, [a]; ld.param.u64 %%b, [b]; "
                                "ld.param.u64 %%n, [n]; mov.u32 %%i, %%tid.x;\n%s\nret;\n}\n",
                       declarations, REGISTERS, body) > 0);
    const char *described = describe_linked((const char *const[]){text, NULL}, "k", false);
    free(text);
    return described;
}
