/* The values that generated kernels are launched with, and the memory that they find. */
#include "../support/random.h"
#include "soundness.h"

/* The spacing is no power of two, so that a shifted index does not land in another allocation. An
 * address has bit 62 set, which no number that a kernel stores has without bit 63. */
#define FIRST_ADDRESS UINT64_C(0x4100000000000000)
#define SPACING UINT64_C(0x0123456700000000)
#define REACH (UINT64_C(1) << 40)

const test_variable test_variables[ALLOCATIONS] = {
    [G_DATA] = {"g_data", 4096},        [G_OTHER] = {"g_other", 4096},
    [G_INDICES] = {"g_indices", 16},    [G_POINTER] = {"g_pointer", 8},
    [C_POINTERS] = {"c_pointers", 16},  [C_STRUCT] = {"c_struct", 16},
    [C_INTS] = {"c_ints", 32},          [DYNAMIC_SHARED] = {"s_dynamic", DYNAMIC_SHARED_BYTES},
    [STATIC_SHARED] = {"s_tile", 1024},
};

const test_variable test_params[PARAM_COUNT] = {
    {"k_p0", 8},      {"k_p1", 8},      {"k_p2", 8},   {"k_end", 8},   {"k_optional", 8},
    {"k_indices", 8}, {"k_table", 8},   {"k_n0", 4},   {"k_n1", 4},    {"k_divisor", 4},
    {"k_stride", 4},  {"k_any", 4},     {"k_byte", 1}, {"k_short", 2}, {"k_wide", 8},
    {"k_bytes", 8},   {"k_struct", 48},
};

const pointer_word pointer_words[POINTER_WORDS] = {
    {K_P0, 0, BUFFER_0},
    {K_P1, 0, BUFFER_1},
    {K_P2, 0, BUFFER_2},
    {K_END, 0, BUFFER_0},
    {K_OPTIONAL, 0, OPTIONAL_BUFFER},
    {K_INDICES, 0, INDEX_BUFFER},
    {K_TABLE, 0, POINTER_TABLE},
    {K_STRUCT, 0, FIELD_BUFFER_0},
    {K_STRUCT, 16, FIELD_BUFFER_1},
    {K_STRUCT, 24, FIELD_BUFFER_2},
    {ARG_C_POINTERS, 0, SLOT_BUFFER_0},
    {ARG_C_POINTERS, 8, SLOT_BUFFER_1},
    {ARG_C_STRUCT, 8, SLOT_BUFFER_2},
};

allocation find_test_variable(const char *name, size_t length) {
    for (allocation each = FIRST_VARIABLE; each <= STATIC_SHARED; each++)
        if (cw_ptx_token_is((cw_ptx_token){.text = name, .length = length},
                            test_variables[each].name))
            return each;
    return ALLOCATIONS;
}

uint64_t read_argument(const test_launch *launch, argument in, uint32_t offset, uint32_t size) {
    uint64_t bits = 0;
    memcpy(&bits, &launch->arguments[in][offset], size);
    return bits;
}

static void put_32(test_launch *launch, argument in, uint32_t offset, uint32_t bits) {
    memcpy(&launch->arguments[in][offset], &bits, sizeof bits);
}

static void put_64(test_launch *launch, argument in, uint32_t offset, uint64_t bits) {
    memcpy(&launch->arguments[in][offset], &bits, sizeof bits);
}

static uint64_t draw_between(uint64_t *random, int64_t least, int64_t most) {
    return (uint64_t)least + random_from(random, (size_t)(most - least + 1));
}

/* Most are close to where 32-bit arithmetic wraps, with or without a sign. */
static uint32_t draw_any(uint64_t *random) {
    const uint32_t quarter = random_from(random, 4) << 30;
    return quarter + (uint32_t)(random_from(random, 4) ? draw_between(random, -40, 40)
                                                       : draw_between(random, 0, 1 << 30));
}

static void draw_shape(test_launch *launch, uint64_t *random) {
    static const uint32_t blocks[][3] = {{1, 1, 1}, {4, 1, 1}, {7, 1, 1}, {16, 1, 1}, {33, 1, 1},
                                         {4, 3, 1}, {2, 2, 2}, {1, 5, 2}, {3, 2, 3}};
    static const uint32_t grids[][3] = {{1, 1, 1}, {2, 1, 1}, {3, 1, 1}, {2, 2, 1}, {1, 2, 2}};
    /* In these, a thread's global id wraps. */
    static const uint32_t large_grids[][3] = {
        {INT32_MAX, 1, 1}, {1 << 21 | 1, 1, 1}, {1 << 22 | 1, 3, 1}, {70000, 65535, 65535}};
    static const uint32_t large_block[3] = {1024, 1, 1};

    const bool is_large = random_from(random, 8) == 0;
    memcpy(launch->block, blocks[random_from(random, CW_COUNT_OF(blocks))], sizeof launch->block);
    memcpy(launch->grid, grids[random_from(random, CW_COUNT_OF(grids))], sizeof launch->grid);
    if (is_large)
        memcpy(launch->grid, large_grids[random_from(random, CW_COUNT_OF(large_grids))],
               sizeof launch->grid);
    if (is_large && random_from(random, 2))
        memcpy(launch->block, large_block, sizeof launch->block);
}

test_launch draw_launch(const test_kernel *kernel, unsigned variant) {
    test_launch launch = {0};
    uint64_t state = ((uint64_t)variant << 32 | kernel->seed) * UINT64_C(0xd1342543de82ef95);
    uint64_t *random = &state;
    draw_shape(&launch, random);

    /* Each starts just below a multiple of 2^32, so that small offsets carry into the high half. */
    for (size_t i = 0; i < ALLOCATIONS; i++)
        launch.addresses[i] = FIRST_ADDRESS + i * SPACING - 256;
    for (const pointer_word *word = pointer_words; word < pointer_words + POINTER_WORDS; word++)
        put_64(&launch, word->in, word->offset, launch.addresses[word->target]);
    if (random_from(random, 2))
        put_64(&launch, K_OPTIONAL, 0, 0);

    const size_t counts = kernel->loop_depth > 1 ? 12 : random_from(random, 8) ? 40 : 200;
    put_64(&launch, K_END, 0, launch.addresses[BUFFER_0] + 16 * draw_between(random, 0, 11));
    put_32(&launch, K_N0, 0, random_from(random, counts));
    put_32(&launch, K_N1, 0, random_from(random, 10));
    put_32(&launch, K_DIVISOR, 0, 1 + random_from(random, 9));
    put_32(&launch, K_STRIDE, 0, (uint32_t)draw_between(random, -9, 9));
    put_32(&launch, K_ANY, 0, draw_any(random));
    put_32(&launch, K_BYTE, 0, random_from(random, 1 << 8));
    put_32(&launch, K_SHORT, 0, random_from(random, 1 << 16));
    put_64(&launch, K_WIDE, 0, draw_between(random, -20, 40));
    put_64(&launch, K_BYTES, 0, 16 * draw_between(random, -8, 8));
    put_32(&launch, K_STRUCT, 8, random_from(random, counts));
    put_32(&launch, K_STRUCT, 12, (uint32_t)draw_between(random, -100, 100));
    put_64(&launch, K_STRUCT, 32, draw_any(random));
    put_32(&launch, ARG_C_STRUCT, 0, random_from(random, counts));
    for (uint32_t at = 0; at < test_variables[C_INTS].size; at += 4)
        put_32(&launch, ARG_C_INTS, at, (uint32_t)draw_between(random, -9, 50));
    return launch;
}

void move_allocations(test_launch *launch, const uint64_t addresses[ALLOCATIONS]) {
    for (const pointer_word *word = pointer_words; word < pointer_words + POINTER_WORDS; word++) {
        const uint64_t old = read_argument(launch, word->in, word->offset, 8);
        if (old)
            put_64(launch, word->in, word->offset,
                   old - launch->addresses[word->target] + addresses[word->target]);
    }
    memcpy(launch->addresses, addresses, sizeof launch->addresses);
}

allocation allocation_at(const test_launch *launch, uint64_t address) {
    const uint64_t index = (address - FIRST_ADDRESS + SPACING / 2) / SPACING;
    const bool is_near =
        index < ALLOCATIONS && address - launch->addresses[index] + REACH < 2 * REACH;
    return is_near ? (allocation)index : ALLOCATIONS;
}

uint32_t initial_word(const test_launch *launch, contents fill, allocation in, int64_t offset) {
    if (in == PARAMETERS || (in >= FIRST_CONSTANT && in < DYNAMIC_SHARED)) {
        const uint64_t first = in == PARAMETERS ? 0 : argument_of_constant(in);
        const uint64_t at = first * ARGUMENT_BYTES + (uint64_t)offset;
        if (at < sizeof launch->arguments)
            return (uint32_t)read_argument(launch, (argument)(at / ARGUMENT_BYTES),
                                           (uint32_t)(at % ARGUMENT_BYTES), 4);
    }
    const bool holds_pointers = in == POINTER_TABLE || in == G_POINTER;
    uint64_t state = ((uint64_t)offset / (holds_pointers ? 8 : 4) * ALLOCATIONS + in + fill) *
                     UINT64_C(0x9e3779b97f4a7c15);
    const uint32_t bits = random_from(&state, 1U << 31);
    if (holds_pointers)
        return (uint32_t)((launch->addresses[HIDDEN_BUFFER_0 + bits % 2] + (bits & 0x30)) >>
                          (offset & 4 ? 32 : 0));
    switch (fill) {
    case SMALL_NUMBERS:
        return bits % 32;
    case ANY_NUMBERS:
        return bits | (bits & 1U << 30) << 1;
    default:
        return fill == ALL_ONES ? UINT32_MAX : 0;
    }
}
