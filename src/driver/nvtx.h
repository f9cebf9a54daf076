/* Ranges for Nsight Systems and other tools that read NVTX, in the domain "cuwright". */
#ifndef CW_DRIVER_NVTX_H
#define CW_DRIVER_NVTX_H

#include <stdbool.h>

/* A range such as "launch solver", to the end of the enclosing block. `name` may be NULL. */
#define CW_NVTX_RANGE(verb, name) \
    __attribute__((cleanup(cw_nvtx_pop), unused)) const bool pushed_ = cw_nvtx_push(verb, name)

/* False if no tool is listening. */
bool cw_nvtx_push(const char *verb, const char *name);
void cw_nvtx_pop(const bool *pushed);

#endif
