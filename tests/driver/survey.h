/* All that a user could find out about the stage, as text that holds no address. */
#ifndef CW_TESTS_DRIVER_SURVEY_H
#define CW_TESTS_DRIVER_SURVEY_H

#include <stdbool.h>

typedef struct survey {
    char text[16384];
} survey;

/* It launches the graph, so it changes the stage. A reload ahead of that shows what would be
 * carried over, but hides the state of the exec's build. */
void take_survey(bool reloads, survey *out);

#endif
