#include "sweep.h"

#include "capturing.h"
#include "driver/api.h"
#include "heap.h"
#include "survey.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct trouble {
    const char *name;
    heap_trouble of_heap;
    fake_trouble of_driver;
} trouble;

/* One call on one stage. */
typedef struct trial {
    cw_status status;
    const char *struck; /* the function that failed, or NULL if the call ended before it */
    fake_role role;
    bool allocated_again; /* after an allocation failed */
} trial;

static const fake_counts *counts;
static fake_trouble *driver_trouble;
static void (*reset_driver)(void);
static char foreign_context;
static size_t blocks_before;
static char place[128]; /* of the failure, for messages */

static void open_driver(void) {
    /* The pieces need 12.9, and PTX needs a driver as new as the toolkit. */
    counts = use_fake_driver(CUDA_VERSION > 12090 ? CUDA_VERSION : 12090, NULL);
    find_driver_function("cw_fake_trouble", (void *)&driver_trouble);
    find_driver_function("cw_fake_reset", (void *)&reset_driver);
    OK(cw_driver_open());
    OK(CW_CU(cuCtxPushCurrent, (CUcontext)&foreign_context));
}

static void expect_context_unchanged(void) {
    CUcontext top;
    CUcontext below;
    OK(CW_CU(cuCtxPopCurrent, &top));
    OK(CW_CU(cuCtxGetCurrent, &below));
    OK(CW_CU(cuCtxPushCurrent, top));
    cr_assert(top == (CUcontext)&foreign_context && !below, "%s: the context has changed", place);
}

/* The message must say whether a failure has invalidated the host's capture. If it has, the host
 * begins again. */
static void recover_capture(void) {
    const bool is_lost = capture_status(stage.captured) != CU_STREAM_CAPTURE_STATUS_ACTIVE;
    const bool is_told = strstr(cw_last_error(), "the capture has been invalidated") != NULL;
    cr_assert_eq(is_lost, is_told, "%s: the capture is %s: %s", place,
                 is_lost ? "invalidated" : "active", cw_last_error());
    if (is_lost) {
        discard_capture(stage.captured);
        begin_capture(stage.captured);
    }
}

/* The driver stays in trouble. Vectors have always moved in the references, so here they need to
 * only while the call handles the failure. */
static trial begin_trial(scenario s, trouble t, size_t nth) {
    vectors_may_stay = true;
    blocks_before = live_blocks;
    open_stage();
    s.prepare();
    const size_t owners = mark_owners();
    cw_error_set("no message");
    shortage = t.of_heap;
    *driver_trouble = t.of_driver;
    *(t.of_driver.error ? &driver_trouble->countdown : &shortage.countdown) = nth;

    vectors_may_stay = !t.of_driver.error;
    const cw_status status = s.call();
    vectors_may_stay = true;
    const trial result = {status, shortage.struck ? shortage.struck : driver_trouble->struck,
                          driver_trouble->role, shortage.went_on};
    shortage = (heap_trouble){0};
    driver_trouble->countdown = 0;
    (void)snprintf(place, sizeof place, "%s %zu (%s)", t.name, nth,
                   result.struck ? result.struck : "none");
    cr_assert(result.struck || status == CW_OK, "%s: %s", place, cw_last_error());
    if (status != CW_OK)
        disown_since(owners);
    if (status != CW_OK && stage.captured && !t.of_driver.lasts)
        recover_capture();
    return result;
}

/* With no context, a destructor cannot give anything back to the driver. */
static void end_trial(bool had_context) {
    if (stage.captured)
        discard_capture(stage.captured);
    close_stage();
    *driver_trouble = (fake_trouble){0};
    cw_cuda.fault = CUDA_SUCCESS;
    expect_context_unchanged();
    cr_assert_eq(live_blocks, blocks_before, "%s: %zd blocks are left", place,
                 (ssize_t)(live_blocks - blocks_before));
    cr_assert(!had_context || !counts->objects, "%s: %zu objects are left", place, counts->objects);
    cr_assert_eq(counts->retains, 0, "%s: the primary context is left", place);
    reset_driver();
}

static void expect_failure(trial t, cw_status status, const char *cause) {
    cr_assert(t.status == status && strstr(cw_last_error(), cause), "%s: %s: %s", place,
              cw_status_name(t.status), cw_last_error());
}

static void report(const char *name, size_t count, size_t survived) {
    if (getenv("CW_TEST_COUNTS"))
        cr_log_warn("%s: %s: %zu tried, %zu got over", criterion_current_test->name, name, count,
                    survived);
}

/* ---- Failures that pass ---- */

/* What surveys show if the call is not made, and if it succeeds. */
static survey unchanged;
static survey changed;
static survey changed_and_reloaded;

static void take_reference(scenario s, bool calls, bool reloads, survey *out) {
    (void)snprintf(place, sizeof place, "with no failure");
    blocks_before = live_blocks;
    open_stage();
    s.prepare();
    allocations.count = 0;
    allocations.on = true;
    if (calls)
        OK(s.call());
    allocations.on = false;
    take_survey(reloads, out);
    end_trial(true);
}

static void expect_same(const survey *got, const survey *wanted, const char *when) {
    size_t line = 0;
    for (size_t i = 0; got->text[i] == wanted->text[i]; i++) {
        if (!got->text[i])
            return;
        if (got->text[i] == '\n')
            line = i + 1;
    }
    cr_assert_fail("%s, %s:\n%.*s\nand not\n%.*s", place, when,
                   (int)strcspn(got->text + line, "\n"), got->text + line,
                   (int)strcspn(wanted->text + line, "\n"), wanted->text + line);
}

static void expect_survey(bool reloads, const survey *wanted, const char *when) {
    static survey got;
    take_survey(reloads, &got);
    expect_same(&got, wanted, when);
}

/* A failed wait cannot take back the work that it was for. False if that is what happened. */
static bool expect_no_change(trial t) {
    static survey got;
    take_survey(true, &got);
    if (t.role == FAKE_WAITS && strcmp(got.text, unchanged.text) != 0) {
        expect_same(&got, &changed_and_reloaded, "after the wait");
        return false;
    }
    expect_same(&got, &unchanged, "after the failure");
    return true;
}

/* These order work or shape a launch, which no survey shows. */
static bool is_indispensable(const char *function) {
    static const char *const all[] = {"cuFuncSetAttribute", "cuGraphKernelNodeSetAttribute",
                                      "cuStreamWaitEvent"};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        if (strcmp(function, all[i]) == 0)
            return true;
    return false;
}

/* Trying every allocation takes time in proportion to the square of their number. Of those with
 * the same call stack, it is enough to try the first few and the last. */
static bool is_repeat(size_t nth) {
    enum { FIRST_FEW = 3 };
    size_t before = 0;
    size_t after = 0;
    for (size_t i = 1; nth <= allocations.count && i <= allocations.count; i++) {
        const bool same = allocations.stacks[i - 1] == allocations.stacks[nth - 1];
        before += same && i < nth;
        after += same && i > nth;
    }
    return before >= FIRST_FEW && after && !getenv("CW_TEST_EVERY_ALLOCATION");
}

static void end_survived_trial(trial t) {
    expect_survey(false, &changed, "after getting over it");
    end_trial(t.role != FAKE_SWITCHES);
    cr_assert(!t.struck || !is_indispensable(t.struck), "%s: the failure went untold", place);
}

static trial survey_at(scenario s, trouble t, size_t nth) {
    const trial tried = begin_trial(s, t, nth);
    if (tried.status == CW_OK) {
        end_survived_trial(tried);
        return tried;
    }
    expect_failure(tried, CW_E_NO_MEMORY, t.of_driver.error ? "fake driver" : "host memory");
    (void)expect_no_change(tried);
    end_trial(true);
    return tried;
}

/* If the call allocated no more, a shortage that lasts would only repeat the first trial. */
static trial fail_at(scenario s, trouble t, size_t nth) {
    const trial tried = survey_at(s, t, nth);
    if (tried.allocated_again)
        survey_at(s, (trouble){"every allocation from", .of_heap.lasts = true}, nth);
    return tried;
}

/* Only a survey shows whether a failed wait left its work done, and that uses up the stage. */
static trial retry_at(scenario s, trouble t, size_t nth) {
    trial tried = begin_trial(s, t, nth);
    if (tried.status != CW_OK && tried.role == FAKE_WAITS) {
        const bool can_retry = expect_no_change(tried);
        end_trial(true);
        if (!can_retry)
            return tried;
        tried = begin_trial(s, t, nth);
    }
    if (tried.status == CW_OK) {
        end_survived_trial(tried);
        return tried;
    }
    cr_assert_eq(s.call(), CW_OK, "%s, trying again: %s", place, cw_last_error());
    expect_survey(false, &changed, "after trying again");
    end_trial(true);
    return tried;
}

typedef trial trial_runner(scenario s, trouble t, size_t nth);

static size_t fail_each(scenario s, trouble t, trial_runner *run_trial) {
    size_t count = 0;
    size_t survived = 0;
    for (size_t nth = 1;; nth++) {
        if (!t.of_driver.error && is_repeat(nth))
            continue;
        const trial tried = run_trial(s, t, nth);
        if (!tried.struck) {
            report(t.name, count, survived);
            return count;
        }
        count++;
        survived += tried.status == CW_OK;
    }
}

static void sweep(scenario s, trial_runner *run_trial) {
    open_driver();
    take_reference(s, false, true, &unchanged);
    take_reference(s, true, false, &changed);
    take_reference(s, true, true, &changed_and_reloaded);
    const size_t count =
        fail_each(s, (trouble){"allocation", .of_heap.lasts = false}, run_trial) +
        fail_each(s, (trouble){"driver call", .of_driver.error = CUDA_ERROR_OUT_OF_MEMORY},
                  run_trial);
    cr_assert_gt(count, 0, "the call has nothing that can fail");
}

void sweep_failures(scenario s) {
    sweep(s, fail_at);
}

void sweep_retries(scenario s) {
    sweep(s, retry_at);
}

/* ---- Faults, which last ---- */

#define FAULTS(call)                                                                  \
    cr_assert((call) == CW_E_FAULT && strstr(cw_last_error(), "device code crashed"), \
              "%s: then %s does not tell of the fault", place, #call)

static void expect_the_device_to_be_lost(void) {
    cw_context *context;
    cw_stream *stream;
    cw_event *event;
    cw_buffer *buffer;
    cw_module *module;
    cw_exec *exec;
    int word = 0;
    FAULTS(cw_context_wait(ctx));
    FAULTS(cw_context_measure_clock(ctx, &(double){0}));
    FAULTS(cw_context_create(NULL, &context));
    FAULTS(cw_stream_create(ctx, NULL, &stream));
    FAULTS(cw_stream_borrow(ctx, NULL, &stream));
    FAULTS(cw_stream_wait(stage.stream));
    FAULTS(cw_stream_wait_event(stage.stream, stage.event));
    FAULTS(cw_event_create(ctx, NULL, &event));
    FAULTS(cw_event_record(stage.event, NULL));
    FAULTS(cw_event_wait(stage.event));
    FAULTS(cw_event_poll(stage.event, &stage.done));
    FAULTS(cw_event_elapsed(stage.event, stage.event, &(double){0}));
    FAULTS(cw_buffer_create(ctx, CW_DESC(buffer, .size = 1), &buffer));
    FAULTS(cw_buffer_borrow(
        ctx, CW_DESC(foreign, .address = cw_buffer_address(stage.results), .size = 1), &buffer));
    FAULTS(cw_buffer_write(stage.results, 0, &word, sizeof word));
    FAULTS(cw_buffer_read(stage.results, 0, &word, sizeof word));
    FAULTS(cw_buffer_write(stage.pinned, 0, &word, sizeof word));
    FAULTS(cw_buffer_read(stage.pinned, 0, &word, sizeof word));
    FAULTS(cw_module_load_file(ctx, built("modules/fill.cubin"), NULL, &module));
    FAULTS(cw_module_reload(mod, NULL));
    FAULTS(cw_symbol_write(stage.first, &word, sizeof word));
    FAULTS(cw_symbol_read(stage.first, &word, sizeof word));
    FAULTS(cw_graph_instantiate(graph, NULL, &exec));
    FAULTS(cw_launch(PROBE("count", ONE_THREAD), NULL));
    if (!stage.made.exec)
        return;
    FAULTS(cw_exec_launch(stage.made.exec, NULL, NULL));
    FAULTS(cw_exec_wait(stage.made.exec, 0));
    FAULTS(cw_exec_profile(stage.made.exec, NULL, &(cw_profile *){NULL}));
    FAULTS(cw_exec_time(stage.made.exec, NULL, NULL, &(double){0}));
    FAULTS(cw_exec_poll(stage.made.exec, 0, &stage.done));
}

/* The fault may strike once the work is queued, in a call that the library can do without. Then it
 * also gets over any other failure there, and sweep_failures has checked the result. */
static void expect_dispensable(scenario s, trouble t, size_t nth) {
    t.of_driver.error = CUDA_ERROR_OUT_OF_MEMORY;
    t.of_driver.lasts = false;
    cr_assert_eq(begin_trial(s, t, nth).status, CW_OK, "%s: the fault went untold", place);
    end_trial(false);
}

static void fault_at_each(scenario s, const char *name, bool spares_switches) {
    const trouble t = {name, .of_driver = {.error = CUDA_ERROR_ILLEGAL_ADDRESS,
                                           .lasts = true,
                                           .spares_switches = spares_switches}};
    size_t survived = 0;
    for (size_t nth = 1;; nth++) {
        const trial tried = begin_trial(s, t, nth);
        if (!tried.struck) {
            end_trial(true);
            report(name, nth - 1, survived);
            return;
        }
        if (tried.status != CW_OK)
            expect_failure(tried, CW_E_FAULT, "device code crashed");
        expect_the_device_to_be_lost();
        end_trial(spares_switches);
        if (tried.status == CW_OK) {
            expect_dispensable(s, t, nth);
            survived++;
        }
    }
}

void sweep_faults(scenario s) {
    open_driver();
    fault_at_each(s, "a fault at driver call", true);
    fault_at_each(s, "a fault that takes the context at driver call", false);
}
