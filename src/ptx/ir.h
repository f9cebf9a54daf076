/* The intermediate representation of a function's body: a list of statements over typed virtual
 * registers, with every name resolved. It is not in SSA form, and is not optimised.
 *
 *     parse.c   builds it from text
 *     ir.c      answers questions about instructions, and makes new ones
 *     cfg.c     finds basic blocks and the edges between them
 *     print.c   turns it back into text
 *
 * Parsing a body only reads the module, so threads may share one. */
#ifndef CW_PTX_IR_H
#define CW_PTX_IR_H

#include "base/arena.h"
#include "ptx/constant.h"
#include "ptx/module.h"

/* ---- Operands ---- */

typedef enum cw_ptx_operand_kind {
    CW_PTX_NO_OPERAND,
    CW_PTX_SINK,      /* _ */
    CW_PTX_IMMEDIATE, /* `value` holds the bits, and `detail` a cw_ptx_constant_kind */

    /* Names. `value` is an offset that is added, as in "table+8". `index` is in: */
    CW_PTX_REGISTER,   /* the body's registers */
    CW_PTX_VARIABLE,   /* the body's variables, which start with the parameters */
    CW_PTX_LABEL,      /* the body's labels */
    CW_PTX_SYMBOL,     /* the module's symbols */
    CW_PTX_SPECIAL,    /* the body's other names; `detail` is a cw_ptx_special */
    CW_PTX_UNDECLARED, /* the body's other names; nothing may be assumed about it */
    CW_PTX_NEW_NAME,   /* `selector` is all of it; only the printer takes such an operand */

    /* Groups. The `index` operands that follow are inside it, at any depth. */
    CW_PTX_ADDRESS, /* [a+4], or [texture, {x, y}] */
    CW_PTX_ELEMENT, /* array[i], where the index counts elements */
    CW_PTX_VECTOR,  /* {a, b} */
    CW_PTX_LIST,    /* (a, b), in a call */
    CW_PTX_PAIR     /* p|q */
} cw_ptx_operand_kind;

/* What an instruction does to a register or a call's parameter, or to the memory at an address. */
enum {
    CW_PTX_READ = 1,
    CW_PTX_WRITE = 2,
    CW_PTX_IN_ADDRESS = 4, /* the operand is read in order to compute an address */
    CW_PTX_INDIRECT = 8    /* the address is a texture, a tensor map's box or tensor memory */
};

typedef struct cw_ptx_operand {
    uint8_t kind;
    uint8_t access; /* from the opcode table */
    uint8_t detail;
    bool has_offset; /* "+0" is printed too, since it changes the code of a debug build */
    bool is_hex;     /* an integer is printed so */
    char sign;       /* the '!' or '-' in front of a name, or 0 */
    uint32_t index;
    uint32_t line; /* or 0, to stay on the line of what comes before */
    uint64_t value;
    const char *selector; /* such as ".x" or ".b0", or NULL */
} cw_ptx_operand;

/* An immediate for an instruction with an untyped or integer operand. */
static inline cw_ptx_operand cw_ptx_bits(uint64_t bits) {
    const uint8_t kind = bits > INT64_MAX ? CW_PTX_CONSTANT_UNSIGNED : CW_PTX_CONSTANT_SIGNED;
    return (cw_ptx_operand){
        .kind = CW_PTX_IMMEDIATE, .detail = kind, .is_hex = true, .value = bits};
}

static inline bool cw_ptx_is_group(const cw_ptx_operand *operand) {
    return operand->kind >= CW_PTX_ADDRESS;
}

/* How many entries of the array it takes, with all that is inside it. */
static inline uint32_t cw_ptx_operand_extent(const cw_ptx_operand *operand) {
    return 1 + (cw_ptx_is_group(operand) ? operand->index : 0);
}

/* ---- Statements ---- */

typedef enum cw_ptx_statement_kind {
    CW_PTX_INSTRUCTION,
    CW_PTX_LABEL_DEFINITION, /* `index` is the label */
    CW_PTX_DECLARATION,      /* `index` is the variable */
    CW_PTX_OPEN_SCOPE,
    CW_PTX_CLOSE_SCOPE,
    CW_PTX_LOCATION,       /* .loc: the operands are file, line and column, and `text` the rest */
    CW_PTX_BRANCH_TARGETS, /* the operands are the labels that a brx.idx may go to */
    CW_PTX_CALL_TARGETS,   /* the operands are the functions that an indirect call may reach */
    CW_PTX_DIRECTIVE       /* `text` is a .pragma or a prototype, without its ';' */
} cw_ptx_statement_kind;

/* An instruction whose opcode, modifiers or operands are not understood has the opcode
 * CW_PTX_OP_UNKNOWN. It keeps its guard, and the rest is in `text`. It may do anything. */
typedef struct cw_ptx_statement {
    cw_ptx_statement_kind kind;
    cw_ptx_opcode opcode;
    uint32_t line;      /* or 0, to stay on the line of the statement before */
    uint32_t last_line; /* that of an instruction's ';', or 0 */
    uint32_t index;
    uint32_t modifier_count;
    uint32_t operand_count; /* of the array, so it includes the operands inside groups */
    cw_ptx_modifier *modifiers;
    cw_ptx_operand *operands;
    cw_ptx_operand guard; /* the p of @p or @!p */
    cw_ptx_token text;
} cw_ptx_statement;

typedef CW_VEC(cw_ptx_statement) cw_ptx_statements;

/* ---- Bodies ---- */

/* How many statements and operands a body may have, which bounds the memory of its IR. */
enum { CW_PTX_MAX_BODY_SIZE = 1 << 21 };

/* A register of a range, such as %r<100>, is only listed if an instruction names it. */
typedef struct cw_ptx_register {
    cw_ptx_token name;
    uint32_t variable; /* its declaration, which has its type */
} cw_ptx_register;

/* It points into the module. All zeros is an empty one. */
typedef struct cw_ptx_body {
    const cw_ptx_module *module;
    const cw_ptx_function *function;
    cw_ptx_statements statements; /* without the outermost braces */
    cw_ptx_variables variables;   /* a function's results, its parameters, and then the rest */
    size_t result_count;
    size_t param_count;
    CW_VEC(cw_ptx_register) registers;
    CW_VEC(cw_ptx_token) labels;
    CW_VEC(cw_ptx_token) other_names;
    cw_ptx_bytes data; /* the variables' initial values */
    const char *text;  /* a copy of what was parsed */
    uint32_t last_line;
    uint64_t next_name; /* the number in the next name that a pass makes, or 0 before the first */
    cw_ptx_statements old_statements; /* see cw_ptx_begin_rewrite */
    size_t unknown_count;             /* of instructions */
    cw_arena arena;
} cw_ptx_body;

/* Parses the function's present body. If that is malformed or past a limit, `*parsed` is false and
 * the error message says why: it is then for the compiler to judge. Fails only if memory runs out.
 * Free `*out` in every case. */
cw_status cw_ptx_parse_body(const cw_ptx_module *module, const cw_ptx_function *function,
                            cw_ptx_body *out, bool *parsed);
void cw_ptx_body_free(cw_ptx_body *body);

/* ---- Questions about instructions ---- */

/* The opcode's flags, with those that the modifiers add. 0 for any other statement. */
unsigned cw_ptx_flags_of(const cw_ptx_statement *statement);

/* The flags of all the instructions together. */
unsigned cw_ptx_flags_of_body(const cw_ptx_body *body);

/* `words` are separated by spaces. */
bool cw_ptx_has_modifier(const cw_ptx_statement *statement, const char *words);

/* The first modifier of a kind, or NULL. */
const cw_ptx_modifier *cw_ptx_modifier_of(const cw_ptx_statement *statement,
                                          cw_ptx_modifier_kind kind);

/* Types and spaces are counted from 0, and a copy or a conversion names its destination's first.
 * One that is not there is all zeros, or CW_PTX_GENERIC. */
cw_ptx_modifier cw_ptx_type_at(const cw_ptx_statement *statement, size_t position);
cw_ptx_space cw_ptx_space_at(const cw_ptx_statement *statement, size_t position);

/* Counts as the text does, so that a group is one operand. Past the last it gives an operand of the
 * kind CW_PTX_NO_OPERAND. */
const cw_ptx_operand *cw_ptx_operand_at(const cw_ptx_statement *statement, size_t position);

/* The function that a call names, or the register that holds its address. */
const cw_ptx_operand *cw_ptx_callee(const cw_ptx_statement *call);

/* The name of an operand. It has length 0 if the operand is not a name. */
cw_ptx_token cw_ptx_name_of(const cw_ptx_body *body, const cw_ptx_operand *operand);

static inline const cw_ptx_type *cw_ptx_register_type(const cw_ptx_body *body, size_t index) {
    return &body->variables.items[body->registers.items[index].variable].type;
}

/* ---- Changing a body ----
 *
 * A pass may change statements in place. To add or remove some, it calls cw_ptx_begin_rewrite, and
 * appends to the empty list what it keeps and what it adds. Then it calls cw_ptx_replace_body. */

/* Empties the list of statements, and returns those that it had. They last until the next call. */
const cw_ptx_statements *cw_ptx_begin_rewrite(cw_ptx_body *body);

/* Makes a label with a name that the body does not use. The caller appends its definition. */
cw_status cw_ptx_new_label(cw_ptx_body *body, cw_ptx_operand *out);

void cw_ptx_remove_modifiers(cw_ptx_statement *instruction, const char *words);

/* Appends an instruction such as "mov.b32", which must be known. It copies the operands. The
 * instruction gets the line and the guard of `like`, which may be NULL. */
cw_status cw_ptx_append(cw_ptx_body *body, const cw_ptx_statement *like, const char *mnemonic,
                        const cw_ptx_operand *operands, uint32_t operand_count);

/* Reads an opcode and its modifiers into `*out`. `*known` is false if any is not in the tables. */
cw_status cw_ptx_read_mnemonic(cw_ptx_lexer *lexer, cw_arena *arena, cw_ptx_statement *out,
                               bool *known);

/* Sets each operand's access. False if the addresses are not those that the opcode takes. */
bool cw_ptx_mark_accesses(cw_ptx_statement *instruction);

/* ---- Control flow ---- */

typedef struct cw_ptx_block {
    uint32_t first; /* its statements are those from `first` up to `end` */
    uint32_t end;
    uint32_t *successors; /* blocks, each listed once */
    uint32_t *predecessors;
    uint32_t successor_count;
    uint32_t predecessor_count;
    bool exits;                  /* a thread may leave the function at its end */
    bool has_unknown_successors; /* it may also go to any other block, which does not list it */
} cw_ptx_block;

/* The first block is the entry. All zeros is an empty graph. */
typedef struct cw_ptx_cfg {
    CW_VEC(cw_ptx_block) blocks;
    bool is_incomplete; /* some block has unknown successors */
    cw_arena arena;
} cw_ptx_cfg;

/* It holds until the statements change. Free `*out` even after a failure. */
cw_status cw_ptx_build_cfg(const cw_ptx_body *body, cw_ptx_cfg *out);
void cw_ptx_cfg_free(cw_ptx_cfg *cfg);

/* ---- Printing ----
 *
 * Every statement and operand is printed on the line that it came from, so that the compiler's log
 * still fits the source. Comments inside a printed body are lost. */

/* Prints the body, and makes that the present body of its function in `module`. */
cw_status cw_ptx_replace_body(cw_ptx_module *module, const cw_ptx_body *body);

/* Prints the module with its present bodies. The text around them is kept as it was. The caller
 * frees `*out`, whose final NUL `*size` counts. */
cw_status cw_ptx_print_module(const cw_ptx_module *module, char **out, size_t *size);

#endif
