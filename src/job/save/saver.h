/* Saving a graph as a job file. One call goes through these files in turn:
 *
 *     save.c        takes a snapshot, and holds the locks for the steps below
 *     inventory.c   lists what the file has to declare, and refuses what it cannot express
 *     memory.c      joins ranges of memory into buffers, and tells what an address points to
 *     variables.c   reads the variables that were written by name, for `setup`
 *     names.c       gives each declaration a name of its own
 *     data.c        writes the buffers' contents, and removes those of earlier saves
 *     document.c    writes the text, and values.c the values in it
 */
#ifndef CW_JOB_SAVE_SAVER_H
#define CW_JOB_SAVE_SAVER_H

#include "graph/derived.h"

#include <jansson.h>
#include <stdio.h>

/* Where two want one name, the earlier kind gets it. Programs look up the first three by name. */
typedef enum cw_saved_kind {
    CW_SAVED_INPUT,
    CW_SAVED_FUNCTION,
    CW_SAVED_MODULE,
    CW_SAVED_BUFFER,
    CW_SAVED_SCRATCH,
    CW_SAVED_TEXTURE,
    CW_SAVED_ALLOCATION,
    CW_SAVED_EVENT,
    CW_SAVED_KIND_COUNT
} cw_saved_kind;

/* Something that the file declares, or a kernel or a symbol, whose `name` is that in its module. */
typedef struct cw_saved {
    const void *object;   /* such as a cw_input or a cw_local; NULL for a buffer or a function */
    const char *wanted;   /* the user's name for it, or "" */
    const char *name;     /* as a key gives it */
    const char *spelling; /* as an expression does */

    cw_generation *generation; /* of a module; the saver's program holds it */
    const char **paths;        /* likewise: absolute, or NULL if it came from memory */
    uint32_t param_count;      /* of a kernel */

    /* Of a buffer. */
    cw_range range;
    uint32_t padding;    /* the zeros before those bytes, which keep them aligned as they are now */
    bool is_pinned;      /* in the job */
    bool is_host_memory; /* the host can read `range` */
    const char *file;    /* in the data folder, or NULL if its contents are not saved */
} cw_saved;

static inline uint64_t cw_saved_size(const cw_saved *buffer) {
    return buffer->padding + (buffer->range.end - buffer->range.begin);
}

/* Whether it is the module that a node has by default. */
static inline bool cw_saved_is_main(const cw_saved *module) {
    return strcmp(module->name, "main") == 0;
}

/* A cw_buffer, a cw_device or a cw_host that is to be saved. */
typedef struct cw_saved_range {
    cw_range range;
    cw_value_kind kind;
    cw_buffer *buffer; /* or NULL; the saver's program holds it */
} cw_saved_range;

typedef struct cw_saved_variable {
    cw_variable *variable;
    const cw_saved *module;
    size_t first;             /* the index of its module's first variable */
    size_t unit;              /* in the catalog */
    const char *symbol;       /* a name that means this copy alone; NULL until it is needed */
    cw_name_result found;     /* for that name */
    CW_VEC(cw_range) written; /* offsets, merged */
    unsigned char *bytes;     /* as large as the variable, and zeros where nothing was written */
    bool is_done;             /* it was written together with another copy */
} cw_saved_variable;

/* A node of `setup`, which writes some bytes of a variable. */
typedef struct cw_saved_write {
    const cw_saved *module;
    const char *symbol;
    uint64_t variable_size;
    cw_range offsets;

    /* One of these gives the bytes. */
    cw_operand value; /* a scalar or bytes */
    uint64_t pointer; /* into a saved buffer or a variable */
    cw_saved *source; /* a buffer to copy from */

    const cw_saved_variable *pointee; /* of `pointer`, unless that is in a buffer */
} cw_saved_write;

typedef CW_VEC(uint64_t) cw_places;

typedef struct cw_saver {
    cw_program program; /* a snapshot, whose arena and `held` last as long as the save */
    const char *path;
    const char *note; /* or NULL */

    CW_VEC(cw_saved *) lists[CW_SAVED_KIND_COUNT]; /* each in the order of the file */
    CW_VEC(cw_saved *) known;                      /* all but the buffers */
    cw_map known_indices;

    CW_VEC(cw_saved_range) ranges; /* in the order of their first uses */
    cw_map buffers_seen;
    CW_VEC(cw_range) runs;  /* the ranges, merged */
    cw_saved **run_buffers; /* one for each */

    CW_VEC(cw_saved_variable) variables; /* all those of the modules */
    CW_VEC(cw_saved_variable *) variables_by_address;

    /* Where enabled and disabled constant nodes store a texture, or the address of a graph's own
     * memory. Each exec has its own of those. Both are sorted. */
    cw_places refreshed;
    cw_places not_refreshed;
    bool stores_textures; /* an enabled one does */

    CW_VEC(cw_saved_write) writes;
} cw_saver;

/* ---- inventory.c ---- */

/* Hold CW_LOCK_CODE. */
cw_status cw_saver_take_inventory(cw_saver *saver);

/* Makes a declaration that is in no list. Returns NULL if memory runs out. */
cw_saved *cw_saver_new(cw_saver *saver, const char *wanted);

/* Both need what the inventory has listed. */
const cw_saved *cw_saver_find(const cw_saver *saver, const void *object);
const cw_saved *cw_saver_find_function(const cw_saver *saver, const cw_graph_node *node);

/* Replaces each derived slice whose bounds never change with a plain one. */
cw_operand cw_operand_fold_slices(cw_operand operand);

/* Whether inputs can change a graph buffer's size. Either way, `*size` is its constant factor. */
bool cw_local_follows_inputs(const cw_local *local, uint64_t *size);

/* ---- memory.c ---- */

/* Takes a cw_buffer, a cw_device or a cw_host. */
cw_status cw_saver_add_memory(cw_saver *saver, const cw_operand *memory);
cw_status cw_saver_add_buffer(cw_saver *saver, cw_buffer *buffer);

/* Makes the runs, from the ranges so far. */
cw_status cw_saver_merge_memory(cw_saver *saver);

/* Declares a buffer for each run. */
cw_status cw_saver_declare_buffers(cw_saver *saver);

/* The buffer that has this byte, or else the one that ends there, or NULL. */
const cw_saved *cw_saver_find_buffer(const cw_saver *saver, uint64_t address);

/* Memory pools have addresses below this, but so do most pairs of 32-bit numbers. */
#define CW_UNMISTAKABLE_ADDRESSES (UINT64_C(1) << 44)

/* What a word points to, if it is an address. */
typedef struct cw_pointee {
    enum {
        CW_POINTEE_NONE,
        CW_POINTEE_RUN,
        CW_POINTEE_VARIABLE,
        CW_POINTEE_BUFFER, /* of the context, and in no run */
        CW_POINTEE_OTHER   /* memory that only the driver knows */
    } kind;
    cw_saved_variable *variable;
    cw_buffer *buffer; /* the saver's program holds it */
} cw_pointee;

cw_status cw_saver_follow(cw_saver *saver, uint64_t word, cw_pointee *out);

/* ---- variables.c ---- */

/* Lists the modules' variables, and what was written to each. Hold CW_LOCK_CODE. */
cw_status cw_saver_list_variables(cw_saver *saver);

/* Makes the writes. It waits for the GPU, with the context current. */
cw_status cw_saver_read_variables(cw_saver *saver);

/* ---- names.c ---- */

cw_status cw_saver_assign_names(cw_saver *saver);

bool cw_is_identifier(const char *text);

/* Refuses text that has to be saved as it is, and that JSON cannot hold. */
cw_status cw_check_saved_text(const char *noun, const char *text);

/* The name by which a kernel or a variable was asked for. A selector becomes a number, since the
 * files may be elsewhere when the job is loaded. */
cw_status cw_saver_code_name(cw_saver *saver, const cw_module *module, const char *asked,
                             cw_name_kind kind, const char **out);

/* The next three return NULL if memory runs out. */

/* A name as UTF-8 with its control characters escaped, and short enough to be loaded. */
const char *cw_saver_clean_name(cw_saver *saver, const char *name);

const char *cw_saver_join(cw_saver *saver, const char *first, const char *second);

/* Puts `text` between two `quote`s, and doubles each of `doubled` in it. */
const char *cw_saver_quote(cw_saver *saver, const char *text, const char *quote,
                           const char *doubled);

/* ---- data.c ---- */

/* PATH.data, while a save adds to it. Start it as {.descriptor = -1}. */
typedef struct cw_data_folder {
    const char *path;
    int descriptor; /* locked against other saves; -1 if there is no folder */
    bool is_new;
    char *chunk;                /* room for a part of a file */
    CW_VEC(const char *) added; /* the files that were not there before */
    cw_map needed;              /* the names of the new job's files */
    const char *warning;        /* for the log, or NULL */
} cw_data_folder;

/* Changes no file that the old job needs. It waits for the GPU, with the context current unless it
 * only plans. */
cw_status cw_saver_write_data(cw_saver *saver, cw_data_folder *folder);

/* Removes the old job's files if the new job has replaced it, and otherwise the new job's. */
void cw_data_folder_close(cw_data_folder *folder, bool replaced);

/* ---- values.c ---- */

/* An unsigned integer or a float if there is one of that size, and otherwise the bytes. */
cw_operand cw_operand_of_bytes(const void *bytes, size_t size, bool is_float);

/* Each of the rest returns a new reference, or NULL if memory runs out. */

/* With `states_access`, memory is inside in(), out() or inout() if it was given so. */
json_t *cw_saver_value(cw_saver *saver, cw_operand operand, bool states_access);

/* For a field that takes any integer. */
json_t *cw_saver_integer(cw_saver *saver, cw_operand operand);

/* `symbol` is the text of a name, and `offsets` a part of `size` bytes. */
json_t *cw_saver_variable(cw_saver *saver, const cw_saved *module, const char *symbol,
                          cw_range offsets, uint64_t size);
json_t *cw_saver_written_value(cw_saver *saver, const cw_saved_write *write);

/* ---- document.c ---- */

/* A cw_file_writer, whose `user` is the saver. */
cw_status cw_saver_write_text(void *user, FILE *file);

#endif
