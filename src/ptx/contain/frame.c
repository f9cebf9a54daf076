/* Writes the code that fills a function's frame, which writer.h describes. */
#include "ptx/contain/writer.h"

#include <inttypes.h>

typedef cw_ptx_checker checker;
typedef cw_ptx_added added;

typedef struct frame {
    size_t start; /* in $cwc_frame */
    size_t count;
} frame;

static void put_region(checker *c, frame *f, added begin, added size, uint32_t permits,
                       uint32_t tag) {
    const size_t at = f->start + sizeof(cw_ptx_region_list) + f->count++ * sizeof(cw_ptx_region);
    cw_ptx_print(c->out,
                 " st.local.u64 [$cwc_frame+%zu], %s; st.local.u64 [$cwc_frame+%zu], %s;"
                 " st.local.v2.u32 [$cwc_frame+%zu], {%" PRIu32 ", %" PRIu32 "};",
                 at + offsetof(cw_ptx_region, begin), begin.text,
                 at + offsetof(cw_ptx_region, size), size.text,
                 at + offsetof(cw_ptx_region, permits), permits, tag);
}

static uint32_t tag_of(checker *c, cw_ptx_space space, cw_ptx_token name) {
    uint32_t tag = 0;
    (void)cw_ptx_checker_ok(c, cw_ptx_tag_memory(c->containment->sites, space, name, &tag));
    return tag;
}

static void put_variable(checker *c, frame *f, const cw_ptx_variable *variable) {
    const cw_ptx_space space = cw_ptx_space_of_address(c, variable);
    const added begin = cw_ptx_take_address(c, variable, true);
    put_region(c, f, begin, cw_ptx_take_size(c, variable),
               cw_ptx_permits_of_variable(variable, space), tag_of(c, space, variable->name));
}

/* The dynamic part comes last, and the upper bits of an address give the block's place in a
 * cluster. */
static void put_all_shared_memory(checker *c, frame *f) {
    const cw_ptx_variable last = {.name = {.text = "$cwc_shared", .length = strlen("$cwc_shared")},
                                  .type.space = CW_PTX_SHARED,
                                  .is_extern = true};
    const added dynamic = cw_ptx_take_address(c, &last, false);
    const added before = cw_ptx_compute(c, 64, "and.b64", "%s, 0xffffff", dynamic.text);
    const added start = cw_ptx_compute(c, 64, "sub.u64", "%s, %s", dynamic.text, before.text);
    const added size =
        cw_ptx_compute(c, 64, "add.u64", "%s, %s", before.text, cw_ptx_take_size(c, &last).text);
    put_region(c, f, cw_ptx_make_generic(c, CW_PTX_SHARED, start), size,
               cw_ptx_permits_of(CW_PTX_SHARED), tag_of(c, CW_PTX_SHARED, (cw_ptx_token){0}));
}

/* The driver gives a cooperative launch 8 bytes for grid.sync(), and other launches a null pointer.
 */
static void put_grid_workspace(checker *c, frame *f) {
    const added high = cw_ptx_compute(c, 32, "mov.b32", "%%envreg1"),
                low = cw_ptx_compute(c, 32, "mov.b32", "%%envreg2");
    const added begin = cw_ptx_compute(c, 64, "mov.b64", "{%s, %s}", low.text, high.text);
    const added exists = cw_ptx_compare(c, "setp.ne.u64", begin, "0");
    put_region(c, f, begin, cw_ptx_compute(c, 64, "selp.u64", "8, 0, %s", exists.text),
               cw_ptx_permits_of(CW_PTX_GLOBAL), 0);
}

static bool converts_parameters(const cw_ptx_body *body) {
    for (const cw_ptx_statement *each = body->statements.items;
         each < cw_vec_end(&body->statements); each++)
        if (each->opcode == CW_PTX_OP_CVTA && cw_ptx_space_at(each, 0) == CW_PTX_PARAM)
            return true;
    return false;
}

/* Whether the frame lists a variable whose address the function takes. The module's table has those
 * whose addresses are known once it is loaded. */
static bool is_listed(const cw_ptx_root *root, bool lists_parameters) {
    const cw_ptx_space space = root->variable->type.space;
    if (root->is_word || !root->is_taken)
        return false;
    if (space == CW_PTX_PARAM)
        return lists_parameters;
    return root->name.kind == CW_PTX_VARIABLE || space == CW_PTX_SHARED;
}

static void put_own_regions(checker *c, frame *f) {
    const bool lists_parameters = !c->body.function->is_kernel || converts_parameters(&c->body);
    for (size_t i = 0; i < c->origins.roots.count; i++)
        if (is_listed(&c->origins.roots.items[i], lists_parameters))
            put_variable(c, f, c->origins.roots.items[i].variable);
    if (cw_ptx_body_contains(c->body.function, "%envreg") ||
        (c->body.function->is_kernel && c->role.callees_read_workspace))
        put_grid_workspace(c, f);
    if (cw_ptx_body_contains(c->body.function, "%reserved_smem") ||
        (c->body.function->is_kernel && c->role.callees_name_shared))
        put_all_shared_memory(c, f);
    const cw_ptx_variables *variables = &c->body.module->variables;
    for (size_t i = 0; c->body.function->is_kernel && i < variables->count; i++)
        if (variables->items[i].type.managed &&
            variables->items[i].name.text < c->body.function->body.text)
            put_variable(c, f, &variables->items[i]);
}

static added put_thread_state(checker *c) {
    static const size_t copied[] = {CW_PTX_ARGUMENT(records), CW_PTX_ARGUMENT(any_fault),
                                    CW_PTX_ARGUMENT(regions), CW_PTX_ARGUMENT(sites)};
    for (size_t i = 0; i < CW_COUNT_OF(copied); i++)
        cw_ptx_print(c->out, " st.local.u64 [$cwc_frame+%zu], %s;", copied[i],
                     cw_ptx_load_argument(c, 64, copied[i]).text);
    if (c->containment->has_time_limit)
        cw_ptx_print(c->out, " st.local.u64 [$cwc_frame+%zu], $cwc_deadline;",
                     CW_PTX_ARGUMENT(time_limit));
    const added state = cw_ptx_compute(c, 64, "mov.u64", "$cwc_frame");
    const added top = cw_ptx_compute(c, 32, "sub.u32", "%s, %" PRIu32,
                                     cw_ptx_to_32_bits(c, state).text, (uint32_t)c->fixed_stack);
    const added lowest =
        cw_ptx_compute(c, 32, "sub.u32", "%s, %s", top.text,
                       cw_ptx_load_argument(c, 32, CW_PTX_ARGUMENT(stack_bytes)).text);
    const added count = cw_ptx_load_argument(c, 32, CW_PTX_ARGUMENT(region_count));
    cw_ptx_print(c->out,
                 " st.local.v2.u32 [$cwc_frame+%zu], {%s, %s}; st.local.u32 [$cwc_frame+%zu], %s;"
                 " st.local.u32 [$cwc_frame+%zu], 0;",
                 CW_PTX_ARGUMENT(stack_bytes), lowest.text, count.text, CW_PTX_ARGUMENT(reserved),
                 cw_ptx_load_argument(c, 32, CW_PTX_ARGUMENT(reserved)).text,
                 offsetof(cw_ptx_thread_state, calls));
    return cw_ptx_make_generic(c, CW_PTX_LOCAL, state);
}

/* A function with nothing to add passes on the list that it has. */
size_t cw_ptx_put_frame(checker *c, bool calls) {
    const bool is_kernel = c->body.function->is_kernel;
    frame f = {.start = is_kernel && calls ? sizeof(cw_ptx_thread_state) : 0};
    if (is_kernel)
        cw_ptx_print(c->out, " call ($cwc_link), $cwc_first_table;");
    put_own_regions(c, &f);
    if (!f.start && !f.count)
        return 0;
    const added state = f.start     ? put_thread_state(c)
                        : is_kernel ? (added){"0"}
                                    : cw_ptx_load_state(c);
    cw_ptx_print(c->out,
                 " st.local.u64 [$cwc_frame+%zu], %s; st.local.u64 [$cwc_frame+%zu], $cwc_link;"
                 " st.local.u64 [$cwc_frame+%zu], %zu;"
                 " cvta.local.u64 $cwc_link, $cwc_frame; add.u64 $cwc_link, $cwc_link, %zu;",
                 f.start + offsetof(cw_ptx_region_list, state), state.text,
                 f.start + offsetof(cw_ptx_region_list, next),
                 f.start + offsetof(cw_ptx_region_list, count), f.count, f.start);
    return f.start + sizeof(cw_ptx_region_list) + f.count * sizeof(cw_ptx_region);
}
