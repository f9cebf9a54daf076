/* NVIDIA does not document this layout, so the names here are ours, and kinds and flags that we do
 * not know are passed over. */
#include "image/fatbin.h"

#include "base/entry.h"
#include "image/bounds.h"
#include "image/lto_ir.h"

#include <inttypes.h>

typedef struct container_header {
    uint32_t magic;
    uint16_t version;
    uint16_t header_size;
    uint64_t entries_size;
} container_header;

/* Some text in an entry's header. */
typedef struct header_text {
    uint32_t offset;
    uint32_t length;
} header_text;

typedef struct entry_header {
    uint16_t kind;
    uint16_t version;
    uint32_t header_size;  /* this struct, and the texts after it */
    uint64_t payload_size; /* padded to 8 */
    uint32_t compressed_size;
    uint32_t options_offset; /* of a header_text, or 0 */
    uint16_t minor;
    uint16_t major;
    uint32_t sm;
    header_text source;
    uint64_t flags;
    uint64_t unknown;
    uint64_t unpacked_size;
} entry_header;

_Static_assert(sizeof(container_header) == 16 && sizeof(entry_header) == 64, "no padding");

enum { KIND_PTX = 1, KIND_CUBIN = 2, KIND_LTO = 8 };
enum {
    FLAG_DEBUG = 0x2,
    FLAGS_ALWAYS = 0x11,
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAG_EXACT = 0x100000,
    FLAG_FAMILY = 0x200000
};

/* ---- Reading ---- */

typedef struct container {
    cw_arena *arena;        /* for `source` */
    const char *source;     /* of the first entry that has one */
    CW_VEC(uint8_t) header; /* room for that of the entry being read */
    CW_VEC(cw_target) targets;
} container;

static cw_span text_at(cw_span header, header_text text) {
    if (!cw_range_fits(text.offset, text.length, header.size))
        return (cw_span){0};
    return (cw_span){header.data + text.offset, text.length};
}

static cw_span options_of(cw_span header, uint32_t offset) {
    header_text text;
    if (!offset || offset > header.size ||
        !cw_span_peek(cw_span_after(header, offset), &text, sizeof text))
        return (cw_span){0};
    return text_at(header, text);
}

/* `out->header` has the first `known` bytes of the entry. */
static cw_status add_entry(const entry_header *entry, cw_extent start, size_t known,
                           container *out) {
    if (entry->header_size > known) {
        CW_TRY(cw_vec_reserve(&out->header, entry->header_size));
        CW_TRY(cw_extent_read(start, entry->header_size, out->header.items));
    }
    const cw_span header = {out->header.items, entry->header_size};
    const cw_extent payload = cw_extent_after(start, entry->header_size);
    cw_target target = {
        .sm = entry->sm,
        .reach = entry->flags & FLAG_EXACT    ? CW_REACH_EXACT
                 : entry->flags & FLAG_FAMILY ? CW_REACH_FAMILY
                                              : CW_REACH_PLAIN,
        .stored = {payload.copy, entry->payload_size},
        .offset = payload.offset,
        .size = entry->payload_size,
    };
    switch (entry->kind) {
    case KIND_PTX: {
        const cw_span options = options_of(header, entry->options_offset);
        target.format = CW_FORMAT_PTX;
        target.compile_only = cw_span_holds(options, "--compile-only");
        target.options = cw_ptx_options_read((const char *)options.data, options.size);
        target.options.debug = entry->flags & FLAG_DEBUG;
        break;
    }
    case KIND_CUBIN:
        target.format = CW_FORMAT_CUBIN;
        break;
    case KIND_LTO:
        target.format = CW_FORMAT_LTO;
        cw_lto_ir_read_options(options_of(header, entry->options_offset), &target);
        break;
    default:
        return CW_OK;
    }
    if (entry->flags & (FLAG_LZ4 | FLAG_ZSTD)) {
        if (entry->compressed_size > entry->payload_size)
            return cw_fail(CW_E_BAD_IMAGE, "a fatbin is damaged: an entry's sizes disagree");
        target.codec = entry->flags & FLAG_ZSTD ? CW_CODEC_ZSTD : CW_CODEC_LZ4;
        target.stored.size = entry->compressed_size;
        target.size = entry->unpacked_size;
    }
    if (target.format == CW_FORMAT_LTO)
        target.stored = (cw_span){start.copy, entry->header_size + entry->payload_size};
    const cw_span source = text_at(header, entry->source);
    if (!out->source && source.size) {
        const size_t length =
            source.size < CW_MAX_SOURCE_LENGTH ? source.size : CW_MAX_SOURCE_LENGTH;
        out->source = cw_arena_text(out->arena, (const char *)source.data, length);
        if (!out->source)
            return CW_E_NO_MEMORY;
    }
    if (out->targets.count == CW_MAX_TARGETS)
        return cw_fail(CW_E_LIMIT, "a fatbin has more targets than the limit of %d",
                       CW_MAX_TARGETS);
    return cw_vec_push(&out->targets, target);
}

static cw_status read_entries(cw_extent entries, container *out) {
    enum { USUAL_HEADER = 256 }; /* with its texts, so that one read serves */
    CW_TRY(cw_vec_reserve(&out->header, USUAL_HEADER));
    while (entries.size) {
        const size_t known = entries.size < USUAL_HEADER ? entries.size : USUAL_HEADER;
        CW_TRY(cw_extent_read(entries, known, out->header.items));
        entry_header entry = {0};
        (void)cw_span_peek((cw_span){out->header.items, known}, &entry, sizeof entry);
        if (entry.header_size < sizeof entry ||
            !cw_range_fits(entry.header_size, entry.payload_size, entries.size))
            return cw_fail(CW_E_BAD_IMAGE, "a fatbin is damaged: an entry does not fit in it");
        CW_TRY(add_entry(&entry, entries, known, out));
        entries = cw_extent_after(entries, entry.header_size + entry.payload_size);
    }
    return CW_OK;
}

static cw_status add_container(cw_extent entries, const char *source, cw_contents *contents) {
    container found = {.arena = &contents->arena};
    cw_status status = read_entries(entries, &found);
    if (found.source && *found.source)
        source = found.source;
    if (status == CW_OK)
        status = cw_contents_add(contents, source, found.targets.items, found.targets.count);
    cw_vec_free(&found.header);
    cw_vec_free(&found.targets);
    return status;
}

/* Moves past every `value` at the front. */
static cw_status skip_run(cw_extent *rest, uint8_t value) {
    uint8_t chunk[1024];
    for (size_t run = sizeof chunk; run == sizeof chunk;) {
        const size_t size = rest->size < sizeof chunk ? rest->size : sizeof chunk;
        CW_TRY(cw_extent_read(*rest, size, chunk));
        for (run = 0; run < size && chunk[run] == value;)
            run++;
        *rest = cw_extent_after(*rest, run);
    }
    return CW_OK;
}

/* Moves past zeros, and to the end if the rest is one repeated byte that starts no fatbin. */
static cw_status skip_padding(cw_extent *rest) {
    CW_TRY(skip_run(rest, 0));
    if (!rest->size)
        return CW_OK;
    uint8_t first;
    cw_extent tail = *rest;
    CW_TRY(cw_extent_read(tail, 1, &first));
    if (first != CW_FATBIN_MAGIC[0])
        CW_TRY(skip_run(&tail, first));
    if (!tail.size)
        *rest = tail;
    return CW_OK;
}

cw_status cw_fatbin_scan(cw_extent bytes, const char *source, cw_contents *contents) {
    for (cw_extent rest = bytes;;) {
        CW_TRY(skip_padding(&rest));
        if (!rest.size)
            return CW_OK;

        container_header header;
        if (rest.size < sizeof header)
            return cw_fail(CW_E_BAD_IMAGE, "a fatbin is cut short, within its header");
        CW_TRY(cw_extent_read(rest, sizeof header, &header));
        if (memcmp(&header.magic, CW_FATBIN_MAGIC, sizeof header.magic) != 0 ||
            header.header_size < sizeof header)
            return cw_fail(CW_E_BAD_IMAGE, "is damaged: no fatbin starts at byte %zu of its code",
                           bytes.size - rest.size);
        if (!cw_range_fits(header.header_size, header.entries_size, rest.size))
            return cw_fail(CW_E_BAD_IMAGE,
                           "a fatbin is cut short: its entries take %" PRIu64
                           " bytes, and %zu are there",
                           header.entries_size, rest.size - sizeof header);
        cw_extent entries = cw_extent_after(rest, header.header_size);
        rest = cw_extent_after(entries, header.entries_size);
        entries.size = header.entries_size;
        CW_TRY(add_container(entries, source, contents));
    }
}

/* ---- Writing ---- */

/* The size of a text with its NUL, padded as the parts of an entry are. */
static size_t padded_size(size_t length) {
    return (length + 8) & ~(size_t)7;
}

cw_status cw_fatbin_wrap_entry(cw_span entry, cw_arena *arena, cw_span *out) {
    container_header header = {
        .version = 1, .header_size = sizeof header, .entries_size = entry.size};
    memcpy(&header.magic, CW_FATBIN_MAGIC, sizeof header.magic);
    uint8_t *bytes = cw_arena_alloc(arena, sizeof header + entry.size, 1);
    if (!bytes)
        return CW_E_NO_MEMORY;
    memcpy(mempcpy(bytes, &header, sizeof header), entry.data, entry.size);
    *out = (cw_span){bytes, sizeof header + entry.size};
    return CW_OK;
}

cw_status cw_fatbin_wrap(const char *ptx, const cw_ptx_options *options, void **out, size_t *size) {
    cw_ptx_header declared;
    CW_TRY(cw_ptx_parse_header(ptx, &declared));
    const cw_ptx_options_text printed = cw_ptx_options_print(options);
    const size_t ptx_length = strlen(ptx);
    const header_text text = {sizeof(entry_header) + sizeof text, (uint32_t)strlen(printed.text)};
    const entry_header entry = {
        .kind = KIND_PTX,
        .version = 0x101,
        .header_size = text.offset + (uint32_t)padded_size(text.length),
        .payload_size = padded_size(ptx_length),
        .options_offset = sizeof entry,
        .minor = (uint16_t)(declared.version % 10),
        .major = (uint16_t)(declared.version / 10),
        .sm = declared.target.sm,
        .flags = FLAGS_ALWAYS | (options->debug ? FLAG_DEBUG : 0U) |
                 (declared.target.suffix == 'a' ? FLAG_EXACT : 0U) |
                 (declared.target.suffix == 'f' ? FLAG_FAMILY : 0U),
    };
    container_header header = {.version = 1,
                               .header_size = sizeof header,
                               .entries_size = entry.header_size + entry.payload_size};
    memcpy(&header.magic, CW_FATBIN_MAGIC, sizeof header.magic);

    *size = sizeof header + header.entries_size;
    *out = calloc(1, *size);
    if (!*out)
        return cw_fail_memory();
    uint8_t *start = mempcpy(*out, &header, sizeof header);
    memcpy(start, &entry, sizeof entry);
    memcpy(start + entry.options_offset, &text, sizeof text);
    memcpy(start + text.offset, printed.text, text.length);
    memcpy(start + entry.header_size, ptx, ptx_length + 1);
    return CW_OK;
}
