#include "ptx/options.h"

#include "base/vec.h"
#include "ptx/lexer.h"

#include <stdio.h>

/* A value is one of the `words`, or a number up to `most`. An option with neither takes none. */
typedef struct option {
    const char *name;
    const char *long_name;
    const char *const *words;
    uint16_t most;
} option;

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define BOOLEAN WORDS("true", "false")
#define LOAD_CACHE WORDS("ca", "cg", "cs", "lu", "cv")
#define STORE_CACHE WORDS("wb", "cg", "cs", "wt")
#define REGISTERS WORDS("archmax", "archmin"), 4096

/* The options that shape the code. */
static const option table[] = {
    {"O", "opt-level", NULL, 4},
    {"Ofc", "Ofast-compile", WORDS("0", "min", "mid", "max"), 0},
    {"allow-expensive-optimizations", "", BOOLEAN, 0},
    {"annotate", "compiler-annotations", NULL, 0},
    {"device-stack-protector", "", BOOLEAN, 0},
    {"disable-optimizer-consts", "disable-optimizer-constants", NULL, 0},
    {"dlcm", "def-load-cache", LOAD_CACHE, 0},
    {"dscm", "def-store-cache", STORE_CACHE, 0},
    {"ewp", "extensible-whole-program", NULL, 0},
    {"flcm", "force-load-cache", LOAD_CACHE, 0},
    {"fmad", "", BOOLEAN, 0},
    {"fscm", "force-store-cache", STORE_CACHE, 0},
    {"func-maxrregcount", "device-function-maxrregcount", REGISTERS},
    {"g", "device-debug", NULL, 0},
    {"g-tmem-access-check", "g-tensor-memory-access-check", NULL, 0},
    {"gno-tmem-access-check", "gno-tensor-memory-access-check", NULL, 0},
    {"legacy-bar-warp-wide-behavior", "", NULL, 0},
    {"lineinfo", "generate-line-info", NULL, 0},
    {"make-errors-visible-at-exit", "", NULL, 0},
    {"maxntid", "", NULL, 4096},
    {"maxrregcount", "", REGISTERS},
    {"minnctapersm", "", NULL, 4096},
    {"no-bb-merge", "dont-merge-basicblocks", NULL, 0},
    {"opt-fp-atomics", "optimize-float-atomics", NULL, 0},
    {"override-directive-values", "", NULL, 0},
    {"pic", "position-independent-code", BOOLEAN, 0},
    {"preserve-relocs", "", NULL, 0},
    {"regUsageLevel", "register-usage-level", NULL, 10},
    {"ret-end", "return-at-end", NULL, 0},
    {"sp-bounds-check", "", NULL, 0},
    {"suppress-debug-info", "", NULL, 0},
    {"uumn", "", NULL, 0}, /* ptxas does not list it, but NVIDIA's libraries have it */
};

_Static_assert(CW_COUNT_OF(table) == CW_PTX_OPTION_COUNT, "one value for each row");

/* The options that are not needed. The driver chooses the target, its linker asks for relocatable
 * code, and every kernel that the reader lists must be compiled. */
static const char needless_flags[] =
    "c compile-only v verbose w disable-warnings Werror warning-as-error warn-spills "
    "warn-on-spills warn-lmem-usage warn-on-local-memory-usage warn-double-usage "
    "warn-on-double-precision-use suppress-stack-size-warning suppress-double-demote-warning "
    "suppress-sparse-mma-advisory-info suppress-async-bulk-multicast-advisory-warning";
static const char needless_settings[] = "arch gpu-name e entry m machine split-compile";

/* A stored value is one of these, or FIRST_NUMBER plus a number. */
enum { ABSENT, FIRST_WORD, FIRST_NUMBER = 16 };

static bool takes_value(const option *row) {
    return row->words || row->most;
}

/* ---- Reading ---- */

static cw_ptx_token split_off(cw_ptx_token *rest, size_t length) {
    const cw_ptx_token front = {.text = rest->text, .length = length};
    rest->text += length;
    rest->length -= length;
    return front;
}

static bool skip(cw_ptx_token *rest, const char *prefix) {
    return cw_ptx_token_starts_with(*rest, prefix) && split_off(rest, strlen(prefix)).length;
}

/* Spaces and control characters separate words. */
static cw_ptx_token take_word(cw_ptx_token *rest) {
    while (rest->length && (unsigned char)*rest->text <= ' ')
        (void)split_off(rest, 1);
    size_t length = 0;
    while (length < rest->length && (unsigned char)rest->text[length] > ' ')
        length++;
    return split_off(rest, length);
}

/* ptxas reads numbers as C does, so 040 is 32. Only -maxntid takes a list, and what it bounds is
 * the product. */
static uint16_t read_number(const option *row, cw_ptx_token text) {
    char copy[64];
    if (text.length >= sizeof copy)
        return ABSENT;
    char *at = memcpy(copy, text.text, text.length);
    copy[text.length] = '\0';
    uint64_t product = 1;
    do {
        if (*at < '0' || *at > '9')
            return ABSENT;
        const uint64_t number = strtoull(at, &at, 0);
        product *= number <= row->most ? number : row->most + 1U;
    } while (product <= row->most && *at == ',' && strcmp(row->name, "maxntid") == 0 && at++);
    return *at || product > row->most ? ABSENT : (uint16_t)(FIRST_NUMBER + product);
}

static uint16_t read_value(const option *row, cw_ptx_token text) {
    if (!takes_value(row))
        return text.length ? ABSENT : FIRST_WORD;
    for (uint16_t i = 0; row->words && row->words[i]; i++)
        if (cw_ptx_token_is(text, row->words[i]))
            return FIRST_WORD + i;
    return row->most ? read_number(row, text) : ABSENT;
}

/* A value follows '=', or is the next word, or follows a name of one letter, as in -O2. */
static bool read_option(cw_ptx_token word, cw_ptx_token *rest, cw_ptx_options *out) {
    if (!skip(&word, "--") && !skip(&word, "-"))
        return false;
    const char *equals = memchr(word.text, '=', word.length);
    const bool is_joined = word.length > 1 && word.text[1] >= '0' && word.text[1] <= '9';
    const cw_ptx_token name = split_off(&word, is_joined ? 1
                                               : equals  ? (size_t)(equals - word.text)
                                                         : word.length);
    if (!name.length)
        return false;
    const bool has_value = skip(&word, "=") || is_joined;
    for (size_t i = 0; i < CW_COUNT_OF(table); i++) {
        const option *row = &table[i];
        if (!cw_ptx_token_is(name, row->name) && !cw_ptx_token_is(name, row->long_name))
            continue;
        const uint16_t value =
            read_value(row, takes_value(row) && !has_value ? take_word(rest) : word);
        if (value)
            out->values[i] = value;
        return value;
    }
    if (!cw_ptx_token_among(name, needless_settings))
        return cw_ptx_token_among(name, needless_flags);
    return has_value || take_word(rest).length;
}

static void note_left_out(cw_ptx_token word, cw_ptx_options *out) {
    if (*out->left_out)
        return;
    for (size_t i = 0; i < word.length && i < sizeof out->left_out - 1; i++)
        out->left_out[i] = (char)((unsigned char)word.text[i] <= '~' ? word.text[i] : '?');
}

cw_ptx_options cw_ptx_options_read(const char *text, size_t length) {
    cw_ptx_options options = {0};
    if (length > CW_PTX_MAX_OPTIONS_LENGTH)
        return (cw_ptx_options){.left_out = "(a text that is too long to read)"};
    cw_ptx_token rest = {.text = length ? text : "", .length = length};
    for (cw_ptx_token word; (word = take_word(&rest)).length;)
        if (!read_option(word, &rest, &options))
            note_left_out(word, &options);
    return options;
}

/* ---- Asking and printing ---- */

bool cw_ptx_options_equal(const cw_ptx_options *a, const cw_ptx_options *b) {
    return a->debug == b->debug && memcmp(a->values, b->values, sizeof a->values) == 0;
}

bool cw_ptx_options_have(const cw_ptx_options *options, const char *setting) {
    const cw_ptx_options wanted = cw_ptx_options_read(setting, strlen(setting));
    for (size_t i = 0; i < CW_COUNT_OF(table); i++)
        if (wanted.values[i])
            return wanted.values[i] == options->values[i];
    return false;
}

cw_ptx_options_text cw_ptx_options_print(const cw_ptx_options *options) {
    cw_ptx_options_text out = {""};
    for (size_t i = 0, used = 0; i < CW_COUNT_OF(table); i++) {
        const option *row = &table[i];
        const int value = options->values[i];
        char *end = out.text + used;
        const size_t room = sizeof out.text - used;
        if (value >= FIRST_NUMBER)
            used += (size_t)snprintf(end, room, "-%s=%d ", row->name, value - FIRST_NUMBER);
        else if (value && row->words)
            used +=
                (size_t)snprintf(end, room, "-%s=%s ", row->name, row->words[value - FIRST_WORD]);
        else if (value)
            used += (size_t)snprintf(end, room, "-%s ", row->name);
    }
    return out;
}
