/* The JSON of a job file. */
#ifndef CW_JOB_JSON_H
#define CW_JOB_JSON_H

#include "job/text/place.h"

#include <jansson.h>

enum { CW_JOB_MAX_FILE_SIZE = 256 << 20 };

/* A failure names the line, the column, and the cause where that is a common one. */
cw_status cw_json_parse(const char *text, size_t size, json_t **out);

/* Fails, saying what `json` is instead, unless `is_right`. `wanted` is such as "a list". */
cw_status cw_json_require(const cw_place *place, const json_t *json, bool is_right,
                          const char *wanted);

/* It must be an object with no keys but "note" and these. Each list ends in NULL, and the second
 * may be NULL. */
cw_status cw_json_check_keys(const cw_place *place, json_t *object, const char *const *keys,
                             const char *const *more_keys);

/* The index in `words` of a string. */
cw_status cw_json_word(const cw_place *place, const json_t *json, const char *const *words,
                       uint32_t *out);

/* A word or a list of them, where word i stands for bit i. NULL gives 0. */
cw_status cw_json_flags(const cw_place *place, json_t *json, const char *const *words,
                        uint32_t *out);

/* A key whose value is null counts as left out. */
static inline json_t *cw_json_get(const json_t *object, const char *key) {
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

/* These take a lone item for a list of one, and NULL for an empty list. */
static inline size_t cw_json_count(const json_t *json) {
    return json_is_array(json) ? json_array_size(json) : json != NULL;
}

static inline json_t *cw_json_item(json_t *json, size_t index) {
    return json_is_array(json) ? json_array_get(json, index) : json;
}

#define CW_ITEM_OF(place, json, index) (json_is_array(json) ? CW_ITEM(place, index) : (place))

#endif
