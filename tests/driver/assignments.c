/* Setting several inputs at once, the owners of their values, and retaining objects. The fake
 * driver has always finished, so tests/gpu/assignments.c shows that an owner outlasts a launch. */
#include "capturing.h"
#include "driver/api.h"

#include <unistd.h>

static cw_buffer *words;
static cw_value place, number;

static void open_store(void) {
    use_fake_driver(12000, NULL);
    open_fake_scene();
    words = new_buffer(64, 0);
    place = new_input(graph, "place", word_of(words, 0));
    number = new_input(graph, "number", cw_bytes(&(int){1}, sizeof(int)));
    OK(ADD_PROBE("store", CW_ARGS(place, number)));
}

TestSuite(assignments, .init = open_store, .fini = close_scene);

static void count_call(void *count) {
    ++*(int *)count;
}

static cw_assignment owned_word(size_t index, int *freed) {
    return (cw_assignment){.input = place,
                           .value = cw_device(cw_buffer_address(words) + 4 * index, 4),
                           .user = freed,
                           .destroy = count_call};
}

#define NUMBER(n) \
    { .input = number, .value = cw_bytes(&(int){n}, sizeof(int)) }

Test(assignments, the_values_of_a_launch_stay_for_the_next) {
    cw_exec *exec = instantiate(graph);
    const cw_assignment both[] = {{.input = place, .value = word_of(words, 1)}, NUMBER(7)};
    OK(cw_exec_set_and_launch(exec, both, 2, NULL, NULL));
    OK(cw_exec_set(exec, place, word_of(words, 2)));
    OK(cw_exec_set_and_launch(exec, NULL, 0, NULL, NULL));
    SAME_TEXT(ints_of(words, 3), "0 7 7");
}

Test(assignments, a_refused_value_or_launch_changes_nothing) {
    cw_exec *exec = instantiate(graph);
    OK(cw_exec_set(exec, number, cw_bytes(&(int){2}, sizeof(int))));
    int freed = 0;
    cw_assignment list[20];
    const cw_assignment seven = NUMBER(7);
    for (size_t i = 0; i < 19; i++)
        list[i] = i % 2 ? owned_word(1, &freed) : seven;

    list[19] = (cw_assignment){.input = place, .value = cw_f32(0)};
    FAILS(cw_exec_set_all(exec, list, 20), CW_E_MISMATCH, "input 'place'");
    list[19].value = cw_unset();
    cw_ticket ticket = 0;
    FAILS(cw_exec_set_and_launch(exec, list, 20, NULL, &ticket), CW_E_INVALID, "no value yet");
    FAILS(cw_exec_set_all(exec, NULL, 1), CW_E_INVALID, "NULL");
    run(exec);
    SAME_TEXT(ints_of(words, 2), "2 0");
    FAILS(cw_exec_set_and_launch(NULL, list, 20, NULL, NULL), CW_E_INVALID, "NULL");
    cr_assert(freed == 3 * 9 && !ticket);
}

Test(assignments, an_owner_goes_once_it_is_replaced_and_its_launches_are_done) {
    cw_exec *exec;
    OK(cw_graph_instantiate(graph, NULL, &exec));
    int freed[3] = {0};
    const cw_assignment list[] = {owned_word(0, &freed[0]), owned_word(1, &freed[1]),
                                  owned_word(2, &freed[2])};
    OK(cw_exec_set_all(exec, &list[0], 1));
    OK(cw_exec_set_and_launch(exec, &list[1], 1, NULL, NULL));
    cr_assert_eq(freed[0], 1, "no launch saw it");
    OK(cw_exec_set(exec, place, cw_unset()));
    cr_assert_eq(freed[1], 0);
    OK(cw_exec_set_and_launch(exec, &list[2], 1, NULL, NULL));
    OK(cw_exec_wait(exec, 0));
    cr_assert(freed[1] == 1 && freed[2] == 0);
    OK(cw_exec_release(exec));
    cr_assert(freed[0] == 1 && freed[1] == 1 && freed[2] == 1);
}

Test(assignments, a_value_that_is_set_again_keeps_its_owner) {
    cw_exec *exec;
    OK(cw_graph_instantiate(graph, NULL, &exec));
    int freed = 0;
    const cw_assignment word = owned_word(1, &freed);
    OK(cw_exec_set_all(exec, &word, 1));
    OK(cw_exec_set(exec, place, word.value));
    run(exec);
    OK(cw_exec_set(exec, place, cw_out(word.value)));
    run(exec);
    cr_assert_eq(freed, 0, "the input still has the memory");
    OK(cw_exec_set(exec, place, word_of(words, 2)));
    run(exec);
    cr_assert_eq(freed, 1);
    OK(cw_exec_release(exec));
}

static void make_a_failing_call(void *count) {
    *(int *)count += cw_context_wait(NULL) == CW_E_INVALID;
}

Test(assignments, the_destroy_of_a_refused_value_leaves_the_message_alone) {
    cw_exec *exec = instantiate(graph);
    int calls = 0;
    const cw_assignment wrong = {
        .input = place, .value = cw_f32(0), .user = &calls, .destroy = make_a_failing_call};
    FAILS(cw_exec_set_all(exec, &wrong, 1), CW_E_MISMATCH, "input 'place'");
    FAILS(cw_exec_set_and_launch(exec, &wrong, 1, NULL, NULL), CW_E_MISMATCH, "input 'place'");
    cr_assert_eq(calls, 2);
}

/* The fake driver says at first that an event is not ready, so some are left for the next poll. */
Test(assignments, owners_do_not_pile_up_without_a_wait) {
    cw_exec *exec;
    OK(cw_graph_instantiate(graph, NULL, &exec));
    int freed = 0;
    for (int i = 0; i < 200; i++) {
        const cw_assignment word = owned_word((size_t)i / 3 % 2, &freed);
        OK(cw_exec_set_and_launch(exec, &word, 1, NULL, NULL));
        cr_assert(freed <= i && i - freed <= 40, "%d of %d", freed, i);
    }
    OK(cw_exec_release(exec));
    cr_assert_eq(freed, 200);
}

Test(assignments, a_wait_frees_the_owners_of_launches_on_every_stream) {
    cw_exec *exec;
    OK(cw_graph_instantiate(graph, NULL, &exec));
    cw_stream *const streams[] = {new_stream(), new_stream(), new_stream()};
    int freed = 0;
    for (size_t i = 0; i < 300; i++) {
        const cw_assignment word = owned_word(i % 2, &freed);
        OK(cw_exec_set_and_launch(exec, &word, 1, streams[i % 3], NULL));
    }
    OK(cw_exec_wait(exec, 0));
    cr_assert_eq(freed, 299);
    OK(cw_exec_release(exec));
}

Test(assignments, a_captured_graph_keeps_the_owners_of_values_and_of_graphs) {
    int freed[2] = {0};
    cw_graph *inner;
    OK(cw_graph_create(ctx, CW_DESC(graph, .destroy = count_call, .user = &freed[0]), &inner));
    OK(ADD_TO(inner, fill, .to = word_of(words, 5)));
    cw_graph *outer;
    OK(cw_graph_create(ctx, NULL, &outer));
    place = new_input(outer, "place", cw_unset());
    OK(ADD_TO(outer, fill, .to = place));
    OK(ADD_TO(outer, subgraph, .graph = inner));
    OK(cw_graph_release(inner));
    cw_exec *exec;
    OK(cw_graph_instantiate(outer, NULL, &exec));
    OK(cw_graph_release(outer));

    OK(CW_CU(cuCtxPushCurrent, ctx->handle));
    cw_stream *stream = new_stream();
    begin_capture(stream);
    const cw_assignment word = owned_word(1, &freed[1]);
    OK(cw_exec_set_and_launch(exec, &word, 1, stream, NULL));
    CUgraph captured = end_capture(stream);
    OK(cw_exec_release(exec));
    OK(cw_context_wait(ctx));
    cr_assert(!freed[0] && !freed[1]);
    destroy_captured(captured);
    for (int i = 0; i < 5000 && !freed[0]; i++) {
        usleep(1000);
        OK(cw_context_wait(ctx));
    }
    cr_assert(freed[0] == 1 && freed[1] == 1);
}

Test(assignments, a_retained_object_outlasts_one_release) {
    cw_stream *stream = new_stream();
    cr_assert_eq(cw_stream_retain(stream), stream);
    OK(cw_stream_release(stream));
    cw_exec *exec;
    OK(cw_graph_instantiate(graph, NULL, &exec));
    cr_assert_eq(cw_exec_retain(exec), exec);
    OK(cw_exec_release(exec));
    OK(cw_exec_launch(exec, stream, NULL));
    OK(cw_exec_release(exec));
    cr_assert_eq(read_int(words, 0), 1);
    cr_assert(!cw_exec_retain(NULL) && !cw_stream_retain(NULL));
}
