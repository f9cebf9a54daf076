/* Whatever a generated kernel does, its summary and its bounds allow, and each witness is true.
 * CW_TEST_SEEDS=FIRST-LAST runs other seeds. */
#include "idioms.h"
#include "soundness.h"

#include <unistd.h>

enum { SEEDS = 300, LAUNCHES = 2, ASSEMBLED_SEEDS = 6, MOST_IDIOMS = 512 };

/* ---- Reporting a fault ---- */

static bool has_same_fault(const test_kernel *kernel, unsigned variant, const char *fault) {
    subject s;
    tally counts = {0};
    const bool is_same = open_subject(&s, kernel) && !check_launch(&s, variant, &counts) &&
                         !s.was_cut_short && strncmp(s.fault, fault, strcspn(fault, ":")) == 0;
    close_subject(&s);
    return is_same;
}

/* Removes each run of `count` lines without which the kernel still shows such a fault. Returns
 * whether there was any. */
static bool remove_lines(test_kernel *kernel, unsigned count, unsigned variant, const char *fault) {
    bool has_removed = false;
    for (size_t end = strlen(kernel->ptx); end;) {
        size_t begin = end;
        for (unsigned i = 0; i < count && begin; i++)
            for (begin--; begin && kernel->ptx[begin - 1] != '\n';)
                begin--;
        test_kernel smaller = *kernel;
        cr_assert_geq(asprintf(&smaller.ptx, "%.*s%s", (int)begin, kernel->ptx, kernel->ptx + end),
                      0);
        if (has_same_fault(&smaller, variant, fault)) {
            memmove(kernel->ptx + begin, kernel->ptx + end, strlen(kernel->ptx + end) + 1);
            has_removed = true;
            end = begin;
        } else {
            for (end--; end && kernel->ptx[end - 1] != '\n';)
                end--;
        }
        free(smaller.ptx);
    }
    return has_removed;
}

/* What is printed may not assemble, since it keeps only the lines that the fault needs. */
static void report_fault(unsigned seed, unsigned variant, const char *fault) {
    test_kernel kernel = generate_kernel(seed);
    for (bool has_removed = true; has_removed;) {
        has_removed = false;
        for (unsigned count = 8; count; count /= 2)
            has_removed |= remove_lines(&kernel, count, variant, fault);
    }
    subject s;
    tally counts = {0};
    cr_assert(open_subject(&s, &kernel));
    (void)check_launch(&s, variant, &counts);
    const test_launch launch = draw_launch(&kernel, variant);
    print_fault(&s, &launch);
    close_subject(&s);
    free(kernel.ptx);
}

/* ---- Tests ---- */

static void note_idioms_that_ran(const subject *s, bool *has_run) {
    uint32_t line = 1;
    for (const char *at = s->kernel->ptx; *at; line += *at++ == '\n')
        if (at[0] == '/' && at[1] == '/' && has_reached_line(s->evaluator, line))
            has_run[strtoul(at + 2, NULL, 10)] = true;
}

static bool check_seed(unsigned seed, tally *counts, bool *has_run) {
    const test_kernel kernel = generate_kernel(seed);
    subject s;
    cr_assert(open_subject(&s, &kernel), "seed %u: %s\n%s", seed, cw_last_error(), kernel.ptx);
    unsigned variant = 0;
    while (variant < LAUNCHES && check_launch(&s, variant, counts))
        variant++;
    if (variant < LAUNCHES)
        report_fault(seed, variant, s.fault);
    note_idioms_that_ran(&s, has_run);
    close_subject(&s);
    free(kernel.ptx);
    return variant == LAUNCHES;
}

Test(generated_kernels, do_only_what_was_inferred) {
    unsigned first;
    unsigned last;
    const bool is_usual = choose_seeds(SEEDS, &first, &last);
    bool has_run[MOST_IDIOMS] = {false};
    cr_assert_leq(idiom_count, MOST_IDIOMS);
    tally n = {0};
    unsigned failures = 0;
    for (unsigned seed = first; seed <= last && failures < MOST_FAILURES; seed++)
        failures += !check_seed(seed, &n, has_run);
    if (!is_usual)
        (void)fprintf(stderr,
                      "%u launches: %u cut short, %u identified, %u that store an address. "
                      "Of %u allocations, %u are bounded, and %u exactly. %u witnesses.\n",
                      n.launches, n.cut_short, n.identified, n.escapes, n.touched, n.bounded,
                      n.exact, n.witnesses);
    cr_assert_eq(failures, 0, "%u seeds failed", failures);
    if (!is_usual)
        return;

    /* An analysis that knows nothing would have passed so far. */
    for (size_t i = 0; i < idiom_count; i++)
        cr_assert(has_run[i], "no thread ran: %s", idioms[i].text);
    cr_assert_leq(n.cut_short, n.launches / 50);
    cr_assert_geq(n.identified, n.launches * 4 / 5);
    cr_assert_geq(n.bounded, n.touched * 55 / 100);
    cr_assert_geq(n.exact, n.touched * 45 / 100);
    cr_assert_geq(n.witnesses, n.launches);
    cr_assert_geq(n.escapes, n.launches / 20);
}

static void assemble(const char *ptx, unsigned seed) {
    char path[] = "/tmp/cuwright-XXXXXX";
    const int file = mkstemp(path);
    cr_assert(file >= 0 && dprintf(file, "// Seed %u\n%s", seed, ptx) > 0 && close(file) == 0);
    char command[1024];
    (void)snprintf(command, sizeof command,
                   "PATH='%s/bin':$PATH; ptxas -O0 -arch=sm_90 %s -o %s.cubin && rm %s %s.cubin",
                   CUDA_ROOT, path, path, path, path);
    expect_program((const char *const[]){"sh", "-c", command, NULL}, 0, NULL);
}

/* The kernel that logs has every line of the one that does not. */
Test(generated_kernels, are_valid_ptx) {
    unsigned first;
    unsigned last;
    choose_seeds(ASSEMBLED_SEEDS, &first, &last);
    for (unsigned seed = first; seed <= last; seed++) {
        const test_kernel kernel = generate_kernel(seed);
        char *logged = add_logging(kernel.ptx);
        assemble(logged, seed);
        free(logged);
        free(kernel.ptx);
    }
}
