/* cw_device over memory from cuMemMap and from a pool. */
#include "../support/scene.h"
#include "driver/api.h"

enum { PAGES = 8, HOLE = 6 };

static size_t page;
static CUdeviceptr base; /* of two reservations that touch, each with half of the pages */

static PFN_cuMemAddressFree_v10020 free_addresses;

static void map_page(size_t index, const CUmemAllocationProp *properties) {
    PFN_cuMemCreate_v10020 create;
    PFN_cuMemMap_v10020 map;
    PFN_cuMemSetAccess_v10020 set_access;
    find_driver_function("cuMemCreate", &create);
    find_driver_function("cuMemMap", &map);
    find_driver_function("cuMemSetAccess", &set_access);
    CUmemGenericAllocationHandle handle;
    const CUmemAccessDesc access = {properties->location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    cr_assert(!create(&handle, page, properties, 0) &&
              !map(base + index * page, page, 0, handle, 0) &&
              !set_access(base + index * page, page, &access, 1) && !cw_cuda.cuMemRelease(handle));
}

static void open_reservations(void) {
    open_gpu_scene();
    OK(CW_CU(cuCtxPushCurrent, ctx->handle));
    PFN_cuMemAddressReserve_v10020 reserve;
    find_driver_function("cuMemAddressReserve", &reserve);
    find_driver_function("cuMemAddressFree", &free_addresses);
    page = 8 << 20;
    const size_t half = PAGES / 2 * page;
    CUdeviceptr second;
    cr_assert(!reserve(&base, 2 * half, 0, 0, 0) && !free_addresses(base, 2 * half) &&
              !reserve(&base, half, 0, base, 0) && !reserve(&second, half, 0, base + half, 0));
    if (second != base + half)
        cr_skip_test("the driver gave other addresses");
    const CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                            .location = {CU_MEM_LOCATION_TYPE_DEVICE, ctx->device}};
    for (size_t i = 0; i < PAGES; i++)
        if (i != HOLE)
            map_page(i, &properties);
}

static void close_reservations(void) {
    PFN_cuMemUnmap_v10020 unmap;
    if (page && cw_context_wait(ctx) == CW_OK) {
        find_driver_function("cuMemUnmap", &unmap);
        for (size_t i = 0; i < PAGES; i++)
            if (i != HOLE)
                (void)unmap(base + i * page, page);
        for (size_t i = 0; i < 2; i++)
            (void)free_addresses(base + i * PAGES / 2 * page, PAGES / 2 * page);
    }
    close_scene();
}

TestSuite(reservations, .init = open_reservations, .fini = close_reservations);

static cw_value pages(size_t first, size_t count) {
    return cw_device(base + first * page, count * page);
}

/* It goes through a memset node, a kernel, and a memcpy node in each direction. */
static void expect_usable(cw_value memory) {
    const size_t last = memory.size / sizeof(int) - 1;
    cw_buffer *out = new_buffer(memory.size, 0);
    graph = new_graph();
    const cw_value given = new_input(graph, "memory", memory);
    OK(ADD(fill, .to = given, .value = cw_i32(5)));
    OK(ADD(copy, .to = cw_buf(out), .from = given));
    add_increment(graph, word_of(out, last), cw_i32(10));
    OK(ADD(copy, .to = given, .from = cw_buf(out)));
    add_increment(graph, cw_slice(given, last * sizeof(int), sizeof(int)), cw_i32(100));
    OK(ADD(copy, .to = cw_buf(out), .from = given));
    run(instantiate(graph));
    cr_assert(read_int(out, 0) == 5 && read_int(out, last) == 115);
    run(instantiate_checked(graph));
}

Test(reservations, mappings_of_one_can_be_joined) {
    expect_usable(pages(0, 3));
}

Test(reservations, two_that_touch_can_be_joined) {
    expect_usable(pages(2, 4));
}

Test(reservations, an_input_can_move_across_two) {
    cw_buffer *out = new_buffer(2 * page, 0);
    const cw_value memory = new_input(graph, "memory", pages(0, 2));
    const cw_value value = new_input(graph, "value", cw_i32(0));
    OK(ADD(fill, .to = memory, .value = value));
    OK(ADD(copy, .to = cw_buf(out), .from = memory));
    cw_exec *exec = instantiate(graph);
    for (size_t first = 0; first + 2 <= HOLE; first++) {
        OK(cw_exec_set(exec, memory, pages(first, 2)));
        OK(cw_exec_set(exec, value, cw_i32((int)first)));
        run(exec);
        cr_assert_eq(read_int(out, 2 * page / sizeof(int) - 1), (int)first);
    }
}

static cw_status fill_after_a_good_one(cw_value memory) {
    graph = new_graph();
    OK(ADD(fill, .to = pages(4, 1)));
    cw_exec *exec = NULL;
    cw_status status = ADD(fill, .to = memory);
    if (status == CW_OK)
        status = cw_graph_instantiate(graph, NULL, &exec);
    cr_assert_null(exec);
    return status;
}

Test(reservations, what_is_not_mapped_is_refused) {
    FAILS(fill_after_a_good_one(pages(5, 2)), CW_E_MISMATCH, "reserved but not mapped");
    FAILS(fill_after_a_good_one(pages(5, 3)), CW_E_MISMATCH, "reserved but not mapped");
    FAILS(fill_after_a_good_one(pages(0, PAGES)), CW_E_MISMATCH, "reserved but not mapped");
    FAILS(fill_after_a_good_one(pages(HOLE, 1)), CW_E_INVALID, "did not allocate");
    FAILS(fill_after_a_good_one(pages(7, 2)), CW_E_MISMATCH, "past the end");
}

/* An address that is not recognised would order the kernel against all the other nodes. */
Test(reservations, an_address_is_recognised_anywhere_in_the_reservations_that_a_node_names) {
    OK(ADD(fill, .to = pages(3, 2)));
    const uint64_t address = base + 7 * page + 4;
    OK(ADD_PROBE("store", CW_ARGS(cw_bytes(&address, sizeof address), cw_i32(1))));
    OK(ADD(fill, .to = cw_buf(new_buffer(4, 0))));
    LACKS(edges(), ">3");
}

Test(provoked, allocations_that_touch_cannot_be_joined, .init = open_gpu_scene,
     .fini = close_scene) {
    OK(CW_CU(cuCtxPushCurrent, ctx->handle));
    CUdeviceptr blocks[8];
    for (size_t i = 0; i < CW_COUNT_OF(blocks); i++)
        OK(CW_CU(cuMemAlloc, &blocks[i], 512));
    size_t at = 1;
    while (at < CW_COUNT_OF(blocks) && blocks[at] != blocks[at - 1] + 512)
        at++;
    cr_assert_lt(at, CW_COUNT_OF(blocks));
    OK(ADD(fill, .to = cw_device(blocks[at - 1], 1024)));
    cw_exec *exec;
    FAILS(cw_graph_instantiate(graph, NULL, &exec), CW_E_MISMATCH, "run 512 past the end");
}

Test(reservations, a_pools_allocation_has_many_mappings) {
    PFN_cuMemAllocAsync_v11020 allocate;
    PFN_cuMemFreeAsync_v11020 release;
    find_driver_function("cuMemAllocAsync", &allocate);
    find_driver_function("cuMemFreeAsync", &release);
    CUdeviceptr memory;
    const size_t size = 100 << 20;
    cr_assert(!allocate(&memory, size, NULL) && !cw_cuda.cuStreamSynchronize(NULL));
    expect_usable(cw_device(memory, size));
    FAILS(fill_after_a_good_one(cw_device(memory, size + 4)), CW_E_MISMATCH, "run 4 past the end");
    cr_assert(!release(memory, NULL));
}
