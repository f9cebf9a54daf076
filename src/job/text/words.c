#include "job/text/words.h"

#include <stddef.h>

const char *const cw_job_module_flags[] = {"overlap_launches", "lto", "contain_faults", NULL};
const char *const cw_job_kernel_flags[] = {"no_globals", "cooperative", "programmatic", NULL};
const char *const cw_job_texture_flags[] = {"normalized_coordinates", "normalized_float", NULL};
const char *const cw_job_texel_formats[] = {"u8",  "i8",  "u16", "i16", "u32",
                                            "i32", "f16", "f32", NULL};
const char *const cw_job_filters[] = {"point", "linear", NULL};
const char *const cw_job_address_modes[] = {"clamp", "border", "wrap", "mirror", NULL};
