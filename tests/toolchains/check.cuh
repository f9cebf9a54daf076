// A call that fails ends the program, with the reason.
#pragma once

#include <cuwright.h>

#include <cstdio>
#include <cstdlib>

#define CHECK(call) check(call, #call)

inline void fail(const char *what, const char *why) {
    std::fprintf(stderr, "%s: %s\n", what, why);
    std::exit(1);
}

inline void check(cw_status status, const char *call) {
    if (status != CW_OK)
        fail(call, cw_last_error());
}

inline void check(cudaError_t error, const char *call) {
    if (error != cudaSuccess)
        fail(call, cudaGetErrorString(error));
}

// It prints and counts its warnings.
inline cw_context *make_strict_context(int *warnings, uint32_t plan_for_sm = 0) {
    cw_context *context;
    cw_context_desc desc = {sizeof desc};
    desc.plan_for_sm = plan_for_sm;
    desc.flags = CW_CONTEXT_STRICT;
    desc.user = warnings;
    desc.log = [](void *count, const char *message) {
        ++*static_cast<int *>(count);
        std::fprintf(stderr, "warning: %s\n", message);
    };
    CHECK(cw_context_create(&desc, &context));
    return context;
}
