/* Printing a member's body inside a fused kernel. It gets a scope of its own, so its registers and
 * labels keep their names. What changes is where its ids, parameters and variables come from, and
 * the loads and stores that go through a copy in registers. */
#include "ptx/bounds/interval.h"
#include "ptx/fuse/writer.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct paster {
    cw_ptx_writer *w;
    const cw_ptx_member *member;
    const cw_ptx_member_slots *slots;
    const cw_ptx_body *body;
    const cw_ptx_statement *original; /* the instruction at hand */
    cw_ptx_statement changed; /* a copy of it, whose operands and modifiers may be changed */
} paster;

enum { MAX_NAME = sizeof "%cw$copy4294967295_4294967295" };

void cw_ptx_print_zeros(cw_ptx_writer *w, const char *name) {
    CW_PTX_PRINT(w,
                 " .reg .b16 %%cw$%s16; .reg .b32 %%cw$%s32; .reg .b64 %%cw$%s64;\n"
                 " cvt.u16.u32 %%cw$%s16, %%cw$scratch;\n"
                 " mov.b32 %%cw$%s32, %%cw$scratch;\n"
                 " mov.b64 %%cw$%s64, {%%cw$scratch, %%cw$scratch};\n",
                 name, name, name, name, name, name);
}

/* ---- Pieces of instructions ---- */

static void print_operand(const paster *p, const cw_ptx_operand *operand) {
    cw_ptx_print_operand(&p->w->text, operand);
}

/* Starts an instruction that runs whenever the original does. */
static void print_guard(const paster *p) {
    CW_PTX_PRINT(p->w, p->original->guard.kind ? " @" : " ");
    if (!p->original->guard.kind)
        return;
    print_operand(p, &p->original->guard);
    CW_PTX_PRINT(p->w, " ");
}

static void print_changed(const paster *p) {
    cw_ptx_print_statement(&p->w->text, &p->changed);
    CW_PTX_PRINT(p->w, "\n");
}

static unsigned bits_of(const paster *p, const cw_ptx_operand *register_name) {
    return 8U * cw_ptx_register_type(p->body, register_name->index)->scalar.value;
}

static cw_ptx_operand *changeable(const paster *p, const cw_ptx_operand *original) {
    return &p->changed.operands[original - p->original->operands];
}

/* The operand keeps its offset. */
static void rename_to(const paster *p, const cw_ptx_operand *original, const char *name) {
    cw_ptx_operand *operand = changeable(p, original);
    operand->kind = CW_PTX_NEW_NAME;
    operand->selector = cw_arena_string(&p->w->arena, name);
    if (!operand->selector)
        p->w->text.status = CW_E_NO_MEMORY;
}

static void set_space(const paster *p, const char *text) {
    for (uint32_t i = 0; i < p->changed.modifier_count; i++) {
        cw_ptx_modifier *modifier = &p->changed.modifiers[i];
        if (modifier->kind == CW_PTX_MOD_SPACE)
            *modifier = (cw_ptx_modifier){.text = text, .length = (uint8_t)strlen(text)};
    }
}

/* See writer.h. */
static void hide_results(const paster *p) {
    for (uint32_t i = 0; cw_ptx_is_isolated(p->w, p->member) && i < p->original->operand_count;
         i++) {
        const cw_ptx_operand *result = &p->original->operands[i];
        if (result->kind != CW_PTX_REGISTER || !(result->access & CW_PTX_WRITE) ||
            bits_of(p, result) < 16)
            continue;
        const cw_ptx_token name = cw_ptx_name_of(p->body, result);
        print_guard(p);
        CW_PTX_PRINT(p->w, "xor.b%u %.*s, %.*s, %%cw$own_zero%u;\n", bits_of(p, result),
                     (int)name.length, name.text, (int)name.length, name.text, bits_of(p, result));
    }
}

/* ---- Parameters and variables ---- */

static uint64_t literal_of(const paster *p, const cw_ptx_statement *load, uint32_t lane) {
    const cw_ptx_lanes lanes = cw_ptx_lanes_of(load);
    const char *bytes = p->member->literals[lanes.address->index];
    uint64_t value = 0;
    memcpy(&value, bytes + lanes.address->value + (size_t)lane * lanes.size, lanes.size);
    if (cw_ptx_type_at(load, 0).kind == CW_PTX_MOD_SIGNED)
        value = (uint64_t)cw_ptx_sign_extend(value, 8 * lanes.size);
    return value & cw_ptx_mask(bits_of(p, &lanes.first[lane]));
}

/* True if the instruction divides by a folded parameter, and has been printed. */
static bool print_known_division(const paster *p) {
    const cw_ptx_statement *each = p->original;
    const cw_ptx_operand *x = cw_ptx_operand_at(each, 1), *by = cw_ptx_operand_at(each, 2);
    const cw_ptx_modifier type = cw_ptx_type_at(each, 0);
    if ((each->opcode != CW_PTX_OP_DIV && each->opcode != CW_PTX_OP_REM) ||
        !cw_ptx_is_integer(type) || type.value != sizeof(uint32_t) || x->kind != CW_PTX_REGISTER ||
        x->sign || x->value || by->kind != CW_PTX_REGISTER || by->sign || by->value ||
        !p->member->source->loaded_by[by->index])
        return false;
    const cw_ptx_statement *load =
        &p->body->statements.items[p->member->source->loaded_by[by->index] - 1];
    const uint64_t divisor =
        p->member->literals[cw_ptx_lanes_of(load).address->index] ? literal_of(p, load, 0) : 0;
    if (!divisor || divisor > INT32_MAX)
        return false;
    CW_PTX_PRINT(p->w, " mov.b32 %%cw$scratch, ");
    print_operand(p, x);
    CW_PTX_PRINT(p->w, ";\n");
    cw_ptx_print_division(p->w, "%cw$scratch", (uint32_t)divisor,
                          type.kind == CW_PTX_MOD_SIGNED ? CW_PTX_SIGNED_DIVIDEND
                                                         : CW_PTX_UNSIGNED_DIVIDEND);
    print_guard(p);
    CW_PTX_PRINT(p->w, "mov.b32 ");
    print_operand(p, each->operands);
    CW_PTX_PRINT(p->w, ", %%cw$%s;\n", each->opcode == CW_PTX_OP_DIV ? "quotient" : "remainder");
    return true;
}

static void print_literals(const paster *p) {
    const cw_ptx_lanes lanes = cw_ptx_lanes_of(p->original);
    for (uint32_t i = 0; i < lanes.count; i++) {
        print_guard(p);
        CW_PTX_PRINT(p->w, "mov.b%u ", bits_of(p, &lanes.first[i]));
        print_operand(p, &lanes.first[i]);
        CW_PTX_PRINT(p->w, ", 0x%" PRIx64 ";\n", literal_of(p, p->original, i));
    }
}

/* In place of a mov or a cvta of a name. A global address is also a generic one. */
static void print_address(const paster *p, const char *base, uint64_t offset) {
    print_guard(p);
    CW_PTX_PRINT(p->w, "add.s64 ");
    print_operand(p, p->original->operands);
    CW_PTX_PRINT(p->w, ", %s, %" PRId64 ";\n", base, (int64_t)offset);
}

static void use_parameter(const paster *p, const cw_ptx_operand *name) {
    const uint32_t slot = p->slots->parameters[name->index];
    if (p->member->literals[name->index]) {
        print_literals(p);
    } else if (p->original->opcode == CW_PTX_OP_MOV) {
        print_address(p, "%cw$row", slot + name->value);
    } else {
        rename_to(p, name, cw_ptx_slot_base(p->w));
        changeable(p, name)->value += slot;
        print_changed(p);
        if (p->w->fusion->loops) /* or a product could be moved out of the loop */
            hide_results(p);
    }
}

/* True if that has printed the instruction. */
static bool use_variable(const paster *p, const cw_ptx_operand *name) {
    const size_t index = cw_ptx_source_variable(p->member->source, name);
    if (index == p->member->source->variables.count) {
        const cw_ptx_module *module = p->body->module;
        if (module->variables.items[module->symbols.items[name->index].index].is_extern)
            rename_to(p, name, "cw$shared");
        return false;
    }
    if (p->member->constants[index]) {
        rename_to(p, name, "cw$arguments");
        changeable(p, name)->value += p->w->constants[p->member->constants[index] - 1];
        set_space(p, ".param");
        print_changed(p);
        hide_results(p);
        return true;
    }
    char address[MAX_NAME];
    (void)snprintf(address, sizeof address, "%%cw$variable%u", (uint32_t)index);
    if (name->access & CW_PTX_IN_ADDRESS)
        rename_to(p, name, address);
    else
        print_address(p, address, name->value);
    return !(name->access & CW_PTX_IN_ADDRESS);
}

static void use_id(const paster *p, const cw_ptx_operand *special) {
    char name[MAX_NAME];
    const cw_ptx_token original = cw_ptx_name_of(p->body, special);
    (void)snprintf(name, sizeof name, "%%cw$%.*s%c", (int)original.length - 1, original.text + 1,
                   '0' + special->selector[1] - 'x');
    rename_to(p, special, name);
}

/* ---- Copies in registers ---- */

static void print_load_into_copy(paster *p, uint32_t copy, cw_ptx_lanes lanes) {
    CW_PTX_PRINT(p->w, " not.pred %%cw$test, %%cw$copied%u;\n", copy);
    if (p->original->guard.kind) {
        CW_PTX_PRINT(p->w, " and.pred %%cw$test, %%cw$test, ");
        print_operand(p, &p->original->guard);
        CW_PTX_PRINT(p->w, ";\n");
    }
    for (uint32_t i = 0; i < lanes.count; i++) {
        char name[MAX_NAME];
        (void)snprintf(name, sizeof name, "%%cw$copy%u_%u", copy, i);
        rename_to(p, &lanes.first[i], name);
    }
    p->changed.guard = (cw_ptx_operand){.kind = CW_PTX_NEW_NAME, .selector = "%cw$test"};
    print_changed(p);
    CW_PTX_PRINT(p->w, " or.pred %%cw$copied%u, %%cw$copied%u, %%cw$test;\n", copy, copy);
}

static bool is_loaded_again(const paster *p, const cw_ptx_forwarded *use) {
    const cw_ptx_forwarded *end = cw_vec_end(&p->w->fusion->forwarded);
    for (const cw_ptx_forwarded *later = use + 1; later < end && later->member == use->member;
         later++)
        if (later->copy == use->copy && later->how <= CW_PTX_LOAD_FROM_COPY)
            return !p->w->fusion->loops;
    return false;
}

static void print_forwarded_load(paster *p, const cw_ptx_forwarded *use) {
    const cw_ptx_lanes lanes = cw_ptx_lanes_of(p->original);
    if (use->how == CW_PTX_LOAD_UNLESS_COPIED)
        print_load_into_copy(p, use->copy, lanes);
    const char sign = cw_ptx_type_at(p->original, 0).kind == CW_PTX_MOD_SIGNED ? 's' : 'u';
    for (uint32_t i = 0; i < lanes.count; i++) {
        const unsigned bits = bits_of(p, &lanes.first[i]);
        print_guard(p);
        if (bits == 8 * lanes.size)
            CW_PTX_PRINT(p->w, "mov.b%u ", bits);
        else
            CW_PTX_PRINT(p->w, "cvt.%c%u.%c%u ", sign, bits, sign, 8 * lanes.size);
        print_operand(p, &lanes.first[i]);
        CW_PTX_PRINT(p->w, ", %%cw$copy%u_%u;\n", use->copy, i);
    }
    hide_results(p);

    /* The original kernel could not tell that two of its loads give one value. */
    if (cw_ptx_is_isolated(p->w, p->member) && is_loaded_again(p, use))
        for (unsigned bits = 16; bits <= 64; bits *= 2)
            CW_PTX_PRINT(p->w, " mul.lo.u%u %%cw$own_zero%u, %%cw$own_zero%u, 3;\n", bits, bits,
                         bits);
}

/* Each lane adds another multiple of the hidden zero, so that none cancels or equals another.
 *
 * A sensitive member's value must stay in use even if nothing reads the copy, or its product could
 * be contracted elsewhere. So it goes into the sink, which is stored if the hidden zero is not 0.
 */
static void print_stored_lane(const paster *p, const cw_ptx_forwarded *use, uint32_t lane) {
    const cw_ptx_operand *value = &cw_ptx_lanes_of(p->original).first[lane];
    const cw_ptx_modifier type = cw_ptx_type_at(p->original, 0);
    const unsigned bits = cw_ptx_copy_bits(&p->w->fusion->copies.items[use->copy]);
    char name[MAX_NAME];
    (void)snprintf(name, sizeof name, "%%cw$copy%u_%u", use->copy, lane);
    print_guard(p);
    if (value->kind == CW_PTX_REGISTER && bits_of(p, value) != bits)
        CW_PTX_PRINT(p->w, "cvt.u%u.u%u %s, ", bits, bits_of(p, value), name);
    else
        CW_PTX_PRINT(p->w, "mov.%c%u %s, ",
                     value->kind == CW_PTX_IMMEDIATE && type.kind == CW_PTX_MOD_FLOAT ? 'f' : 'b',
                     bits, name);
    print_operand(p, value);
    CW_PTX_PRINT(p->w, ";\n");
    print_guard(p);
    CW_PTX_PRINT(p->w, "mad.%s %s, %%cw$zero%u, %u, %s;\n",
                 bits == 64   ? "wide.u32"
                 : bits == 32 ? "lo.u32"
                              : "lo.u16",
                 name, bits == 16 ? 16 : 32, 2 * ++p->w->stored_lanes + 1, name);
    if (use->how != CW_PTX_STORE_TO_COPY || !p->member->source->is_sensitive)
        return;
    CW_PTX_PRINT(p->w, " cvt.u32.u%u %%cw$scratch, %s;\n", bits, name);
    CW_PTX_PRINT(p->w, " xor.b32 %%cw$sink, %%cw$sink, %%cw$scratch;\n");
    p->w->uses_sink = true;
}

static void print_forwarded_store(const paster *p, const cw_ptx_forwarded *use) {
    for (uint32_t i = 0; i < p->w->fusion->copies.items[use->copy].lanes; i++)
        print_stored_lane(p, use, i);
    print_guard(p);
    CW_PTX_PRINT(p->w, "mov.pred %%cw$copied%u, 1;\n", use->copy);
    if (use->how == CW_PTX_STORE_TO_BOTH)
        print_changed(p);
}

/* ---- Statements ---- */

/* True if that has printed the instruction. */
static bool change_operands(const paster *p) {
    for (uint32_t i = 0; i < p->original->operand_count; i++) {
        const cw_ptx_operand *operand = &p->original->operands[i];
        if (operand->kind == CW_PTX_VARIABLE && operand->index < p->body->param_count) {
            use_parameter(p, operand);
            return true;
        }
        if (operand->kind == CW_PTX_SYMBOL && use_variable(p, operand))
            return true;
        if (operand->kind == CW_PTX_SPECIAL && operand->detail <= CW_PTX_SPECIAL_NCTAID)
            use_id(p, operand);
    }
    return false;
}

/* `use` is NULL unless it is forwarded. */
static void print_instruction(paster *p, const cw_ptx_forwarded *use) {
    const cw_ptx_opcode opcode = p->original->opcode;
    if (opcode == CW_PTX_OP_RET || opcode == CW_PTX_OP_EXIT) {
        print_guard(p);
        CW_PTX_PRINT(p->w, "bra $cw$end;\n");
        return;
    }
    if (print_known_division(p) || change_operands(p))
        return;
    if (!p->member->keeps_read_only_loads) {
        p->changed.opcode = opcode == CW_PTX_OP_LDU ? CW_PTX_OP_LD : opcode;
        cw_ptx_remove_modifiers(&p->changed, ".nc");
    }
    /* A warp may now have threads of several blocks. */
    cw_ptx_remove_modifiers(&p->changed, ".uni");
    const cw_ptx_space space = cw_ptx_space_at(p->original, 0);
    if (space == CW_PTX_CONST)
        set_space(p, opcode == CW_PTX_OP_LD ? ".global.nc" : ".global");
    if (use && opcode == CW_PTX_OP_ST)
        print_forwarded_store(p, use);
    else if (use)
        print_forwarded_load(p, use);
    if (use)
        return;
    print_changed(p);
    const bool loads = opcode == CW_PTX_OP_LD || opcode == CW_PTX_OP_LDU;
    if ((loads && space != CW_PTX_LOCAL && space != CW_PTX_SHARED) ||
        cw_ptx_flags_of(p->original) & CW_PTX_USES_TEXTURE)
        hide_results(p);
}

/* Takes the guard off a branch that every thread takes. False for one that none does. */
static bool may_run(const paster *p, uint32_t index, cw_ptx_statement *statement) {
    for (size_t i = 0; p->member->source->can_be_specialized && i < p->member->decided_count; i++) {
        if (p->member->decided[i].statement == index) {
            statement->guard = (cw_ptx_operand){0};
            return p->member->decided[i].is_taken;
        }
    }
    return true;
}

static void print_statement(paster *p, const cw_ptx_statement *each, const cw_ptx_forwarded *use) {
    if (each->kind == CW_PTX_LOCATION) /* its file belongs to the other module */
        return;
    p->original = each;
    p->changed = *each;
    if (each->kind != CW_PTX_INSTRUCTION) {
        print_changed(p);
        return;
    }
    cw_arena *arena = &p->w->arena;
    p->changed.operands = cw_arena_alloc(arena, each->operand_count, sizeof *each->operands);
    p->changed.modifiers = cw_arena_alloc(arena, each->modifier_count, sizeof *each->modifiers);
    if (!p->changed.operands || !p->changed.modifiers) {
        p->w->text.status = CW_E_NO_MEMORY;
        return;
    }
    for (uint32_t i = 0; i < each->operand_count; i++)
        p->changed.operands[i] = each->operands[i];
    for (uint32_t i = 0; i < each->modifier_count; i++)
        p->changed.modifiers[i] = each->modifiers[i];
    print_instruction(p, use);
}

static void print_declarations(const paster *p) {
    cw_ptx_writer *w = p->w;
    const cw_ptx_source *source = p->member->source;
    const cw_ptx_module *module = p->body->module;
    for (size_t i = 0; i < source->own_symbols.count; i++) {
        const cw_ptx_variable *variable =
            &module->variables.items[module->symbols.items[source->own_symbols.items[i]].index];
        if (!variable->is_extern)
            cw_ptx_print_declaration(&w->text, variable);
    }
    for (uint32_t i = 0; i < source->variables.count; i++)
        CW_PTX_PRINT(w, " .reg .u64 %%cw$variable%u;\n ld.param.u64 %%cw$variable%u, [%s+%u];\n", i,
                     i, cw_ptx_slot_base(w), p->slots->variables + 8 * i);
    if (!source->is_sensitive)
        return;
    CW_PTX_PRINT(w, " ld.param.u32 %%cw$scratch, [%s+%u];\n", cw_ptx_slot_base(w), p->slots->zero);
    if (w->fusion->loops)
        CW_PTX_PRINT(w, " and.b32 %%cw$scratch, %%cw$scratch, %%cw$iteration;\n");
    cw_ptx_print_zeros(w, "own_zero");
}

void cw_ptx_paste(cw_ptx_writer *w, const cw_ptx_branch *branch, uint32_t index) {
    const cw_ptx_member *member = &w->fusion->members.items[index];
    paster p = {
        .w = w, .member = member, .slots = &w->members[index], .body = &member->source->body};
    const cw_ptx_token name = p.body->module->symbols.items[p.body->function->symbol].name;
    w->text.body = p.body;
    CW_PTX_PRINT(w, "{ // %.*s\n", (int)name.length, name.text);
    print_declarations(&p);
    cw_ptx_print_member_ids(w, branch, index);

    size_t next = 0;
    const cw_ptx_forwarded *uses = w->fusion->forwarded.items;
    while (next < w->fusion->forwarded.count && uses[next].member < index)
        next++;
    for (uint32_t i = 0; i < p.body->statements.count; i++) {
        const bool is_forwarded = next < w->fusion->forwarded.count && uses[next].member == index &&
                                  uses[next].statement == i;
        cw_ptx_statement statement = p.body->statements.items[i];
        if (!statement.guard.kind || may_run(&p, i, &statement))
            print_statement(&p, &statement, is_forwarded ? &uses[next++] : NULL);
    }
    CW_PTX_PRINT(w, "$cw$end:\n}\n");
}
