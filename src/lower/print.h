/* Steps as text. */
#ifndef CW_LOWER_PRINT_H
#define CW_LOWER_PRINT_H

#include "lower/step.h"

#include <stdio.h>

/* Writes a line for each step, indented by the bodies that it is in:
 *
 *     4: node 3: kernel blur <<<(8,1,1), (128,1,1), 0>>> (local0+0x40, 0x7) after 1, 3
 *
 * The last number of a launch is its dynamic shared memory, and its arguments are given as 64-bit
 * words. Hold CW_LOCK_CODE. */
void cw_steps_print(const cw_step_list *list, const cw_program *program, FILE *out);

const char *cw_step_kind_name(const cw_step *step);

#endif
