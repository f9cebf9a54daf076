#include "common.h"

#include "driver/context.h"

cw_value out_buffer;
cw_value in_buffer;

static void add_to_scene(void) {
    mod = load_module("mistakes.fatbin");
    cw_buffer *buffer;
    OK(cw_buffer_create(ctx, CW_DESC(buffer, .name = "out", .size = 400), &buffer));
    out_buffer = cw_buf(buffer);
    OK(cw_buffer_create(ctx, CW_DESC(buffer, .name = "in", .size = 400), &buffer));
    in_buffer = cw_buf(buffer);
}

void open_planned_mistakes(void) {
    open_planned_scene();
    add_to_scene();
}

void open_fake_mistakes(void) {
    (void)use_fake_driver(CUDA_VERSION, NULL);
    open_fake_scene();
    add_to_scene();
}

void close_mistakes(void) {
    OK(cw_buffer_release(out_buffer.as.buffer));
    OK(cw_buffer_release(in_buffer.as.buffer));
    close_scene();
}

void set_strict(bool strict) {
    ctx->strict = strict;
}

size_t take_warning_count(void) {
    size_t count = 0;
    for (const char *at = warnings; *at; at++)
        count += *at == '\n';
    *warnings = '\0';
    return count;
}

static void expect_in_mode(bool strict, bool fails, const char *const *phrases, int line) {
    set_strict(strict);
    *warnings = '\0';
    const cw_status status = cw_graph_check(graph, NULL);
    const char *text = status == CW_OK ? warnings : cw_last_error();
    cr_assert_eq(status, fails ? CW_E_MISMATCH : CW_OK, "line %d: %s: %s", line,
                 cw_status_name(status), text);
    for (size_t i = 0; phrases && phrases[i]; i++)
        cr_assert_not_null(strstr(text, phrases[i]), "line %d: no \"%s\" in:\n%s", line, phrases[i],
                           text);
    char logged[sizeof warnings];
    memcpy(logged, warnings, sizeof logged);
    cr_assert_eq(take_warning_count(), phrases && !fails, "line %d: it logged:\n%s", line, logged);
}

void expect_finding(bool is_certain, const char *const *phrases, int line) {
    expect_in_mode(true, is_certain, phrases, line);
    expect_in_mode(false, false, phrases, line);
    graph = new_graph();
}
