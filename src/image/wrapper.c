#include "image/wrapper.h"

#include "base/error.h"

/* As in the toolkit's fatbinary_section.h. */
typedef struct wrapper {
    uint32_t magic;
    uint32_t version;
    uint64_t fatbin;
    uint64_t inputs;
} wrapper;

enum { WRAPPER_MAGIC = 0x466243b1, VERSION_LINKED = 2 };

static bool is_linked(cw_span wrappers, uint64_t offset, wrapper *out) {
    return offset <= wrappers.size &&
           cw_span_peek(cw_span_after(wrappers, offset), out, sizeof *out) &&
           out->magic == WRAPPER_MAGIC && out->version == VERSION_LINKED;
}

static cw_status read_addends(const cw_elf_section *relocations, uint64_t base, cw_span wrappers,
                              cw_addresses *out) {
    Elf_Data *data = elf_getdata(relocations->handle, NULL);
    if (!data)
        return cw_elf_check_memory();
    GElf_Rela each;
    wrapper found;
    for (int i = 0; gelf_getrela(data, i, &each); i++)
        if (is_linked(wrappers, each.r_offset - base - offsetof(wrapper, fatbin), &found))
            CW_TRY(cw_vec_push(out, (uint64_t)each.r_addend));
    return CW_OK;
}

/* Object files, and some linkers, leave a pointer 0 and put its value in a relocation. */
static cw_status read_relocations(const cw_elf *elf, const cw_elf_section *section,
                                  cw_span wrappers, cw_addresses *out) {
    for (size_t i = 1; i < elf->section_count; i++) {
        cw_elf_section each;
        CW_TRY(cw_elf_get_section(elf, i, &each));
        const bool applies = elf->header.e_type == ET_REL
                                 ? each.header.sh_info == elf_ndxscn(section->handle)
                                 : strcmp(each.name, ".rela.dyn") == 0;
        if (each.header.sh_type == SHT_RELA && applies) {
            CW_TRY(cw_elf_check_section(elf, &each));
            return read_addends(&each, section->header.sh_addr, wrappers, out);
        }
    }
    return CW_OK;
}

cw_status cw_wrappers_find_linked(const cw_elf *elf, const cw_elf_section *section,
                                  cw_span wrappers, cw_addresses *out) {
    bool relocated = false;
    for (size_t at = 0; at < wrappers.size; at += sizeof(uint64_t)) {
        wrapper found;
        if (!is_linked(wrappers, at, &found))
            continue;
        if (found.fatbin)
            CW_TRY(cw_vec_push(out, found.fatbin));
        else
            relocated = true;
    }
    return relocated ? read_relocations(elf, section, wrappers, out) : CW_OK;
}
