/* The comparison of two accesses, against a list of every byte that each thread touches. */
#include "fuse/indexing.h"
#include "../support/random.h"
#include "../support/support.h"

enum { MIDDLE = 4096, NOBODY = -1, SEVERAL = -2 };

static int64_t random_stride(uint64_t *state) {
    static const int64_t strides[] = {0, 1, 2, 4, 4, 4, 8, 12, 16, 20, 32, 64, -4, -16};
    return strides[random_from(state, sizeof strides / sizeof *strides)];
}

/* It mostly has the digits of `like`, since nothing else can be proved. */
static cw_indexed_access random_access(uint64_t *state, const cw_indexed_access *like) {
    cw_indexed_access access = {
        .digits = {{1, random_stride(state)}, {2 + random_from(state, 4), random_stride(state)}},
        .digit_count = 1 + random_from(state, 2)};
    if (like && random_from(state, 8))
        access = *like;
    access.address = MIDDLE + 4 * random_from(state, 3) * random_from(state, 8);
    access.size = 1U << random_from(state, 4);
    access.thread_count = 1 + random_from(state, 16);
    access.step_count = random_from(state, 2) ? random_from(state, 4) : 0;
    access.step = access.step_count ? 4 + 4 * random_from(state, 24) : 0;
    return access;
}

/* Gives each byte the thread that touches it. */
static void mark(const cw_indexed_access *access, int owners[2 * MIDDLE]) {
    for (int byte = 0; byte < 2 * MIDDLE; byte++)
        owners[byte] = NOBODY;
    for (int thread = 0; thread < (int)access->thread_count; thread++) {
        int64_t first = (int64_t)access->address, rest = thread;
        for (size_t i = access->digit_count; i--; rest %= (int64_t)access->digits[i].weight)
            first += rest / (int64_t)access->digits[i].weight * access->digits[i].stride;
        for (uint64_t step = 0; step <= access->step_count; step++) {
            int *bytes = &owners[first + (int64_t)(step * access->step)];
            for (uint32_t i = 0; i < access->size; i++)
                bytes[i] = bytes[i] == NOBODY || bytes[i] == thread ? thread : SEVERAL;
        }
    }
}

Test(indexing, nothing_false_is_proved_and_most_that_is_true_is) {
    static int first[2 * MIDDLE], second[2 * MIDDLE];
    unsigned local = 0, proved = 0;
    uint64_t state = 1;
    for (unsigned round = 0; round < 5000; round++) {
        const cw_indexed_access a = random_access(&state, NULL), b = random_access(&state, &a);
        mark(&a, first);
        mark(&b, second);
        bool overlaps = false, crosses = false;
        for (int byte = 0; byte < 2 * MIDDLE; byte++) {
            const bool is_shared = first[byte] != NOBODY && second[byte] != NOBODY;
            overlaps |= is_shared;
            crosses |= is_shared && (first[byte] != second[byte] || first[byte] == SEVERAL);
        }
        cr_assert(!overlaps || cw_may_overlap(&a, &b), "round %u", round);
        cr_assert(!crosses || cw_may_cross_threads(&a, &b), "round %u", round);
        local += !crosses;
        proved += !cw_may_cross_threads(&a, &b);
    }
    cr_assert(local > 1000 && proved > local / 2, "%u of %u", proved, local);
}
