/* What a checked launch would watch, and what it would say. */
#include "debug/checked_regions.h"
#include "../support/scene.h"
#include "graph/graph.h"
#include "graph/recognize.h"
#include "module/symbol.h"
#include "pointers.h"

static cw_checked_regions list;
static cw_buffer_list buffers;
static cw_recognized_program now;

static void open_strays(void) {
    open_planned_scene();
    mod = load_module("strays.fatbin");
}

static void close_all(void) {
    cw_checked_regions_free(&list);
    cw_recognition_free(&now.recognition);
    for (size_t i = 0; i < buffers.count; i++)
        cw_release(buffers.items[i]);
    cw_vec_free(&buffers);
    close_scene();
}

TestSuite(checked_regions, .init = open_strays, .fini = close_all);

static void add_poke(cw_value memory) {
    OK(ADD_PROBE("poke", .flags = CW_KERNEL_NO_GLOBALS, CW_ARGS(memory, cw_i32(0), cw_i32(0))));
}

static void make_list(void) {
    OK(cw_context_list_buffers(ctx, &buffers));
    cw_recognition_free(&now.recognition);
    OK(cw_recognize_now(&graph->program, &now));
    OK(cw_checked_regions_make(&list, &now.program, &buffers));
}

static const cw_checked_area *site_at(uint64_t address) {
    for (size_t i = 0; i < list.areas.count; i++)
        if (cw_ranges_overlap(list.areas.items[i].whole, cw_range_at(address, 1)))
            return &list.areas.items[i];
    return NULL;
}

static uint64_t watched_in(const cw_buffer *buffer) {
    const cw_checked_area *area = site_at(buffer->address);
    cr_assert_not_null(area);
    return area->watched.end - area->watched.begin;
}

Test(checked_regions, has_named_memory_and_whole_buffers_within_a_limit) {
    cw_buffer *named = new_buffer(CW_MAX_WHOLE_BYTES + 1, 0);
    cw_buffer *huge = new_buffer(CW_MAX_WHOLE_BYTES + 1, CW_BUFFER_GUARDED);
    cw_buffer *small = new_buffer(100, 0);
    cw_buffer *pinned = new_buffer(64, CW_BUFFER_HOST);
    add_poke(word_of(named, 1));
    add_poke(word_of(pinned, 2));
    add_poke(word_of(pinned, 4)); /* the host may be filling word 3 */
    add_poke(cw_device(0x1000, 16));
    add_poke(cw_device(0x1008, 16));
    OK(ADD(fill, .to = cw_device(0x2000, 16), .enabled = cw_u32(0)));
    make_list();
    cr_assert_eq(watched_in(named), 8 + CW_GUARD_SIZE);
    cr_assert(watched_in(huge) == 0 && site_at(huge->address)->guarded);
    cr_assert(watched_in(small) == 100 && !site_at(small->address)->guarded);
    cr_assert_eq(watched_in(pinned), 4);
    cr_assert_eq(site_at(pinned->address)[1].watched.begin, pinned->address + 16);
    cr_assert_eq(site_at(0x1000)->watched.end, 0x1018);
    cr_assert_null(site_at(0x2000));
}

Test(checked_regions, allows_what_planning_takes_to_be_written) {
    cw_value scratch;
    OK(cw_graph_add_alloc(graph, CW_DESC(alloc, .size = 64), &scratch, NULL));
    add_poke(cw_slice(scratch, 8, 4));
    add_poke(cw_in(scratch));
    OK(ADD(free, .memory = scratch));
    OK(ADD(host, .callback = do_nothing));
    make_list();
    const cw_checked_area *area = site_at(CW_GRAPH_ADDRESSES);
    cr_assert(area->guarded && area->allocated_by == 1 && area->freed_by == 4);
    cr_assert_arr_eq(list.ends, ((size_t[]){0, 0, 1, 1, 1, 2}), 6 * sizeof(size_t));
    cr_assert_arr_eq(list.allowed.items,
                     ((cw_range[]){cw_range_at(CW_GRAPH_ADDRESSES + 8, 4), {0, UINT64_MAX}}),
                     2 * sizeof(cw_range));
}

static int capture_nothing(void *user, struct CUstream_st *stream, const cw_value *args) {
    (void)user, (void)stream, (void)args;
    return 0;
}

Test(checked_regions, holds_a_node_with_no_uses_to_its_cw_in) {
    OK(ADD(capture, .callback = capture_nothing, CW_ARGS(cw_in(cw_device(0x1000, 16)))));
    make_list();
    cr_assert_eq(list.allowed.count, 2);
    cr_assert_arr_eq(list.allowed.items, ((cw_range[]){{0, 0x1000}, {0x1010, UINT64_MAX}}),
                     2 * sizeof(cw_range));
}

static cw_status stray(cw_node id, uint64_t base, int first, uint64_t count) {
    return cw_fail_stray_write(&now.program, id, site_at(base),
                               cw_range_at(base + (uint64_t)first, count));
}

#define SAYS(call, ...) FAILS(call, CW_E_STRAY_WRITE, __VA_ARGS__)

Test(checked_regions, says_why_a_write_is_astray) {
    cw_value out;
    OK(cw_graph_add_buffer(graph, "out", 800, &out));
    add_poke(cw_slice(out, 0, 400));
    OK(ADD_PROBE("poke_remembered", CW_USES(cw_null(), cw_in(out))));
    add_poke(cw_null());
    make_list();
    const uint64_t base = CW_GRAPH_ADDRESSES;
    const uint64_t calls = cw_symbol_copy(symbol_of(mod, "calls"), 0)->address;
    SAYS(stray(1, base, 800, 8), "node 1 (kernel poke): it wrote 8 bytes past the end of buffer "
                                 "'out' (.args[0]), whose size is 800");
    SAYS(stray(1, base, -CW_GUARD_SIZE, 9), "at least 4096 bytes before the start");
    SAYS(stray(1, base, 400, 4), "bytes 400 to 403", "that slice is bytes 0 to 399");
    SAYS(stray(2, base, 0, 4), "(.uses[1]), which it was given as cw_in");
    SAYS(stray(3, base, 0, 4), "buffer 'out', which it was not given", ".uses");
    SAYS(stray(3, calls, 0, 4), "variable 'stats::calls', although it has CW_KERNEL_NO_GLOBALS");

    cw_error_set("crashed");
    cw_explain_crash(&graph->program, 2);
    SAME_TEXT(cw_last_error(), "node 2 (kernel poke_remembered): crashed; the node was given\n"
                               "  .uses[0]: cw_null, of 0 bytes\n"
                               "  .uses[1]: buffer 'out', of 800 bytes");
}

Test(checked_regions, knows_the_pointers_that_planning_does) {
    mod = load_module("probes.fatbin");
    cw_value out;
    OK(cw_graph_add_buffer(graph, "out", 800, &out));
    OK(ADD(constant, .module = mod, .symbol = "target", .value = cw_in(cw_slice(out, 0, 400))));
    OK(ADD_PROBE("store_through_constant", CW_ARGS(cw_i32(1))));
    make_list();
    SAYS(stray(2, CW_GRAPH_ADDRESSES, 0, 4),
         "buffer 'out' (stored by a constant node), which it was given as cw_in");
    SAYS(stray(2, CW_GRAPH_ADDRESSES, 400, 4), "that slice is bytes 0 to 399");
}

Test(checked_regions, a_kernel_may_write_through_a_large_table_that_constant_nodes_fill) {
    OK(cw_module_load_memory(ctx, pointer_kernels, strlen(pointer_kernels) + 1, NULL, &mod));
    cw_buffer *out = new_buffer(4, 0);
    OK(ADD(constant, .module = mod, .symbol = "many", .size = 8, .value = cw_buf(out)));
    OK(ADD_PROBE("store_to_any_slot", CW_ARGS(cw_u64(0))));
    make_list();
    bool is_allowed = false;
    for (size_t i = 0; i < list.allowed.count; i++)
        is_allowed |= cw_range_holds(list.allowed.items[i], cw_range_at(out->address, 4));
    cr_assert(is_allowed);
    OK(cw_module_release(mod));
}
