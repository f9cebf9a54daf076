#include "job/text/place.h"

#include "names/distance.h"

cw_label cw_label_place(const cw_place *place) {
    cw_label text = {""};
    for (; place; place = place->parent)
        text = place->key
                   ? cw_label_format("%s%.200s%s", place->parent ? "." : "", place->key, text.text)
                   : cw_label_format("[%zu]%s", place->index, text.text);
    return text;
}

cw_status cw_at(const cw_place *place, cw_status status) {
    if (status != CW_OK && place)
        cw_error_prefix("%s", cw_label_place(place).text);
    return status;
}

void cw_nearest_try(cw_nearest *nearest, const char *word) {
    const size_t distance = cw_edit_distance(nearest->given, cw_text_of(word));
    if (!nearest->word || distance < nearest->distance) {
        nearest->word = word;
        nearest->distance = distance;
    }
}

void cw_nearest_try_all(cw_nearest *nearest, const char *const *words) {
    for (; *words; words++)
        cw_nearest_try(nearest, *words);
}

cw_label cw_label_nearest(const cw_nearest *nearest) {
    return nearest->word ? cw_label_format("; did you mean '%.200s'?", nearest->word)
                         : (cw_label){""};
}
