#include "names/extern_c.h"

#include "names/token.h"

bool cw_has_cpp_namesake(const cw_name_table *table, const cw_syntax *asked) {
    const cw_syntax *function = NULL;
    for (const cw_syntax *part = asked->first; part; part = part->next)
        if (cw_syntax_list(part, CW_SYNTAX_PARENS))
            function = part;

    /* The symbol does not show its namespace, so a kernel in any could be its overload. */
    for (size_t i = 0; function && i < table->things.count; i++) {
        const cw_thing *thing = &table->things.items[i];
        if (thing->kind == CW_NAME_KERNEL && cw_text_equal(thing->base, function->text) &&
            strchr(thing->spelling.signature, '(') &&
            (!asked->rooted || thing->base.start == thing->spelling.name))
            return true;
    }
    return false;
}

/* 0 if it is not known. */
static uint32_t size_of_builtin(uint64_t type) {
    if (type & CW_SPEC_DOUBLE)
        return type & CW_SPEC_LONG ? 0 : 8;
    if (type & CW_SPEC_INT128)
        return 16;
    if (type & CW_SPEC_LONG)
        return 8;
    if (type & CW_SPEC_SHORT)
        return 2;
    if (type & (CW_SPEC_CHAR | CW_SPEC_BOOL))
        return 1;
    return type & (CW_SPEC_INT | CW_SPEC_FLOAT) ? 4 : 0;
}

static uint32_t size_of(const cw_syntax *term) {
    const cw_syntax *last = cw_syntax_last(term);
    if (cw_syntax_is_sign(last, '*') || cw_syntax_is_sign(last, '&'))
        return 8;
    return last == term->first && last->kind == CW_SYNTAX_BUILTIN ? size_of_builtin(last->value)
                                                                  : 0;
}

bool cw_fits_layout(const cw_syntax *asked, const cw_name_entry *kernel) {
    const cw_syntax *term = cw_syntax_list(cw_syntax_last(asked), CW_SYNTAX_PARENS)->first;
    for (uint32_t i = 0; i < kernel->param_count; i++, term = term->next)
        if (!term || (size_of(term) && size_of(term) != kernel->params[i].size))
            return false;
    return !term;
}
