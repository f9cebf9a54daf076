#include "names/demangle.h"

#include "base/error.h"
#include "base/vec.h"
#include "names/itanium.h"
#include "names/rust.h"

/* ---- Module ids ------------------------------------------------------------------------------ */

enum { SUFFIX_WORD = sizeof "__static__" - 1 };

static const char *read_length(const char *at, size_t *out) {
    for (*out = 0; cw_is_digit(*at) && *out < CW_MAX_MANGLED; at++)
        *out = *out * 10 + (size_t)(*at - '0');
    return at;
}

static cw_text id_in_prefix(const char *symbol) {
    static const char prefix[] = "__nv_static_";
    if (!cw_starts_with(symbol, prefix))
        return (cw_text){"", 0};
    size_t length;
    const char *at = read_length(symbol + sizeof prefix - 1, &length);
    if (*at++ != '_' || strnlen(at, length + 2) < length + 2 || at[length] != '_')
        return (cw_text){"", 0};
    return (cw_text){at, length};
}

const char *cw_skip_static_prefix(const char *symbol) {
    const cw_text id = id_in_prefix(symbol);
    return id.length ? id.start + id.length + 1 : symbol;
}

/* The id is one hash in hexadecimal, or two with a `_` between. */
static cw_text id_in_suffix(const char *symbol) {
    enum { SHORTEST = 8, LONGEST = 32 };
    const size_t size = cw_starts_with(symbol, "_Z") ? strlen(symbol) : 0;
    for (size_t length = SHORTEST; length <= LONGEST && length + SUFFIX_WORD < size; length++) {
        const char *id = symbol + size - length;
        if (id[strspn(id, "0123456789abcdef_")])
            break;
        if (cw_starts_with(id - SUFFIX_WORD, "__static__") ||
            cw_starts_with(id - SUFFIX_WORD, "__intern__"))
            return (cw_text){id, length};
    }
    return (cw_text){"", 0};
}

const char *cw_find_static_suffix(const char *symbol) {
    const cw_text id = id_in_suffix(symbol);
    return id.length ? id.start - SUFFIX_WORD : symbol + strlen(symbol);
}

/* Reads the id from a mangled namespace, "<n><word><id>", where n counts the characters after
 * it. */
static cw_text id_in_scope(const char *symbol, const char *word) {
    const char *scope = cw_starts_with(symbol, "_Z") ? strstr(symbol, word) : NULL;
    if (!scope)
        return (cw_text){"", 0};
    const char *digits = scope;
    while (cw_is_digit(digits[-1]))
        digits--;
    size_t length;
    if (read_length(digits, &length) != scope || length < strlen(word) ||
        strnlen(scope, length) < length)
        return (cw_text){"", 0};
    return (cw_text){scope + strlen(word), length - strlen(word)};
}

cw_text cw_module_id_of(const char *symbol) {
    cw_text id = id_in_prefix(symbol);
    if (!id.length)
        id = id_in_suffix(symbol);
    return id.length ? id : id_in_scope(symbol, "_INTERNAL");
}

/* Whether a mangled symbol has the L that marks a `static`. In clang's whole-program code this is
 * the only evidence, because such symbols are visible there. */
static bool is_marked_static(const char *symbol) {
    if (!cw_starts_with(symbol, "_ZN"))
        return cw_starts_with(symbol, "_ZL");
    const char *at = symbol + strlen("_ZN");
    while (cw_is_digit(*at)) { /* a namespace */
        size_t length;
        at = read_length(at, &length);
        at += strnlen(at, length);
    }
    return *at == 'L';
}

cw_text cw_module_id_file(cw_text id) {
    enum { HASH = sizeof "_0f6189d8_" - 1 };
    if (id.length <= HASH || id.start[HASH - 1] != '_')
        return (cw_text){"", 0};
    size_t length;
    const char *at = read_length(id.start + HASH, &length);
    if (*at != '_' || (size_t)(at - id.start) + 1 + length > id.length)
        return (cw_text){"", 0};
    return (cw_text){at + 1, length};
}

bool cw_module_id_is_of(cw_text id, const char *file) {
    const cw_text name = cw_module_id_file(id);
    if (name.length != strlen(file) || strchr(file, '/'))
        return false;
    for (size_t i = 0; i < name.length; i++) {
        const bool kept = cw_is_word(file[i]) && file[i] != '$' && (unsigned char)file[i] < 0x80;
        if (name.start[i] != (kept ? file[i] : '_'))
            return false;
    }
    return true;
}

/* ---- Names ----------------------------------------------------------------------------------- */

/* A list of symbols may cost this many times its own length, and a fixed amount more. */
enum { MAX_GROWTH = 32, SPARE_MIB = 8 };

/* The end of the decoration that starts at `at`, or `at`. */
static const char *skip_decoration(const char *at, cw_spelling *out) {
    /* As c++filt, cu++filt and GCC spell it. */
    static const char *const anonymous[] = {
        "(anonymous namespace)::", "<unnamed>::", "{anonymous}::"};
    for (size_t i = 0; i < CW_COUNT_OF(anonymous); i++) {
        if (cw_starts_with(at, anonymous[i])) {
            out->anonymous = out->internal = true;
            return at + strlen(anonymous[i]);
        }
    }
    if (cw_starts_with(at, "_INTERNAL") && cw_starts_with(cw_skip_word(at), "::")) {
        out->internal = true;
        return cw_skip_word(at) + 2;
    }
    if (cw_starts_with(at, "[abi:") && *cw_skip_word(at + 5) == ']')
        return cw_skip_word(at + 5) + 1;
    return at;
}

void cw_undecorate(char *text, cw_spelling *out) {
    /* Most names have none, and these searches are far quicker than the walk below. */
    if (!strstr(text, "anonymous") && !strstr(text, "<unnamed>") && !strstr(text, "_INTERNAL") &&
        !strstr(text, "[abi:"))
        return;
    char *to = text;
    for (const char *at = text; *at;) {
        const char *end = skip_decoration(at, out);
        if (end != at) {
            at = end;
            continue;
        }
        do /* a whole identifier, so that my_INTERNAL::x keeps its scope */
            *to++ = *at++;
        while (cw_is_word(to[-1]) && cw_is_word(*at));
    }
    *to = '\0';
}

/* Whether `at` is a comma that would have no item before it if it were moved to `to`. */
static bool is_stray_comma(const char *text, const char *to, const char *at) {
    return at[0] == ',' && at[1] == ' ' && to > text &&
           (to[-1] == '(' || to[-1] == '<' || to[-1] == ' ');
}

/* An empty pack leaves its comma behind: "k<, int>(int, , float)". */
static void drop_stray_commas(char *text) {
    char *to = strchrnul(text, ',');
    while (*to && !is_stray_comma(text, to, to))
        to = strchrnul(to + 1, ',');
    for (const char *at = to; *at;) {
        if (is_stray_comma(text, to, at))
            at += 2;
        else
            *to++ = *at++;
    }
    *to = '\0';
}

/* The length of a function's signature without its parameter list. */
static size_t name_length(const char *signature, size_t length) {
    size_t depth = 0;
    for (size_t i = length; i-- > 1;) {
        depth += signature[i] == ')';
        if (depth == 0)
            break;
        if (signature[i] == '(' && --depth == 0)
            return i;
    }
    return length;
}

static cw_status store_spelling(char *text, bool is_function, cw_arena *arena, cw_spelling *out) {
    cw_undecorate(text, out);
    drop_stray_commas(text);
    const size_t length = strlen(text);
    if (length == 0)
        return CW_OK;
    const char *signature = cw_arena_text(arena, text, length);
    const char *name =
        is_function ? cw_arena_text(arena, text, name_length(text, length)) : signature;
    if (!signature || !name)
        return CW_E_NO_MEMORY;
    out->name = name;
    out->signature = signature;
    return CW_OK;
}

/* If the symbol is Rust's, this replaces the names that it has as C++. */
static cw_status respell_as_rust(const char *mangled, cw_arena *arena, cw_spelling *out,
                                 uint64_t *cost) {
    cw_demangled demangled;
    cw_status status = cw_rust_demangle(mangled, &demangled);
    if (status == CW_OK && demangled.text.count > 0) {
        out->with_hash = out->signature;
        out->name = out->signature = cw_arena_string(arena, demangled.text.items);
        status = out->name ? CW_OK : CW_E_NO_MEMORY;
    }
    cw_vec_free(&demangled.text);
    *cost += demangled.cost;
    return status;
}

cw_status cw_demangle_next(const char *symbol, cw_demangle_cost *so_far, cw_arena *arena,
                           cw_spelling *out) {
    const char *bare = cw_skip_static_prefix(symbol);
    const char *own = cw_starts_with(bare, "_Z") ? symbol : bare;
    const char *suffix = cw_find_static_suffix(bare);
    *out = (cw_spelling){.name = own,
                         .signature = own,
                         .internal = bare != symbol || *suffix || is_marked_static(bare)};
    const char *mangled = *suffix ? cw_arena_text(arena, bare, (size_t)(suffix - bare)) : bare;
    if (!mangled)
        return CW_E_NO_MEMORY;

    cw_demangled demangled;
    cw_status status = cw_itanium_demangle(mangled, &demangled);
    if (status == CW_OK && demangled.text.count > 0)
        status = store_spelling(demangled.text.items, demangled.is_function, arena, out);
    cw_vec_free(&demangled.text);
    CW_TRY(status);
    CW_TRY(respell_as_rust(mangled, arena, out, &so_far->cost));

    so_far->symbols += strlen(symbol);
    so_far->cost += demangled.cost;
    if (so_far->cost > MAX_GROWTH * so_far->symbols + (SPARE_MIB << 20))
        return cw_fail(CW_E_LIMIT,
                       "symbols such as %.60s... expand past the limit when demangled: %d times "
                       "their length, and %d MiB more",
                       symbol, MAX_GROWTH, SPARE_MIB);
    return CW_OK;
}

cw_status cw_demangle(const char *symbol, cw_arena *arena, cw_spelling *out) {
    return cw_demangle_next(symbol, &(cw_demangle_cost){0}, arena, out);
}

/* ---- Parameter types ------------------------------------------------------------------------- */

/* These are read from the signature, in which the demangler has already substituted template
 * arguments and packs. */

/* The first of `stops` that is outside every bracket, or NULL. */
static const char *find_outside_brackets(const char *text, const char *stops) {
    size_t parens = 0;
    size_t angles = 0;
    for (const char *at = text; *at; at++) {
        if (parens == 0 && angles == 0 && strchr(stops, *at))
            return at;
        if (*at == '(' || *at == '{') {
            parens++;
        } else if (*at == ')' || *at == '}') {
            if (parens-- == 0)
                return NULL;
        } else if (parens == 0 && *at == '<' && at > text && cw_is_word(at[-1])) {
            angles++; /* as an operator, it follows a parenthesis */
        } else if (parens == 0 && *at == '>' && angles-- == 0) {
            return NULL;
        }
    }
    return NULL;
}

static cw_text unqualified(cw_text type) {
    static const char *const qualifiers[] = {" restrict", " volatile", " const"};
    for (size_t i = 0; i < CW_COUNT_OF(qualifiers); i++) {
        const size_t length = strlen(qualifiers[i]);
        if (type.length > length &&
            memcmp(type.start + type.length - length, qualifiers[i], length) == 0)
            type.length -= length;
    }
    return type;
}

static cw_type_class classify(const char *spelling) {
    static const char *const integers[] = {"bool",        "char",
                                           "signed char", "unsigned char",
                                           "short",       "unsigned short",
                                           "int",         "unsigned int",
                                           "long",        "unsigned long",
                                           "long long",   "unsigned long long",
                                           "__int128",    "unsigned __int128",
                                           "wchar_t",     "char8_t",
                                           "char16_t",    "char32_t"};
    const cw_text type = unqualified(cw_text_of(spelling));

    for (size_t i = 0; i < CW_COUNT_OF(integers); i++)
        if (cw_text_is(type, integers[i]))
            return CW_TYPE_INTEGER;
    /* Narrower floats are passed as their bits, so they stay unknown. */
    if (cw_text_is(type, "float") || cw_text_is(type, "double"))
        return CW_TYPE_FLOAT;
    if (type.length == 0 || strstr(spelling, "::*")) /* a pointer to a member is not an address */
        return CW_TYPE_UNKNOWN;
    if (strchr("*&", type.start[type.length - 1]))
        return CW_TYPE_POINTER;

    /* "void (*)(int)" and "float (&) [4]", but not "decltype (*p)". */
    const char *paren = find_outside_brackets(spelling, "(");
    if (paren && (paren[1] == '*' || paren[1] == '&') && !cw_starts_with(spelling, "decltype"))
        return CW_TYPE_POINTER;
    return CW_TYPE_UNKNOWN;
}

/* Whether `list`, which follows the opening parenthesis, has `count` types and then ends. */
static bool has_count(const char *list, size_t count) {
    for (size_t found = 1;; found++) {
        const char *end = find_outside_brackets(list, ",)");
        if (!end || end == list || (*end == ',' && end[1] != ' '))
            return false;
        if (*end == ')')
            return found == count && end[1] == '\0';
        list = end + 2;
    }
}

cw_status cw_demangle_params(const char *symbol, cw_arena *arena, cw_param_type *types,
                             size_t count) {
    for (size_t i = 0; i < count; i++)
        types[i] = (cw_param_type){CW_TYPE_UNKNOWN, NULL};

    cw_spelling spelling;
    CW_TRY(cw_demangle(symbol, arena, &spelling));
    const char *list = spelling.signature + strlen(spelling.name);
    if (*list++ != '(' || !has_count(list, count))
        return CW_OK;

    for (size_t i = 0; i < count; i++) {
        const char *end = find_outside_brackets(list, ",)");
        const char *type = cw_arena_text(arena, list, (size_t)(end - list));
        if (!type)
            return CW_E_NO_MEMORY;
        types[i] = (cw_param_type){classify(type), type};
        list = end + 2;
    }
    return CW_OK;
}
