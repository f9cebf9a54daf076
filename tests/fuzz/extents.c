#include "fuzz.h"

#include <elf.h>

static bool holds(cw_span file, uint64_t offset, uint64_t size) {
    return offset <= file.size && size <= file.size - offset;
}

/* Copies an entry of the table at `offset`, if it is there. */
static bool read_entry(cw_span file, uint64_t offset, uint64_t index, void *out, size_t size) {
    return holds(file, offset, (index + 1) * size) &&
           cw_span_peek(cw_span_after(file, offset + index * size), out, size);
}

/* A relocatable cubin has types of its own for global, local and shared memory. */
static bool takes_no_bytes(Elf64_Word type) {
    return type == SHT_NULL || type == SHT_NOBITS || type == SHT_LOPROC + 7 ||
           type == SHT_LOPROC + 9 || type == SHT_LOPROC + 10;
}

static bool holds_sections(cw_span file, const Elf64_Ehdr *header) {
    Elf64_Shdr section;
    if (header->e_shentsize != sizeof section ||
        !read_entry(file, header->e_shoff, 0, &section, sizeof section))
        return false;
    const uint64_t count = header->e_shnum ? header->e_shnum : section.sh_size;
    for (uint64_t i = 0; i < count; i++)
        if (!read_entry(file, header->e_shoff, i, &section, sizeof section) ||
            !(takes_no_bytes(section.sh_type) || holds(file, section.sh_offset, section.sh_size)))
            return false;
    return true;
}

static bool holds_segments(cw_span file, const Elf64_Ehdr *header) {
    Elf64_Phdr segment;
    for (uint64_t i = 0; i < header->e_phnum; i++)
        if (header->e_phentsize != sizeof segment ||
            !read_entry(file, header->e_phoff, i, &segment, sizeof segment) ||
            !holds(file, segment.p_offset, segment.p_filesz))
            return false;
    return true;
}

static bool is_ascii_string(cw_span file) {
    size_t length = 0;
    while (length < file.size && file.data[length] && file.data[length] <= '~')
        length++;
    return length + 1 == file.size && !file.data[length];
}

bool is_self_contained(const cw_code *code) {
    const cw_span file = {code->bytes, code->size};
    if (code->format == CW_FORMAT_PTX)
        return is_ascii_string(file);
    Elf64_Ehdr header;
    return cw_span_peek(file, &header, sizeof header) && holds_sections(file, &header) &&
           holds_segments(file, &header);
}
