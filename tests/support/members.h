/* Values for the kernels of tests/modules/members.cu. */
#ifndef CW_TESTS_MEMBERS_H
#define CW_TESTS_MEMBERS_H

#include "../modules/members.h"
#include "scene.h"

#define SPAN(memory, number) \
    CW_STRUCT(span, CW_FIELD(span, data, memory), CW_FIELD(span, count, number))
#define TRANSFER(target, source, number, step)                        \
    CW_STRUCT(transfer, CW_FIELD(transfer, to, SPAN(target, number)), \
              CW_FIELD(transfer, from, SPAN(source, number)), CW_FIELD(transfer, amount, step))

#define NEW_TEXTURE(owner, ...) new_texture(owner, CW_DESC(texture, __VA_ARGS__))

/* Scenes whose `mod` is that module. */
void open_planned_members(void);
void open_gpu_members(void);

/* Adds a kernel that stores each of `count` ints, at most 64, plus `amount`. */
void add_move(cw_graph *owner, cw_value to, cw_value from, cw_value count, int amount);

cw_value new_texture(cw_graph *owner, const cw_texture_desc *desc);
cw_value new_slice(cw_graph *owner, cw_value memory, cw_value offset, cw_value size);

/* The product of two cw_u32 values, which fails if it overflows. */
cw_value new_product(cw_graph *owner, cw_value a, cw_value b);

/* A `transfer` that is derived from its memory. Its counts are what fits there, and its amount 1.
 */
cw_value new_derived_transfer(cw_graph *owner, cw_value to, cw_value from);

/* How often the callbacks of those two have run. */
extern unsigned derivations;

#endif
