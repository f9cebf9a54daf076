/* The inputs that a user may set: the plugins' cw_u32 and cw_f32 ones. No GPU is needed. */
#ifndef EFFECTS_SETTINGS_H
#define EFFECTS_SETTINGS_H

#include "chain.h"

/* Prints each plugin, and its settings with their defaults. */
void settings_list(const chain *effects);

/* Turns "blur.radius" and "3" into what cw_exec_set takes, or reports why not. */
bool settings_parse(const chain *effects, const char *name, const char *text, cw_value *out_input,
                    cw_value *out_value);

/* Reads a size such as "640x360", or reports why not. */
bool settings_parse_size(const char *text, uint32_t *out_width, uint32_t *out_height);

#endif
