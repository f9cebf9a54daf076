#include "image/nvinfo.h"

#include "base/error.h"
#include "image/bounds.h"
#include "image/record.h"

typedef struct record_header {
    uint8_t format;
    uint8_t id;
    uint16_t value; /* with FORMAT_SIZED, the size of the payload that follows */
} record_header;

typedef struct record {
    record_header header;
    cw_span payload;
} record;

typedef struct param_payload {
    uint32_t index;
    uint16_t ordinal;
    uint16_t offset;
    uint32_t word; /* the size, among other things */
} param_payload;

enum { FORMAT_SIZED = 4 };

enum { OFFSET_OF_REFERENCE = 0xffff }; /* a .texref parameter, or the like, has no bytes */

/* Named as cuobjdump prints them, after "EIATTR_". */
enum {
    MAX_THREADS = 0x05,
    EXTERNS = 0x0f,
    REQNTID = 0x10,
    KPARAM_INFO = 0x17,
    CBANK_PARAM_SIZE = 0x19,
    CTA_PER_CLUSTER = 0x3d,
    KPARAM_INFO_V2 = 0x45, /* for kernels with over 4352 bytes of parameters */
    BLOCKS_ARE_CLUSTERS = 0x5b
};

enum { COMPAT_EXACT_TARGET = 0x09 };

/* Takes the next record. At a broken one it stops, and leaves `*rest` not empty. */
static bool next_record(cw_span *rest, record *out) {
    if (!cw_span_peek(*rest, &out->header, sizeof out->header))
        return false;
    const cw_span after = cw_span_after(*rest, sizeof out->header);
    out->payload =
        (cw_span){after.data, out->header.format == FORMAT_SIZED ? out->header.value : 0};
    if (out->payload.size > after.size)
        return false;
    *rest = cw_span_after(after, out->payload.size);
    return true;
}

static bool read_param(const record *from, cw_param *params, size_t count) {
    param_payload param;
    if (!cw_span_peek(from->payload, &param, sizeof param) || param.ordinal >= count ||
        params[param.ordinal].size)
        return false;
    const uint32_t size = from->header.id == KPARAM_INFO ? param.word >> 18 : param.word & 0xffff;
    params[param.ordinal] = (cw_param){param.offset, size};
    return true;
}

static bool read_attribute(const record *from, cw_param *params, cw_code_kernel *kernel) {
    uint32_t extents[3];
    switch (from->header.id) {
    case KPARAM_INFO:
    case KPARAM_INFO_V2:
        return read_param(from, params, kernel->param_count);
    case MAX_THREADS:
        if (!cw_span_peek(from->payload, extents, sizeof extents))
            return false;
        cw_record_max_threads(kernel, extents);
        return true;
    case REQNTID:
        return cw_span_peek(from->payload, kernel->required_block, sizeof kernel->required_block);
    case CTA_PER_CLUSTER:
        return cw_span_peek(from->payload, kernel->cluster, sizeof kernel->cluster);
    case BLOCKS_ARE_CLUSTERS:
        kernel->grid_counts_clusters = true;
        return true;
    default:
        return true;
    }
}

/* The driver copies each argument to its offset, in a block of `room` bytes. */
static bool place_params(cw_param *params, uint32_t count, uint32_t room) {
    uint32_t end = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (!params[i].size && params[i].offset == OFFSET_OF_REFERENCE)
            params[i].offset = end;
        if (params[i].offset < end)
            return false;
        end = params[i].offset + params[i].size;
    }
    return end <= room;
}

cw_status cw_nvinfo_read_kernel(cw_span records, cw_arena *arena, cw_code_kernel *kernel) {
    record each;
    for (cw_span rest = records; next_record(&rest, &each);)
        kernel->param_count += each.header.id == KPARAM_INFO || each.header.id == KPARAM_INFO_V2;
    cw_param *params = cw_arena_alloc(arena, kernel->param_count, sizeof *params);
    if (!params)
        return CW_E_NO_MEMORY;
    kernel->params = params;

    bool sound = true;
    uint32_t room = CW_MAX_PARAM_BYTES;
    while (sound && next_record(&records, &each)) {
        sound = read_attribute(&each, params, kernel);
        if (each.header.id == CBANK_PARAM_SIZE)
            room = each.header.value;
    }
    if (!sound || records.size || !place_params(params, kernel->param_count, room))
        return cw_fail(CW_E_BAD_IMAGE, "is damaged: the attributes of kernel %s cannot be read",
                       kernel->symbol);
    return CW_OK;
}

cw_span cw_nvinfo_get_externs(cw_span records) {
    for (record each; next_record(&records, &each);)
        if (each.header.id == EXTERNS)
            return each.payload;
    return (cw_span){0};
}

bool cw_nvinfo_is_exact(cw_span records) {
    for (record each; next_record(&records, &each);)
        if (each.header.id == COMPAT_EXACT_TARGET && each.header.format != FORMAT_SIZED)
            return (each.header.value & 0xff) == 1;
    return false;
}
