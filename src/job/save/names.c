/* The file's names share one space, while the user's may be missing, repeated, or not even text. */
#include "base/entry.h"
#include "job/save/saver.h"
#include "names/text.h"

#include <stdio.h>

/* It leaves room for a number at the end. */
enum { MAX_STEM = CW_MAX_NAME - 32 };

const char *cw_saver_join(cw_saver *saver, const char *first, const char *second) {
    char *out = cw_arena_alloc(&saver->program.arena, strlen(first) + strlen(second) + 1, 1);
    if (out)
        stpcpy(stpcpy(out, first), second);
    return out;
}

const char *cw_saver_quote(cw_saver *saver, const char *text, const char *quote,
                           const char *doubled) {
    if (!text || (!*quote && !strpbrk(text, doubled)))
        return text;
    char *out = cw_arena_alloc(&saver->program.arena, 2 * (strlen(text) + strlen(quote)) + 1, 1);
    if (!out)
        return NULL;
    char *end = stpcpy(out, quote);
    for (; *text; text++) {
        *end++ = *text;
        if (strchr(doubled, *text))
            *end++ = *text;
    }
    stpcpy(end, quote);
    return out;
}

bool cw_is_identifier(const char *text) {
    for (const char *at = text; *at; at++)
        if (!cw_is_word(*at) || *at == '$' || (unsigned char)*at >= 0x80)
            return false;
    return *text && !cw_is_digit(*text);
}

const char *cw_saver_clean_name(cw_saver *saver, const char *name) {
    char clean[2 * CW_MAX_NAME];
    cw_escape(clean, sizeof clean, name);
    if (strlen(clean) > CW_MAX_NAME)
        cw_escape(clean, MAX_STEM, name);
    return strcmp(clean, name) == 0 ? name : cw_arena_string(&saver->program.arena, clean);
}

/* Each name that is taken has the last number that was put after it. */
static cw_status take(cw_saver *saver, cw_map *taken, cw_saved *saved, const char *name) {
    saved->name = name;
    saved->spelling = cw_is_identifier(name) ? name : cw_saver_quote(saver, name, "'", "'");
    return saved->spelling ? cw_map_put(taken, name, strlen(name), 1) : CW_E_NO_MEMORY;
}

static cw_status take_wanted(cw_saver *saver, cw_map *taken, cw_saved *saved) {
    const char *name = cw_saver_clean_name(saver, saved->wanted);
    if (!name)
        return CW_E_NO_MEMORY;
    saved->wanted = name;
    return !*name || cw_map_get(taken, name, strlen(name), &(size_t){0})
               ? CW_OK
               : take(saver, taken, saved, name);
}

/* Gives it `stem`, or else the first of "stem_2", "stem_3" and so on that is free. */
static cw_status take_numbered(cw_saver *saver, cw_map *taken, cw_saved *saved, const char *stem) {
    size_t number;
    if (!cw_map_get(taken, stem, strlen(stem), &number))
        return take(saver, taken, saved, stem);
    char name[CW_MAX_NAME + 1];
    cw_escape(name, MAX_STEM, stem);
    char *end = name + strlen(name);
    do
        (void)snprintf(end, sizeof name - MAX_STEM, "_%zu", ++number);
    while (cw_map_get(taken, name, strlen(name), &(size_t){0}));
    CW_TRY(cw_map_put(taken, stem, strlen(stem), number));
    const char *copy = cw_arena_string(&saver->program.arena, name);
    return copy ? take(saver, taken, saved, copy) : CW_E_NO_MEMORY;
}

/* Every name that the user gave is placed before any is made up. */
static cw_status assign_names(cw_saver *saver, cw_map *taken) {
    /* The first is predefined, and a declaration would hide each of the others. */
    static const char *const reserved[] = {"sm_count", "null", "unset", "inf", "nan"};
    static const char *const defaults[CW_SAVED_KIND_COUNT] = {
        [CW_SAVED_MODULE] = "main",       [CW_SAVED_BUFFER] = "buffer",
        [CW_SAVED_SCRATCH] = "scratch",   [CW_SAVED_TEXTURE] = "texture",
        [CW_SAVED_ALLOCATION] = "memory", [CW_SAVED_EVENT] = "event"};
    for (size_t i = 0; i < CW_COUNT_OF(reserved); i++)
        CW_TRY(cw_map_put(taken, reserved[i], strlen(reserved[i]), 1));
    for (size_t kind = 0; kind < CW_SAVED_KIND_COUNT; kind++)
        for (size_t i = 0; i < saver->lists[kind].count; i++)
            CW_TRY(take_wanted(saver, taken, saver->lists[kind].items[i]));
    for (size_t kind = 0; kind < CW_SAVED_KIND_COUNT; kind++) {
        for (size_t i = 0; i < saver->lists[kind].count; i++) {
            cw_saved *saved = saver->lists[kind].items[i];
            if (!saved->name)
                CW_TRY(take_numbered(saver, taken, saved,
                                     *saved->wanted ? saved->wanted : defaults[kind]));
        }
    }
    return CW_OK;
}

cw_status cw_saver_assign_names(cw_saver *saver) {
    cw_map taken = {0};
    const cw_status status = assign_names(saver, &taken);
    cw_map_free(&taken);
    return status;
}

cw_status cw_saver_code_name(cw_saver *saver, const cw_module *module, const char *asked,
                             cw_name_kind kind, const char **out) {
    *out = asked;
    const char *at = strrchr(asked, '@');
    if (at && !strchr(at, '*')) {
        cw_name_result found;
        CW_TRY(cw_generation_find(cw_saver_find(saver, module)->generation, asked, kind, &found));
        const char *bare = cw_arena_text(&saver->program.arena, asked, (size_t)(at - asked));
        *out = bare ? cw_saver_join(saver, bare, cw_name_selector(found.chosen[0]).text) : NULL;
    }
    return *out ? cw_check_saved_text("the name", *out) : CW_E_NO_MEMORY;
}

cw_status cw_check_saved_text(const char *noun, const char *text) {
    char clean[CW_MESSAGE_SIZE];
    for (const char *at = text; *at; at++) {
        if ((unsigned char)*at < 0x80)
            continue;
        cw_escape(clean, sizeof clean, text);
        if (strncmp(clean, text, sizeof clean / 2) != 0)
            return cw_fail(CW_E_UNSUPPORTED,
                           "%s %s is not printable UTF-8, which a job file needs; rename it", noun,
                           text);
        break;
    }
    return CW_OK;
}
