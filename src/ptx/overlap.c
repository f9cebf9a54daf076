#include "ptx/overlap.h"

#include "base/map.h"
#include "image/ptx.h"
#include "ptx/edit.h"
#include "ptx/prologue.h"

/* PTX versions are 10 * major + minor. Older code may count on a warp's threads moving in step, or
 * use shfl and vote with no .sync, and would lose either if it were raised. */
enum { OLDEST_VERSION = 64, OLDEST_SM = 70, WAIT_VERSION = 78, WAIT_SM = 90 };

/* For the word after .target. 0 if it is an option. */
static unsigned long sm_of(cw_token word) {
    const bool is_sm = cw_token_starts_with(word, "sm_") || cw_token_starts_with(word, "compute_");
    return is_sm ? strtoul(strchr(word.text, '_') + 1, NULL, 10) : 0;
}

static bool can_be_raised(const cw_code *code) {
    cw_target target;
    return code->format == CW_FORMAT_PTX && code->ptx_version >= OLDEST_VERSION &&
           cw_ptx_identify(code->bytes, &target) == CW_OK && target.sm >= OLDEST_SM;
}

/* The device runtime starts work and steers graphs, in an order that counts on full edges. */
static bool calls_runtime(cw_lexer lexer) {
    while (lexer.token.text[0] == '.')
        (void)cw_lexer_take(&lexer);
    /* The results have no parentheses of their own, so no text is gone through twice. */
    if (cw_lexer_accept(&lexer, "(")) {
        while (lexer.token.kind != CW_TOKEN_END && !cw_token_among(lexer.token, "( )"))
            (void)cw_lexer_take(&lexer);
        if (cw_lexer_accept(&lexer, ")"))
            (void)cw_lexer_take(&lexer);
    }
    return cw_token_starts_with(lexer.token, "cuda") ||
           cw_token_starts_with(lexer.token, "__cuda") || cw_token_starts_with(lexer.token, "cnp");
}

typedef struct survey {
    bool calls;
    bool unsafe;
} survey;

static survey survey_of(const cw_ptx_function *function) {
    survey found = {0};
    for (cw_lexer lexer = function->head; lexer.token.text < function->end;) {
        const cw_token token = cw_lexer_take(&lexer);
        if (cw_token_is(token, "call")) {
            found.calls = true;
            found.unsafe |= calls_runtime(lexer);
        } else if (token.kind == CW_TOKEN_NAME && lexer.token.text[0] == '.') {
            found.unsafe |=
                cw_token_among(token, "griddepcontrol tex tld4 txq suld sust sured suq tensormap");
        } else if (token.kind == CW_TOKEN_DIRECTIVE) {
            /* Tensor maps have a cache of their own. A .ptr.const parameter may be any buffer. */
            found.unsafe |= cw_token_among(token, ".tensor .tensormap") ||
                            (cw_token_is(token, ".ptr") && cw_token_is(lexer.token, ".const"));
        }
    }
    return found;
}

bool cw_ptx_may_be_called(const cw_code *code) {
    if (!can_be_raised(code))
        return false;
    cw_lexer lexer = cw_lexer_start(code->bytes);
    for (cw_ptx_function each; cw_ptx_next_function(&lexer, &each);)
        if (!each.is_kernel && survey_of(&each).unsafe)
            return false;
    return true;
}

typedef struct rewriter {
    cw_edit edit;
    cw_company company;
    cw_map kernels; /* from a symbol to its index */
    bool *waits;
} rewriter;

/* The linker keeps any one copy of a weak kernel, which may be one that has no wait. */
static bool choose(rewriter *r, const cw_ptx_function *kernel) {
    size_t index;
    if (!kernel->name.length ||
        !cw_map_get(&r->kernels, kernel->name.text, kernel->name.length, &index))
        return false;
    const survey found = survey_of(kernel);
    const bool has_copies =
        r->company.linked && r->edit.code->kernels.items[index].linkage == CW_LINKAGE_WEAK;
    r->waits[index] = !found.unsafe && (r->company.may_be_called || !(found.calls || has_copies));
    return r->waits[index];
}

static cw_status replace(rewriter *r, cw_token token, const char *text) {
    CW_TRY(cw_edit_cut(&r->edit, token.text, cw_token_end(token)));
    return cw_edit_add(&r->edit, text, strlen(text));
}

/* A later .target may widen the first, so each is raised. */
static cw_status raise_lines(rewriter *r, cw_lexer lexer, const char *end) {
    while (lexer.token.text < end) {
        const cw_token token = cw_lexer_take(&lexer);
        if (cw_token_is(token, ".version") && r->edit.code->ptx_version < WAIT_VERSION)
            CW_TRY(replace(r, lexer.token, "7.8"));
        if (!cw_token_is(token, ".target"))
            continue;
        do {
            const cw_token word = cw_lexer_take(&lexer);
            if (sm_of(word) && sm_of(word) < WAIT_SM)
                CW_TRY(replace(r, word, "sm_90"));
        } while (lexer.token.text < end && cw_lexer_accept(&lexer, ",") && lexer.token.text < end);
    }
    return CW_OK;
}

/* Not a register of that name, even with an element picked, as in "ldu.x". */
static bool is_ldu(cw_token token, cw_token next) {
    return cw_token_is(token, "ldu") && next.kind == CW_TOKEN_DIRECTIVE && next.length > 2;
}

static cw_status make_loads_ordinary(rewriter *r, cw_lexer lexer, const char *end) {
    while (lexer.token.text < end) {
        const cw_token token = cw_lexer_take(&lexer);
        if (cw_token_is(token, ".nc"))
            CW_TRY(replace(r, token, ""));
        else if (is_ldu(token, lexer.token))
            CW_TRY(replace(r, token, "ld"));
    }
    return CW_OK;
}

static cw_status insert(rewriter *r, const char *at, const char *text) {
    return replace(r, (cw_token){.text = at}, text);
}

/* A wait under the same guard would do, but compiles to a branch of its own. */
static cw_status wait_to_leave(rewriter *r, const cw_ptx_statement *leaves) {
    CW_TRY(cw_edit_cut(&r->edit, leaves->start, leaves->opcode.text));
    CW_TRY(cw_edit_print(&r->edit, "{ @%s", leaves->negated ? "" : "!"));
    CW_TRY(cw_edit_add(&r->edit, leaves->guard.text, leaves->guard.length));
    CW_TRY(cw_edit_print(&r->edit, " bra $cw_stay; griddepcontrol.wait; "));
    return insert(r, leaves->end + 1, " $cw_stay: }");
}

/* Every thread waits once, wherever it leaves the prologue. */
static cw_status add_wait(rewriter *r, const cw_ptx_function *kernel) {
    cw_prologue prologue = cw_prologue_start(kernel);
    for (cw_ptx_statement leaves; cw_prologue_next_exit(&prologue, &leaves);)
        CW_TRY(wait_to_leave(r, &leaves));
    CW_TRY(insert(r, prologue.end, " griddepcontrol.wait;"));
    return make_loads_ordinary(r, prologue.lexer, kernel->end);
}

static cw_status rewrite(rewriter *r) {
    const cw_code *code = r->edit.code;
    for (size_t i = 0; i < code->kernels.count; i++) {
        const char *symbol = code->kernels.items[i].symbol;
        CW_TRY(cw_map_put(&r->kernels, symbol, strlen(symbol), i));
    }
    cw_lexer lexer = cw_lexer_start(code->bytes);
    cw_lexer between = lexer;
    for (cw_ptx_function each; cw_ptx_next_function(&lexer, &each); between = lexer) {
        CW_TRY(raise_lines(r, between, each.head.token.text));
        if (each.is_kernel && choose(r, &each))
            CW_TRY(add_wait(r, &each));
        else if (!each.is_kernel && r->company.may_be_called)
            CW_TRY(make_loads_ordinary(r, each.body, each.end));
    }
    return raise_lines(r, between, lexer.token.text);
}

cw_status cw_ptx_add_waits(cw_code *code, cw_company company, bool *waits) {
    if (!can_be_raised(code))
        return CW_OK;
    rewriter r = {.edit.code = code, .company = company};
    r.waits = waits;
    const cw_status status = rewrite(&r);
    cw_map_free(&r.kernels);
    return cw_edit_finish(&r.edit, status);
}
