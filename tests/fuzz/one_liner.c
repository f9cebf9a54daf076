#include "cli/one_liner.h"
#include "fuzz.h"

#include <jansson.h>

static void check_job_file(const cw_cli_one_liner *one_liner, const cw_cli_sweep *sweep,
                           const char *folder) {
    char *text = cw_cli_one_liner_write(one_liner, sweep, folder);
    EXPECT(text || sweep->axis_count);
    json_t *job = text ? json_loads(text, JSON_REJECT_DUPLICATES, NULL) : NULL;
    EXPECT(!text || json_array_size(json_object_get(job, "nodes")));
    json_decref(job);
    free(text);
}

static void check_sweep(const cw_cli_sweep *sweep) {
    const size_t size = cw_cli_sweep_size(sweep);
    EXPECT(size >= 1 && size <= CW_CLI_MOST_POINTS + 1);
    for (size_t i = 0; i < sweep->axis_count; i++)
        EXPECT(*cw_cli_sweep_value(sweep, size - 1, i));
}

void fuzz_oneliner(cw_span input) {
    char *text = calloc(input.size + 1, 1);
    EXPECT(text);
    if (input.size)
        memcpy(text, input.data, input.size);
    char *problem;
    cw_cli_one_liner *one_liner =
        cw_cli_one_liner_parse("a.fatbin", (const char *[]){text}, 1, &problem);
    EXPECT(!one_liner != !problem);
    EXPECT(!problem || strncmp(problem, "statement ", 10) != 0 ||
           problem[strlen(problem) - 1] == '^');
    free(problem);

    cw_cli_sweep sweep = {0};
    for (size_t at = strlen(text) + 1; at < input.size; at += strlen(text + at) + 1) {
        free(cw_cli_sweep_add(&sweep, text + at, false));
        if (one_liner)
            free(cw_cli_one_liner_explain(one_liner, text + at));
    }
    check_sweep(&sweep);
    if (one_liner) {
        EXPECT(*cw_cli_one_liner_kernel(one_liner));
        check_job_file(one_liner, &sweep, NULL);
        check_job_file(one_liner, &sweep, "../{a}/");
    }
    cw_cli_sweep_free(&sweep);
    cw_cli_one_liner_free(one_liner);
    free(text);
}
