/* usage: round_trip [--sample KERNELS] [--part I/N] FILE...
 *
 * Parses and prints every function of the PTX in the files. Each instruction and name must be
 * known, and ptxas, from PATH, must make the same cubin of the printed text as of the original.
 *
 *   --sample KERNELS   takes only that many kernels of each file, picked with a fixed seed
 *   --part I/N         takes only every Nth kernel, from number I, so that N runs share the work
 */
#include "../support/random.h"
#include "image/image_private.h"
#include "ptx/ir.h"

#include <fcntl.h>
#include <gelf.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static size_t sample;
static size_t part;
static size_t part_count = 1;
static char folder[] = "/tmp/cuwright-XXXXXX";
static char subject[4096];
static size_t kernel_count;
static size_t statement_count;

CW_PRINTF(2) static void require(bool holds, const char *format, ...) {
    if (holds)
        return;
    va_list args;
    va_start(args, format);
    (void)fprintf(stderr, "%s: ", subject);
    (void)vfprintf(stderr, format, args);
    (void)fprintf(stderr, "\nAny files are left in %s\n", folder);
    va_end(args);
    exit(1);
}

static void must(cw_status status) {
    require(status == CW_OK, "%s", cw_last_error());
}

typedef struct path {
    char text[sizeof folder + 32];
} path;

static path path_of(const char *name, const char *extension) {
    path made;
    (void)snprintf(made.text, sizeof made.text, "%s/%s.%s", folder, name, extension);
    return made;
}

/* ---- Assembling and comparing ---- */

typedef CW_VEC(const char *) word_list;

/* Assembles only `kernels`, unless that is empty. */
static void assemble(const cw_code *code, const word_list *kernels, const char *name) {
    path source = path_of(name, "ptx");
    path cubin = path_of(name, "cubin");
    char *text;
    size_t size;
    must(cw_ptx_print_module(&code->ptx, &text, &size));
    FILE *file = fopen(source.text, "w");
    require(file && fputs(text, file) >= 0 && fclose(file) == 0, "cannot write %s", source.text);
    free(text);

    const cw_ptx_target target = code->ptx.header.target;
    const bool has_suffix = target.suffix == 'a' || target.suffix == 'f';
    char architecture[32];
    (void)snprintf(architecture, sizeof architecture, "-arch=sm_%u%.*s",
                   target.sm < 75 ? 75 : target.sm, has_suffix, &target.suffix);
    const char *const start[] = {"ptxas", "-w", architecture, source.text, "-o", cubin.text};
    word_list command = {0};
    must(cw_vec_append(&command, start, CW_COUNT_OF(start)));
    if (code->relocatable)
        must(cw_vec_push(&command, "--compile-only"));
    for (size_t i = 0; i < kernels->count; i++) {
        must(cw_vec_push(&command, "--entry"));
        must(cw_vec_push(&command, kernels->items[i]));
    }
    must(cw_vec_push(&command, NULL));
    pid_t child;
    int status;
    require(!posix_spawnp(&child, "ptxas", NULL, NULL, (char *const *)command.items, environ) &&
                waitpid(child, &status, 0) == child && status == 0,
            "ptxas did not assemble the %s text", name);
    cw_vec_free(&command);
}

typedef struct cubin {
    int file;
    Elf *elf;
    size_t names;
    size_t section_count;
} cubin;

static cubin open_cubin(const char *name) {
    cubin opened = {.file = open(path_of(name, "cubin").text, O_RDONLY | O_CLOEXEC)};
    opened.elf = elf_begin(opened.file, ELF_C_READ, NULL);
    require(opened.elf && !elf_getshdrstrndx(opened.elf, &opened.names) &&
                !elf_getshdrnum(opened.elf, &opened.section_count),
            "cannot read the %s cubin", name);
    return opened;
}

/* A cubin with line information holds the PTX text itself, in a section that is named by a hash of
 * it. All else must be the same, which includes the PTX line of each machine instruction. */
static bool depends_on_text(const char *section) {
    return strstr(section, "nv_debug_ptx_txt") != NULL;
}

static void compare_cubins(void) {
    const cubin both[] = {open_cubin("original"), open_cubin("printed")};
    require(both[0].section_count == both[1].section_count, "the cubins have other sections");
    for (size_t i = 1; i < both[0].section_count; i++) {
        GElf_Shdr header;
        require(gelf_getshdr(elf_getscn(both[0].elf, i), &header), "%s", elf_errmsg(-1));
        const char *name = elf_strptr(both[0].elf, both[0].names, header.sh_name);
        const Elf_Data *a = elf_rawdata(elf_getscn(both[0].elf, i), NULL);
        const Elf_Data *b = elf_rawdata(elf_getscn(both[1].elf, i), NULL);
        const bool same = !a || !b ? a == b
                                   : a->d_size == b->d_size &&
                                         (!a->d_buf || !memcmp(a->d_buf, b->d_buf, a->d_size));
        require(same || depends_on_text(name), "the cubins differ in section %s", name);
    }
    for (size_t i = 0; i < CW_COUNT_OF(both); i++) {
        elf_end(both[i].elf);
        close(both[i].file);
    }
}

/* ---- Parsing and printing ---- */

static void check_statement(const cw_ptx_body *body, const cw_ptx_statement *each) {
    require(each->opcode != CW_PTX_OP_UNKNOWN, "line %u: '%.*s' is unknown", each->line,
            (int)each->text.length, each->text.text);
    for (uint32_t i = 0; i < each->operand_count; i++) {
        const cw_ptx_token name = cw_ptx_name_of(body, &each->operands[i]);
        require(each->operands[i].kind != CW_PTX_UNDECLARED, "line %u: %.*s is undeclared",
                each->line, (int)name.length, name.text);
    }
}

static void reprint(cw_ptx_module *module, const cw_ptx_function *function) {
    cw_ptx_body body;
    cw_ptx_cfg cfg;
    bool parsed;
    must(cw_ptx_parse_body(module, function, &body, &parsed));
    require(parsed, "%s", cw_last_error());
    for (size_t i = 0; i < body.statements.count; i++)
        check_statement(&body, &body.statements.items[i]);
    must(cw_ptx_build_cfg(&body, &cfg));
    require(!cfg.is_incomplete, "line %u: a branch has no known target", function->body.line);
    must(cw_ptx_replace_body(module, &body));
    statement_count += body.statements.count;
    cw_ptx_cfg_free(&cfg);
    cw_ptx_body_free(&body);
}

/* Checks every `step`th kernel from number `first`, and all device functions. The other kernels get
 * empty bodies, which ptxas reads much faster. */
static void check_code(cw_code *code, size_t first, size_t step) {
    cw_ptx_module *module = &code->ptx;
    word_list kernels = {0};
    for (size_t i = 0; step > 1 && i < code->kernels.count; i++) {
        const char *symbol = code->kernels.items[i].symbol;
        const size_t index = cw_ptx_find_symbol(module, symbol, strlen(symbol))->index;
        if (i % step == first)
            must(cw_vec_push(&kernels, symbol));
        else
            require((module->functions.items[index].new_body = strdup("{}")), "out of memory");
    }
    assemble(code, &kernels, "original");
    for (size_t i = 0; i < module->functions.count; i++)
        if (!module->functions.items[i].new_body)
            reprint(module, &module->functions.items[i]);
    assemble(code, &kernels, "printed");
    compare_cubins();
    kernel_count += step > 1 ? kernels.count : code->kernels.count;
    cw_vec_free(&kernels);
}

/* ---- Files ---- */

typedef struct ptx_text {
    size_t unit;
    const cw_target *target;
} ptx_text;

static cw_code unpack(const cw_image *image, ptx_text text) {
    (void)snprintf(subject, sizeof subject, "%s, %s of unit %zu", image->name, text.target->name,
                   text.unit);
    cw_code code;
    must(cw_image_unpack(image, text.unit, text.target, 0, &code));
    return code;
}

static void check_sample(const cw_image *image, const ptx_text *texts, size_t count) {
    for (size_t taken = 0, tries = 0; taken < sample; tries++) {
        require(tries < 100 * sample, "has too few kernels");
        cw_code code = unpack(image, texts[random_below(count)]);
        if (code.kernels.count) {
            check_code(&code, random_below(code.kernels.count), code.kernels.count);
            taken++;
        }
        cw_code_free(&code);
    }
}

/* The count of kernels runs on through all texts, so that the parts are of equal size. */
static void check_part(const cw_image *image, ptx_text text) {
    static size_t seen;
    cw_code code = unpack(image, text);
    const size_t first = (part + part_count - seen % part_count) % part_count;
    if (first < code.kernels.count || !first)
        check_code(&code, first, part_count);
    seen += code.kernels.count;
    cw_code_free(&code);
}

static void check_file(const char *name) {
    cw_image *image;
    CW_VEC(ptx_text) texts = {0};
    (void)snprintf(subject, sizeof subject, "%s", name);
    must(cw_image_scan_file(name, NULL, &image));
    for (size_t u = 0; u < image->contents.units.count; u++) {
        const cw_image_unit *unit = &image->contents.units.items[u];
        for (size_t t = 0; t < unit->target_count; t++)
            if (unit->targets[t].format == CW_FORMAT_PTX)
                must(cw_vec_push(&texts, (ptx_text){u, &unit->targets[t]}));
    }
    require(texts.count, "has no PTX");
    if (sample && texts.count)
        check_sample(image, texts.items, texts.count);
    for (size_t i = 0; !sample && i < texts.count; i++)
        check_part(image, texts.items[i]);
    cw_vec_free(&texts);
    must(cw_image_release(image));
}

int main(int argc, char **argv) {
    int at = 1;
    for (char *end; at + 1 < argc && argv[at][0] == '-'; at += 2) {
        if (strcmp(argv[at], "--sample") == 0) {
            sample = strtoul(argv[at + 1], &end, 10);
        } else {
            part = strtoul(argv[at + 1], &end, 10);
            part_count = !strcmp(argv[at], "--part") && *end ? strtoul(end + 1, NULL, 10) : 0;
        }
    }
    if (at == argc || part >= part_count) {
        (void)fputs("usage: round_trip [--sample KERNELS] [--part I/N] FILE...\n", stderr);
        return 2;
    }
    require(elf_version(EV_CURRENT) != EV_NONE && mkdtemp(folder), "cannot start");
    for (; at < argc; at++)
        check_file(argv[at]);
    for (int i = 0; i < 4; i++)
        (void)unlink(path_of(i / 2 ? "original" : "printed", i % 2 ? "ptx" : "cubin").text);
    (void)rmdir(folder);
    printf("%zu kernels with %zu statements give the same machine code.\n", kernel_count,
           statement_count);
}
