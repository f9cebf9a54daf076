#include "ptx/isa.h"

#include "base/vec.h"

#include <pthread.h>

/* ---- The tables ---- */

/* The flags as the opcode table spells them. */
enum {
    BRANCHES = CW_PTX_BRANCHES,
    CALLS = CW_PTX_CALLS,
    EXITS = CW_PTX_EXITS,
    SYNCHRONIZES = CW_PTX_SYNCHRONIZES,
    FENCES = CW_PTX_FENCES,
    IS_ASYNC = CW_PTX_IS_ASYNC,
    HAS_STATE = CW_PTX_HAS_STATE,
    ACCUMULATES = CW_PTX_ACCUMULATES,
    USES_TEXTURE = CW_PTX_USES_TEXTURE,
    USES_TENSOR_MAP = CW_PTX_USES_TENSOR_MAP,
    USES_TENSOR_MEMORY = CW_PTX_USES_TENSOR_MEMORY,
    USES_DESCRIPTOR = CW_PTX_USES_DESCRIPTOR,
    COPIES_BITS = CW_PTX_COPIES_BITS,
    COPIES_FLOAT = CW_PTX_COPIES_FLOAT,
    CONTRACTS = CW_PTX_CONTRACTS
};

#define ROW(id, name, results, memory, flags) {name, memory, results, flags},
static const cw_ptx_opcode_info opcodes[CW_PTX_OPCODE_COUNT] = {
    {"", "", 0, 0}, {"", "m", 0, ~0U}, CW_PTX_OPCODES(ROW)};

const cw_ptx_opcode_info *cw_ptx_opcode_describe(cw_ptx_opcode opcode) {
    return &opcodes[opcode];
}

static const struct {
    cw_ptx_modifier_kind kind;
    uint8_t value;
    const char *words;
} modifiers[] = {
    {CW_PTX_MOD_BITS, 4, ".b32"},
    {CW_PTX_MOD_BITS, 8, ".b64"},
    {CW_PTX_MOD_SIGNED, 4, ".s32"},
    {CW_PTX_MOD_SIGNED, 8, ".s64"},
    {CW_PTX_MOD_UNSIGNED, 4, ".u32"},
    {CW_PTX_MOD_UNSIGNED, 8, ".u64"},
    {CW_PTX_MOD_FLOAT, 4, ".f32"},
    {CW_PTX_MOD_FLOAT, 8, ".f64"},
    {CW_PTX_MOD_BITS, 1, ".b8"},
    {CW_PTX_MOD_SPACE, CW_PTX_GLOBAL, ".global"},
    {CW_PTX_MOD_SPACE, CW_PTX_PARAM, ".param .param::entry .param::func"},
    {CW_PTX_MOD_SPACE, CW_PTX_SHARED, ".shared .shared::cta .shared::cluster"},
    {CW_PTX_MOD_SPACE, CW_PTX_REG, ".reg"},
    {CW_PTX_MOD_SPACE, CW_PTX_LOCAL, ".local"},
    {CW_PTX_MOD_SPACE, CW_PTX_CONST, ".const"},
    {CW_PTX_MOD_PREDICATE, 1, ".pred"},
    {CW_PTX_MOD_ROUNDING, 0, ".rn .rz .rm .rp .rna .rs"},
    {CW_PTX_MOD_OTHER, 0, ".lo .hi .wide .eq .ne .lt .le .gt .ge .to .uni .nc .sync .ftz"},
    {CW_PTX_MOD_VECTOR, 2, ".v2"},
    {CW_PTX_MOD_VECTOR, 4, ".v4"},
    {CW_PTX_MOD_VECTOR, 8, ".v8"},
    {CW_PTX_MOD_BITS, 2, ".b16"},
    {CW_PTX_MOD_BITS, 16, ".b128"},
    {CW_PTX_MOD_SIGNED, 1, ".s8"},
    {CW_PTX_MOD_SIGNED, 2, ".s16"},
    {CW_PTX_MOD_UNSIGNED, 1, ".u8 .u1"},
    {CW_PTX_MOD_UNSIGNED, 2, ".u16"},
    {CW_PTX_MOD_FLOAT, 0, ".e2m1 .e2m3 .e3m2"},
    {CW_PTX_MOD_FLOAT, 1, ".e4m3 .e5m2 .ue8m0 .ue4m3 .e2m1x2"},
    {CW_PTX_MOD_FLOAT, 2, ".f16 .bf16 .e4m3x2 .e5m2x2 .e2m3x2 .e3m2x2 .ue8m0x2 .e2m1x4"},
    {CW_PTX_MOD_FLOAT, 4, ".f16x2 .bf16x2 .tf32 .e4m3x4 .e5m2x4 .e2m3x4 .e3m2x4"},
    {CW_PTX_MOD_FLOAT, 8, ".f32x2"},
    {CW_PTX_MOD_OPAQUE, 0, ".texref .surfref .samplerref"},
    {CW_PTX_MOD_APPROXIMATE, 0, ".approx .full"},
    {CW_PTX_MOD_TENSOR_MAP, 0, ".tensormap .tensormap::generic"},
    {CW_PTX_MOD_CARRY, 0, ".cc"},
    /* Packed and very narrow integers, which no analysis may take for plain ones */
    {CW_PTX_MOD_OTHER, 0, ".s16x2 .u16x2 .s4 .u4 .s2 .u2 .b1 .b1024 .b8x16 .b6x16_p32 .b4x16_p64"},
    /* Arithmetic, comparisons and conversions */
    {CW_PTX_MOD_OTHER, 0,
     ".ls .hs .equ .neu .ltu .leu .gtu .geu .num .nan .and .or .xor .sat .satfinite .rni .rzi .rmi "
     ".rpi .relu .NaN .xorsign .abs .oob .noftz .shiftamt .clamp .wrap .l .r .finite .infinite "
     ".number .notanumber .normal .subnormal .f4e .b4e .rc8 .ecl .ecr .rc16 .po .shr7 .shr15"},
    /* Warps, atomics and barriers */
    {CW_PTX_MOD_OTHER, 0,
     ".up .down .bfly .idx .all .any .ballot .add .inc .dec .min .max .cas .exch .popc .aligned "
     ".arrive .wait .expect_tx .noComplete .noinc .parity .launch_dependents .mask .is_canceled "
     ".get_first_ctaid .get_first_ctaid::x .get_first_ctaid::y .get_first_ctaid::z .acc::f32 "
     ".acc::f16"},
    /* Memory ordering and caches */
    {CW_PTX_MOD_OTHER, 0,
     ".weak .volatile .relaxed .acquire .release .acq_rel .sc .mmio .cta .cluster .gpu .gl .sys "
     ".proxy .alias .async .async::generic .mbarrier_init .sync_restrict::shared::cta "
     ".sync_restrict::shared::cluster .ca .cg .cs .lu .cv .wb .wt .L1 .L2 .L1::evict_normal "
     ".L1::evict_unchanged .L1::evict_first .L1::evict_last .L1::no_allocate .L2::evict_normal "
     ".L2::evict_unchanged .L2::evict_first .L2::evict_last .L2::cache_hint .L2::64B .L2::128B "
     ".L2::256B .range .fractional .cvt"},
    /* Asynchronous copies and tensor maps */
    {CW_PTX_MOD_OTHER, 0,
     ".read .bulk_group .cp_mask .mbarrier::complete_tx::bytes .mbarrier::arrive::one "
     ".multicast::cluster .multicast::cluster::all .tile .tile::gather4 .tile::scatter4 .im2col "
     ".im2col::w .im2col::w::128 .im2col_no_offs .global_address .rank .box_dim .global_dim "
     ".global_stride .element_stride .elemtype .interleave_layout .swizzle_mode "
     ".swizzle_atomicity .fill_mode"},
    /* Textures and surfaces */
    {CW_PTX_MOD_OTHER, 0,
     ".1d .2d .3d .4d .5d .a1d .a2d .cube .acube .2dms .a2dms .base .level .grad .g .b .a .p "
     ".trap .zero .width .height .depth .channel_data_type .channel_order .normalized_coords "
     ".array_size .num_mipmap_levels .num_samples .force_unnormalized_coords .filter_mode "
     ".addr_mode_0 .addr_mode_1 .addr_mode_2 .memory_layout"},
    /* Matrices. Shapes such as .m16n8k16 are recognised by their form. */
    {CW_PTX_MOD_OTHER, 0,
     ".c .d .row .col .trans .sp .sp::ordered_metadata .ws .ashift .x1 .x2 .x4 .x8 .x16 .x32 .x64 "
     ".x128 .block_scale .block16 .block32 .scale_vec::1X .scale_vec::2X .scale_vec::4X .kind::f16 "
     ".kind::tf32 .kind::i8 .kind::f8f6f4 .kind::mxf8f6f4 .kind::mxf4 .kind::mxf4nvf4 "
     ".cta_group::1 .cta_group::2 .pack::16b .unpack::16b .16x64b .16x128b .16x256b .16x32bx2 "
     ".32x32b .4x256b .32x128b .64x128b .128x128b .128x256b .warpx4 .warpx2::01_23 .warpx2::02_13"},
};

/* ---- Looking words up ---- */

/* A modifier, or the first word of some opcodes. A free slot has no text. */
typedef struct slot {
    cw_ptx_modifier word;
    cw_ptx_opcode first_opcode;
} slot;

/* A hash table of all those words, which is filled once. It needs no memory that could run out. */
static slot slots[2048];
static cw_ptx_opcode next_opcode[CW_PTX_OPCODE_COUNT]; /* with the same first word */
static pthread_once_t slots_filled = PTHREAD_ONCE_INIT;

/* The slot that holds the word, or else the free one where it belongs. */
static slot *slot_of(const char *text, size_t length) {
    size_t hash = 0;
    for (size_t i = 0; i < length; i++)
        hash = 31 * hash + (unsigned char)text[i];
    for (;; hash++) {
        slot *each = &slots[hash % CW_COUNT_OF(slots)];
        if (!each->word.text ||
            (each->word.length == length && memcmp(each->word.text, text, length) == 0))
            return each;
    }
}

static slot *add_word(const char *text, char separator) {
    const size_t length = (size_t)(strchrnul(text, separator) - text);
    slot *added = slot_of(text, length);
    added->word = (cw_ptx_modifier){.text = text, .length = (uint8_t)length};
    return added;
}

static void fill_slots(void) {
    for (cw_ptx_opcode i = CW_PTX_OP_UNKNOWN + 1; i < CW_PTX_OPCODE_COUNT; i++) {
        slot *added = add_word(opcodes[i].name, '.');
        next_opcode[i] = added->first_opcode;
        added->first_opcode = i;
    }
    for (size_t i = 0; i < CW_COUNT_OF(modifiers); i++) {
        for (const char *text = modifiers[i].words; text; text = strchr(text + 1, '.')) {
            cw_ptx_modifier *word = &add_word(text, ' ')->word;
            word->kind = (uint8_t)modifiers[i].kind;
            word->value = modifiers[i].value;
        }
    }
}

static const slot *find_word(cw_ptx_token word) {
    (void)pthread_once(&slots_filled, fill_slots);
    return slot_of(word.text, word.length);
}

/* Takes the tokens that spell `words`, or some of them if it returns false. */
static bool take_words(cw_ptx_lexer *lexer, const char *words) {
    while (*words) {
        const size_t length = (size_t)(strchrnul(words + 1, '.') - words);
        if (lexer->token.length != length || memcmp(lexer->token.text, words, length) != 0)
            return false;
        (void)cw_ptx_take(lexer);
        words += length;
    }
    return true;
}

cw_ptx_opcode cw_ptx_read_opcode(cw_ptx_lexer *lexer) {
    cw_ptx_lexer rest = *lexer;
    const cw_ptx_token first = cw_ptx_take(&rest);
    cw_ptx_opcode found = CW_PTX_OP_UNKNOWN;
    for (cw_ptx_opcode i = find_word(first)->first_opcode; i; i = next_opcode[i]) {
        cw_ptx_lexer after = rest;
        if (take_words(&after, opcodes[i].name + first.length) &&
            after.token.text > lexer->token.text) {
            *lexer = after;
            found = i;
        }
    }
    return found;
}

/* As in .m8n8 and .m64n256k16. */
static bool is_matrix_shape(cw_ptx_token word) {
    size_t at = 1;
    for (const char *letter = "mnk"; at < word.length && word.text[at] == *letter; letter++) {
        const size_t digits = strspn(word.text + at + 1, "0123456789");
        if (!digits)
            return false;
        at += 1 + digits;
    }
    return at == word.length && memchr(word.text, 'n', word.length);
}

bool cw_ptx_find_modifier(cw_ptx_token word, cw_ptx_modifier *out) {
    if (word.text[0] != '.' || word.length > UINT8_MAX)
        return false;
    *out = find_word(word)->word;
    if (out->text)
        return true;
    *out = (cw_ptx_modifier){.text = word.text, .length = (uint8_t)word.length};
    return is_matrix_shape(word) || cw_ptx_token_starts_with(word, ".collector::");
}

cw_ptx_special cw_ptx_find_special(cw_ptx_token name) {
    static const char *const names[] = {
        [CW_PTX_SPECIAL_TID] = "%tid",
        [CW_PTX_SPECIAL_NTID] = "%ntid",
        [CW_PTX_SPECIAL_CTAID] = "%ctaid",
        [CW_PTX_SPECIAL_NCTAID] = "%nctaid",
        [CW_PTX_SPECIAL_COUNTER] =
            "%clock %clock_hi %clock64 %globaltimer %globaltimer_lo %globaltimer_hi %pm0 %pm1 %pm2 "
            "%pm3 %pm4 %pm5 %pm6 %pm7 %pm0_64 %pm1_64 %pm2_64 %pm3_64 %pm4_64 %pm5_64 %pm6_64 "
            "%pm7_64",
        [CW_PTX_SPECIAL_OTHER] =
            "%laneid %warpid %nwarpid %smid %nsmid %gridid %lanemask_eq %lanemask_le %lanemask_lt "
            "%lanemask_ge %lanemask_gt %is_explicit_cluster %clusterid %nclusterid %cluster_ctaid "
            "%cluster_nctaid %cluster_ctarank %cluster_nctarank %total_smem_size %aggr_smem_size "
            "%dynamic_smem_size %current_graph_exec",
    };
    for (cw_ptx_special i = CW_PTX_SPECIAL_TID; i <= CW_PTX_SPECIAL_OTHER; i++)
        if (cw_ptx_token_among(name, names[i]))
            return i;
    const bool is_numbered = cw_ptx_token_starts_with(name, "%envreg") ||
                             cw_ptx_token_starts_with(name, "%reserved_smem_offset_");
    return is_numbered ? CW_PTX_SPECIAL_OTHER : CW_PTX_SPECIAL_NONE;
}
