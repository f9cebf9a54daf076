/* A name is cut into pieces at its commas and brackets. It is never parsed, so a stray bracket, as
 * in operator<, costs no more than an odd choice of pieces. */
#include "shorten.h"

#include <stdlib.h>
#include <string.h>

static bool is_opener(char mark) {
    return mark == '<' || mark == '(';
}

static bool is_closer(char mark) {
    return mark == '>' || mark == ')';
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
        /* In A<T>::B::C, B is no namespace. So all after the last bracket stays. */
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

static char mark_of(const piece *of) {
    return of->text[of->length];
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

/* `items` has room for a piece for each byte, and for the NUL. */
static pieces split(const char *name, const bool *needed, piece *items) {
    pieces all = {.items = items};
    const piece *opener = NULL;
    bool owed = false; /* an empty piece cannot show a difference, so the next one does */
    for (const char *at = name;; at++) {
        const char *start = at;
        const bool after_closer = at > name && is_closer(at[-1]);
        at += *at == ' ' && (!after_closer || is_closer(at[1]));
        piece *each = &all.items[all.count++];
        *each = (piece){.text = at, .opener = opener};
        each->length = after_closer && *at == '(' ? 0 : text_length(at);
        at += each->length;
        owed |= memchr(needed + (start - name), true, (size_t)(at - start) + 1) != NULL;
        each->needed = owed || !opener;
        owed &= !each->length;
        if (!*at)
            return all;
        if (is_opener(*at))
            opener = each;
        else if (is_closer(*at) && opener)
            opener = opener->opener;
    }
}

static bool is_shown(const piece *of, const piece *limit) {
    return of->needed || of < limit;
}

/* Shows the pieces before `limit` and those that are needed. A bracket is shown if the text before
 * its opener is, so they still pair up. Returns the length. */
static size_t join(pieces all, const piece *limit, char *result) {
    char *out = result;
    bool in_gap = false;
    bool owes_comma = false;
    for (const piece *each = all.items; each < all.items + all.count; each++) {
        const char mark = mark_of(each);
        const bool shown = is_shown(each, limit);
        if ((each->length || is_opener(mark)) && (shown || !in_gap)) {
            out = owes_comma ? stpcpy(out, ", ") : out;
            out = shown ? mempcpy(out, each->text, each->length) : stpcpy(out, "...");
            in_gap = !shown;
        }
        const piece *owner = is_closer(mark) && each->opener ? each->opener : each;
        owes_comma = mark == ',' || !is_shown(owner, limit);
        if (!owes_comma && mark) {
            *out++ = mark;
            in_gap = false;
        }
    }
    *out = '\0';
    return (size_t)(out - result);
}

/* The most pieces that are worth showing in a row: not a template's parameters, and none that
 * ends past `room`. */
static size_t most_to_show(pieces all, size_t room) {
    bool is_template = false;
    size_t width = 0;
    for (size_t i = 0; i < all.count; i++) {
        const piece *each = &all.items[i];
        width += cw_cli_width(each->text, each->length) + (mark_of(each) == ',' ? 2 : 1);
        if (width > room || (is_template && !each->opener && mark_of(each) == '('))
            return i;
        is_template |= !each->opener && mark_of(each) == '<';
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

    /* Each step back leaves out one more piece. */
    for (size_t count = most_to_show(all, room);
         cw_cli_width(result, join(all, items + count, result)) > room;) {
        while (count && items[count - 1].needed)
            count--;
        if (!count--)
            break;
    }
    free(items);
    return result;
}
