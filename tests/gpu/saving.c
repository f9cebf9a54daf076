/* Saved jobs give the results of the graphs that they came from. CW_TEST_SEEDS=FIRST-LAST runs
 * other random graphs. */
#include "../job/save_common.h"
#include "../support/members.h"

#include <unistd.h>

static void open_in_folder(void) {
    open_gpu_members();
    enter_job_folder();
    make_save_folders();
}

TestSuite(saving, .init = open_in_folder, .fini = close_jobs);

static void check_seeds(unsigned usual_first, unsigned usual_count) {
    enum { PATIENCE_IN_SECONDS = 60 };
    cw_context_info info = {.struct_size = sizeof info};
    OK(cw_context_get_info(ctx, &info));
    if (!(info.features & CW_FEATURE_SWITCH))
        cr_skip_test("needs a driver for CUDA 12.8");
    unsigned first;
    unsigned last;
    const bool are_usual = choose_seeds(usual_count, &first, &last);
    unsigned compared = 0;
    for (unsigned seed = first; seed <= last; seed++) {
        alarm(PATIENCE_IN_SECONDS); /* a loop that gets a wrong condition may never end */
        compared += compare_saved_exec(seed + (are_usual ? usual_first : 0), true);
    }
    cr_assert(!are_usual || compared > usual_count / 2, "only %u seeds were of use", compared);
}

Test(saving, random_graphs_give_the_same_results) {
    check_seeds(0, 120);
}

Test(saving, random_graphs_with_branches_side_by_side_give_the_same_results) {
    check_seeds(FIRST_BRANCHY_SEED, 30);
}

/* The launch leaves a texture object and the addresses of a buffer and of the exec's own memory in
 * constants, and the job has to get those of its own. */
Test(saving, a_launched_exec_keeps_its_textures_structs_and_stored_addresses) {
    static const int ints[] = {5, 6, 7, 8};
    static const float texels[16] = {2.5F};
    cw_buffer *out;
    OK(cw_buffer_create(ctx, CW_DESC(buffer, .name = "out", .size = 5 * sizeof(int)), &out));
    cw_buffer *image = new_buffer(sizeof texels, 0);
    cw_buffer *source = new_buffer(sizeof ints, 0);
    OK(cw_buffer_write(image, 0, texels, sizeof texels));
    OK(cw_buffer_write(source, 0, ints, sizeof ints));
    const cw_value count = new_input(graph, "count", cw_u32(4));
    const cw_value between = graph_buffer(sizeof ints);
    const cw_value texture = NEW_TEXTURE(graph, .memory = cw_buf(image), .width = cw_u32(8),
                                         .height = cw_u32(2), .format = CW_TEXEL_F32);
    OK(ADD(constant, .module = mod, .symbol = "settings",
           .value = TRANSFER(between, cw_buf(source), count, cw_i32(10))));
    OK(ADD(kernel, .module = mod, .kernel = "move_by_constant", .grid = {1}, .block = {64}));
    add_move(graph, cw_slice(cw_buf(out), 0, sizeof ints), between, count, 100);
    OK(ADD(constant, .module = mod, .symbol = "stored_sampler",
           .value = CW_STRUCT(sampler, CW_FIELD(sampler, texture, texture),
                              CW_FIELD(sampler, out, word_of(out, 4)))));
    OK(ADD_PROBE("sample_stored", .name = "sample"));
    cw_exec *exec = instantiate(graph);
    run(exec);
    const int sampled = read_int(out, 4);
    cr_assert_neq(sampled, 0);
    OK(cw_buffer_write(out, 0, (int[5]){0}, 5 * sizeof(int)));
    OK(cw_exec_set(exec, count, cw_u32(3)));
    OK(cw_exec_save(exec, FIRST));

    cw_buffer *loaded;
    OK(cw_job_load_file(ctx, FIRST, NULL, &job));
    OK(cw_job_find_buffer(job, "out", &loaded));
    run(instantiate(cw_job_graph(job)));
    SAME_TEXT(ints_of(loaded, 4), "115 116 117 0");
    cr_assert_eq(read_int(loaded, 4), sampled);
    SAME_TEXT(ints_of(out, 5), "0 0 0 0 0");
    OK(cw_buffer_release(loaded));
    OK(cw_buffer_release(out));
}
