/* cw_graph_save and cw_exec_save. The first suite only plans, and the second has the fake driver.
 */
#include "../support/members.h"
#include "driver/api.h"
#include "save_common.h"

#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

TestSuite(saving, .init = open_planned_saves, .fini = close_jobs);
TestSuite(saving_contents, .init = open_fake_saves, .fini = close_jobs);

/* The text of FIRST, with ` for ", without the build folder and without the hashes of data files.
 */
static const char *saved_text(void) {
    static char text[1 << 18];
    size_t size;
    char *whole = read_file(FIRST, &size);
    cr_assert_lt(size, sizeof text);
    const char *folder = built("modules/");
    char *end = text;
    for (const char *at = whole; *at;) {
        if (strncmp(at, folder, strlen(folder)) == 0)
            at += strlen(folder);
        if (strncmp(at, ".npy", strlen(".npy")) == 0)
            end -= strlen("-01234567");
        *end++ = (char)(*at == '"' ? '`' : *at);
        at++;
    }
    *end = '\0';
    free(whole);
    return text;
}

/* Loads FIRST from another working directory, and saves that. */
static void load_again(const cw_job_desc *desc) {
    OK(cw_job_release(job));
    cr_assert_eq(chdir("second"), 0);
    OK(cw_job_load_file(ctx, "../" FIRST, desc, &job));
    cr_assert_eq(chdir(".."), 0);
    OK(cw_graph_save(cw_job_graph(job), SECOND));
    expect_same_text(FIRST, SECOND);
}

static const char *round_trip(void) {
    OK(cw_graph_save(graph, FIRST));
    load_again(NULL);
    expect_same_edges(graph, cw_job_graph(job));
    return saved_text();
}

static cw_buffer *new_named(const char *name, size_t size, uint32_t flags) {
    cw_buffer *buffer;
    OK(cw_buffer_create(ctx, CW_DESC(buffer, .name = name, .size = size, .flags = flags), &buffer));
    OK(ADD_TO(new_graph(), fill, .to = cw_buf(buffer))); /* which keeps it */
    OK(cw_buffer_release(buffer));
    return buffer;
}

static int capture_nothing(void *user, struct CUstream_st *stream, const cw_value *args) {
    (void)user, (void)stream, (void)args;
    return 0;
}

static cw_graph *filling(cw_value memory) {
    cw_graph *body = new_graph();
    OK(ADD_TO(body, fill, .to = memory));
    return body;
}

/* ---- The text ---- */

Test(saving, every_kind_of_node_has_a_line_without_its_defaults) {
    cw_buffer *x = new_named("x", 64, 0);
    const cw_value pinned = cw_buf(new_buffer(8, CW_BUFFER_HOST));
    const cw_value n = new_input(graph, "n", cw_u32(4));
    const cw_value where = new_input(graph, "where", word_of(x, 2));
    const cw_value scratch = graph_buffer(16);
    cw_event *event = new_event(0);
    cw_value memory;
    OK(ADD(constant, .module = mod, .symbol = "big", .value = n, .offset = 8, .size = 4));
    OK(ADD(kernel, .name = "sum", .module = mod, .kernel = "add", .threads = {n}, .block = {32, 2},
           .priority = -1, .flags = CW_KERNEL_NO_GLOBALS, .shared_bytes = 128,
           CW_ARGS(cw_out(scratch), cw_in(cw_buf(x)), cw_i32(-3), n), CW_USES(cw_inout(where))));
    OK(ADD(kernel, .module = load_module("clusters.fatbin"), .kernel = "any_cluster",
           .grid_from = {cw_u32(0), n}, .block = {1}, .cluster = {2}, .shared_bytes_from = n,
           CW_ARGS(cw_null()), CW_AFTER(1, 2)));
    OK(ADD(copy, .to = cw_buf(x), .from = scratch, .width = n, .height = cw_u32(2),
           .to_pitch = cw_u64(32), .enabled = n));
    OK(cw_graph_add_alloc(graph, CW_DESC(alloc, .name = "temporary", .size = 8), &memory, NULL));
    OK(ADD(fill, .to = cw_slice(memory, 4, 4), .value = cw_f32(0.1F)));
    OK(ADD(free, .memory = memory));
    OK(ADD(event_record, .event = event, CW_USES(pinned)));
    OK(ADD(event_wait, .event = event));
    OK(ADD(host, .name = "report", .callback = do_nothing,
           CW_ARGS(cw_in(pinned), cw_bytes("ab", 2))));
    OK(ADD(capture, .name = "gemm", .callback = capture_nothing, CW_USES(cw_null())));
    cw_graph *body = filling(cw_var(symbol_of(mod, "counter")));
    cw_graph *inner = new_graph();
    OK(ADD_TO(inner, fill, .to = cw_slice(new_input(inner, "to", cw_unset()), 0, 2)));
    OK(ADD(subgraph, .name = "part", .graph = inner, CW_BIND({"to", where})));
    OK(ADD(if, .condition = word_of(x, 0), .body = body, .else_body = new_graph()));
    OK(ADD(switch, .condition = n, CW_BODIES(NULL, body, NULL)));
    OK(ADD(while, .body = inner, .max_iterations = cw_u32(3), .passes = word_of(x, 1)));
    OK(ADD(while, .body = new_graph(), .condition = where));
    SAME_TEXT(round_trip(),
              "{\n"
              "  `cuwright`: 1,\n"
              "  `note`: `It was saved by a context without a GPU, so its buffers are zeros.`,\n"
              "  `modules`: {\n"
              "    `main`: `probes.fatbin`,\n"
              "    `clusters`: `clusters.fatbin`\n"
              "  },\n"
              "  `buffers`: {\n"
              "    `x`: `u8[64] = 0`,\n"
              "    `buffer`: `pinned u8[8] = 0`\n"
              "  },\n"
              "  `inputs`: {\n"
              "    `n`: `u32(4)`,\n"
              "    `where`: `x[8:12]`,\n"
              "    `to`: `unset`\n"
              "  },\n"
              "  `scratch`: {\n"
              "    `scratch`: `u8[16]`\n"
              "  },\n"
              "  `nodes`: [\n"
              "    {`constant`: `big`, `offset`: 8, `size`: 4, `value`: `n`},\n"
              "    {`kernel`: `add`, `threads`: `n`, `block`: [32, 2], `shared_bytes`: 128, "
              "`priority`: -1, `flags`: [`no_globals`], `args`: [`out(scratch)`, `in(x)`, "
              "`i32(-3)`, `n`], `uses`: [`inout(where)`], `name`: `sum`},\n"
              "    {`kernel`: `any_cluster`, `module`: `clusters`, `grid`: [0, `n`], `block`: 1, "
              "`cluster`: 2, `shared_bytes`: `n`, `args`: [`null`], `after`: [1, `sum`]},\n"
              "    {`copy`: `x`, `from`: `scratch`, `width`: `n`, `height`: 2, `to_pitch`: 32, "
              "`enabled`: `n`},\n"
              "    {`alloc`: `temporary`, `type`: `u8[8]`},\n"
              "    {`fill`: `temporary[4:8]`, `value`: `f32(0.1)`},\n"
              "    {`free`: `temporary`},\n"
              "    {`event_record`: `event`, `uses`: [`buffer`]},\n"
              "    {`event_wait`: `event`},\n"
              "    {`host`: `report`, `args`: [`in(buffer)`, `hex(6162)`]},\n"
              "    {`capture`: `gemm`, `uses`: [`null`]},\n"
              "    {`name`: `part`, `subgraph`: [\n"
              "      {`fill`: `where[0:2]`}\n"
              "    ]},\n"
              "    {`if`: `x[0:4]`, `body`: [\n"
              "      {`fill`: `var('counter')`}\n"
              "    ], `else_body`: []},\n"
              "    {`switch`: `n`, `bodies`: [null, [\n"
              "      {`fill`: `var('counter')`}\n"
              "    ], null]},\n"
              "    {`while`: null, `max_iterations`: 3, `passes`: `x[4:8]`, `body`: [\n"
              "      {`fill`: `to[0:2]`}\n"
              "    ]},\n"
              "    {`while`: `where`, `body`: []}\n"
              "  ]\n"
              "}\n");
}

Test(saving, structs_arrays_and_textures_keep_their_fields) {
    mod = load_module("members.fatbin");
    const cw_value image = cw_buf(new_named("image", 4096, 0));
    const cw_value w = new_input(graph, "w", cw_u32(8));
    const cw_value tag = new_input(graph, "tag", cw_bytes("abc", 3));
    cw_value rows;
    cw_value none;
    OK(cw_graph_add_array(
        graph, CW_DESC(array, .name = "rows", .item_size = 4, .counts = {w, cw_u32(3), w}), &rows));
    OK(cw_graph_add_array(graph, CW_DESC(array, .item_size = 4, .counts = {w, cw_u32(0)}), &none));
    const cw_value texture = NEW_TEXTURE(
        graph, .name = "luma", .memory = new_slice(graph, image, cw_u32(512), cw_u32(1024)),
        .width = w, .height = cw_u32(2), .pitch = cw_u32(64), .format = CW_TEXEL_U8, .channels = 2,
        .filter = CW_FILTER_LINEAR, .address_mode = {CW_ADDRESS_WRAP, CW_ADDRESS_BORDER},
        .flags = CW_TEXTURE_NORMALIZED_COORDINATES | CW_TEXTURE_NORMALIZED_FLOAT);
    (void)NEW_TEXTURE(graph, .memory = rows, .format = CW_TEXEL_I32);
    OK(ADD_PROBE("move", CW_ARGS(TRANSFER(cw_out(rows), cw_slice(image, 4, 8), w, cw_i32(7)))));
    OK(ADD(constant, .module = mod, .symbol = "stored_sampler",
           .value = CW_STRUCT(sampler, CW_FIELD(sampler, texture, texture),
                              CW_FIELD(sampler, out, none))));
    OK(ADD_PROBE("sample_stored", .name = "sample"));
    const cw_field packed[] = {{1, tag}, {8, image}};
    OK(ADD(constant, .module = mod, .symbol = "settings", .size = 17,
           .value = cw_struct("0123456789abcdefg", 17, packed, 2)));
    SAME_TEXT(round_trip(),
              "{\n"
              "  `cuwright`: 1,\n"
              "  `note`: `It was saved by a context without a GPU, so its buffers are zeros.`,\n"
              "  `modules`: {\n"
              "    `main`: `members.fatbin`\n"
              "  },\n"
              "  `buffers`: {\n"
              "    `image`: `u8[4096] = 0`\n"
              "  },\n"
              "  `inputs`: {\n"
              "    `w`: `u32(8)`,\n"
              "    `tag`: `hex(616263)`\n"
              "  },\n"
              "  `scratch`: {\n"
              "    `rows`: `u8[w, w, 12]`,\n"
              "    `scratch`: `u8[1]`\n"
              "  },\n"
              "  `textures`: {\n"
              "    `luma`: {`memory`: `image[512:1536]`, `width`: `w`, `height`: 2, `pitch`: 64, "
              "`format`: `u8`, `channels`: 2, `filter`: `linear`, `address_mode`: [`wrap`, "
              "`border`], `flags`: [`normalized_coordinates`, `normalized_float`]},\n"
              "    `texture`: {`memory`: `rows`, `format`: `i32`}\n"
              "  },\n"
              "  `nodes`: [\n"
              "    {`kernel`: `move`, `grid`: 1, `block`: 1, `args`: [[`out(rows)`, `w`, "
              "`image[4:12]`, `w`, `hex(000000000700000000000000)`]]},\n"
              "    {`constant`: `stored_sampler`, `value`: [`luma`, `scratch[0:0]`]},\n"
              "    {`kernel`: `sample_stored`, `grid`: 1, `block`: 1, `name`: `sample`},\n"
              "    {`constant`: `settings`, `size`: 17, `value`: {`struct`: [`hex(30)`, `tag`, "
              "`hex(34353637)`, `image`, `hex(67)`], `size`: 17}}\n"
              "  ]\n"
              "}\n");
}

Test(saving, scalars_keep_every_bit_in_few_digits) {
    static const struct {
        cw_value_kind kind;
        uint64_t bits;
        const char *text;
    } cases[] = {
        {CW_VALUE_F32, 0x3dcccccd, "f32(0.1)"},
        {CW_VALUE_F32, 0x42c80000, "f32(100)"},
        {CW_VALUE_F32, 0x80000000, "f32(-0.0)"},
        {CW_VALUE_F32, 0x7f7fffff, "f32(3.4028235e+38)"},
        {CW_VALUE_F32, 0x15ae43fd, NULL}, /* rounding by way of a double changes these two */
        {CW_VALUE_F32, 0x15ae43fe, NULL},
        {CW_VALUE_F32, 1, NULL},
        {CW_VALUE_F32, 0xff800000, "f32(-inf)"},
        {CW_VALUE_F32, 0x7fc00000, "f32(nan)"},
        {CW_VALUE_F32, 0xff800001, "f32(-nan(0x1))"},
        {CW_VALUE_F64, 0x3fd3333333333334, "f64(0.30000000000000004)"},
        {CW_VALUE_F64, 0xc3e0000000000001, NULL},
        {CW_VALUE_F64, 0x7ff0000000000002, "f64(nan(0x2))"},
        {CW_VALUE_I8, 0x80, "i8(-128)"},
        {CW_VALUE_I64, UINT64_C(1) << 63, "i64(-9223372036854775808)"},
        {CW_VALUE_U64, UINT64_MAX, "u64(18446744073709551615)"}};
    enum { COUNT = sizeof cases / sizeof *cases };
    for (size_t i = 0; i < COUNT; i++) {
        const size_t size = cases[i].kind == CW_VALUE_I8    ? 1
                            : cases[i].kind == CW_VALUE_F32 ? 4
                                                            : 8;
        (void)new_input(
            graph, (char[]){(char)('a' + i), 0},
            (cw_value){.kind = (uint16_t)cases[i].kind, .as.u64 = cases[i].bits, .size = size});
    }
    const char *text = round_trip();
    for (size_t i = 0; i < COUNT; i++) {
        cw_input_info info = {.struct_size = sizeof info};
        OK(cw_graph_get_input(cw_job_graph(job), i, &info));
        cr_assert(info.initial.kind == cases[i].kind && info.initial.as.u64 == cases[i].bits,
                  "case %zu", i);
        HOLDS(text, cases[i].text ? cases[i].text : "");
    }
}

Test(saving, any_name_is_kept_or_made_unique) {
    static char longest[4097];
    static char longest_bytes[4097];
    memset(longest, 'a', sizeof longest - 1);
    memset(longest_bytes, 0xff, sizeof longest_bytes - 1);
    static const char *const names[] = {"x",           "x",    "x_2",    "null",  "sm_count",
                                        "in",          "u8",   "pinned", "main",  "it's {\"a\"}/..",
                                        "\xff\x1b[2J", " ",    "3",      "größe", "a\nb",
                                        "inf",         "note", longest,  longest, longest_bytes};
    const cw_value size = new_input(graph, "x", cw_u32(4));
    (void)new_input(graph, "unset", cw_unset());
    (void)new_input(graph, "a.b", cw_f32(__builtin_inff()));
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        cw_value scratch;
        OK(cw_graph_add_array(
            graph, CW_DESC(array, .name = names[i], .item_size = 1, .counts = {size}), &scratch));
        OK(ADD(copy, .name = names[i], .to = scratch, .from = cw_buf(new_named(names[i], 4, 0)),
               .after = &(cw_node){(cw_node)i}, .after_count = i > 0));
    }
    OK(ADD_PROBE("store", CW_ARGS(cw_null(), cw_i32(0))));
    const char *text = round_trip();
    for (const char *const *part =
             (const char *const[]){
                 "`x`: `u32(4)`", "`unset_2`: `unset`", "`from`: `x_3`, `name`: `x`}",
                 "`from`: `x_4`, `name`: `x`, `after`: 1}",
                 "`from`: `x_2`, `name`: `x_2`, `after`: 2}",
                 "`from`: `null_2`, `name`: `null`, `after`: `x_2`}", "`from`: `in`",
                 "`from`: `'it''s {\\`a\\`}/..'`", "`from`: `'\\\\xff\\\\x1b[2J'`",
                 "`from`: `'größe'`", "`module`: `main_2`", NULL};
         *part; part++)
        HOLDS(text, *part);
}

Test(saving, callbacks_share_a_name_only_if_they_are_the_same) {
    int user;
    OK(ADD(host, .name = "log", .callback = do_nothing));
    OK(ADD(host, .name = "log", .callback = do_nothing, .user = &user));
    OK(ADD(capture, .name = "log", .callback = capture_nothing));
    OK(ADD(host, .name = "log", .callback = do_nothing));
    HOLDS(round_trip(), "{`host`: `log`},\n    {`host`: `log_2`},\n    {`capture`: `log_3`},\n    "
                        "{`host`: `log`}\n");
}

Test(saving, modules_keep_their_files_and_rewrites_or_are_to_be_provided) {
    cw_module *modules[2];
    cr_assert_eq(symlink(built("modules/fixed.fatbin"), "{r}.fatbin"), 0);
    OK(cw_module_load_files(ctx, (const char *[]){"{r}.fatbin", built("modules/twice.fatbin")}, 2,
                            CW_DESC(module, .flags = CW_MODULE_OVERLAP_LAUNCHES,
                                    CW_FIXED({"radius@{r}.fatbin", cw_i32(3)},
                                             {"size", cw_bytes((int[]){1, 2, 3}, 12)})),
                            &modules[0]));
    size_t size;
    char *code = read_file(built("modules/probes.fatbin"), &size);
    OK(cw_module_load_memory(ctx, code, size, CW_DESC(module, .name = "plugin"), &modules[1]));
    free(code);
    OK(ADD(kernel, .module = modules[0], .kernel = "exact@{r}.fatbin", ONE_THREAD,
           CW_ARGS(cw_var(symbol_of(modules[1], "counter")))));
    OK(cw_graph_save(graph, FIRST));
    FAILS(cw_job_load_file(ctx, FIRST, NULL, &job), CW_E_BAD_JOB, "modules.plugin");
    load_again(CW_DESC(job,
                       .provided = (const cw_provided_desc *[]){CW_DESC(provided, .name = "plugin",
                                                                        .module = modules[1])},
                       .provided_count = 1));
    HOLDS(
        saved_text(),
        "/{{r}}.fatbin`, `twice.fatbin`], `fixed`: {`radius@0`: `u32(3)`, `size`: "
        "`hex(010000000200000003000000)`}, `flags`: [`overlap_launches`]},\n    `plugin`: null\n");
    HOLDS(saved_text(),
          "{`kernel`: `exact@0`, `grid`: 1, `block`: 1, `args`: [`var('counter', plugin)`]}");
    OK(cw_module_release(modules[0]));
    OK(cw_module_release(modules[1]));
}

Test(saving, a_contained_module_keeps_its_time_limit) {
    mod = load_module_with("probes.fatbin",
                           CW_DESC(module, .flags = CW_MODULE_CONTAIN_FAULTS, .time_limit = 2.094));
    OK(ADD_PROBE("count", .flags = 0));
    HOLDS(round_trip(), "`flags`: [`contain_faults`], `time_limit`: `2.094`}");
}

Test(saving, a_disabled_subgraph_may_have_values_that_do_not_fit) {
    cw_graph *inner = new_graph();
    OK(ADD_TO(inner, copy, .to = new_input(inner, "to", cw_unset()), .from = cw_u32(1)));
    cw_graph *outer = new_graph();
    OK(ADD_TO(outer, subgraph, .graph = inner));
    OK(ADD(subgraph, .graph = outer, .enabled = new_input(graph, "on", cw_u8(0)),
           CW_BIND({"to", cw_buf(new_buffer(8, 0))})));
    HOLDS(round_trip(), "{`copy`: `buffer`, `from`: `u32(1)`}");
    cw_job *other;
    FAILS(cw_job_load_file(ctx, FIRST,
                           CW_DESC(job, .set = (const char *[]){"on=1"}, .set_count = 1), &other),
          CW_E_MISMATCH, "nodes[0].subgraph[0].subgraph[0]");
}

/* ---- What cannot be saved ---- */

/* The graph is then replaced with an empty one. */
#define REFUSED(...)                                         \
    do {                                                     \
        FAILS(cw_graph_save(graph, FIRST), CW_E_UNSUPPORTED, \
              "job.json was not saved: ", __VA_ARGS__);      \
        cr_assert_neq(access(FIRST, F_OK), 0);               \
        graph = new_graph();                                 \
    } while (0)

Test(saving, what_a_file_cannot_hold_is_named_with_the_remedy) {
    cw_buffer *x = new_named("x", 64, 0);
    const uint64_t address = cw_buffer_address(x);
    char packed[9] = {0};
    memcpy(packed + 1, &(uint64_t){address + 64}, sizeof address);

    OK(ADD(host, .callback = do_nothing));
    REFUSED("node 1 (host)", "give it a .name");
    OK(ADD(fill, .to = cw_buf(x), .enabled = new_product(graph, cw_u32(1), cw_u32(1))));
    REFUSED("node 1 (fill): .enabled: ", "derived value", "use an input");
    OK(ADD(fill, .to = new_slice(graph, cw_buf(x), new_input(graph, "n", cw_u32(0)), cw_u32(4))));
    REFUSED("node 1 (fill): .to: a slice of buffer 'x'", "use cw_slice");
    OK(cw_graph_add_array(graph,
                          CW_DESC(array, .name = "rows", .item_size = 1,
                                  .counts = {new_product(graph, cw_u32(1), cw_u32(1))}),
                          &(cw_value){0}));
    REFUSED("array 'rows': .counts[0]: ", "derived value");
    OK(ADD_PROBE("untyped", CW_ARGS(cw_u64(address + 8), cw_i32(0))));
    REFUSED("node 1 (kernel untyped): .args[0]: the number is the address", "cw_struct");
    (void)new_input(graph, "params", cw_bytes(packed, sizeof packed));
    REFUSED("input 'params': the bytes at offset 1 are the address", "cw_struct");
    OK(ADD_PROBE("store", CW_ARGS(cw_device(address, 0), cw_i32(0))));
    REFUSED(".args[0]: device memory at", "give its size");
    (void)new_input(graph, "image", cw_surface_object(0, NULL));
    REFUSED("input 'image'", "cw_graph_add_texture");

    cw_module *module;
    OK(cw_module_load_file(ctx, built("modules/fixed.fatbin"),
                           CW_DESC(module, CW_FIXED({"wide", cw_u64(address)})), &module));
    OK(ADD(kernel, .module = module, .kernel = "exact", ONE_THREAD, CW_ARGS(cw_null())));
    OK(cw_module_release(module));
    REFUSED("fixed constant 'wide' holds an address", "constant node");
    cr_assert_eq(symlink(built("modules/probes.fatbin"), "\xff.fatbin"), 0);
    OK(cw_module_load_file(ctx, "\xff.fatbin", NULL, &module));
    OK(ADD(kernel, .module = module, .kernel = "count", ONE_THREAD));
    OK(cw_module_release(module));
    REFUSED("\\xff.fatbin is not printable UTF-8", "rename it");

    mod = load_module("members.fatbin");
    OK(ADD_PROBE("fetch", CW_ARGS(cw_buf(x), cw_u64(1))));
    REFUSED("(kernel fetch): .args[1]: the kernel takes a texture", "cw_graph_add_texture");
    OK(ADD_PROBE("sample_stored", .name = "sample"));
    REFUSED("no constant node stores one");
    const cw_value count = new_input(graph, "count", cw_u32(1));
    OK(ADD_PROBE("move", CW_ARGS(TRANSFER(cw_buf(x), cw_u64(address), count, cw_i32(0)))));
    REFUSED(".args[0]: the bytes at offset 16 are the address");
    FAILS(cw_graph_save(NULL, FIRST), CW_E_INVALID, "graph is NULL");
    FAILS(cw_graph_save(graph, NULL), CW_E_INVALID, "path is NULL");
    FAILS(cw_exec_save(NULL, FIRST), CW_E_INVALID, "exec is NULL");
}

/* ---- Memory ---- */

static void expect_loaded(const char *name, size_t offset, const void *wanted, size_t size) {
    cw_buffer *buffer;
    char *got = malloc(size);
    OK(cw_job_find_buffer(job, name, &buffer));
    OK(cw_buffer_read(buffer, offset, got, size));
    cr_assert_eq(memcmp(got, wanted, size), 0, "%s is %s", name, items_of(name));
    OK(cw_buffer_release(buffer));
    free(got);
}

Test(saving_contents, ranges_that_overlap_become_one_buffer_with_the_same_alignment) {
    static _Alignas(16) char pageable[32] = "\x93NUMPY is not a header here";
    CUdeviceptr base;
    OK(CW_CU(cuCtxPushCurrent, ctx->handle));
    OK(CW_CU(cuMemAlloc, &base, 2048));
    const uint64_t own = (base + 511) / 512 * 512;
    memcpy((char *)own + 520, "foreign!", 8); /* the fake's memory is the host's */
    cw_buffer *x = new_named("x", 16, 0);
    OK(cw_buffer_write(x, 0, "0123456789abcdef", 16));
    cw_buffer *borrowed;
    OK(cw_buffer_borrow(ctx, CW_DESC(foreign, .name = "lent", .address = own + 1028, .size = 4),
                        &borrowed));

    OK(ADD(copy, .to = cw_device(own + 524, 8), .from = cw_host(pageable + 20, 8)));
    OK(ADD(copy, .to = cw_host(pageable, 8), .from = cw_device(own + 520, 8)));
    OK(ADD(copy, .to = cw_host(pageable + 8, 4), .from = cw_device(cw_buffer_address(x) + 4, 4)));
    OK(ADD(copy, .to = cw_buf(borrowed), .from = cw_host(pageable + 10, 4)));
    OK(ADD(copy, .to = cw_slice(cw_host(pageable + 8, 6), 6, 0),
           .from = cw_slice(cw_device(own, 4), 0, 0)));
    SAME_TEXT(strstr(round_trip(), "`buffers`"),
              "`buffers`: {\n"
              "    `buffer`: `u8[20] = @job.json.data/buffer.npy`,\n"
              "    `buffer_2`: `pinned u8[12] = @job.json.data/buffer_2.npy`,\n"
              "    `buffer_3`: `pinned u8[8] = @job.json.data/buffer_3.npy`,\n"
              "    `buffer_4`: `pinned u8[14] = @job.json.data/buffer_4.npy`,\n"
              "    `x`: `u8[16] = @job.json.data/x.npy`,\n"
              "    `lent`: `u8[8] = @job.json.data/lent.npy`\n"
              "  },\n"
              "  `nodes`: [\n"
              "    {`copy`: `buffer[12:20]`, `from`: `buffer_2[4:12]`},\n"
              "    {`copy`: `buffer_3`, `from`: `buffer[8:16]`},\n"
              "    {`copy`: `buffer_4[8:12]`, `from`: `x[4:8]`},\n"
              "    {`copy`: `lent[4:8]`, `from`: `buffer_4[10:14]`},\n"
              "    {`copy`: `buffer_4[14:14]`, `from`: `null`}\n"
              "  ]\n"
              "}\n");
    expect_loaded("buffer", 0, "\0\0\0\0\0\0\0\0foreign!", 16);
    expect_loaded("buffer_2", 4, pageable + 20, 8);
    expect_loaded("buffer_3", 0, pageable, 8);
    expect_loaded("x", 0, "0123456789abcdef", 16);
    OK(cw_buffer_release(borrowed));

    OK(CW_CU(cuMemFree, base));
    FAILS(cw_graph_save(graph, FIRST), CW_E_INVALID, "CUDA did not allocate or has freed");
}

Test(saving_contents, an_exec_has_its_present_inputs_and_its_own_nodes) {
    enum { LARGE = (3 << 20) + 5 };
    static char pattern[LARGE];
    for (size_t i = 0; i < LARGE; i++)
        pattern[i] = (char)(i % 251);
    cw_buffer *large = new_named("large", LARGE, 0);
    OK(cw_buffer_write(large, 0, pattern, LARGE));
    const cw_value to = new_input(graph, "to", word_of(new_named("unused", 4, 0), 0));
    const cw_value bytes = new_input(graph, "bytes", cw_bytes("abcd", 4));
    OK(ADD(copy, .to = to, .from = bytes));
    OK(cw_graph_add_alloc(graph, CW_DESC(alloc, .size = 8), &(cw_value){0}, NULL));
    cw_exec *exec;
    OK(cw_graph_instantiate(graph, CW_DESC(exec, .flags = CW_EXEC_IN_ORDER), &exec));
    OK(ADD(host, .callback = do_nothing));
    OK(cw_exec_set(exec, to, word_of(large, 0)));
    OK(cw_exec_set(exec, bytes, cw_bytes("wxyz", 4)));
    OK(cw_exec_launch(exec, NULL, NULL));
    OK(cw_exec_save(exec, FIRST));
    OK(cw_exec_release(exec));
    SAME_TEXT(saved_text(),
              "{\n"
              "  `cuwright`: 1,\n"
              "  `note`: `Its exec ran the nodes one after another, as CW_IN_ORDER=1 does.`,\n"
              "  `buffers`: {\n"
              "    `large`: `u8[3145733] = @job.json.data/large.npy`\n"
              "  },\n"
              "  `inputs`: {\n"
              "    `to`: `large[0:4]`,\n"
              "    `bytes`: `hex(7778797a)`\n"
              "  },\n"
              "  `nodes`: [\n"
              "    {`copy`: `to`, `from`: `bytes`},\n"
              "    {`alloc`: `memory`, `type`: `u8[8]`}\n"
              "  ]\n"
              "}\n");
    OK(cw_job_load_file(ctx, FIRST, NULL, &job));
    expect_loaded("large", 0, memcpy(pattern, (char[]){'w', 'x', 'y', 'z'}, 4), LARGE);
}

Test(saving_contents, an_address_inside_a_buffer_draws_a_warning) {
    cw_buffer *table = new_named("table", 16, 0);
    cw_buffer *x = new_named("x", 16, 0);
    OK(ADD(copy, .to = cw_buf(x), .from = cw_buf(table)));
    OK(cw_graph_save(graph, FIRST));
    SAME_TEXT(warnings, "");
    OK(cw_buffer_write(table, 8, &(uint64_t){cw_buffer_address(x) + 4}, 8));
    OK(cw_graph_save(graph, FIRST));
    HOLDS(warnings, FIRST ": buffer 'table' seems to hold an address in 'x' at byte 8");
}

/* ---- Variables ---- */

static void write_symbol(const char *name, size_t offset, const void *data, size_t size) {
    OK(cw_symbol_write_at(symbol_of(mod, name), offset, data, size));
}

/* Runs a constant node that is in no graph that is saved. */
static void store_in(const char *symbol, size_t offset, cw_value value) {
    cw_graph *other = new_graph();
    OK(ADD_TO(other, constant, .module = mod, .symbol = symbol, .offset = offset, .size = 8,
              .value = value));
    run(instantiate(other));
}

Test(saving_contents, written_variables_become_setup_with_addresses_as_what_they_point_to) {
    static const char ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                              ".const .f64 dt;\n.const .u32 steps;\n.const .u32 unwritten;\n"
                              ".global .u32 counter;\n.const .align 8 .u64 target;\n"
                              ".const .align 8 .b8 large_constant[400];\n"
                              ".global .align 8 .b8 large_table[5000];\n"
                              ".entry idle() { ret; }\n";
    write_file("units.ptx", ptx, strlen(ptx));
    OK(ADD_PROBE("count", .name = "first"));
    OK(cw_module_load_files(ctx, (const char *[]){"units.ptx", "units.ptx"}, 2, NULL, &mod));
    OK(ADD(constant, .module = mod, .symbol = "unwritten@*", .value = cw_u32(1)));
    OK(cw_module_release(mod));
    write_symbol("dt@*", 0, &(double){0.25}, 8);
    write_symbol("steps@*", 0, &(int){7}, 4);
    write_symbol("steps@1", 0, &(int){8}, 4);
    write_symbol("large_constant@0", 3, "ab", 2);
    write_symbol("large_constant@0", 5, "c", 1);
    store_in("large_constant@0", 8, cw_var(symbol_of(mod, "counter@1")));
    write_symbol("large_constant@0", 16, (char[260]){[256] = 1}, 260);
    store_in("target@1", 0, word_of(new_named("elsewhere", 16, 0), 1));
    write_symbol("large_table@0", 1000, "data", 4);
    const char *text = round_trip();
    HOLDS(text, "`setup`: [\n"
                "    {`constant`: `dt@*`, `module`: `units`, `value`: `f64(0.25)`},\n"
                "    {`constant`: `large_constant@0`, `module`: `units`, `offset`: 3, `size`: 3, "
                "`value`: `hex(616263)`},\n"
                "    {`constant`: `large_constant@0`, `module`: `units`, `offset`: 8, `size`: 8, "
                "`value`: `var('counter@1', units)`},\n"
                "    {`constant`: `large_constant@0`, `module`: `units`, `offset`: 16, `size`: "
                "256, `value`: `hex(0000");
    HOLDS(text,
          "0000)`},\n"
          "    {`constant`: `large_constant@0`, `module`: `units`, `offset`: 272, `size`: 4, "
          "`value`: `hex(01000000)`},\n"
          "    {`copy`: `var('large_table@0', units)[1000:1004]`, `from`: `large_table_data`},\n"
          "    {`constant`: `steps@0`, `module`: `units`, `value`: `u32(7)`},\n"
          "    {`constant`: `steps@1`, `module`: `units`, `value`: `u32(8)`},\n"
          "    {`constant`: `target@1`, `module`: `units`, `value`: `elsewhere[4:16]`}\n"
          "  ],\n");
    expect_loaded("large_table_data", 0, "data", 4);
}

Test(saving_contents, the_address_of_an_execs_own_memory_is_left_to_the_node_that_stores_it) {
    const cw_value on = new_input(graph, "on", cw_u8(1));
    OK(ADD(constant, .module = mod, .symbol = "target", .value = graph_buffer(4), .enabled = on));
    cw_exec *exec = instantiate(graph);
    run(exec);
    OK(cw_exec_save(exec, FIRST));
    LACKS(saved_text(), "setup");
    OK(cw_exec_set(exec, on, cw_u8(0)));
    FAILS(cw_exec_save(exec, FIRST), CW_E_UNSUPPORTED,
          "variable 'target': the bytes at offset 0 are the address", "enable a constant node");

    graph = new_graph();
    OK(ADD_PROBE("store_through_constant", CW_ARGS(cw_i32(1))));
    FAILS(cw_graph_save(graph, FIRST), CW_E_UNSUPPORTED, "variable 'target'",
          "name that memory in a node's .uses");
}

/* ---- Files ---- */

/* The paths that match, each on a line. */
static const char *list_files(const char *pattern) {
    static char text[1024];
    glob_t found = {0};
    (void)glob(pattern, GLOB_PERIOD, NULL, &found);
    char *end = stpcpy(text, "");
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (found.gl_pathv[i][strlen(found.gl_pathv[i]) - 1] != '.')
            end = stpcpy(stpcpy(end, end > text ? "\n" : ""), found.gl_pathv[i]);
    globfree(&found);
    return text;
}

static void append_to(const char *path) {
    FILE *file = fopen(path, "a");
    cr_assert(file && fputs("mine", file) >= 0 && fclose(file) == 0);
}

Test(saving_contents, a_failed_save_leaves_the_old_job_whole) {
    cw_buffer *x = new_named("x", 4, 0);
    OK(ADD(fill, .to = cw_buf(x)));
    OK(ADD(fill, .to = cw_buf(new_named("unchanged", 4, 0))));
    OK(cw_buffer_write(x, 0, "old", 4));
    OK(cw_graph_save(graph, FIRST));
    char *before = strdup(list_files(FIRST ".data/*"));

    /* First a data file is too large, and then the job file. */
    OK(cw_buffer_write(x, 0, "new", 4));
    OK(ADD(fill, .to = cw_buf(new_named("large", 1000, 0))));
    (void)new_input(graph, "long", cw_bytes((char[2000]){0}, 2000));
    struct rlimit limit;
    cr_assert(getrlimit(RLIMIT_FSIZE, &limit) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    for (rlim_t most = 1000; most <= 2000; most += 1000) {
        cr_assert_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){most, limit.rlim_max}), 0);
        const cw_status statuses[] = {cw_graph_save(graph, SECOND), cw_graph_save(graph, FIRST)};
        cr_assert_eq(setrlimit(RLIMIT_FSIZE, &limit), 0);
        FAILS(statuses[1], CW_E_IO, most == 1000 ? "buffer 'large'" : "cannot write " FIRST ":",
              "File too large");
        cr_assert_eq(statuses[0], CW_E_IO);
        SAME_TEXT(list_files("second/*"), "");
        SAME_TEXT(list_files("first/*"), FIRST "\n" FIRST ".data");
        SAME_TEXT(list_files(FIRST ".data/*"), before);
    }
    free(before);
    OK(cw_job_load_file(ctx, FIRST, NULL, &job));
    expect_loaded("x", 0, "old", 4);

    FAILS(cw_graph_save(graph, "missing/job.json"), CW_E_IO, "No such file");
    FAILS(cw_graph_save(graph, "second"), CW_E_IO, "not a regular file");
    FAILS(cw_graph_save(graph, "second/\xff"), CW_E_UNSUPPORTED, "not printable UTF-8");
    append_to(SECOND ".data");
    FAILS(cw_graph_save(graph, SECOND), CW_E_IO, "Not a directory");
    SAME_TEXT(list_files("second*"), "second");
}

Test(saving_contents, saving_again_removes_only_what_earlier_saves_wrote) {
    cw_buffer *x = new_named("x", 4, 0);
    OK(ADD(fill, .to = cw_buf(x)));
    OK(ADD(fill, .to = cw_buf(new_named("../edited", 4, 0))));
    OK(cw_graph_save(graph, FIRST));
    char *stale = strdup(list_files(FIRST ".data/x-*"));
    char *edited = strdup(list_files(FIRST ".data/2-*"));
    append_to(edited);
    append_to(FIRST ".data/x-01234567.npy");
    cr_assert_eq(link(stale, FIRST ".data/copy.npy"), 0);

    OK(cw_buffer_write(x, 0, "new", 4));
    OK(cw_graph_save(graph, FIRST));
    cr_assert_neq(access(stale, F_OK), 0);
    OK(cw_job_load_file(ctx, FIRST, NULL, &job));
    expect_loaded("x", 0, "new", 4);

    OK(cw_graph_save(new_graph(), FIRST));
    char wanted[256];
    (void)snprintf(wanted, sizeof wanted,
                   "%s\n" FIRST ".data/copy.npy\n" FIRST ".data/x-01234567.npy", edited);
    SAME_TEXT(list_files(FIRST ".data/*"), wanted);
    free(stale);
    free(edited);

    OK(cw_graph_save(graph, "second/ {n}.json"));
    OK(cw_job_release(job));
    OK(cw_job_load_file(ctx, "second/ {n}.json", NULL, &job));
    OK(cw_graph_save(new_graph(), "second/ {n}.json"));
    SAME_TEXT(list_files("second/*"), "second/ {n}.json");
}

static void *save_often(void *of) {
    cw_status status = CW_OK;
    for (int i = 0; i < 50 && status == CW_OK; i++)
        status = cw_graph_save(of, FIRST);
    return (void *)(uintptr_t)status;
}

Test(saving_contents, saves_to_one_path_take_turns) {
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, save_often,
                                    filling(cw_buf(new_named(i ? "x" : "y", 4, 0)))),
                     0);
    for (int i = 0; i < 2; i++) {
        void *status;
        cr_assert(pthread_join(threads[i], &status) == 0 && !status);
    }
    OK(cw_job_load_file(ctx, FIRST, NULL, &job));
    LACKS(list_files(FIRST ".data/*"), "\n");
}
