#include "members.h"

unsigned derivations;

void open_planned_members(void) {
    open_planned_scene();
    mod = load_module("members.fatbin");
}

void open_gpu_members(void) {
    open_gpu_scene();
    mod = load_module("members.fatbin");
}

void add_move(cw_graph *owner, cw_value to, cw_value from, cw_value count, int amount) {
    OK(cw_graph_add_kernel(owner,
                           PROBE("move", .grid = {1}, .block = {64},
                                 CW_ARGS(TRANSFER(to, from, count, cw_i32(amount)))),
                           NULL));
}

cw_value new_texture(cw_graph *owner, const cw_texture_desc *desc) {
    cw_value texture;
    OK(cw_graph_add_texture(owner, desc, &texture));
    return texture;
}

cw_value new_slice(cw_graph *owner, cw_value memory, cw_value offset, cw_value size) {
    cw_value slice;
    OK(cw_graph_add_slice(owner, memory, offset, size, &slice));
    return slice;
}

static int multiply(void *user, const cw_value *args, void *result) {
    (void)user;
    derivations++;
    return __builtin_mul_overflow(args[0].as.u32, args[1].as.u32, (uint32_t *)result);
}

cw_value new_product(cw_graph *owner, cw_value a, cw_value b) {
    cw_value product;
    OK(cw_graph_add_derived(owner,
                            CW_DESC(derived, .name = "product", .callback = multiply, CW_ARGS(a, b),
                                    .kind = CW_VALUE_U32),
                            &product));
    return product;
}

static int describe_transfer(void *user, const cw_value *args, void *result) {
    (void)user;
    derivations++;
    transfer *out = result;
    out->to = (span){args[0].as.pointer, (unsigned)(args[0].size / sizeof(int))};
    out->from = (span){args[1].as.pointer, (unsigned)(args[1].size / sizeof(int))};
    out->amount = 1;
    return (uintptr_t)result % 128 != 0;
}

cw_value new_derived_transfer(cw_graph *owner, cw_value to, cw_value from) {
    cw_value value;
    OK(cw_graph_add_derived(owner,
                            CW_DESC(derived, .name = "transfer", .callback = describe_transfer,
                                    CW_ARGS(to, from), .kind = CW_VALUE_BYTES,
                                    .size = sizeof(transfer)),
                            &value));
    return value;
}
