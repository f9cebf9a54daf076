/* The ids of a branch's threads, and from those the ids that each member sees. */
#include "ptx/fuse/writer.h"

/* Sets the three registers %cw$<name>. A size of 0 is loaded from a slot. */
static void print_sizes(cw_ptx_writer *w, const char *name, const uint32_t sizes[3],
                        uint32_t slot) {
    for (unsigned axis = 0; axis < 3; axis++) {
        if (sizes[axis])
            CW_PTX_PRINT(w, " mov.u32 %%cw$%s%u, %u;\n", name, axis, sizes[axis]);
        else
            CW_PTX_PRINT(w, " ld.param.u32 %%cw$%s%u, [%s+%u];\n", name, axis, cw_ptx_slot_base(w),
                         slot + 4 * axis);
    }
}

/* Divides the register `x`, into two registers of one axis. */
static void print_parts(cw_ptx_writer *w, const char *x, uint32_t divisor, const char *remainder,
                        const char *quotient, unsigned axis) {
    cw_ptx_print_division(w, x, divisor, CW_PTX_SMALL_DIVIDEND);
    CW_PTX_PRINT(w, " mov.u32 %%cw$%s%u, %%cw$remainder;\n mov.u32 %%cw$%s%u, %%cw$quotient;\n",
                 remainder, axis, quotient, axis);
}

/* Splits the register `number` into the three %cw$<name>, within the sizes in %cw$<limits>. */
static void print_split(cw_ptx_writer *w, const char *number, const char *name, const char *limits,
                        const uint32_t sizes[3]) {
    CW_PTX_PRINT(w, " mov.u32 %%cw$scratch, %s;\n", number);
    for (unsigned axis = 0; axis < 3; axis++) {
        const bool is_last = (axis > 0 || sizes[1] == 1) && (axis > 1 || sizes[2] == 1);
        if (is_last)
            CW_PTX_PRINT(w, " mov.u32 %%cw$remainder, %%cw$scratch;\n mov.u32 %%cw$quotient, 0;\n");
        else if (sizes[axis])
            cw_ptx_print_division(w, "%cw$scratch", sizes[axis], CW_PTX_SMALL_DIVIDEND);
        else
            CW_PTX_PRINT(w,
                         " rem.u32 %%cw$remainder, %%cw$scratch, %%cw$%s%u;\n"
                         " div.u32 %%cw$quotient, %%cw$scratch, %%cw$%s%u;\n",
                         limits, axis, limits, axis);
        CW_PTX_PRINT(w,
                     " mov.u32 %%cw$%s%u, %%cw$remainder;\n mov.u32 %%cw$scratch, %%cw$quotient;\n",
                     name, axis);
    }
}

void cw_ptx_print_branch_ids(cw_ptx_writer *w, const cw_ptx_branch *branch) {
    CW_PTX_PRINT(w, " .reg .u32 %%cw$thread<3>, %%cw$block<3>, %%cw$threads<3>, %%cw$blocks<3>;\n"
                    " .reg .u32 %%cw$rank;\n");
    print_sizes(w, "threads", branch->block, 0);
    if (w->fusion->branches.count > 1) {
        print_sizes(w, "blocks", branch->grid, 0);
        print_split(w, "%tid.x", "thread", "threads", branch->block);
        print_split(w, "%cw$index", "block", "blocks", branch->grid);
    }
    for (unsigned axis = 0; w->fusion->branches.count == 1 && axis < 3; axis++) {
        const char letter = "xyz"[axis];
        const bool is_flat = axis && w->fusion->members.items->mapping != CW_PTX_SAME_IDS;
        if (branch->block[axis] == 1)
            CW_PTX_PRINT(w, " mov.u32 %%cw$thread%u, 0;\n", axis);
        else
            CW_PTX_PRINT(w, " mov.u32 %%cw$thread%u, %%tid.%c;\n", axis, letter);
        if (branch->grid[axis] == 1 || is_flat)
            CW_PTX_PRINT(w, " mov.u32 %%cw$block%u, 0;\n", axis);
        else
            CW_PTX_PRINT(w, " mov.u32 %%cw$block%u, %%ctaid.%c;\n", axis, letter);
        CW_PTX_PRINT(w, " mov.u32 %%cw$blocks%u, %%nctaid.%c;\n", axis, letter);
    }
    CW_PTX_PRINT(w, " mad.lo.u32 %%cw$rank, %%cw$block2, %%cw$blocks1, %%cw$block1;\n"
                    " mad.lo.u32 %%cw$rank, %%cw$rank, %%cw$blocks0, %%cw$block0;\n");
    for (unsigned axis = 3; axis--;)
        CW_PTX_PRINT(w, " mad.lo.u32 %%cw$rank, %%cw$rank, %%cw$threads%u, %%cw$thread%u;\n", axis,
                     axis);
}

/* Skips the member unless `number` is below the product of the three %cw$<limits>. */
static void print_guard(cw_ptx_writer *w, const char *number, const char *limits) {
    CW_PTX_PRINT(w,
                 " mul.lo.u32 %%cw$scratch, %%cw$%s0, %%cw$%s1;\n"
                 " mul.lo.u32 %%cw$scratch, %%cw$scratch, %%cw$%s2;\n"
                 " setp.ge.u32 %%cw$test, %s, %%cw$scratch;\n"
                 " @%%cw$test bra $cw$end;\n",
                 limits, limits, limits, number);
}

static void print_same_ids(cw_ptx_writer *w, const cw_ptx_branch *branch,
                           const cw_ptx_member *member) {
    for (unsigned axis = 0; axis < 3; axis++) {
        if (!member->grid[axis] || member->grid[axis] != branch->grid[axis])
            CW_PTX_PRINT(w,
                         " setp.ge.u32 %%cw$test, %%cw$block%u, %%cw$nctaid%u;\n"
                         " @%%cw$test bra $cw$end;\n",
                         axis, axis);
        CW_PTX_PRINT(w,
                     " mov.u32 %%cw$tid%u, %%cw$thread%u;\n mov.u32 %%cw$ctaid%u, %%cw$block%u;\n",
                     axis, axis, axis, axis);
    }
}

static void print_same_block(cw_ptx_writer *w, const cw_ptx_branch *branch,
                             const cw_ptx_member *member) {
    if (cw_ptx_has_variable_grid(member->grid) || cw_ptx_volume(member->grid) != branch->grid[0])
        print_guard(w, "%cw$block0", "nctaid");
    if (cw_ptx_volume(member->block) < branch->block[0])
        print_guard(w, "%cw$thread0", "ntid");
    print_split(w, "%cw$thread0", "tid", "ntid", member->block);
    print_split(w, "%cw$block0", "ctaid", "nctaid", member->grid);
}

static void print_same_rank(cw_ptx_writer *w, const cw_ptx_branch *branch,
                            const cw_ptx_member *member) {
    const uint32_t threads = (uint32_t)cw_ptx_volume(member->block);
    print_parts(w, "%cw$rank", threads, "place", "box", 0);
    if (!branch->grid[0] ||
        cw_ptx_volume(member->grid) * threads != (uint64_t)branch->grid[0] * branch->block[0])
        print_guard(w, "%cw$box0", "nctaid");
    print_split(w, "%cw$place0", "tid", "ntid", member->block);
    print_split(w, "%cw$box0", "ctaid", "nctaid", member->grid);
}

static void print_by_coordinates(cw_ptx_writer *w, const cw_ptx_member *member, uint32_t slot) {
    static const char *const places[] = {"%cw$place0", "%cw$place1", "%cw$place2"};
    print_sizes(w, "box", member->box, slot);
    print_guard(w, "%cw$rank", "box");
    print_split(w, "%cw$rank", "place", "box", member->box);
    for (unsigned axis = 0; axis < 3; axis++)
        print_parts(w, places[axis], member->block[axis], "tid", "ctaid", axis);
}

void cw_ptx_print_member_ids(cw_ptx_writer *w, const cw_ptx_branch *branch, uint32_t index) {
    static const char *const names[] = {"tid", "ntid", "ctaid", "nctaid"};
    const cw_ptx_member *member = &w->fusion->members.items[index];
    CW_PTX_PRINT(w, " .reg .u32 %%cw$tid<3>, %%cw$ntid<3>, %%cw$ctaid<3>, %%cw$nctaid<3>;\n"
                    " .reg .u32 %%cw$place<3>, %%cw$box<3>;\n");
    print_sizes(w, "ntid", member->block, 0);
    print_sizes(w, "nctaid", member->grid, w->members[index].grid);
    switch (member->mapping) {
    case CW_PTX_SAME_IDS:
        print_same_ids(w, branch, member);
        break;
    case CW_PTX_SAME_BLOCK:
        print_same_block(w, branch, member);
        break;
    case CW_PTX_SAME_RANK:
        print_same_rank(w, branch, member);
        break;
    case CW_PTX_BY_COORDINATES:
        print_by_coordinates(w, member, w->members[index].box);
        break;
    }
    for (unsigned i = 0; !member->source->can_be_specialized && i < 3 * CW_COUNT_OF(names); i++)
        if (member->source->ids_read >> i & 1)
            CW_PTX_PRINT(w, " xor.b32 %%cw$%s%u, %%cw$%s%u, %%cw$own_zero32;\n", names[i / 3],
                         i % 3, names[i / 3], i % 3);
}
