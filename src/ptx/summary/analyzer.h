/* What the parts of the analysis share. It runs over the kernel's instructions, and those of its
 * callees, until the provenance of no register or local variable grows any more. What the last pass
 * has seen is the summary.
 *
 *     summary.c       repeats the passes, and collects the result
 *     instructions.c  gives each instruction's results their provenance
 *     memory.c        loads, stores and the accesses that they make
 *     origins.c       finds the origin of each name
 *     calls.c         follows calls, with a frame for each chain of them
 *     indirect.c      lists the functions that a pointer may be to
 *     builtins.c      knows the functions that the driver provides
 *     params.c        classifies the kernel's parameters
 *
 * prepare.h changes each body first, and provenance.h has the arithmetic.
 *
 * A failure is kept in the pool's status, and ends the pass. */
#ifndef CW_PTX_ANALYZER_H
#define CW_PTX_ANALYZER_H

#include "base/range.h"
#include "ptx/summary/provenance.h"
#include "ptx/summary/summary.h"

typedef enum cw_origin_kind {
    CW_ORIGIN_UNNAMED,
    CW_ORIGIN_POINTER,  /* what a word of a kernel parameter or of a constant points to */
    CW_ORIGIN_VARIABLE, /* in global or constant memory */
    CW_ORIGIN_PARAM,    /* of the kernel */
    CW_ORIGIN_LOCAL,    /* a local variable, or a parameter of a call */
    CW_ORIGIN_FUNCTION,
    CW_ORIGIN_PRIVATE /* no node changes it for another: shared memory, or a string literal */
} cw_origin_kind;

/* What has been stored in some bytes of a local variable. Cells may overlap. */
typedef struct cw_cell {
    int32_t offset; /* or CW_ANY_OFFSET */
    uint32_t size;
    cw_provenance value;
} cw_cell;

/* How the present pass has seen an origin used. */
typedef struct cw_origin_uses {
    uint8_t access;
    uint8_t access_if_integer;
    uint8_t access_as_handle; /* see cw_ptx_handle */
    bool is_in_arithmetic;    /* so a handle that comes from it may be another one */
    bool escapes;
    bool is_address; /* it is the only origin of some address */
} cw_origin_uses;

typedef struct cw_origin {
    cw_origin_kind kind;
    uint32_t number;
    uint32_t module;
    cw_ptx_location location;        /* without its name */
    const cw_ptx_variable *variable; /* that it is, or that holds the pointer */
    const cw_ptx_bytes *data;        /* where that variable's initial value is */
    const cw_ptx_symbol *function;
    CW_VEC(cw_cell) cells; /* sorted by offset and size */
    bool is_exposed;       /* a local variable that unknown code may read and write */
    cw_origin_uses uses;
} cw_origin;

typedef struct cw_frame cw_frame;

/* A function that has been parsed. */
typedef struct cw_callee {
    cw_ptx_body body;
    uint32_t module;
    cw_ptx_operand *formals; /* its results, and then its parameters */
    cw_frame *shared_frame;  /* for the calls that get none of their own */
} cw_callee;

struct cw_frame {
    cw_callee *callee;
    cw_frame *caller;
    cw_provenance *registers;
    cw_provenance *variables; /* the address of each, once it has been named */
    uint32_t pass;            /* the last in which it ran */
};

/* A list of functions. Its head holds none. */
typedef struct cw_call_target {
    const struct cw_call_target *next;
    uint32_t module;
    const cw_ptx_symbol *symbol;
} cw_call_target;

typedef struct cw_analyzer {
    const cw_ptx_kernel *kernel;
    cw_ptx_summary *out;
    cw_provenance_pool pool;
    cw_arena arena;
    cw_map by_key; /* origins, callees and frames */
    CW_VEC(cw_origin *) origins;
    CW_VEC(cw_callee *) callees;
    size_t parsed_size;             /* of their text */
    size_t frame_size;              /* statements, over all frames */
    cw_call_target taken_functions; /* whose address is taken, in the modules searched so far */
    uint32_t searched_modules;

    uint32_t pass;
    uint32_t depth; /* of calls */
    uint32_t line;  /* of the present instruction */
    bool has_changed;
    bool are_locals_exposed;

    /* An instruction waits until its operands have values. Once nothing else changes, those that
     * still have none are taken to be undefined. */
    bool is_waiting;
    bool has_undefined_values;
} cw_analyzer;

/* Names a thing in `by_key`. The parts that it does not need are zero. */
typedef struct cw_analyzer_key {
    const void *first;
    const void *second;
    uint64_t number;
} cw_analyzer_key;

/* ---- summary.c ---- */

/* Keeps a failure. True if there has been none. */
bool cw_analyzer_check(cw_analyzer *a, cw_status status);

/* These return NULL if there is no such thing, or no memory. A new thing is zeroed. */
void *cw_analyzer_find(const cw_analyzer *a, cw_analyzer_key key);
void *cw_analyzer_allocate(cw_analyzer *a, size_t count, size_t size);
void cw_analyzer_remember(cw_analyzer *a, cw_analyzer_key key, void *thing);

/* Each keeps the first reason that it is given. */
void cw_analyzer_set_unreadable(cw_analyzer *a, const char *format, ...) CW_PRINTF(2);
void cw_analyzer_add_unidentified(cw_analyzer *a, cw_unidentified cause, unsigned access);

/* An access through a texture, a surface or the address of a tensor map, as `cause` says. */
void cw_analyzer_use_handle(cw_analyzer *a, cw_provenance handle, cw_unidentified cause,
                            unsigned access);

/* Lets `*place` hold `value` too, which may be NULL. */
void cw_analyzer_widen(cw_analyzer *a, cw_provenance *place, cw_provenance value);

/* Returns `value`. If that is NULL the caller must wait, unless it gets an undefined value. */
cw_provenance cw_analyzer_require(cw_analyzer *a, cw_provenance value);

/* ---- instructions.c ---- */

void cw_analyzer_run(cw_analyzer *a, cw_frame *frame);
cw_provenance cw_analyzer_read(cw_analyzer *a, cw_frame *frame, const cw_ptx_operand *operand);

/* Every register in the operand gets the value, which may be NULL. */
void cw_analyzer_write(cw_analyzer *a, cw_frame *frame, const cw_ptx_operand *operand,
                       cw_provenance value);

/* ---- memory.c ---- */

/* One load or store, of at most 8 bytes. */
typedef struct cw_transfer {
    cw_provenance address;
    cw_ptx_space space;
    uint32_t size;
    bool is_float;
} cw_transfer;

/* What `size` bytes of unknown memory hold. */
cw_provenance cw_analyzer_unknown(cw_analyzer *a, uint64_t size);

/* These record the access too. A load returns NULL if it must wait. */
cw_provenance cw_analyzer_load(cw_analyzer *a, cw_transfer load);
void cw_analyzer_store(cw_analyzer *a, cw_transfer store, cw_provenance value);

/* An access whose bytes are not followed. */
void cw_analyzer_access(cw_analyzer *a, cw_provenance address, cw_ptx_space space, unsigned access);

/* The value, which may be NULL, goes where it cannot be followed. */
void cw_analyzer_escape(cw_analyzer *a, cw_provenance value);
void cw_analyzer_escape_exposed(cw_analyzer *a);
void cw_analyzer_copy_cells(cw_analyzer *a, cw_origin *to, const cw_origin *from);

/* ---- origins.c ---- */

static inline cw_origin *cw_analyzer_origin(const cw_analyzer *a, cw_term term) {
    return a->origins.items[term.origin];
}

void cw_analyzer_add_unnamed_origins(cw_analyzer *a);
cw_provenance cw_analyzer_address_of_variable(cw_analyzer *a, cw_frame *frame, uint32_t index);
cw_provenance cw_analyzer_address_of_symbol(cw_analyzer *a, uint32_t module,
                                            const cw_ptx_symbol *symbol);
cw_provenance cw_analyzer_private_address(cw_analyzer *a);
cw_provenance cw_analyzer_stack_address(cw_analyzer *a);

/* The word at an offset, which may be CW_ANY_OFFSET, in a kernel parameter or a constant. */
cw_provenance cw_analyzer_word_in(cw_analyzer *a, const cw_origin *holder, int32_t offset);

/* Adds the variables whose addresses are in the initial values of others. Unidentified memory may
 * be any of them, and a pointer in a constant may be to another constant, in a window that the host
 * would not recognise. */
void cw_analyzer_follow_initializers(cw_analyzer *a);

/* The definitions that a symbol of `module` may stand for: one, or several that are weak. Start
 * with `*next` at 0. Returns NULL after the last, and leaves each one's module in `*next - 1`. */
const cw_ptx_symbol *cw_ptx_next_definition(const cw_ptx_kernel *kernel, uint32_t module,
                                            const cw_ptx_symbol *symbol, uint32_t *next);

/* ---- calls.c, indirect.c and builtins.c ---- */

/* NULL if the kernel cannot be parsed. */
cw_frame *cw_analyzer_enter_kernel(cw_analyzer *a);
void cw_analyzer_call(cw_analyzer *a, cw_frame *frame, const cw_ptx_statement *call);

/* A call's argument or result, taken as one value. Reading gives NULL if it must wait. */
cw_provenance cw_analyzer_read_argument(cw_analyzer *a, cw_frame *frame,
                                        const cw_ptx_operand *operand);
void cw_analyzer_write_argument(cw_analyzer *a, cw_frame *frame, const cw_ptx_operand *operand,
                                cw_provenance value);

/* The lists of a call, whose operands follow them. One that is absent is empty. */
const cw_ptx_operand *cw_ptx_call_results(const cw_ptx_statement *call);
const cw_ptx_operand *cw_ptx_call_arguments(const cw_ptx_statement *call);

/* NULL unless it is a function with a body, or an alias of one. */
const cw_ptx_function *cw_ptx_function_of(const cw_ptx_module *module, const cw_ptx_symbol *symbol);

/* The first function that an indirect call in `body` may reach, or NULL. */
const cw_call_target *cw_analyzer_list_targets(cw_analyzer *a, const cw_ptx_body *body,
                                               const cw_ptx_statement *call);

/* Such a function is not followed into the device runtime, even where that has PTX. */
bool cw_ptx_is_device_launch(cw_ptx_token name);
bool cw_ptx_is_builtin(cw_ptx_token name);
void cw_analyzer_call_builtin(cw_analyzer *a, cw_frame *frame, const cw_ptx_statement *call,
                              cw_ptx_token name);

/* ---- params.c ---- */

/* The summary must have its bases. */
cw_status cw_ptx_classify_params(const cw_ptx_body *kernel, cw_ptx_summary *summary);

#endif
