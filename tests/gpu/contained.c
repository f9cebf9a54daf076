#include "contained.h"
#include "../support/random.h"

#include <inttypes.h>
#include <stdio.h>

cw_buffer *arena;
arena_contents initial_contents;

/* The timeout ends a kernel whose blocks wait for ever at a grid's barrier. */
TestSuite(contained, .init = open_arena, .fini = close_scene, .timeout = 90);

/* Each word of `in` is an ordinary number as a float, as half of a double and as two halves. */
void open_arena(void) {
    open_gpu_scene();
    arena = new_buffer(ARENA_BYTES, 0);
    memset(&initial_contents, UNTOUCHED & 0xff, sizeof initial_contents);
    for (size_t i = 0; i < WORDS; i++)
        initial_contents.in[i] = 0x3f803c00 | (random_below(1U << 23) & 0x007f03ff);
    reset_arena();
}

void reset_arena(void) {
    OK(cw_buffer_write(arena, 0, &initial_contents, ARENA_BYTES));
}

arena_contents read_arena(void) {
    arena_contents contents;
    OK(cw_buffer_read(arena, 0, &contents, ARENA_BYTES));
    return contents;
}

static cw_module *load_with_flags(const char *file, uint32_t flags) {
    char path[64];
    (void)snprintf(path, sizeof path, "contained/%s", file);
    return load_module_with(path, CW_DESC(module, .flags = flags));
}

cw_module *load_contained(const char *file) {
    return load_with_flags(file, CW_MODULE_CONTAIN_FAULTS);
}

cw_module *load_uncontained(const char *file) {
    return load_with_flags(file, 0);
}

cw_status launch_and_wait(cw_exec *exec) {
    cw_ticket ticket;
    OK(cw_exec_launch(exec, NULL, &ticket));
    return cw_exec_wait(exec, ticket);
}

void expect_fault(cw_status status, const expected_fault *wanted, const char *label) {
    char message[2048];
    (void)snprintf(message, sizeof message, "%s", status == CW_OK ? "" : cw_last_error());
    cr_assert_neq(status, CW_E_FAULT, "%s: CUDA was lost: %s", label, message);
    cr_expect_eq(status, CW_E_CONTAINED_FAULT, "%s: %s %s", label, cw_status_name(status), message);
    if (status != CW_E_CONTAINED_FAULT)
        return;

    cw_fault_info got = {.struct_size = sizeof got};
    OK(cw_last_fault(&got));
    const cw_node node = wanted->node ? wanted->node : 1;
    const unsigned first = wanted->thread_count ? wanted->first_thread : CULPRIT;
    const unsigned count = wanted->thread_count ? wanted->thread_count : 1;
    const unsigned thread = got.block[0] * BLOCK + got.thread[0];
    const bool has_offset = wanted->kind <= CW_FAULT_MISALIGNED && wanted->offset != ANY_OFFSET;
    cr_expect(got.module == mod && got.kind == wanted->kind && got.node == node &&
                  thread - first < count && (!has_offset || got.offset == wanted->offset),
              "%s: kind %d, node %u, thread %u and offset %" PRId64 "%s, not kind %d, node %u, "
              "one of %u threads from %u and offset %" PRId64 ": %s",
              label, got.kind, got.node, thread, got.offset,
              got.module == mod ? "" : " in another module", wanted->kind, node, count, first,
              wanted->offset, message);
    for (size_t i = 0; i < 2 && wanted->names[i]; i++)
        cr_expect_not_null(strstr(message, wanted->names[i]), "%s: no \"%s\" in: %s", label,
                           wanted->names[i], message);
}

void expect_same_contents(const arena_contents *got, const arena_contents *wanted,
                          const char *label) {
    const uint32_t *got_words = (const uint32_t *)got;
    const uint32_t *wanted_words = (const uint32_t *)wanted;
    int first = 0;
    unsigned count = 0;
    for (int i = 0; i < ARENA_BYTES / 4; i++)
        if (got_words[i] != wanted_words[i] && count++ == 0)
            first = i;
    cr_expect_eq(count, 0, "%s: %u words differ. The first is out[%d], which is %08x, not %08x",
                 label, count, first - OUT_START / 4, got_words[first], wanted_words[first]);
}

void expect_rest_untouched(const char *label) {
    const arena_contents got = read_arena();
    arena_contents wanted = initial_contents;
    for (size_t i = 0; i < WORDS; i++)
        if (got.out[i] != GAVE_UP)
            wanted.out[i] = got.out[i];
    expect_same_contents(&got, &wanted, label);
}

void expect_increments(const char *label) {
    const arena_contents got = read_arena();
    arena_contents wanted = initial_contents;
    for (size_t i = 0; i < WORDS; i++)
        wanted.out[i] = wanted.in[i] + 1;
    expect_same_contents(&got, &wanted, label);
}
