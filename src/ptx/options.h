/* The ptxas options that a fatbin records beside its PTX. They are kept as numbers and printed
 * again from a table, so no text from a file reaches the compiler's command line. */
#ifndef CW_PTX_OPTIONS_H
#define CW_PTX_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    CW_PTX_OPTION_COUNT = 32,
    CW_PTX_MAX_OPTIONS_LENGTH = 4096 /* of the text that is read */
};

/* All zeros means that there are none, as for a .ptx file. It may be copied. */
typedef struct cw_ptx_options {
    uint16_t values[CW_PTX_OPTION_COUNT]; /* for each row of the table; 0 if it is not given */
    bool debug;                           /* the fatbin marks the PTX as built with -G */
    char left_out[39]; /* the start of the first word that was not understood, in printable ASCII */
} cw_ptx_options;

/* Takes any bytes. Options that only concern messages or the compiler's threads are passed over. */
cw_ptx_options cw_ptx_options_read(const char *text, size_t length);

/* Whether PTX is compiled alike under both, however they were spelled and ordered. */
bool cw_ptx_options_equal(const cw_ptx_options *a, const cw_ptx_options *b);

/* Whether an option is given. `setting` is spelled as it is printed: "-fmad=false". */
bool cw_ptx_options_have(const cw_ptx_options *options, const char *setting);

typedef struct cw_ptx_options_text {
    char text[CW_PTX_OPTION_COUNT * 40];
} cw_ptx_options_text;

cw_ptx_options_text cw_ptx_options_print(const cw_ptx_options *options);

#endif
