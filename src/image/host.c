/* nvcc puts loadable containers in .nv_fatbin, and those that await a device link in
 * __nv_relfatbin. The link adds its result to the first and leaves its inputs in the second, where
 * they would list every kernel again. __nv_module_id tells which those are: it has the id of each
 * relocatable container, in their order, and "def <id>" for each that a link took in. */
#include "image/host.h"

#include "base/entry.h"
#include "base/map.h"
#include "base/range.h"
#include "image/elf_file.h"
#include "image/fatbin.h"
#include "image/wrapper.h"

#include <ar.h>

/* A container from __nv_relfatbin. */
typedef struct relocatable {
    const char *id; /* NULL if the file does not tell */
    size_t unit;
} relocatable;

typedef struct host {
    cw_reader *reader;
    cw_contents *contents;
    CW_VEC(relocatable) relocatables; /* in unit order */
    cw_map linked_ids;
    cw_addresses results; /* of the device links in the object being read */
    bool linked_unnamed;  /* a device link has run, although no id says so */
    bool offloading;      /* it has code that only clang's linker wrapper reads */
} host;

static cw_status locate(const host *in, const cw_elf *elf, const cw_elf_section *section,
                        uint64_t *offset) {
    CW_TRY(cw_elf_check_section(elf, section));
    *offset = (uint64_t)elf_getbase(elf->handle) + section->header.sh_offset;
    if (!cw_range_fits(*offset, section->header.sh_size, in->reader->size))
        return cw_fail(CW_E_BAD_IMAGE, "is cut short, within section %s", section->name);
    return CW_OK;
}

static cw_status keep_section(host *in, const cw_elf *elf, const cw_elf_section *section,
                              cw_span *out) {
    uint64_t offset;
    CW_TRY(locate(in, elf, section, &offset));
    uint8_t *bytes;
    CW_TRY(cw_reader_keep(in->reader, offset, section->header.sh_size, in->contents, &bytes));
    *out = (cw_span){bytes, section->header.sh_size};
    return CW_OK;
}

/* Gives their ids to the relocatables from `first` on. A NUL follows `ids`. */
static cw_status read_ids(host *in, cw_span ids, size_t first) {
    size_t next = first;
    for (size_t at = 0, length; at < ids.size; at += length + 1) {
        const char *id = (const char *)ids.data + at;
        length = strlen(id);
        if (strncmp(id, "def ", 4) == 0) {
            CW_TRY(cw_map_put(&in->linked_ids, id + 4, length - 4, 0));
        } else if (length && strcmp(id, "__NV_MODULE_ID") != 0) { /* what whole programs have */
            if (next < in->relocatables.count)
                in->relocatables.items[next].id = id;
            next++;
        }
    }
    /* With one too few or too many, the order tells nothing. */
    for (size_t i = first; next != in->relocatables.count && i < in->relocatables.count; i++)
        in->relocatables.items[i].id = NULL;
    return CW_OK;
}

/* The .nv_fatbin section of one object, and the units that it gave. */
typedef struct loadables {
    cw_extent bytes;
    uint64_t address;
    size_t first_unit;
    size_t end_unit;
} loadables;

/* A link's result is the first unit whose code lies after the address in its wrapper. */
static cw_status mark_results(host *in, const cw_elf *elf, const cw_elf_section *section,
                              const loadables *among) {
    cw_span wrappers;
    CW_TRY(keep_section(in, elf, section, &wrappers));
    in->results.count = 0;
    CW_TRY(cw_wrappers_find_linked(elf, section, wrappers, &in->results));
    if (in->results.count)
        qsort(in->results.items, in->results.count, sizeof(uint64_t), cw_compare_addresses);

    size_t next = 0;
    for (size_t i = among->first_unit; i < among->end_unit; i++) {
        cw_image_unit *unit = &in->contents->units.items[i];
        if (!unit->target_count)
            continue;
        const uint64_t code = among->address + (unit->targets->offset - among->bytes.offset);
        for (; next < in->results.count && in->results.items[next] < code; next++)
            unit->link_result = true;
    }
    return CW_OK;
}

static cw_status scan_object(host *in, Elf *handle, uint64_t size, const char *member) {
    cw_elf elf;
    CW_TRY(cw_elf_open(handle, size, &elf));
    const size_t first = in->relocatables.count;
    cw_span ids = {0};
    loadables loadable = {0};
    cw_elf_section wrappers = {0};
    for (size_t i = 1; i < elf.section_count; i++) {
        cw_elf_section section;
        CW_TRY(cw_elf_get_section(&elf, i, &section));
        if (section.header.sh_type == SHT_NOBITS) /* as in a file of debug information */
            continue;
        if (strcmp(section.name, "__nv_module_id") == 0)
            CW_TRY(keep_section(in, &elf, &section, &ids));
        if (strcmp(section.name, ".nvFatBinSegment") == 0)
            wrappers = section;
        in->offloading |= strcmp(section.name, ".llvm.offloading") == 0;
        const bool unlinked = strcmp(section.name, "__nv_relfatbin") == 0;
        if (!unlinked && strcmp(section.name, ".nv_fatbin") != 0)
            continue;

        uint64_t offset;
        cw_extent bytes;
        size_t unit = in->contents->units.count;
        CW_TRY(locate(in, &elf, &section, &offset));
        CW_TRY(cw_reader_extent(in->reader, offset, section.header.sh_size, in->contents, &bytes));
        CW_TRY(cw_fatbin_scan(bytes, member, in->contents));
        if (!unlinked)
            loadable = (loadables){bytes, section.header.sh_addr, unit, in->contents->units.count};
        for (; unlinked && unit < in->contents->units.count; unit++)
            CW_TRY(cw_vec_push(&in->relocatables, (relocatable){.unit = unit}));
    }
    if (loadable.bytes.size && wrappers.handle)
        CW_TRY(mark_results(in, &elf, &wrappers, &loadable));
    in->linked_unnamed |= loadable.bytes.size && elf.header.e_type != ET_REL;
    return read_ids(in, ids, first);
}

/* Moves `*end` past the member. */
static cw_status scan_member(host *in, Elf *member, uint64_t *end) {
    const Elf_Arhdr *header = elf_getarhdr(member);
    if (!header)
        return cw_elf_fail();
    const uint64_t start = (uint64_t)elf_getbase(member);
    const uint64_t size = (uint64_t)header->ar_size;
    if (start < *end || !cw_range_fits(start, size, in->reader->size))
        return cw_fail(CW_E_BAD_IMAGE, "is cut short, within member %.255s", header->ar_name);
    *end = start + size + size % 2;

    /* libelf has no kind for an object that is cut within its header. */
    char magic[SELFMAG] = "";
    CW_TRY(cw_reader_read(in->reader, start, size < SELFMAG ? size : SELFMAG, magic));
    if (memcmp(magic, ELFMAG, SELFMAG) != 0)
        return CW_OK;
    const char *name =
        cw_arena_text(&in->contents->arena, header->ar_name, strnlen(header->ar_name, 255));
    if (!name)
        return CW_E_NO_MEMORY;
    CW_TRY_AT(scan_object(in, member, size, name), "member %s", name);
    return CW_OK;
}

static cw_status scan_archive(host *in, Elf *archive) {
    const int file = in->reader->memory ? -1 : in->reader->file;
    uint64_t end = SARMAG;
    for (Elf_Cmd command = file < 0 ? ELF_C_READ_MMAP : ELF_C_READ; command != ELF_C_NULL;) {
        Elf *member = elf_begin(file, command, archive);
        if (!member)
            break;
        const cw_status status = scan_member(in, member, &end);
        if (elf_next(member) == ELF_C_NULL)
            command = ELF_C_NULL;
        (void)elf_end(member);
        CW_TRY(status);
    }

    /* libelf ends at a broken header, or with no memory, as it does at the last member. */
    uint8_t rest[sizeof(struct ar_hdr)];
    if (end >= in->reader->size)
        return CW_OK;
    CW_TRY(cw_elf_check_memory());
    const size_t size = in->reader->size - end < sizeof rest ? in->reader->size - end : sizeof rest;
    CW_TRY(cw_reader_read(in->reader, end, size, rest));
    if (!cw_span_is_padding((cw_span){rest, size}))
        return cw_fail(CW_E_BAD_IMAGE, "is damaged or cut short: a member's header cannot be read");
    return CW_OK;
}

static bool was_linked(const host *in, const relocatable *container) {
    size_t unused;
    if (container->id && in->linked_ids.count)
        return cw_map_get(&in->linked_ids, container->id, strlen(container->id), &unused);
    return !container->id && (in->linked_ids.count || in->linked_unnamed);
}

/* Moves the inputs of device links to the end, as spare units. */
static cw_status set_aside_linked(host *in) {
    cw_contents *contents = in->contents;
    const size_t count = contents->units.count;
    CW_TRY(cw_vec_reserve(&contents->units, in->relocatables.count));
    cw_image_unit *units = contents->units.items;
    size_t kept = 0;
    size_t next = 0;
    size_t results = 0;
    for (size_t unit = 0; unit < count; unit++) {
        results += units[unit].link_result;
        const bool unlinked =
            next < in->relocatables.count && in->relocatables.items[next].unit == unit;
        if (unlinked && was_linked(in, &in->relocatables.items[next]))
            units[count + contents->spare_count++] = units[unit];
        else
            units[kept++] = units[unit];
        next += unlinked;
    }
    memmove(units + kept, units + count, contents->spare_count * sizeof *units);
    contents->has_one_whole_link = results == 1 && contents->spare_count == in->linked_ids.count;
    return CW_OK;
}

static cw_status scan(host *in, Elf *handle) {
    const bool archive = elf_kind(handle) == ELF_K_AR;
    CW_TRY(archive ? scan_archive(in, handle) : scan_object(in, handle, in->reader->size, NULL));
    if (!in->contents->units.count && in->offloading)
        return cw_fail(CW_E_BAD_IMAGE,
                       "has its device code in .llvm.offloading, which is not read; link it with "
                       "clang++ --offload-link, or compile it with --no-offload-new-driver");
    if (!in->contents->units.count)
        return cw_fail(CW_E_BAD_IMAGE,
                       "is a host %s with no device code: it has no .nv_fatbin section, which "
                       "nvcc makes from a .cu file",
                       archive ? "archive" : "program, library or object");
    return set_aside_linked(in);
}

cw_status cw_host_scan(cw_reader *reader, cw_contents *contents) {
    Elf *handle;
    CW_TRY(cw_elf_begin(reader, &handle));
    host in = {.reader = reader, .contents = contents};
    const cw_status status = scan(&in, handle);
    cw_vec_free(&in.relocatables);
    cw_vec_free(&in.results);
    cw_map_free(&in.linked_ids);
    (void)elf_end(handle);
    return status;
}
