/* The PTX front end: the analysis of kernels, the rewrites in the order of a load, and parsing,
 * control flow and printing. */
#include "fuzz.h"

#include "image/ptx.h"
#include "ptx/bounds/bounds.h"
#include "ptx/contain/contain.h"
#include "ptx/fold.h"
#include "ptx/ir.h"
#include "ptx/pdl.h"

static size_t count_lines(const char *text) {
    size_t count = 0;
    for (; (text = strchr(text, '\n')); text++)
        count++;
    return count;
}

static bool lists(const uint32_t *blocks, uint32_t count, size_t wanted) {
    while (count && blocks[count - 1] != wanted)
        count--;
    return count;
}

/* The blocks cover the statements in order, and each edge is listed at both ends. */
static void check_cfg(const cw_ptx_body *body) {
    cw_ptx_cfg cfg;
    EXPECT(cw_ptx_build_cfg(body, &cfg) == CW_OK);
    size_t covered = 0;
    for (size_t i = 0; i < cfg.blocks.count; i++) {
        const cw_ptx_block *block = &cfg.blocks.items[i];
        EXPECT(block->first == covered);
        covered = block->end;
        EXPECT(block->successor_count || block->exits || block->has_unknown_successors);
        for (uint32_t s = 0; s < block->successor_count; s++) {
            const cw_ptx_block *to = &cfg.blocks.items[block->successors[s]];
            EXPECT(lists(to->predecessors, to->predecessor_count, i));
        }
    }
    EXPECT(covered == body->statements.count);
    cw_ptx_cfg_free(&cfg);
}

static void check_same_operand(const cw_ptx_operand *a, const cw_ptx_operand *b) {
    EXPECT(a->kind == b->kind && a->value == b->value && a->access == b->access);
    EXPECT(a->sign == b->sign && a->line == b->line);
    EXPECT(a->index == b->index || a->kind == CW_PTX_SPECIAL || a->kind == CW_PTX_UNDECLARED);
}

static void check_same_body(const cw_ptx_body *first, const cw_ptx_body *second) {
    EXPECT(first->statements.count == second->statements.count);
    for (size_t i = 0; i < first->statements.count; i++) {
        const cw_ptx_statement *a = &first->statements.items[i];
        const cw_ptx_statement *b = &second->statements.items[i];
        EXPECT(a->kind == b->kind && a->opcode == b->opcode && a->index == b->index);
        EXPECT(a->modifier_count == b->modifier_count && a->operand_count == b->operand_count);
        EXPECT(a->line == b->line);
        check_same_operand(&a->guard, &b->guard);
        for (uint32_t o = 0; o < a->operand_count; o++)
            check_same_operand(&a->operands[o], &b->operands[o]);
    }
}

/* A printed body parses to the same IR, and is then printed in the same way. */
static void check_printing(cw_ptx_module *module, const cw_ptx_function *function) {
    cw_ptx_body first;
    cw_ptx_body second = {0};
    bool parsed;
    EXPECT(cw_ptx_parse_body(module, function, &first, &parsed) == CW_OK);
    EXPECT(parsed || !function->new_body);
    if (parsed) {
        check_cfg(&first);
        EXPECT(cw_ptx_replace_body(module, &first) == CW_OK);
        EXPECT(cw_ptx_parse_body(module, function, &second, &parsed) == CW_OK && parsed);
        check_same_body(&first, &second);
        EXPECT(cw_ptx_replace_body(module, &second) == CW_OK);
        EXPECT(strcmp(second.text, function->new_body) == 0);
    }
    cw_ptx_body_free(&first);
    cw_ptx_body_free(&second);
}

/* Each value has a block of its own size, so that a read past it shows. */
static void fold_constants(cw_code *code) {
    cw_ptx_const_value values[16];
    size_t count = 0;
    for (size_t i = 0; i < code->variables.count && count < CW_COUNT_OF(values); i++) {
        const cw_code_variable *each = &code->variables.items[i];
        if (each->space != CW_SPACE_CONSTANT || !each->size || each->size > CW_CONSTANT_BANK_SIZE ||
            cw_ptx_declares_float(&code->ptx, each->symbol))
            continue;
        uint8_t *bytes = malloc(each->size);
        EXPECT(bytes);
        values[count++] =
            (cw_ptx_const_value){each->symbol, memset(bytes, 0x9d, each->size), each->size};
    }
    cw_ptx_unfolded unfolded;
    EXPECT(cw_ptx_fold(&code->ptx, &code->options, values, count, &unfolded) == CW_OK);
    EXPECT(!unfolded.count ||
           cw_ptx_find_symbol(&code->ptx, unfolded.first.text, unfolded.first.length));
    while (count)
        free((void *)values[--count].bytes);
}

static void add_waits(cw_ptx_module *module, bool linked) {
    cw_ptx_link_group group = {.linked = linked};
    EXPECT(cw_ptx_check_pdl_calls(module, &group.calls_are_safe) == CW_OK);
    EXPECT(cw_ptx_add_pdl_waits(module, group) == CW_OK);
    for (size_t i = 0; i < module->functions.count; i++) {
        const cw_ptx_function *each = &module->functions.items[i];
        EXPECT(!each->has_pdl_wait || strstr(each->new_body, "griddepcontrol.wait"));
    }
}

static void check_summary(const cw_ptx_summary *summary) {
    EXPECT(!summary->unidentified == !summary->unidentified_access);
    for (size_t i = 0; i < summary->bases.count; i++) {
        const cw_ptx_base *base = &summary->bases.items[i];
        const cw_ptx_location *at = &base->location;
        EXPECT(base->access || base->escapes);
        EXPECT(base->may_be_integer || !base->access_if_integer);
        EXPECT(base->kind == CW_PTX_BASE_POINTER ? at->size >= sizeof(uint64_t) : !at->size);
        EXPECT(at->space == CW_PTX_PARAM ? summary->unreadable || at->index < summary->param_count
                                         : at->name && !at->index);
        EXPECT(!i || base[-1].location.space <= at->space);
    }
}

/* `seed` decides what is known of each input. */
static void bound_launch(const cw_ptx_slice *slice, size_t base_count, size_t seed) {
    size_t count;
    const cw_ptx_location *inputs = cw_ptx_slice_inputs(slice, &count);
    cw_ptx_value *values = calloc(count + 1, sizeof *values);
    cw_ptx_bounds *bounds = calloc(base_count + 1, sizeof *bounds);
    EXPECT(values && bounds);
    for (size_t i = 0; i < count; i++) {
        if ((seed + i) % 3 == 1)
            values[i] = (cw_ptx_value){CW_PTX_VALUE_BITS, (uint8_t)seed};
        else if ((seed + i) % 3 == 2 && inputs[i].size == sizeof(uint64_t))
            values[i].kind = CW_PTX_VALUE_ADDRESS;
    }
    const cw_ptx_launch launch = {.grid = {3, 2, 1}, .block = {64, 1, 1}, .values = values};
    cw_ptx_witness witness;
    EXPECT(cw_ptx_bound(slice, &launch, bounds) == CW_OK);
    EXPECT(cw_ptx_find_access(slice, &launch, seed % (base_count + 1), CW_PTX_READ | CW_PTX_WRITE,
                              (cw_ptx_offsets){0, 16}, &witness) == CW_OK);
    EXPECT(!witness.found || (witness.block[0] < 3 && witness.thread[0] < 64));
    EXPECT(cw_ptx_find_grid_sync(slice, &launch, &witness) == CW_OK);
    free(values);
    free(bounds);
}

static void analyse_kernels(const cw_ptx_module *module, size_t seed) {
    for (size_t i = 0; i < module->functions.count; i++) {
        const cw_ptx_kernel kernel = {&module, 1, 0, &module->functions.items[i]};
        if (!kernel.function->is_kernel)
            continue;
        cw_ptx_summary summary;
        cw_ptx_slice *slice;
        EXPECT(cw_ptx_summarize(&kernel, &summary) == CW_OK);
        check_summary(&summary);
        EXPECT(cw_ptx_slice_create(&kernel, &summary, &slice) == CW_OK);
        bound_launch(slice, summary.bases.count, seed);
        cw_ptx_slice_free(slice);
        cw_ptx_summary_free(&summary);
    }
}

static void contain(cw_span input) {
    cw_code code;
    EXPECT(fuzz_read(input, CW_FORMAT_PTX, &code));
    cw_ptx_containment request = {.modules = (cw_ptx_module *[]){&code.ptx},
                                  .module_count = 1,
                                  .only_observes = input.size % 4 == 0,
                                  .has_time_limit = input.size % 4 == 1};
    EXPECT(cw_ptx_sites_create(&request.sites) == CW_OK);
    EXPECT(cw_ptx_contain(&request) == CW_OK);
    EXPECT(cw_ptx_commit(&code) == CW_OK);
    cw_release(request.sites);
    cw_code_free(&code);
}

void fuzz_rewrite(cw_span input) {
    cw_code code;
    if (!fuzz_read(input, CW_FORMAT_PTX, &code))
        return;
    const size_t lines = count_lines(code.bytes);
    analyse_kernels(&code.ptx, input.size);
    fold_constants(&code);
    add_waits(&code.ptx, input.size % 2);
    for (size_t i = 0; i < code.ptx.functions.count; i++)
        check_printing(&code.ptx, &code.ptx.functions.items[i]);
    EXPECT(cw_ptx_commit(&code) == CW_OK);
    EXPECT(is_self_contained(&code));
    EXPECT(count_lines(code.bytes) == lines);
    cw_code_free(&code);
    contain(input);
}
