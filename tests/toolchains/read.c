/* usage: read [--gpu] IMAGE...
 *
 * Checks that each image of kinds.cu, whichever compiler made it, is described, resolved and
 * checked alike. With --gpu it also writes the constants, runs kernels and checks their results. */
#include <cuwright.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define CHECK(condition) check(condition, __LINE__, #condition)
#define OK(call) CHECK((call) == CW_OK)

static const char *path;
static const char *subject = "";

static void check(bool holds, int line, const char *condition) {
    if (holds)
        return;
    (void)fprintf(stderr, "%s: %s: line %d: not %s\n%s\n", path, subject, line, condition,
                  cw_last_error());
    exit(1);
}

static const struct variable {
    const char *asked;
    const char *name;
    size_t size;
    const char *initial;
    size_t initial_size;
    cw_space space;
} variables[] = {
#define BYTES(text) text, sizeof(text) - 1
    {"gain", "fx::gain", 4, BYTES("\0\0\x40\x40"), CW_SPACE_CONSTANT},
    {"level<double>", "fx::level<double>", 8, BYTES("\0\0\0\0\0\0\xf8\x3f"), CW_SPACE_CONSTANT},
    {"fx::taps", "fx::taps", 8, BYTES("\1\0\xfe\xff\3"), CW_SPACE_CONSTANT},
    {"::steps", "steps", 8, BYTES("\5\0\0\0\6"), CW_SPACE_CONSTANT},
    {"hidden", "hidden", 16, BYTES("\xff\xff\xff\xff\xff\xff\xff\xff\x09"), CW_SPACE_CONSTANT},
    {"pair", "fx::pair", 16, BYTES("\7\0\0\0\0\0\0\0\0\0\0\0\0\0\xd0\x3f"), CW_SPACE_GLOBAL},
    {"counters", "fx::counters", 4000, BYTES(""), CW_SPACE_GLOBAL},
    {"cursor", "fx::cursor", 8, NULL /* an address */, 0, CW_SPACE_GLOBAL},
    {"local::calls", "local(int*, char)::calls", 4, BYTES(""), CW_SPACE_GLOBAL},
};

static const struct kernel {
    const char *asked;
    const char *signature;
    size_t param_count;
    cw_param params[5];
} kernels[] = {
    {"blur<double,32>", "fx::blur<double, 32>(double*, unsigned int)", 2, {{0, 8}, {8, 4}}},
    {"local", "local(int*, char)", 2, {{0, 8}, {8, 1}}},
    {"mixed",
     "mixed(char, int4, Pair, float, int*)",
     5,
     {{0, 1}, {16, 16}, {32, 16}, {48, 4}, {56, 8}}},
    {"greet()", "greet", 0, {{0, 0}}},
};

static cw_match resolve(cw_image *image, const char *name) {
    cw_match match;
    size_t count = 1;
    subject = name;
    OK(cw_image_resolve(&image, 1, name, &match, &count));
    CHECK(count == 1);
    return match;
}

static void check_variable(cw_image *image, const struct variable *wanted) {
    const cw_match match = resolve(image, wanted->asked);
    cw_variable_info info = {.struct_size = sizeof info};
    CHECK(match.kind == CW_MATCH_VARIABLE);
    OK(cw_image_get_variable(image, match.unit, match.index, &info));
    CHECK(strcmp(info.name, wanted->name) == 0);
    CHECK(info.size == wanted->size && info.space == wanted->space);
    CHECK(info.relocated == !wanted->initial);
    if (wanted->initial)
        CHECK(info.initial_size == wanted->initial_size &&
              (!info.initial_size || !memcmp(info.initial, wanted->initial, info.initial_size)));
}

static void check_kernel(cw_image *image, const struct kernel *wanted) {
    const cw_match match = resolve(image, wanted->asked);
    cw_kernel_info info = {.struct_size = sizeof info};
    CHECK(match.kind == CW_MATCH_KERNEL);
    OK(cw_image_get_kernel(image, match.unit, match.index, &info));
    CHECK(strcmp(info.signature, wanted->signature) == 0);
    CHECK(info.param_count == wanted->param_count);
    for (size_t i = 0; i < info.param_count; i++)
        CHECK(info.params[i].offset == wanted->params[i].offset &&
              info.params[i].size == wanted->params[i].size);
}

static void check_description(void) {
    cw_image *image;
    OK(cw_image_open_file(path, CW_DESC(image, .sm = 90), &image));
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        check_variable(image, &variables[i]);
    for (size_t i = 0; i < COUNT_OF(kernels); i++)
        check_kernel(image, &kernels[i]);

    cw_unit_info unit = {.struct_size = sizeof unit};
    OK(cw_image_get_unit(image, resolve(image, "gain").unit, &unit));
    subject = "nothing of the compiler's own is listed";
    CHECK(unit.variable_count == COUNT_OF(variables) && unit.kernel_count == COUNT_OF(kernels));
    OK(cw_image_release(image));
}

#define ADD_CONSTANT(name, ...) \
    cw_graph_add_constant(      \
        graph, CW_DESC(constant, .module = module, .symbol = (name), .value = __VA_ARGS__), NULL)
#define ADD_KERNEL(name, threads, ...)                                                   \
    cw_graph_add_kernel(graph,                                                           \
                        CW_DESC(kernel, .module = module, .kernel = (name), .grid = {1}, \
                                .block = {threads}, __VA_ARGS__),                        \
                        NULL)
#define ADD_COPY(host, device) \
    cw_graph_add_copy(graph,   \
                      CW_DESC(copy, .to = cw_host(&(host), sizeof(host)), .from = (device)), NULL)

static void check_graph(cw_context *context, bool launch) {
    cw_module *module;
    cw_graph *graph;
    cw_value reals, sum;
    double blurred[32] = {0};
    int total = 0;
    subject = "in a graph";
    OK(cw_module_load_file(context, path, NULL, &module));
    OK(cw_graph_create(context, NULL, &graph));
    OK(cw_graph_add_buffer(graph, "reals", sizeof blurred, &reals));
    OK(cw_graph_add_buffer(graph, "sum", sizeof total, &sum));

    CHECK(ADD_CONSTANT("steps", cw_i32(1)) == CW_E_MISMATCH);
    CHECK(ADD_KERNEL("local", 1, CW_ARGS(sum)) == CW_E_MISMATCH);
    CHECK(ADD_KERNEL("local", 1, CW_ARGS(sum, cw_i32(1))) == CW_E_MISMATCH);
    CHECK(ADD_KERNEL("local", 1, CW_ARGS(cw_f64(1), cw_i8(1))) == CW_E_MISMATCH);
    CHECK(ADD_KERNEL("blur<double, 32>", 32, CW_ARGS(reals, cw_f32(1))) == CW_E_MISMATCH);
    CHECK(ADD_KERNEL("greet", 257, .args = NULL) == CW_E_LIMIT);

    OK(ADD_CONSTANT("gain", cw_f32(2)));
    OK(ADD_CONSTANT("level<double>", cw_f64(50)));
    OK(ADD_CONSTANT("taps", cw_bytes((short[]){0, 11, 0, 0}, 8)));
    OK(ADD_CONSTANT("steps", cw_bytes((int[]){0, 200}, 8)));
    OK(ADD_CONSTANT("hidden", cw_bytes((long long[]){0, 22}, 16)));
    OK(ADD_KERNEL("blur<double, 32>", 32, CW_ARGS(reals, cw_u32(1))));
    OK(ADD_KERNEL("local", 1, CW_ARGS(sum, cw_i8(1))));
    OK(ADD_COPY(blurred, reals));
    OK(ADD_COPY(total, sum));

    if (launch) {
        cw_exec *exec;
        OK(cw_graph_instantiate(graph, NULL, &exec));
        OK(cw_exec_launch(exec, NULL, NULL));
        OK(cw_exec_wait(exec, 0));
        CHECK(blurred[31] == 111 && total == 222);
        OK(cw_exec_release(exec));
    }
    OK(cw_graph_release(graph));
    OK(cw_module_release(module));
}

int main(int argc, char **argv) {
    const bool gpu = argc > 1 && strcmp(argv[1], "--gpu") == 0;
    cw_context *context;
    path = argv[0];
    CHECK(argc > 1 + gpu);
    OK(cw_context_create(CW_DESC(context, .plan_for_sm = gpu ? 0 : 90), &context));
    for (int i = 1 + gpu; i < argc; i++) {
        path = argv[i];
        check_description();
        check_graph(context, gpu);
    }
    OK(cw_context_release(context));
    printf("%d images %s alike.\n", argc - 1 - gpu, gpu ? "read and run" : "read");
}
