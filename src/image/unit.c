#include "image/unit.h"

#include "base/error.h"
#include "image/bounds.h"

#include <inttypes.h>
#include <stdio.h>

static void name_target(cw_target *target) {
    static const char *const prefixes[] = {
        [CW_FORMAT_PTX] = "compute", [CW_FORMAT_CUBIN] = "sm", [CW_FORMAT_LTO] = "lto"};
    static const char *const suffixes[] = {
        [CW_REACH_PLAIN] = "", [CW_REACH_FAMILY] = "f", [CW_REACH_EXACT] = "a"};
    (void)snprintf(target->name, sizeof target->name, "%s_%" PRIu32 "%s", prefixes[target->format],
                   target->sm, suffixes[target->reach]);
}

cw_status cw_contents_add(cw_contents *contents, const char *source, const cw_target *targets,
                          size_t count) {
    if (contents->units.count == CW_MAX_UNITS)
        return cw_fail(CW_E_LIMIT, "has more units than the limit of %d", CW_MAX_UNITS);
    cw_target *copies = cw_arena_copy(&contents->arena, targets, count * sizeof *targets);
    if (!copies)
        return CW_E_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        name_target(&copies[i]);
    return cw_vec_push(&contents->units, (cw_image_unit){source, copies, count, false});
}

void cw_contents_free(cw_contents *contents) {
    for (size_t i = 0; i < contents->copies.count; i++)
        free(contents->copies.items[i]);
    cw_vec_free(&contents->copies);
    cw_vec_free(&contents->units);
    cw_arena_free(&contents->arena);
}

/* CUDA 13 renumbered sm_101 as sm_110. */
static uint32_t present_number(uint32_t sm) {
    return sm == 101 ? 110 : sm;
}

static bool is_same_gpu(uint32_t a, uint32_t b) {
    return present_number(a) == present_number(b);
}

/* Jetson and other systems on a chip, for which CUDA promises no binary compatibility. */
static bool is_tegra(uint32_t sm) {
    return sm == 53 || sm == 62 || sm == 72 || sm == 87 || sm == 88 || is_same_gpu(sm, 110);
}

static bool suits(const cw_target *target, uint32_t sm) {
    if (sm == 0 || is_same_gpu(target->sm, sm))
        return true;
    const bool is_virtual = target->format != CW_FORMAT_CUBIN;
    if (target->reach == CW_REACH_EXACT || (!is_virtual && is_tegra(target->sm)))
        return false;
    const bool crosses_majors = is_virtual && target->reach == CW_REACH_PLAIN;
    return target->sm <= sm &&
           (crosses_majors || present_number(target->sm) / 10 == present_number(sm) / 10);
}

/* Another GPU's cubin may run on a Tegra, but nothing says that it will. */
static bool is_last_resort(const cw_target *target, uint32_t sm) {
    return target->format == CW_FORMAT_CUBIN && is_tegra(sm) && !is_same_gpu(target->sm, sm);
}

/* A GPU takes a cubin before compiling PTX. With no GPU in mind, age comes first. */
static uint64_t rank(const cw_target *target, uint32_t sm) {
    const uint64_t cubin = target->format == CW_FORMAT_CUBIN;
    if (sm == 0)
        return (uint64_t)target->sm << 3 | cubin << 2 | target->reach;
    const uint64_t tier = is_last_resort(target, sm) ? 0 : 1 + cubin;
    const uint64_t nearness = (uint64_t)is_same_gpu(target->sm, sm) + (target->sm == sm);
    return tier << 62 | nearness << 60 | (uint64_t)target->sm << 3 | target->reach;
}

/* `formats` has a bit for each cw_format that will do. */
static const cw_target *choose(const cw_image_unit *unit, uint32_t sm, unsigned formats) {
    const cw_target *best = NULL;
    for (size_t i = 0; i < unit->target_count; i++) {
        const cw_target *target = &unit->targets[i];
        if ((formats >> target->format & 1) && suits(target, sm) &&
            (!best || rank(target, sm) > rank(best, sm)))
            best = target;
    }
    return best;
}

const cw_target *cw_target_choose(const cw_image_unit *unit, uint32_t sm) {
    return choose(unit, sm, 1U << CW_FORMAT_PTX | 1U << CW_FORMAT_CUBIN);
}

const cw_target *cw_target_choose_ptx(const cw_image_unit *unit, uint32_t sm) {
    return choose(unit, sm, 1U << CW_FORMAT_PTX);
}

const cw_target *cw_target_choose_lto(const cw_image_unit *unit, uint32_t sm) {
    return choose(unit, sm, 1U << CW_FORMAT_LTO);
}

static bool spares_suit_well(const cw_contents *contents, uint32_t sm) {
    for (size_t i = contents->units.count - contents->spare_count; i < contents->units.count; i++) {
        const cw_target *target = cw_target_choose(&contents->units.items[i], sm);
        if (!target || is_last_resort(target, sm))
            return false;
    }
    return true;
}

size_t cw_contents_in_use(const cw_contents *contents, uint32_t sm) {
    const size_t regular = contents->units.count - contents->spare_count;
    bool has_last_resort = false;
    for (size_t i = 0; i < regular; i++) {
        const cw_image_unit *unit = &contents->units.items[i];
        const cw_target *target = unit->link_result ? cw_target_choose(unit, sm) : NULL;
        if (target && !is_last_resort(target, sm))
            return regular;
        has_last_resort |= target != NULL;
    }
    return has_last_resort && !spares_suit_well(contents, sm) ? regular : contents->units.count;
}

bool cw_contents_have_lto(const cw_contents *contents, uint32_t sm) {
    const size_t count = cw_contents_in_use(contents, sm);
    for (size_t i = 0; i < count; i++)
        if (cw_target_choose_lto(&contents->units.items[i], sm))
            return true;
    return false;
}

cw_target_list cw_target_list_of(const cw_image_unit *units, size_t count) {
    cw_target_list list = {""};
    const char *listed[sizeof list.text / sizeof "sm_0"];
    size_t listed_count = 0;
    size_t used = 0;
    for (size_t u = 0; u < count; u++) {
        for (size_t t = 0; t < units[u].target_count; t++) {
            const char *name = units[u].targets[t].name;
            size_t at = 0;
            while (at < listed_count && strcmp(listed[at], name) != 0)
                at++;
            if (at < listed_count)
                continue;
            const bool full = used + strlen(name) + sizeof ", , ..." > sizeof list.text;
            used += (size_t)snprintf(list.text + used, sizeof list.text - used, "%s%s",
                                     used ? ", " : "", full ? "..." : name);
            if (full)
                return list;
            listed[listed_count++] = name;
        }
    }
    return list;
}

static cw_status fail_no_target(const cw_image_unit *units, size_t count, uint32_t sm) {
    const cw_target_list list = cw_target_list_of(units, count);
    const cw_target *ir = NULL;
    const char *reason = "";
    for (size_t i = 0; i < count; i++) {
        ir = ir ? ir : cw_target_choose_lto(&units[i], sm);
        const cw_target *newest = cw_target_choose(&units[i], 0);
        if (!newest || newest->sm >= sm)
            continue;
        if (newest->reach != CW_REACH_PLAIN)
            reason = " (an 'a' target runs on that GPU alone, an 'f' target on its family)";
        else if (is_tegra(newest->sm))
            reason = " (a cubin for a Tegra runs on that GPU alone)";
    }
    if (!*list.text)
        return cw_fail(CW_E_BAD_IMAGE, "has no device code: its fatbins hold no cubin and no PTX");
    if (ir)
        return cw_fail(CW_E_NO_TARGET,
                       "holds only LTO IR (%s) for this GPU; load it with CW_MODULE_LTO, or finish "
                       "it with nvcc -dlink -dlto",
                       ir->name);
    return cw_fail(CW_E_NO_TARGET,
                   "has code for %s, but the GPU is sm_%" PRIu32 "%s; build it with nvcc "
                   "-gencode=arch=compute_%" PRIu32 ",code=sm_%" PRIu32,
                   list.text, sm, reason, sm, sm);
}

cw_status cw_contents_check(const cw_contents *contents, uint32_t sm) {
    bool suited = false;
    uint64_t total = 0;
    const size_t count = cw_contents_in_use(contents, sm);
    for (size_t i = 0; i < count; i++) {
        const cw_target *target = cw_target_choose(&contents->units.items[i], sm);
        const cw_target *ir = cw_target_choose_lto(&contents->units.items[i], sm);
        if (ir && (!target || ir->size > target->size))
            target = ir;
        if (!target)
            continue;
        if (target->size > CW_MAX_TARGET_SIZE)
            return cw_fail(CW_E_LIMIT,
                           "%s of unit %zu is %" PRIu64 " bytes unpacked; the limit is %" PRIu64
                           " MiB",
                           target->name, i, target->size, CW_MAX_TARGET_SIZE / CW_MIB);
        suited = true;
        total += target->size;
    }
    if (total > CW_MAX_IMAGE_SIZE)
        return cw_fail(CW_E_LIMIT,
                       "its code for one GPU is %" PRIu64 " MiB unpacked; the limit is %" PRIu64
                       " MiB",
                       total / CW_MIB, CW_MAX_IMAGE_SIZE / CW_MIB);
    return suited ? CW_OK : fail_no_target(contents->units.items, contents->units.count, sm);
}

cw_status cw_contents_check_empty(const cw_contents *contents, uint32_t sm) {
    const size_t count = cw_contents_in_use(contents, sm);
    CW_VEC(cw_image_unit) skipped = {0};
    CW_TRY(cw_vec_reserve(&skipped, count));
    for (size_t i = 0; i < count; i++) {
        const cw_image_unit *unit = &contents->units.items[i];
        if (unit->target_count && !cw_target_choose(unit, sm))
            cw_vec_put(&skipped, *unit);
    }
    const cw_status status =
        skipped.count ? fail_no_target(skipped.items, skipped.count, sm) : CW_OK;
    cw_vec_free(&skipped);
    return status;
}
