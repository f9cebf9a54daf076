/* Constants that have no value, and the values that the others give to a kernel's addresses. */
#include "common.h"

TestSuite(constants, .init = open_planned_mistakes, .fini = close_mistakes);

#define AFFINE_IN(owner, count) \
    KERNEL_IN(owner, "affine", 1, CW_ARGS(out_buffer, in_buffer, cw_u32(count)))
#define AFFINE(count) AFFINE_IN(graph, count)
#define CLAMP_IN(owner) KERNEL_IN(owner, "clamp_to_length", 512, CW_ARGS(out_buffer))
#define CLAMP() CLAMP_IN(graph)

Test(constants, one_that_nothing_writes_is_named_once) {
    AFFINE(1);
    AFFINE(1);
    FINDS_WARNING("node 1 (kernel affine) reads variable 'gain', which nothing has written, and so "
                  "gets zeros. Write it first");
    AFFINE(0);
    FINDS_NOTHING();
}

Test(constants, one_that_is_read_only_if_memory_says_so) {
    KERNEL("amplify_positive", 32, CW_ARGS(out_buffer, cw_u32(20)));
    FINDS_WARNING("node 1 (kernel amplify_positive) may read variable 'gain', which nothing has");
    KERNEL("amplify_positive", 32, CW_ARGS(out_buffer, cw_u32(0)));
    FINDS_NOTHING();
}

Test(constants, one_that_is_written_too_late) {
    AFFINE(1);
    CONSTANT("gain", cw_f32(2));
    FINDS_WARNING("node 1 (kernel affine) reads variable 'gain' before node 2 (constant gain) "
                  "writes it, and so gets zeros in the first launch. Add that node before");
    AFFINE(1);
    OK(ADD(copy, .to = cw_var(symbol_of(mod, "gain")), .from = cw_slice(in_buffer, 0, 4)));
    FINDS_WARNING("before node 2 (copy) writes it");
}

Test(constants, any_earlier_writer_counts) {
    CONSTANT("gain", cw_f32(0));
    AFFINE(1);
    FINDS_NOTHING();
    OK(ADD(copy, .to = cw_var(symbol_of(mod, "gain")), .from = cw_slice(in_buffer, 0, 4)));
    AFFINE(1);
    FINDS_NOTHING();

    cw_graph *body = new_graph();
    AFFINE_IN(body, 1);
    CONSTANT_IN(body, "gain", cw_f32(2));
    OK(ADD(while, .body = body, .max_iterations = cw_u32(2)));
    FINDS_NOTHING();
}

Test(constants, with_no_gpu_another_graph_may_be_launched_first) {
    CONSTANT_IN(new_graph(), "gain", cw_f32(2));
    CONSTANT_IN(new_graph(), "limit", cw_u32(99));
    AFFINE(1);
    KERNEL("clamp_to_limit", 512, CW_ARGS(out_buffer));
    FINDS_NOTHING();
}

Test(constants, a_copy_that_was_left_out) {
    const char *files[] = {built("modules/physics_setup.fatbin"),
                           built("modules/physics_step.fatbin")};
    OK(cw_module_load_files(ctx, files, 2, NULL, &mod));
    CONSTANT("dt@0", cw_f64(1));
    KERNEL("step", 1, CW_ARGS(out_buffer));
    OK(cw_graph_check(graph, NULL));
    HOLDS(warnings, "reads variable 'dt', which nothing has written, and so gets zeros. Another "
                    "copy of it is written; to write every copy, put @* after its name.");
    OK(cw_module_release(mod));
}

Test(constants, a_length_that_is_one_too_many) {
    CONSTANT("length", cw_u32(100));
    CLAMP();
    FINDS_MISTAKE("node 2 (kernel clamp_to_length) writes 4 bytes past the end of buffer 'out', "
                  "which has 400 bytes, through .args[0]: thread (511,0,0) of block (0,0,0)");
    CONSTANT("length", cw_u32(99));
    CLAMP();
    FINDS_NOTHING();
}

Test(constants, an_initial_or_a_fixed_value_counts) {
    KERNEL("clamp_to_limit", 512, CW_ARGS(out_buffer));
    FINDS_MISTAKE("4 bytes past the end");
    OK(cw_module_load_file(ctx, built("modules/mistakes.ptx"),
                           CW_DESC(module, CW_FIXED({"length", cw_u32(101)})), &mod));
    CLAMP();
    FINDS_MISTAKE("8 bytes past the end");
    OK(cw_module_release(mod));
}

Test(constants, the_latest_write_that_runs_counts) {
    CONSTANT("length", cw_u32(100));
    CONSTANT("length", cw_u32(99));
    CLAMP();
    CONSTANT("length", cw_u32(100));
    FINDS_NOTHING();
    CONSTANT("length", cw_u32(100));
    CONSTANT("length", cw_u32(99), .enabled = new_input(graph, "on", cw_u8(0)));
    CLAMP();
    FINDS_MISTAKE("4 bytes past the end");
}

Test(constants, a_value_that_the_device_may_change_is_unknown) {
    const cw_value length = cw_var(symbol_of(mod, "length"));
    CONSTANT("length", cw_u32(100));
    OK(ADD(copy, .to = length, .from = cw_slice(in_buffer, 0, 4)));
    CLAMP();
    FINDS_NOTHING();

    CONSTANT("length", cw_u32(100));
    KERNEL("slow_set", 1, CW_ARGS(length, cw_f32(0)));
    CLAMP();
    FINDS_NOTHING();

    cw_graph *body = new_graph();
    CONSTANT_IN(body, "length", cw_u32(99));
    CONSTANT("length", cw_u32(100));
    OK(ADD(if, .condition = cw_slice(in_buffer, 0, 4), .body = body));
    CLAMP();
    FINDS_NOTHING();

    CONSTANT("length", cw_u32(100));
    CONSTANT("length", cw_u8(99), .size = 1);
    CLAMP();
    FINDS_NOTHING();
}

Test(constants, a_value_is_found_behind_writes_to_other_bytes_unless_they_are_many) {
    for (int others = 10; others <= 1000; others *= 100) {
        CONSTANT("extent", cw_u32(100), .offset = 4, .size = 4);
        for (int i = 0; i < others; i++)
            CONSTANT("extent", cw_u32(0), .size = 4);
        KERNEL("clamp_to_height", 512, CW_ARGS(out_buffer));
        if (others == 10)
            FINDS_MISTAKE("4 bytes past the end");
        else
            FINDS_NOTHING();
    }
}

Test(constants, a_write_in_the_same_body_counts) {
    cw_graph *body = new_graph();
    CONSTANT_IN(body, "length", cw_u32(100));
    CLAMP_IN(body);
    OK(ADD(if, .condition = cw_slice(in_buffer, 0, 4), .body = body));
    FINDS_WARNING("if its body runs, writes 4 bytes past the end");
}

Test(constants, a_pointer_that_a_node_stores) {
    CONSTANT("target", out_buffer);
    KERNEL("fill_target", 101, );
    FINDS_MISTAKE("writes 4 bytes past the end of buffer 'out'", "through variable 'target'");
    CONSTANT("target", cw_in(out_buffer));
    KERNEL("fill_target", 100, );
    FINDS_MISTAKE("writes buffer 'out', through variable 'target', which is given as cw_in");
    CONSTANT("target", out_buffer);
    KERNEL("fill_target", 100, );
    FINDS_NOTHING();
}
