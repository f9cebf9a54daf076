/* Shortening a C++ name to fit a line. The name is cut into pieces at its commas and brackets, and
 * never parsed, so a stray bracket, as in operator<, only causes an odd choice of pieces. */
#include "cli.h"

#include <stdlib.h>
#include <string.h>

static bool is_opener(char delimiter) {
    return delimiter == '<' || delimiter == '(';
}

static bool is_closer(char delimiter) {
    return delimiter == '>' || delimiter == ')';
}

static bool is_in_word(char byte) {
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
           (byte >= '0' && byte <= '9') || byte == '_' || byte & 0x80;
}

char *cw_cli_unqualify(const char *name) {
    char *result = cw_cli_alloc(strlen(name) + 1, 1);
    const char *at = name + strcspn(name, "<(");
    char *out = mempcpy(result, name, (size_t)(at - name));
    for (const char *colon; (colon = strchr(at, ':'));) {
        const char *word = colon;
        while (word > at && is_in_word(word[-1]))
            word--;
        out = mempcpy(out, at, (size_t)(word - at));
        at = colon + (colon[1] == ':' ? 2 : 1);
        /* In A<T>::B::C, B is not a namespace, so everything after the last bracket stays. */
        if (word == colon || colon[1] != ':' || out[-1] == ':')
            out = mempcpy(out, word, (size_t)(at - word));
    }
    stpcpy(out, at);
    return result;
}

/* Some text, which may be empty, and the bracket, comma or NUL after it. */
typedef struct piece {
    const char *text;
    size_t length;
    const struct piece *opener; /* of the brackets around it, or NULL */
    bool needed;
} piece;

typedef struct pieces {
    piece *items;
    size_t count;
} pieces;

static char delimiter_of(const piece *p) {
    return p->text[p->length];
}

/* The width includes the delimiter, and the space after a comma. */
static size_t width_of(const piece *p) {
    return cw_cli_width(p->text, p->length) + (delimiter_of(p) == ',' ? 2 : 1);
}

/* A cast, and "(anonymous namespace)", are part of the text. */
static size_t text_length(const char *text) {
    static const char marks[] = "<>(),";
    size_t length = strcspn(text, marks);
    while (text[length] == '(' && (!length || text[length - 1] == ':')) {
        const size_t close = length + 1 + strcspn(text + length + 1, marks);
        if (text[close] != ')')
            break;
        length = close + 1 + strcspn(text + close + 1, marks);
    }
    return length;
}

/* Whether `at` starts the parameters of a template, and they end the name. */
static bool starts_last_list(const char *name, size_t length, const char *at, const piece *opener) {
    return opener && !opener->opener && at - name >= 2 && at[-2] == '>' && at[-1] == '(' &&
           !strchr(at, '(') && name[length - 1] == ')';
}

/* `items` has room for a piece for each byte, and for the NUL. */
static pieces split(const char *name, const bool *needed, piece *items) {
    pieces all = {.items = items};
    const piece *opener = NULL;
    const size_t length = strlen(name);
    const bool *const flags_end = needed + length + 1;
    const bool *flag = memchr(needed, true, (size_t)(flags_end - needed)); /* the next one */
    bool pending = false; /* an empty piece cannot show a difference, so the next one does */
    for (const char *at = name;; at++) {
        const bool after_closer = at > name && is_closer(at[-1]);
        at += *at == ' ' && (!after_closer || is_closer(at[1]));
        piece *each = &all.items[all.count++];
        *each = (piece){.text = at, .opener = opener};
        /* A template's parameters are half of its pieces, and are seldom needed. */
        if (!flag && starts_last_list(name, length, at, opener))
            each->length = (size_t)(name + length - 1 - at);
        else
            each->length = after_closer && *at == '(' ? 0 : text_length(at);
        at += each->length;
        const bool *const after = needed + (at - name) + 1;
        if (flag && flag < after) {
            pending = true;
            flag = memchr(after, true, (size_t)(flags_end - after));
        }
        each->needed = pending || !opener;
        pending &= !each->length && opener;
        if (!*at)
            return all;
        if (is_opener(*at))
            opener = each;
        else if (is_closer(*at) && opener)
            opener = opener->opener;
    }
}

static bool is_shown(const piece *p, const piece *limit) {
    return p->needed || p < limit;
}

/* Shows the pieces before `limit` and those that are needed. A bracket is shown if the text before
 * its opener is, so they still pair up. Returns the length. */
static size_t join(pieces all, const piece *limit, char *result) {
    char *out = result;
    bool in_gap = false;
    bool needs_comma = false;
    for (const piece *each = all.items; each < all.items + all.count; each++) {
        const char delimiter = delimiter_of(each);
        const bool shown = is_shown(each, limit);
        if ((shown || !in_gap) && (each->length || is_opener(delimiter))) {
            out = needs_comma ? stpcpy(out, ", ") : out;
            out = shown ? mempcpy(out, each->text, each->length) : stpcpy(out, "...");
            in_gap = !shown;
        }
        const piece *owner = is_closer(delimiter) && each->opener ? each->opener : each;
        needs_comma = delimiter == ',' || !is_shown(owner, limit);
        if (!needs_comma && delimiter) {
            *out++ = delimiter;
            in_gap = false;
        }
    }
    *out = '\0';
    return (size_t)(out - result);
}

/* The number of leading pieces that are worth showing. It stops at a template's parameters, and at
 * the first piece that ends past `room`. */
static size_t most_to_show(pieces all, size_t room) {
    bool is_template = false;
    size_t width = 0;
    for (size_t i = 0; i < all.count; i++) {
        const piece *each = &all.items[i];
        width += width_of(each);
        if (width > room || (is_template && !each->opener && delimiter_of(each) == '('))
            return i;
        is_template |= !each->opener && delimiter_of(each) == '<';
    }
    return all.count;
}

char *cw_cli_shorten(const char *name, const bool *needed, size_t room) {
    const size_t size = strlen(name) + 1;
    piece *items = reallocarray(NULL, size, sizeof *items); /* most are never touched */
    char *result = reallocarray(NULL, size, sizeof ", ...");
    if (!items || !result)
        cw_cli_out_of_memory();
    const pieces all = split(name, needed, items);

    /* The gaps take room too, so this may need a few rounds. */
    for (size_t count = most_to_show(all, room);;) {
        const size_t width = cw_cli_width(result, join(all, items + count, result));
        if (width <= room || !count)
            break;
        for (size_t saved = 0; count && saved < width - room;) {
            const piece *each = &items[--count];
            saved += each->needed ? 0 : width_of(each);
            if (!each->needed && is_opener(delimiter_of(each)))
                break; /* its closer goes too, which may be enough */
        }
    }
    free(items);
    return result;
}
