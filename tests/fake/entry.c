/* How the fake driver is opened, and what every call goes through. */
#include "parts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

fake_counts cw_fake_counts;
fake_trouble cw_fake_trouble;

static bool has_shut_down;

int fake_version(void) {
    const char *version = getenv("CW_FAKE_VERSION");
    return version ? (int)strtol(version, NULL, 10) : CUDA_VERSION;
}

static void shut_down(void) {
    has_shut_down = true;
    if (getenv("CW_FAKE_AUDIT"))
        (void)fprintf(stderr, "fake driver: %zu objects are alive\n",
                      cw_fake_counts.objects + cw_fake_counts.retains);
}

CUresult fake_start(void) {
    return atexit(shut_down) == 0 ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static bool is_struck(const char *name, fake_role role) {
    fake_trouble *trouble = &cw_fake_trouble;
    if (role == FAKE_INFALLIBLE || (role == FAKE_SWITCHES && trouble->spares_switches))
        return false;
    if (trouble->struck)
        return trouble->lasts;
    if (!trouble->countdown || --trouble->countdown)
        return false;
    trouble->struck = name;
    trouble->role = role;
    return true;
}

/* It takes no lock, which would hide the library's races from a thread sanitizer. */
CUresult fake_call(const char *name, fake_role role, fake_function function, const word *words) {
    __atomic_add_fetch(&cw_fake_counts.calls, 1, __ATOMIC_RELAXED);
    if (fake_in_destructor) {
        (void)fprintf(stderr, "fake driver: the destructor of a user object called %s\n", name);
        abort();
    }
    if (has_shut_down)
        return CUDA_ERROR_DEINITIALIZED;
    const bool struck = is_struck(name, role);
    if (!struck || role == FAKE_FREES)
        FAKE_TRY(((CUresult(*)(word, word, word, word, word, word))function)(
            words[0], words[1], words[2], words[3], words[4], words[5]));
    if (struck && role == FAKE_ENDS)
        FAKE_TRY(fake_discard_capture((CUstream)words[0]));
    return struck ? cw_fake_trouble.error : CUDA_SUCCESS;
}

static CUresult refuse(void) {
    return CUDA_ERROR_NOT_SUPPORTED;
}

static fake_function look_up(const char *name) {
    const char *ignored = getenv("CW_FAKE_IGNORED");
    if (ignored && strcmp(ignored, name) == 0)
        return (fake_function)fake_do_nothing;
    const fake_entry *const tables[] = {fake_functions, fake_graph_functions, fake_stream_functions,
                                        fake_texture_functions, fake_user_object_functions};
    for (size_t i = 0; i < CW_COUNT_OF(tables); i++)
        for (const fake_entry *entry = tables[i]; entry->name; entry++)
            if (strcmp(entry->name, name) == 0)
                return entry->function;
    return (fake_function)refuse;
}

FAKE_EXPORT CUresult cuDriverGetVersion(int *driverVersion) {
    *driverVersion = fake_version();
    return CUDA_SUCCESS;
}

/* As in the real one, a function that is missing gives success and NULL. */
FAKE_EXPORT CUresult cuGetProcAddress_v2(const char *symbol, void **pfn, int cudaVersion,
                                         cuuint64_t flags,
                                         CUdriverProcAddressQueryResult *symbolStatus) {
    (void)flags;
    const char *missing = getenv("CW_FAKE_MISSING");
    const bool lacks = cudaVersion > fake_version() || (missing && strcmp(missing, symbol) == 0);
    const fake_function function = lacks ? NULL : look_up(symbol);
    memcpy((void *)pfn, (const void *)&function, sizeof function);
    if (symbolStatus)
        *symbolStatus = lacks ? CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND : CU_GET_PROC_ADDRESS_SUCCESS;
    return cudaVersion > fake_version() ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}
