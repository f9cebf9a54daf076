/* Seeded random graphs, and an interpreter for them that shares no code with the library.
 *
 *     model.c          makes a model: graphs as a user would describe them (see model_draft.h)
 *     model_nodes.c    draws its nodes, kind by kind; model_operands.c draws their operands
 *     model_derived.c  draws derived values, arrays, structs and textures
 *     model_expand.c   puts in the inputs' values and the nested graphs, which gives a program
 *     model_run.c      runs a program
 *     model_script.c   makes a series of launches, with inputs changed between them
 *     model_tally.c    counts what the seeds reach
 *     model_print.c    shows a program
 *     model_graph.c    describes a model to the library; model_values.c describes its operands
 */
#ifndef CW_TESTS_MODEL_H
#define CW_TESTS_MODEL_H

#include "support.h"

enum {
    WORDS = 16,      /* in each pool */
    INPUT_WORDS = 8, /* the least that a memory input stands for */
    MOST_NODES = 64, /* nested ones included, so that a set of them is a uint64_t */
    MOST_BODIES = 3,
    MOST_INPUTS = 80,
    MOST_PARTS = 16,
    MOST_CALLS = 32,
    MOST_DERIVED = 2048, /* with those of the nodes that were drawn in vain */
    MOST_LAUNCHES = 8,
    NODE_KINDS = CW_NODE_WHILE + 1
};

#define BIT(index) (UINT64_C(1) << (index))

/* Memory of every kind. K and G are mix.cu's variables, in two units. The locals are a graph's
 * buffers and allocations, with those of the graphs inside it. Arrays are locals too. */
typedef enum pool { BUFFER, PINNED, G0, G1, K0, K1, PAGEABLE, FIRST_LOCAL, POOLS = 32 } pool;

/* The constant `nest` of each unit. It holds an address, so only the order of its uses is kept. */
enum { NEST0 = POOLS, POOLS_AND_NESTS = NEST0 + 2 };

#define NOT_FOR_KERNELS (BIT(K0) | BIT(K1) | BIT(PAGEABLE))

typedef enum form { ABSENT, NUMBER, MEMORY, INPUT, DERIVED } form;

/* How a derived operand is made of its arguments. */
typedef enum recipe {
    ARITHMETIC,  /* two numbers: see model_compute */
    SLICE,       /* memory, an offset and a size, in bytes */
    ARRAY,       /* a local, and its count of pairs of words */
    LINEAR,      /* a texture: memory, and perhaps a width */
    PITCHED,     /* a texture: memory, a width, a height and a pitch */
    SPAN_STRUCT, /* memory, as an InSpan that cw_struct makes */
    SPAN_BYTES,  /* memory, as an InSpan that a callback makes */
    RECIPES
} recipe;

/* What an operand of a program has come through. The bits before these are the recipes. */
enum { VIA_ALLOCATION = RECIPES, VIA_BOUND_VALUE, VIA_SLICE_OF_INPUT };

enum { WHOLE = 255 };

/* A constant of three words is a struct of SCALAR, this, and a struct that holds MEMBER. */
enum { CONSTANT_FILLER = 77 };

typedef struct operand {
    form form;
    unsigned index;  /* of the pool, the input or the derived value */
    unsigned offset; /* in words */
    unsigned count;  /* in words, or WHOLE */
    uint32_t number;

    /* Only in a program, where a span or a texture is its memory. */
    uint32_t history;
    uint8_t width;  /* of a texture, in texels, which are words */
    uint8_t height; /* 0 unless it is pitched */
    uint16_t pitch; /* in words */
} operand;

typedef enum field {
    TO,
    FROM,   /* a copy with none writes the scalar */
    SCALAR, /* a salt, a pattern or a value */
    ENABLED,
    THREADS,
    WIDTH,
    HEIGHT,
    TO_PITCH,
    FROM_PITCH,
    CONDITION,
    LIMIT,
    PASSES,
    MEMBER, /* a number in a struct */
    GRID_X,
    GRID_Y,
    BLOCK_X,
    BLOCK_Y,
    SHARED_BYTES,
    FIELDS
} field;

/* What an input is good for. A witness stands for its graph's buffer and is never bound or set. It
 * is how the graphs outside get at that buffer. */
typedef enum role {
    ANY_MEMORY,
    SALT,
    SMALL,
    ROW_WIDTH,
    ROW_PITCH,
    WITNESS,
    FRAME, /* memory that a texture can be over */
    SPAN,  /* this and the next two start as ABSENT, and are always bound */
    LINEAR_TEXTURE,
    PITCHED_TEXTURE,
    NO_ROLE /* of a derived value that is made for one place */
} role;

typedef struct model_derived {
    recipe recipe;
    role role;
    unsigned part; /* its `id` */
    operand args[4];
    unsigned least; /* arithmetic gives one of `choices` numbers, `step` apart, from this one on */
    unsigned step;
    unsigned choices;
} model_derived;

static inline uint32_t model_compute(const model_derived *derived, uint32_t a, uint32_t b) {
    return derived->least + derived->step * ((a + a / 4 + 7 * b) % derived->choices);
}

typedef struct model_input {
    char name[64];
    role role;
    operand initial;
} model_input;

/* One use of a part, as a subgraph or a body. */
typedef struct model_call {
    const struct model_part *part;
    unsigned locals_before; /* in the caller */
    operand values[MOST_INPUTS];
    bool bound[MOST_INPUTS]; /* if not, the value is the input that it brought to the caller */
} model_call;

/* How a kernel gets at its memory. Most types in mix.cu and mix_derived.cu have the same names. */
typedef enum route {
    IN_POINTER,
    IN_STRUCT, /* this and the next two are mere bytes */
    IN_TABLE,
    IN_TEXTURE,
    IN_SPAN, /* the operand of this and the next two is a span */
    IN_NEST,
    IN_CONSTANT, /* the node before it writes `nest` */
    IN_LINEAR,   /* the operand of these two is a texture */
    IN_PITCHED
} route;

typedef struct model_node {
    cw_node_kind kind;
    char name[8];
    operand fields[FIELDS];
    cw_node after;
    const model_call *bodies[MOST_BODIES];
    unsigned body_count;
    unsigned unit;    /* of a kernel, or of a constant with no TO, which writes FROM to `nest` */
    unsigned modulus; /* of a kernel: see mix.cu */
    unsigned pattern; /* the size of a fill's value */
    unsigned texels;  /* that a kernel reads by IN_LINEAR or IN_PITCHED */
    route routes[2];  /* of a kernel, for TO and FROM */
    bool keeps;       /* a kernel reads TO as well */
    bool globals;     /* a kernel uses its unit's G */
    bool both;        /* a constant goes to both units */
    bool barrier;     /* a node declares nothing, or a kernel reaches unidentified memory */
    bool by_address;  /* BUFFER is given as cw_device */
} model_node;

/* One cw_graph. */
typedef struct model_part {
    unsigned id;
    const model_derived *derived; /* the model's */
    model_node nodes[MOST_NODES];
    model_input inputs[MOST_INPUTS];
    unsigned node_count;
    unsigned size; /* with the nested nodes */
    unsigned input_count;
    unsigned own_inputs; /* the rest were brought by nodes */
    unsigned local_count;
    uint64_t buffers; /* the locals that have a witness */
    bool confined;    /* it is meant for a body */
    bool finished;
} model_part;

typedef struct model {
    uint64_t random;
    bool annotated; /* kernels have cw_in, cw_out and CW_KERNEL_NO_GLOBALS, and only plain pointers
                     */
    bool branchy;   /* see FIRST_BRANCHY_SEED */
    bool derives;   /* see FIRST_DERIVED_SEED */
    model_part parts[MOST_PARTS]; /* the first is the graph that is launched */
    model_call calls[MOST_CALLS];
    model_derived derived[MOST_DERIVED];
    unsigned derived_count;
    unsigned part_count;
    unsigned call_count;
} model;

/* From this seed on, a graph is mostly if and switch nodes whose small bodies share little memory,
 * so that many of them run side by side. */
enum { FIRST_BRANCHY_SEED = 1000000 };

/* From this seed on, a graph is like those of the first seeds, but also has structs, derived
 * values, arrays, textures, and launch shapes that follow inputs. */
enum { FIRST_DERIVED_SEED = 2000000 };

unsigned model_random(model *m, unsigned bound);
unsigned model_choose_bit(model *m, uint64_t set);
void model_generate(model *m, uint64_t seed);

/* A value for an input of `part`. */
operand model_choose_value(model *m, const model_part *part, role of);

/* ---- Programs ---- */

/* A node in its place. Sets of steps are by index, which is one less than the cw_node. */
typedef struct model_step {
    const model_node *node;
    operand fields[FIELDS]; /* numbers and memory only */
    cw_node parent;
    unsigned body;
    unsigned inner_count;
    cw_node holder;                /* the nearest if, switch or while node around it, or 0 */
    unsigned depth;                /* how many of those are around it */
    uint64_t members[MOST_BODIES]; /* of a holder: the steps that are ordered in each body */
    uint64_t follows;              /* whatever memory says */
    bool enabled;                  /* it and all that is around it */
    bool barrier;                  /* it or anything inside it */
} model_step;

typedef struct model_program {
    model_step steps[MOST_NODES];
    unsigned count;
    uint64_t members; /* the steps that are ordered outside any body */
} model_program;

/* With NULL `values` the inputs have their initial ones. Returns whether the header allows it. */
bool model_expand(const model_part *part, const operand *values, model_program *out);

static inline bool is_conditional(cw_node_kind kind) {
    return kind == CW_NODE_IF || kind == CW_NODE_SWITCH || kind == CW_NODE_WHILE;
}

bool model_overlap(operand a, operand b);

/* Of a pitched step, in bytes. `side` is TO or FROM. */
unsigned model_pitch(const model_step *step, field side);

/* Each text lasts until the next call. That of a variable's pool finds the variable. */
const char *model_pool_name(unsigned index);
const char *model_kernel_name(const model_node *node);
const char *model_print(const model_program *program);

/* ---- What the seeds reach ---- */

#define MODEL_FEATURES(X)       \
    X(BOUND_TO_NUMBER)          \
    X(BOUND_TO_SLICE)           \
    X(BOUND_TO_INPUT)           \
    X(BOUND_TO_SLICE_OF_INPUT)  \
    X(BOUND_TO_ALLOCATION)      \
    X(BROUGHT_INPUT_BOUND)      \
    X(BODIES_SHARE_INPUT)       \
    X(GRAPH_USED_TWICE)         \
    X(EMPTY_SUBGRAPH)           \
    X(ALLOCATION_IN_SUBGRAPH)   \
    X(AFTER_ON_SUBGRAPH)        \
    X(AFTER_ON_CONDITIONAL)     \
    X(AFTER_NAMES_SUBGRAPH)     \
    X(AFTER_NAMES_CONDITIONAL)  \
    X(IF_TAKEN)                 \
    X(IF_SKIPPED)               \
    X(ELSE_TAKEN)               \
    X(LATER_CASE_TAKEN)         \
    X(NULL_CASE_TAKEN)          \
    X(NO_CASE_TAKEN)            \
    X(SCALAR_CONDITION)         \
    X(LOOP_OF_NO_PASS)          \
    X(LOOP_OF_SEVERAL_PASSES)   \
    X(LOOP_ENDED_BY_ITS_BODY)   \
    X(LOOP_ENDED_BY_ITS_LIMIT)  \
    X(LOOP_WITH_NO_LIMIT)       \
    X(LOOP_ENTERED_AGAIN)       \
    X(PASSES_READ_IN_BODY)      \
    X(RAN_THREE_BODIES_DEEP)    \
    X(SUBGRAPH_IN_BODY)         \
    X(CONSTANT_IN_BODY)         \
    X(COPY_WITH_GAPS)           \
    X(PAGEABLE_COPY_WITH_GAPS)  \
    X(FILL_WITH_GAPS)           \
    X(NO_THREADS)               \
    X(WRITE_THROUGH_STRUCT)     \
    X(READ_THROUGH_STRUCT)      \
    X(WRITE_THROUGH_TABLE)      \
    X(READ_THROUGH_TABLE)       \
    X(READ_THROUGH_TEXTURE)     \
    X(STRUCT_IN_BODY)           \
    X(TABLE_OR_TEXTURE_IN_BODY) \
    X(BROUGHT_INPUT_SET)        \
    X(INPUTS_SWAPPED)           \
    X(REBOUND_IN_BODY)          \
    X(NEW_OVERLAP_IN_BODY)      \
    X(NEW_OVERLAP_IN_SUBGRAPH)  \
    X(CONDITION_CHANGED)        \
    X(LIMIT_CHANGED)            \
    X(THREADS_CHANGED)          \
    X(RECTANGLE_CHANGED)

#define MODEL_FEATURE(name) name,
typedef enum feature { MODEL_FEATURES(MODEL_FEATURE) FEATURES } feature;

/* These are counted in each kind of place. Those from FIRST_BOUND_USE on are never at the top. */
#define MODEL_USES(X)         \
    X(DERIVED_ARGUMENT)       \
    X(DERIVED_MEMBER)         \
    X(DERIVED_ENABLED)        \
    X(DERIVED_SIZE)           \
    X(DERIVED_CONTROL)        \
    X(COUNT_FROM_MEMORY)      \
    X(SLICE_OF_BUFFER)        \
    X(SLICE_OF_INPUT)         \
    X(SLICE_OF_ARRAY)         \
    X(SLICE_COPIED_OR_FILLED) \
    X(ARRAY_USED)             \
    X(STRUCT_ARGUMENT)        \
    X(BYTES_FROM_MEMORY)      \
    X(NESTED_ARGUMENT)        \
    X(NUMBERS_IN_CONSTANT)    \
    X(MEMORY_IN_CONSTANT)     \
    X(LINEAR_READ)            \
    X(PITCHED_READ)           \
    X(GRID_FROM)              \
    X(BLOCK_FROM)             \
    X(SHARED_BYTES_FROM)      \
    X(BOUND_TO_STRUCT)        \
    X(BOUND_TO_BYTES)         \
    X(BOUND_TO_TEXTURE)

typedef enum use { MODEL_USES(MODEL_FEATURE) USES, FIRST_BOUND_USE = BOUND_TO_STRUCT } use;
typedef enum place { AT_TOP, IN_SUBGRAPH, IN_BRANCH, IN_LOOP, PLACES } place;

typedef struct model_tally {
    unsigned ran[USES][PLACES];
    unsigned changed[USES]; /* between two launches */
    unsigned reached[FEATURES];
    unsigned toggled[NODE_KINDS]; /* by kind: `enabled` changed between two launches */
} model_tally;

void model_tally_shape(model_tally *tally, const model *m, const model_program *program);
void model_tally_run(model_tally *tally, const model_program *program, const model_step *step);
void model_tally_change(model_tally *tally, const model_program *before, const model_program *now);

/* Fails the test unless each feature before `end` was reached this often. */
void model_tally_expect(const model_tally *tally, feature end, unsigned least);

/* Likewise for each use, in each place and as a change. */
void model_tally_expect_uses(const model_tally *tally, unsigned least);

/* ---- The interpreter ---- */

typedef struct model_state {
    uint32_t words[POOLS_AND_NESTS][WORDS];
    uint8_t writers[POOLS_AND_NESTS][WORDS];
    uint32_t saw[MOST_NODES]; /* a hash of whose work each node found in its way */
    uint32_t endless;         /* a loop had to be cut short */
} model_state;

/* The default is to run in program order. */
typedef struct model_manner {
    const uint64_t *sources; /* for each step, those that it follows; it then runs in any order */
    model *dice;             /* picks among the steps that are ready */
    uint64_t put_off;        /* these wait while any other is ready */
    /* Touch what edges are planned for: every node is enabled, every body runs once, a
     * rectangle is the whole of its operands, and a pointer in a struct reaches all its pool if the
     * threads are an input. */
    bool as_planned;
    model_tally *tally;
} model_manner;

void model_run(const model_program *program, model_manner manner, model_state *state);

/* What a host node does. */
void model_stir(uint32_t *words, unsigned count, uint32_t salt);

/* ---- Scripts ---- */

enum { DEVICE_SEEDS = 500, DERIVED_DEVICE_SEEDS = 128 };

typedef struct model_launch {
    operand values[MOST_INPUTS];
    operand poke; /* a word of a variable to write first, and its number; or ABSENT */
    unsigned stream;
    uint32_t result[POOLS][WORDS];
} model_launch;

typedef struct model_script {
    model_launch launches[MOST_LAUNCHES];
    unsigned count;
} model_script;

void model_write_script(model *m, model_script *out, model_tally *tally);

#endif
