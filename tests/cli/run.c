#include "run.h"

#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>

char out[1 << 16];
char err[1 << 16];

static void collect(int file, char *text, size_t size) {
    const ssize_t length = pread(file, text, size - 1, 0);
    text[length > 0 ? length : 0] = '\0';
    close(file);
}

int run_into(int out_file, const char *const *args) {
    const int err_file = memfd_create("err", 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, out_file, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, err_file, STDERR_FILENO);
    pid_t child;
    int status = 0;
    cr_assert_eq(
        posix_spawn(&child, built("src/cli/cuwright"), &actions, NULL, (char **)args, environ), 0);
    cr_assert_eq(waitpid(child, &status, 0), child);
    posix_spawn_file_actions_destroy(&actions);
    collect(out_file, out, sizeof out);
    collect(err_file, err, sizeof err);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

void enter_fixtures(void) {
    cr_assert_eq(chdir(built("modules/formats")), 0);
    cr_assert_eq(unsetenv("COLUMNS"), 0);
}
