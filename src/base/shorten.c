/* A name is divided at its commas and brackets, and never parsed, so a stray bracket, as in
 * operator<, only causes an odd choice of arguments. Nothing here needs to allocate, because
 * messages also report a lack of memory. */
#include "base/shorten.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- The structure of a name ----------------------------------------------------------------- */

static bool is_in_word(char byte) {
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
           (byte >= '0' && byte <= '9') || byte == '_' || byte & 0x80;
}

/* The end of the () or {} that open at `at`, or of the line if they do not close. */
static const char *skip_group(const char *at) {
    for (size_t depth = 0; *(at += strcspn(at, "({})\n")) && *at != '\n'; at++) {
        if (strchr("({", *at))
            depth++;
        else if (--depth == 0)
            return at + 1;
    }
    return at;
}

/* These three look at the byte before `at`. A cast, an expression or a lambda is not a list. */
static bool opens_list(const char *at) {
    if (*at == '<')
        return at[-1] != ')';
    return *at == '(' && (is_in_word(at[-1]) || at[-1] == '>');
}

static bool closes_list(const char *at) {
    return *at == ')' || (*at == '>' && at[-1] != '-');
}

/* The comma or bracket that ends the argument at `at`, or else the end of the line. */
static const char *skip_argument(const char *at) {
    for (size_t depth = 0; *(at += strcspn(at, "<({,)>\n")) && *at != '\n';) {
        if (depth == 0 && (*at == ',' || closes_list(at)))
            break;
        if (strchr("({", *at)) {
            at = skip_group(at);
            continue;
        }
        depth += (size_t)opens_list(at) - closes_list(at);
        at++;
    }
    return at;
}

static const char *after_comma(const char *comma) {
    return comma + 1 + (comma[1] == ' ');
}

/* ---- Shortening ------------------------------------------------------------------------------ */

enum { MAX_DEPTH = 64 }; /* deeper arguments are never shown */

typedef struct shortener {
    const char *name;
    const bool *keep;
    size_t quota; /* how many more arguments to show, besides those that must be kept */
    char *out;
    size_t size;
    size_t length; /* of the result, even if it does not fit */
    size_t depth;
    bool has_dots;
} shortener;

static void put(shortener *s, const char *text, size_t length) {
    if (s->length < s->size)
        memcpy(s->out + s->length, text,
               length < s->size - s->length ? length : s->size - s->length);
    s->length += length;
}

static bool must_keep(const shortener *s, const char *start, const char *end) {
    return s->keep && memchr(s->keep + (start - s->name), true, (size_t)(end - start));
}

/* At the start of an argument, this replaces those that are not shown. Each that comes before a
 * shown one leaves a _, so that a lookup knows the position of that one. A flag on a comma keeps
 * the arguments on both sides. Returns the next thing to show. */
static const char *leave_out_arguments(shortener *s, const char *at) {
    if (closes_list(at))
        return at;
    if (s->quota && s->depth <= MAX_DEPTH) {
        s->quota--;
        return at;
    }
    const char *comma = at;
    for (size_t skipped = 0;; skipped++) {
        const char *end = skip_argument(at);
        if (at[-1] == ',' || at[-1] == ' ')
            comma = at - 1 - (at[-1] == ' ');
        if (s->depth <= MAX_DEPTH && must_keep(s, comma, end + (*end != '\0'))) {
            while (skipped--)
                put(s, "_, ", 3);
            return at;
        }
        if (*end != ',') {
            put(s, "...", 3);
            s->has_dots = true;
            return end;
        }
        at = after_comma(end);
    }
}

/* Copies text that is inside brackets, without its namespaces. In A<T>::B::C, B is not one. */
static void put_unqualified(shortener *s, const char *at, const char *end) {
    for (bool is_member = false; at < end;) {
        const char *next = *at == '{' ? skip_group(at) : at + 1;
        while (is_in_word(*at) && is_in_word(*next))
            next++;
        const bool is_scope =
            is_in_word(*at) && next[0] == ':' && next[1] == ':' && is_in_word(next[2]);
        next = is_scope ? next + 2 : next < end ? next : end;
        if (!is_scope || is_member || must_keep(s, at, next))
            put(s, at, (size_t)(next - at));
        is_member = is_scope ? is_member : *at == ':';
        at = next;
    }
}

/* Returns the length of the result, but stops once that is over `limit`. */
static size_t write_name(shortener s, size_t limit) {
    for (const char *at = s.name; *at && s.length <= limit;) {
        const bool opens = at == s.name ? *at == '<' : opens_list(at);
        if (opens || (s.depth && *at == ',')) {
            if (!s.depth && *at == '(' && at[-1] == '>')
                s.quota = 0; /* a template's parameters mostly repeat its arguments */
            s.depth += opens;
            const char *next = opens ? at + 1 : after_comma(at);
            put(&s, at, (size_t)(next - at));
            at = leave_out_arguments(&s, next);
        } else if (s.depth && closes_list(at)) {
            s.depth--;
            put(&s, at++, 1);
            at += at[0] == ' ' && at[1] == '>';
        } else {
            const char *end = strchr("({", *at) ? skip_group(at) : at + 1;
            end += strcspn(end, "<({,)>");
            if (s.depth)
                put_unqualified(&s, at, end);
            else
                put(&s, at, (size_t)(end - at));
            at = end;
        }
    }
    if (!s.has_dots && strpbrk(s.name, "<("))
        put(&s, " ...", 4);
    return s.length;
}

size_t cw_name_shorten(const char *name, const bool *keep, size_t width, char *out, size_t size) {
    shortener s = {.name = name ? name : "", .keep = keep};
    const size_t whole = strlen(s.name);
    size_t length = whole;
    if (whole > width) {
        for (size_t too_many = width / 2 + 1; s.quota + 1 < too_many;) {
            shortener trial = s;
            trial.quota = (s.quota + too_many) / 2;
            *(write_name(trial, width) <= width ? &s.quota : &too_many) = trial.quota;
        }
        length = write_name(s, whole);
    }
    s.out = out;
    s.size = out ? size : 0;
    if (length < whole)
        (void)write_name(s, whole);
    else
        put(&s, s.name, length = whole);
    if (s.size)
        out[length < size ? length : size - 1] = '\0';
    return length;
}

/* ---- Messages -------------------------------------------------------------------------------- */

static cw_short_name shorten_or_cut(const char *name, const bool *keep) {
    cw_short_name out;
    if (cw_name_shorten(name, keep, CW_SHORT_NAME, out.text, sizeof out.text) >= sizeof out.text)
        memcpy(out.text + sizeof out.text - sizeof "...", "...", sizeof "...");
    return out;
}

cw_short_name cw_shortened(const char *name) {
    return shorten_or_cut(name, NULL);
}

cw_short_name cw_shortened_beside(const char *name, const char *other) {
    size_t same = 0;
    while (name[same] && name[same] == other[same])
        same++;
    bool *keep = calloc(strlen(name) + 1, sizeof *keep);
    if (keep)
        keep[same] = true;
    const cw_short_name out = shorten_or_cut(name, keep);
    free(keep);
    return out;
}

/* The end of the name that starts with the word at `at`. If a bracket does not close, this gives
 * the end of the line. */
static const char *skip_name(const char *at, bool *is_closed) {
    for (*is_closed = true; *is_closed; at += *is_closed) {
        if (is_in_word(*at) || *at == ':')
            continue;
        if (!opens_list(at))
            break;
        do
            at = skip_argument(at + 1);
        while (*at == ',');
        *is_closed = closes_list(at);
    }
    return at;
}

/* A malformed name in quotes may seem to go on into the sentence around it. */
static bool needs_shortening(const char *name, size_t length) {
    return length > CW_SHORT_NAME && strcspn(name, "<(") < length && !memchr(name, '"', length) &&
           !memmem(name, strnlen(name, length + strlen(" ...")), "...", 3);
}

/* No name grows, so this works in place. */
static void shorten_names(char *text) {
    char *to = text;
    for (const char *at = text; *at;) {
        bool is_closed = false;
        const size_t length = is_in_word(*at) ? (size_t)(skip_name(at, &is_closed) - at) : 1;
        const bool is_long = is_closed && needs_shortening(at, length);
        memmove(to, at, length);
        at += length;
        if (!is_long) {
            to += length;
            continue;
        }
        const char after = to[length];
        to[length] = '\0';
        const cw_short_name name = cw_shortened(to);
        to[length] = after;
        to = mempcpy(to, name.text, strlen(name.text));
    }
    *to = '\0';
}

void cw_format_message(char *out, size_t size, const char *format, va_list args) {
    va_list again;
    va_copy(again, args);
    const int length = vsnprintf(out, size, format, args);
    char *whole = NULL;
    if (length >= 0 && (size_t)length >= size && vasprintf(&whole, format, again) >= 0) {
        shorten_names(whole);
        (void)snprintf(out, size, "%s", whole);
        free(whole);
    } else if (length > CW_SHORT_NAME) {
        shorten_names(out);
    }
    va_end(again);
}
