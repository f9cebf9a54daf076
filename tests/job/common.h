/* Loading jobs from text, in a folder of the test's own. */
#ifndef CW_TESTS_JOB_COMMON_H
#define CW_TESTS_JOB_COMMON_H

#include "../support/scene.h"

extern cw_job *job;

/* What the next load is given. It starts with the name "job", and provides `mod` as main. */
extern cw_job_desc job_desc;

void enter_job_folder(void); /* for a scene that is open already */
void open_planned_jobs(void);
void open_fake_jobs(void);
void close_jobs(void);

/* Replaces `job`. `keys` is the inside of the file's object, with ` for each double quote. It gets
 * the version, and an empty list of nodes if it has none. */
cw_status load_job(const char *keys);

#define SET(...)                                        \
    (job_desc.set = (const char *const[]){__VA_ARGS__}, \
     job_desc.set_count = sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))

void write_file(const char *path, const void *bytes, size_t size);

/* The items of a buffer or a slice, as "1, 2, 3". */
const char *items_of(const char *name);

/* Each job must fail with a message that starts as given. */
typedef struct refusal {
    const char *keys;
    const char *message; /* after "job: " */
} refusal;

#define EXPECT_REFUSALS(...)                            \
    do {                                                \
        static const refusal all[] = {__VA_ARGS__};     \
        expect_refusals(all, sizeof all / sizeof *all); \
    } while (0)
void expect_refusals(const refusal *all, size_t count);

#endif
