/* The words that a job file has for flags and enums, for both loading and saving. Word i stands for
 * bit i or for the i-th value, and each list ends in NULL. */
#ifndef CW_JOB_WORDS_H
#define CW_JOB_WORDS_H

extern const char *const cw_job_module_flags[];
extern const char *const cw_job_kernel_flags[];
extern const char *const cw_job_texture_flags[];
extern const char *const cw_job_texel_formats[]; /* from CW_TEXEL_U8 on */
extern const char *const cw_job_filters[];
extern const char *const cw_job_address_modes[];

#endif
