/* Points a message at the part of a statement that it is about. */
#include "parsed.h"

static bool continues_character(char byte) {
    return (byte & 0xc0) == 0x80;
}

char *cw_cli_one_liner_point_at(const cw_cli_one_liner *o, const char *at, const char *message) {
    enum { CONTEXT = 60 };
    size_t index = o->statement_count - 1;
    while (index && o->statements[index].begin > at)
        index--;
    const span whole = o->statements[index];
    const char *from = at - whole.begin > CONTEXT ? at - CONTEXT : whole.begin;
    const char *to = whole.end - from > 2L * CONTEXT ? from + 2L * CONTEXT : whole.end;
    while (from > whole.begin && from < at && continues_character(*from))
        from++;
    while (to < whole.end && to > at && continues_character(*to))
        to--;
    char *before = cw_cli_format("%s%.*s", from > whole.begin ? "..." : "", (int)(at - from), from);
    char *shown =
        cw_cli_format("%s%.*s%s", before, (int)(to - at), at, to < whole.end ? "..." : "");
    size_t column = 1;
    for (const char *byte = whole.begin; byte < at; byte++)
        column += !continues_character(*byte);
    char *text = cw_cli_format("statement %zu, column %zu: %s\n  | %s\n  | %*s^", index + 1, column,
                               message, shown, (int)cw_cli_width(before, strlen(before)), "");
    free(shown);
    free(before);
    return text;
}

/* Finds the longest known place that the first `*length` bytes of `place` start with. */
static bool find_place(const cw_cli_one_liner *o, const char *place, size_t *length, span *out) {
    char *key = cw_cli_format("%.*s", (int)*length, place);
    const json_t *found;
    while (!(found = json_object_get(o->places, key)) && *length) {
        do
            --*length;
        while (*length && !strchr(".[", key[*length]));
        key[*length] = '\0';
    }
    free(key);
    out->begin = o->text + json_integer_value(json_array_get(found, 0));
    out->end = out->begin + json_integer_value(json_array_get(found, 1));
    return found;
}

/* The graph's checks name the node, and later in the message its field, such as ".args[1]". */
static void narrow_to_field(const cw_cli_one_liner *o, const char *node, size_t node_length,
                            const char *message, span *out) {
    for (const char *at = message; (at = strchr(at, '.')); at++) {
        char *place =
            cw_cli_format("%.*s%.*s", (int)node_length, node,
                          (int)strspn(at, ".[]_0123456789abcdefghijklmnopqrstuvwxyz"), at);
        size_t length = strlen(place);
        span field;
        const bool found = find_place(o, place, &length, &field) && length > node_length;
        free(place);
        if (found) {
            *out = field;
            return;
        }
    }
}

/* The loader does not know how a one-liner gets its params. */
static char *point_with_advice(const cw_cli_one_liner *o, const char *at, const char *message) {
    char *text = cw_cli_one_liner_point_at(o, at, message);
    const char *unknown = strstr(message, "' is not the name of ");
    if (*message == '\'' && unknown && strstr(unknown, "a param"))
        cw_cli_append(&text, "\nA param is declared with --set %.*s=VALUE.",
                      (int)(unknown - message - 1), message + 1);
    return text;
}

char *cw_cli_one_liner_explain(const cw_cli_one_liner *o, const char *message) {
    const char *place = after_prefix(message, CW_CLI_ONE_LINER_NAME ": ");
    if (!place)
        return cw_cli_format("%s", message);
    const size_t whole_length = strcspn(place, ",: ");
    size_t length = whole_length;
    span text;
    if (!find_place(o, place, &length, &text)) {
        const char *of_image = after_prefix(place, "modules.main: ");
        const char *of_param = after_prefix(place, "params.");
        return cw_cli_format("%s%s", of_param ? "--set " : "",
                             of_image   ? of_image
                             : of_param ? of_param
                                        : place);
    }
    char *rest = (char *)place + whole_length;
    const char *column = after_prefix(rest, ", column ");
    const size_t offset = column ? strtoul(column, &rest, 10) - 1 : 0;
    if (length == whole_length && offset <= (size_t)(text.end - text.begin))
        text.begin += offset;

    const char *node = after_prefix(rest, " (");
    const char *node_end = node ? node + cw_cli_length_until(node, ')') : NULL;
    if (!node_end || !*node_end)
        return point_with_advice(o, text.begin, rest + strspn(rest, ": "));
    narrow_to_field(o, place, length, node_end, &text);
    char *named = cw_cli_format("%.*s%s", (int)(node_end - node), node, node_end + 1);
    char *explained = cw_cli_one_liner_point_at(o, text.begin, named);
    free(named);
    return explained;
}
