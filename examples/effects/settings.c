#include "settings.h"

#include "picture.h"

#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* False past the last input. */
static bool get_input(const chain *effects, size_t index, cw_input_info *out) {
    *out = (cw_input_info){.struct_size = sizeof *out};
    return cw_graph_get_input(effects->graph, index, out) == CW_OK;
}

/* The host's own inputs have no plugin's name in front. */
static bool is_setting(const cw_input_info *input) {
    return strchr(input->name, '.') &&
           (input->initial.kind == CW_VALUE_U32 || input->initial.kind == CW_VALUE_F32);
}

void settings_list(const chain *effects) {
    for (size_t i = 0; i < effects->plugin_count; i++) {
        const plugin *owner = &effects->plugins[i];
        const size_t length = strlen(owner->name);
        printf("%s: %s\n", owner->name, owner->summary);
        cw_input_info input;
        for (size_t j = 0; get_input(effects, j, &input); j++) {
            if (!is_setting(&input) || strncmp(input.name, owner->name, length) != 0 ||
                input.name[length] != '.')
                continue;
            if (input.initial.kind == CW_VALUE_U32)
                printf("  %s=%u\n", input.name, input.initial.as.u32);
            else
                printf("  %s=%.2f\n", input.name, input.initial.as.f32);
        }
    }
}

static bool parse_value(const cw_input_info *input, const char *text, cw_value *out) {
    const bool is_whole = input->initial.kind == CW_VALUE_U32;
    char *end;
    bool fits;
    if (is_whole) {
        const long long number = strtoll(text, &end, 10);
        fits = number >= 0 && number <= UINT32_MAX;
        *out = cw_u32((uint32_t)number);
    } else {
        const float number = strtof(text, &end);
        fits = isfinite(number);
        *out = cw_f32(number);
    }
    if (fits && end != text && !*end)
        return true;
    warnx("%s takes %s, not '%s'", input->name, is_whole ? "a whole number from 0 up" : "a number",
          text);
    return false;
}

bool settings_parse(const chain *effects, const char *name, const char *text, cw_value *out_input,
                    cw_value *out_value) {
    cw_input_info input;
    for (size_t i = 0; get_input(effects, i, &input); i++) {
        if (is_setting(&input) && strcmp(input.name, name) == 0) {
            *out_input = input.input;
            return parse_value(&input, text, out_value);
        }
    }
    warnx("there is no setting '%s'; --list shows them", name);
    return false;
}

bool settings_parse_size(const char *text, uint32_t *out_width, uint32_t *out_height) {
    char *end;
    const long width = strtol(text, &end, 10);
    const long height = *end == 'x' ? strtol(end + 1, &end, 10) : 0;
    if (*end || width < 1 || width > LONGEST_SIDE || height < 1 || height > LONGEST_SIDE) {
        warnx("size takes WIDTHxHEIGHT, each from 1 to %d, not '%s'", LONGEST_SIDE, text);
        return false;
    }
    *out_width = (uint32_t)width;
    *out_height = (uint32_t)height;
    return true;
}
