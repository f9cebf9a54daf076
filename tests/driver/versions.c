/* Drivers that are older than the library, or lack a function. */
#include "common.h"

#include <string.h>

enum {
    BY_DEVICE = CW_FEATURE_ALLOC_NODES | CW_FEATURE_MANAGED_VARIABLES | CW_FEATURE_CLUSTERS |
                CW_FEATURE_COOPERATIVE
};

static cw_graph *body;
static cw_value flag;

TestSuite(versions, .fini = close_scene);

static void open_driver(int version, const char *missing, uint32_t features) {
    use_fake_driver(version, missing);
    open_fake_scene();
    cw_context_info info = {.struct_size = sizeof info};
    OK(cw_context_get_info(ctx, &info));
    cr_assert_str_eq(info.device_name, "Fake GPU");
    cr_assert_eq(info.features, BY_DEVICE | features, "the features are %#x", info.features);

    flag = cw_buf(new_buffer(4, 0));
    body = new_graph();
    OK(cw_graph_add_fill(body, CW_DESC(fill, .to = flag), NULL));
}

#define ADD_IF(...) ADD(if, .name = "maybe", .condition = flag, .body = body, __VA_ARGS__)
#define ADD_WHILE() ADD(while, .name = "again", .condition = flag, .body = body)
#define ADD_SWITCH() ADD(switch, .name = "pick", .condition = flag, CW_BODIES(body, body))

static int queue_nothing(void *user, struct CUstream_st *stream, const cw_value *args) {
    (void)user;
    (void)stream;
    (void)args;
    return 0;
}

/* The graph must still be empty, and then take and launch every kind that needs no feature. */
static void expect_the_rest_to_work(void) {
    cw_graph_info info = {.struct_size = sizeof info};
    OK(cw_graph_get_info(graph, &info));
    cr_assert_eq(info.node_count, 0);

    const cw_value on = new_input(graph, "on", cw_u32(1));
    cw_value scratch;
    cw_event *event;
    OK(cw_event_create(ctx, NULL, &event));
    OK(cw_graph_add_alloc(graph, CW_DESC(alloc, .size = 4), &scratch, NULL));
    OK(ADD(constant, .enabled = on, .module = mod, .symbol = "first", .value = cw_i32(1)));
    OK(ADD_PROBE("store", .enabled = on, CW_ARGS(scratch, cw_i32(1))));
    OK(ADD(copy, .enabled = on, .to = flag, .from = scratch));
    OK(ADD(free, .memory = scratch));
    OK(ADD(subgraph, .enabled = on, .graph = body));
    OK(ADD(host, .enabled = on, .callback = do_nothing));
    OK(ADD(capture, .enabled = on, .callback = queue_nothing));
    OK(ADD(event_record, .enabled = on, .event = event));
    OK(cw_event_release(event));
    cw_exec *exec = instantiate(graph);
    run(exec);
    OK(cw_exec_set(exec, on, cw_u32(0)));
    run(exec);
}

static void expect_no_conditionals(const char *cause) {
    FAILS(ADD_IF(.else_body = NULL), CW_E_UNSUPPORTED, "node 1", "maybe", cause);
    FAILS(ADD_WHILE(), CW_E_UNSUPPORTED, "node 1", "again", cause);
    FAILS(ADD_SWITCH(), CW_E_UNSUPPORTED, "node 1", "pick", cause);
    expect_the_rest_to_work();
}

Test(versions, the_oldest_driver_has_all_but_conditionals) {
    open_driver(12000, NULL, 0);
    expect_no_conditionals("the driver supports only 12.0");
}

Test(versions, conditionals_need_12_4_although_12_3_has_the_functions) {
    open_driver(12030, NULL, CW_FEATURE_OVERLAP);
    FAILS(ADD_WHILE(), CW_E_UNSUPPORTED, "CUDA 12.4", "update");
    expect_no_conditionals("the driver supports only 12.3");
}

Test(versions, conditionals_need_their_handles) {
    open_driver(12090, "cuGraphConditionalHandleCreate",
                CW_FEATURE_OVERLAP | CW_FEATURE_CAPTURED_ALLOCS);
    expect_no_conditionals("lacks cuGraphConditionalHandleCreate");
}

Test(versions, conditionals_need_the_general_way_to_add_a_node) {
    open_driver(12090, "cuGraphAddNode", 0);
    expect_no_conditionals("lacks cuGraphAddNode");
}

static void expect_only_if_and_while(const char *cause) {
    FAILS(ADD_SWITCH(), CW_E_UNSUPPORTED, "node 1", "pick", "CUDA 12.8", cause);
    FAILS(ADD_IF(.else_body = body), CW_E_UNSUPPORTED, "node 1", "maybe", "else", "CUDA 12.8",
          cause);
    expect_the_rest_to_work();
    OK(ADD_IF(.else_body = NULL));
    OK(ADD_WHILE());
    run(instantiate(graph));
}

Test(versions, if_and_while_come_with_12_4) {
    open_driver(12040, NULL, CW_FEATURE_OVERLAP | CW_FEATURE_CONDITIONALS);
    expect_only_if_and_while("the driver supports only 12.4");
}

Test(versions, switch_and_else_are_not_in_12_7) {
    open_driver(12070, NULL, CW_FEATURE_OVERLAP | CW_FEATURE_CONDITIONALS);
    expect_only_if_and_while("the driver supports only 12.7");
}

Test(versions, switch_and_else_come_with_12_8) {
    open_driver(12080, NULL, CW_FEATURE_OVERLAP | CW_FEATURE_CONDITIONALS | CW_FEATURE_SWITCH);
    OK(ADD_SWITCH());
    OK(ADD_IF(.else_body = body));
    run(instantiate(graph));
}

Test(versions, a_driver_before_12_0_is_refused_with_both_versions) {
    use_fake_driver(11080, NULL);
    FAILS(cw_context_create(NULL, &ctx), CW_E_NO_DEVICE, "CUDA 11.8", "12.0 or later");
}

Test(versions, a_missing_function_that_all_work_needs_is_named) {
    use_fake_driver(CUDA_VERSION, "cuGraphLaunch");
    FAILS(cw_context_create(NULL, &ctx), CW_E_NO_DEVICE, "lacks cuGraphLaunch");
}

Test(versions, ptx_newer_than_the_driver_gives_both_versions_and_the_remedy) {
    static const char ptx[] = ".version 9.0\n.target sm_75\n.address_size 64\n.const .u32 k;\n";
    open_driver(12000, NULL, 0);
    FAILS(cw_module_load_memory(ctx, ptx, sizeof ptx, CW_DESC(module, .name = "new.ptx"), &mod),
          CW_E_NO_TARGET, "new.ptx", "version 9.0", "supports CUDA 12.0", "Update the driver",
          "code=sm_90");
}

Test(versions, pdl_only_warns_before_12_3) {
    static const char ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n.entry k() {}\n";
    open_driver(12020, NULL, 0);
    cw_module *module;
    OK(cw_module_load_memory(ctx, ptx, sizeof ptx,
                             CW_DESC(module, .flags = CW_MODULE_OVERLAP_LAUNCHES), &module));
    OK(cw_module_release(module));
    cr_assert_not_null(strstr(warnings, "programmatic dependent launches need CUDA 12.3"), "%s",
                       warnings);
}

static void expect_doctor(const char *lines) {
    expect_program((const char *const[]){built("src/cli/cuwright"), "doctor", NULL}, 0,
                   (const char *const[]){lines, NULL});
}

Test(versions, the_doctor_lists_every_feature) {
    use_fake_driver(12000, NULL);
    expect_doctor("driver: CUDA 12.0, 1 device\n"
                  "device 0: Fake GPU, sm_90, 1024 MiB\n"
                  "  memory allocation nodes:       yes\n"
                  "  managed variables:             yes\n"
                  "  pageable memory access:        no\n"
                  "  clusters:                      yes\n"
                  "  cooperative launches:          yes\n"
                  "  if and while nodes:            no\n");
    use_fake_driver(12040, NULL);
    expect_doctor("  if and while nodes:            yes\n"
                  "  switch nodes and else bodies:  no\n");
    use_fake_driver(12080, NULL);
    expect_doctor("  switch nodes and else bodies:  yes\n"
                  "  allocation in stream capture:  no\n");
    use_fake_driver(12090, NULL);
    expect_doctor("  allocation in stream capture:  yes\n");
}
