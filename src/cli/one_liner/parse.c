/* Turns statements into the buffers and nodes of a job. */
#include "parsed.h"

#include <ctype.h>

/* Keeps the first problem. The parser goes on, and what it then builds is thrown away. */
static void fail(cw_cli_one_liner *o, const char *at, const char *message) {
    if (!o->problem)
        o->problem = cw_cli_one_liner_point_at(o, at, message);
}

static void note_place(cw_cli_one_liner *o, const char *place, span text) {
    json_object_set_new(
        o->places, place,
        json_pack("[II]", (json_int_t)(text.begin - o->text), (json_int_t)(text.end - text.begin)));
}

/* ---- Scanning -------------------------------------------------------------------------------- */

static bool is_word(char byte) {
    return isalnum((unsigned char)byte) || byte == '_';
}

static bool is_empty(span text) {
    return text.begin == text.end;
}

static int length_of(span text) {
    return (int)(text.end - text.begin);
}

static span trimmed(char *begin, char *end) {
    while (begin < end && isspace((unsigned char)*begin))
        begin++;
    while (begin < end && isspace((unsigned char)end[-1]))
        end--;
    return (span){begin, end};
}

static bool equals(span text, const char *word) {
    return (size_t)length_of(text) == strlen(word) && memcmp(text.begin, word, strlen(word)) == 0;
}

/* Splits off the identifier that `text` starts with, which may be empty. */
static span first_word(span text, span *rest) {
    char *end = text.begin;
    while (end < text.end && is_word(*end) && !isdigit((unsigned char)*text.begin))
        end++;
    *rest = trimmed(end, text.end);
    return (span){text.begin, end};
}

/* Past one byte, or past all that it opens. */
static char *next(const cw_cli_one_liner *o, char *at) {
    return at + o->closers[at - o->text] + 1;
}

/* The first `byte` outside brackets, or else the end. */
static char *find(const cw_cli_one_liner *o, span text, char byte) {
    while (text.begin < text.end && *text.begin != byte)
        text.begin = next(o, text.begin);
    return text.begin;
}

/* Whether `text` is one pair of these brackets and what they hold. */
static bool is_enclosed(const cw_cli_one_liner *o, span text, char opener) {
    return !is_empty(text) && *text.begin == opener && next(o, text.begin) == text.end;
}

static span inside(span brackets) {
    return trimmed(brackets.begin + 1, brackets.end - 1);
}

/* Takes the next item of a list with commas. After the last one, `list->begin` is NULL. */
static span take_item(cw_cli_one_liner *o, span *list) {
    char *comma = find(o, *list, ',');
    const span item = trimmed(list->begin, comma);
    if (is_empty(item))
        fail(o, comma, "a value is missing here");
    list->begin = comma < list->end ? comma + 1 : NULL;
    return item;
}

/* Finds <<< or >>> outside brackets, which formatters may have spaced out. Empty if there is none.
 */
static span find_chevrons(const cw_cli_one_liner *o, span text, char chevron) {
    for (char *at; (at = find(o, text, chevron)) < text.end; text.begin = at + 1) {
        int count = 0;
        for (char *end = at; end < text.end && (*end == chevron || *end == ' '); end++)
            if (*end == chevron && ++count == 3)
                return (span){at, end + 1};
    }
    return (span){text.end, text.end};
}

/* A line break outside brackets ends a statement if it comes between two words or values. */
static bool ends_line(const char *begin, const char *at) {
    if (*at != '\n')
        return false;
    const char *before = at - (at[-1] == '\r');
    while (before > begin && strchr(" \t", before[-1]))
        before--;
    if (before == begin || !(is_word(before[-1]) || strchr(")]}", before[-1])))
        return false;
    while (isspace((unsigned char)*at))
        at++;
    return is_word(*at) || *at == ':';
}

/* Finds where the statement ends, and pairs its brackets and quotes. Returns what is wrong with
 * them, and where in `*culprit`, or NULL. */
static const char *pair_brackets(cw_cli_one_liner *o, span *statement, char **culprit) {
    static const char openers[] = "([{";
    static const char closers[] = ")]}";
    char *open[CW_CLI_DEEPEST_ONE_LINER];
    size_t depth = 0;
    char *at = statement->begin;
    for (; *at && *at != ';' && (depth || !ends_line(statement->begin, at)); at = next(o, at)) {
        *culprit = at;
        if (*at == '\'') {
            const char *quote = strchr(at + 1, '\'');
            if (!quote)
                return "this quote is never closed";
            o->closers[at - o->text] = (size_t)(quote - at);
        } else if (strchr(openers, *at)) {
            if (depth == CW_CLI_DEEPEST_ONE_LINER)
                return "brackets can be nested at most 32 deep";
            open[depth++] = at;
        } else if (strchr(closers, *at)) {
            if (!depth)
                return "this bracket closes nothing";
            char *opener = open[--depth];
            if (strchr(openers, *opener) - openers != strchr(closers, *at) - closers)
                return *opener == '('   ? "expected ')'"
                       : *opener == '[' ? "expected ']'"
                                        : "expected '}'";
            o->closers[opener - o->text] = (size_t)(at - opener);
        }
    }
    statement->end = at;
    *culprit = depth ? open[depth - 1] : NULL;
    return depth ? "this bracket is never closed" : NULL;
}

/* ---- Values ---------------------------------------------------------------------------------- */

/* Takes `text`, which is what `source` becomes. */
static json_t *to_string(cw_cli_one_liner *o, span source, char *text) {
    json_t *string = json_string(text);
    free(text);
    if (!string)
        fail(o, source.begin, "this text is not UTF-8");
    return string;
}

static json_t *verbatim(cw_cli_one_liner *o, span text) {
    return to_string(o, text, cw_cli_format("%.*s", length_of(text), text.begin));
}

static bool is_declared(const cw_cli_one_liner *o, span name) {
    char *key = cw_cli_format("%.*s", length_of(name), name.begin);
    const bool found = json_object_get(o->buffers, key);
    free(key);
    return found;
}

/* Whether `text` starts as `NAME:` does, and not as `NAME::`. */
static bool is_labelled(span text) {
    span rest;
    return !is_empty(first_word(text, &rest)) && !is_empty(rest) && rest.begin[0] == ':' &&
           rest.begin[1] != ':';
}

/* Any word before brackets counts as a type, so that the loader can suggest the nearest one. A
 * slice has a colon in its brackets. */
static bool is_declaration(const cw_cli_one_liner *o, span text) {
    span rest;
    span word = first_word(text, &rest);
    if (equals(word, "pinned") && !is_empty(rest) && is_word(*rest.begin))
        word = first_word(rest, &rest);
    if (is_empty(rest))
        return false;
    if (is_empty(word))
        return *rest.begin == '@';
    if (*rest.begin != '[')
        return is_labelled(text);
    const span dimensions = inside((span){rest.begin, next(o, rest.begin)});
    return !is_declared(o, word) && find(o, dimensions, ':') == dimensions.end;
}

/* Adds the buffer, and returns its name, which the caller frees. */
static char *declare(cw_cli_one_liner *o, span text, size_t argument) {
    char *name;
    if (is_labelled(text)) {
        span rest;
        const span label = first_word(text, &rest);
        if (is_declared(o, label))
            fail(o, label.begin, "this buffer is already declared, so its name is enough");
        name = cw_cli_format("%.*s", length_of(label), label.begin);
        text = trimmed(rest.begin + 1, rest.end);
        if (is_empty(text))
            fail(o, text.begin, "a type such as f32[n] must follow the buffer's name");
    } else {
        name = cw_cli_format("arg%zu", argument);
        if (json_object_get(o->buffers, name))
            cw_cli_append(&name, "_%zu", json_object_size(o->buffers));
    }
    char *place = cw_cli_format("buffers.%s", name);
    note_place(o, place, text);
    free(place);
    json_object_set_new(o->buffers, name, verbatim(o, text));
    return name;
}

/* As 0.5f and 1e-3f are. */
static bool is_float_literal(span text) {
    char *end;
    (void)strtod(text.begin, &end);
    return end > text.begin && end + 1 == text.end && *end == 'f' &&
           isdigit((unsigned char)text.begin[strspn(text.begin, "+-.")]);
}

/* A declaration moves to `buffers`, and leaves its name behind. */
static json_t *read_scalar_or_memory(cw_cli_one_liner *o, span text, size_t argument) {
    span rest;
    const span word = first_word(text, &rest);
    const bool has_access = is_enclosed(o, rest, '(') &&
                            (equals(word, "in") || equals(word, "out") || equals(word, "inout"));
    const span memory = has_access ? inside(rest) : text;
    if (is_declaration(o, memory)) {
        char *name = declare(o, memory, argument);
        char *value = cw_cli_format("%.*s%s%s", (int)(memory.begin - text.begin), text.begin, name,
                                    has_access ? ")" : "");
        free(name);
        return to_string(o, text, value);
    }
    if (equals(text, "nullptr") || equals(text, "NULL"))
        return json_string("null");
    if (is_float_literal(text))
        return to_string(o, text, cw_cli_format("f32(%.*s)", length_of(text) - 1, text.begin));
    return verbatim(o, text);
}

static json_t *read_list(cw_cli_one_liner *o, span list, const char *place, const size_t *argument);

// NOLINTNEXTLINE(misc-no-recursion): at most CW_CLI_DEEPEST_ONE_LINER deep
static json_t *read_value(cw_cli_one_liner *o, span text, const char *place, size_t argument) {
    note_place(o, place, text);
    return is_enclosed(o, text, '{') ? read_list(o, inside(text), place, &argument)
                                     : read_scalar_or_memory(o, text, argument);
}

/* Reads a struct's members, which are part of `*argument`, or else a launch's arguments. */
// NOLINTNEXTLINE(misc-no-recursion): likewise
static json_t *read_list(cw_cli_one_liner *o, span list, const char *place,
                         const size_t *argument) {
    json_t *values = json_array();
    const bool has_items = !is_empty(list);
    for (size_t i = 0; has_items && list.begin && !o->problem; i++) {
        char *inner = cw_cli_format("%s[%zu]", place, i);
        json_array_append_new(values,
                              read_value(o, take_item(o, &list), inner, argument ? *argument : i));
        free(inner);
    }
    return values;
}

/* ---- Statements ------------------------------------------------------------------------------ */

/* A node that is being read. */
typedef struct draft {
    json_t *node;
    char place[32];
} draft;

static draft add_node(cw_cli_one_liner *o, json_t *list, span statement) {
    draft d = {.node = json_object()};
    (void)snprintf(d.place, sizeof d.place, "%s[%zu]", list == o->setup ? "setup" : "nodes",
                   json_array_size(list));
    note_place(o, d.place, statement);
    json_array_append_new(list, d.node);
    return d;
}

static void set_field(cw_cli_one_liner *o, const draft *d, const char *key, span text) {
    char *place = cw_cli_format("%s.%s", d->place, key);
    note_place(o, place, text);
    free(place);
    json_object_set_new(d->node, key, verbatim(o, text));
}

/* An expression, (x, y), {x, y} or dim3(x, y). */
static void set_dimensions(cw_cli_one_liner *o, const draft *d, const char *key, span text) {
    set_field(o, d, key, text);
    span list;
    if (!equals(first_word(text, &list), "dim3"))
        list = text;
    if (!is_enclosed(o, list, '(') && !is_enclosed(o, list, '{'))
        return;
    json_t *items = json_array();
    json_object_set_new(d->node, key, items);
    list = inside(list);
    for (size_t i = 0; list.begin && !o->problem; i++) {
        const span item = take_item(o, &list);
        if (i == 3)
            fail(o, item.begin, "a grid or a block has at most three dimensions");
        char *place = cw_cli_format("%s.%s[%zu]", d->place, key, i);
        note_place(o, place, item);
        free(place);
        json_array_append_new(items, verbatim(o, item));
    }
}

static void read_launch_shape(cw_cli_one_liner *o, const draft *d, span list) {
    set_dimensions(o, d, "grid", take_item(o, &list));
    if (list.begin)
        set_dimensions(o, d, "block", take_item(o, &list));
    else
        fail(o, list.end, "a launch needs a block after its grid, as in <<<4, 256>>>");
    if (list.begin)
        set_field(o, d, "shared_bytes", take_item(o, &list));
    if (list.begin && !equals(trimmed(list.begin, list.end), "0"))
        fail(o, trimmed(list.begin, list.end).begin,
             "only a grid, a block and a shared memory size go here; a 2D grid is written (x, y)");
}

static void read_launch(cw_cli_one_liner *o, span statement, span opening) {
    const span name = trimmed(statement.begin, opening.begin);
    const span closing = find_chevrons(o, (span){opening.end, statement.end}, '>');
    const span call = trimmed(closing.end, statement.end);
    if (is_empty(name))
        fail(o, statement.begin, "a kernel's name must come before <<<");
    else if (is_empty(closing))
        fail(o, opening.begin, "this <<< has no >>>");
    else if (is_empty(call) || *call.begin != '(')
        fail(o, call.begin, "the kernel's arguments must follow, in parentheses");
    else if (!is_enclosed(o, call, '('))
        fail(o, trimmed(next(o, call.begin), call.end).begin,
             "the launch has ended here; put ';' between statements");
    if (o->problem)
        return;
    const draft d = add_node(o, o->nodes, statement);
    set_field(o, &d, "kernel", name);
    read_launch_shape(o, &d, trimmed(opening.end, closing.begin));
    char *place = cw_cli_format("%s.args", d.place);
    note_place(o, place, call);
    json_object_set_new(d.node, "args", read_list(o, inside(call), place, NULL));
    free(place);
}

/* One that follows a launch has to stay after it, so it is a node of the graph. */
static void read_constant(cw_cli_one_liner *o, span statement, char *sign) {
    const span name = trimmed(statement.begin, sign);
    const span value = trimmed(sign + 1, statement.end);
    if (is_empty(name))
        fail(o, sign, "a variable's name must come before '='");
    if (is_empty(value))
        fail(o, value.begin, "a value such as i32(2) must follow '='");
    const draft d = add_node(o, json_array_size(o->nodes) ? o->nodes : o->setup, statement);
    set_field(o, &d, "constant", name);
    char *place = cw_cli_format("%s.value", d.place);
    json_object_set_new(d.node, "value", read_value(o, value, place, 0));
    free(place);
}

static void read_statement(cw_cli_one_liner *o, span statement) {
    const span opening = find_chevrons(o, statement, '<');
    char *sign = find(o, statement, '=');
    if (!is_empty(opening) && sign < opening.begin)
        fail(o, sign, "this statement has both '=' and a launch; put ';' between statements");
    else if (!is_empty(opening))
        read_launch(o, statement, opening);
    else if (is_labelled(statement))
        free(declare(o, statement, 0));
    else if (sign < statement.end)
        read_constant(o, statement, sign);
    else
        fail(o, statement.begin,
             "expected a launch, as in scale<<<4, 256>>>(x), or a constant, as in gain = f32(2)");
}

/* Every blank becomes a space, so that a statement is shown on one line with the same columns. */
static void read_argument(cw_cli_one_liner *o, char *at) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (after_prefix(at, byte_order_mark))
        at += strlen(byte_order_mark);
    for (char *slash = at; (slash = strchr(slash, '\\')); slash++)
        if (after_prefix(slash + 1, "\n") || after_prefix(slash + 1, "\r\n"))
            memset(slash, ' ', slash[1] == '\r' ? 3 : 2);
    while (!o->problem && *(at += strspn(at, "; \t\n\v\f\r"))) {
        span *statement = &o->statements[o->statement_count++];
        *statement = (span){at, at + strlen(at)};
        char *culprit = NULL;
        const char *problem = pair_brackets(o, statement, &culprit);
        for (; at < statement->end; at++)
            if (isspace((unsigned char)*at))
                *at = ' ';
        *statement = trimmed(statement->begin, statement->end);
        if (problem)
            fail(o, culprit, problem);
        else
            read_statement(o, *statement);
    }
}

cw_cli_one_liner *cw_cli_one_liner_parse(const char *image, const char *const *arguments,
                                         size_t count, char **problem) {
    size_t length = 0;
    for (size_t i = 0; i < count; i++)
        length += strlen(arguments[i]);
    if (length > CW_CLI_LONGEST_ONE_LINER) {
        *problem =
            cw_cli_format("the statements have %zu bytes, and the limit is %d; use a job file",
                          length, CW_CLI_LONGEST_ONE_LINER);
        return NULL;
    }
    cw_cli_one_liner *o = cw_cli_alloc(1, sizeof *o);
    *o = (cw_cli_one_liner){.image = cw_cli_format("%s", image),
                            .text = cw_cli_alloc(length + count, 1),
                            .closers = cw_cli_alloc(length + count, sizeof *o->closers),
                            .statements = cw_cli_alloc(length, sizeof *o->statements),
                            .buffers = json_object(),
                            .setup = json_array(),
                            .nodes = json_array(),
                            .places = json_object()};
    for (size_t i = 0, at = 0; i < count; at += strlen(arguments[i++]) + 1)
        read_argument(o, memcpy(o->text + at, arguments[i], strlen(arguments[i])));
    if (!o->problem && !json_array_size(o->nodes))
        o->problem = cw_cli_format("no statement launches a kernel, as scale<<<4, 256>>>(x) does");
    *problem = o->problem;
    if (!o->problem)
        return o;
    cw_cli_one_liner_free(o);
    return NULL;
}

void cw_cli_one_liner_free(cw_cli_one_liner *o) {
    if (!o)
        return;
    json_decref(o->places);
    json_decref(o->nodes);
    json_decref(o->setup);
    json_decref(o->buffers);
    free(o->statements);
    free(o->closers);
    free(o->text);
    free(o->image);
    free(o);
}

const char *cw_cli_one_liner_kernel(const cw_cli_one_liner *o) {
    return json_string_value(json_object_get(json_array_get(o->nodes, 0), "kernel"));
}
