/* Gives a generation's kernels their checks, to contain faults or only to observe them. */
#include "base/lock.h"
#include "driver/api.h"
#include "image/lto.h"
#include "module/rewrites.h"
#include "ptx/contain/contain.h"

typedef CW_VEC(cw_ptx_module *) module_list;

static cw_code *code_of(cw_catalog_unit *source) {
    return source->lto ? &source->lto->code : &source->code;
}

static bool have_same_pointers(const cw_ptx_pointer *a, const cw_ptx_pointer *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (a[i].param != b[i].param || a[i].offset != b[i].offset)
            return false;
    return true;
}

static bool take_same_arguments(const cw_ptx_checked_kernel *a, const cw_ptx_checked_kernel *b) {
    return !b->refusal && a->searches == b->searches && a->pointer_count == b->pointer_count &&
           a->texture_count == b->texture_count &&
           have_same_pointers(a->pointers, b->pointers, a->pointer_count) &&
           have_same_pointers(a->textures, b->textures, a->texture_count);
}

/* The linker may keep any copy of a weak kernel. */
static const cw_ptx_checked_kernel *find_kernel(const cw_ptx_containment *done,
                                                const cw_ptx_module *own,
                                                const cw_code_kernel *kernel) {
    static const cw_ptx_checked_kernel ambiguous = {
        .refusal = "several linked files define it, in different ways", .is_contained = true};
    const cw_ptx_checked_kernel *found = NULL;
    for (size_t i = 0; i < done->module_count; i++) {
        const cw_ptx_module *module = done->modules[i];
        const cw_ptx_function *function = module == own || kernel->linkage != CW_LINKAGE_LOCAL
                                              ? cw_ptx_find_function(module, kernel->symbol)
                                              : NULL;
        const cw_ptx_checked_kernel *copy =
            function ? done->kernels[i][function - module->functions.items] : NULL;
        if (copy && found && !found->refusal && !take_same_arguments(found, copy))
            return &ambiguous;
        found = found ? found : copy;
    }
    return found;
}

static cw_status list_modules(cw_generation *generation, const cw_unit *unit, module_list *out) {
    cw_catalog *catalog = &generation->catalog;
    const size_t first = (size_t)(unit->source - catalog->units);
    for (size_t i = first; i < (unit->source->linked ? catalog->unit_count : first + 1); i++) {
        cw_code *code = code_of(&catalog->units[i]);
        if (generation->source_units[i].unit != unit || (out->count && *out->items == &code->ptx))
            continue;
        if (code->format != CW_FORMAT_PTX)
            return cw_fail_no_ptx(generation, &catalog->units[i]);
        CW_TRY(cw_vec_push(out, &code->ptx));
    }
    return CW_OK;
}

/* A cubin's kernels are refused, with the message that has just been set. */
static cw_status refuse_all(cw_generation *generation, const cw_ptx_checked_kernel **out) {
    const cw_ptx_checked_kernel refused = {
        .refusal = cw_arena_string(&generation->arena, cw_last_error()), .is_contained = true};
    *out = refused.refusal ? cw_arena_copy(&generation->arena, &refused, sizeof refused) : NULL;
    return *out ? CW_OK : CW_E_NO_MEMORY;
}

static cw_status contain_unit(cw_generation *generation, const cw_unit *unit, module_list *modules,
                              cw_ptx_containment *request) {
    modules->count = 0;
    const cw_status listed = list_modules(generation, unit, modules);
    const cw_ptx_checked_kernel *refused = NULL;
    if (listed != CW_OK && listed != CW_E_NO_TARGET)
        return listed;
    if (listed != CW_OK && request->only_observes)
        return CW_OK;
    request->modules = modules->items;
    request->module_count = modules->count;
    CW_TRY(listed == CW_OK ? cw_ptx_contain(request) : refuse_all(generation, &refused));

    cw_catalog *catalog = &generation->catalog;
    const size_t first = (size_t)(unit->source - catalog->units);
    for (size_t i = first; i < (unit->source->linked ? catalog->unit_count : first + 1); i++) {
        const cw_code *code = &catalog->units[i].code;
        for (size_t k = 0; generation->source_units[i].unit == unit && k < code->kernels.count;
             k++) {
            cw_function *function = &generation->source_units[i].functions[k];
            function->checked =
                refused ? refused
                        : find_kernel(request, &code_of(&catalog->units[i])->ptx, function->code);
            if (!function->checked && !request->only_observes)
                return cw_fail(CW_E_UNSUPPORTED, "%s: the PTX of kernel %s cannot be found",
                               catalog->units[i].file, function->code->symbol);
        }
    }
    return CW_OK;
}

/* Checks make frames larger, and small ones several times so. */
static uint64_t stack_for_calls(uint64_t usual) {
    return 2 * usual + 2048;
}

/* Raises the limit so that it holds the calls and the reserve. Contexts may share a CUcontext, and
 * a limit that this function has set is not the `*usual` one. */
static cw_status extend_stack(const cw_context *context, uint64_t reserve, size_t *usual) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct {
        const void *context;
        size_t usual, raised;
    } known[64];
    static size_t next;
    CW_LOCK(&lock);
    size_t present, at = 0;
    CW_TRY(CW_CU(cuCtxGetLimit, &present, CU_LIMIT_STACK_SIZE));
    while (at < CW_COUNT_OF(known) &&
           (known[at].context != context->handle || known[at].raised != present))
        at++;
    *usual = at < CW_COUNT_OF(known) ? known[at].usual : present;
    if (present >= stack_for_calls(*usual) + reserve)
        return CW_OK;
    CW_TRY(CW_CU(cuCtxSetLimit, CU_LIMIT_STACK_SIZE, stack_for_calls(*usual) + reserve));
    at = at < CW_COUNT_OF(known) ? at : next++ % CW_COUNT_OF(known);
    known[at].context = context->handle;
    known[at].usual = *usual;
    return CW_CU(cuCtxGetLimit, &known[at].raised, CU_LIMIT_STACK_SIZE);
}

static cw_status make_room_on_stack(cw_generation *generation, uint64_t reserve) {
    cw_context *context = generation->context;
    if (!reserve || !context->handle)
        return CW_OK;
    CW_USE_DEVICE(context);
    size_t usual = 0;
    CW_TRY_AT(extend_stack(context, reserve, &usual),
              "%s: raising the stack limit, to contain recursion or calls through pointers",
              generation->name);
    generation->stack_bytes = (uint32_t)stack_for_calls(usual);
    return CW_OK;
}

cw_status cw_generation_contain(cw_generation *generation, const cw_rewrites *rewrites) {
    CW_TRY(cw_ptx_sites_create(&generation->sites));
    generation->time_limit = rewrites->time_limit;
    cw_ptx_containment request = {.sites = generation->sites,
                                  .only_observes = !rewrites->contain,
                                  .has_time_limit = rewrites->time_limit};
    module_list modules = {0};
    uint64_t reserve = 0;
    cw_status status = CW_OK;
    for (size_t i = 0; status == CW_OK && i < generation->unit_count; i++) {
        if (rewrites->contain || !generation->units[i].source->linked)
            status = contain_unit(generation, &generation->units[i], &modules, &request);
        reserve = request.stack_reserve > reserve ? request.stack_reserve : reserve;
    }
    cw_vec_free(&modules);
    CW_TRY(status);
    const size_t count = request.functions_with_changed_loops;
    if (count)
        cw_context_warn(
            generation->context,
            "%s: the added fault checks may change the last bits of results in %zu function%s, "
            "starting with %s. It has a loop that adds a product in its next iteration, which the "
            "compiler contracts into an FMA only if it unrolls the loop. Write fmaf or __fmul_rn "
            "there to make the rounding explicit.",
            generation->name, count, cw_plural(count), request.first_with_changed_loop);
    return make_room_on_stack(generation, reserve);
}

static bool runs_same_code(const cw_catalog_unit *usual, const cw_catalog_unit *as_ptx) {
    const cw_ptx_target *target = &as_ptx->code.ptx.header.target;
    if (usual->linked || usual->spare || as_ptx->linked || as_ptx->spare)
        return false;
    if (usual->code.format == CW_FORMAT_PTX || as_ptx->code.format != CW_FORMAT_PTX)
        return strcmp(usual->code.target, as_ptx->code.target) == 0;
    const char *last = usual->code.target + strlen(usual->code.target) - 1;
    return usual->code.virtual_sm == target->sm && (*last == 'a') == (target->suffix == 'a') &&
           usual->code.kernels.count == as_ptx->code.kernels.count &&
           usual->code.variables.count == as_ptx->code.variables.count;
}

bool cw_catalog_can_be_observed(const cw_catalog *usual, const cw_catalog *as_ptx) {
    for (size_t i = 0; i < usual->unit_count; i++)
        if (!runs_same_code(&usual->units[i], &as_ptx->units[i]))
            return false;
    return true;
}
