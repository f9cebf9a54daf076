/* Whatever ptxas accepts must be read, and give the kernels and variables that its cubin has. */
#include "common.h"
#include "declarations_generator.h"

#include "image/elf_file.h"
#include "image/image_private.h"
#include "image/unpack.h"
#include "ptx/summary/summary.h"

#include <unistd.h>

enum { USUAL_SEEDS = 28 };

static char folder[] = "/tmp/cuwright-XXXXXX";

static void open_folder(void) {
    cr_assert_not_null(mkdtemp(folder));
    cr_assert_eq(chdir(folder), 0);
}

static void assemble(const generated_module *module, const char *text, const char *path) {
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
    static const char ptxas[] = CUDA_ROOT "/bin/ptxas";
    char arch[16];
    (void)snprintf(arch, sizeof arch, "-arch=sm_%u", module->sm);
    expect_program((const char *const[]){ptxas, "-w", arch, path, "-o", "out.cubin",
                                         module->relocatable ? "-c" : NULL, NULL},
                   0, NULL);
}

static cw_code read_code(const char *path, uint32_t sm) {
    cw_image *image;
    cw_code code;
    OK(cw_image_scan_file(path, NULL, &image));
    OK(cw_target_unpack(image->contents.units.items->targets, sm, NULL, &code));
    OK(cw_image_release(image));
    return code;
}

static void expect_same_lines(const char *ours, const char *wanted, const char *path) {
    while (*ours || *wanted) {
        const size_t length = strcspn(ours, "\n");
        cr_assert(strncmp(ours, wanted, length + 1) == 0, "%s/%s has\n%.*s\nand its cubin\n%.*s",
                  folder, path, (int)length, ours, (int)strcspn(wanted, "\n"), wanted);
        ours += length + 1;
        wanted += length + 1;
    }
}

/* A kernel with parameters in its body is the only one that cannot be analysed. */
static void analyse_and_print(cw_ptx_module *module, const cw_ptx_function *function) {
    cw_ptx_body body;
    bool parsed;
    OK(cw_ptx_parse_body(module, function, &body, &parsed));
    cr_assert_eq(parsed, !function->has_params_in_body, "%s: %s", folder, cw_last_error());
    cr_assert_eq(body.unknown_count, 0, "%s: line %u", folder, function->body.line);
    if (function->is_kernel) {
        const cw_ptx_module *const modules[] = {module};
        cw_ptx_summary found;
        OK(cw_ptx_summarize(&(cw_ptx_kernel){modules, 1, 0, function}, &found));
        cr_assert_eq(!found.unreadable, parsed, "%s: %s", folder, found.unreadable);
        cw_ptx_summary_free(&found);
    }
    if (parsed)
        OK(cw_ptx_replace_body(module, &body));
    cw_ptx_body_free(&body);
}

static cw_elf open_elf(const cw_code *cubin) {
    Elf *handle;
    cw_elf elf;
    OK(cw_elf_begin(&(cw_reader){.memory = cubin->bytes, .size = cubin->size}, &handle));
    OK(cw_elf_open(handle, cubin->size, &elf));
    return elf;
}

/* Symbols are left out, since ptxas puts line numbers in the names of a body's variables. */
static void expect_same_code_and_data(const cw_code *first, const cw_code *second) {
    const cw_elf elves[] = {open_elf(first), open_elf(second)};
    cr_assert_eq(elves[0].section_count, elves[1].section_count, "%s", folder);
    for (size_t i = 1; i < elves[0].section_count; i++) {
        cw_elf_section a;
        cw_elf_section b;
        OK(cw_elf_get_section(&elves[0], i, &a));
        OK(cw_elf_get_section(&elves[1], i, &b));
        if (!(a.header.sh_flags & SHF_ALLOC))
            continue;
        const bool has_bytes = a.header.sh_type == SHT_PROGBITS || strstr(a.name, ".init") ||
                               strstr(a.name, ".constant");
        cr_assert(a.header.sh_size == b.header.sh_size &&
                      a.header.sh_addralign == b.header.sh_addralign &&
                      (!has_bytes ||
                       memcmp((char *)first->bytes + a.header.sh_offset,
                              (char *)second->bytes + b.header.sh_offset, a.header.sh_size) == 0),
                  "%s/printed.ptx gives another %s", folder, a.name);
    }
    (void)elf_end(elves[0].handle);
    (void)elf_end(elves[1].handle);
}

static void expect_same_cubin_when_printed(const generated_module *module, cw_ptx_module *parsed,
                                           const cw_code *cubin) {
    for (size_t i = 0; i < parsed->functions.count; i++)
        analyse_and_print(parsed, &parsed->functions.items[i]);
    char *text;
    size_t size;
    OK(cw_ptx_print_module(parsed, &text, &size));
    assemble(module, text, "printed.ptx");
    cw_code again = read_code("out.cubin", module->sm);
    expect_same_code_and_data(cubin, &again);
    cw_code_free(&again);
    free(text);
}

/* A failure leaves the seed's PTX in the folder. */
static void check_seed(unsigned seed) {
    const generated_module module = generate_declarations(seed);
    char path[32];
    (void)snprintf(path, sizeof path, "seed%u.ptx", seed);
    assemble(&module, module.text, path);
    cw_code ptx = read_code(path, module.sm);
    cw_code cubin = read_code("out.cubin", module.sm);
    cr_assert(cubin.kernels.count && cubin.variables.count);
    expect_same_lines(summary(&ptx), summary(&cubin), path);
    expect_same_cubin_when_printed(&module, &ptx.ptx, &cubin);
    cw_code_free(&ptx);
    cw_code_free(&cubin);
    free(module.text);
    cr_assert_eq(unlink(path), 0);
}

Test(declarations, read_as_ptxas_reads_them, .init = open_folder) {
    unsigned first;
    unsigned last;
    (void)choose_seeds(USUAL_SEEDS, &first, &last);
    for (unsigned seed = first; seed <= last; seed++)
        check_seed(seed);
    cr_assert(unlink("printed.ptx") == 0 && unlink("out.cubin") == 0 && rmdir(folder) == 0);
}
