/* What cubins and host files both ask of libelf. */
#ifndef CW_IMAGE_ELF_FILE_H
#define CW_IMAGE_ELF_FILE_H

#include "image/reader.h"
#include "image/span.h"

#include <gelf.h>

/* One ELF file, alone or in an archive, whose section headers are all there. */
typedef struct cw_elf {
    Elf *handle;
    uint64_t size;
    GElf_Ehdr header;
    size_t section_count;
    cw_span section_names;
} cw_elf;

typedef struct cw_elf_section {
    Elf_Scn *handle;
    GElf_Shdr header;
    const char *name;
} cw_elf_section;

/* Opens an ELF file or an archive. End it with elf_end, which takes NULL. */
cw_status cw_elf_begin(const cw_reader *reader, Elf **out);

cw_status cw_elf_open(Elf *handle, uint64_t size, cw_elf *out);
cw_status cw_elf_get_section(const cw_elf *elf, size_t index, cw_elf_section *out);

/* Fails if a section's bytes run past the end of the file. */
cw_status cw_elf_check_section(const cw_elf *elf, const cw_elf_section *section);

/* A string table that ends in a NUL, so that every offset within it is a string. */
cw_status cw_elf_get_strings(const cw_elf *elf, size_t index, cw_span *out);

/* After a call of libelf's has failed: fails if that was for lack of memory, and not for the file.
 */
cw_status cw_elf_check_memory(void);

/* Reports libelf's latest error. */
cw_status cw_elf_fail(void);

#endif
