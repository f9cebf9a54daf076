#include "names/demangle.h"

#include "base/error.h"
#include "names/itanium.h"
#include "names/module_id.h"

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

/* Whether the comma at `at` would follow no item, if it were put at `to`. */
static bool is_stray(const char *text, const char *to, const char *at) {
    return at[0] == ',' && at[1] == ' ' && to > text &&
           (to[-1] == '(' || to[-1] == '<' || to[-1] == ' ');
}

/* An empty pack leaves its comma behind: "k<, int>(int, , float)". */
static void drop_stray_commas(char *text) {
    char *to = strchrnul(text, ',');
    while (*to && !is_stray(text, to, to))
        to = strchrnul(to + 1, ',');
    for (const char *at = to; *at;) {
        if (is_stray(text, to, at))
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

static cw_status keep(char *text, bool is_function, cw_arena *arena, cw_spelling *out) {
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

cw_status cw_demangle_next(const char *symbol, cw_expansion *so_far, cw_arena *arena,
                           cw_spelling *out) {
    const char *bare = cw_skip_static_prefix(symbol);
    const char *own = cw_starts_with(bare, "_Z") ? symbol : bare;
    const char *suffix = cw_find_static_suffix(bare);
    *out = (cw_spelling){.name = own,
                         .signature = own,
                         .internal = bare != symbol || *suffix || cw_is_marked_static(bare)};
    const char *mangled = *suffix ? cw_arena_text(arena, bare, (size_t)(suffix - bare)) : bare;
    if (!mangled)
        return CW_E_NO_MEMORY;

    cw_demangled demangled;
    cw_status status = cw_itanium_demangle(mangled, &demangled);
    if (status == CW_OK && demangled.text.count > 0)
        status = keep(demangled.text.items, demangled.is_function, arena, out);
    cw_vec_free(&demangled.text);
    CW_TRY(status);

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
    return cw_demangle_next(symbol, &(cw_expansion){0}, arena, out);
}
