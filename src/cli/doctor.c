/* The doctor command. Its findings are its output, so they go to standard output, failures
 * included. Standard error gets the reason for a non-zero exit status. */
#include "cli.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    uint32_t bit;
    const char *name;
} features[] = {
    {CW_FEATURE_ALLOC_NODES, "memory allocation nodes"},
    {CW_FEATURE_MANAGED_VARIABLES, "managed variables"},
    {CW_FEATURE_PAGEABLE_ARGUMENTS, "pageable memory access"},
    {CW_FEATURE_CLUSTERS, "clusters"},
    {CW_FEATURE_COOPERATIVE, "cooperative launches"},
    {CW_FEATURE_CONDITIONALS, "if and while nodes"},
    {CW_FEATURE_SWITCH, "switch nodes and else bodies"},
    {CW_FEATURE_CAPTURED_ALLOCS, "allocation in stream capture"},
    {CW_FEATURE_OVERLAP, "programmatic dependent launch"},
};

/* The result of loading one file on one device. */
typedef struct load_result {
    cw_status alone;
    char *reason;  /* why it does not load alone */
    bool together; /* it was among files that loaded as one module */
} load_result;

static char *copy_error(void) {
    return cw_cli_format("%s", cw_last_error());
}

/* Prints an indented message under a result. A compiler's log has several lines. */
static void print_reason(const char *reason) {
    while (*reason) {
        const int length = (int)strcspn(reason, "\n");
        printf("    %.*s\n", length, reason);
        reason += length + (reason[length] == '\n');
    }
}

/* Starts a row of a table of two columns, whose widest label takes `width`. */
static void print_label(const char *label, size_t width) {
    const int padding = (int)(width - cw_cli_width(label, strlen(label)));
    printf("  %s:%*s ", cw_cli_plain(label), padding, "");
}

static size_t widen(size_t width, const char *label) {
    const size_t needed = cw_cli_width(label, strlen(label));
    return needed > width ? needed : width;
}

static void print_features(uint32_t present) {
    const size_t count = sizeof features / sizeof *features;
    size_t width = 0;
    for (size_t i = 0; i < count; i++)
        width = widen(width, features[i].name);
    for (size_t i = 0; i < count; i++) {
        print_label(features[i].name, width);
        puts(present & features[i].bit ? "yes" : "no");
    }
}

/* Returns whether the device passes. */
static bool try_queued_values(cw_context *context) {
    bool kept;
    bool were_queued;
    const bool ran = cw_cli_test_queued_values(context, &kept, &were_queued) == CW_OK;
    printf("  queued launches keep their values: %s\n", !ran ? "unknown" : kept ? "yes" : "no");
    if (!ran)
        print_reason(cw_last_error());
    else if (!kept)
        print_reason("This driver reads the source of a host-to-device copy after the call has\n"
                     "returned. Update it, or wait for each launch to finish before you launch\n"
                     "again with other constants or bytes.");
    else if (!were_queued)
        print_reason(
            "The test is inconclusive: the launches did not queue up, as happens with CW_CHECK=1.");
    return ran && kept;
}

/* Whether an earlier target of the image has this name. */
static bool seen_before(const cw_image *image, size_t unit, size_t index) {
    const char *name = cw_cli_target(image, unit, index);
    for (size_t u = unit + 1; u-- > 0;) {
        const size_t count = u == unit ? index : cw_cli_unit(image, u).target_count;
        for (size_t t = 0; t < count; t++)
            if (strcmp(cw_cli_target(image, u, t), name) == 0)
                return true;
    }
    return false;
}

static void describe_file(const char *path) {
    enum { MAX_LISTED = 64 };
    cw_image *image;
    printf("file %s: ", cw_cli_plain(path));
    if (cw_image_open_file(path, NULL, &image) != CW_OK) {
        printf("not readable\n");
        print_reason(cw_last_error());
        return;
    }
    const size_t unit_count = cw_cli_unit_count(image);
    printf("readable, %zu unit%s, targets", unit_count, cw_cli_plural(unit_count));
    size_t listed = 0;
    for (size_t u = 0; u < unit_count; u++)
        for (size_t t = 0; listed <= MAX_LISTED && t < cw_cli_unit(image, u).target_count; t++)
            if (!seen_before(image, u, t))
                printf(" %s", listed++ < MAX_LISTED ? cw_cli_target(image, u, t) : "...");
    printf("\n");
    (void)cw_image_release(image);
}

/* A failure to link is CW_E_COMPILE, and more files may fix it. */
static bool may_need_others(const load_result *result) {
    return result->alone == CW_E_COMPILE;
}

/* Loads the files that load alone or may need others as one module, except the one at
 * `left_out`. */
static bool load_together(cw_context *context, const cw_cli_request *request, load_result *results,
                          size_t left_out) {
    const char **paths = cw_cli_alloc(request->file_count, sizeof *paths);
    size_t count = 0;
    for (size_t i = 0; i < request->file_count; i++)
        if (i != left_out && (results[i].alone == CW_OK || may_need_others(&results[i])))
            paths[count++] = request->files[i];
    cw_module *module = NULL;
    const bool loaded = cw_module_load_files(context, paths, count, NULL, &module) == CW_OK;
    for (size_t i = 0; loaded && i < request->file_count; i++)
        results[i].together = i != left_out && may_need_others(&results[i]);
    if (loaded)
        (void)cw_module_release(module);
    free((void *)paths);
    return loaded;
}

/* Returns why the files do not load together, or NULL if they do or it was not worth trying. */
static char *try_together(cw_context *context, const cw_cli_request *request,
                          load_result *results) {
    size_t unlinked = 0;
    size_t loaded = 0;
    for (size_t i = 0; i < request->file_count; i++) {
        unlinked += may_need_others(&results[i]);
        loaded += results[i].alone == CW_OK;
    }
    if (!unlinked || unlinked + loaded < 2 || load_together(context, request, results, SIZE_MAX))
        return NULL;

    /* One broken file should not make the others count as broken. */
    char *reason = copy_error();
    for (size_t i = 0; unlinked > 1 && i < request->file_count; i++)
        if (may_need_others(&results[i]) && load_together(context, request, results, i))
            break;
    return reason;
}

/* Returns whether every file loads. */
static bool try_files(cw_context *context, const cw_cli_request *request) {
    load_result *results = cw_cli_alloc(request->file_count, sizeof *results);
    for (size_t i = 0; i < request->file_count; i++) {
        cw_module *module;
        results[i].alone = cw_module_load_file(context, request->files[i], NULL, &module);
        if (results[i].alone == CW_OK)
            (void)cw_module_release(module);
        else
            results[i].reason = copy_error();
    }
    char *joint_reason = try_together(context, request, results);

    size_t width = 0;
    for (size_t i = 0; i < request->file_count; i++)
        width = widen(width, request->files[i]);
    bool all_load = true;
    for (size_t i = 0; i < request->file_count; i++) {
        print_label(request->files[i], width);
        if (!results[i].reason) {
            printf("loads\n");
        } else if (results[i].together) {
            printf("loads together with the other files, but not alone\n");
        } else {
            printf("does not load\n");
            print_reason(results[i].reason);
            all_load = false;
        }
        free(results[i].reason);
    }
    if (joint_reason) {
        printf("  the files do not load as one module\n");
        print_reason(joint_reason);
    }
    free(joint_reason);
    free(results);
    return all_load;
}

static cw_cli_exit try_device(uint32_t device, const cw_cli_request *request) {
    cw_context *context;
    cw_context_info info = {.struct_size = sizeof info};
    cw_cli_exit result = CW_CLI_NO_GPU;
    printf("device %" PRIu32 ": ", device);
    if (cw_context_create(CW_DESC(context, .device = device), &context) != CW_OK ||
        cw_context_get_info(context, &info) != CW_OK) {
        printf("not usable\n");
        print_reason(cw_last_error());
    } else {
        printf("%s, sm_%" PRIu32 ", %zu MiB\n", cw_cli_plain(info.device_name), info.sm,
               info.memory_size >> 20);
        print_features(info.features);
        if (try_queued_values(context))
            result = CW_CLI_DONE;
        if (!try_files(context, request))
            result = CW_CLI_BAD_INPUT;
    }
    (void)cw_context_release(context);
    return result;
}

cw_cli_exit cw_cli_doctor(const cw_cli_request *request) {
    cw_driver_info driver = {.struct_size = sizeof driver};
    char *reason = cw_driver_get_info(&driver) == CW_OK ? NULL : copy_error();
    if (reason)
        printf("driver: no usable GPU\n");
    else
        printf("driver: CUDA %" PRIu32 ".%" PRIu32 ", %" PRIu32 " device%s\n",
               driver.version / 1000, driver.version % 1000 / 10, driver.device_count,
               cw_cli_plural(driver.device_count));
    for (size_t i = 0; i < request->file_count; i++)
        describe_file(request->files[i]);

    /* A device that cannot be used only counts if there is no other. */
    cw_cli_exit result = CW_CLI_NO_GPU;
    for (uint32_t device = 0; !reason && device < driver.device_count; device++) {
        const cw_cli_exit found = try_device(device, request);
        if (result == CW_CLI_NO_GPU || found == CW_CLI_BAD_INPUT)
            result = found;
    }
    (void)cw_cli_flush();
    if (result == CW_CLI_NO_GPU)
        (void)fprintf(stderr, "cuwright: %s\n", reason ? reason : "no device can be used");
    else if (result == CW_CLI_BAD_INPUT)
        (void)fputs("cuwright: not every file loads\n", stderr);
    free(reason);
    return result;
}
