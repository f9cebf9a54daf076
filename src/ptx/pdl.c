#include "ptx/pdl.h"

#include "ptx/ir.h"

/* PTX versions are 10 * major + minor. Older code may rely on a warp's threads moving in lockstep,
 * or use shfl and vote with no .sync, and would lose either if its target were raised. */
enum { OLDEST_VERSION = 64, OLDEST_SM = 70, WAIT_VERSION = 78, WAIT_SM = 90 };

/* PTX 6.5 removed .satfinite from the float forms of wmma.mma. */
static bool may_use_removed_feature(const cw_ptx_module *module) {
    for (size_t i = 0; module->header.version < 65 && i < module->functions.count; i++)
        if (cw_ptx_body_contains(&module->functions.items[i], ".satfinite"))
            return true;
    return false;
}

/* The version and the target hold for every function, whether or not it gets a wait. */
static bool can_be_raised(const cw_ptx_module *module) {
    return module->header.version >= OLDEST_VERSION && module->header.target.sm >= OLDEST_SM &&
           !may_use_removed_feature(module);
}

/* ---- Which functions are safe ---- */

/* The device runtime launches work and controls graphs, in an order that relies on full edges. */
static bool calls_device_runtime(const cw_ptx_body *body, const cw_ptx_statement *call) {
    const cw_ptx_token name = cw_ptx_name_of(body, cw_ptx_callee(call));
    return cw_ptx_token_starts_with(name, "cuda") || cw_ptx_token_starts_with(name, "__cuda") ||
           cw_ptx_token_starts_with(name, "cnp");
}

/* Textures and tensor maps have caches of their own, and a .ptr.const parameter may be any buffer.
 * An unknown instruction has every flag, so it is unsafe too. */
static bool is_safe(const cw_ptx_body *body) {
    for (size_t i = 0; i < body->variables.count; i++)
        if (body->variables.items[i].type.points_to == CW_PTX_CONST)
            return false;
    for (size_t i = 0; i < body->statements.count; i++) {
        const cw_ptx_statement *each = &body->statements.items[i];
        if (cw_ptx_flags_of(each) & (CW_PTX_USES_TEXTURE | CW_PTX_USES_TENSOR_MAP) ||
            each->opcode == CW_PTX_OP_GRIDDEPCONTROL ||
            (each->opcode == CW_PTX_OP_CALL && calls_device_runtime(body, each)))
            return false;
    }
    return true;
}

cw_status cw_ptx_check_pdl_calls(const cw_ptx_module *module, bool *are_safe) {
    *are_safe = can_be_raised(module);
    for (size_t i = 0; *are_safe && i < module->functions.count; i++) {
        if (module->functions.items[i].is_kernel)
            continue;
        cw_ptx_body body;
        bool parsed;
        const cw_status status =
            cw_ptx_parse_body(module, &module->functions.items[i], &body, &parsed);
        *are_safe = parsed && is_safe(&body);
        cw_ptx_body_free(&body);
        CW_TRY(status);
    }
    return CW_OK;
}

/* The linker keeps any one copy of a weak kernel, which may be one that has no wait. */
static bool can_wait(const cw_ptx_body *kernel, cw_ptx_link_group group) {
    const cw_ptx_symbol *symbol = &kernel->module->symbols.items[kernel->function->symbol];
    const bool has_copies = group.linked && symbol->linkage == CW_PTX_WEAK;
    return is_safe(kernel) &&
           (group.calls_are_safe || !(has_copies || cw_ptx_flags_of_body(kernel) & CW_PTX_CALLS));
}

/* ---- The prologue ----
 *
 * A kernel starts by reading its parameters and computing indices, which no other kernel can change
 * or see. Reading the parameters misses the cache, so it pays to do that before the wait. */

/* The wait must not be timed as part of the kernel. An undeclared name could be a new clock. */
static bool may_read_clock(const cw_ptx_statement *instruction) {
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        const cw_ptx_operand *each = &instruction->operands[i];
        if (each->kind == CW_PTX_UNDECLARED ||
            (each->kind == CW_PTX_SPECIAL && each->detail == CW_PTX_SPECIAL_COUNTER))
            return true;
    }
    return false;
}

/* Float arithmetic is left out, so that a wait never separates a mul from the add that it would be
 * contracted with. */
static bool may_precede_wait(const cw_ptx_statement *each) {
    if (each->kind != CW_PTX_INSTRUCTION)
        return each->kind == CW_PTX_DECLARATION;
    const char *name = cw_ptx_opcode_describe(each->opcode)->name;
    const cw_ptx_token opcode = {.text = name, .length = strlen(name)};
    const cw_ptx_space space = cw_ptx_space_at(each, 0);
    if (each->opcode == CW_PTX_OP_LD)
        return space == CW_PTX_PARAM || space == CW_PTX_CONST;
    return !may_read_clock(each) &&
           (cw_ptx_token_among(opcode, "mov cvta setp selp") ||
            (!cw_ptx_modifier_of(each, CW_PTX_MOD_FLOAT) &&
             cw_ptx_token_among(opcode, "cvt add sub mul mad div rem neg abs min max and or xor "
                                        "not shl shr bfe bfi")));
}

static bool leaves_prologue(const cw_ptx_statement *each) {
    return each->guard.kind && (each->opcode == CW_PTX_OP_BRA || each->opcode == CW_PTX_OP_RET ||
                                each->opcode == CW_PTX_OP_EXIT);
}

/* It ends before any label, since other code could jump there. */
static size_t prologue_length(const cw_ptx_statements *statements) {
    size_t length = 0;
    for (size_t i = 0; i < statements->count; i++) {
        const cw_ptx_statement *each = &statements->items[i];
        if (may_precede_wait(each) || leaves_prologue(each))
            length = i + 1;
        else if (each->kind != CW_PTX_LOCATION)
            break;
    }
    return length;
}

/* ---- Rewriting ---- */

static cw_status append_wait(cw_ptx_body *body) {
    return cw_ptx_append(body, NULL, "griddepcontrol.wait", NULL, 0);
}

/* Turns "@p ret" into "@!p bra stay; wait; ret; stay:". A wait under the guard @p would be correct,
 * but compiles to a branch of its own. */
static cw_status append_exit(cw_ptx_body *body, cw_ptx_statement exit) {
    cw_ptx_operand stay;
    CW_TRY(cw_ptx_new_label(body, &stay));
    exit.guard.sign = exit.guard.sign ? '\0' : '!';
    CW_TRY(cw_ptx_append(body, &exit, "bra", &stay, 1));
    CW_TRY(append_wait(body));
    exit.guard = (cw_ptx_operand){0};
    CW_TRY(cw_vec_push(&body->statements, exit));
    return cw_vec_push(&body->statements,
                       (cw_ptx_statement){.kind = CW_PTX_LABEL_DEFINITION, .index = stay.index});
}

/* Every thread waits once, wherever it leaves the prologue. */
static cw_status add_waits(cw_ptx_body *kernel) {
    const cw_ptx_statements *old = cw_ptx_begin_rewrite(kernel);
    const size_t length = prologue_length(old);
    for (size_t i = 0; i < length; i++) {
        if (leaves_prologue(&old->items[i]))
            CW_TRY(append_exit(kernel, old->items[i]));
        else
            CW_TRY(cw_vec_push(&kernel->statements, old->items[i]));
    }
    CW_TRY(append_wait(kernel));
    const size_t rest = old->count - length;
    return rest ? cw_vec_append(&kernel->statements, old->items + length, rest) : CW_OK;
}

static void make_loads_ordinary(cw_ptx_body *body) {
    for (size_t i = 0; i < body->statements.count; i++) {
        cw_ptx_statement *each = &body->statements.items[i];
        if (each->opcode == CW_PTX_OP_LDU)
            each->opcode = CW_PTX_OP_LD;
        if (each->opcode == CW_PTX_OP_LD)
            cw_ptx_remove_modifiers(each, ".nc");
    }
}

static cw_status rewrite_body(cw_ptx_module *module, cw_ptx_function *function, cw_ptx_body *body,
                              cw_ptx_link_group group) {
    if (function->is_kernel && !can_wait(body, group))
        return CW_OK;
    if (function->is_kernel) {
        CW_TRY(add_waits(body));
        module->least_version = WAIT_VERSION;
        module->least_sm = WAIT_SM;
    }
    make_loads_ordinary(body);
    function->has_pdl_wait = function->is_kernel;
    return cw_ptx_replace_body(module, body);
}

static bool may_have_read_only_loads(const cw_ptx_function *function) {
    return cw_ptx_body_contains(function, ".nc") || cw_ptx_body_contains(function, "ldu");
}

cw_status cw_ptx_add_pdl_waits(cw_ptx_module *module, cw_ptx_link_group group) {
    if (!can_be_raised(module))
        return CW_OK;
    for (size_t i = 0; i < module->functions.count; i++) {
        cw_ptx_function *function = &module->functions.items[i];
        if (!function->is_kernel && !(group.calls_are_safe && may_have_read_only_loads(function)))
            continue;
        cw_ptx_body body;
        bool parsed;
        cw_status status = cw_ptx_parse_body(module, function, &body, &parsed);
        if (parsed)
            status = rewrite_body(module, function, &body, group);
        cw_ptx_body_free(&body);
        CW_TRY(status);
    }
    return CW_OK;
}
