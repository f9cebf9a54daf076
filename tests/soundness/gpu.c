/* Generated kernels log the addresses that they touch on the device. The log must equal the
 * evaluator's trace, and lie inside what was inferred from the kernel without its logging.
 * CW_TEST_SEEDS=FIRST-LAST runs other seeds. */
#include "../support/scene.h"
#include "driver/api.h"
#include "module/symbol.h"
#include "soundness.h"

#include <inttypes.h>

/* Each buffer is a window of one cw_buffer, and its pointer is in the middle. */
enum { WINDOW = 1 << 16, SEEDS = 80 };

static bool is_allocated(allocation in, int64_t offset, int64_t size) {
    if (in < FIRST_VARIABLE)
        return offset >= -WINDOW / 2 && offset + size <= WINDOW / 2;
    return offset >= 0 && offset + size <= test_variables[in].size;
}

/* Finds a launch that is safe to run, and gives its accesses of global memory. */
static bool choose_launch(const subject *s, test_launch *launch, trace *expected) {
    for (unsigned variant = 0; variant < 4 && !s->kernel->is_cpu_only; variant++) {
        *launch = draw_launch(s->kernel, variant);
        cw_vec_free(&expected->touches);
        *expected = (trace){0};
        bool is_safe = run_launch(s->evaluator, launch, SMALL_NUMBERS, expected) &&
                       !expected->is_unsafe && !expected->is_cut_short;
        size_t count = 0;
        for (size_t i = 0; i < expected->touches.count; i++) {
            const touch each = expected->touches.items[i];
            is_safe &= is_allocated(each.in, each.offset, each.size);
            if (each.in < FIRST_CONSTANT)
                expected->touches.items[count++] = each;
        }
        expected->touches.count = count;
        if (is_safe && count && count <= LOG_CAPACITY / 2)
            return true;
    }
    return false;
}

/* ---- Running on the device ---- */

/* The result lasts until the next call. */
static const uint32_t *initial_words(const test_launch *launch, allocation in, int64_t offset) {
    static uint32_t words[WINDOW / 4];
    for (size_t i = 0; i < CW_COUNT_OF(words); i++)
        words[i] = initial_word(launch, SMALL_NUMBERS, in, offset + 4 * (int64_t)i);
    return words;
}

/* Moves the launch to the device's addresses, and writes the memory that addresses depend on. A
 * variable that the module lacks gets the address 0. */
static void prepare_memory(cw_module *module, const char *ptx, cw_buffer *windows,
                           test_launch *launch) {
    uint64_t addresses[ALLOCATIONS] = {0};
    cw_symbol *symbols[DYNAMIC_SHARED] = {NULL};
    for (allocation in = 0; in < DYNAMIC_SHARED; in++) {
        if (in < FIRST_VARIABLE) {
            addresses[in] = cw_buffer_address(windows) + (uint64_t)in * WINDOW + WINDOW / 2;
        } else if (strstr(ptx, test_variables[in].name)) {
            OK(cw_module_find_symbol(module, test_variables[in].name, &symbols[in]));
            addresses[in] = cw_symbol_copy(symbols[in], 0)->address;
        }
    }
    move_allocations(launch, addresses);
    for (allocation in = 0; in < DYNAMIC_SHARED; in++) {
        if (in == INDEX_BUFFER || in == POINTER_TABLE)
            OK(cw_buffer_write(windows, (size_t)in * WINDOW, initial_words(launch, in, -WINDOW / 2),
                               WINDOW));
        if (symbols[in])
            OK(cw_symbol_write(symbols[in], initial_words(launch, in, 0), test_variables[in].size));
        OK(cw_symbol_release(symbols[in]));
    }
}

static cw_status launch_kernel(cw_module *module, const test_launch *launch) {
    cw_value args[PARAM_COUNT];
    for (size_t i = 0; i < PARAM_COUNT; i++)
        args[i] = cw_bytes(launch->arguments[i], test_params[i].size);
    const uint32_t *grid = launch->grid;
    const uint32_t *block = launch->block;
    return cw_launch(
        CW_DESC(kernel, .module = module, .kernel = "kernel", .grid = {grid[0], grid[1], grid[2]},
                .block = {block[0], block[1], block[2]}, .shared_bytes = DYNAMIC_SHARED_BYTES,
                .args = args, .arg_count = PARAM_COUNT),
        NULL);
}

static void read_variable(cw_module *module, const char *name, void *data, size_t size) {
    cw_symbol *symbol;
    OK(cw_module_find_symbol(module, name, &symbol));
    if (size)
        OK(cw_symbol_read_at(symbol, 0, data, size));
    OK(cw_symbol_release(symbol));
}

/* An address outside all allocations is given as an offset in ALLOCATIONS. */
static touch locate(const test_launch *launch, logged_access logged) {
    for (allocation in = 0; in < FIRST_CONSTANT; in++) {
        const int64_t offset = (int64_t)(logged.address - launch->addresses[in]);
        if (launch->addresses[in] && is_allocated(in, offset, 1))
            return (touch){.offset = offset, .line = (uint32_t)logged.line, .in = (uint8_t)in};
    }
    return (touch){
        .offset = (int64_t)logged.address, .line = (uint32_t)logged.line, .in = ALLOCATIONS};
}

/* Without optimisation, since ptxas 13.0 has been seen to drop iterations of a logged loop. */
static cw_status load_unoptimized(char *ptx, cw_module **out) {
    CW_USE_DEVICE(ctx);
    CUjit_option option = CU_JIT_OPTIMIZATION_LEVEL;
    void *level = NULL;
    CUlinkState link;
    void *cubin;
    size_t size;
    CW_TRY(CW_CU(cuLinkCreate, 1, &option, &level, &link));
    CW_TRY(CW_CU(cuLinkAddData, link, CU_JIT_INPUT_PTX, ptx, strlen(ptx) + 1, "logged", 0, NULL,
                 NULL));
    CW_TRY(CW_CU(cuLinkComplete, link, &cubin, &size));
    CW_TRY(cw_module_load_memory(ctx, cubin, size, NULL, out));
    return CW_CU(cuLinkDestroy, link);
}

/* The touches have no size and no kind of access. */
static trace run_on_device(const test_kernel *kernel, test_launch launch, cw_buffer *windows) {
    char *ptx = add_logging(kernel->ptx);
    cw_module *module = NULL;
    cr_assert_eq(load_unoptimized(ptx, &module), CW_OK, "seed %u: %s", kernel->seed,
                 cw_last_error());
    free(ptx);
    prepare_memory(module, kernel->ptx, windows, &launch);
    OK(launch_kernel(module, &launch));
    cr_assert_eq(cw_context_wait(ctx), CW_OK, "seed %u: %s", kernel->seed, cw_last_error());

    static logged_access entries[LOG_CAPACITY];
    uint32_t count;
    read_variable(module, "log_count", &count, sizeof count);
    count = count < LOG_CAPACITY ? count : LOG_CAPACITY;
    read_variable(module, "log_entries", entries, count * sizeof *entries);
    OK(cw_module_release(module));

    trace seen = {0};
    for (uint32_t i = 0; i < count; i++)
        OK(cw_vec_push(&seen.touches, locate(&launch, entries[i])));
    return seen;
}

/* ---- Comparing ---- */

static int compare_touches(const void *first, const void *second) {
    const touch *a = first;
    const touch *b = second;
    if (a->line != b->line)
        return a->line < b->line ? -1 : 1;
    if (a->in != b->in)
        return a->in - b->in;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

/* Gives each touch that was seen the size and the kind of the one that it equals. */
static bool match_traces(subject *s, trace *seen, trace *expected) {
    const size_t count = expected->touches.count;
    if (seen->touches.count != count)
        return FAULT(s, "evaluator: the device made %zu accesses, not %zu", seen->touches.count,
                     count);
    qsort(seen->touches.items, count, sizeof(touch), compare_touches);
    qsort(expected->touches.items, count, sizeof(touch), compare_touches);
    for (size_t i = 0; i < count; i++) {
        touch *got = &seen->touches.items[i];
        const touch *wanted = &expected->touches.items[i];
        if (compare_touches(got, wanted) != 0)
            return FAULT(s,
                         "evaluator: the device touched allocation %u at %" PRId64
                         " on line %u, not allocation %u at %" PRId64 " on line %u",
                         got->in, got->offset, got->line, wanted->in, wanted->offset, wanted->line);
        got->size = wanted->size;
        got->access = wanted->access;
    }
    return true;
}

static bool check_seed(unsigned seed, cw_buffer *windows, tally *counts) {
    const test_kernel kernel = generate_kernel(seed);
    subject s;
    cr_assert(open_subject(&s, &kernel), "seed %u", seed);
    test_launch launch;
    trace expected = {0};
    bool holds = true;
    if (choose_launch(&s, &launch, &expected)) {
        trace seen = run_on_device(&kernel, launch, windows);
        holds = match_traces(&s, &seen, &expected) && check_trace(&s, &launch, &seen, counts);
        cw_vec_free(&seen.touches);
    }
    if (!holds)
        print_fault(&s, &launch);
    cw_vec_free(&expected.touches);
    close_subject(&s);
    free(kernel.ptx);
    return holds;
}

Test(generated_kernels, touch_on_the_device_only_what_was_inferred, .init = open_gpu_scene,
     .fini = close_scene) {
    cw_buffer *windows = new_buffer((size_t)FIRST_VARIABLE * WINDOW, 0);
    cr_assert_eq(cw_buffer_address(windows) % 256, 0);
    unsigned first;
    unsigned last;
    const bool is_usual = choose_seeds(SEEDS, &first, &last);
    tally counts = {0};
    unsigned failures = 0;
    /* The usual seeds are spread out, so that they start with idioms of every kind. */
    for (unsigned i = first; i <= last && failures < MOST_FAILURES; i++)
        failures += !check_seed(is_usual ? 7 * i : i, windows, &counts);
    cr_assert_eq(failures, 0, "%u seeds failed", failures);
    if (is_usual)
        cr_assert_geq(counts.launches, SEEDS / 2);
}

/* ---- Containment ---- */

/* Gives whether it ran. Its threads race, so only its status can be judged. */
static bool run_contained(unsigned seed, cw_buffer *windows) {
    const test_kernel kernel = generate_kernel(seed);
    subject s;
    cr_assert(open_subject(&s, &kernel), "seed %u", seed);
    test_launch launch;
    trace expected = {0};
    cw_status status = CW_E_UNSUPPORTED;
    if (choose_launch(&s, &launch, &expected)) {
        cw_module *module;
        status = cw_module_load_memory(ctx, kernel.ptx, strlen(kernel.ptx),
                                       CW_DESC(module, .flags = CW_MODULE_CONTAIN_FAULTS), &module);
        if (status == CW_OK) {
            prepare_memory(module, kernel.ptx, windows, &launch);
            status = launch_kernel(module, &launch);
        }
        cr_assert_neq(status, CW_E_FAULT, "seed %u: %s", seed, cw_last_error());
        cr_expect(status == CW_OK || status == CW_E_UNSUPPORTED, "seed %u: %s", seed,
                  cw_last_error());
        OK(cw_module_release(module));
    }
    cw_vec_free(&expected.touches);
    close_subject(&s);
    free(kernel.ptx);
    return status == CW_OK;
}

Test(generated_kernels, have_no_fault_when_contained, .init = open_gpu_scene, .fini = close_scene) {
    cw_buffer *windows = new_buffer((size_t)FIRST_VARIABLE * WINDOW, 0);
    unsigned first;
    unsigned last;
    const bool is_usual = choose_seeds(SEEDS, &first, &last);
    unsigned launches = 0;
    for (unsigned i = first; i <= last; i++)
        launches += run_contained(is_usual ? 7 * i : i, windows);
    cr_assert(!is_usual || launches >= SEEDS / 3, "only %u kernels ran", launches);
}
