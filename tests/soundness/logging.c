#include "soundness.h"

/* It takes a generic address. */
static const char logger[] = ".visible .global .align 4 .u32 log_count;\n"
                             ".visible .global .align 16 .b8 log_entries[%zu];\n"
                             ".func log_access(.reg .b64 address, .reg .b64 line) {\n"
                             ".reg .pred is_logged; .reg .b32 index; .reg .b64 entry;\n"
                             "isspacep.global is_logged, address;\n"
                             "@!is_logged ret;\n"
                             "atom.global.add.u32 index, [log_count], 1;\n"
                             "setp.lt.u32 is_logged, index, %d;\n"
                             "mov.u64 entry, log_entries;\n"
                             "mad.wide.u32 entry, index, 16, entry;\n"
                             "@is_logged st.global.v2.u64 [entry], {address, line};\n"
                             "ret;\n}\n";

static bool may_access_global_memory(const char *instruction) {
    char mnemonic[64] = "";
    (void)sscanf(instruction, "%63s", mnemonic);
    const cw_ptx_token opcode = {.text = mnemonic, .length = strcspn(mnemonic, ".")};
    return cw_ptx_token_among(opcode, "ld st atom red") && !strstr(mnemonic, ".param") &&
           !strstr(mnemonic, ".const") && !strstr(mnemonic, ".shared") &&
           !strstr(mnemonic, ".local");
}

static void log_line(FILE *out, const char *line, unsigned number) {
    const int guard_length = *line == '@' ? (int)strcspn(line, " ") + 1 : 0;
    if (!may_access_global_memory(line + guard_length))
        return;
    const char *base = strchr(line, '[') + 1;
    const int base_length = (int)strcspn(base, "+]");
    const long offset = base[base_length] == '+' ? strtol(base + base_length + 1, NULL, 10) : 0;
    (void)fprintf(out,
                  "{ .reg .b64 at, number; mov.u64 at, %.*s; add.s64 at, at, %ld; %s"
                  "mov.u64 number, %u; %.*scall log_access, (at, number); }\n",
                  base_length, base, offset,
                  strstr(line, ".global") ? "cvta.global.u64 at, at; " : "", number, guard_length,
                  line);
}

char *add_logging(const char *ptx) {
    char *logged;
    size_t size;
    FILE *out = open_memstream(&logged, &size);
    char *copy = strdup(ptx);
    cr_assert(out && copy);
    unsigned number = 1;
    for (char *rest = copy, *line; (line = strsep(&rest, "\n")); number++) {
        log_line(out, line, number);
        (void)fprintf(out, "%s\n", line);
        if (strstr(line, ".address_size"))
            (void)fprintf(out, logger, sizeof(logged_access[LOG_CAPACITY]), LOG_CAPACITY);
    }
    free(copy);
    cr_assert_eq(fclose(out), 0);
    return logged;
}
