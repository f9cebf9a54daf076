#include "job/text/json.h"

/* Jansson stops just past the token that it cannot take. */
static const char *find_cause(const char *text, size_t size, const json_error_t *error) {
    const size_t end = (size_t)error->position < size ? (size_t)error->position : size;
    const char last = (char)(end ? text[end - 1] : '\0');
    size_t before = end ? end - 1 : 0;
    while (before && cw_is_space(text[before - 1]))
        before--;
    switch (json_error_code(error)) {
    case json_error_invalid_utf8:
        return "the file is not UTF-8; save it as that";
    case json_error_premature_end_of_input:
        return before || (last && !cw_is_space(last)) ? "the file ends too soon"
                                                      : "the file is empty";
    case json_error_invalid_syntax:
    case json_error_end_of_input_expected:
        break;
    default:
        return NULL;
    }
    if (strstr(error->text, "escape"))
        return "write a backslash in a string as two backslashes, and use forward slashes in paths";
    if (last == '/' || last == '#')
        return "JSON has no comments; give any object a \"note\" instead";
    if ((last == '}' || last == ']') && before && text[before - 1] == ',')
        return "JSON allows no trailing comma";
    if (last == '\'' || (end >= 3 && (memcmp(text + end - 3, "\xe2\x80\x9c", 3) == 0 ||
                                      memcmp(text + end - 3, "\xe2\x80\x9d", 3) == 0)))
        return "a JSON string is in plain double quotes";
    return end >= 2 && memcmp(text + end - 2, "\xc2\xa0", 2) == 0 ? "this is a no-break space"
                                                                  : NULL;
}

cw_status cw_json_parse(const char *text, size_t size, json_t **out) {
    if (size >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0))
        return cw_fail(CW_E_BAD_JOB, "the file is UTF-16; save it as UTF-8");
    if (size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0) {
        text += 3;
        size -= 3;
    }
    json_error_t error;
    *out = json_loadb(text, size, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &error);
    if (*out)
        return CW_OK;
    /* Jansson gives no message for most allocations that fail. */
    if (!*error.text || json_error_code(&error) == json_error_out_of_memory)
        return cw_fail_memory();
    const char *cause = find_cause(text, size, &error);
    return cw_fail(json_error_code(&error) == json_error_stack_overflow ? CW_E_LIMIT : CW_E_BAD_JOB,
                   "line %d, column %d: %s", error.line, error.column, cause ? cause : error.text);
}

cw_status cw_json_require(const cw_place *place, const json_t *json, bool is_right,
                          const char *wanted) {
    static const char *const nouns[] = {
        [JSON_OBJECT] = "an object", [JSON_ARRAY] = "a list",  [JSON_STRING] = "a string",
        [JSON_INTEGER] = "a number", [JSON_REAL] = "a number", [JSON_TRUE] = "true",
        [JSON_FALSE] = "false",      [JSON_NULL] = "null"};
    if (is_right)
        return CW_OK;
    return json ? cw_fail_at(place, "this is %s, and it must be %s", nouns[json_typeof(json)],
                             wanted)
                : cw_fail_at(place, "this is missing, and it must be %s", wanted);
}

static bool find_word(const char *word, const char *const *words, uint32_t *out) {
    for (*out = 0; words && words[*out]; ++*out)
        if (strcmp(word, words[*out]) == 0)
            return true;
    return false;
}

cw_status cw_json_check_keys(const cw_place *place, json_t *object, const char *const *keys,
                             const char *const *more_keys) {
    CW_TRY(cw_json_require(place, object, json_is_object(object), "an object"));
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *key = json_object_iter_key(at);
        uint32_t index;
        if (find_word(key, keys, &index) || find_word(key, more_keys, &index) ||
            strcmp(key, "note") == 0)
            continue;
        cw_nearest nearest = {.given = cw_text_of(key)};
        cw_nearest_try_all(&nearest, keys);
        if (more_keys)
            cw_nearest_try_all(&nearest, more_keys);
        cw_nearest_try(&nearest, "note");
        return cw_fail_at(place, "there is no key '%s' here%s", key,
                          cw_label_nearest(&nearest).text);
    }
    return CW_OK;
}

cw_status cw_json_word(const cw_place *place, const json_t *json, const char *const *words,
                       uint32_t *out) {
    CW_TRY(cw_json_require(place, json, json_is_string(json), "a word"));
    if (find_word(json_string_value(json), words, out))
        return CW_OK;
    cw_nearest nearest = {.given = cw_text_of(json_string_value(json))};
    cw_nearest_try_all(&nearest, words);
    return cw_fail_at(place, "there is no word '%s' here%s", json_string_value(json),
                      cw_label_nearest(&nearest).text);
}

cw_status cw_json_flags(const cw_place *place, json_t *json, const char *const *words,
                        uint32_t *out) {
    *out = 0;
    for (size_t i = 0; i < cw_json_count(json); i++) {
        uint32_t bit;
        CW_TRY(cw_json_word(CW_ITEM_OF(place, json, i), cw_json_item(json, i), words, &bit));
        *out |= 1U << bit;
    }
    return CW_OK;
}
