/* Profiled and timed launches. The kernels spin on the device's clock, so the least that each takes
 * is known. */
#include "../support/scene.h"

static cw_profile *profile;
static cw_profile_info info = {.struct_size = sizeof info};

static void open_strays(void) {
    open_gpu_scene();
    mod = load_module("strays.fatbin");
}

static void close_all(void) {
    OK(cw_profile_release(profile));
    close_scene();
}

TestSuite(profiled, .init = open_strays, .fini = close_all);

static void add_spin(cw_graph *owner, const char *name, cw_value memory, uint32_t nanoseconds) {
    OK(ADD_TO(owner, kernel, .name = name, .module = mod, .kernel = "spin", ONE_THREAD,
              .flags = CW_KERNEL_NO_GLOBALS, CW_ARGS(memory, cw_u32(nanoseconds))));
}

static void take_profile(cw_exec *exec) {
    OK(cw_profile_release(profile));
    OK(cw_exec_profile(exec, NULL, &profile));
    OK(cw_profile_get_info(profile, &info));
}

static cw_span_info span_at(size_t index) {
    cw_span_info span = {.struct_size = sizeof span};
    OK(cw_profile_get_span(profile, index, &span));
    return span;
}

Test(profiled, each_node_that_ran_has_its_time) {
    const cw_value a = cw_inout(graph_buffer(4)); /* which the kernel does not touch */
    OK(ADD(constant, .module = mod, .symbol = "length", .value = cw_u64(1)));
    add_spin(graph, "long", a, 300000);
    OK(ADD(fill, .to = a, .enabled = cw_u32(0)));
    OK(ADD(fill, .to = a));
    add_spin(graph, NULL, a, 100000);
    take_profile(instantiate(graph));

    cr_assert(info.span_count == 3 && info.lost_count == 0);
    const cw_span_info spans[] = {span_at(0), span_at(1), span_at(2)};
    cr_assert(spans[0].node == 2 && spans[1].node == 4 && spans[2].node == 5);
    SAME_TEXT(spans[0].name, "long");
    SAME_TEXT(spans[1].kind_name, "fill");
    SAME_TEXT(spans[2].name, "spin");
    cr_assert(spans[0].start == 0 && spans[0].end >= 300e-6 && spans[0].end <= spans[1].start);
    cr_assert(spans[2].end - spans[2].start >= 100e-6 && spans[2].end == info.seconds);
    cr_log_info("a spin of 100 us took %.2f", 1e6 * (spans[2].end - spans[2].start));
}

Test(profiled, it_is_one_launch_among_the_others) {
    cw_buffer *word = new_buffer(4, 0);
    mod = load_module("probes.fatbin");
    const cw_value amount = new_input(graph, "amount", cw_i32(1));
    add_increment(graph, cw_buf(word), amount);
    cw_exec *exec = instantiate(graph);
    OK(cw_exec_launch(exec, NULL, NULL));
    OK(cw_exec_set(exec, amount, cw_i32(10)));
    take_profile(exec);
    take_profile(exec);
    OK(cw_exec_set(exec, amount, cw_i32(100)));
    run(exec);
    cr_assert_eq(read_int(word, 0), 121);
}

Test(profiled, a_loop_gives_a_span_for_each_iteration_until_room_runs_out) {
    cw_graph *body = new_graph();
    add_spin(body, "pass", cw_null(), 0);
    const cw_value limit = new_input(graph, "limit", cw_u32(5));
    OK(ADD(while, .body = body, .max_iterations = limit));
    cw_exec *exec = instantiate(graph);
    take_profile(exec);
    cr_assert(info.span_count == 6 && span_at(0).node == 1 && span_at(0).end == info.seconds);
    for (size_t i = 2; i < 6; i++)
        cr_assert(span_at(i).node == 2 && span_at(i).start >= span_at(i - 1).end);

    OK(cw_exec_set(exec, limit, cw_u32(263000)));
    take_profile(exec);
    cr_assert(info.span_count == 1 + 262144 && info.lost_count == 263000 - 262144);
    cr_assert(span_at(0).node == 1 && span_at(0).end == info.seconds);
}

/* ---- Timed launches ---- */

#ifndef OLD_HEADER
TestSuite(timed, .init = open_strays, .fini = close_scene);

/* Another process can interrupt the two bare timestamps, which makes one sample too short. */
static double longest_time(cw_exec *exec, uint32_t flags) {
    double longest = 0;
    for (int i = 0; i < 5; i++) {
        double seconds = -1;
        OK(cw_exec_time(exec, NULL, CW_DESC(time, .flags = flags), &seconds));
        cr_assert_geq(seconds, 0);
        longest = seconds > longest ? seconds : longest;
    }
    return longest;
}

Test(timed, the_time_covers_every_branch_and_every_iteration) {
    cr_log_info("an empty graph took %.2f us", 1e6 * longest_time(instantiate(graph), 0));
    add_spin(graph, NULL, cw_inout(graph_buffer(4)), 200000);
    add_spin(graph, NULL, cw_inout(graph_buffer(4)), 0);
    cr_assert_geq(longest_time(instantiate(graph), CW_TIME_COLD), 195e-6);

    cw_graph *body = new_graph();
    add_spin(body, NULL, cw_null(), 100000);
    OK(ADD(while, .body = body, .max_iterations = cw_u32(4)));
    cr_assert_geq(longest_time(instantiate(graph), 0), 595e-6);
}

static void count_call(void *user, const cw_value *args) {
    (void)args;
    ++*(int *)user;
}

Test(timed, each_sample_is_one_launch_and_all_share_one_cugraph) {
    int calls = 0;
    cw_buffer *word = new_buffer(4, 0);
    cw_value room;
    mod = load_module("probes.fatbin");
    const cw_value amount = new_input(graph, "amount", cw_i32(1));
    OK(cw_graph_add_alloc(graph, CW_DESC(alloc, .size = 4), &room, NULL));
    OK(ADD(copy, .to = room, .from = cw_buf(word)));
    add_increment(graph, room, amount);
    OK(ADD(copy, .to = cw_buf(word), .from = room));
    OK(ADD(free, .memory = room));
    OK(ADD(host, .callback = count_call, .user = &calls));
    cw_exec *exec = instantiate(graph);
    count_builds();
    (void)longest_time(exec, 0);
    OK(cw_exec_set(exec, amount, cw_i32(10)));
    (void)longest_time(exec, CW_TIME_COLD);
    cr_assert_eq(builds, 1);
    run(exec);
    cr_assert(read_int(word, 0) == 65 && calls == 11);
}

Test(timed, the_clock_and_the_cache_are_those_of_a_gpu) {
    cw_context_info device = {.struct_size = sizeof device};
    double hertz = 0;
    OK(cw_context_get_info(ctx, &device));
    OK(cw_context_measure_clock(ctx, &hertz));
    cr_assert(hertz > 1e7 && hertz < 1e10, "%g Hz", hertz);
    cr_assert(device.l2_size >= 64 << 10 && device.l2_size < device.memory_size);
    cr_log_info("%.0f MHz, %zu KiB", hertz / 1e6, device.l2_size >> 10);
}
#endif
