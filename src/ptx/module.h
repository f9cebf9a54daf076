/* A PTX module: its header, and the variables and functions that it declares. Function bodies are
 * only found here. ir.h parses them on demand. */
#ifndef CW_PTX_MODULE_H
#define CW_PTX_MODULE_H

#include "base/map.h"
#include "ptx/variable.h"

/* How many declarations of variables and functions a module may have. */
enum { CW_PTX_MAX_DECLARATIONS = 1 << 19 };

typedef enum cw_ptx_linkage {
    CW_PTX_INTERNAL,
    CW_PTX_VISIBLE,
    CW_PTX_WEAK /* or .common */
} cw_ptx_linkage;

typedef enum cw_ptx_symbol_kind {
    CW_PTX_SYMBOL_VARIABLE,
    CW_PTX_SYMBOL_FUNCTION,
    CW_PTX_SYMBOL_ALIAS
} cw_ptx_symbol_kind;

/* A name at module scope, over all its declarations. */
typedef struct cw_ptx_symbol {
    cw_ptx_token name;
    cw_ptx_symbol_kind kind;
    cw_ptx_linkage linkage;
    bool external; /* some declaration says .extern */
    bool defined;
    bool is_in_range; /* it is a member of a range, such as table<3>, that the text names */
    uint32_t declarations;

    /* In the module's variables, or in its functions if it is defined. For an alias it is the
     * symbol that it stands for, or SIZE_MAX if that is not declared. */
    size_t index;
} cw_ptx_symbol;

/* A kernel or a device function that has a body. */
typedef struct cw_ptx_function {
    size_t symbol;
    bool is_kernel;
    cw_ptx_token results; /* the lists, with their parentheses; see cw_ptx_read_params */
    cw_ptx_token params;
    cw_ptx_token body;       /* in the module's text, with its braces */
    char *new_body;          /* what a pass has put in its place, or NULL */
    bool has_pdl_wait;       /* see pdl.h */
    bool has_params_in_body; /* such a body is never parsed; see cw_ptx_read_kernel_params */

    uint32_t max_block[3]; /* .maxntid; these are all 0 if they are not stated */
    uint32_t required_block[3];
    uint32_t cluster[3];
    bool blocks_are_clusters;
} cw_ptx_function;

/* A declaration of a kernel or a device function, with or without a body. */
typedef struct cw_ptx_signature {
    size_t symbol;
    const char *start;
    cw_ptx_token params; /* if there is no list, it is where one would be */
    bool is_kernel;
} cw_ptx_signature;

/* What a .file directive says. */
typedef struct cw_ptx_file {
    uint64_t number;
    cw_ptx_token path; /* with its quotes */
} cw_ptx_file;

/* Text that a pass has added outside the bodies. */
typedef struct cw_ptx_insertion {
    const char *before; /* in the module's text */
    char *text;
} cw_ptx_insertion;

/* An architecture that a .target names. */
typedef struct cw_ptx_target {
    cw_ptx_token word;
    uint32_t sm;
    char suffix; /* the character after the number, such as 'a' or 'f' */
} cw_ptx_target;

typedef struct cw_ptx_header {
    cw_ptx_token version_word;
    uint32_t version; /* 10 * major + minor */
    cw_ptx_target target;
} cw_ptx_header;

/* It points into the text, which must outlive it. All zeros is an empty one. */
typedef struct cw_ptx_module {
    const char *text;
    cw_ptx_header header;
    CW_VEC(cw_ptx_target) targets; /* of every .target, since a later one may widen the first */
    CW_VEC(cw_ptx_symbol) symbols;
    CW_VEC(cw_ptx_function) functions;
    CW_VEC(cw_ptx_signature) signatures;
    CW_VEC(cw_ptx_file) files;
    cw_ptx_variables variables; /* one for each declaration, .extern or not */
    cw_ptx_bytes data;          /* their initial values */
    cw_map symbols_by_name;
    size_t declaration_count;

    /* What a pass needs. The printer raises a .version or a .target that is lower. */
    uint32_t least_version;
    uint32_t least_sm;
    CW_VEC(cw_ptx_insertion) insertions; /* in the order of the text */
} cw_ptx_module;

/* Whether the text starts as PTX does. */
bool cw_ptx_detect(const char *text);

/* Reads only .version and the first .target. */
cw_status cw_ptx_parse_header(const char *text, cw_ptx_header *out);

/* A message names the line. Free `*out` even after a failure. */
cw_status cw_ptx_parse_module(const char *text, cw_ptx_module *out);
void cw_ptx_module_free(cw_ptx_module *module);

/* Returns NULL if the module does not declare the name. */
const cw_ptx_symbol *cw_ptx_find_symbol(const cw_ptx_module *module, const char *name,
                                        size_t length);

/* Returns NULL if the module does not define such a function. */
const cw_ptx_function *cw_ptx_find_function(const cw_ptx_module *module, const char *name);

/* Appends a kernel's parameters, wherever it declares them. */
cw_status cw_ptx_read_kernel_params(const cw_ptx_function *kernel, cw_ptx_variables *out);

/* Whether the text of the present body contains `text`, if only in a comment. A pass uses this to
 * avoid parsing a body that it could not change. */
bool cw_ptx_body_contains(const cw_ptx_function *function, const char *text);

/* Counts how often the module's text names each symbol, declarations included. A local name that
 * hides a symbol counts too. The caller frees `*out`, which has an entry for each symbol. */
cw_status cw_ptx_count_uses(const cw_ptx_module *module, bool in_debug_sections, size_t **out);

#endif
