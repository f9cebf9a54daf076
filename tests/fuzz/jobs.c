/* Job files, their expressions and their .npy files. */
#include "fuzz.h"

#include "job/text/data.h"
#include "job/text/npy.h"

static void expect_error(cw_status status) {
    EXPECT(status == CW_OK || (status != CW_E_DRIVER && *cw_last_error()));
    for (const char *at = cw_last_error(); *at; at++)
        EXPECT(*at == '\n' || (uint8_t)*at >= ' ');
}

static const char kernels[] = ".version 8.0\n.target sm_75\n.address_size 64\n"
                              ".const .u32 radius;\n.global .b8 table[64];\n"
                              ".visible .entry _Z5storePii(.param .u64 to, .param .u32 value) {\n"
                              ".reg .b64 %a; .reg .b32 %x; ld.param.u64 %a, [to];\n"
                              "ld.param.u32 %x, [value]; st.global.u32 [%a], %x; ret; }\n"
                              ".visible .entry pair(.param .align 8 .b8 both[16]) { ret; }\n";

static void ignore_warning(void *user, const char *message) {
    (void)user, (void)message;
}

/* Pinned memory is left out, since a context that only plans has to allocate that. */
void fuzz_job(cw_span input) {
    static cw_context *context;
    static cw_module *module;
    if (!context) {
        EXPECT(cw_context_create(CW_DESC(context, .plan_for_sm = 90, .log = ignore_warning),
                                 &context) == CW_OK);
        EXPECT(cw_module_load_memory(context, kernels, sizeof kernels, NULL, &module) == CW_OK);
    }
    if (!input.size || memmem(input.data, input.size, "pinned", strlen("pinned")))
        return;
    const cw_provided_desc *provided = CW_DESC(provided, .name = "main", .module = module);
    cw_job *job;
    expect_error(cw_job_load_memory(
        context, (const char *)input.data, input.size,
        CW_DESC(job, .directory = "/nonexistent", .provided = &provided, .provided_count = 1),
        &job));
    cw_schedule *schedule = NULL;
    if (job) {
        expect_error(cw_graph_check(cw_job_graph(job), NULL));
        expect_error(cw_graph_get_schedule(cw_job_graph(job), CW_DESC(exec, .flags = CW_EXEC_FUSE),
                                           &schedule));
    }
    EXPECT(cw_schedule_release(schedule) == CW_OK && cw_job_release(job) == CW_OK);
}

/* A number that is printed reads as the same number. */
static void check_number(cw_scanner s) {
    cw_job_number number, again;
    const cw_status status = cw_scan_expression(&s, &number);
    expect_error(status);
    if (status != CW_OK)
        return;
    const cw_job_digits digits = cw_job_print_number(number);
    s.text = s.at = digits.text;
    EXPECT(cw_scan_expression(&s, &again) == CW_OK && cw_scan_end(&s) == CW_OK);
    EXPECT(again.real == number.real || __builtin_isnan(number.real));
}

/* Data that is accepted can be made. */
static void check_data(cw_scanner s, const cw_job_type *type) {
    cw_job_shape shape = {.type = type, .count = 40};
    cw_job_data data;
    uint64_t items[40];
    const cw_status status = cw_scan_data(&s, "", "x", &shape, &data);
    expect_error(status);
    EXPECT(status != CW_OK || cw_job_data_get(&data, 0, shape.count, items) == CW_OK);
}

void fuzz_expression(cw_span input) {
    cw_job_names names = {0};
    cw_arena arena = {0};
    cw_job_name *param;
    EXPECT(cw_job_declare(&names, "n", CW_JOB_PARAM, &param) == CW_OK);
    param->number = cw_job_number_of_integer(1000);
    char *text = strndup(input.size ? (const char *)input.data : "", input.size);
    EXPECT(text);
    const cw_scanner s = {text, text, CW_KEY(NULL, "text"), &names, &arena};

    check_number(s);
    for (size_t i = 0; !strchr(text, '@') && i < CW_JOB_TYPE_COUNT; i++)
        check_data(s, &cw_job_types[i]);
    cw_scanner copies[] = {s, s, s};
    expect_error(cw_scan_shape(&copies[0], NULL, &(cw_job_shape){0}));
    expect_error(cw_scan_slice(&copies[1], 0, &(cw_job_slice){0}));
    expect_error(cw_scan_template(&copies[2], &(const char *){NULL}));
    free(text);
    cw_arena_free(&arena);
    cw_job_names_free(&names);
}

/* The items of a file that is accepted are just its rest. */
void fuzz_npy(cw_span input) {
    const cw_reader reader = {.memory = input.size ? input.data : (const uint8_t *)"",
                              .size = input.size};
    cw_arena arena = {0};
    cw_npy_header header;
    const cw_status status = cw_npy_read_header(&reader, &arena, &header);
    expect_error(status);
    EXPECT(status != CW_OK || !header.size ||
           header.size + (cw_job_integer)header.shape.count * header.item_size == input.size);
    cw_arena_free(&arena);
}
