/* The text that cw_graph_save writes, and what it refuses. These tests only plan. */
#include "../support/members.h"
#include "save_common.h"

#include <stdlib.h>
#include <unistd.h>

TestSuite(saving, .init = open_planned_saves, .fini = close_jobs);

static int capture_nothing(void *user, struct CUstream_st *stream, const cw_value *args) {
    (void)user, (void)stream, (void)args;
    return 0;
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
