/* libFuzzer's way in. It leaves arguments with two dashes alone, so the first is --TARGET. */
#include "fuzz.h"

#include <stdio.h>

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static fuzz_target *target;

int LLVMFuzzerInitialize(const int *argc, char ***argv) {
    if (*argc > 1 && strncmp((*argv)[1], "--", 2) == 0)
        target = fuzz_target_named((*argv)[1] + 2);
    if (target)
        return 0;
    (void)fputs("usage: fuzzer --TARGET [libFuzzer's arguments]\n", stderr);
    exit(2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    target((cw_span){data, size});
    return 0;
}
