/* Units and their targets as an image stores them, still packed, and the choice among targets. */
#ifndef CW_IMAGE_UNIT_H
#define CW_IMAGE_UNIT_H

#include "image/code.h"
#include "image/span.h"

/* In rising order of preference. */
typedef enum cw_reach {
    CW_REACH_PLAIN,
    CW_REACH_FAMILY, /* sm_100f */
    CW_REACH_EXACT   /* sm_90a */
} cw_reach;

typedef enum cw_codec { CW_CODEC_NONE, CW_CODEC_LZ4, CW_CODEC_ZSTD } cw_codec;

/* How LTO IR was meant to treat floats, which the link has to be told again. */
typedef enum cw_lto_math {
    CW_LTO_RECORDED = 1, /* only a fatbin tells */
    CW_LTO_FLUSH_TO_ZERO = 2,
    CW_LTO_APPROXIMATE_DIVISION = 4,
    CW_LTO_APPROXIMATE_ROOT = 8,
    CW_LTO_CONTRACT = 16
} cw_lto_math;

typedef struct cw_target {
    cw_format format;
    uint32_t sm;
    cw_reach reach;
    bool compile_only; /* the fatbin says that it was built to be linked */
    uint8_t math;      /* cw_lto_math bits */
    cw_ptx_options options;
    cw_codec codec;
    /* With NULL `data` if it was left in the file. For LTO IR in a fatbin, which only nvJitLink can
     * unpack, it is the whole entry. */
    cw_span stored;
    uint64_t offset; /* of those bytes in the file, for a fatbin's target */
    uint64_t size;   /* unpacked; a claim, until it is */
    char name[24];
} cw_target;

typedef struct cw_image_unit {
    const char *source; /* or NULL */
    const cw_target *targets;
    size_t target_count;
    bool link_result; /* a device link made it */
} cw_image_unit;

/* What scanning finds. All zeros is an empty one. */
typedef struct cw_contents {
    CW_VEC(cw_image_unit) units;
    size_t spare_count;       /* the last units, which a device link has made into earlier ones */
    bool has_one_whole_link;  /* there is one link result, and the spare units are all its inputs */
    CW_VEC(uint8_t *) copies; /* of the file or its sections, which hold the targets' bytes */
    cw_arena arena;           /* all else that the units point to */
} cw_contents;

/* Copies the targets and names them. `contents` must own their bytes, and `source`, already. */
cw_status cw_contents_add(cw_contents *contents, const char *source, const cw_target *targets,
                          size_t count);
void cw_contents_free(cw_contents *contents);

/* How many of the units, from the first, serve a GPU: the spare ones only if no link's result suits
 * it as well. Those that do not serve keep their numbers, and are empty. */
size_t cw_contents_in_use(const cw_contents *contents, uint32_t sm);

/* The best target for a GPU, or NULL. With `sm` 0, the newest that can be read. */
const cw_target *cw_target_choose(const cw_image_unit *unit, uint32_t sm);
const cw_target *cw_target_choose_ptx(const cw_image_unit *unit, uint32_t sm);

/* Those two never choose LTO IR, and this chooses nothing else. */
const cw_target *cw_target_choose_lto(const cw_image_unit *unit, uint32_t sm);

/* Whether a unit that serves the GPU has LTO IR for it. */
bool cw_contents_have_lto(const cw_contents *contents, uint32_t sm);

/* The distinct names of some units' targets, for messages: "sm_100, compute_100". */
typedef struct cw_target_list {
    char text[512];
} cw_target_list;

cw_target_list cw_target_list_of(const cw_image_unit *units, size_t count);

/* Fails unless some unit suits `sm`, if only by its LTO IR, and what would be unpacked for it is
 * within the limits. */
cw_status cw_contents_check(const cw_contents *contents, uint32_t sm);

/* For when every unit that suits `sm` has turned out empty, as that of nvcc's link step is. Fails
 * with CW_E_NO_TARGET if another was passed over. */
cw_status cw_contents_check_empty(const cw_contents *contents, uint32_t sm);

#endif
