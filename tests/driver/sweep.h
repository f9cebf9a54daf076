/* Makes one call again and again, each time on a fresh stage, and fails the next allocation or call
 * of the driver in it. Every time, the thread must keep its CUDA context, and releasing the stage
 * must leave nothing on the heap or in the driver. */
#ifndef CW_TESTS_DRIVER_SWEEP_H
#define CW_TESTS_DRIVER_SWEEP_H

#include "stage.h"

typedef struct scenario {
    void (*prepare)(void);
    cw_status (*call)(void);
} scenario;

/* The call must fail with CW_E_NO_MEMORY and the cause, and change nothing that a survey shows. Or
 * it must get over the failure, with its usual effect. A capture of the host's must be as it was,
 * or invalidated with a message that says so. */
void sweep_failures(scenario s);

/* After each of those failures, the call must succeed as if it had never failed. */
void sweep_retries(scenario s);

/* The failure is a device fault. The call must fail with CW_E_FAULT unless its work was done, and
 * then so must every call that touches the device. */
void sweep_faults(scenario s);

/* The retries are a program of their own, so that they can be run apart from the rest. */
#ifdef RETRIES
#define SWEEPS(name)                    \
    Test(retries, name) {               \
        sweep_retries(scenario_##name); \
    }
#else
#define SWEEPS(name)                     \
    Test(failures, name) {               \
        sweep_failures(scenario_##name); \
    }                                    \
    Test(faults, name) {                 \
        sweep_faults(scenario_##name);   \
    }
#endif

/* Defines a test of each kind. `preparation` is an expression, and the rest is the call. */
#define SCENARIO(name, preparation, ...)   \
    static void prepare_##name(void) {     \
        preparation;                       \
    }                                      \
    static cw_status call_##name(void) {   \
        return __VA_ARGS__;                \
    }                                      \
    static const scenario scenario_##name; \
    SWEEPS(name)                           \
    static const scenario scenario_##name = {prepare_##name, call_##name}

#endif
