/* Writes a function anew: what it sets up, its statements with their checks, and how it stops. */
#include "ptx/contain/writer.h"

#include "ptx/summary/analyzer.h"

#include <inttypes.h>

typedef cw_ptx_checker checker;
typedef cw_ptx_added added;

/* A thread looks whether it should stop after this many iterations, or calls. */
enum { ITERATIONS_TO_POLL = 1024, SLOW_ITERATIONS_TO_POLL = 8, CALLS_TO_POLL = 64 };

/* What a function has, besides accesses. */
typedef struct features {
    bool calls;       /* functions that take a frame */
    bool other_calls; /* but for a failed assert */
    bool loops;
    bool sleeps;
    bool stops; /* by a trap, an assert or a computed branch */
    bool has_local_memory;
    bool *is_backward;   /* for each statement */
    size_t *loop_starts; /* for each that ends a loop with no other inside it: its label, plus 1 */
} features;

static bool is_trap(const cw_ptx_statement *each) {
    return each->opcode == CW_PTX_OP_TRAP || each->opcode == CW_PTX_OP_BRKPT;
}

static features find_features(checker *c) {
    const cw_ptx_body *body = &c->body;
    features f = {.is_backward = cw_ptx_checker_allocate(c, body->statements.count, sizeof(bool))};
    f.loop_starts = cw_ptx_checker_allocate(c, body->statements.count, sizeof *f.loop_starts);
    size_t *definitions = cw_ptx_checker_allocate(c, body->labels.count, sizeof *definitions);
    size_t last_loop = 0;
    for (size_t i = 0; c->status == CW_OK && i < body->statements.count; i++) {
        const cw_ptx_statement *each = &body->statements.items[i];
        const cw_ptx_operand *first = cw_ptx_operand_at(each, 0);
        if (each->kind == CW_PTX_LABEL_DEFINITION)
            definitions[each->index] = i + 1;
        const size_t target = each->opcode == CW_PTX_OP_BRA && first->kind == CW_PTX_LABEL
                                  ? definitions[first->index]
                                  : 0;
        f.is_backward[i] = target || each->opcode == CW_PTX_OP_BRX;
        f.loop_starts[i] = target > last_loop ? target : 0;
        last_loop = f.is_backward[i] ? i + 1 : last_loop;
        f.loops |= f.is_backward[i];
        f.sleeps |=
            each->opcode == CW_PTX_OP_NANOSLEEP || each->opcode == CW_PTX_OP_MBARRIER_TRY_WAIT;
        f.stops |= is_trap(each) || each->opcode == CW_PTX_OP_BRX || each->opcode == CW_PTX_OP_CALL;
        if (each->opcode == CW_PTX_OP_CALL) {
            f.calls |= cw_ptx_classify_call(c, each) <= CW_PTX_CALLS_POINTER;
            f.other_calls |= cw_ptx_classify_call(c, each) != CW_PTX_CALLS_ASSERT;
        }
    }
    for (size_t i = 0; i < body->variables.count; i++)
        f.has_local_memory |= body->variables.items[i].type.space == CW_PTX_LOCAL;
    return f;
}

/* ---- Loops and traps ---- */

static void put_fault_if(checker *c, added predicate, const cw_ptx_site *site) {
    const added begun = *predicate.text ? cw_ptx_begin_seldom(c, predicate) : predicate;
    cw_ptx_put_fault(c, site, NULL);
    if (*predicate.text)
        cw_ptx_end_seldom(c, begun);
}

/* It is empty if there is none. */
static added guard_of(checker *c, const cw_ptx_statement *each) {
    return each->guard.kind ? cw_ptx_copy_operand(c, CW_PTX_PREDICATE, &each->guard) : (added){0};
}

/* A loop may be waiting for a thread that has been stopped. */
static void put_poll(checker *c, cw_ptx_place place) {
    const added records = cw_ptx_load_argument(c, 64, CW_PTX_ARGUMENT(records));
    const added site = cw_ptx_compute(c, 32, "ld.volatile.global.u32", "[%s]", records.text);
    cw_ptx_print(c->out, " @%s bra $cwc_stop;", cw_ptx_compare(c, "setp.ne.u32", site, "0").text);
    if (!c->containment->has_time_limit)
        return;
    const added deadline = c->body.function->is_kernel
                               ? (added){"$cwc_deadline"}
                               : cw_ptx_load_argument(c, 64, CW_PTX_ARGUMENT(time_limit));
    const added now = cw_ptx_compute(c, 64, "mov.u64", "%%globaltimer");
    const cw_ptx_site late = cw_ptx_site_at(CW_FAULT_TIME_LIMIT, place);
    put_fault_if(c, cw_ptx_compare(c, "setp.gt.u64", now, deadline.text), &late);
}

static int iterations_to_poll(const features *f) {
    return f->sleeps ? SLOW_ITERATIONS_TO_POLL : ITERATIONS_TO_POLL;
}

static void put_iteration(checker *c, const features *f, size_t at) {
    cw_ptx_print(c->out, " sub.u32 $cwc_count, $cwc_count, 1;");
    const added begun =
        cw_ptx_begin_seldom(c, cw_ptx_compute(c, CW_PTX_PREDICATE, "setp.eq.u32", "$cwc_count, 0"));
    put_poll(c, c->places[at]);
    cw_ptx_print(c->out, " mov.u32 $cwc_count, %d;", iterations_to_poll(f));
    cw_ptx_end_seldom(c, begun);
}

static const char *keep_text(checker *c, cw_ptx_token text) {
    const char *kept =
        text.text ? cw_arena_text(&c->containment->sites->arena, text.text, text.length) : NULL;
    (void)cw_ptx_checker_ok(c, kept || !text.text ? CW_OK : CW_E_NO_MEMORY);
    return kept;
}

/* Its arguments are the condition, the file and the line. */
static cw_ptx_site site_of_assert(checker *c, size_t at) {
    cw_ptx_site site = cw_ptx_site_at(CW_FAULT_ASSERT, c->places[at]);
    const cw_ptx_operand *line = cw_ptx_passed_value(c, at, 2);
    const char *file = keep_text(c, cw_ptx_passed_literal(c, at, 1));
    site.known.text = keep_text(c, cw_ptx_passed_literal(c, at, 0));
    if (file && line && line->kind == CW_PTX_IMMEDIATE) {
        site.known.file = file;
        site.known.line = (uint32_t)line->value;
    }
    return site;
}

static void put_index_check(checker *c, size_t at) {
    const cw_ptx_statement *each = &c->body.statements.items[at];
    const cw_ptx_statement *targets = cw_ptx_branch_targets(&c->body, each);
    const added index = cw_ptx_copy_operand(c, 32, each->operands);
    added bad = cw_ptx_compute(c, CW_PTX_PREDICATE, "setp.ge.u32", "%s, %" PRIu32, index.text,
                               targets->operand_count);
    if (each->guard.kind)
        bad = cw_ptx_compute(c, CW_PTX_PREDICATE, "and.pred", "%s, %s", bad.text,
                             guard_of(c, each).text);
    cw_ptx_site site = cw_ptx_site_at(CW_FAULT_CONTROL_FLOW, c->places[at]);
    site.known.text = "it branched past the end of a jump table";
    put_fault_if(c, bad, &site);
}

/* The hardware would take an address from a thread that has been stopped. */
static void put_warp_check(checker *c, size_t at) {
    const cw_ptx_statement *each = &c->body.statements.items[at];
    const added lanes = cw_ptx_compute(c, 32, "mov.b32", "-1");
    const added runs = each->guard.kind
                           ? guard_of(c, each)
                           : cw_ptx_compute(c, CW_PTX_PREDICATE, "setp.eq.u32", "0, 0");
    cw_ptx_print(c->out, " @%s vote.sync.ballot.b32 %s, %s, -1;", runs.text, lanes.text, runs.text);
    cw_ptx_site site = cw_ptx_site_at(CW_FAULT_CONTROL_FLOW, c->places[at]);
    site.known.text = "it loaded or stored a matrix with only a part of its warp";
    put_fault_if(c, cw_ptx_compare(c, "setp.ne.b32", lanes, "-1"), &site);
}

/* ---- Calls ---- */

static void put_call_with_frame(checker *c, const cw_ptx_statement *call) {
    cw_ptx_operand *operands =
        cw_ptx_checker_allocate(c, call->operand_count + 2, sizeof *operands);
    if (!operands)
        return;
    const size_t list = (size_t)(cw_ptx_callee(call) - call->operands) + 1;
    const bool has_list = list < call->operand_count && call->operands[list].kind == CW_PTX_LIST;
    const size_t rest = call->operand_count - list - has_list;
    memcpy(operands, call->operands, list * sizeof *operands);
    operands[list] =
        (cw_ptx_operand){.kind = CW_PTX_LIST, .index = cw_ptx_call_arguments(call)->index + 1};
    operands[list + 1] = (cw_ptx_operand){.kind = CW_PTX_NEW_NAME, .selector = "$cwc_callee"};
    memcpy(operands + list + 2, call->operands + list + has_list, rest * sizeof *operands);
    cw_ptx_statement longer = *call;
    longer.operands = operands;
    longer.operand_count = (uint32_t)(list + 2 + rest);
    cw_ptx_print(c->out, " { .param .b64 $cwc_callee; st.param.b64 [$cwc_callee], $cwc_link;");
    cw_ptx_print_statement(c->out, &longer);
    cw_ptx_print(c->out, " }");
}

static void put_prototype(checker *c, const cw_ptx_statement *prototype) {
    const cw_ptx_token text = prototype->text;
    cw_ptx_lexer lexer = cw_ptx_lexer_start(text.text, 0);
    (void)cw_ptx_take(&lexer);
    if (cw_ptx_token_is(lexer.token, "("))
        (void)cw_ptx_skip_group(&lexer);
    (void)cw_ptx_accept(&lexer, "_");
    const cw_ptx_insertion more = cw_ptx_frame_parameter(lexer.token, false);
    const char *end = text.text + text.length, *middle = more.before < end ? more.before : end;
    cw_ptx_print(c->out, " %.*s%s%.*s;", (int)(middle - text.text), text.text, more.text,
                 (int)(end - middle), middle);
}

/* ---- Statements ---- */

static void put_statement(checker *c, size_t at) {
    const cw_ptx_statement *each = &c->body.statements.items[at];
    const bool is_call = each->opcode == CW_PTX_OP_CALL;
    const cw_ptx_call_kind callee = is_call ? cw_ptx_classify_call(c, each) : CW_PTX_CALLS_OTHER;
    if (c->containment->only_observes) {
        cw_ptx_print_statement(c->out, each);
        return;
    }
    if (callee <= CW_PTX_CALLS_POINTER) {
        put_call_with_frame(c, each);
    } else if (each->kind == CW_PTX_DIRECTIVE &&
               cw_ptx_token_starts_with(each->text, ".callprototype")) {
        put_prototype(c, each);
    } else if (callee == CW_PTX_CALLS_ASSERT || is_trap(each)) {
        const cw_ptx_site site =
            is_call ? site_of_assert(c, at) : cw_ptx_site_at(CW_FAULT_TRAP, c->places[at]);
        put_fault_if(c, guard_of(c, each), &site);
    } else if (!cw_ptx_is_hint(each)) {
        cw_ptx_print_statement(c->out, each);
    }
}

static bool takes_warp(const checker *c, const cw_ptx_statement *each) {
    cw_ptx_checked_access accesses[CW_PTX_MOST_ACCESSES];
    return cw_ptx_list_accesses(&c->body, each, accesses) && accesses->takes_warp;
}

/* Whether an integer comparison ends the loop, and nothing in it can wait for another thread. */
static bool is_counted(const checker *c, size_t first, size_t last) {
    const cw_ptx_operand *guard = &c->body.statements.items[last].guard;
    bool counts = false;
    for (size_t i = first; i < last; i++) {
        const cw_ptx_statement *each = &c->body.statements.items[i];
        if (each->opcode == CW_PTX_OP_SETP && guard->kind && each->operands->index == guard->index)
            counts = cw_ptx_is_integer(cw_ptx_type_at(each, 0));
        if (each->opcode == CW_PTX_OP_ATOM || each->opcode == CW_PTX_OP_CALL ||
            each->opcode == CW_PTX_OP_MBARRIER_TRY_WAIT ||
            each->opcode == CW_PTX_OP_MBARRIER_TEST_WAIT ||
            cw_ptx_has_modifier(each, ".volatile .relaxed .acquire"))
            return false;
    }
    return counts;
}

/* Gives the statements that poll. A loop whose rounding depends on how it is unrolled stays as it
 * is, where that is safe. */
static const bool *choose_polls(checker *c, const features *f, bool is_needed) {
    bool *polls = cw_ptx_checker_allocate(c, c->body.statements.count, sizeof *polls);
    const bool observes = c->containment->only_observes;
    for (size_t last = 0; c->status == CW_OK && last < c->body.statements.count; last++) {
        polls[last] = f->is_backward[last] && is_needed && !observes;
        const size_t first = f->loop_starts[last] - 1;
        if (!f->loop_starts[last] || !is_counted(c, first, last) ||
            !cw_ptx_loop_carries_product(c, first, last))
            continue;
        const bool has_checks = cw_ptx_have_checks(c, first, last, observes);
        if (observes || !(has_checks || c->containment->has_time_limit))
            polls[last] = false;
        else
            c->has_changed_loop = true;
    }
    return polls;
}

static void put_body(checker *c, const features *f) {
    const bool stops = !c->containment->only_observes;
    const bool can_fail = cw_ptx_begin_checks(c) || f->stops || !c->body.function->is_kernel;
    cw_ptx_begin_products(c);
    const bool *polls = choose_polls(c, f, can_fail || c->containment->has_time_limit);
    bool warp_is_whole = false;
    for (size_t i = 0; c->status == CW_OK && i < c->body.statements.count; i++) {
        const cw_ptx_statement *each = &c->body.statements.items[i];
        if (each->kind == CW_PTX_DECLARATION && !c->depth)
            continue;
        bool has_branched = cw_ptx_put_checks(c, i);
        warp_is_whole &= !has_branched && !cw_ptx_starts_run(c, each) && !cw_ptx_ends_run(each);
        if (stops && !warp_is_whole && takes_warp(c, each)) {
            put_warp_check(c, i);
            warp_is_whole = !each->guard.kind;
            has_branched = true;
        }
        if (has_branched)
            cw_ptx_repeat_products(c, i);
        if (stops && each->opcode == CW_PTX_OP_BRX)
            put_index_check(c, i);
        if (polls[i])
            put_iteration(c, f, i);
        cw_ptx_note_product(c, i);
        put_statement(c, i);
        c->depth += each->kind == CW_PTX_OPEN_SCOPE;
        c->depth -= each->kind == CW_PTX_CLOSE_SCOPE;
    }
    cw_ptx_print(c->out, " ret;");
}

static void put_proved_body(checker *c, const features *f) {
    cw_ptx_print(c->out, " $cwc_proved:");
    for (size_t i = 0; i < c->body.labels.count; i++) {
        const char *name = cw_ptx_operand_of_added(c, cw_ptx_add_label(c)).selector;
        c->body.labels.items[i] = (cw_ptx_token){.text = name, .length = name ? strlen(name) : 0};
    }
    c->is_proved = true;
    put_body(c, f);
}

/* ---- The start and the end ---- */

static cw_ptx_place first_place(const checker *c) {
    for (size_t i = 0; i < c->body.statements.count; i++)
        if (c->body.statements.items[i].kind == CW_PTX_INSTRUCTION)
            return c->places[i];
    return (cw_ptx_place){.ptx_line = c->body.function->body.line};
}

/* The stack grows downwards. Calls are counted, since each may loop too briefly to poll. */
static void put_call_checks(checker *c, const features *f) {
    if (c->role.checks_stack) {
        const added here = cw_ptx_to_32_bits(c, cw_ptx_compute(c, 64, "mov.u64", "$cwc_frame"));
        const added lowest = cw_ptx_load_argument(c, 32, CW_PTX_ARGUMENT(stack_bytes));
        const added left = cw_ptx_compute(c, 32, "sub.s32", "%s, %s", here.text, lowest.text);
        const cw_ptx_site site = cw_ptx_site_at(CW_FAULT_STACK, first_place(c));
        put_fault_if(c, cw_ptx_compare(c, "setp.lt.s32", left, "0"), &site);
    }
    if (!f->loops && !c->role.checks_stack)
        return;
    const size_t at = offsetof(cw_ptx_thread_state, calls);
    const added state = cw_ptx_load_state(c);
    const added calls =
        cw_ptx_compute(c, 32, "add.u32", "%s, 1",
                       cw_ptx_compute(c, 32, "ld.u32", "[%s+%zu]", state.text, at).text);
    cw_ptx_print(c->out, " st.u32 [%s+%zu], %s;", state.text, at, calls.text);
    const added part = cw_ptx_compute(c, 32, "and.b32", "%s, %d", calls.text, CALLS_TO_POLL - 1);
    const added begun = cw_ptx_begin_seldom(c, cw_ptx_compare(c, "setp.eq.u32", part, "0"));
    put_poll(c, first_place(c));
    cw_ptx_end_seldom(c, begun);
}

/* An address is not tested for alignment if all that sets it keeps it aligned. That must also hold
 * on a path that never sets it, as with a pointer that is not initialised. The compiler drops the
 * rest.
 */
static void clear_aligned_registers(checker *c) {
    enum { CLEARED = INT32_MAX };
    const cw_ptx_body *body = &c->body;
    uint32_t *set_in_run = cw_ptx_checker_allocate(c, body->registers.count, sizeof *set_in_run);
    uint32_t run = 1;
    for (size_t i = 0; c->status == CW_OK && i < body->statements.count; i++) {
        const cw_ptx_statement *each = &body->statements.items[i];
        run += cw_ptx_starts_run(c, each);
        for (uint32_t k = each->operand_count; k--;) { /* results come first */
            const cw_ptx_operand *operand = &each->operands[k];
            if (operand->kind != CW_PTX_REGISTER || set_in_run[operand->index] >= run)
                continue;
            const uint32_t index = operand->index, size = cw_ptx_register_size(body, index);
            if (operand->access == CW_PTX_WRITE) {
                set_in_run[index] = each->guard.kind ? 0 : run;
            } else if (c->origins.registers[index].zeros && size >= 2 && size <= 8 &&
                       cw_ptx_register_type(body, index)->lanes == 1 &&
                       !c->origins.is_nested[body->registers.items[index].variable]) {
                const cw_ptx_token name = body->registers.items[index].name;
                cw_ptx_print(c->out, " mov.b%" PRIu32 " %.*s, 0;", 8 * size, (int)name.length,
                             name.text);
                set_in_run[index] = CLEARED;
            }
        }
    }
}

/* Returns the size of $cwc_frame. */
static size_t put_start(checker *c, const features *f, bool takes_proof) {
    const bool is_kernel = c->body.function->is_kernel;
    if (!is_kernel)
        cw_ptx_print(c->out, " ld.param.u64 $cwc_link, [$cwc_caller];");
    if (is_kernel && c->containment->has_time_limit && (f->loops || f->calls)) {
        const added now = cw_ptx_compute(c, 64, "mov.u64", "%%globaltimer");
        cw_ptx_print(c->out, " add.u64 $cwc_deadline, %s, %s;", now.text,
                     cw_ptx_load_argument(c, 64, CW_PTX_ARGUMENT(time_limit)).text);
    }
    cw_ptx_print(c->out, " mov.u32 $cwc_count, %d;", iterations_to_poll(f));
    for (const cw_ptx_cached_region *each = c->cached.items; each < cw_vec_end(&c->cached); each++)
        cw_ptx_print(c->out, " mov.u64 %s, 0; mov.u64 %s, 0;", each->begin.text, each->size.text);
    if (!c->containment->only_observes)
        clear_aligned_registers(c);
    if (!is_kernel)
        put_call_checks(c, f);
    c->searches = c->cached.count || (f->calls && !c->containment->only_observes);
    const size_t size = c->searches ? cw_ptx_put_frame(c, f->calls) : 0;
    if (takes_proof) {
        const added is_proved = cw_ptx_load_argument(c, 32, CW_PTX_ARGUMENT(is_proved));
        cw_ptx_print(c->out, " @%s bra $cwc_proved;",
                     cw_ptx_compare(c, "setp.ne.u32", is_proved, "0").text);
    }
    return size || !c->role.checks_stack ? size : sizeof(uint64_t);
}

static void put_end(checker *c) {
    c->out = &c->seldom;
    cw_ptx_print(c->out, " $cwc_fail:");
    cw_ptx_put_report(c, 0);
    cw_ptx_print(c->out, " st.volatile.global.u32 [%s], 1;",
                 cw_ptx_load_argument(c, 64, CW_PTX_ARGUMENT(any_fault)).text);
    cw_ptx_print(c->out, " $cwc_stop: call $cwc_finish; exit;");
}

/* ---- The whole ---- */

static void put_declarations(const checker *c, cw_ptx_printer *out, size_t frame_size) {
    size_t depth = 0;
    for (size_t i = 0; !c->role.is_refused && i < c->body.statements.count; i++) {
        const cw_ptx_statement *each = &c->body.statements.items[i];
        depth += each->kind == CW_PTX_OPEN_SCOPE;
        depth -= each->kind == CW_PTX_CLOSE_SCOPE;
        if (each->kind == CW_PTX_DECLARATION && !depth)
            cw_ptx_print_statement(out, each);
    }
    cw_ptx_declare_added(c, out);
    if (frame_size)
        cw_ptx_print(out, " .local .align 8 .b8 $cwc_frame[%zu];", frame_size);
}

static void append_text(checker *c, cw_ptx_printer *out, const cw_ptx_printer *part) {
    if (cw_ptx_checker_ok(c, part->status) && part->text.count)
        (void)cw_ptx_checker_ok(c, cw_vec_append(&out->text, part->text.items, part->text.count));
}

/* The bounds of a launch follow values through local memory and calls as if no access were wrong.
 */
static bool write_parts(checker *c, size_t most_pointers) {
    const features f = find_features(c);
    const bool is_kernel = c->body.function->is_kernel;
    if (is_kernel)
        cw_ptx_choose_pointers(c, most_pointers,
                               !c->containment->only_observes && !f.other_calls &&
                                   !f.has_local_memory);
    bool takes_proof = false;
    for (size_t i = 0; i < c->pointers.count; i++)
        takes_proof |= c->pointers.items[i].needs_proof;
    put_body(c, &f);
    if (takes_proof)
        put_proved_body(c, &f);

    /* Only now is it known what the start must set up. */
    cw_ptx_printer body = c->usual;
    c->usual = (cw_ptx_printer){.body = &c->body, .line = body.line};
    c->frame_size = put_start(c, &f, takes_proof);
    append_text(c, &c->usual, &body);
    cw_vec_free(&body.text);
    if (!c->containment->only_observes)
        put_end(c);
    return takes_proof;
}

/* It never runs, but debug information may name its labels and its variables. */
static void put_refused_body(checker *c) {
    for (size_t i = 0; i < c->body.statements.count; i++)
        if (c->body.statements.items[i].kind != CW_PTX_INSTRUCTION)
            put_statement(c, i);
    cw_ptx_print(c->out, " exit;");
}

cw_status cw_ptx_write_checked(checker *c, size_t most_pointers, char **body,
                               cw_ptx_checked_kernel *kernel) {
    enum { NO_NEW_LINES = INT32_MAX };
    c->usual.line = c->body.function->body.line;
    c->seldom.line = NO_NEW_LINES;
    if (c->role.is_refused) {
        put_refused_body(c);
    } else {
        kernel->takes_proof = write_parts(c, most_pointers);
    }
    for (; c->usual.line < c->body.last_line; c->usual.line++)
        cw_ptx_print(&c->usual, "\n");

    cw_ptx_printer whole = {.body = &c->body, .line = NO_NEW_LINES};
    cw_ptx_print(&whole, "{");
    put_declarations(c, &whole, c->frame_size);
    append_text(c, &whole, &c->usual);
    append_text(c, &whole, &c->seldom);
    cw_ptx_print(&whole, " }");
    (void)cw_ptx_checker_ok(c, c->origins.status);
    whole.status = cw_ptx_checker_ok(c, whole.status) ? CW_OK : c->status;
    return cw_ptx_finish_printing(&whole, body);
}
