#include "image/lto.h"

#include "base/error.h"
#include "image/bounds.h"
#include "image/fatbin.h"
#include "image/image_private.h"
#include "image/jitlink.h"
#include "image/linkage.h"
#include "image/lto_ir.h"
#include "image/record.h"
#include "image/unpack.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct linker {
    cw_catalog *catalog;
    cw_lto_result *result;
    const cw_catalog_request *request;
    CW_VEC(cw_jitlink_input) inputs; /* the LTO IR in unit order, and then any other code */
    cw_arena arena;

    cw_reach reach;         /* the narrowest of the inputs' */
    uint8_t math_of_all;    /* the cw_lto_math bits that every input with a record has */
    uint8_t math_of_any;    /* and those that any has */
    cw_ptx_options options; /* for ptxas */
} linker;

/* ---- Options ---- */

/* One ptxas compiles all units, so it gets the options of each. The first value wins. */
static void add_ptxas_options(linker *in, const cw_ptx_options *options) {
    for (size_t i = 0; i < CW_PTX_OPTION_COUNT; i++) {
        uint16_t *kept = &in->options.values[i];
        if (!*kept)
            *kept = options->values[i];
        else if (options->values[i] && options->values[i] != *kept)
            in->result->options_differ = true;
    }
}

static void narrow_reach(linker *in, cw_reach reach) {
    static const char *const suffixes[] = {
        [CW_REACH_PLAIN] = "", [CW_REACH_FAMILY] = "f", [CW_REACH_EXACT] = "a"};
    in->reach = reach > in->reach ? reach : in->reach;
    (void)snprintf(in->result->architecture, sizeof in->result->architecture, "sm_%" PRIu32 "%s",
                   in->request->sm, suffixes[in->reach]);
}

typedef struct option_text {
    char text[128 + sizeof(cw_ptx_options_text) + CW_PTX_OPTION_COUNT * sizeof "-Xptxas="];
} option_text;

/* nvJitLink passes over the ptxas options in a fatbin. */
static void append_ptxas_options(option_text *to, const cw_ptx_options *options) {
    cw_ptx_options_text printed = cw_ptx_options_print(options);
    char *end = to->text + strlen(to->text);
    for (char *rest = printed.text, *word; (word = strsep(&rest, " "));)
        if (*word)
            end = stpcpy(stpcpy(end, " -Xptxas="), word);
}

/* It passes over those for floats too. A shortcut is taken only if every unit allows it. */
static option_text print_options(const linker *in, cw_format output) {
    const unsigned math = in->math_of_any ? in->math_of_all : CW_LTO_CONTRACT;
    option_text out;
    (void)snprintf(out.text, sizeof out.text,
                   "-arch=%s -lto -ftz=%d -prec-div=%d -prec-sqrt=%d -fma=%d%s",
                   in->result->architecture, !!(math & CW_LTO_FLUSH_TO_ZERO),
                   !(math & CW_LTO_APPROXIMATE_DIVISION), !(math & CW_LTO_APPROXIMATE_ROOT),
                   !!(math & CW_LTO_CONTRACT), output == CW_FORMAT_PTX ? " -ptx" : "");
    if (output == CW_FORMAT_CUBIN)
        append_ptxas_options(&out, &in->options);
    return out;
}

/* ---- Inputs ---- */

static cw_status add_ir(linker *in, cw_catalog_unit *unit, const cw_image_unit *stored) {
    const cw_target *target = cw_target_choose_lto(stored, in->request->sm);
    narrow_reach(in, target->reach);
    if (target->math & CW_LTO_RECORDED) {
        in->math_of_all &= target->math;
        in->math_of_any |= target->math;
        in->result->options_differ |= in->math_of_all != in->math_of_any;
    }
    static const char uncontracted[] = "-fmad=false";
    if (in->math_of_any && !(in->math_of_all & CW_LTO_CONTRACT)) {
        const cw_ptx_options rounded = cw_ptx_options_read(uncontracted, strlen(uncontracted));
        add_ptxas_options(in, &rounded);
    }
    add_ptxas_options(in, &target->options);

    /* Only PTX records those that were given with -Xptxas. */
    const cw_target *beside = cw_target_choose_ptx(stored, in->request->sm);
    if (beside) {
        add_ptxas_options(in, &beside->options);
        unit->code.options = beside->options;
    }

    cw_jitlink_input input = {unit->file, CW_JITLINK_LTO_IR, target->stored};
    if (!cw_span_starts(target->stored, CW_LTO_IR_MAGIC)) {
        input.format = CW_JITLINK_FATBIN;
        CW_TRY(cw_fatbin_wrap_entry(target->stored, &in->arena, &input.bytes));
    }
    return cw_vec_push(&in->inputs, input);
}

static cw_status add_all_ir(linker *in, cw_image *const *images, size_t count) {
    cw_catalog_unit *unit = in->catalog->units;
    for (size_t i = 0; i < count; i++) {
        for (size_t u = 0; u < images[i]->contents.units.count; u++, unit++) {
            if (!unit->uses_lto_ir)
                continue;
            CW_TRY(cw_image_check_has_code(images[i]));
            CW_TRY(add_ir(in, unit, &images[i]->contents.units.items[u]));
        }
    }
    return CW_OK;
}

static cw_status add_other_code(linker *in, const cw_catalog_unit *unit) {
    const cw_code *code = &unit->code;
    if (!in->result->without_ir)
        in->result->without_ir = unit;
    const char suffix = code->target[strlen(code->target) - 1];
    narrow_reach(in, suffix == 'a'   ? CW_REACH_EXACT
                     : suffix == 'f' ? CW_REACH_FAMILY
                                     : CW_REACH_PLAIN);
    add_ptxas_options(in, &code->options);
    const cw_jitlink_format format =
        code->format == CW_FORMAT_PTX ? CW_JITLINK_PTX : CW_JITLINK_CUBIN;
    return cw_vec_push(&in->inputs,
                       (cw_jitlink_input){unit->file, format, {code->bytes, code->size}});
}

/* ---- Linking ---- */

/* `*out` owns nothing before, and is all zeros after a failure. */
static cw_status link_inputs(const linker *in, size_t first, size_t count, cw_format output,
                             cw_code *out) {
    const option_text options = print_options(in, output);
    const cw_jitlink_job job = {in->inputs.items + first, count, options.text, output,
                                in->request->driver_version};
    void *bytes;
    size_t size;
    CW_TRY(cw_jitlink_run(&job, &bytes, &size));
    cw_target target = {.format = output, .stored = {bytes, size}, .size = size};
    (void)snprintf(target.name, sizeof target.name, "lto_%s",
                   in->result->architecture + strlen("sm_"));
    const cw_status status =
        size > CW_MAX_TARGET_SIZE
            ? cw_fail(CW_E_LIMIT, "is over %" PRIu64 " MiB", CW_MAX_TARGET_SIZE / CW_MIB)
            : cw_target_unpack(&target, in->request->sm, NULL, out);
    free(bytes);
    CW_TRY_AT(status, "nvJitLink's output");
    return CW_OK;
}

/* Only a link of its own tells what a unit defines. One that is alone needs none. */
static cw_status list_definitions(linker *in) {
    for (size_t i = 0, input = 0; in->inputs.count > 1 && i < in->catalog->unit_count; i++) {
        cw_catalog_unit *unit = &in->catalog->units[i];
        if (!unit->uses_lto_ir)
            continue;
        const cw_ptx_options options = unit->code.options;
        CW_TRY(link_inputs(in, input++, 1, CW_FORMAT_PTX, &unit->code));
        cw_code_drop_bytes(&unit->code);
        unit->code.options = options;
    }
    return CW_OK;
}

/* Marks the units that are linked. For that, `first` stands for all the LTO IR. */
static cw_status find_linked(linker *in, cw_catalog_unit *first) {
    cw_catalog *catalog = in->catalog;
    const cw_code own = first->code;
    first->code = in->result->code;
    first->code.relocatable = true;
    const cw_status status = cw_linkage_group(catalog->units, catalog->unit_count);
    first->code = own;
    for (size_t i = 0; i < catalog->unit_count; i++)
        catalog->units[i].linked |= catalog->units[i].uses_lto_ir;
    return status;
}

static cw_status link_with_other_code(linker *in) {
    cw_lto_result *result = in->result;
    const cw_catalog_unit *importer = NULL;
    for (size_t i = 0; i < in->catalog->unit_count; i++) {
        const cw_catalog_unit *unit = &in->catalog->units[i];
        if (!unit->linked || unit->uses_lto_ir || cw_code_is_empty(&unit->code))
            continue;
        CW_TRY(add_other_code(in, unit));
        if (!importer && unit->code.imports.count)
            importer = unit;
    }
    if (!result->without_ir)
        return CW_OK;
    result->partial = result->code;
    result->code = (cw_code){0};
    const cw_status status = link_inputs(in, 0, in->inputs.count, CW_FORMAT_CUBIN, &result->code);
    if (status == CW_E_COMPILE && importer && result->partial.kernels.count)
        cw_error_append(
            "\nWhen LTO IR has kernels, nvJitLink removes the functions in it that only code "
            "without LTO IR calls. If %s calls one of them, build that file with nvcc -dlto too.",
            importer->file);
    return status;
}

/* ---- Giving the result's kernels and variables to the units ---- */

/* A flag for each kernel and each variable of the result, which says that a unit lists it. */
typedef struct listed {
    bool *kernels;
    bool *variables;
} listed;

/* The first unit that defines a shared symbol lists it. The linker renames all but one of the
 * private symbols that are alike, and does not tell which. So each of their units lists that one,
 * which makes the name ambiguous. */
static bool should_list(cw_linkage in_unit, cw_linkage in_result, bool *is_listed) {
    const bool lists = in_unit == CW_LINKAGE_LOCAL ? in_result == CW_LINKAGE_LOCAL : !*is_listed;
    *is_listed |= lists;
    return lists;
}

static cw_status list_kernel(cw_code *in, const cw_code_kernel *kernel) {
    CW_TRY(cw_record_export(in, kernel->symbol, kernel->linkage));
    return cw_vec_push(&in->kernels, *kernel);
}

static cw_status list_variable(cw_code *in, const cw_code_variable *variable) {
    CW_TRY(cw_record_export(in, variable->symbol, variable->linkage));
    return cw_vec_push(&in->variables, *variable);
}

/* What `out` gets points into the result. */
static cw_status list_own(const cw_code *result, const cw_code *own, listed done, cw_code *out) {
    for (size_t i = 0; i < own->kernels.count; i++) {
        const cw_code_kernel *found = cw_code_find_kernel(result, own->kernels.items[i].symbol);
        if (found && should_list(own->kernels.items[i].linkage, found->linkage,
                                 &done.kernels[found - result->kernels.items]))
            CW_TRY(list_kernel(out, found));
    }
    for (size_t i = 0; i < own->variables.count; i++) {
        const cw_code_variable *found =
            cw_code_find_variable(result, own->variables.items[i].symbol);
        if (found && should_list(own->variables.items[i].linkage, found->linkage,
                                 &done.variables[found - result->variables.items]))
            CW_TRY(list_variable(out, found));
    }
    /* The link has left these undefined, which the catalog will report. */
    for (size_t i = 0; i < result->imports.count; i++)
        for (size_t k = 0; k < own->imports.count; k++)
            if (strcmp(result->imports.items[i], own->imports.items[k]) == 0)
                CW_TRY(cw_vec_push(&out->imports, result->imports.items[i]));
    return CW_OK;
}

static cw_status list_rest(const cw_code *result, listed done, bool with_imports, cw_code *out) {
    for (size_t i = 0; i < result->kernels.count; i++)
        if (!done.kernels[i])
            CW_TRY(list_kernel(out, &result->kernels.items[i]));
    for (size_t i = 0; i < result->variables.count; i++)
        if (!done.variables[i])
            CW_TRY(list_variable(out, &result->variables.items[i]));
    cw_record_finish(out);
    return with_imports && result->imports.count
               ? cw_vec_append(&out->imports, (const void *)result->imports.items,
                               result->imports.count)
               : CW_OK;
}

static cw_status distribute(linker *in, cw_catalog_unit *first) {
    const cw_code *result = &in->result->code;
    const listed done = {cw_arena_alloc(&in->arena, result->kernels.count, sizeof(bool)),
                         cw_arena_alloc(&in->arena, result->variables.count, sizeof(bool))};
    if (!done.kernels || !done.variables)
        return CW_E_NO_MEMORY;
    bool has_importer = false;
    for (size_t i = 0; i < in->catalog->unit_count; i++) {
        cw_catalog_unit *unit = &in->catalog->units[i];
        if (!unit->linked)
            continue;
        cw_code own = unit->code;
        unit->lto = in->result;
        unit->code =
            (cw_code){.format = result->format, .relocatable = true, .options = own.options};
        memcpy(unit->code.target, result->target, sizeof result->target);
        const cw_status status = list_own(result, &own, done, &unit->code);
        cw_code_free(&own);
        CW_TRY(status);
        has_importer |= unit->code.imports.count > 0;
    }
    return list_rest(result, done, !has_importer, &first->code);
}

static cw_status link_catalog(linker *in, cw_image *const *images, size_t count,
                              cw_catalog_unit *first) {
    CW_TRY(add_all_ir(in, images, count));
    CW_TRY(link_inputs(in, 0, in->inputs.count, CW_FORMAT_PTX, &in->result->code));
    CW_TRY(find_linked(in, first));
    CW_TRY(list_definitions(in));
    CW_TRY(link_with_other_code(in));
    in->result->code.options = in->options;
    return distribute(in, first);
}

cw_status cw_lto_link(cw_catalog *catalog, cw_image *const *images, size_t count,
                      const cw_catalog_request *request) {
    size_t first = 0;
    while (first < catalog->unit_count && !catalog->units[first].uses_lto_ir)
        first++;
    if (first == catalog->unit_count)
        return CW_OK;
    catalog->lto = cw_arena_alloc(&catalog->arena, 1, sizeof *catalog->lto);
    if (!catalog->lto)
        return CW_E_NO_MEMORY;
    linker in = {
        .catalog = catalog, .result = catalog->lto, .request = request, .math_of_all = UINT8_MAX};
    const cw_status status = link_catalog(&in, images, count, &catalog->units[first]);
    cw_vec_free(&in.inputs);
    cw_arena_free(&in.arena);
    CW_TRY_AT(status, "linking %s with CW_MODULE_LTO", catalog->units[first].file);
    return CW_OK;
}

cw_status cw_lto_compile(const cw_lto_result *result, uint32_t driver_version, void **cubin,
                         size_t *size) {
    const cw_code *code = &result->code;
    option_text options;
    (void)snprintf(options.text, sizeof options.text, "-arch=%s", result->architecture);
    append_ptxas_options(&options, &code->options);
    const cw_jitlink_input input = {
        "the linked PTX", CW_JITLINK_PTX, {code->bytes, strlen(code->bytes) + 1}};
    const cw_jitlink_job job = {&input, 1, options.text, CW_FORMAT_CUBIN, driver_version};
    return cw_jitlink_run(&job, cubin, size);
}
