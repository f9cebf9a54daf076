#include "sweep.h"

#include "cli.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

size_t cw_cli_length_until(const char *text, char stop) {
    size_t length = 0;
    bool quoted = false;
    for (size_t depth = 0; text[length] && (text[length] != stop || depth || quoted); length++) {
        if (text[length] == '\'')
            quoted = !quoted;
        else if (!quoted && strchr("([{", text[length]))
            depth++;
        else if (!quoted && depth && strchr(")]}", text[length]))
            depth--;
    }
    return length;
}

static char *copy_trimmed(const char *text, size_t length) {
    for (; length && isspace((unsigned char)*text); length--)
        text++;
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    return memcpy(cw_cli_alloc(length + 1, 1), text, length);
}

static void free_axis(cw_cli_axis *axis) {
    for (size_t i = 0; i < axis->count; i++)
        free(axis->values[i]);
    free((void *)axis->values);
    free(axis->name);
}

/* `list` points to the '=' before the values. */
static char *read_values(cw_cli_axis *axis, const char *list) {
    size_t count = 0;
    for (const char *at = list; *at; at += 1 + cw_cli_length_until(at + 1, ','))
        count++;
    if (count > CW_CLI_MOST_POINTS)
        return cw_cli_format("%s has %zu values, and a sweep can have at most %d points",
                             axis->name, count, CW_CLI_MOST_POINTS);
    axis->values = cw_cli_alloc(count, sizeof *axis->values);
    while (*list) {
        const size_t length = cw_cli_length_until(++list, ',');
        axis->values[axis->count++] = copy_trimmed(list, length);
        if (!*axis->values[axis->count - 1])
            return cw_cli_format("value %zu of %s is empty", axis->count, axis->name);
        list += length;
    }
    return NULL;
}

const cw_cli_axis *cw_cli_sweep_find(const cw_cli_sweep *sweep, const char *name) {
    for (size_t i = 0; i < sweep->axis_count; i++)
        if (strcmp(sweep->axes[i].name, name) == 0)
            return &sweep->axes[i];
    return NULL;
}

char *cw_cli_sweep_add(cw_cli_sweep *sweep, const char *setting, bool from_job) {
    const size_t length = cw_cli_length_until(setting, '=');
    cw_cli_axis axis = {.name = copy_trimmed(setting, length)};
    const cw_cli_axis *old = cw_cli_sweep_find(sweep, axis.name);
    char *problem = NULL;
    if (!setting[length] || !*axis.name)
        problem = cw_cli_format("write NAME=VALUE or NAME=VALUE,VALUE, not %s", setting);
    else if (!old && sweep->axis_count == CW_CLI_MOST_AXES)
        problem = cw_cli_format("at most %d names can be set", CW_CLI_MOST_AXES);
    else
        problem = read_values(&axis, setting + length);
    if (problem) {
        free_axis(&axis);
        return problem;
    }
    axis.names_points = from_job || axis.count > 1 || (old && old->names_points);
    cw_cli_axis *slot = &sweep->axes[old ? (size_t)(old - sweep->axes) : sweep->axis_count++];
    free_axis(slot);
    *slot = axis;
    return NULL;
}

size_t cw_cli_sweep_size(const cw_cli_sweep *sweep) {
    size_t size = 1;
    for (size_t i = 0; i < sweep->axis_count && size <= CW_CLI_MOST_POINTS; i++)
        size *= sweep->axes[i].count;
    return size > CW_CLI_MOST_POINTS ? CW_CLI_MOST_POINTS + 1 : size;
}

const char *cw_cli_sweep_value(const cw_cli_sweep *sweep, size_t point, size_t axis) {
    for (size_t i = sweep->axis_count - 1; i > axis; i--)
        point /= sweep->axes[i].count;
    return sweep->axes[axis].values[point % sweep->axes[axis].count];
}

char *cw_cli_sweep_label(const cw_cli_sweep *sweep, size_t point, const char *lead,
                         const char *equals) {
    char *label = cw_cli_alloc(1, 1);
    for (size_t i = 0; i < sweep->axis_count; i++)
        if (sweep->axes[i].names_points)
            cw_cli_append(&label, "%s%s%s%s", lead, sweep->axes[i].name, equals,
                          cw_cli_sweep_value(sweep, point, i));
    return label;
}

void cw_cli_sweep_free(cw_cli_sweep *sweep) {
    for (size_t i = 0; i < sweep->axis_count; i++)
        free_axis(&sweep->axes[i]);
    memset(sweep, 0, sizeof *sweep);
}
