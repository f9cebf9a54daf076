#include "image/elf_file.h"

#include "base/entry.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>

static void start_libelf(void) {
    (void)elf_version(EV_CURRENT);
}

/* libelf's own codes are private. */
cw_status cw_elf_check_memory(void) {
    return errno == ENOMEM ? cw_fail_memory() : CW_OK;
}

cw_status cw_elf_fail(void) {
    CW_TRY(cw_elf_check_memory());
    return cw_fail(CW_E_BAD_IMAGE, "is damaged or cut short: %s", elf_errmsg(-1));
}

cw_status cw_elf_begin(const cw_reader *reader, Elf **out) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, start_libelf);
    errno = 0;
    /* ELF_C_READ reads on demand and maps nothing. libelf only writes to memory when told to. */
    *out = reader->memory ? elf_memory((char *)reader->memory, reader->size)
                          : elf_begin(reader->file, ELF_C_READ, NULL);
    return *out ? CW_OK : cw_elf_fail();
}

cw_status cw_elf_open(Elf *handle, uint64_t size, cw_elf *out) {
    *out = (cw_elf){.handle = handle, .size = size};
    if (elf_kind(handle) != ELF_K_ELF)
        return cw_fail(CW_E_BAD_IMAGE, "is damaged or cut short: it has no whole ELF header");
    if (!gelf_getehdr(handle, &out->header) || elf_getshdrnum(handle, &out->section_count) != 0)
        return cw_elf_fail();
    if (!out->header.e_shoff)
        return cw_fail(CW_E_BAD_IMAGE,
                       "has no section headers, which are needed to find its device code");

    /* libelf takes a table that runs past the end for an empty one. */
    const size_t table_size = gelf_fsize(handle, ELF_T_SHDR, out->section_count, EV_CURRENT);
    if (!out->section_count || !cw_range_fits(out->header.e_shoff, table_size, size))
        return cw_fail(CW_E_BAD_IMAGE,
                       "is cut short: its section headers run past its %" PRIu64 " bytes", size);
    size_t names;
    if (elf_getshdrstrndx(handle, &names) != 0)
        return cw_elf_fail();
    return cw_elf_get_strings(out, names, &out->section_names);
}

cw_status cw_elf_get_section(const cw_elf *elf, size_t index, cw_elf_section *out) {
    out->handle = elf_getscn(elf->handle, index);
    if (!out->handle || !gelf_getshdr(out->handle, &out->header))
        return cw_elf_fail();
    if (out->header.sh_name >= elf->section_names.size)
        return cw_fail(CW_E_BAD_IMAGE, "is damaged: section %zu has no name", index);
    out->name = (const char *)elf->section_names.data + out->header.sh_name;
    return CW_OK;
}

cw_status cw_elf_check_section(const cw_elf *elf, const cw_elf_section *section) {
    if (cw_range_fits(section->header.sh_offset, section->header.sh_size, elf->size))
        return CW_OK;
    return cw_fail(CW_E_BAD_IMAGE,
                   "is damaged or cut short: section %.200s runs past its %" PRIu64 " bytes",
                   section->name, elf->size);
}

cw_status cw_elf_get_strings(const cw_elf *elf, size_t index, cw_span *out) {
    Elf_Scn *section = elf_getscn(elf->handle, index);
    const Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    if (!data)
        CW_TRY(cw_elf_check_memory());
    if (!data || !data->d_buf || !data->d_size || ((const char *)data->d_buf)[data->d_size - 1])
        return cw_fail(CW_E_BAD_IMAGE, "is damaged: section %zu is not a string table", index);
    *out = (cw_span){data->d_buf, data->d_size};
    return CW_OK;
}
