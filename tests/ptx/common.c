#include "common.h"

#include "image/ptx.h"
#include "ptx/pdl.h"

#include <unistd.h>

size_t count_of(const char *text, const char *part) {
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static cw_code parse(const char *ptx) {
    cw_code code = {.format = CW_FORMAT_PTX, .bytes = strdup(ptx), .size = strlen(ptx)};
    OK(cw_ptx_read(&code, 90));
    return code;
}

static const char *finish(cw_code *code, const char *original) {
    static char *text;
    OK(cw_ptx_commit(code));
    cr_assert_eq(strlen(code->bytes) + 1, code->size);
    cr_assert_eq(count_of(code->bytes, "\n"), count_of(original, "\n"));
    free(text);
    text = strdup(code->bytes);
    cw_code_free(code);
    return text;
}

const char *ptxas_options = "";

const char *folded(const char *ptx, const cw_ptx_const_value *known, size_t count,
                   size_t *out_unfolded) {
    cw_code code = parse(ptx);
    code.options = cw_ptx_options_read(ptxas_options, strlen(ptxas_options));
    cw_ptx_unfolded unfolded;
    OK(cw_ptx_fold(&code.ptx, &code.options, known, count, &unfolded));
    if (out_unfolded)
        *out_unfolded = unfolded.count;
    return finish(&code, ptx);
}

const char *overlapped(const char *ptx, size_t *out_waiting) {
    cw_code code = parse(ptx);
    cw_ptx_link_group alone = {0};
    OK(cw_ptx_check_pdl_calls(&code.ptx, &alone.calls_are_safe));
    OK(cw_ptx_add_pdl_waits(&code.ptx, alone));
    size_t waiting = 0;
    for (size_t i = 0; i < code.ptx.functions.count; i++)
        waiting += code.ptx.functions.items[i].has_pdl_wait;
    if (out_waiting)
        *out_waiting = waiting;
    return finish(&code, ptx);
}

/* ---- Containment ---- */

static contained_unit unit;

static void forget_contained(void) {
    cw_release(unit.request.sites);
    cw_code_free(&unit.code);
    free(unit.text);
}

const contained_unit *contained(const char *ptx, cw_ptx_containment how) {
    if (unit.text)
        forget_contained();
    unit = (contained_unit){.code = parse(ptx), .request = how};
    unit.request.modules = (cw_ptx_module *[]){&unit.code.ptx};
    unit.request.module_count = 1;
    OK(cw_ptx_sites_create(&unit.request.sites));
    OK(cw_ptx_contain(&unit.request));
    OK(cw_ptx_print_module(&unit.code.ptx, &unit.text, &(size_t){0}));
    unit.request.modules = NULL;
    unit.last = unit.request.kernels[0][unit.code.ptx.functions.count - 1];
    return &unit;
}

/* ---- The toolkit's programs ---- */

static char folder[] = "/tmp/cuwright-XXXXXX";
static const char *const no_phrases[] = {NULL};

void open_folder(void) {
    cr_assert_not_null(mkdtemp(folder));
    cr_assert_eq(chdir(folder), 0);
}

void close_folder(void) {
    (void)unlink("in.ptx");
    (void)unlink("out.cubin");
    (void)unlink("out.txt");
    (void)rmdir(folder);
}

void shell(const char *command) {
    char line[1024];
    (void)snprintf(line, sizeof line, "PATH='%s/bin':$PATH; %s", CUDA_ROOT, command);
    expect_program((const char *const[]){"sh", "-c", line, NULL}, 0, no_phrases);
}

void need_disassembler(void) {
    shell("command -v nvdisasm >out.txt; true");
    size_t size;
    free(read_file("out.txt", &size));
    if (!size)
        cr_skip_test("needs nvdisasm, in the toolkit or in PATH");
}

void assemble(const char *ptx, int sm) {
    FILE *file = fopen("in.ptx", "w");
    cr_assert(file && fputs(ptx, file) >= 0 && fclose(file) == 0);
    char command[128];
    (void)snprintf(command, sizeof command, "ptxas -arch=sm_%d %s in.ptx -o out.cubin", sm,
                   ptxas_options);
    shell(command);
}

char *disassemble(const char *ptx, int sm) {
    assemble(ptx, sm);
    shell("nvdisasm -c out.cubin >out.txt");
    size_t size;
    return read_file("out.txt", &size);
}
