/* Opening and releasing images. */
#include "image/image_private.h"

#include "base/entry.h"
#include "image/record.h"
#include "image/scan.h"
#include "image/unpack.h"

#include <inttypes.h>

static void destroy(cw_object *object) {
    cw_image *image = (cw_image *)object;
    cw_resolver_free(&image->resolver);
    cw_analyser_free(&image->analyser);
    for (size_t i = 0; i < image->unit_count; i++)
        cw_code_free(&image->descriptions[i].code);
    cw_contents_free(&image->contents);
}

size_t cw_image_unit_count(const cw_image *image) {
    return image->contents.units.count;
}

const char *cw_image_name(const cw_image *image) {
    return image->name;
}

cw_status cw_image_check(const cw_image *image, uint32_t sm) {
    CW_TRY_AT(cw_contents_check(&image->contents, sm), "%s", image->name);
    return CW_OK;
}

static cw_status unpack(const cw_image *image, size_t unit, const cw_target *target, uint32_t sm,
                        void *scratch, cw_code *out) {
    const cw_status status = cw_target_unpack(target, sm, scratch, out);
    if (status == CW_OK)
        return CW_OK;
    if (image->contents.units.count > 1)
        cw_error_prefix("%s of unit %zu", target->name, unit);
    else if (image->contents.units.items[unit].target_count > 1)
        cw_error_prefix("%s", target->name);
    cw_error_prefix("%s", image->name);
    return status;
}

cw_status cw_image_check_has_code(const cw_image *image) {
    if (image->describe_only)
        return cw_fail(CW_E_INVALID,
                       "%s: was opened with CW_IMAGE_DESCRIBE_ONLY, so it has no code to load",
                       image->name);
    return CW_OK;
}

cw_status cw_image_unpack(const cw_image *image, size_t unit, const cw_target *target, uint32_t sm,
                          cw_code *out) {
    CW_TRY(cw_image_check_has_code(image));
    return unpack(image, unit, target, sm, NULL, out);
}

static cw_status spell(cw_description *unit, cw_demangle_cost *expansion) {
    cw_code *code = &unit->code;
    cw_spelling *kernels = cw_arena_alloc(&code->arena, code->kernels.count, sizeof *kernels);
    cw_spelling *variables = cw_arena_alloc(&code->arena, code->variables.count, sizeof *variables);
    if (!kernels || !variables)
        return CW_E_NO_MEMORY;
    for (size_t i = 0; i < code->kernels.count; i++)
        CW_TRY(
            cw_demangle_next(code->kernels.items[i].symbol, expansion, &code->arena, &kernels[i]));
    for (size_t i = 0; i < code->variables.count; i++)
        CW_TRY(cw_demangle_next(code->variables.items[i].symbol, expansion, &code->arena,
                                &variables[i]));
    unit->kernels = kernels;
    unit->variables = variables;
    return CW_OK;
}

/* What one unit after another is read in. */
typedef struct workspace {
    const cw_reader *reader;
    CW_VEC(uint8_t) stored; /* for a target that was left in the file */
    void *unpacked;
} workspace;

static cw_status fetch(workspace *work, cw_target *target) {
    if (target->stored.data)
        return CW_OK;
    CW_TRY(cw_vec_reserve(&work->stored, target->stored.size + 1)); /* never NULL */
    target->stored.data = work->stored.items;
    return cw_reader_read(work->reader, target->offset, target->stored.size, work->stored.items);
}

static cw_status read_targets(cw_image *image, workspace *work) {
    bool empty = true;
    size_t symbol_count = 0;
    cw_demangle_cost expansion = {0};
    for (size_t i = 0; i < image->unit_count; i++) {
        cw_description *unit = &image->descriptions[i];
        if (!unit->target)
            continue;
        cw_target target = *unit->target;
        CW_TRY_AT(fetch(work, &target), "%s", image->name);
        CW_TRY(unpack(image, i, &target, image->sm, work->unpacked, &unit->code));
        symbol_count += unit->code.symbol_count;
        CW_TRY_AT(cw_record_check_count(symbol_count), "%s", image->name);
        CW_TRY_AT(spell(unit, &expansion), "%s", image->name);
        empty &= cw_code_is_empty(&unit->code);
    }
    if (empty && !cw_contents_have_lto(&image->contents, image->sm))
        CW_TRY_AT(cw_contents_check_empty(&image->contents, image->sm), "%s", image->name);
    return CW_OK;
}

static cw_status describe(cw_image *image, const cw_reader *reader, uint32_t sm) {
    CW_TRY(cw_image_check(image, sm));
    cw_contents *contents = &image->contents;
    const size_t count = contents->units.count;
    const size_t in_use = cw_contents_in_use(contents, sm);
    image->descriptions = cw_arena_alloc(&contents->arena, count, sizeof(cw_description));
    if (!image->descriptions)
        return CW_E_NO_MEMORY;
    image->unit_count = count;
    image->sm = sm;

    uint64_t largest = 0;
    for (size_t i = 0; i < in_use; i++) {
        const cw_target *target = cw_target_choose(&contents->units.items[i], sm);
        image->descriptions[i].target = target;
        if (target && target->size > largest)
            largest = target->size;
    }
    workspace work = {.reader = reader, .unpacked = cw_unpack_room(largest)};
    const cw_status status = work.unpacked ? read_targets(image, &work) : CW_E_NO_MEMORY;
    cw_vec_free(&work.stored);
    free(work.unpacked);
    return status;
}

/* With no `wanted`, it only scans. */
static cw_status fill(cw_image *image, cw_reader *reader, const char *name,
                      const cw_image_desc *wanted) {
    image->name = cw_arena_string(&image->contents.arena, name);
    if (!image->name)
        return CW_E_NO_MEMORY;
    reader->in_place = wanted && wanted->flags & CW_IMAGE_DESCRIBE_ONLY;
    image->describe_only = reader->in_place;
    CW_TRY_AT(cw_contents_scan(reader, &image->contents), "%s", name);
    return wanted ? describe(image, reader, wanted->sm) : CW_OK;
}

static cw_status create(cw_reader *reader, const char *name, const cw_image_desc *wanted,
                        cw_image **out) {
    static _Atomic uint64_t next_serial;
    cw_image *image = cw_object_create(sizeof *image, destroy);
    if (!image)
        return cw_fail_memory();
    image->serial = next_serial++;
    cw_resolver_init(&image->resolver);
    cw_analyser_init(&image->analyser);
    cw_status status = fill(image, reader, name, wanted);
    /* This explains any other failure, too. */
    if (cw_reader_has_changed(reader))
        status = cw_fail(CW_E_IO, "%s: changed while it was being read; try again once it is whole",
                         name);
    return CW_PUBLISH(status, image, out);
}

static cw_status from_file(const char *path, const char *name, const cw_image_desc *wanted,
                           cw_image **out) {
    if (!*path)
        return cw_fail(CW_E_IO, "the path of an image is empty");
    cw_reader reader;
    const cw_status opened = cw_reader_open(path, &reader);
    if (opened != CW_OK) {
        cw_error_prefix("%s", path);
        if (name)
            cw_error_prefix("%s", name);
        return opened;
    }
    const cw_status status = create(&reader, name ? name : path, wanted, out);
    cw_reader_close(&reader);
    return status;
}

static cw_status from_memory(const void *data, size_t size, const char *name,
                             const cw_image_desc *wanted, cw_image **out) {
    return create(&(cw_reader){.memory = data, .size = size}, name ? name : "<memory>", wanted,
                  out);
}

cw_status cw_image_scan_file(const char *path, const char *name, cw_image **out) {
    *out = NULL;
    return from_file(path, name, NULL, out);
}

cw_status cw_image_scan_memory(const void *data, size_t size, const char *name, cw_image **out) {
    *out = NULL;
    return from_memory(data, size, name, NULL, out);
}

static cw_status import_desc(const cw_image_desc *theirs, cw_image_desc *out) {
    CW_TRY(cw_import(cw_image_desc, flags, out, theirs));
    if (out->sm && (out->sm < 10 || out->sm > 999))
        return cw_fail(CW_E_INVALID,
                       "sm is %" PRIu32 "; give 10 * major + minor, such as 90 for compute "
                       "capability 9.0",
                       out->sm);
    return cw_check_bits("cw_image_desc.flags", out->flags, CW_IMAGE_DESCRIBE_ONLY);
}

cw_status cw_image_open_file(const char *path, const cw_image_desc *desc, cw_image **out) {
    CW_ENTER_CREATE(out);
    CW_REQUIRE(path);
    cw_image_desc ours;
    CW_TRY(import_desc(desc, &ours));
    return from_file(path, ours.name, &ours, out);
}

cw_status cw_image_open_memory(const void *data, size_t size, const cw_image_desc *desc,
                               cw_image **out) {
    CW_ENTER_CREATE(out);
    CW_REQUIRE(data);
    cw_image_desc ours;
    CW_TRY(import_desc(desc, &ours));
    return from_memory(data, size, ours.name, &ours, out);
}

cw_image *cw_image_retain(cw_image *image) {
    return cw_retain(image);
}

cw_status cw_image_release(cw_image *image) {
    CW_ENTER();
    cw_release(image);
    return CW_OK;
}
