#include "common.h"

#include "../driver/common.h"

#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

cw_job *job;
cw_job_desc job_desc;

static char folder[] = "/tmp/cuwright-XXXXXX";

void enter_job_folder(void) {
    static cw_provided_desc main_module = {.struct_size = sizeof main_module, .name = "main"};
    static const cw_provided_desc *const provided[] = {&main_module};
    main_module.module = mod;
    job_desc = (cw_job_desc){
        .struct_size = sizeof job_desc, .name = "job", .provided = provided, .provided_count = 1};
    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
}

void open_planned_jobs(void) {
    open_planned_scene();
    enter_job_folder();
}

void open_fake_jobs(void) {
    (void)use_fake_driver(CUDA_VERSION, NULL);
    open_fake_scene();
    enter_job_folder();
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *where) {
    (void)about, (void)kind, (void)where;
    return remove(path);
}

void close_jobs(void) {
    OK(cw_job_release(job));
    job = NULL;
    close_scene();
    cr_assert_eq(nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
}

cw_status load_job(const char *keys) {
    char *text;
    const int length = asprintf(&text, "{`cuwright`: 1, %s%s}", keys,
                                strstr(keys, "`nodes`") ? "" : ", `nodes`: []");
    cr_assert_gt(length, 0);
    for (char *at = text; (at = strchr(at, '`'));)
        *at = '"';
    OK(cw_job_release(job));
    const cw_status status = cw_job_load_memory(ctx, text, (size_t)length, &job_desc, &job);
    free(text);
    return status;
}

void write_file(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "w");
    cr_assert(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

const char *items_of(const char *name) {
    static char text[256];
    OK(cw_job_format_buffer(job, name, text, sizeof text));
    return text;
}

void expect_refusals(const refusal *all, size_t count) {
    for (const refusal *each = all; each < all + count; each++) {
        const cw_status status = load_job(each->keys);
        cr_expect(status != CW_OK && !job && strncmp(cw_last_error(), "job: ", 5) == 0 &&
                      strncmp(cw_last_error() + 5, each->message, strlen(each->message)) == 0,
                  "%s\ngives %s: %s\nand not: %s", each->keys, cw_status_name(status),
                  cw_last_error(), each->message);
    }
}
