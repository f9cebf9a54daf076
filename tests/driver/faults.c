/* From the records that kernels leave to statuses, messages and warnings. */
#include "exec/faults.h"
#include "capturing.h"
#include "debug/checked_regions.h"
#include "driver/api.h"
#include "lower/limits.h"
#include "planted.h"

#include <stdlib.h>

static cw_module *plugin;
static cw_buffer *out;
static cw_value memory; /* inputs */
static cw_value record;

static void open_with(uint32_t flags) {
    use_fake_driver(12040, NULL);
    open_fake_scene();
    OK(CW_CU(cuCtxPushCurrent, ctx->handle));
    OK(cw_module_load_memory(ctx, PLANT, sizeof PLANT, CW_DESC(module, .flags = flags), &plugin));
    OK(cw_symbol_write(symbol_of(plugin, "target"), &(uint64_t){0}, sizeof(uint64_t)));
    out = new_buffer(64, 0);
    memory = new_input(graph, "pixels", cw_buf(out));
    record = new_input(graph, "record",
                       cw_bytes(&(cw_ptx_fault_record){0}, sizeof(cw_ptx_fault_record)));
}

static void open_contained(void) {
    open_with(CW_MODULE_CONTAIN_FAULTS);
}

static void open_observed(void) {
    cr_assert_eq(setenv("CW_CHECK", "1", 1), 0);
    open_with(0);
}

static void close_plugin(void) {
    OK(cw_module_release(plugin));
    close_scene();
}

TestSuite(contained, .init = open_contained, .fini = close_plugin);
TestSuite(observed, .init = open_observed, .fini = close_plugin);

#define PLANTING(to, what, which, ...)                               \
    CW_DESC(kernel, .module = plugin, .kernel = "plant", ONE_THREAD, \
            CW_ARGS(to, what, cw_u32(which)), __VA_ARGS__)

static void add_plant(cw_value to, uint32_t which) {
    OK(cw_graph_add_kernel(graph, PLANTING(to, record, which, .flags = 0), NULL));
}

static cw_exec *one_node(void) {
    add_plant(memory, 0);
    return instantiate(graph);
}

/* Line 0 stands for no fault. */
static cw_ptx_fault_record fault_at(uint32_t line, uint64_t offset) {
    const uint32_t site = line ? site_at(plugin->generation->sites, line) : 0;
    cr_assert_eq(!site, !line);
    return (cw_ptx_fault_record){
        .site = site, .address = offset, .block = {1, 2, 3}, .thread = {4, 5, 6}};
}

static void set_record(cw_exec *exec, cw_ptx_fault_record planted) {
    OK(cw_exec_set(exec, record, cw_bytes(&planted, sizeof planted)));
}

static cw_ticket launch_with(cw_exec *exec, uint32_t line, uint64_t offset) {
    cw_ticket ticket;
    set_record(exec, fault_at(line, offset));
    OK(cw_exec_launch(exec, NULL, &ticket));
    return ticket;
}

#define FAULTS(call, ...) FAILS(call, CW_E_CONTAINED_FAULT, __VA_ARGS__)

/* ---- Which call reports what ---- */

Test(contained, a_ticket_has_the_status_of_its_own_launch) {
    cw_fault_info info = {.struct_size = sizeof info};
    FAILS(cw_last_fault(&info), CW_E_NOT_FOUND, "no call");
    cw_exec *exec = one_node();
    const cw_ticket before = launch_with(exec, 0, 0);
    const cw_ticket bad = launch_with(exec, LINE_OF_WRITE, 64);
    const cw_ticket after = launch_with(exec, 0, 0);
    bool done = true;
    OK(cw_exec_poll(exec, bad, &done));
    cr_assert_not(done);
    FAULTS(cw_exec_poll(exec, bad, &done), "offset 64");
    cr_assert(done);
    OK(cw_exec_wait(exec, after));
    OK(cw_exec_wait(exec, before));
    cr_assert_eq(cw_exec_wait(exec, bad), CW_E_CONTAINED_FAULT);
    SAME_TEXT(cw_last_error(),
              "node 1 (kernel plant): at line 8 of the PTX, thread (4,5,6) of block (1,2,3) tried "
              "to write 4 bytes at offset 64 of input 'pixels' (.args[0]), whose size is 64");
    OK(cw_last_fault(&info));
    cr_assert(info.module == plugin && info.offset == 64 && info.kind == CW_FAULT_OUT_OF_BOUNDS &&
              info.node == 1 && info.block[2] == 3 && info.thread[0] == 4 && !info.line);
    OK(cw_exec_wait(exec, 0));
}

Test(contained, ticket_0_gives_the_earliest_unreported_fault_and_counts_the_rest) {
    cw_exec *exec = one_node();
    cw_ticket tickets[4];
    for (uint64_t i = 0; i < 4; i++)
        tickets[i] = launch_with(exec, LINE_OF_READ, 100 + 4 * i);
    OK(cw_context_wait(ctx));
    FAULTS(cw_exec_wait(exec, tickets[0]), "read 4 bytes at offset 100");
    FAULTS(cw_exec_wait(exec, 0), "offset 104", "; 2 more launches had a fault");
    OK(cw_exec_wait(exec, 0));
    FAULTS(cw_exec_wait(exec, tickets[3]), "offset 112");
}

Test(contained, a_fault_that_is_no_longer_kept_is_never_a_success) {
    enum { COUNT = 2 * CW_KEPT_FAULTS + 10 };
    cw_exec *exec = one_node();
    const cw_ticket healthy = launch_with(exec, 0, 0);
    const cw_ticket first = launch_with(exec, LINE_OF_READ, 64);
    for (uint64_t i = 1; i < COUNT; i++)
        cr_assert_eq(launch_with(exec, LINE_OF_READ, 64 + 4 * i), first + i);
    OK(cw_exec_wait(exec, healthy));
    FAILS(cw_exec_wait(exec, first + 1), CW_E_LIMIT, "no longer known");
    FAULTS(cw_exec_wait(exec, first + COUNT - CW_KEPT_FAULTS), "offset 16488 ");
    FAULTS(cw_exec_wait(exec, 0), "offset 64 ", "; 8200 more launches");
}

Test(contained, the_lowest_node_is_described_and_the_others_are_listed) {
    OK(ADD(fill, .to = memory));
    for (int i = 0; i < 11; i++)
        add_plant(memory, 0);
    cw_exec *exec = instantiate(graph);
    FAULTS(cw_exec_wait(exec, launch_with(exec, LINE_OF_TRAP, 0)), "node 2 (kernel plant): at",
           "reached a trap; there were also faults in node 3 (kernel plant), node 4",
           "node 10 (kernel plant) and 2 more");
    OK(cw_exec_wait(exec, launch_with(exec, 0, 0)));
}

Test(contained, calls_that_wait_for_their_launch_report_it_themselves) {
    cw_exec *exec = one_node();
    cw_exec *checked = instantiate_checked(graph);
    cw_profile *profile;
    cw_ticket ticket;
    const cw_ptx_fault_record trap = fault_at(LINE_OF_TRAP, 0);
    (void)launch_with(exec, LINE_OF_READ, 64);
    set_record(exec, trap);
    set_record(checked, trap);
    FAULTS(cw_exec_time(exec, NULL, NULL, &(double){0}), "trap");
    FAULTS(cw_exec_profile(exec, NULL, &profile), "trap");
    cr_assert_null(profile);
    FAULTS(cw_exec_wait(exec, 0), "offset 64");
    LACKS(cw_last_error(), "more launch");
    FAULTS(cw_exec_launch(checked, NULL, &ticket), "trap");
    OK(cw_exec_wait(checked, 0));
    FAULTS(cw_exec_wait(checked, ticket), "trap");

    const cw_kernel_desc *desc = PLANTING(cw_buf(out), cw_bytes(&trap, sizeof trap), 0, .flags = 0);
    FAULTS(cw_launch(desc, NULL), "kernel plant", "trap");
    cw_stream *stream = new_stream();
    begin_capture(stream);
    FAILS(cw_launch(desc, stream), CW_E_UNSUPPORTED, "cannot report contained faults");
    discard_capture(stream);
}

static PFN_cuGraphLaunch_v10000 launch_graph;
static bool runs_all_the_same;

static CUresult fail_to_launch(CUgraphExec exec, CUstream stream) {
    cw_cuda.cuGraphLaunch = launch_graph;
    if (runs_all_the_same)
        (void)launch_graph(exec, stream);
    return CUDA_ERROR_INVALID_VALUE;
}

Test(contained, tickets_stay_right_whether_or_not_a_failed_launch_ran) {
    cw_exec *exec = one_node();
    launch_graph = cw_cuda.cuGraphLaunch;
    for (int i = 0; i < 2; i++) {
        runs_all_the_same = i;
        cw_cuda.cuGraphLaunch = fail_to_launch;
        FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_DRIVER, "cuGraphLaunch");
        const cw_ticket bad = launch_with(exec, LINE_OF_TRAP, 0);
        OK(cw_exec_wait(exec, launch_with(exec, 0, 0)));
        FAULTS(cw_exec_wait(exec, bad), "trap");
    }
}

Test(contained, a_release_logs_the_fault_that_nobody_asked_about) {
    cw_exec *exec;
    add_plant(memory, 0);
    OK(cw_graph_instantiate(graph, NULL, &exec));
    FAULTS(cw_exec_wait(exec, launch_with(exec, LINE_OF_READ, 64)), "offset 64");
    (void)launch_with(exec, LINE_OF_TRAP, 0);
    SAME_TEXT(warnings, "");
    OK(cw_exec_release(exec));
    HOLDS(warnings, "reached a trap; the exec was released");
    LACKS(warnings, "more launch");
}

/* ---- Changes while a launch is queued ---- */

Test(contained, a_message_is_about_the_code_and_the_memory_of_its_launch) {
    static const char moved[] = PLANT_WITH("\n\n");
    cw_exec *exec = one_node();
    const cw_ticket old = launch_with(exec, LINE_OF_WRITE, 64);
    OK(cw_module_reload(plugin, CW_DESC(reload, .data = moved, .size = sizeof moved)));
    OK(cw_exec_set(exec, memory, cw_slice(cw_buf(out), 8, 16)));
    const cw_ticket new = launch_with(exec, LINE_OF_WRITE + 2, 16);
    FAULTS(cw_exec_wait(exec, new), "line 10 ", "write 4 bytes at offset 16", "size is 16");
    FAULTS(cw_exec_wait(exec, old), "line 8 ", "write 4 bytes at offset 64", "size is 64");
    cr_assert_eq(exec->storage.fault_records->sites.count, 1);
}

/* The last region that the device has for node `id`. */
static cw_ptx_region last_region(cw_exec *exec, cw_node id, size_t count) {
    run(exec);
    const uint64_t table = cw_upload_buffer_address(&exec->instances[0]->graph.regions, id);
    return ((const cw_ptx_region *)table)[count - 1];
}

static cw_status fault_near(cw_exec *exec, cw_ptx_region region) {
    cw_ptx_fault_record near = fault_at(LINE_OF_SEARCH, region.begin + region.size);
    near.tag = region.tag;
    near.begin = region.begin;
    near.size = region.size;
    near.permits = region.permits;
    set_record(exec, near);
    OK(cw_exec_launch(exec, NULL, NULL));
    return cw_exec_wait(exec, 0);
}

Test(contained, the_regions_follow_an_array_that_another_node_stores) {
    const cw_value count = new_input(graph, "count", cw_u32(2));
    cw_value array;
    OK(cw_graph_add_array(graph, CW_DESC(array, .name = "cells", .item_size = 4, .counts = {count}),
                          &array));
    OK(ADD(constant, .module = plugin, .symbol = "target", .value = array));
    cw_exec *exec = one_node();
    cr_assert_eq(last_region(exec, 2, 2).size, 8);
    count_builds();
    OK(cw_exec_set(exec, count, cw_u32(1000)));
    const cw_ptx_region grown = last_region(exec, 2, 2);
    cr_assert(grown.begin == exec->storage.addresses[0] && grown.size == 4000 && !builds);
    FAULTS(fault_near(exec, grown),
           "offset 4000 of array 'cells' (stored by a constant node), whose size is 4000");
}

Test(contained, a_node_catches_up_after_it_was_off_and_in_an_earlier_cugraph) {
    const cw_value on = new_input(graph, "on", cw_u32(0));
    const cw_value stored = new_input(graph, "stored", cw_buf(new_buffer(4, 0)));
    OK(ADD(constant, .module = plugin, .symbol = "target", .value = stored));
    OK(cw_graph_add_kernel(graph, PLANTING(memory, record, 0, .enabled = on), NULL));
    cw_exec *exec = instantiate(graph);
    OK(cw_exec_set(exec, stored, cw_buf(new_buffer(8, 0))));
    run(exec);
    OK(cw_exec_set(exec, on, cw_u32(1)));
    cr_assert_eq(last_region(exec, 2, 2).size, 8);
    OK(cw_exec_set(exec, stored, cw_buf(new_buffer(12, 0))));
    OK(cw_exec_time(exec, NULL, NULL, &(double){0}));
    cr_assert_eq(last_region(exec, 2, 2).size, 12);
}

Test(contained, the_regions_follow_a_pointer_that_is_written_to_a_constant) {
    cw_exec *exec = one_node();
    cw_buffer *named;
    OK(cw_buffer_create(ctx, CW_DESC(buffer, .name = "state", .size = 24), &named));
    cw_buffer *const buffers[] = {new_buffer(12, 0), named};
    cw_ptx_region region;
    for (size_t i = 0; i < 2; i++) {
        const uint64_t address = cw_buffer_address(buffers[i]);
        OK(cw_symbol_write(symbol_of(plugin, "target"), &address, sizeof address));
        region = last_region(exec, 1, 2);
        cr_assert(region.begin == address && region.size == 12 * (i + 1));
    }
    FAULTS(fault_near(exec, region), "of buffer 'state' (through an address in a variable)");
    OK(cw_buffer_release(named));
}

Test(contained, a_pointer_with_no_memory_is_said_to_belong_in_uses) {
    add_plant(cw_u64(0), 0);
    cw_exec *exec = instantiate(graph);
    FAULTS(cw_exec_wait(exec, launch_with(exec, LINE_OF_READ, 16)),
           "at address 0x10 through .args[0], which was given no memory",
           "list memory that a kernel reaches through a pointer in .uses");
}

/* ---- Captures ---- */

Test(contained, the_faults_of_replays_go_to_ticket_0_and_do_not_shift_other_tickets) {
    cw_exec *exec;
    cw_stream *stream = new_stream();
    add_plant(memory, 0);
    OK(cw_graph_instantiate(graph, NULL, &exec));
    set_record(exec, fault_at(LINE_OF_TRAP, 0));
    begin_capture(stream);
    OK(cw_exec_launch(exec, stream, NULL));
    CUgraph captured = end_capture(stream);
    OK(cw_exec_wait(exec, 0));
    OK(cw_module_reload(plugin, CW_DESC(reload, .data = PLANT, .size = sizeof PLANT)));
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 40; i++) /* more than its ring holds */
            replay(captured);
        OK(cw_exec_wait(exec, launch_with(exec, 0, 0)));
        FAULTS(cw_exec_wait(exec, launch_with(exec, LINE_OF_READ, 64)), "offset 64");
        FAULTS(cw_exec_wait(exec, 0), "trap; this was in a replay", "39 more launches");
    }
    OK(cw_exec_release(exec));
    replay(captured);
    destroy_captured(captured);
    SAME_TEXT(warnings, "");
}

Test(contained, memory_of_size_0_does_not_keep_the_limits_of_an_earlier_launch) {
    const uint64_t address = cw_buffer_address(out);
    const cw_value empty[] = {cw_device(address, 0), cw_device(0, 0), cw_null()};
    cw_exec *exec = one_node();
    for (size_t i = 0; i < CW_COUNT_OF(empty); i++) {
        OK(cw_exec_set(exec, memory, cw_device(address, 64)));
        FAULTS(cw_exec_wait(exec, launch_with(exec, LINE_OF_WRITE, 64)), "whose size is 64");
        OK(cw_exec_set(exec, memory, empty[i]));
        FAULTS(cw_exec_wait(exec, launch_with(exec, LINE_OF_WRITE, 0)), "was given no memory");
    }
}

/* ---- Kernels that are only observed ---- */

Test(observed, each_node_gets_one_warning_of_a_read_and_one_of_a_write) {
    add_plant(memory, 0);
    add_plant(memory, 1);
    cw_exec *exec = instantiate(graph);
    OK(cw_exec_wait(exec, launch_with(exec, 0, 0)));
    SAME_TEXT(warnings, "");
    for (int i = 0; i < 2; i++)
        OK(cw_exec_wait(exec, launch_with(exec, LINE_OF_READ, 64)));
    SAME_TEXT(warnings,
              "node 1 (kernel plant): at line 7 of the PTX, thread (4,5,6) of block (1,2,3) read 4 "
              "bytes at offset 64 of input 'pixels' (.args[0]), whose size is 64\n"
              "node 2 (kernel plant): at line 7 of the PTX, thread (4,5,6) of block (1,2,3) read 4 "
              "bytes at offset 64 of input 'pixels' (.args[0]), whose size is 64\n");
}

/* The fake driver finds no stray write, so this takes over after a launch that found one of 4 bytes
 * at `offset` of `out`. The kernel has recorded it as outside `limits`, which are offsets too. */
static const char *report_stray_write(cw_exec *exec, uint64_t offset, cw_range limits) {
    const uint64_t address = cw_buffer_address(out);
    cw_ptx_fault_record *records =
        (void *)(exec->storage.fault_records->observed->address + cw_fault_records_offset(1));
    records[1] = fault_at(LINE_OF_WRITE, address + offset);
    records[1].sites = plugin->generation->sites->id;
    records[1].begin = address + limits.begin;
    records[1].size = limits.end - limits.begin;
    const cw_stray_write stray = {.node = 1, .memory = cw_range_at(address, 64)};
    const cw_status status =
        cw_fail_stray_write(&exec->program, 1, &(cw_checked_area){.whole = stray.memory},
                            cw_range_at(address + offset, 4));
    cw_findings findings = {0};
    cr_assert_eq(cw_exec_report_observed(exec, status, &stray, &findings), CW_E_STRAY_WRITE);
    cr_assert(!findings.count && !records[1].site);
    return cw_last_error();
}

#define WRITER "; at line 8 of the PTX, thread (4,5,6) of block (1,2,3) wrote 4 bytes at offset "

Test(observed, a_stray_write_gets_the_line_the_thread_and_the_offset) {
    SAME_TEXT(report_stray_write(one_node(), 64, (cw_range){0, 64}),
              "node 1 (kernel plant): it wrote 4 bytes past the end of input 'pixels' (.args[0]), "
              "whose size is 64" WRITER "64");
}

Test(observed, a_stray_write_to_cw_in_is_explained_once) {
    add_plant(cw_in(memory), 0);
    SAME_TEXT(report_stray_write(instantiate(graph), 8, (cw_range){0, 64}),
              "node 1 (kernel plant): it changed bytes 8 to 11 of input 'pixels' (.args[0]), which "
              "it was given as cw_in" WRITER "8");
}

Test(observed, a_stray_write_names_the_slice_that_its_offset_is_in) {
    add_plant(cw_slice(memory, 16, 16), 0);
    SAME_TEXT(
        report_stray_write(instantiate(graph), 32, (cw_range){16, 32}),
        "node 1 (kernel plant): it changed bytes 32 to 35 of input 'pixels' (.args[0]), where "
        "that slice is bytes 16 to 31" WRITER
        "16 of a slice of input 'pixels' (.args[0]), whose size is 16");
}
