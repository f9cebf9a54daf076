/* All of a fused kernel that is around its members: the header, the choice of branch, early loads,
 * barriers and loops. */
#include "base/range.h"
#include "ptx/fuse/writer.h"

#include <inttypes.h>

/* ---- The start of the kernel ---- */

static cw_ptx_header combine_headers(const cw_ptx_fusion *fusion) {
    cw_ptx_header most = {.version = fusion->waits ? 78 : 60};
    most.target.sm = fusion->waits ? 90 : fusion->blocks_per_multiprocessor ? 70 : 50;
    for (size_t i = 0; i < fusion->members.count; i++) {
        const cw_ptx_module *module = fusion->members.items[i].source->body.module;
        most.version =
            module->header.version > most.version ? module->header.version : most.version;
        for (size_t k = 0; k < module->targets.count; k++) {
            const cw_ptx_target target = module->targets.items[k];
            if (target.sm > most.target.sm ||
                (target.sm == most.target.sm && target.suffix && most.target.suffix != 'a'))
                most.target = target;
        }
    }
    return most;
}

static void print_header(cw_ptx_writer *w) {
    const cw_ptx_fusion *fusion = w->fusion;
    const cw_ptx_header header = combine_headers(fusion);
    uint64_t threads = 0;
    for (size_t i = 0; i < fusion->branches.count; i++) {
        const uint64_t own = cw_ptx_volume(fusion->branches.items[i].block);
        threads = own > threads ? own : threads;
    }
    uint32_t alignment = 16;
    for (size_t i = 0; i < fusion->members.count; i++) {
        const cw_ptx_source *source = fusion->members.items[i].source;
        const cw_ptx_module *module = source->body.module;
        for (size_t k = 0; k < source->own_symbols.count; k++) {
            const size_t index = module->symbols.items[source->own_symbols.items[k]].index;
            const uint32_t own = cw_ptx_alignment_of(&module->variables.items[index].type);
            alignment = own > alignment ? own : alignment;
        }
    }
    CW_PTX_PRINT(w,
                 ".version %u.%u\n.target sm_%u%.1s\n.address_size 64\n\n"
                 ".extern .shared .align %u .b8 cw$shared[];\n\n"
                 ".visible .entry " CW_PTX_FUSED_NAME "(.param .align 16 .b8 cw$arguments[%u])\n"
                 ".maxntid %" PRIu64 "\n",
                 header.version / 10, header.version % 10, header.target.sm, &header.target.suffix,
                 alignment, w->out->argument_bytes, threads);
    if (fusion->blocks_per_multiprocessor)
        CW_PTX_PRINT(w, ".minnctapersm %u\n", fusion->blocks_per_multiprocessor);
    CW_PTX_PRINT(w, "{\n .reg .pred %%cw$test;\n .reg .b32 %%cw$scratch, %%cw$sink, %%cw$index;\n"
                    " .reg .b32 %%cw$quotient, %%cw$remainder;\n"
                    " .reg .b64 %%cw$row, %%cw$address, %%cw$word;\n"
                    " mov.u64 %%cw$row, cw$arguments;\n mov.b32 %%cw$sink, 0;\n"
                    " ld.param.u32 %%cw$scratch, [cw$arguments];\n");
    cw_ptx_print_zeros(w, "zero");
    if (fusion->waits)
        CW_PTX_PRINT(w, " griddepcontrol.wait;\n");
}

/* No member reads these variables, since each has the argument. */
static void print_constant_stores(cw_ptx_writer *w) {
    static const char *const ids[] = {"tid.y", "tid.z", "ctaid.x", "ctaid.y", "ctaid.z"};
    CW_PTX_PRINT(w, " mov.u32 %%cw$index, %%tid.x;\n");
    for (size_t i = 0; i < CW_COUNT_OF(ids); i++)
        CW_PTX_PRINT(
            w, " mov.u32 %%cw$scratch, %%%s;\n or.b32 %%cw$index, %%cw$index, %%cw$scratch;\n",
            ids[i]);
    CW_PTX_PRINT(w, " setp.ne.u32 %%cw$test, %%cw$index, 0;\n @%%cw$test bra $cw$stored;\n");
    for (size_t i = 0; i < w->fusion->constants.count; i++) {
        const cw_ptx_passed_constant *constant = &w->fusion->constants.items[i];
        const uint32_t targets = (uint32_t)cw_round_up(w->constants[i] + constant->size, CW_WORD);
        for (uint32_t copy = 0; copy < constant->copy_count; copy++) {
            CW_PTX_PRINT(w, " ld.param.u64 %%cw$address, [cw$arguments+%u];\n", targets + 8 * copy);
            for (uint32_t at = 0; at < constant->size; at += constant->alignment)
                CW_PTX_PRINT(w,
                             " ld.param.u%u %%cw$word, [cw$arguments+%u];\n"
                             " st.global.u%u [%%cw$address+%u], %%cw$word;\n",
                             8 * constant->alignment, w->constants[i] + at, 8 * constant->alignment,
                             at);
        }
    }
    CW_PTX_PRINT(w, "$cw$stored:\n");
}

/* ---- Copies in registers ---- */

/* Sets %cw$address, and says in %cw$copied<index> whether this thread loads from it. Leaves the
 * stride in %cw$scratch and the count in %cw$index. */
static void print_preload_address(cw_ptx_writer *w, const cw_ptx_branch *branch, uint32_t index) {
    const cw_ptx_copy *copy = &w->fusion->copies.items[index];
    const uint32_t at = w->preloads[index];
    CW_PTX_PRINT(w, " ld.param.u64 %%cw$address, [cw$arguments+%u];\n",
                 w->members[copy->member].parameters[copy->index] + copy->offset);
    if (copy->fixed.count)
        CW_PTX_PRINT(w,
                     " mov.s64 %%cw$word, %" PRId64 ";\n mov.s32 %%cw$scratch, %d;\n"
                     " mov.u32 %%cw$index, %u;\n",
                     copy->fixed.first, copy->fixed.stride, copy->fixed.count);
    else
        CW_PTX_PRINT(w,
                     " ld.param.u64 %%cw$word, [cw$arguments+%zu];\n"
                     " ld.param.u32 %%cw$scratch, [cw$arguments+%zu];\n"
                     " ld.param.u32 %%cw$index, [cw$arguments+%zu];\n",
                     at + offsetof(cw_ptx_preload_args, first),
                     at + offsetof(cw_ptx_preload_args, stride),
                     at + offsetof(cw_ptx_preload_args, count));
    CW_PTX_PRINT(w,
                 " add.s64 %%cw$address, %%cw$address, %%cw$word;\n"
                 " mul.wide.%c32 %%cw$word, %%cw$rank, %%cw$scratch;\n"
                 " add.s64 %%cw$address, %%cw$address, %%cw$word;\n",
                 copy->fixed.stride > 0 ? 'u' : 's');
    if (copy->fixed.count &&
        copy->fixed.count == cw_ptx_volume(branch->grid) * cw_ptx_volume(branch->block))
        CW_PTX_PRINT(w, " mov.pred %%cw$copied%u, 1;\n", index);
    else
        CW_PTX_PRINT(w, " setp.lt.u32 %%cw$copied%u, %%cw$rank, %%cw$index;\n", index);
}

static void print_prefetch(cw_ptx_writer *w) {
    const uint32_t distance = w->fusion->prefetch_distance;
    CW_PTX_PRINT(w,
                 " mad.wide.s32 %%cw$word, %%cw$scratch, %u, %%cw$address;\n"
                 " add.u32 %%cw$scratch, %%cw$rank, %u;\n"
                 " setp.lt.u32 %%cw$test, %%cw$scratch, %%cw$index;\n"
                 " @%%cw$test prefetch.global.L2 [%%cw$word];\n",
                 distance, distance);
}

static void print_preload(cw_ptx_writer *w, const cw_ptx_branch *branch, uint32_t index) {
    const cw_ptx_copy *copy = &w->fusion->copies.items[index];
    if (copy->preload == CW_PTX_FROM_CONSTANT) {
        CW_PTX_PRINT(w,
                     " ld.param.u64 %%cw$address, [cw$arguments+%u];\n"
                     " add.s64 %%cw$address, %%cw$address, %u;\n ld.global.nc",
                     w->members[copy->member].variables + 8 * copy->index, copy->offset);
    } else {
        print_preload_address(w, branch, index);
        if (w->fusion->prefetch_distance)
            print_prefetch(w);
        CW_PTX_PRINT(w, " @%%cw$copied%u ld.global", index);
    }
    if (copy->lanes > 1)
        CW_PTX_PRINT(w, ".v%u", copy->lanes);
    CW_PTX_PRINT(w, ".b%u {", 8 * copy->size);
    for (uint32_t lane = 0; lane < copy->lanes; lane++)
        CW_PTX_PRINT(w, "%s%%cw$copy%u_%u", lane ? ", " : "", index, lane);
    CW_PTX_PRINT(w, "}, [%%cw$address];\n");
}

static void print_copies(cw_ptx_writer *w, const cw_ptx_branch *branch) {
    for (uint32_t i = 0; i < w->fusion->copies.count; i++) {
        const cw_ptx_copy *copy = &w->fusion->copies.items[i];
        if (copy->member - branch->first >= branch->count)
            continue;
        CW_PTX_PRINT(w,
                     " .reg .b%u %%cw$copy%u_<%u>;\n"
                     " .reg .pred %%cw$copied%u;\n mov.pred %%cw$copied%u, 0;\n",
                     cw_ptx_copy_bits(copy), i, copy->lanes, i, i);
        if (copy->preload)
            print_preload(w, branch, i);
    }
}

/* ---- Grid barriers ----
 *
 * They share one counter, which only grows. The blocks that worked in a stage add 1 to it, and
 * those that work in the next stage wait for it to reach %cw$expected. Only one thread reads the
 * condition, so the blocks agree even if the host changes it meanwhile. It ends the loop with the
 * counter's top bit. A slow block that sees that bit with a count above %cw$expected is an
 * iteration behind, and goes on.
 *
 * The whole first warp waits, and ptxas can tell that it does. If one thread waited, ptxas 13.0
 * would forget to bring a warp together again after some of the members' loops. */

/* For the first warp. %cw$stage blocks add %cw$word, which then gets the counter's value in those
 * that wait. `next` is the slot with the size of the next stage, or 0 if all blocks wait. */
static void print_arrival(cw_ptx_writer *w, uint32_t next) {
    CW_PTX_PRINT(w,
                 "{\n setp.lt.and.u32 %%cw$test, %%cw$block0, %%cw$stage, !%%cw$is_other_thread;\n"
                 " @%%cw$test red.release.gpu.global.add.u64 [%%cw$counter], %%cw$word;\n"
                 " mad.wide.u32 %%cw$expected, %%cw$stage, 1, %%cw$expected;\n");
    if (next)
        CW_PTX_PRINT(w,
                     " ld.param.u32 %%cw$stage, [cw$arguments+%u];\n"
                     " setp.ge.u32 %%cw$test, %%cw$block0, %%cw$stage;\n"
                     " @%%cw$test bra $cw$passed;\n",
                     next);
    CW_PTX_PRINT(w, "$cw$wait:\n ld.acquire.gpu.global.u64 %%cw$word, [%%cw$counter];\n"
                    " setp.lt.u64 %%cw$test, %%cw$word, %%cw$expected;\n"
                    " vote.sync.any.pred %%cw$test, %%cw$test, -1;\n"
                    " @%%cw$test bra $cw$wait;\n$cw$passed:\n}\n");
}

static void print_grid_barrier(cw_ptx_writer *w, uint32_t next) {
    CW_PTX_PRINT(w, "{\n bar.sync 0;\n @%%cw$is_other_warp bra $cw$joined;\n"
                    " mov.u64 %%cw$word, 1;\n");
    print_arrival(w, next);
    CW_PTX_PRINT(w, "$cw$joined:\n bar.sync 0;\n}\n");
}

/* ---- Members ---- */

static void print_member(cw_ptx_writer *w, const cw_ptx_branch *branch, uint32_t index) {
    const cw_ptx_barrier barrier = w->fusion->members.items[index].barrier;
    if (barrier == CW_PTX_GRID_BARRIER)
        print_grid_barrier(w, w->members[index].stage);
    else if (barrier == CW_PTX_BLOCK_BARRIER)
        CW_PTX_PRINT(w, " bar.sync 0;\n");
    cw_ptx_paste(w, branch, index);
}

static void print_rounds(cw_ptx_writer *w, const cw_ptx_branch *branch, uint32_t first) {
    const cw_ptx_member *member = &w->fusion->members.items[first];
    CW_PTX_PRINT(w, "{\n .reg .u32 %%cw$round;\n mov.u32 %%cw$round, 0;\n"
                    "$cw$next_round:\n .pragma \"nounroll\";\n");
    w->is_in_row = true;
    for (uint32_t i = 0; i < member->period; i++)
        print_member(w, branch, first + i);
    w->is_in_row = false;
    CW_PTX_PRINT(w,
                 " add.s64 %%cw$row, %%cw$row, %u;\n add.u32 %%cw$round, %%cw$round, 1;\n"
                 " setp.lt.u32 %%cw$test, %%cw$round, %u;\n @%%cw$test bra $cw$next_round;\n"
                 " mov.u64 %%cw$row, cw$arguments;\n}\n",
                 w->members[first + member->period].start - w->members[first].start,
                 member->rounds);
}

static void print_members(cw_ptx_writer *w, const cw_ptx_branch *branch) {
    for (uint32_t i = branch->first; i < branch->first + branch->count;) {
        const cw_ptx_member *member = &w->fusion->members.items[i];
        (member->rounds ? print_rounds : print_member)(w, branch, i);
        i += member->rounds ? member->rounds * member->period : 1;
    }
}

/* ---- While loops ---- */

/* For one thread. It does what the built-in kernel set_condition does, and sets %cw$stops. */
static void print_condition(cw_ptx_writer *w) {
    CW_PTX_PRINT(w,
                 " ld.param.u32 %%cw$scratch, [cw$arguments+%zu];\n"
                 " ld.param.u64 %%cw$address, [cw$arguments+%zu];\n"
                 " setp.ne.u64 %%cw$test, %%cw$address, 0;\n"
                 " @%%cw$test ld.volatile.global.u32 %%cw$scratch, [%%cw$address];\n"
                 " ld.param.u64 %%cw$address, [cw$arguments+%zu];\n"
                 " setp.ne.u64 %%cw$test, %%cw$address, 0;\n"
                 " @%%cw$test st.global.u32 [%%cw$address], %%cw$iteration;\n"
                 " ld.param.u64 %%cw$word, [cw$arguments+%zu];\n"
                 " setp.ge.u64 %%cw$stops, %%cw$count, %%cw$word;\n"
                 " setp.eq.or.u32 %%cw$stops, %%cw$scratch, 0, %%cw$stops;\n",
                 w->loop + offsetof(cw_ptx_loop_args, value),
                 w->loop + offsetof(cw_ptx_loop_args, condition),
                 w->loop + offsetof(cw_ptx_loop_args, iterations),
                 w->loop + offsetof(cw_ptx_loop_args, limit));
}

/* The last block to leave puts the zeros back. */
static void print_barrier_reset(cw_ptx_writer *w) {
    CW_PTX_PRINT(w, " @%%cw$is_other_thread exit;\n"
                    " atom.acq_rel.gpu.global.add.u32 %%cw$scratch, [%%cw$counter+8], 1;\n"
                    " add.u32 %%cw$scratch, %%cw$scratch, 1;\n"
                    " setp.eq.u32 %%cw$test, %%cw$scratch, %%cw$blocks0;\n"
                    " @%%cw$test st.global.v2.u64 [%%cw$counter], {0, 0};\n");
}

static void print_loop(cw_ptx_writer *w, const cw_ptx_branch *branch) {
    const bool has_many_blocks = w->fusion->blocks_per_multiprocessor;
    CW_PTX_PRINT(w,
                 " .reg .pred %%cw$is_other_thread, %%cw$is_other_warp, %%cw$stops;\n"
                 " .reg .b32 %%cw$iteration, %%cw$stage;\n"
                 " .reg .b64 %%cw$count, %%cw$counter, %%cw$expected;\n"
                 " setp.ne.u32 %%cw$is_other_thread, %%cw$thread0, 0;\n"
                 " shfl.sync.idx.b32 %%cw$scratch, %%cw$thread0, 0, 31, -1;\n"
                 " setp.ne.u32 %%cw$is_other_warp, %%cw$scratch, 0;\n"
                 " ld.param.u64 %%cw$counter, [cw$arguments+%zu];\n"
                 " mov.u64 %%cw$count, 0;\n mov.u64 %%cw$expected, 0;\n mov.u32 %%cw$stage, 1;\n"
                 "$cw$next_iteration:\n .pragma \"nounroll\";\n"
                 " cvt.u32.u64 %%cw$iteration, %%cw$count;\n mov.pred %%cw$stops, 0;\n"
                 " bar.sync 0;\n @%%cw$is_other_warp bra $cw$decided;\n"
                 " setp.ne.or.u32 %%cw$test, %%cw$block0, 0, %%cw$is_other_thread;\n"
                 " @%%cw$test bra $cw$tested;\n",
                 w->loop + offsetof(cw_ptx_loop_args, barrier));
    print_condition(w);
    CW_PTX_PRINT(w, "$cw$tested:\n");
    if (has_many_blocks) {
        CW_PTX_PRINT(w, " selp.b64 %%cw$word, 0x8000000000000001, 1, %%cw$stops;\n");
        print_arrival(w, 0);
        CW_PTX_PRINT(w,
                     " xor.b64 %%cw$word, %%cw$word, 0x8000000000000000;\n"
                     " setp.le.u64 %%cw$stops, %%cw$word, %%cw$expected;\n"
                     " ld.param.u32 %%cw$stage, [cw$arguments+%u];\n",
                     w->members->stage);
    }
    CW_PTX_PRINT(w, "$cw$decided:\n bar.red.or.pred %%cw$stops, 0, %%cw$stops;\n"
                    " @%%cw$stops bra $cw$stopped;\n");
    print_members(w, branch);
    if (w->fusion->tests_in_own_stage) {
        print_grid_barrier(w, 0);
        CW_PTX_PRINT(w, " mov.u32 %%cw$stage, 1;\n");
    }
    CW_PTX_PRINT(w, " add.u64 %%cw$count, %%cw$count, 1;\n bra $cw$next_iteration;\n"
                    "$cw$stopped:\n");
    if (has_many_blocks)
        print_barrier_reset(w);
}

/* ---- Branches ---- */

/* Sends the blocks of later branches on, and ends the threads that this one's blocks lack. */
static void print_branch_choice(cw_ptx_writer *w, const cw_ptx_branch *branch, uint64_t *first) {
    const uint64_t blocks = cw_ptx_volume(branch->grid);
    const uint64_t end = *first + blocks * (1 + branch->twins);
    CW_PTX_PRINT(w,
                 " mov.u32 %%cw$index, %%ctaid.x;\n"
                 " setp.ge.u32 %%cw$test, %%cw$index, %" PRIu64 ";\n"
                 " @%%cw$test bra $cw$next_branch;\n"
                 " sub.u32 %%cw$index, %%cw$index, %" PRIu64 ";\n"
                 " mov.u32 %%cw$scratch, %%tid.x;\n"
                 " setp.ge.u32 %%cw$test, %%cw$scratch, %" PRIu64 ";\n @%%cw$test exit;\n",
                 end, *first, cw_ptx_volume(branch->block));
    *first = end;
    if (!branch->twins)
        return;
    cw_ptx_print_division(w, "%cw$index", (uint32_t)blocks, CW_PTX_SMALL_DIVIDEND);
    CW_PTX_PRINT(w,
                 " mov.u32 %%cw$index, %%cw$remainder;\n"
                 " mad.wide.u32 %%cw$row, %%cw$quotient, %u, %%cw$row;\n",
                 w->members[branch->first + branch->count].start - w->members[branch->first].start);
}

static void print_branch(cw_ptx_writer *w, const cw_ptx_branch *branch, uint64_t *first_block) {
    CW_PTX_PRINT(w, "{\n");
    if (w->fusion->branches.count > 1)
        print_branch_choice(w, branch, first_block);
    w->is_in_row = branch->twins;
    w->uses_sink = false;
    cw_ptx_print_branch_ids(w, branch);
    print_copies(w, branch);
    (w->fusion->loops ? print_loop : print_members)(w, branch);
    if (w->uses_sink)
        CW_PTX_PRINT(w, " setp.ne.u32 %%cw$test, %%cw$zero32, 0;\n"
                        " @%%cw$test st.global.u32 [%%cw$zero64], %%cw$sink;\n");
    CW_PTX_PRINT(w, " exit;\n$cw$next_branch:\n}\n");
}

static cw_status write_kernel(cw_ptx_writer *w) {
    const cw_ptx_fusion *fusion = w->fusion;
    CW_TRY(cw_ptx_lay_out_slots(w));
    print_header(w);
    if (fusion->constants.count)
        print_constant_stores(w);
    uint64_t first_block = 0;
    for (size_t i = 0; i < fusion->branches.count; i += 1 + fusion->branches.items[i].twins)
        print_branch(w, &fusion->branches.items[i], &first_block);
    CW_PTX_PRINT(w, " exit;\n}\n");
    return cw_ptx_finish_printing(&w->text, &w->out->text);
}

cw_status cw_ptx_write_fused(const cw_ptx_fusion *fusion, cw_ptx_fused_kernel *out) {
    *out = (cw_ptx_fused_kernel){0};
    /* Statements then stay on the present line, whichever they came from. */
    cw_ptx_writer w = {.fusion = fusion, .out = out, .text.line = INT32_MAX};
    const cw_status status = write_kernel(&w);
    cw_arena_free(&w.arena);
    return status;
}

void cw_ptx_fused_kernel_free(cw_ptx_fused_kernel *kernel) {
    free(kernel->text);
    cw_vec_free(&kernel->slots);
}
