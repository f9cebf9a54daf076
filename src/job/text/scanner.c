#include "job/text/scanner.h"

cw_status cw_scan_at(const cw_scanner *s, const char *position, cw_status status) {
    if (status != CW_OK)
        cw_error_prefix("%s, column %td", cw_label_place(s->place).text, position - s->text + 1);
    return status;
}

void cw_scan_describe_unexpected(cw_scanner *s, const char *wanted) {
    enum { SHOWN = 40 };
    const char *at = cw_scan_position(s);
    const ptrdiff_t length = cw_is_word(*at) ? cw_skip_word(at) - at : 1;
    if (*at)
        cw_error_set("%s should come here, and not '%.*s'", wanted,
                     length < SHOWN ? (int)length : SHOWN, at);
    else
        cw_error_set("%s is missing", wanted);
    (void)cw_scan_at(s, at, CW_E_BAD_JOB);
}

bool cw_scan_take(cw_scanner *s, const char *punctuation) {
    const bool is_next = cw_starts_with(cw_scan_position(s), punctuation);
    s->at += is_next ? strlen(punctuation) : 0;
    return is_next;
}

cw_status cw_scan_expect(cw_scanner *s, const char *punctuation) {
    return cw_scan_take(s, punctuation)
               ? CW_OK
               : cw_scan_unexpected(s, cw_label_format("'%s'", punctuation).text);
}

cw_status cw_scan_end(cw_scanner *s) {
    return *cw_scan_position(s) ? cw_scan_unexpected(s, "the end") : CW_OK;
}

static bool is_next_word(cw_scanner *s, const char *word) {
    return cw_starts_with(cw_scan_position(s), word) && !cw_is_word(s->at[strlen(word)]);
}

bool cw_scan_take_keyword(cw_scanner *s, const char *word) {
    return is_next_word(s, word) && !cw_job_look_up(s->names, cw_text_of(word)) &&
           cw_scan_take(s, word);
}

bool cw_scan_take_call(cw_scanner *s, const char *function) {
    return is_next_word(s, function) && *cw_skip_spaces(s->at + strlen(function)) == '(' &&
           cw_scan_take(s, function) && cw_scan_take(s, "(");
}

cw_status cw_scan_name(cw_scanner *s, cw_text *out) {
    const char *start = cw_scan_position(s);
    if (*start != '\'') {
        s->at = cw_is_digit(*start) ? start : cw_skip_word(start);
        *out = (cw_text){s->at > start ? start : NULL, (size_t)(s->at - start)};
        return CW_OK;
    }
    const char *end = start + 1;
    while ((end = strchr(end, '\'')) && end[1] == '\'')
        end += 2;
    if (!end)
        return cw_scan_fail(s, start, "this quote is not closed");
    char *name = cw_arena_alloc(s->arena, (size_t)(end - start), 1);
    if (!name)
        return CW_E_NO_MEMORY;
    *out = (cw_text){name, 0};
    for (const char *at = start + 1; at < end; at += *at == '\'' ? 2 : 1)
        name[out->length++] = *at;
    s->at = end + 1;
    return CW_OK;
}

cw_status cw_scan_declared(cw_scanner *s, unsigned kinds, cw_job_name **out) {
    const char *start = s->at;
    cw_text name;
    CW_TRY(cw_scan_name(s, &name));
    *out = name.start && *cw_scan_position(s) != '(' ? cw_job_look_up(s->names, name) : NULL;
    if (!*out || !((*out)->kind & kinds)) {
        *out = NULL;
        s->at = start;
    }
    return CW_OK;
}
