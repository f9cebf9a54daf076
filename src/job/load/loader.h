/* Making a job of a file, with the library's ordinary calls.
 *
 *     load.c          the order of the parts, and what the caller sets and provides
 *     params.c        `params` and `bench`
 *     declarations.c  modules, buffers, inputs, scratch memory and textures
 *     values.c        what nodes and inputs are given
 *     nodes.c         each kind of node
 *     bodies.c        lists of nodes, and the kinds of node that hold them
 *     expect.c        `expect`
 */
#ifndef CW_JOB_LOADER_H
#define CW_JOB_LOADER_H

#include "job/job.h"
#include "job/text/json.h"

/* A NAME=VALUE of the caller's. */
typedef struct cw_job_setting {
    cw_place place;
    const char *name;
    const char *value;
    const char *directory; /* where a relative path in it starts */
} cw_job_setting;

/* A callback that the program provides. Each of its nodes holds a reference, and so does the job.
 */
typedef struct cw_job_function {
    cw_object object;
    cw_provided_desc provided;
    bool is_owned; /* the load has succeeded, so `destroy` is to be called */
} cw_job_function;

typedef struct cw_pending_fill {
    const cw_job_name *buffer;
    cw_job_data data;
} cw_pending_fill;

typedef struct cw_job_loader {
    cw_job *job;
    cw_job_desc desc;
    json_t *root;
    const char *directory; /* "", or it ends in a slash */
    CW_VEC(cw_job_setting) settings;
    CW_VEC(cw_provided_desc) provided;
    CW_VEC(cw_pending_fill) fills;
    CW_VEC(cw_symbol *) symbols; /* that values name */
    cw_graph *setup;
    uint32_t last_scope;
    cw_arena arena;
} cw_job_loader;

/* ---- load.c ---- */

/* Starts to read a string, a number, true or false. */
cw_status cw_job_scan(cw_job_loader *l, const cw_place *place, const json_t *json, cw_scanner *out);

/* Starts to read the value that the caller has set for a name. NULL if there is none. */
const cw_job_setting *cw_job_scan_setting(cw_job_loader *l, const char *name, cw_scanner *out);

/* These read a whole expression. The second leaves `*out` as it is if the key is left out. */
cw_status cw_job_read_number(cw_job_loader *l, const cw_place *place, const json_t *json,
                             cw_job_number *out);
cw_status cw_job_read_count(cw_job_loader *l, const cw_place *parent, const json_t *object,
                            const char *key, uint64_t most, uint64_t *out);

/* NULL if the program provides nothing of that name. */
const cw_provided_desc *cw_job_find_provided(const cw_job_loader *l, const char *name);

/* Calls `read` for each key of one of the file's objects, if it has that. */
typedef cw_status cw_entry_reader(cw_job_loader *l, const cw_place *place, json_t *value);
cw_status cw_job_read_entries(cw_job_loader *l, const cw_place *place, json_t *object,
                              cw_entry_reader *read);

/* Fails unless NAME=VALUE could set the name. */
cw_status cw_job_check_settable(const cw_job_loader *l, const cw_place *place, const char *name);

/* ---- params.c, declarations.c and expect.c ---- */

cw_status cw_job_read_params(cw_job_loader *l);
cw_status cw_job_read_bench(cw_job_loader *l);
cw_status cw_job_read_declarations(cw_job_loader *l);
cw_status cw_job_read_expectations(cw_job_loader *l);

/* Reads the files and the baseline's buffers that are expected. It needs a GPU. */
cw_status cw_job_keep_expected_data(cw_job_loader *l);

/* ---- bodies.c ---- */

/* What the bodies of one node take from the graph around it. */
typedef struct cw_job_bindings {
    CW_VEC(cw_binding) list;
    cw_map names;
} cw_job_bindings;

/* The nodes that have names, in `nodes` or in `setup`. */
typedef struct cw_named_nodes {
    cw_strings names;
    cw_map numbers; /* 0 if several have the name */
} cw_named_nodes;

/* A graph that is being built: the job's, that of `setup`, or a body. */
typedef struct cw_job_scope {
    cw_job_loader *loader;
    cw_graph *graph;
    uint32_t number;
    struct cw_job_scope *parent; /* or NULL */
    cw_node_places *places;      /* these two are shared with it */
    cw_named_nodes *named;

    /* A body has an input for each name of an outer graph that it uses. */
    cw_job_bindings *bindings;
    CW_VEC(cw_value) inputs;
    cw_map input_indices;
} cw_job_scope;

enum { CW_JOB_MAIN_SCOPE = 1 };

/* The value of a name, for this graph. */
cw_status cw_job_value_in_scope(cw_job_scope *scope, const cw_job_name *name, cw_value *out);

/* Adds `nodes` to the job's graph, or `setup` to a graph of its own. */
cw_status cw_job_read_graph(cw_job_loader *l, const char *key, cw_graph *graph, uint32_t number);

/* ---- values.c ---- */

/* What a number with no type stands for. With all zeros, it is a count or a condition. */
typedef struct cw_bare_number {
    const cw_job_type *type;
    const char *refusal; /* a clause that says why it needs a type */
    bool is_for_pointer;
} cw_bare_number;

typedef struct cw_job_value {
    cw_value value;
    const cw_job_type *type; /* of a scalar, or of the items of memory; or NULL */
    size_t width;            /* these two are what it has as a member of a struct */
    size_t alignment;
} cw_job_value;

/* What these give lasts as long as the loader's arena. The first reads the rest of the string. */
cw_status cw_job_scan_value(cw_job_scope *scope, cw_scanner *s, cw_bare_number bare,
                            cw_job_value *out);
cw_status cw_job_read_value(cw_job_scope *scope, const cw_place *place, json_t *json,
                            cw_bare_number bare, cw_job_value *out);

/* The value of an object's key, which may be left out. A bare number is a count. */
cw_status cw_job_read_field(cw_job_scope *scope, const cw_place *parent, const json_t *object,
                            const char *key, cw_value *out);

/* The module of that name, or `main` if `name.start` is NULL. */
cw_status cw_job_find_loaded_module(const cw_job_loader *l, cw_text name, cw_module **out);

/* ---- nodes.c ---- */

/* A node that is being read, with the fields that all kinds have. */
typedef struct cw_job_node {
    cw_job_scope *scope;
    const cw_place *place;
    json_t *json;
    const char *kind; /* the key that names it */
    const char *name;
    cw_node *after;
    size_t after_count;
    cw_value enabled;
} cw_job_node;

#define CW_NODE_FIELDS(node) \
    .name = (node)->name, .after = (node)->after, .after_count = (node)->after_count

typedef struct cw_job_node_kind {
    const char *const *keys; /* the first names it, and NULL ends them */
    cw_status (*add)(const cw_job_node *node);
} cw_job_node_kind;

#define CW_KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Those that hold no other nodes. The last has no keys. */
extern const cw_job_node_kind cw_job_plain_kinds[];

#endif
