// For bench/captured.c: the step of steps.cu, with all but its salt in a constant.
#include "step_settings.h"

__constant__ step_settings settings;

extern "C" __global__ void step(unsigned salt) {
    unsigned x = settings.lane[threadIdx.x];
    for (unsigned i = 0; i < settings.rounds; i++)
        x = x * settings.factor + salt;
    settings.lane[threadIdx.x] = x;
}
