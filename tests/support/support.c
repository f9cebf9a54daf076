#include "support.h"

#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void report_assertion(const char *file, unsigned line, char *usual, const char *format, ...) {
    char *own = NULL;
    va_list args;
    va_start(args, format);
    (void)cr_vasprintf(&own, format, args);
    va_end(args);
    criterion_send_assert(&(struct criterion_assert_stats){
        .message = own && own[1] ? own + 1 : usual, .file = file, .line = line});
    cr_asprintf_free(own);
    cr_asprintf_free(usual);
}

void check_status(cw_status got, cw_status wanted, const char *const *words, const char *call,
                  const char *file, int line) {
    if (got != wanted)
        cr_assert_fail("%s:%d: %s gave %s, not %s: %s", file, line, call, cw_status_name(got),
                       cw_status_name(wanted), got == CW_OK ? "" : cw_last_error());
    for (; words && *words; words++)
        cr_assert_not_null(strstr(cw_last_error(), *words), "%s:%d: \"%s\" is not in: %s", file,
                           line, *words, cw_last_error());
}

const char *built(const char *format, ...) {
    static _Thread_local char paths[16][PATH_MAX];
    static _Thread_local unsigned next;
    char *path = paths[next++ % 16];

    const ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - 1);
    cr_assert_gt(length, 0);
    path[length] = '\0';
    char *rest = path; /* the program is in tests/, at any depth */
    for (char *found = path; (found = strstr(found, "/tests/")); found++)
        rest = found + 1;

    va_list args;
    va_start(args, format);
    (void)vsnprintf(rest, (size_t)(path + PATH_MAX - rest), format, args);
    va_end(args);
    return path;
}

char *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    cr_assert_not_null(file, "cannot open %s", path);
    cr_assert_eq(fseek(file, 0, SEEK_END), 0);
    *size = (size_t)ftell(file);
    rewind(file);
    char *bytes = calloc(*size + 1, 1);
    cr_assert_not_null(bytes);
    cr_assert_eq(fread(bytes, 1, *size, file), *size);
    (void)fclose(file);
    return bytes;
}

const char *expect_program(const char *const *arguments, int status, const char *const *phrases) {
    FILE *file = tmpfile();
    cr_assert_not_null(file);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(file), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(file), STDERR_FILENO);
    pid_t child;
    cr_assert_eq(posix_spawnp(&child, *arguments, &actions, NULL, (char **)arguments, environ), 0,
                 "cannot start %s", *arguments);
    posix_spawn_file_actions_destroy(&actions);
    int ending;
    cr_assert_eq(waitpid(child, &ending, 0), child);

    static _Thread_local char output[32768];
    memset(output, 0, sizeof output);
    cr_assert_geq(pread(fileno(file), output, sizeof output - 1, 0), 0);
    (void)fclose(file);
    cr_assert(WIFEXITED(ending) && WEXITSTATUS(ending) == status, "%s ended with 0x%x:\n%s",
              *arguments, ending, output);
    for (; phrases && *phrases; phrases++)
        cr_assert_not_null(strstr(output, *phrases), "%s printed no \"%s\":\n%s", *arguments,
                           *phrases, output);
    return output;
}

void check_text(const char *got, const char *wanted, const char *file, int line) {
    cr_assert_eq(strcmp(got, wanted), 0, "%s:%d: \"%s\", not \"%s\"", file, line, got, wanted);
}

bool choose_seeds(unsigned usual_count, unsigned *first, unsigned *last) {
    char *range = getenv("CW_TEST_SEEDS");
    *first = 0;
    *last = usual_count - 1;
    if (!range)
        return true;
    *first = *last = (unsigned)strtoul(range, &range, 10);
    if (*range == '-')
        *last = (unsigned)strtoul(range + 1, NULL, 10);
    return false;
}
