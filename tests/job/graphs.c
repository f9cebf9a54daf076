/* The graphs that jobs become, with no GPU. */
#include "common.h"
#include "graph/graph.h"
#include "graph/layout.h"
#include "module/kernel.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

TestSuite(graphs, .init = open_planned_jobs, .fini = close_jobs);

static const cw_graph_node *node_at(cw_node id) {
    return cw_program_node(&cw_job_graph(job)->program, id);
}

static const char *edges_of_job(void) {
    cw_graph *scenes = graph;
    graph = cw_job_graph(job);
    const char *text = edges();
    graph = scenes;
    return text;
}

/* Each node's kind, and after a colon its parent if it has one. */
static const char *kinds(void) {
    static char text[512];
    FILE *out = fmemopen(text, sizeof text, "w");
    for (cw_node id = 1; id <= cw_job_graph(job)->program.nodes.count; id++) {
        (void)fprintf(out, "%s%s", id > 1 ? " " : "", node_at(id)->type->name);
        if (node_at(id)->parent)
            (void)fprintf(out, ":%u", node_at(id)->parent);
    }
    cr_assert_eq(fclose(out), 0);
    return text;
}

static void load_example(const char *name) {
    OK(cw_job_release(job));
    OK(cw_job_load_file(ctx, built("examples/jobs/%s.json", name), NULL, &job));
    OK(cw_graph_check(cw_job_graph(job), NULL));
    SAME_TEXT(warnings, "");
}

/* They are the fixtures of version 1 of the format. */
Test(graphs, the_examples_open) {
    load_example("blur");
    SAME_TEXT(kinds(), "kernel");
    load_example("solver");
    SAME_TEXT(kinds(), "constant kernel kernel while kernel:4 kernel:4 kernel:4 kernel:4 kernel:4");
    HOLDS(edges_of_job(), "3>4 5>6 6>7 7>8 8>9");
    load_example("particles");
    SAME_TEXT(kinds(), "kernel capture host");
    SAME_TEXT(edges_of_job(), "1>2 2>3");
}

Test(graphs, a_description_needs_no_other_file) {
    static const char keys[] =
        "`params`: {`n`: 8, `b`: 2.0}, `modules`: {`m`: `none.ptx`}, `buffers`: {`x`: `@none.npy`},"
        "`setup`: [{`capture`: `gemm`}], `nodes`: [{`host`: `show`}, {`if`: 1, `body`: "
        "[{`capture`: "
        "`gemm`}, {`capture`: `fft`}]}], `bench`: {`sweep`: {`n`: [1, `min(2, 3)`, 0.1], `b`: "
        "true},"
        "`where`: `n > 0`, `bytes`: `64 / n`, `flops`: `1 / b`}";
    job_desc.flags = CW_JOB_DESCRIBE_ONLY;
    cw_job_info info = {.struct_size = sizeof info};
    OK(load_job(keys));
    OK(cw_job_get_info(job, &info));
    cr_assert(info.sweep_count == 2 && info.host_function_count == 1 &&
              info.capture_function_count == 2);
    SAME_TEXT(info.sweep[0], "n=1,min(2, 3),0.1");
    SAME_TEXT(info.capture_functions[1], "fft");
    cr_assert(info.bytes == 8 && info.flops == 0.5 && !info.skipped);
    SET(" n = 0 ");
    OK(load_job(keys));
    OK(cw_job_get_info(job, &info));
    cr_assert(info.skipped);
}

Test(graphs, every_kind_of_node_loads) {
    OK(load_job(
        "`buffers`: {`x`: `i32[8]`, `p`: `pinned i32[8]`}, `inputs`: {`k`: `u32(2)`, `view`: `s`},"
        "`scratch`: {`a`: `i32[k, 4]`, `s`: `i32[8]`},"
        "`nodes`: [{`alloc`: `t`, `type`: `i32[8]`}, {`fill`: `t`, `value`: -1, `name`: `ones`},"
        "{`constant`: `first`, `value`: `i32(3)`}, {`copy`: `x`, `from`: `t`, `width`: 8, "
        "`height`: 2,"
        "`to_pitch`: 16, `from_pitch`: 8}, {`subgraph`: [{`copy`: `a[0:8]`, `from`: `t`}, {`if`: "
        "`k`,"
        "`body`: [{`fill`: `view[4:8]`}], `else_body`: [{`fill`: `s[:4]`}]}]}, {`free`: `t`},"
        "{`switch`: `x[0:1]`, `bodies`: [null, [{`fill`: `a`}]]}, {`while`: null, "
        "`max_iterations`: 3,"
        "`passes`: `s[7:]`, `body`: [{`kernel`: `count`, `grid`: 1, `block`: 1}]},"
        "{`event_record`: `e`, `uses`: [`x`]}, {`event_wait`: `e`, `after`: [`ones`, 6]},"
        "{`host`: `f`, `args`: [`p`, `k`], `uses`: [`null`]}, {`capture`: `g`, `enabled`: "
        "false}]"));
    SAME_TEXT(kinds(), "alloc fill constant copy subgraph copy:5 if:5 fill:7 fill:7 free switch "
                       "fill:11 while kernel:13 event_record event_wait host capture");
    cr_assert(node_at(16)->after_count == 2 && node_at(16)->after[0] == 2);
    cr_assert(node_at(2)->operands[CW_OPERAND_FROM].kind == CW_VALUE_I32);
    cr_assert(node_at(8)->operands->offset == 16 && node_at(8)->operands->size == 16);
    cr_assert(node_at(6)->operands->is_array && node_at(12)->body == 1);
    cr_assert(node_at(18)->enabled && !node_at(18)->enabled->as.bits);
    SAME_TEXT(node_at(17)->name, "f");
    cw_graph_info info = {.struct_size = sizeof info};
    OK(cw_graph_get_info(cw_job_graph(job), &info));
    cr_assert_eq(info.input_count, 2, "the bodies' inputs must all be bound");
}

Test(graphs, a_kernel_gets_its_shape_and_the_types_of_its_numbers) {
    OK(load_job(
        "`buffers`: {`x`: `i32[8]`}, `inputs`: {`b`: `u32(32)`}, `nodes`: ["
        "{`kernel`: `add`, `grid`: [2, 3], `block`: `2 * 16`, `shared_bytes`: `1Ki`,"
        "`priority`: -1, `flags`: `no_globals`, `args`: [`x`, `in(x[2:4])`, -5, `4Gi - 1`]},"
        "{`kernel`: `scale`, `grid`: [4, 0], `block`: `b`, `args`: [`inout(x)`, 2]}]"));
    const cw_graph_node *add = node_at(1), *scale = node_at(2);
    const cw_launch_shape shape = add->as.kernel.shape;
    cr_assert(shape.grid[1] == 3 && shape.block[0] == 32 && shape.shared_bytes == 1024);
    cr_assert(add->as.kernel.priority == -1 && !add->as.kernel.touches_globals);
    cr_assert(add->operands[1].offset == 8 && add->operands[1].access == CW_ACCESS_READ);
    cr_assert(add->operands[2].kind == CW_VALUE_I32 && add->operands[3].kind == CW_VALUE_U32);
    cr_assert(scale->operands[1].kind == CW_VALUE_F32 && scale->operands[1].as.bits == 0x40000000);
    cr_assert(scale->as.kernel.shape_operands.grid == 2 &&
              scale->as.kernel.shape_operands.block == 1);
}

Test(graphs, a_list_is_laid_out_as_a_struct) {
    OK(load_job(
        "`inputs`: {`s`: [`u8(1)`, [`i16(-1, 2)`, `u8(3)`], `hex(04 05)`, `f32(1)`, `f16(1)`],"
        "`t`: {`struct`: [`u64(1)`, `u8(2)`], `size`: 9}}"));
    cw_input_info input = {.struct_size = sizeof input};
    OK(cw_graph_get_input(cw_job_graph(job), 0, &input));
    cr_assert_eq(input.initial.size, 20);
    cr_assert_arr_eq(input.initial.as.bytes, "\1\0\xff\xff\2\0\3\0\4\5\0\0\0\0\x80\x3f\0\x3c\0",
                     20);
    OK(cw_graph_get_input(cw_job_graph(job), 1, &input));
    cr_assert_eq(input.initial.size, 9);
}

Test(graphs, a_texture_reaches_a_body) {
    OK(load_job(
        "`buffers`: {`x`: `f32[16, 64]`}, `inputs`: {`h`: `u32(16)`}, `textures`: {`t`: {"
        "`memory`: `x`, `width`: 64, `height`: `h`, `format`: `f32`, `filter`: `linear`,"
        "`address_mode`: [`wrap`, `border`], `flags`: [`normalized_coordinates`]}},"
        "`nodes`: [{`fill`: `x`}, {`subgraph`: [{`kernel`: `untyped`, `grid`: 1, `block`: 1,"
        "`args`: [`t`, `i32(0)`]}]}]"));
    SAME_TEXT(edges_of_job(), "1>3");
}

Test(graphs, declared_names_come_before_the_words_of_the_format) {
    OK(load_job("`params`: {`inf`: 2, `in`: 1}, `buffers`: {`out`: `i32[inf]`, `null`: `i32[in]`,"
                "`a b`: `i32[2] = out`}, `nodes`: [{`copy`: `out(out[:1])`, `from`: `null`},"
                "{`copy`: `'a b'[1:]`, `from`: `var('counter')`}]"));
    cr_assert(node_at(1)->operands[CW_OPERAND_FROM].kind == CW_VALUE_BUFFER);
    cr_assert(node_at(2)->operands[CW_OPERAND_FROM].kind == CW_VALUE_VARIABLE);
}

Test(graphs, paths_start_at_the_file_unless_they_are_set) {
    static const char text[] = "{\"cuwright\": 1, \"params\": {\"t\": 2}, \"nodes\": [],"
                               "\"bench\": {\"sweep\": {\"m\": [\"k{t}.ptx\"]}},"
                               "\"modules\": {\"m\": {\"files\": [\"k{t}.ptx\"]}}}";
    cr_assert(mkdir("in", 0700) == 0 && symlink(built("modules/fill.ptx"), "in/k2.ptx") == 0);
    write_file("in/a.json", text, strlen(text));
    OK(cw_job_load_file(ctx, "in/a.json", NULL, &job));
    cw_module *module;
    OK(cw_job_find_module(job, "m", &module));
    OK(cw_module_release(module));
    FAILS(cw_job_find_module(job, "mm", &module), CW_E_NOT_FOUND, "in/a.json: ", "mean 'm'");
    OK(cw_job_release(job));
    OK(cw_job_load_memory(ctx, text, sizeof text, CW_DESC(job, .directory = "in"), &job));
    OK(cw_job_release(job));
    job_desc.name = NULL;
    SET("m=k2.ptx");
    FAILS(cw_job_load_file(ctx, "in/a.json", &job_desc, &job), CW_E_IO, "in/a.json: modules.m");
    SET("m= k{t}.ptx");
    OK(cw_job_load_file(ctx, "in/a.json", &job_desc, &job));
    OK(cw_job_release(job));
    SET("m=in/k2.ptx");
    OK(cw_job_load_file(ctx, "in/a.json", &job_desc, &job));
}
