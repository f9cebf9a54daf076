#include "ptx/prologue.h"

cw_prologue cw_prologue_start(const cw_ptx_function *kernel) {
    cw_prologue prologue = {.kernel = kernel, .lexer = kernel->body};
    prologue.end = cw_token_end(cw_lexer_take(&prologue.lexer));
    return prologue;
}

static bool has_prefix(cw_lexer lexer, const char *end, const char *prefix) {
    while (lexer.token.text < end)
        if (cw_token_starts_with(cw_lexer_take(&lexer), prefix))
            return true;
    return false;
}

/* Float arithmetic is left out so that a wait never parts a mul from the add that it would be fused
 * with, and clocks so that the wait is not timed as part of the kernel. */
static bool is_private(const cw_ptx_statement *statement) {
    const cw_token opcode = statement->opcode;
    const char *operands = statement->operands.token.text;
    if (cw_token_among(opcode, ".reg .local .shared"))
        return true;
    if (cw_token_is(opcode, "ld"))
        return cw_ptx_has_modifier(statement, ".param .const");
    if (has_prefix(statement->operands, statement->end, "%clock") ||
        has_prefix(statement->operands, statement->end, "%globaltimer") ||
        has_prefix(statement->operands, statement->end, "%pm"))
        return false;
    return cw_token_among(opcode, "mov cvta setp selp") ||
           (cw_token_among(opcode, "cvt add sub mul mad div rem neg abs min max and or xor not shl "
                                   "shr bfe bfi") &&
            !has_prefix(statement->modifiers, operands, ".f") &&
            !has_prefix(statement->modifiers, operands, ".bf"));
}

/* With no label between, which other code could jump to, and no brace. */
static bool comes_next(cw_lexer lexer, const cw_ptx_statement *statement) {
    while (lexer.token.text < statement->start)
        if (cw_token_among(cw_lexer_take(&lexer), ": { }"))
            return false;
    return true;
}

bool cw_prologue_next_exit(cw_prologue *prologue, cw_ptx_statement *out) {
    for (cw_lexer lexer = prologue->lexer; cw_ptx_next_statement(&lexer, prologue->kernel, out) &&
                                           comes_next(prologue->lexer, out);) {
        const bool leaves = out->guard.length && cw_token_among(out->opcode, "bra ret exit");
        if (!leaves && !is_private(out))
            break;
        prologue->lexer = lexer;
        prologue->end = out->end + 1;
        if (leaves)
            return true;
    }
    return false;
}
