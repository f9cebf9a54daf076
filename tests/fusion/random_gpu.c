/* Random chains, fused against unfused, bit for bit. The seeds are split among several tests, so
 * that they can run in parallel. CW_TEST_SEEDS=FIRST-LAST chooses other seeds. */
#include "../support/scene.h"
#include "compare.h"

enum { PARTS = 16, USUAL_SEEDS = PARTS * 2 * SEEDS_PER_POOL, MAX_REPORTS = 5 };

TestSuite(fusion_random, .init = open_gpu_scene, .fini = close_comparisons);

typedef struct tally {
    unsigned chains[CHAIN_KINDS];
    unsigned fused[CHAIN_KINDS];
    unsigned fused_launches;
} tally;

static void check_tally(const tally *counts, unsigned first, unsigned last, bool has_floors) {
    char line[1024] = "";
    unsigned fused = 0;
    for (int kind = 0; kind < CHAIN_KINDS; kind++) {
        const size_t used = strlen(line);
        (void)snprintf(line + used, sizeof line - used, "%s %s %u/%u", kind ? "," : "",
                       chain_kind_names[kind], counts->fused[kind], counts->chains[kind]);
        fused += counts->fused[kind];
        cr_expect(!has_floors || kind == REFUSED || counts->fused[kind] > 0,
                  "no chain of the kind \"%s\" was fused", chain_kind_names[kind]);
    }
    const unsigned chains = last - first + 1;
    (void)fprintf(stderr, "Seeds %u-%u fused %u of %u chains and %u of %u launches:%s\n", first,
                  last, fused, chains, counts->fused_launches, chains * LAUNCHES, line);
    cr_expect(!has_floors || fused >= chains / 2, "too few chains were fused");
    cr_expect(!has_floors || counts->fused_launches >= chains * LAUNCHES / 3,
              "too few launches were fused");
}

static void compare_part(unsigned part) {
    unsigned first, last;
    const bool is_usual = choose_seeds(USUAL_SEEDS, &first, &last);
    const unsigned share = (last - first) / PARTS + 1;
    first += part * share;
    if (first > last)
        return;
    last = first + share - 1 < last ? first + share - 1 : last;

    tally counts = {0};
    unsigned wrong = 0;
    char seeds[512] = "";
    for (unsigned seed = first; seed <= last; seed++) {
        const chain_kind kind = prepare_chain(seed)->kind;
        const comparison result = compare_chain(wrong < MAX_REPORTS);
        counts.chains[kind]++;
        counts.fused[kind] += result.fused_launches > 0;
        counts.fused_launches += result.fused_launches;
        if (result.differs || result.failed) {
            wrong++;
            (void)snprintf(seeds + strlen(seeds), sizeof seeds - strlen(seeds), " %u", seed);
        }
    }
    check_tally(&counts, first, last, is_usual);
    cr_assert_eq(wrong, 0, "%u chains differ or fail, with the seeds%s", wrong, seeds);
}

#define PART(number)                                      \
    Test(fusion_random, chains_keep_every_bit_##number) { \
        compare_part(number);                             \
    }

// clang-format off
PART(0) PART(1) PART(2) PART(3) PART(4) PART(5) PART(6) PART(7)
PART(8) PART(9) PART(10) PART(11) PART(12) PART(13) PART(14) PART(15)

/* The linker sends the library's calls of cw_may_cross_threads to the wrapper. */
bool __real_cw_may_cross_threads(const void *a, const void *b);
// clang-format on
bool __wrap_cw_may_cross_threads(const void *a, const void *b);

static bool skips_proof;

bool __wrap_cw_may_cross_threads(const void *a, const void *b) {
    return !skips_proof && __real_cw_may_cross_threads(a, b);
}

static unsigned count_changed_by_containment(unsigned first, unsigned last) {
    uint64_t hashes[SEEDS_PER_POOL];
    set_module_flags(0);
    for (unsigned seed = first; seed <= last; seed++) {
        prepare_chain(seed);
        hashes[seed - first] = hash_chain();
    }
    set_module_flags(CW_MODULE_CONTAIN_FAULTS);
    unsigned wrong = 0;
    for (unsigned seed = first; seed <= last; seed++) {
        const chain *c = prepare_chain(seed);
        if (hash_chain() != hashes[seed - first] && wrong++ < MAX_REPORTS)
            print_chain(stderr, c);
    }
    return wrong;
}

Test(fusion_random, chains_keep_every_bit_when_contained) {
    unsigned first, last, wrong = 0;
    choose_seeds(SEEDS_PER_POOL, &first, &last);
    for (; first <= last; first += SEEDS_PER_POOL)
        wrong += count_changed_by_containment(
            first, last - first < SEEDS_PER_POOL ? last : first + SEEDS_PER_POOL - 1);
    cr_assert_eq(wrong, 0, "%u chains differ", wrong);
}

/* These chains have no barrier, and no loop or address that loaded data could take out of bounds.
 */
Test(fusion_random, results_are_wrong_without_the_proof) {
    skips_proof = true;
    unsigned chains = 0;
    unsigned wrong = 0;
    for (unsigned seed = 0; seed < 2 * SEEDS_PER_POOL; seed++) {
        if (kind_of_seed(seed) != REFUSED)
            continue;
        const chain *c = prepare_chain(seed);
        if (c->operations[c->refused].kernel->pattern == EARLY_EXIT)
            continue;
        chains++;
        wrong += compare_chain(false).differs;
    }
    (void)fprintf(stderr, "Without the proof, %u of %u chains were wrong.\n", wrong, chains);
    cr_assert_geq(wrong, chains / 4);
}
