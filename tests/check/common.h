/* The scene, with tests/modules/mistakes.cu as its module. */
#ifndef CW_TESTS_CHECK_COMMON_H
#define CW_TESTS_CHECK_COMMON_H

#include "../driver/common.h"

/* Buffers of 100 floats, with those names. */
extern cw_value out_buffer;
extern cw_value in_buffer;

void open_planned_mistakes(void);
void open_fake_mistakes(void);
void close_mistakes(void);

void set_strict(bool strict);

/* Each checks the graph in a strict context and in one that is not, and then starts a new graph. */
#define FINDS_NOTHING() expect_finding(false, NULL, __LINE__)
#define FINDS_WARNING(...) expect_finding(false, (const char *const[]){__VA_ARGS__, NULL}, __LINE__)
#define FINDS_MISTAKE(...) expect_finding(true, (const char *const[]){__VA_ARGS__, NULL}, __LINE__)

/* There must be just one finding, which holds each of the phrases, or none if that is NULL. */
void expect_finding(bool is_certain, const char *const *phrases, int line);

/* How many warnings have been logged since the last call. */
size_t take_warning_count(void);

#define KERNEL_IN(owner, name, threads, ...) \
    OK(cw_graph_add_kernel(owner, PROBE(name, .grid = {1}, .block = {threads}, __VA_ARGS__), NULL))
#define KERNEL(...) KERNEL_IN(graph, __VA_ARGS__)
#define CONSTANT_IN(owner, name, ...) \
    OK(ADD_TO(owner, constant, .module = mod, .symbol = (name), .value = __VA_ARGS__))
#define CONSTANT(...) CONSTANT_IN(graph, __VA_ARGS__)

/* Writes `count` floats. */
#define FILL_IN(owner, memory, count, ...) \
    KERNEL_IN(owner, "plain", 512, CW_ARGS(memory, cw_f32(1), count), __VA_ARGS__)
#define FILL(...) FILL_IN(graph, __VA_ARGS__, .name = NULL)

#endif
