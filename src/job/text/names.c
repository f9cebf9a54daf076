#include "job/text/names.h"

#include "base/entry.h"

static const char *noun_of(cw_job_kind kind) {
    static const char *const nouns[] = {"a param",        "a module",  "a buffer",      "an input",
                                        "scratch memory", "a texture", "an allocation", "an event"};
    return nouns[__builtin_ctz(kind)];
}

cw_job_name *cw_job_look_up(const cw_job_names *names, cw_text name) {
    size_t index;
    return cw_map_get(&names->indices, name.start, name.length, &index) ? names->list.items[index]
                                                                        : NULL;
}

cw_status cw_job_declare(cw_job_names *names, const char *name, cw_job_kind kind,
                         cw_job_name **out) {
    const cw_job_name *earlier = cw_job_look_up(names, cw_text_of(name));
    if (earlier)
        return cw_fail(CW_E_BAD_JOB, "'%s' is already the name of %s", name,
                       noun_of(earlier->kind));
    if (!*name)
        return cw_fail(CW_E_BAD_JOB, "a name cannot be empty");
    CW_TRY(cw_check_name(name));
    cw_job_name *added = cw_arena_alloc(&names->arena, 1, sizeof *added);
    if (!added || !(added->name = cw_arena_string(&names->arena, name)))
        return CW_E_NO_MEMORY;
    added->kind = kind;
    CW_TRY(cw_vec_push(&names->list, added));
    *out = added;
    return cw_map_put(&names->indices, added->name, strlen(name), names->list.count - 1);
}

cw_status cw_job_find(const cw_job_names *names, cw_text name, unsigned kinds, const char *noun,
                      const char *const *others, cw_job_name **out) {
    cw_job_name *found = cw_job_look_up(names, name);
    if (found && found->kind & kinds) {
        *out = found;
        return CW_OK;
    }
    if (found)
        return cw_fail(CW_E_NOT_FOUND, "'%s' is %s, and %s is needed here", found->name,
                       noun_of(found->kind), noun);
    cw_nearest nearest = {.given = name};
    for (size_t i = 0; i < names->list.count; i++)
        if (names->list.items[i]->kind & kinds)
            cw_nearest_try(&nearest, names->list.items[i]->name);
    if (others)
        cw_nearest_try_all(&nearest, others);
    return cw_fail(CW_E_NOT_FOUND, "'%.*s' is not the name of %s%s", (int)name.length, name.start,
                   noun, cw_label_nearest(&nearest).text);
}

void cw_job_names_free(cw_job_names *names) {
    for (size_t i = 0; i < names->list.count; i++)
        cw_release(names->list.items[i]->object);
    cw_vec_free(&names->list);
    cw_map_free(&names->indices);
    cw_arena_free(&names->arena);
}
