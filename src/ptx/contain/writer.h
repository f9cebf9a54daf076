/* What the parts that write one function share.
 *
 * Every name that they add starts with $cwc_. They add no line, so the compiler's messages still
 * fit the source. Code that a correct kernel seldom runs goes after the function's own, out of its
 * way.
 *
 * A function that calls or searches has a *frame* in local memory, which lists the memory that it
 * knows of and others do not, such as its local variables. Each device function is passed the frame
 * of its caller, so the frames form a list, which goes on with the tables of the modules'
 * variables. */
#ifndef CW_PTX_CONTAIN_WRITER_H
#define CW_PTX_CONTAIN_WRITER_H

#include "ptx/contain/origins.h"
#include "ptx/contain/rules.h"
#include "ptx/contain/sites.h"
#include "ptx/print.h"

/* An offset for cw_ptx_load_argument. */
#define CW_PTX_ARGUMENT(field) offsetof(cw_ptx_containment_args, field)

/* What a thread keeps for its device functions. */
typedef struct cw_ptx_thread_state {
    cw_ptx_containment_args
        args; /* with a deadline for the time limit, and the lowest stack address */
    uint32_t calls;
    uint32_t reserved;
} cw_ptx_thread_state;

/* The start of a frame, whose regions follow it. Addresses are generic. */
typedef struct cw_ptx_region_list {
    uint64_t state;
    uint64_t next; /* or 0 */
    uint64_t count;
} cw_ptx_region_list;

_Static_assert(sizeof(cw_ptx_region_list) == 24, "search.ptx has this layout");

/* What the other functions imply for one. */
typedef struct cw_ptx_role {
    bool is_refused;
    bool checks_stack;
    bool callees_name_shared;    /* so they may return the address of any shared variable */
    bool callees_read_workspace; /* that of grid.sync() */
} cw_ptx_role;

/* A register or a label that has been added. */
typedef struct cw_ptx_added {
    char text[24];
} cw_ptx_added;

/* The limits of the region that a search last found, for addresses that are probably in the same.
 */
typedef struct cw_ptx_cached_region {
    uint32_t needs;
    uint32_t root;
    cw_ptx_added begin;
    cw_ptx_added size;
} cw_ptx_cached_region;

enum { CW_PTX_PREDICATE = 1 }; /* as a number of bits */

/* A failure is kept in `status`, and writing goes on without effect. */
typedef struct cw_ptx_checker {
    const cw_ptx_containment *containment;
    size_t module;
    cw_ptx_body body;
    cw_ptx_origins origins;
    cw_ptx_place *places; /* of each statement */
    bool *is_target;      /* for each label: something branches to it */
    cw_ptx_role role;
    cw_arena arena;
    cw_status status;

    cw_ptx_printer usual;
    cw_ptx_printer seldom;
    cw_ptx_printer *out;
    uint32_t register_counts[4];
    uint32_t label_count;
    size_t depth;               /* of scopes */
    bool is_proved;             /* this is the copy of a kernel that `is_proved` selects */
    cw_ptx_added leads_back_to; /* from what is being written to `seldom` */

    uint64_t fixed_stack; /* for local variables, which `stack_bytes` need not hold */
    size_t frame_size;
    bool searches;         /* it does, or its callees may */
    bool has_changed_loop; /* one that carries a product */
    CW_VEC(cw_ptx_pointer) pointers;
    CW_VEC(cw_ptx_cached_region) cached;
    struct cw_ptx_batches *batches;   /* see checks.h */
    struct cw_ptx_products *products; /* products.c's */
} cw_ptx_checker;

/* ---- writer.c ---- */

/* Parses a function, and finds its origins and places. Free `*out` in every case. */
cw_status cw_ptx_checker_init(cw_ptx_checker *out, const cw_ptx_containment *containment,
                              size_t module, const cw_ptx_function *function, bool *parsed);
void cw_ptx_checker_free(cw_ptx_checker *c);

/* Keeps a failure. True if there has been none. */
bool cw_ptx_checker_ok(cw_ptx_checker *c, cw_status status);
void *cw_ptx_checker_allocate(cw_ptx_checker *c, size_t count, size_t size);

cw_ptx_added cw_ptx_add_register(cw_ptx_checker *c, uint32_t bits);
cw_ptx_added cw_ptx_add_label(cw_ptx_checker *c);
void cw_ptx_declare_added(const cw_ptx_checker *c, cw_ptx_printer *out);
cw_ptx_operand cw_ptx_operand_of_added(cw_ptx_checker *c, cw_ptx_added name);

/* These write an instruction whose result is a new register. The format has its other operands. */
cw_ptx_added cw_ptx_compute(cw_ptx_checker *c, uint32_t bits, const char *mnemonic,
                            const char *format, ...) CW_PRINTF(4);
cw_ptx_added cw_ptx_copy_operand(cw_ptx_checker *c, uint32_t bits, const cw_ptx_operand *operand);
cw_ptx_added cw_ptx_load_argument(cw_ptx_checker *c, uint32_t bits, size_t offset);
cw_ptx_added cw_ptx_load_state(cw_ptx_checker *c);
cw_ptx_added cw_ptx_to_32_bits(cw_ptx_checker *c, cw_ptx_added wide);
cw_ptx_added cw_ptx_to_64_bits(cw_ptx_checker *c, cw_ptx_added half);
cw_ptx_added cw_ptx_compare(cw_ptx_checker *c, const char *mnemonic, cw_ptx_added a, const char *b);

/* Of two predicates, either of which may be empty. */
cw_ptx_added cw_ptx_combine(cw_ptx_checker *c, const char *mnemonic, cw_ptx_added a,
                            cw_ptx_added b);

/* Of a variable, in the generic space or in its own. */
cw_ptx_added cw_ptx_take_address(cw_ptx_checker *c, const cw_ptx_variable *variable,
                                 bool is_generic);
cw_ptx_added cw_ptx_make_generic(cw_ptx_checker *c, cw_ptx_space space, cw_ptx_added address);
cw_ptx_added cw_ptx_take_size(cw_ptx_checker *c, const cw_ptx_variable *variable);

/* A device function's parameter is in local memory once its address is taken. */
cw_ptx_space cw_ptx_space_of_address(const cw_ptx_checker *c, const cw_ptx_variable *variable);
uint32_t cw_ptx_permits_of_variable(const cw_ptx_variable *variable, cw_ptx_space space);

/* What is written between these two runs only if the predicate holds. */
cw_ptx_added cw_ptx_begin_seldom(cw_ptx_checker *c, cw_ptx_added predicate);
void cw_ptx_end_seldom(cw_ptx_checker *c, cw_ptx_added begun);

/* The registers that go into a record. One that is empty is 0. */
typedef struct cw_ptx_evidence {
    cw_ptx_added address, length, begin, size;
    cw_ptx_added permits_and_tag;
} cw_ptx_evidence;

/* Records a fault and stops the thread, unless the kernel is only observed. */
void cw_ptx_put_fault(cw_ptx_checker *c, const cw_ptx_site *site, const cw_ptx_evidence *evidence);
void cw_ptx_put_report(cw_ptx_checker *c, size_t record);

/* The straight run of code ends before this statement, or after it. */
bool cw_ptx_starts_run(const cw_ptx_checker *c, const cw_ptx_statement *statement);
bool cw_ptx_ends_run(const cw_ptx_statement *statement);

/* The list that a brx.idx chooses from, or NULL if that is not one of plain labels. */
const cw_ptx_statement *cw_ptx_branch_targets(const cw_ptx_body *body,
                                              const cw_ptx_statement *branch);

/* The value that a call passes, which is NULL if it cannot be found. */
const cw_ptx_operand *cw_ptx_passed_value(const cw_ptx_checker *c, size_t call, size_t index);

/* The same, if it is a string literal. It has no final NUL. Otherwise its text is NULL. */
cw_ptx_token cw_ptx_passed_literal(cw_ptx_checker *c, size_t call, size_t index);

/* ---- targets.c ---- */

/* Lists a kernel's pointers, of which there may be `most`. */
void cw_ptx_choose_pointers(cw_ptx_checker *c, size_t most, bool may_prove);

/* What the address of a function must permit. */
uint32_t cw_ptx_permits_of_function(size_t result_count, size_t param_count);

/* ---- batches.c ---- */

/* Starts a copy of the body. Returns whether it will have any check. */
bool cw_ptx_begin_checks(cw_ptx_checker *c);

/* Whether any of these statements has a check. With `drops`, they then have none. */
bool cw_ptx_have_checks(cw_ptx_checker *c, size_t first, size_t last, bool drops);

/* ---- checks.c ---- */

/* Checks the accesses of a statement, unless that has been done, and with them any later ones that
 * it can. Returns whether it added a branch. */
bool cw_ptx_put_checks(cw_ptx_checker *c, size_t at);

/* ---- products.c ---- */

void cw_ptx_begin_products(cw_ptx_checker *c);

/* Whether a loop, from its label to its branch, may add a product in its next iteration. The
 * compiler contracts those if it unrolls the loop, and it unrolls none that has a check or a poll.
 */
bool cw_ptx_loop_carries_product(cw_ptx_checker *c, size_t first, size_t last);

/* For each statement, just before it is written. */
void cw_ptx_note_product(cw_ptx_checker *c, size_t at);

/* For after a branch has been added ahead of a statement. */
void cw_ptx_repeat_products(cw_ptx_checker *c, size_t at);

/* ---- frame.c ---- */

/* `calls` says whether the function calls any that takes a frame. Returns the size of $cwc_frame.
 */
size_t cw_ptx_put_frame(cw_ptx_checker *c, bool calls);

/* ---- function.c ---- */

/* Gives the new body, and sets `kernel->takes_proof`. */
cw_status cw_ptx_write_checked(cw_ptx_checker *c, size_t most_pointers, char **body,
                               cw_ptx_checked_kernel *kernel);

/* ---- support.c ---- */

typedef enum cw_ptx_call_kind {
    CW_PTX_CALLS_FUNCTION, /* that one of the modules defines */
    CW_PTX_CALLS_POINTER,
    CW_PTX_CALLS_ASSERT,
    CW_PTX_CALLS_PRINTF,
    CW_PTX_CALLS_OTHER
} cw_ptx_call_kind;

cw_ptx_call_kind cw_ptx_classify_call(const cw_ptx_checker *c, const cw_ptx_statement *call);

/* Where a device function's list of parameters gets the one for the frame, and the text for it. */
cw_ptx_insertion cw_ptx_frame_parameter(cw_ptx_token params, bool is_named);

/* Changes a module's declarations to suit its new bodies, and adds what those use. The arrays have
 * an entry for each function. */
cw_status cw_ptx_add_support(const cw_ptx_containment *containment, size_t index,
                             const bool *is_taken, bool has_frames);

#endif
