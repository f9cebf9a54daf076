/* Between host.c and plugin.c, which has a copy of cuwright inside it. */
#ifndef CW_TESTS_PACKAGING_PLUGIN_H
#define CW_TESTS_PACKAGING_PLUGIN_H

#include <stdbool.h>

typedef struct plugin_api {
    bool (*start)(void); /* loads fill.fatbin and instantiates a graph */
    /* Launches it, and gives what the constant then holds and what the kernel wrote. */
    bool (*run)(double level, double *constant, double *result);
    bool (*find)(const char *symbol);
    const char *(*last_error)(void); /* cw_last_error, as the plugin was bound to it */
    bool (*stop)(void);
} plugin_api;

#endif
