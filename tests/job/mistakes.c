/* Files that are wrong, and files that only look unusual. */
#include "common.h"

#include <stdio.h>
#include <unistd.h>

TestSuite(mistakes, .init = open_planned_jobs, .fini = close_jobs);

static cw_status load_file(const char *text) {
    write_file("a.json", text, strlen(text));
    OK(cw_job_release(job));
    return cw_job_load_file(ctx, "a.json", NULL, &job);
}

Test(mistakes, what_editors_add_makes_no_difference) {
    OK(load_file("\xef\xbb\xbf \r\n{ \"cuwright\" : 1,\r\n\t\"note\": [\"any\"],\r\n"
                 "\"buffers\": {\"x\": \" pinned  f32 [ 2 , 3 ]  =  iota ( 1 , 2 ) \"},\r\n"
                 "\"nodes\": [{\"fill\": \" x [ 1 : 3 ] \", \"note\": 1}]}\r\n\r\n"));
    cw_buffer *buffer;
    OK(cw_job_find_buffer(job, "x", &buffer));
    cr_assert(cw_buffer_size(buffer) == 24 && cw_buffer_data(buffer));
    OK(cw_buffer_release(buffer));
}

Test(mistakes, in_the_json_name_their_cause) {
    static const char *const cases[][2] = {
        {"{\"cuwright\": 1,\n // why\n}", "a.json: line 2, column 2: JSON has no comments"},
        {"/* why */ {}", "no comments"},
        {"{\"cuwright\": 1} # why", "no comments"},
        {"{\"cuwright\": 1,\r\n}", "line 2, column 1: JSON allows no trailing comma"},
        {"{\"nodes\": [1, ]}", "no trailing comma"},
        {"{'cuwright': 1}", "plain double quotes"},
        {"{\xe2\x80\x9c"
         "cuwright",
         "plain double quotes"},
        {"{\xc2\xa0}", "no-break space"},
        {"{\"a\": \"C:\\code\"}", "a backslash"},
        {"{\"note\": \"caf\xe9\"}", "not UTF-8"},
        {"\xff\xfe{", "UTF-16"},
        {"{\"nodes\": [], \"nodes\": []}", "duplicate"},
        {"{\"nodes\": [", "ends too soon"},
        {" \n", "is empty"},
        {"[]", "not a job file"},
        {"{\"cuwright\": \"1\"}", "cuwright: this must be 1"},
        {"{\"cuwright\": 1}", "nodes: this is missing"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        FAILS(load_file(cases[i][0]), CW_E_BAD_JOB, cases[i][1]);
    FAILS(load_file("{\"cuwright\": 2, \"new\": 1}"), CW_E_UNSUPPORTED, "version 2", "newer");
    FAILS(cw_job_load_file(ctx, "none.json", NULL, &job), CW_E_IO, "none.json: cannot open");
}

Test(mistakes, past_a_limit) {
    static char text[8192];
    memset(text, '[', sizeof text - 1);
    FAILS(load_file(text), CW_E_LIMIT, "depth");
    cr_assert_eq(truncate("a.json", (256 << 20) + 1), 0);
    FAILS(cw_job_load_file(ctx, "a.json", NULL, &job), CW_E_LIMIT, "at most 256 MiB");
    for (int depth = 63; depth <= 65; depth += 2) {
        char *at = stpcpy(text, "`nodes`: [");
        for (int i = 0; i < 2 * depth; i++)
            at = stpcpy(at, i < depth ? "{`subgraph`: [" : "]}");
        stpcpy(at, "]");
        cr_assert_eq(load_job(text), depth == 63 ? CW_OK : CW_E_LIMIT, "%s", cw_last_error());
    }
    FAILS(load_job("`buffers`: {`x`: `f64[1Gi, 1Gi]`}"), CW_E_LIMIT, "column 10", "16 TiB");
}

Test(mistakes, a_plan_allocates_no_data) {
    OK(load_job("`buffers`: {`x`: `f32[1024Gi] = random(0, 1)`, `y`: `f32[1024Gi] = x`},"
                "`expect`: [{`that`: `y`, `equals`: `iota`}]"));
    FAILS(cw_job_verify(job), CW_E_NO_DEVICE, "was created without one");
    FAILS(cw_job_reset(job, NULL), CW_E_NO_DEVICE, "was created without one");
}

Test(mistakes, in_declarations) {
    EXPECT_REFUSALS(
        {"`bufers`: {}", "there is no key 'bufers' here; did you mean 'buffers'?"},
        {"`params`: []", "params: this is a list, and it must be an object"},
        {"`params`: {`a`: `b`, `b`: 1}", "params.a, column 1: 'b' is not the name of a param"},
        {"`params`: {`sm_count`: 1}", "params.sm_count: 'sm_count' is already the name of a param"},
        {"`params`: {``: 1}", "params.: a name cannot be empty"},
        {"`modules`: {`m`: null}", "modules.m: the module has no file"},
        {"`modules`: {`m`: `none.ptx`}", "modules.m: none.ptx: cannot open"},
        {"`modules`: {`m`: {`files`: `a`, `flags`: [`overlap`]}}",
         "modules.m.flags[0]: there is no word 'overlap' here; did you mean"},
        {"`modules`: {`m`: {`files`: `a`, `time_limit`: 2}}",
         "modules.m.time_limit: a time limit needs the flag \"contain_faults\""},
        {"`modules`: {`m`: {`files`: `a`, `flags`: [`contain_faults`], `time_limit`: -1}}",
         "modules.m.time_limit: a time limit cannot be negative"},
        {"`modules`: {`m`: {`files`: `a`, `fixed`: {`r`: 2}}}",
         "modules.m.fixed.r, column 1: this number needs a type, as in i32(2), because"},
        {"`buffers`: {`x`: `float[4]`}",
         "buffers.x, column 1: 'float' is not a type; did you mean 'f32'?"},
        {"`buffers`: {`x`: `f32[0]`}", "buffers.x, column 5: this is 0, and it must be at least 1"},
        {"`buffers`: {`x`: `f32[2][2]`}", "buffers.x, column 7: '=' or the end should come here"},
        {"`buffers`: {`x`: 4}", "buffers.x: this is a number, and it must be a string such as"},
        {"`buffers`: {`x`: `f32[2] = 1, 2, 3`}", "buffers.x, column 10: there are 3 numbers for 2"},
        {"`buffers`: {`x`: `f32[2] = randon(0, 1)`}",
         "buffers.x, column 10: 'randon' is not the name of a buffer or a param; did you mean "
         "'random'?"},
        {"`buffers`: {`x`: `f32[2] = random`}", "buffers.x, column 10: random needs a range"},
        {"`buffers`: {`x`: `f32[2] = random(1, 1)`}",
         "buffers.x, column 10: random(low, high) needs"},
        {"`buffers`: {`x`: `f32[2] = random(0, inf)`}",
         "buffers.x, column 10: the range of the items"},
        {"`buffers`: {`x`: `u8[300] = iota`}",
         "buffers.x, column 11: the highest value of its range: 299 does not fit in u8"},
        {"`buffers`: {`x`: `f32[2]`, `y`: `i32[2] = x`}",
         "buffers.y: 'x' holds f32, and i32 is needed"},
        {"`buffers`: {`x`: `f32[2]`, `y`: `f32[3] = x`}", "buffers.y, column 10: this has 2 items"},
        {"`inputs`: {`k`: 1.5}", "inputs.k, column 1: this number needs a type, as in f32(1.5)"},
        {"`inputs`: {`k`: `u32(1)`}, `buffers`: {`x`: `u8[k]`}", "buffers.x, column 4: 'k' is not"},
        {"`scratch`: {`t`: `u8[4] = 0`}", "scratch.t, column 7: scratch memory starts as zeros"},
        {"`inputs`: {`k`: `u32(1)`}, `scratch`: {`t`: `u8[2 * k]`}",
         "scratch.t, column 8: 'k' is an input, and a param is needed here"},
        {"`textures`: {`t`: {`format`: `f23`}}",
         "textures.t.format: there is no word 'f23' here; did you mean 'f32'?"},
        {"`bench`: {`sweep`: {`m`: [1]}}, `params`: {`n`: 1}",
         "bench.sweep.m: there is no param, input, module or buffer 'm'; did you mean 'n'?"},
        {"`bench`: {`sweep`: {`n`: [`1, 2`]}}, `params`: {`n`: 1}",
         "bench.sweep.n[0]: a value in a sweep"},
        {"`expect`: [{`that`: `y`}], `buffers`: {`x`: `u8[1]`}",
         "expect[0].that, column 1: 'y' is"},
        {"`expect`: [{`that`: `x`, `equals`: 0, `atol`: -1}], `buffers`: {`x`: `u8[1]`}",
         "expect[0].atol: a tolerance cannot be negative"});
}

#define WITH(nodes)                                                                               \
    "`params`: {`n`: 4}, `buffers`: {`data`: `i32[n]`}, `inputs`: {`k`: `i32(1)`, `m`: `unset`}," \
    "`nodes`: [" nodes "]"
#define STORE(args) "{`kernel`: `store`, `grid`: 1, `block`: 1, `args`: [" args "]}"

Test(mistakes, in_values) {
    EXPECT_REFUSALS(
        {WITH(STORE("`out(dta)`, 1")),
         "nodes[0].args[0], column 5: 'dta' is not the name of a buffer, an input or a param; did "
         "you mean 'data'?"},
        {WITH(STORE("`otu(data)`, 1")),
         "nodes[0].args[0], column 1: there is no type or function 'otu'; did you mean 'out'?"},
        {WITH(STORE("`data`, `int(1)`")),
         "nodes[0].args[1], column 1: there is no type or function "
         "'int'; did you mean 'i32'?"},
        {WITH(STORE("`data`, 1.5")), "nodes[0].args[1], column 1: 1.5 is not an integer"},
        {WITH(STORE("`data`, `k + 1`")), "nodes[0].args[1], column 1: only params can be in an"},
        {WITH(STORE("`data + 1`, 1")), "nodes[0].args[0], column 1: only params can be in an"},
        {WITH(STORE("`data`, `1 + k`")),
         "nodes[0].args[1], column 5: 'k' is an input, and a param"},
        {WITH(STORE("`data[1]`, 1")), "nodes[0].args[0], column 7: a slice is [first:end]"},
        {WITH(STORE("`data[1:5]`, 1")),
         "nodes[0].args[0], column 8: this is 5, and it must be at most"},
        {WITH(STORE("`m[1:]`, 1")), "nodes[0].args[0], column 5: a number or a param should come"},
        {WITH(STORE("`in(n)`, 1")), "nodes[0].args[0], column 4: in() takes memory"},
        {WITH(STORE("`var('countr')`, 1")), "nodes[0].args[0], column 5: "},
        {WITH(STORE("`data`, `hex(123)`")), "nodes[0].args[1], column 7: each byte is two"},
        {WITH(STORE("`data`, [1]")), "nodes[0].args[1][0], column 1: this number needs a type"},
        {WITH(STORE("`data`, []")), "nodes[0].args[1]: a struct needs at least one member"},
        {WITH(STORE("{`struct`: [`data`], `size`: 4}, 1")), "nodes[0].args[0]: the members take 8"},
        {WITH(STORE("0, 1")),
         "nodes[0].args[0], column 1: this is a number, and the parameter is a"},
        {WITH(STORE("`data`, `f32(1)`")),
         "nodes[0] (kernel store): .args[1]: the parameter is int"},
        {WITH(STORE("`data`, 1, 2")), "nodes[0] (kernel store): the kernel takes 2 arguments"},
        {WITH("{`kernel`: `untyped`, `grid`: 1, `block`: 1, `args`: [`data`, `n`]}"),
         "nodes[0].args[1], column 1: this number needs a type, as in i32(n), because the "
         "kernel's"});
}

Test(mistakes, in_nodes) {
    EXPECT_REFUSALS(
        {WITH("1"), "nodes[0]: this is a number, and it must be a node"},
        {WITH("{`grid`: 1, `kernal`: `store`}"),
         "nodes[0]: a node needs a key that names its kind; did you mean 'kernel'?"},
        {WITH("{`fill`: `data`, `while`: 1}"), "nodes[0]: a node has one kind"},
        {WITH("{`kernel`: `store`, `blocks`: 1}"),
         "nodes[0]: there is no key 'blocks' here; did you mean 'block'?"},
        {WITH("{`kernel`: `stor`}"), "nodes[0].kernel: "},
        {WITH("{`kernel`: `store`, `module`: `mian`}"),
         "nodes[0].module: 'mian' is not the name of"},
        {WITH("{`kernel`: `store`, `grid`: [1, 1, 1, 1]}"), "nodes[0].grid: this must have one to"},
        {WITH("{`kernel`: `store`, `cluster`: `k`}"), "nodes[0].cluster: its sizes must be"},
        {WITH("{`kernel`: `count`, `grid`: 1, `block`: 2048}"),
         "nodes[0] (kernel count): .block[0] is 2048"},
        {WITH("{`constant`: `first`}"), "nodes[0].value: this is missing"},
        {WITH("{`fill`: `m`, `value`: 1}"), "nodes[0].value, column 1: this number needs a type"},
        {WITH("{`fill`: `data`, `name`: `one`}, {`fill`: `data`, `after`: [`on`]}"),
         "nodes[1].after[0]: no earlier node has the name 'on'; did you mean 'one'?"},
        {WITH("{`fill`: `data`, `name`: `a`}, {`fill`: `data`, `name`: `a`},"
              "{`fill`: `data`, `after`: `a`}"),
         "nodes[2].after: several nodes have the name 'a'"},
        {WITH("{`fill`: `data`}, {`subgraph`: [{`fill`: `data`, `after`: 1}]}"),
         "nodes[1].subgraph[0].after: this is not an earlier node of the same list; this node is "
         "number 3"},
        {WITH("{`subgraph`: [{`alloc`: `t`, `type`: `u8[4]`}]}, {`fill`: `t`}"),
         "nodes[1].fill, column 1: 't' is allocated in another list of nodes"},
        {WITH("{`alloc`: `t`, `type`: `u8[4]`}, {`subgraph`: [{`free`: `t`}]}"),
         "nodes[1].subgraph[0].free: only the list of nodes that allocates 't'"},
        {WITH("{`event_wait`: `data`}"),
         "nodes[0].event_wait: 'data' is already the name of a buffer"},
        {WITH("{`switch`: `k`, `bodies`: [null, [" STORE("`data`") "]]}"),
         "nodes[0].bodies[1][0] (kernel store): the kernel takes 2"},
        {WITH("") ", `setup`: [" STORE("`data`, `k`") "]",
         "setup[0].args[1], column 1: 'k' belongs to the graph"});
}

Test(mistakes, that_are_found_later_also_give_the_place) {
    OK(load_job(WITH("{`if`: `k`, `body`: [{`kernel`: `add`, `grid`: 1, `block`: 32,"
                     "`args`: [`data`, `data`, 1, 5]}]}")));
    OK(cw_graph_check(cw_job_graph(job), NULL));
    HOLDS(warnings, "job: nodes[0].body[0] (kernel add) ");
    HOLDS(warnings, "past the end of buffer 'data'");
}

Test(mistakes, in_what_the_caller_sets) {
    static const char *const cases[][2] = {
        {"nn=1", "job: nn=1: there is no param, input, module or buffer 'nn'; did you mean 'n'?"},
        {"n", "job: n: a setting is NAME=VALUE"},
        {"n=1 +", "job: n=1 +, column 4: a number or a param is missing"},
        {"k=f32(1)", "job: k=f32(1): the input takes a cw_i32"},
        {"m=1", "because the input is not a number"},
        {"data=@none.npy", "job: data=@none.npy, column 2: none.npy: cannot open"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        SET(cases[i][0]);
        cr_assert_neq(load_job(WITH("")), CW_OK);
        HOLDS(cw_last_error(), cases[i][1]);
    }
}

/* ---- Data files ---- */

static cw_status load_npy(const char *declaration, const char *dictionary, size_t data_size) {
    char file[256] = "\x93NUMPY\x01";
    file[8] = (char)strlen(dictionary);
    const size_t header = (size_t)(stpcpy(file + 10, dictionary) - file);
    write_file("x.npy", file, header + data_size);
    char keys[128];
    (void)snprintf(keys, sizeof keys, "`buffers`: {`x`: `%s@x.npy`}", declaration);
    return load_job(keys);
}

#define NPY(descr, order, shape) \
    "{'descr': " descr ", 'fortran_order': " order ", 'shape': " shape "}"

Test(mistakes, in_npy_files_name_their_cause) {
    OK(load_npy("f32[6] = ", NPY("'<f4'", "False", "(2L, 3L)"), 24));
    OK(load_npy("f32[6] = ", NPY("'<f4'", "True", "(1, 6)"), 24));
    OK(load_npy("bf16[1] = ", NPY("'<i2'", "False", "()"), 2));
    OK(load_npy("", NPY("'|V2'", "False", "(3,)"), 6));
    static const struct {
        const char *dictionary;
        size_t size;
        const char *cause;
    } cases[] = {{NPY("'<f8'", "False", "(6,)"), 48, "it holds f64, and f32 is needed"},
                 {NPY("'>f4'", "False", "(6,)"), 24, "big-endian; convert it with astype('<f4')"},
                 {NPY("'<f4'", "True", "(2, 3)"), 24, "Fortran order"},
                 {NPY("'|b1'", "False", "(6,)"), 6, "booleans"},
                 {NPY("'<c8'", "False", "(3,)"), 24, "complex numbers"},
                 {NPY("'|O'", "False", "(3,)"), 24, "Python objects"},
                 {NPY("[('a', '<f4')]", "False", "(6,)"), 24, "records"},
                 {NPY("'<f4'", "False", "(5,)"), 20, "it has 5 items, and 6 are needed"},
                 {NPY("'<f4'", "False", "(0,)"), 0, "empty"},
                 {NPY("'<f4'", "False", "(6,)"), 23, "cut short"},
                 {NPY("'<f4'", "False", "(6,)"), 25, "more than one array"},
                 {NPY("'<f4'", "False", "(4611686018427387910,)"), 24, "too large"},
                 {"{'descr': '<f4', 'shape': (6,)}", 24, "damaged"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        FAILS(load_npy("f32[6] = ", cases[i].dictionary, cases[i].size), CW_E_BAD_JOB,
              "job: buffers.x, column 11: x.npy: ", cases[i].cause);
}

Test(mistakes, in_other_data_files_too) {
    write_file("x.bin", "12345678", 8);
    write_file("x.npz", "PK\3\4", 4);
    write_file("cut.npy", "\x93NUMPY\1", 7);
    OK(load_job("`buffers`: {`x`: `f32[2] = @x.bin`}"));
    EXPECT_REFUSALS(
        {"`buffers`: {`x`: `f32[3] = @x.bin`}", "buffers.x, column 11: x.bin: it is not an .npy "
                                                "file, and it has 8 bytes where f32[3] needs 12"},
        {"`buffers`: {`x`: `@x.bin`}",
         "buffers.x, column 2: x.bin: it is not an .npy file, so give"},
        {"`buffers`: {`x`: `@x.npz`}", "buffers.x, column 2: x.npz: it is a zip archive"},
        {"`buffers`: {`x`: `@cut.npy`}", "buffers.x, column 2: cut.npy: it is cut short"},
        {"`buffers`: {`x`: `@.`}", "buffers.x, column 2: .: is a folder"});
}
