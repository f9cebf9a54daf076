/* usage: host local|global fake|gpu FIRST.so SECOND.so
 *
 * Uses two plugins that each have their own cuwright, unloads one, and goes on with the other. The
 * fake driver runs no kernel, so there only the constants are checked. */
#include "plugin.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) check(condition, __LINE__, #condition)

typedef struct loaded {
    const char *path;
    void *handle;
    const plugin_api *api;
} loaded;

static loaded first, second;
static int scope;
static bool gpu;
static pthread_barrier_t turn;

static void check(bool holds, int line, const char *condition) {
    if (holds)
        return;
    (void)fprintf(stderr, "host.c:%d: not %s\nfirst: %s\nsecond: %s\n", line, condition,
                  first.api ? first.api->last_error() : "",
                  second.api ? second.api->last_error() : "");
    exit(1);
}

static void load(loaded *plugin) {
    plugin->handle = dlopen(plugin->path, RTLD_NOW | scope);
    if (!plugin->handle) {
        (void)fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
    plugin->api = dlsym(plugin->handle, "plugin");
    CHECK(plugin->api);

    void *function;
    Dl_info owner;
    memcpy(&function, &plugin->api->last_error, sizeof function);
    CHECK(dladdr(function, &owner) && strcmp(owner.dli_fname, plugin->path) == 0);
    CHECK(plugin->api->start());
}

static void unload(loaded *plugin) {
    CHECK(plugin->api->stop());
    plugin->api = NULL;
    CHECK(dlclose(plugin->handle) == 0);
    CHECK(!dlopen(plugin->path, RTLD_NOW | RTLD_NOLOAD));
}

static void use(const loaded *plugin, double level) {
    double constant, result;
    CHECK(plugin->api->run(level, &constant, &result));
    CHECK(constant == level);
    CHECK(!gpu || result == level);
}

static void fail_in_both(void) {
    CHECK(!first.api->find("lacking_in_first") && !second.api->find("lacking_in_second"));
    CHECK(strstr(first.api->last_error(), "lacking_in_first"));
    CHECK(strstr(second.api->last_error(), "lacking_in_second"));
}

/* Has a message from the first plugin when that is unloaded, and ends afterwards. */
static void *outlive_first(void *unused) {
    use(&first, 3);
    fail_in_both();
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    CHECK(strstr(second.api->last_error(), "lacking_in_second"));
    use(&second, 4);
    return unused;
}

/* Each copy has a handler for fork, which must go when it does. */
static void fork_once(void) {
    int status;
    const pid_t child = fork();
    if (child == 0)
        _exit(0);
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv) {
    CHECK(argc == 5);
    scope = strcmp(argv[1], "global") == 0 ? RTLD_GLOBAL : RTLD_LOCAL;
    gpu = strcmp(argv[2], "gpu") == 0;
    first.path = argv[3];
    second.path = argv[4];

    load(&first);
    load(&second);
    use(&first, 1);
    use(&second, 2);
    fail_in_both();

    pthread_t thread;
    CHECK(pthread_barrier_init(&turn, NULL, 2) == 0);
    CHECK(pthread_create(&thread, NULL, outlive_first, NULL) == 0);
    pthread_barrier_wait(&turn);
    unload(&first);
    pthread_barrier_wait(&turn);
    CHECK(pthread_join(thread, NULL) == 0);
    use(&second, 5);
    fork_once();

    load(&first);
    CHECK(!strstr(first.api->last_error(), "lacking_in_first"));
    unload(&second);
    use(&first, 6);
    unload(&first);
    printf("Two plugins work side by side, loaded %s.\n", argv[1]);
}
