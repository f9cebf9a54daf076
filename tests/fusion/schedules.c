/* The calls that show a schedule. */
#include "decisions.h"

#include <stdlib.h>
#include <unistd.h>

static cw_schedule *schedule;

static void close_schedules(void) {
    OK(cw_schedule_release(schedule));
    close_scene();
}

TestSuite(schedules, .init = open_decisions, .fini = close_schedules);

static void add_pair_and_stencil(const char *name) {
    const cw_value out = floats();
    add_pair(out, own_floats(COUNT), floats(), ALL);
    cw_kernel_desc *stencil = ELEMENTWISE("stencil", ALL, floats(), out);
    stencil->name = name;
    OK(cw_graph_add_kernel(graph, stencil, NULL));
}

static void make_schedule(uint32_t flags) {
    OK(cw_graph_get_schedule(graph, CW_DESC(exec, .flags = flags), &schedule));
}

static cw_step_info step_at(size_t index) {
    cw_step_info step = {.struct_size = sizeof step};
    OK(cw_schedule_get_step(schedule, index, &step));
    return step;
}

static void expect_counts(size_t steps, size_t fused) {
    cw_schedule_info info = {.struct_size = sizeof info};
    OK(cw_schedule_get_info(schedule, &info));
    cr_assert(info.step_count == steps && info.fused_count == fused);
}

Test(schedules, describe_each_step_after_the_graph_is_gone) {
    add_pair_and_stencil("smooth");
    make_schedule(CW_EXEC_FUSE);
    close_scene();
    expect_counts(2, 1);
    const cw_step_info fused = step_at(0), last = step_at(1);
    SAME_TEXT(fused.kind_name, "fused kernel");
    SAME_TEXT(fused.name, "scale + add_scalar");
    HOLDS(fused.ptx, ".entry cuwright_fused");
    cr_assert(fused.node_count == 2 && fused.nodes[0] == 1 && fused.nodes[1] == 2);
    cr_assert(fused.enabled && !fused.after_count && !fused.conditional);
    SAME_TEXT(last.kind_name, "kernel");
    SAME_TEXT(last.name, "smooth");
    cr_assert(!last.ptx && last.after_count == 1 && last.after[0] == 0);
    cr_assert(last.grid[0] == 20 && last.grid[1] == 1 && last.block[0] == BLOCK);
}

Test(schedules, have_a_step_for_each_kernel_without_the_flag) {
    add_pair_and_stencil(NULL);
    OK(cw_graph_get_schedule(graph, NULL, &schedule));
    expect_counts(3, 0);
    SAME_TEXT(step_at(2).explanation, "");
}

Test(schedules, may_be_empty) {
    make_schedule(CW_EXEC_FUSE);
    expect_counts(0, 0);
}

Test(schedules, refuse_wrong_arguments) {
    add_pair_and_stencil(NULL);
    FAILS(cw_graph_get_schedule(NULL, NULL, &schedule), CW_E_INVALID, "graph");
    FAILS(cw_graph_get_schedule(graph, CW_DESC(exec, .flags = 1U << 30), &schedule),
          CW_E_UNSUPPORTED, "flags");
    make_schedule(CW_EXEC_FUSE);
    cw_step_info step = {.struct_size = sizeof step};
    FAILS(cw_schedule_get_step(schedule, 2, &step), CW_E_INVALID, "no step 2", "has 2");
    FAILS(cw_schedule_write_dot(schedule, "/no/such/folder.dot"), CW_E_IO, "No such file");
}

/* The caller frees it. */
static char *draw(void) {
    char path[] = "/tmp/cuwright-XXXXXX";
    cr_assert_eq(close(mkstemp(path)), 0);
    make_schedule(CW_EXEC_FUSE);
    OK(cw_schedule_write_dot(schedule, path));
    size_t size;
    char *text = read_file(path, &size);
    cr_assert_eq(unlink(path), 0);
    return text;
}

Test(schedules, are_drawn_with_their_explanations) {
    add_pair_and_stencil("a \"quoted\" \\name");
    char *text = draw();
    HOLDS(text, "s0 [label=\"fused kernel: nodes 1 to 2\\lscale + add_scalar\\lOne kernel runs 2");
    HOLDS(text, "s1 [label=\"kernel: node 3\\la \\\"quoted\\\" \\\\name\\lNode 3 is not fused");
    HOLDS(text, "s0 -> s1;");
    free(text);
}

Test(schedules, draw_a_body_below_its_conditional) {
    cw_graph *body = new_graph();
    ADD_ELEMENTWISE(body, "stencil", ALL, floats(), floats());
    OK(ADD(if, .condition = cw_buf(new_buffer(4, 0)), .body = body));
    char *text = draw();
    HOLDS(text, "s1 -> s2 [style=dashed");
    free(text);
}
