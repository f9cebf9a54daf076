#include "module/warnings.h"

#include "image/image.h"
#include "image/lto.h"
#include "image/use_counts.h"
#include "module/symbol.h"

void cw_warn_of_skipped_code(const cw_generation *generation) {
    for (size_t i = 0; i < generation->catalog.unit_count; i++) {
        const cw_catalog_unit *source = &generation->catalog.units[i];
        if (!source->usable && source->has_lto_ir)
            cw_context_warn(generation->context,
                            "%s: unit %zu is left out: it has only LTO IR for sm_%u, which needs "
                            "CW_MODULE_LTO",
                            source->file, i, generation->context->sm);
        else if (!source->usable)
            cw_context_warn(generation->context,
                            "%s: unit %zu is left out: it has %s, and nothing for sm_%u",
                            source->file, i, source->targets, generation->context->sm);
        if (*source->code.options.left_out)
            cw_context_warn(generation->context,
                            "%s: unit %zu is compiled without some of its ptxas options, so its "
                            "results may differ from the driver's own. They start with: %s",
                            source->file, i, source->code.options.left_out);
    }
}

/* The flag helps only if both the caller and the callee have LTO IR. */
static void suggest_lto(const cw_generation *generation) {
    const cw_catalog_unit *importer = NULL;
    size_t count = 0;
    for (size_t i = 0; i < generation->catalog.unit_count; i++) {
        const cw_catalog_unit *source = &generation->catalog.units[i];
        if (!source->linked || !source->has_lto_ir || cw_code_is_empty(&source->code))
            continue;
        count++;
        if (!importer && source->code.imports.count)
            importer = source;
    }
    if (importer && count > 1)
        cw_context_warn(generation->context,
                        "%s: %zu units are linked without their LTO IR, so calls between them are "
                        "not inlined. CW_MODULE_LTO would make those calls faster.",
                        importer->file, count);
}

void cw_warn_of_lto(const cw_generation *generation) {
    const cw_lto_result *lto = generation->catalog.lto;
    if (!lto) {
        suggest_lto(generation);
        return;
    }
    if (lto->without_ir)
        cw_context_warn(
            generation->context,
            "%s: unit %zu has no LTO IR for sm_%u, so CW_MODULE_LTO cannot inline calls "
            "to it or from it, and the linked kernels have no usable PTX. Build it with "
            "nvcc -dlto.",
            lto->without_ir->file, (size_t)(lto->without_ir - generation->catalog.units),
            generation->context->sm);
    if (lto->options_differ)
        cw_context_warn(
            generation->context,
            "%s: its units were built with different options, and CW_MODULE_LTO compiles "
            "them as one. It takes the more exact of -ftz, -prec-div, -prec-sqrt and "
            "-fmad=false, and the first value of any other option.",
            generation->name);
}

void cw_warnings_note_write(cw_generation *generation, const cw_name_result *found) {
    for (size_t i = 0; i < found->chosen_count; i++)
        atomic_store(&cw_generation_variable(generation, found->chosen[i])->has_value, true);
    cw_warnings_note_writer(generation, found);
}

void cw_warnings_note_writer(cw_generation *generation, const cw_name_result *found) {
    CW_LOCK(&generation->lock);
    for (size_t i = 0; i < found->chosen_count; i++)
        cw_generation_variable(generation, found->chosen[i])->written = true;
    for (size_t i = 0; i < found->copy_count; i++) {
        cw_variable *copy = cw_generation_variable(generation, found->copies[i]);
        if (!copy->written && !copy->unwritten_copy.left_out &&
            copy->code->space == CW_SPACE_CONSTANT) {
            copy->unwritten_copy =
                (cw_unwritten_copy){found->name, found->chosen[0], found->copies[i]};
            atomic_store(&copy->unit->has_pending_warning, true);
        }
    }
}

const cw_function *cw_pending_warning(const cw_function *function) {
    if (!function || !atomic_load(&function->unit->has_pending_warning))
        return NULL;
    cw_retain(function->unit->generation);
    return function;
}

/* The flag is cleared when a scan starts, so a write during the scan causes another one. */
static const cw_unwritten_copy *next_unwritten_copy(cw_unit *unit, size_t *index) {
    CW_LOCK(&unit->generation->lock);
    if (!*index)
        atomic_store(&unit->has_pending_warning, false);
    while (*index < unit->variable_count) {
        cw_variable *copy = &unit->variables[(*index)++];
        if (copy->unwritten_copy.left_out && !copy->written && !copy->warned) {
            copy->warned = true;
            return &copy->unwritten_copy;
        }
    }
    return NULL;
}

void cw_warn_of_unwritten_copies(const cw_function *pending) {
    if (!pending)
        return;
    size_t index = 0;
    for (const cw_unwritten_copy *copy; (copy = next_unwritten_copy(pending->unit, &index));)
        cw_context_warn(
            pending->unit->generation->context,
            "kernel %s is in the same unit as '%s%s' (%s), which was never written, although its "
            "copy '%s%s' was. To write every copy, use '%s@*'.",
            pending->name, copy->name, cw_name_selector(copy->left_out).text, copy->left_out->file,
            copy->name, cw_name_selector(copy->written).text, copy->name);
    cw_release(pending->unit->generation);
}

/* A constant that a linked unit exports may be read by another unit. */
static bool is_private_constant(const cw_catalog_unit *source, const cw_code_variable *variable) {
    return variable->space == CW_SPACE_CONSTANT &&
           (!source->linked || variable->linkage == CW_LINKAGE_LOCAL);
}

static cw_status find_in_unit(cw_generation *generation, size_t index, const cw_image *image,
                              size_t unit) {
    const cw_catalog_unit *source = &generation->catalog.units[index];
    const size_t count = source->code.variables.count;
    bool any = false;
    for (size_t i = 0; i < count; i++)
        any |= is_private_constant(source, &source->code.variables.items[i]);
    if (!any)
        return CW_OK;
    size_t *use_counts = calloc(count, sizeof *use_counts);
    if (!use_counts)
        return cw_fail_memory();
    const cw_status status =
        cw_image_count_uses(image, unit, generation->context->sm, source, use_counts);
    for (size_t i = 0; i < count; i++) {
        cw_variable *variable = &generation->source_units[index].variables[i];
        variable->unread = use_counts[i] == 1 && is_private_constant(source, variable->code);
    }
    free(use_counts);
    return status;
}

cw_status cw_generation_find_unread(cw_generation *generation, cw_image *const *images,
                                    size_t count) {
    for (size_t i = 0, index = 0; generation->context->log && i < count; i++)
        for (size_t unit = 0; unit < cw_image_unit_count(images[i]); unit++)
            CW_TRY(find_in_unit(generation, index++, images[i], unit));
    return CW_OK;
}

/* Writing the wrong one of several copies has its own warning, cw_warn_of_unwritten_copies. */
static bool claim_unread_warning(const cw_symbol *symbol) {
    CW_LOCK_SHARED(&symbol->module->context->code_lock);
    for (size_t i = 0; i < symbol->found.copy_count; i++)
        if (!cw_generation_variable(symbol->module->generation, symbol->found.copies[i])->unread)
            return false;
    return !atomic_exchange(&cw_symbol_copy(symbol, 0)->warned_of_unread, true);
}

void cw_warn_if_unread(const cw_symbol *symbol) {
    if (symbol && symbol->module->context->log && claim_unread_warning(symbol))
        cw_context_warn(
            symbol->module->context,
            "%s: '%s' is written, but its PTX never reads it by name. If it is declared const, "
            "nvcc has put its initial value into the code; drop the const.",
            symbol->module->name, symbol->name);
}
