/* Chooses what each kernel of a pool does. */
#include "pool.h"
#include "../support/random.h"

#include <stdio.h>
#include <string.h>

/* Every pool has these, so that a chain always finds the kernel that it needs. Kernels of OWN_ITEM
 * and F32 fill the rest. */
static const struct quota {
    access_pattern pattern;
    element_type type;
    unsigned count;
} quotas[] = {
    {OWN_ITEM, F64, 12},   {OWN_ITEM, U32, 12},   {OWN_ITEM, U8, 9},        {NEIGHBOURS, F32, 3},
    {NEIGHBOURS, U32, 1},  {REVERSED, F32, 2},    {REVERSED, U32, 1},       {GATHER, F32, 2},
    {GATHER, U32, 1},      {BROADCAST, F32, 1},   {BROADCAST, U32, 1},      {ATOMIC, U32, 2},
    {SHARED_TILE, F32, 2}, {SHARED_TILE, U32, 1}, {BLOCK_REVERSED, F32, 2}, {SHUFFLE, F32, 2},
    {SHUFFLE, U32, 1},     {BLOCK_SUM, F32, 1},   {BLOCK_SUM, U32, 1},      {EARLY_EXIT, F32, 1},
    {EARLY_EXIT, U32, 1},  {COUNTDOWN, U32, 1},   {BLOCK_REVERSED, U32, 1},
};

static bool one_in(uint64_t *state, unsigned count) {
    return random_from(state, count) == 0;
}

static bool mentions(const pool_kernel *kernel, const char *text) {
    return strstr(kernel->formulas[0], text) ||
           (kernel->formulas[1] && strstr(kernel->formulas[1], text));
}

static const char *formula_of_input(uint64_t *state, element_type type) {
    for (;;) {
        const char *formula = random_formula(state, type);
        if (strstr(formula, "$a"))
            return formula;
    }
}

static void choose_formulas(uint64_t *state, pool_kernel *kernel) {
    if (kernel->pattern == COUNTDOWN) {
        kernel->formulas[0] = "add.s32 =r, $a, -1;";
    } else {
        kernel->formulas[0] = kernel->pattern == OWN_ITEM ? random_formula(state, kernel->type)
                                                          : formula_of_input(state, kernel->type);
        if (one_in(state, 3))
            kernel->formulas[1] = formula_of_input(state, kernel->type);
    }
    kernel->uses[OUTPUT] = true;
    kernel->uses[SECOND_OUTPUT] = kernel->pattern == OWN_ITEM && mentions(kernel, "=q");
    kernel->uses[INPUT] = strstr(kernel->formulas[0], "$a") != NULL;
    kernel->uses[SECOND_INPUT] = kernel->pattern == GATHER || mentions(kernel, "$b");
    kernel->uses_variables = mentions(kernel, "ld.const") || mentions(kernel, "ld.global");
}

static index_idiom choose_idiom(uint64_t *state, access_pattern pattern, unsigned index) {
    if (pattern == OWN_ITEM)
        return (index_idiom)(index % IDIOMS);
    const bool is_per_block = pattern >= SHARED_TILE || pattern == BLOCK_REVERSED;
    return (index_idiom)random_from(state, 1 + (is_per_block ? UNSIGNED_INDEX : GRID_STRIDE));
}

static pool_kernel generate_kernel(uint64_t *state, unsigned index, access_pattern pattern,
                                   element_type type) {
    pool_kernel kernel = {.module = index % MODULES, .type = type, .pattern = pattern, .lanes = 1};
    (void)snprintf(kernel.name, sizeof kernel.name, "k%u", index % POOL_KERNELS);
    kernel.idiom = choose_idiom(state, pattern, index);
    choose_formulas(state, &kernel);
    kernel.has_struct = one_in(state, 5);
    kernel.is_alternative = one_in(state, 2);
    kernel.is_noncoherent = pattern != COUNTDOWN && one_in(state, 4);
    kernel.has_dynamic_shared = pattern == SHARED_TILE && one_in(state, 3);
    kernel.is_predicated = pattern == SHARED_TILE || pattern == SHUFFLE || pattern == BLOCK_SUM;
    if (pattern == OWN_ITEM) {
        kernel.is_predicated = kernel.idiom != GRID_STRIDE && one_in(state, 5);
        kernel.stores_if_positive = one_in(state, 12);
        if (kernel.idiom <= WIDE_INDEX && one_in(state, 4))
            kernel.lanes = type == F64 ? 2 : 4;
    }
    return kernel;
}

void generate_pool(unsigned number, kernel_pool *out) {
    uint64_t state = 0x9e3779b97f4a7c15U * (number + 1);
    unsigned count = 0;
    out->number = number;
    for (size_t i = 0; i < sizeof quotas / sizeof *quotas; i++)
        for (unsigned left = quotas[i].count; left; left--, count++)
            out->kernels[count] = generate_kernel(&state, count, quotas[i].pattern, quotas[i].type);
    for (; count < POOL_KERNELS; count++)
        out->kernels[count] = generate_kernel(&state, count, OWN_ITEM, F32);
}
