/* The built-in kernel for copies and fills, on large shapes of every alignment. */
#include "../support/random.h"
#include "../support/scene.h"

enum { SIZE = 1 << 20, SHAPES = 300 };

static unsigned char source[SIZE], wanted[SIZE], got[SIZE];
static cw_buffer *from, *to;
static uint64_t seed = 1;

static void open_memory(void) {
    open_gpu_scene();
    for (size_t i = 0; i < SIZE; i++)
        source[i] = (unsigned char)random_from(&seed, 256);
    from = new_buffer(SIZE, 0);
    to = new_buffer(SIZE, 0);
    OK(cw_buffer_write(from, 0, source, SIZE));
}

TestSuite(copy_kernel, .init = open_memory, .fini = close_scene);

typedef struct side {
    size_t offset;
    uint32_t pitch;
} side;

/* Everything is a multiple of `unit`. */
static uint32_t draw_width(uint32_t unit) {
    static const uint32_t widest[] = {40, 100, 1000, 20000, 250000};
    const uint32_t most = widest[random_from(&seed, 5)];
    return unit * (1 + random_from(&seed, most / unit));
}

static uint32_t rows_that_fit(uint32_t pitch) {
    return (SIZE - 256) / pitch;
}

static side draw_side(uint32_t unit, uint32_t width) {
    const uint32_t gap = unit * random_from(&seed, width / unit < 9 ? 3 : 18);
    return (side){(size_t)unit * random_from(&seed, 32), width + gap};
}

static cw_value memory_of(cw_buffer *buffer, side where) {
    return cw_slice(cw_buf(buffer), where.offset, SIZE - where.offset);
}

/* A node that starts as one row is a kernel, and stays one. The whole buffer is compared, so a byte
 * outside the rows would show. */
static void run_and_compare(cw_graph *own, cw_value rows, uint32_t height, unsigned shape) {
    cw_exec *exec;
    OK(cw_graph_instantiate(own, NULL, &exec));
    OK(cw_exec_set(exec, rows, cw_u32(height)));
    run(exec);
    OK(cw_exec_release(exec));
    OK(cw_graph_release(own));
    OK(cw_buffer_read(to, 0, got, SIZE));
    cr_assert(memcmp(got, wanted, SIZE) == 0, "shape %u", shape);
}

Test(copy_kernel, copies) {
    for (unsigned shape = 0; shape < SHAPES; shape++) {
        const uint32_t unit = shape % 2 ? 1 : 1U << random_from(&seed, 4);
        const uint32_t width = draw_width(unit);
        const side in = draw_side(unit, width), out = draw_side(unit, width);
        const uint32_t height = rows_that_fit(in.pitch > out.pitch ? in.pitch : out.pitch);
        for (size_t row = 0; row < height; row++)
            memcpy(wanted + out.offset + row * out.pitch, source + in.offset + row * in.pitch,
                   width);
        cw_graph *own;
        OK(cw_graph_create(ctx, NULL, &own));
        const cw_value rows = new_input(own, "rows", cw_u32(1));
        OK(ADD_TO(own, copy, .to = memory_of(to, out), .from = memory_of(from, in),
                  .width = cw_u32(width), .height = rows, .to_pitch = cw_u32(out.pitch),
                  .from_pitch = cw_u32(in.pitch)));
        run_and_compare(own, rows, height, shape);
    }
}

Test(copy_kernel, fills) {
    for (unsigned shape = 0; shape < SHAPES; shape++) {
        const uint32_t unit = 1U << shape % 4;
        const uint32_t width = draw_width(unit);
        const side out = draw_side(unit, width);
        const uint32_t height = rows_that_fit(out.pitch);
        uint64_t bits;
        memcpy(&bits, source + shape, sizeof bits);
        const cw_value values[] = {cw_u8((uint8_t)bits), cw_u16((uint16_t)bits),
                                   cw_u32((uint32_t)bits), cw_u64(bits)};
        for (size_t row = 0; row < height; row++)
            for (size_t i = 0; i < width; i++)
                wanted[out.offset + row * out.pitch + i] = source[shape + i % unit];
        cw_graph *own;
        OK(cw_graph_create(ctx, NULL, &own));
        const cw_value rows = new_input(own, "rows", cw_u32(1));
        OK(ADD_TO(own, fill, .to = memory_of(to, out), .value = values[shape % 4],
                  .width = cw_u32(width), .height = rows, .pitch = cw_u32(out.pitch),
                  .enabled = new_input(own, "on", cw_u8(1))));
        run_and_compare(own, rows, height, shape);
    }
}
