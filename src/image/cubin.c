#include "image/cubin.h"

#include "base/entry.h"
#include "base/map.h"
#include "image/bounds.h"
#include "image/elf_file.h"
#include "image/nvinfo.h"
#include "image/record.h"
#include "ptx/summary/summary.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

enum { MACHINE_CUDA = 190 };

enum {
    SECTION_INFO = 0x70000000,
    /* These take the place of SHT_NOBITS in a relocatable cubin. */
    SECTION_GLOBAL = 0x70000007,
    SECTION_LOCAL = 0x70000009,
    SECTION_SHARED = 0x7000000a
};

/* From sm_100 on, sections with this flag repeat the others in another form. */
enum { SECTION_FLAG_MIRROR = 0x10000000 };

enum {
    SYMBOL_TEXTURE = 10,
    SYMBOL_SAMPLER = 11,
    SYMBOL_SURFACE = 12,
    SYMBOL_VARIABLE = 13 /* takes the place of STT_OBJECT in a relocatable cubin */
};

/* In st_other. */
enum { OTHER_MANAGED = 0x04, OTHER_KERNEL = 0x10, OTHER_SPACE = 0xe0, OTHER_SHARED = 0x40 };

static const struct {
    const char *name;
    cw_space space;
} data_kinds[] = {
    {".nv.constant3", CW_SPACE_CONSTANT},
    {".nv.global.init", CW_SPACE_GLOBAL},
    {".nv.global", CW_SPACE_GLOBAL},
};

/* A section that holds the user's variables. */
typedef struct data_section {
    size_t index; /* 0 if the cubin has none */
    cw_space space;
    uint64_t size;
    const uint8_t *bytes; /* NULL if it is all zeros */
    uint8_t *relocated;   /* a flag for each byte; NULL if none is set */
} data_section;

typedef struct cubin {
    cw_code *code;
    cw_elf elf;
    data_section data[CW_COUNT_OF(data_kinds)];
    cw_map infos; /* from a function's symbol to the index of its .nv.info section */
    Elf_Data *symbols;
    Elf_Data *symbol_sections; /* only with 65280 sections or more */
    cw_span symbol_names;
    bool has_references;    /* to textures, samplers or surfaces */
    cw_map reference_users; /* the functions whose relocations name one */
    uint64_t allowance;
} cubin;

/* Names and sections can be made to overlap, so that a small file asks for the same bytes without
 * end. A real one is gone through about once. */
static cw_status spend(cubin *in, uint64_t bytes) {
    if (bytes > in->allowance)
        return cw_fail(CW_E_BAD_IMAGE, "is damaged: its symbols or sections overlap");
    in->allowance -= bytes;
    return CW_OK;
}

/* ---- Sections ---- */

static bool has_bytes(const GElf_Shdr *header) {
    return header->sh_type != SHT_NULL && header->sh_type != SHT_NOBITS &&
           header->sh_type != SECTION_GLOBAL && header->sh_type != SECTION_LOCAL &&
           header->sh_type != SECTION_SHARED;
}

static cw_span bytes_of(const void *file, const cw_elf_section *section) {
    return (cw_span){(const uint8_t *)file + section->header.sh_offset, section->header.sh_size};
}

static data_section *find_data(cubin *in, size_t index) {
    for (size_t i = 0; index && i < CW_COUNT_OF(in->data); i++)
        if (in->data[i].index == index)
            return &in->data[i];
    return NULL;
}

/* The program headers come last in the file, so they are what a short copy loses first. */
static cw_status check_segments(const cw_elf *elf) {
    const GElf_Ehdr *header = &elf->header;
    bool whole = !header->e_phnum ||
                 (header->e_phentsize == sizeof(Elf64_Phdr) &&
                  cw_range_fits(header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr), elf->size));
    for (int i = 0; whole && i < header->e_phnum; i++) {
        GElf_Phdr segment;
        if (!gelf_getphdr(elf->handle, i, &segment))
            return cw_elf_fail();
        whole = cw_range_fits(segment.p_offset, segment.p_filesz, elf->size);
    }
    if (!whole)
        return cw_fail(CW_E_BAD_IMAGE, "is cut short: its segments run past its %" PRIu64 " bytes",
                       elf->size);
    return CW_OK;
}

/* Before version 8, e_flags has another layout. */
static bool has_old_abi(const cw_elf *elf) {
    return elf->header.e_ident[EI_ABIVERSION] < 8;
}

/* CUDA 12.8 names the section .note.nv.cuver, and CUDA 13 .note.nv.cuinfo. */
static void read_virtual_sm(cubin *in, const cw_elf_section *section) {
    struct {
        Elf64_Nhdr header;
        char owner[sizeof "NVIDIA Corp"];
        uint16_t version;
        uint16_t virtual_sm;
    } note;
    if (cw_span_peek(bytes_of(in->code->bytes, section), &note, sizeof note))
        in->code->virtual_sm = note.virtual_sm;
}

static cw_status note_section(cubin *in, size_t index, const cw_elf_section *section) {
    const GElf_Shdr *header = &section->header;
    if (header->sh_type == SHT_SYMTAB && !in->symbols) {
        in->symbols = elf_getdata(section->handle, NULL);
        return in->symbols ? cw_elf_get_strings(&in->elf, header->sh_link, &in->symbol_names)
                           : cw_elf_fail();
    }
    if (header->sh_type == SHT_SYMTAB_SHNDX && !in->symbol_sections) {
        in->symbol_sections = elf_getdata(section->handle, NULL);
        if (!in->symbol_sections)
            CW_TRY(cw_elf_check_memory());
    }
    if (header->sh_type == SHT_NOTE && (strcmp(section->name, ".note.nv.cuinfo") == 0 ||
                                        strcmp(section->name, ".note.nv.cuver") == 0))
        read_virtual_sm(in, section);

    static const char info_prefix[] = ".nv.info.";
    if (header->sh_type == SECTION_INFO &&
        strncmp(section->name, info_prefix, strlen(info_prefix)) == 0) {
        const char *function = section->name + strlen(info_prefix);
        const size_t length = strlen(function);
        CW_TRY(spend(in, length));
        return cw_map_put(&in->infos, function, length, index);
    }
    for (size_t i = 0; i < CW_COUNT_OF(data_kinds); i++)
        if (strcmp(section->name, data_kinds[i].name) == 0)
            in->data[i] = (data_section){
                .index = index,
                .space = data_kinds[i].space,
                .size = header->sh_size,
                .bytes = has_bytes(header) ? bytes_of(in->code->bytes, section).data : NULL,
            };
    return CW_OK;
}

static cw_status read_sections(cubin *in) {
    for (size_t i = 0; i < in->elf.section_count; i++) {
        cw_elf_section section;
        CW_TRY(cw_elf_get_section(&in->elf, i, &section));
        if (has_bytes(&section.header))
            CW_TRY(cw_elf_check_section(&in->elf, &section));
        if (i && !(section.header.sh_flags & SECTION_FLAG_MIRROR))
            CW_TRY(note_section(in, i, &section));
    }
    return in->symbols ? CW_OK : cw_fail(CW_E_BAD_IMAGE, "is damaged: it has no symbol table");
}

/* It is 0 for a section of another type. */
static size_t relocation_size(GElf_Word type) {
    return type == SHT_REL ? sizeof(Elf64_Rel) : type == SHT_RELA ? sizeof(Elf64_Rela) : 0;
}

static cw_status read_relocations(cubin *in) {
    bool any_bytes = false;
    for (size_t i = 0; i < CW_COUNT_OF(in->data); i++)
        any_bytes |= in->data[i].bytes != NULL;
    for (size_t i = 1; any_bytes && i < in->elf.section_count; i++) {
        cw_elf_section section;
        CW_TRY(cw_elf_get_section(&in->elf, i, &section));
        const size_t stride = relocation_size(section.header.sh_type);
        data_section *data = find_data(in, section.header.sh_info);
        if (!stride || !data || !data->bytes || !data->size)
            continue;
        CW_TRY(spend(in, section.header.sh_size));
        if (!data->relocated)
            data->relocated = calloc(data->size, 1);
        if (!data->relocated)
            return cw_fail_memory();

        /* Both kinds start with the offset that they patch. */
        for (cw_span rest = bytes_of(in->code->bytes, &section); rest.size >= stride;
             rest = cw_span_after(rest, stride)) {
            Elf64_Addr offset;
            memcpy(&offset, rest.data, sizeof offset);
            if (offset < data->size)
                data->relocated[offset] = 1;
        }
    }
    return CW_OK;
}

/* ---- What keeps a kernel out of some graphs ---- */

static bool is_reference(const GElf_Sym *entry) {
    const unsigned type = GELF_ST_TYPE(entry->st_info);
    return type == SYMBOL_TEXTURE || type == SYMBOL_SAMPLER || type == SYMBOL_SURFACE;
}

static bool get_symbol(const cubin *in, uint32_t index, GElf_Sym *out) {
    return index <= INT_MAX && gelf_getsym(in->symbols, (int)index, out) &&
           out->st_name < in->symbol_names.size;
}

static bool calls_device_runtime(const cubin *in, cw_span externs) {
    enum { ENOUGH = 64 }; /* of a name, to tell */
    for (uint32_t index; cw_span_peek(externs, &index, sizeof index);
         externs = cw_span_after(externs, sizeof index)) {
        GElf_Sym entry;
        if (!get_symbol(in, index, &entry))
            continue;
        const char *name = (const char *)in->symbol_names.data + entry.st_name;
        if (cw_ptx_needs_device_runtime(
                (cw_ptx_token){.text = name, .length = strnlen(name, ENOUGH)}))
            return true;
    }
    return false;
}

/* A whole program has the references of a kernel and its callees patched into the kernel's
 * parameter bank. Relocatable code has them patched into each function's instructions. */
static cw_status note_reference_user(cubin *in, const cw_elf_section *relocations) {
    const char *bank = strstr(relocations->name, ".nv.constant0.");
    const char *text = strstr(relocations->name, ".text.");
    CW_TRY(spend(in, strlen(relocations->name)));
    if (!bank && !text)
        return CW_OK;
    const char *function = bank ? bank + strlen(".nv.constant0.") : text + strlen(".text.");
    CW_TRY(spend(in, relocations->header.sh_size));
    const size_t stride = relocation_size(relocations->header.sh_type);
    for (cw_span rest = bytes_of(in->code->bytes, relocations); rest.size >= stride;
         rest = cw_span_after(rest, stride)) {
        Elf64_Rel relocation;
        GElf_Sym entry;
        memcpy(&relocation, rest.data, sizeof relocation);
        if (get_symbol(in, (uint32_t)ELF64_R_SYM(relocation.r_info), &entry) &&
            is_reference(&entry))
            return cw_map_put(&in->reference_users, function, strlen(function), 0);
    }
    return CW_OK;
}

static cw_status mark_reference_users(cubin *in) {
    for (size_t i = 1; i < in->elf.section_count; i++) {
        cw_elf_section section;
        CW_TRY(cw_elf_get_section(&in->elf, i, &section));
        if (relocation_size(section.header.sh_type))
            CW_TRY(note_reference_user(in, &section));
    }
    for (size_t i = 0, unused; i < in->code->kernels.count; i++) {
        cw_code_kernel *kernel = &in->code->kernels.items[i];
        kernel->restrictions.has_references =
            cw_map_get(&in->reference_users, kernel->symbol, strlen(kernel->symbol), &unused);
    }
    return CW_OK;
}

/* ---- Symbols ---- */

static cw_status add_kernel(cubin *in, const char *symbol, cw_linkage linkage) {
    cw_code_kernel kernel = {.symbol = symbol, .linkage = linkage};
    size_t index;
    if (!cw_map_get(&in->infos, symbol, strlen(symbol), &index))
        return cw_fail(CW_E_BAD_IMAGE, "is damaged: kernel %s has no attributes", symbol);
    cw_elf_section info;
    CW_TRY(cw_elf_get_section(&in->elf, index, &info));
    CW_TRY(spend(in, info.header.sh_size));
    const cw_span records = bytes_of(in->code->bytes, &info);
    CW_TRY(cw_nvinfo_read_kernel(records, &in->code->arena, &kernel));
    kernel.restrictions = (cw_restrictions){
        .has_device_runtime = calls_device_runtime(in, cw_nvinfo_get_externs(records)),
        .known = in->code->relocatable ? CW_KNOWN_OF_KERNEL : CW_KNOWN_WITH_CALLEES};
    return cw_vec_push(&in->code->kernels, kernel);
}

/* A file that was given its size before it was written ends in section headers of zeros. */
static cw_status check_function(const cubin *in, const char *symbol, const GElf_Sym *entry,
                                size_t index) {
    cw_elf_section text;
    CW_TRY(cw_elf_get_section(&in->elf, index, &text));
    if (has_bytes(&text.header) &&
        cw_range_fits(entry->st_value, entry->st_size, text.header.sh_size))
        return CW_OK;
    return cw_fail(CW_E_BAD_IMAGE, "is damaged: function %s lies outside its section", symbol);
}

static cw_status add_variable(cubin *in, const char *symbol, cw_linkage linkage,
                              const GElf_Sym *entry, const data_section *data) {
    /* nvlink can end the constants' section before the last of them that have no initial value. */
    const bool in_bank = data->space == CW_SPACE_CONSTANT && !in->code->relocatable &&
                         cw_range_fits(entry->st_value, entry->st_size, CW_CONSTANT_BANK_SIZE);
    const bool in_section =
        data->size <= INT64_MAX && cw_range_fits(entry->st_value, entry->st_size, data->size);
    if (!in_bank && !in_section)
        return cw_fail(CW_E_BAD_IMAGE, "is damaged: variable %s lies outside its section", symbol);
    cw_code_variable variable = {
        .symbol = symbol,
        .size = entry->st_size,
        .space = entry->st_other & OTHER_MANAGED ? CW_SPACE_MANAGED : data->space,
        .linkage = linkage,
        .cut_off = !in_section,
    };
    if (data->bytes && entry->st_value < data->size) {
        const uint64_t rest = data->size - entry->st_value;
        const uint64_t stored = entry->st_size < rest ? entry->st_size : rest;
        CW_TRY(spend(in, stored));
        variable.initial = data->bytes + entry->st_value;
        variable.initial_size = stored;
        variable.relocated =
            data->relocated && memchr(data->relocated + entry->st_value, 1, stored);
    }
    return cw_record_variable(in->code, variable);
}

/* It gets its memory from the linker, which merges it with others of its name. */
static cw_status add_common_variable(cubin *in, const char *symbol, const GElf_Sym *entry) {
    const data_section zeros = {.space = CW_SPACE_GLOBAL, .size = entry->st_size};
    GElf_Sym placed = *entry;
    placed.st_value = 0; /* it holds the alignment */
    CW_TRY(cw_record_export(in->code, symbol, CW_LINKAGE_WEAK));
    return add_variable(in, symbol, CW_LINKAGE_WEAK, &placed, &zeros);
}

static cw_status add_symbol(cubin *in, const GElf_Sym *entry, size_t section) {
    const unsigned type = GELF_ST_TYPE(entry->st_info);
    const unsigned binding = GELF_ST_BIND(entry->st_info);
    in->has_references |= is_reference(entry);
    if (type != STT_FUNC && type != STT_OBJECT && type != SYMBOL_VARIABLE)
        return CW_OK;
    if (entry->st_name >= in->symbol_names.size)
        return cw_fail(CW_E_BAD_IMAGE, "is damaged: a symbol has no name");

    const char *text = (const char *)in->symbol_names.data + entry->st_name;
    const size_t length = strnlen(text, CW_MAX_SYMBOL_LENGTH + 1);
    const char *symbol;
    CW_TRY(cw_record_symbol(in->code, text, length, &symbol));
    CW_TRY(spend(in, length));

    /* A whole program's undefined symbols are all the driver's. */
    if (section == SHN_UNDEF) {
        if (!in->code->relocatable || binding != STB_GLOBAL)
            return CW_OK;
        if ((entry->st_other & OTHER_SPACE) != OTHER_SHARED)
            return cw_record_import(in->code, symbol);
        if (entry->st_size) /* otherwise it is dynamic shared memory */
            CW_TRY(cw_vec_push(&in->code->shared_imports, symbol));
        return CW_OK;
    }
    if (entry->st_shndx == SHN_COMMON)
        return add_common_variable(in, symbol, entry);
    const cw_linkage linkage = binding == STB_LOCAL  ? CW_LINKAGE_LOCAL
                               : binding == STB_WEAK ? CW_LINKAGE_WEAK
                                                     : CW_LINKAGE_GLOBAL;
    CW_TRY(cw_record_export(in->code, symbol, linkage));
    if (type == STT_FUNC) {
        CW_TRY(check_function(in, symbol, entry, section));
        return entry->st_other & OTHER_KERNEL ? add_kernel(in, symbol, linkage) : CW_OK;
    }
    const data_section *data = find_data(in, section);
    return data ? add_variable(in, symbol, linkage, entry, data) : CW_OK;
}

static cw_status read_symbols(cubin *in) {
    const int count = (int)(in->symbols->d_size / sizeof(Elf64_Sym));
    for (int i = 1; i < count; i++) {
        GElf_Sym entry;
        Elf32_Word far_section = 0;
        if (!gelf_getsymshndx(in->symbols, in->symbol_sections, i, &entry, &far_section))
            return cw_elf_fail();
        CW_TRY(add_symbol(in, &entry, entry.st_shndx == SHN_XINDEX ? far_section : entry.st_shndx));
    }
    return CW_OK;
}

/* ---- The whole file ---- */

/* End `out->handle`, even after a failure. */
static cw_status open_cubin(cw_span bytes, cw_elf *out) {
    out->handle = NULL;
    if (!cw_cubin_detect(bytes))
        return cw_fail(CW_E_BAD_IMAGE, "is damaged: it does not start as a cubin does");
    if (bytes.data[EI_CLASS] != ELFCLASS64 || bytes.data[EI_DATA] != ELFDATA2LSB)
        return cw_fail(CW_E_BAD_IMAGE, "is not a 64-bit cubin, the only kind that CUDA loads");
    CW_TRY(cw_elf_begin(&(cw_reader){.memory = bytes.data, .size = bytes.size}, &out->handle));
    CW_TRY(cw_elf_open(out->handle, bytes.size, out));
    const unsigned type = out->header.e_type; /* ET_LOPROC is an extensible whole program's */
    if ((type != ET_EXEC && type != ET_REL && type != ET_LOPROC) ||
        out->header.e_shentsize != sizeof(Elf64_Shdr))
        return cw_fail(CW_E_BAD_IMAGE, "is damaged: its ELF header is not a cubin's");
    return check_segments(out);
}

static cw_status read_cubin(cubin *in) {
    CW_TRY(open_cubin((cw_span){in->code->bytes, in->code->size}, &in->elf));
    in->code->relocatable = in->elf.header.e_type == ET_REL;
    CW_TRY(read_sections(in));
    if (has_old_abi(&in->elf))
        in->code->virtual_sm = in->elf.header.e_flags >> 16 & 0xff;
    CW_TRY(read_relocations(in));
    CW_TRY(read_symbols(in));
    return in->has_references ? mark_reference_users(in) : CW_OK;
}

/* Each table of headers ends in the top byte of a 64-bit alignment or entry size, which is 0. */
void cw_cubin_restore_end(uint8_t *bytes, size_t *size) {
    Elf64_Ehdr header;
    if (!cw_span_peek((cw_span){bytes, *size}, &header, sizeof header))
        return;
    if ((header.e_phnum && header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr) == *size + 1) ||
        (header.e_shnum && header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr) == *size + 1))
        bytes[(*size)++] = 0;
}

cw_status cw_cubin_read(cw_code *code) {
    cw_cubin_restore_end(code->bytes, &code->size);
    cubin in = {.code = code, .allowance = 4 * code->size};
    const cw_status status = read_cubin(&in);
    for (size_t i = 0; i < CW_COUNT_OF(in.data); i++)
        free(in.data[i].relocated);
    cw_map_free(&in.infos);
    cw_map_free(&in.reference_users);
    (void)elf_end(in.elf.handle);
    return status;
}

bool cw_cubin_detect(cw_span head) {
    const size_t at = offsetof(Elf64_Ehdr, e_machine);
    return cw_span_starts(head, ELFMAG) && head.size > at + 1 && head.data[at] == MACHINE_CUDA &&
           head.data[at + 1] == 0;
}

static cw_status identify(const cw_elf *elf, cw_target *out) {
    const GElf_Word flags = elf->header.e_flags;
    const bool old_abi = has_old_abi(elf);
    out->sm = (old_abi ? flags : flags >> 8) & 0xff;
    bool exact = flags & (old_abi ? 0x800 : 0x8);

    /* CUDA 13 keeps 'a' in a section, and 'f' only in its note of the compiler's command line. */
    cw_span compat = {0};
    cw_span note = {0};
    for (size_t i = 1; i < elf->section_count; i++) {
        cw_elf_section section;
        CW_TRY(cw_elf_get_section(elf, i, &section));
        cw_span *wanted = strcmp(section.name, ".nv.compat") == 0        ? &compat
                          : strcmp(section.name, ".note.nv.tkinfo") == 0 ? &note
                                                                         : NULL;
        if (wanted) {
            CW_TRY(cw_elf_check_section(elf, &section));
            *wanted = bytes_of(out->stored.data, &section);
        }
    }
    exact |= cw_nvinfo_is_exact(compat);
    char family[32];
    (void)snprintf(family, sizeof family, "-arch sm_%" PRIu32 "f", out->sm);
    out->reach = exact                         ? CW_REACH_EXACT
                 : cw_span_holds(note, family) ? CW_REACH_FAMILY
                                               : CW_REACH_PLAIN;
    return CW_OK;
}

cw_status cw_cubin_identify(cw_span bytes, cw_target *out) {
    *out = (cw_target){.format = CW_FORMAT_CUBIN, .stored = bytes, .size = bytes.size};
    cw_elf elf;
    cw_status status = open_cubin(bytes, &elf);
    if (status == CW_OK)
        status = identify(&elf, out);
    (void)elf_end(elf.handle);
    return status;
}
