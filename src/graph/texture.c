#include "graph/texture.h"

#include "base/entry.h"

static const uint8_t channel_sizes[] = {
    [CW_TEXEL_U8] = 1,  [CW_TEXEL_I8] = 1,  [CW_TEXEL_U16] = 2, [CW_TEXEL_I16] = 2,
    [CW_TEXEL_U32] = 4, [CW_TEXEL_I32] = 4, [CW_TEXEL_F16] = 2, [CW_TEXEL_F32] = 4};

/* ---- Sampling. CUDA ignores several of these mistakes, and then gives other texels. ---- */

static cw_status check_format(const cw_texture_desc *desc) {
    if (!desc->format || desc->format >= CW_COUNT_OF(channel_sizes))
        return cw_fail(CW_E_INVALID, ".format is %u; give a cw_texel_format, such as CW_TEXEL_U8",
                       desc->format);
    if (desc->channels == 3 || desc->channels > 4)
        return cw_fail(CW_E_INVALID, ".channels is %u, and a texel has 1, 2 or 4", desc->channels);
    if (desc->filter > CW_FILTER_LINEAR)
        return cw_fail(CW_E_INVALID, ".filter is %u, which is not a cw_filter_mode", desc->filter);
    const bool is_float = desc->format >= CW_TEXEL_F16;
    const bool is_normalized = desc->flags & CW_TEXTURE_NORMALIZED_FLOAT;
    if (is_normalized && (is_float || channel_sizes[desc->format] > 2))
        return cw_fail(
            CW_E_MISMATCH,
            ".flags: CW_TEXTURE_NORMALIZED_FLOAT needs a .format of integers of 8 or 16 bits");
    if (desc->filter && !is_float && !is_normalized)
        return cw_fail(
            CW_E_MISMATCH,
            ".filter: CW_FILTER_LINEAR needs a .format of floats, or CW_TEXTURE_NORMALIZED_FLOAT");
    return CW_OK;
}

static cw_status check_address_modes(const cw_texture_desc *desc) {
    for (size_t i = 0; i < CW_COUNT_OF(desc->address_mode); i++) {
        const uint32_t mode = desc->address_mode[i];
        if (mode > CW_ADDRESS_MIRROR)
            return cw_fail(CW_E_INVALID, ".address_mode[%zu] is %u, which is not a cw_address_mode",
                           i, mode);
        if (mode >= CW_ADDRESS_WRAP && !(desc->flags & CW_TEXTURE_NORMALIZED_COORDINATES))
            return cw_fail(
                CW_E_MISMATCH,
                ".address_mode[%zu]: wrapping and mirroring need CW_TEXTURE_NORMALIZED_COORDINATES",
                i);
    }
    return CW_OK;
}

/* The first field that is set and that linear memory does not have, or NULL. */
static const char *find_pitched_field(const cw_texture_desc *desc) {
    if (desc->pitch.kind != CW_VALUE_NONE)
        return ".pitch";
    if (desc->filter)
        return ".filter";
    if (desc->address_mode[0] || desc->address_mode[1])
        return ".address_mode";
    return desc->flags & CW_TEXTURE_NORMALIZED_COORDINATES ? "CW_TEXTURE_NORMALIZED_COORDINATES"
                                                           : NULL;
}

cw_status cw_sampling_import(const cw_texture_desc *desc, cw_sampling *out) {
    CW_TRY(cw_check_bits(".flags", desc->flags,
                         CW_TEXTURE_NORMALIZED_COORDINATES | CW_TEXTURE_NORMALIZED_FLOAT));
    CW_TRY(check_format(desc));
    CW_TRY(check_address_modes(desc));
    const bool is_linear = desc->height.kind == CW_VALUE_NONE;
    if (is_linear && find_pitched_field(desc))
        return cw_fail(CW_E_MISMATCH, "%s needs pitched memory, and so a .height",
                       find_pitched_field(desc));
    if (!is_linear && desc->width.kind == CW_VALUE_NONE)
        return cw_fail(CW_E_INVALID, "with a .height it needs a .width");
    *out = (cw_sampling){(uint8_t)desc->format,
                         desc->channels ? (uint8_t)desc->channels : 1,
                         (uint8_t)desc->filter,
                         {(uint8_t)desc->address_mode[0], (uint8_t)desc->address_mode[1]},
                         (uint8_t)desc->flags};
    return CW_OK;
}

/* ---- Sizes ---- */

/* `*out` starts as the default. */
static cw_status read_size(const cw_program *program, const cw_operand *arg, const char *field,
                           uint64_t limit, uint64_t *out) {
    if (arg->kind != CW_VALUE_NONE && !cw_operand_count(*cw_program_value(program, arg), out))
        return cw_fail(CW_E_INVALID, "%s is negative", field);
    if (!*out)
        return cw_fail(CW_E_INVALID, "%s is 0, and a texture cannot be empty", field);
    if (*out > limit)
        return cw_fail(CW_E_LIMIT, "%s is %" PRIu64 ", and the device's limit is %" PRIu64, field,
                       *out, limit);
    return CW_OK;
}

/* Memory that the library has yet to allocate, or only plans, would start aligned. */
static cw_status check_memory(const cw_program *program, const cw_operand *memory) {
    if (cw_operand_is_constant_memory(*memory))
        return cw_fail(CW_E_INVALID, ".memory cannot be a __constant__");
    const bool is_made_up =
        cw_kind_is_local(memory->kind) || (!program->context->handle && cw_operand_object(memory));
    const uint32_t alignment = program->context->texture_limits.alignment;
    const uint64_t excess =
        (is_made_up ? memory->offset : cw_operand_range(memory).begin) % alignment;
    if (excess)
        return cw_fail(CW_E_MISMATCH,
                       ".memory is misaligned by %" PRIu64
                       " bytes; a texture must start at a multiple of %u",
                       excess, alignment);
    return CW_OK;
}

static cw_status read_pitched(const cw_program *program, const cw_operand *args, uint64_t texel,
                              cw_texture_extent *out) {
    const cw_texture_limits *limits = &program->context->texture_limits;
    CW_TRY(read_size(program, &args[CW_TEXTURE_WIDTH], ".width", limits->width, &out->width));
    CW_TRY(read_size(program, &args[CW_TEXTURE_HEIGHT], ".height", limits->height, &out->height));
    out->pitch = out->width * texel;
    CW_TRY(read_size(program, &args[CW_TEXTURE_PITCH], ".pitch", limits->pitch, &out->pitch));
    if (out->pitch < out->width * texel)
        return cw_fail(CW_E_MISMATCH,
                       ".pitch is %" PRIu64 " bytes, and a row of %" PRIu64
                       " texels takes %" PRIu64,
                       out->pitch, out->width, out->width * texel);
    if (out->pitch % limits->pitch_alignment)
        return cw_fail(CW_E_MISMATCH, ".pitch is %" PRIu64 " bytes%s, and must be a multiple of %u",
                       out->pitch,
                       args[CW_TEXTURE_PITCH].kind == CW_VALUE_NONE ? " by default" : "",
                       limits->pitch_alignment);
    return CW_OK;
}

cw_status cw_texture_get_extent(const cw_program *program, const cw_operand *args,
                                cw_sampling sampling, cw_texture_extent *out) {
    const cw_operand memory = cw_operand_bind(program, args[CW_TEXTURE_MEMORY]);
    const uint64_t texel = (uint64_t)channel_sizes[sampling.format] * sampling.channels;
    CW_TRY(check_memory(program, &memory));
    *out = (cw_texture_extent){.width = memory.size / texel};
    if (args[CW_TEXTURE_HEIGHT].kind != CW_VALUE_NONE) {
        CW_TRY(read_pitched(program, args, texel, out));
    } else {
        CW_TRY(read_size(program, &args[CW_TEXTURE_WIDTH], ".width",
                         program->context->texture_limits.linear_width, &out->width));
        out->pitch = out->width * texel;
    }
    const uint64_t rows = out->height ? out->height : 1;
    const uint64_t needed = (rows - 1) * out->pitch + out->width * texel;
    if (needed > memory.size)
        return cw_fail(CW_E_MISMATCH,
                       ".memory is %" PRIu64 " bytes, and %" PRIu64 " by %" PRIu64
                       " texels need %" PRIu64,
                       memory.size, out->width, rows, needed);
    return CW_OK;
}
