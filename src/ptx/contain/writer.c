#include "ptx/contain/writer.h"

#include "ptx/summary/analyzer.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

typedef cw_ptx_checker checker;
typedef cw_ptx_added added;

/* ---- Reading a function ---- */

bool cw_ptx_checker_ok(checker *c, cw_status status) {
    c->status = c->status == CW_OK ? status : c->status;
    return c->status == CW_OK;
}

void *cw_ptx_checker_allocate(checker *c, size_t count, size_t size) {
    void *made = cw_arena_alloc(&c->arena, count + 1, size);
    return cw_ptx_checker_ok(c, made ? CW_OK : CW_E_NO_MEMORY) ? made : NULL;
}

/* `paths` has those of the module's files that have been copied. A line of a library's header that
 * was inlined says less than the line that called it, which is the location before. */
static void follow_location(checker *c, const cw_ptx_statement *location, const char **paths,
                            cw_ptx_place *place) {
    const cw_ptx_module *module = c->body.module;
    size_t i = 0;
    while (i < module->files.count && module->files.items[i].number != location->operands[0].value)
        i++;
    if (i == module->files.count || !location->operands[1].value)
        return;
    const cw_ptx_token quoted = module->files.items[i].path;
    if (!paths[i])
        paths[i] = cw_arena_text(&c->containment->sites->arena, quoted.text + 1, quoted.length - 2);
    if (!cw_ptx_checker_ok(c, paths[i] ? CW_OK : CW_E_NO_MEMORY) ||
        (location->text.length && place->file && strstr(paths[i], "/include/")))
        return;
    place->file = paths[i];
    place->line = (uint32_t)location->operands[1].value;
}

cw_status cw_ptx_checker_init(checker *out, const cw_ptx_containment *containment, size_t module,
                              const cw_ptx_function *function, bool *parsed) {
    *out = (checker){.containment = containment, .module = module, .out = &out->usual};
    const cw_ptx_body *body = out->usual.body = out->seldom.body = &out->body;
    CW_TRY(cw_ptx_parse_body(containment->modules[module], function, &out->body, parsed));
    if (!*parsed)
        return CW_OK;
    CW_TRY(cw_ptx_find_origins(body, &out->origins));
    out->places = cw_ptx_checker_allocate(out, body->statements.count, sizeof *out->places);
    out->is_target = cw_ptx_checker_allocate(out, body->labels.count, sizeof *out->is_target);
    const char **paths = cw_ptx_checker_allocate(out, body->module->files.count, sizeof *paths);
    cw_ptx_place place = {0};
    for (size_t i = 0; out->status == CW_OK && i < body->statements.count; i++) {
        const cw_ptx_statement *each = &body->statements.items[i];
        if (each->kind == CW_PTX_LOCATION)
            follow_location(out, each, paths, &place);
        place.ptx_line = each->line ? each->line : place.ptx_line;
        out->places[i] = place;
        for (uint32_t k = 0; k < each->operand_count; k++)
            if (each->operands[k].kind == CW_PTX_LABEL)
                out->is_target[each->operands[k].index] = true;
    }
    return out->status;
}

void cw_ptx_checker_free(checker *c) {
    cw_ptx_origins_free(&c->origins);
    cw_ptx_body_free(&c->body);
    cw_vec_free(&c->usual.text);
    cw_vec_free(&c->seldom.text);
    cw_vec_free(&c->pointers);
    cw_vec_free(&c->cached);
    cw_arena_free(&c->arena);
}

bool cw_ptx_starts_run(const checker *c, const cw_ptx_statement *statement) {
    return statement->kind == CW_PTX_LABEL_DEFINITION && c->is_target[statement->index];
}

bool cw_ptx_ends_run(const cw_ptx_statement *statement) {
    return cw_ptx_flags_of(statement) & (CW_PTX_BRANCHES | CW_PTX_CALLS | CW_PTX_EXITS);
}

const cw_ptx_statement *cw_ptx_branch_targets(const cw_ptx_body *body,
                                              const cw_ptx_statement *branch) {
    const cw_ptx_operand *label = cw_ptx_operand_at(branch, 1);
    for (size_t i = 1; label->kind == CW_PTX_LABEL && i < body->statements.count; i++) {
        const cw_ptx_statement *each = &body->statements.items[i];
        if (each->kind == CW_PTX_BRANCH_TARGETS && each[-1].kind == CW_PTX_LABEL_DEFINITION &&
            each[-1].index == label->index)
            return each;
    }
    return NULL;
}

const cw_ptx_operand *cw_ptx_passed_value(const checker *c, size_t call, size_t index) {
    const cw_ptx_statement *each = &c->body.statements.items[call];
    const cw_ptx_operand *list = cw_ptx_call_arguments(each);
    if (index >= list->index)
        return NULL;
    const cw_ptx_operand *argument = list + 1 + index;
    if (argument->kind != CW_PTX_VARIABLE)
        return argument;
    while (each-- > c->body.statements.items && !cw_ptx_starts_run(c, each) &&
           !cw_ptx_ends_run(each))
        if (each->opcode == CW_PTX_OP_ST && each->operand_count == 3 && !each->guard.kind &&
            each->operands[1].kind == CW_PTX_VARIABLE && each->operands[1].index == argument->index)
            return &each->operands[2];
    return NULL;
}

cw_ptx_token cw_ptx_passed_literal(checker *c, size_t call, size_t index) {
    const cw_ptx_operand *value = cw_ptx_passed_value(c, call, index);
    const cw_ptx_origin origin = value ? cw_ptx_origin_of(&c->origins, value) : (cw_ptx_origin){0};
    const cw_ptx_root *root = cw_ptx_root_of(&c->origins, origin);
    if (!root || root->name.kind != CW_PTX_SYMBOL || !origin.is_unmoved ||
        cw_ptx_permits_of_variable(root->variable, root->variable->type.space) & CW_PTX_MAY_WRITE)
        return (cw_ptx_token){0};
    const size_t size = root->variable->initial_size;
    const char *text =
        size ? (char *)c->body.module->data.items + root->variable->initial_offset : "";
    const size_t length = strnlen(text, size);
    return (cw_ptx_token){.text = length < root->variable->size ? text : NULL, .length = length};
}

/* ---- Registers and labels ---- */

static const struct {
    uint32_t bits;
    char letter;
    const char *type;
} classes[] = {
    {CW_PTX_PREDICATE, 'p', "pred"}, {16, 'h', "b16"}, {32, 'r', "b32"}, {64, 'd', "b64"}};

static added name_of(char letter, uint32_t number) {
    added name;
    (void)snprintf(name.text, sizeof name.text, "$cwc_%c%" PRIu32, letter, number);
    return name;
}

added cw_ptx_add_register(checker *c, uint32_t bits) {
    size_t i = 0;
    while (i + 1 < CW_COUNT_OF(classes) && classes[i].bits != bits)
        i++;
    return name_of(classes[i].letter, c->register_counts[i]++);
}

added cw_ptx_add_label(checker *c) {
    return name_of('l', c->label_count++);
}

void cw_ptx_declare_added(const checker *c, cw_ptx_printer *out) {
    for (size_t i = 0; i < CW_COUNT_OF(classes); i++)
        cw_ptx_print(out, " .reg .%s $cwc_%c<%" PRIu32 ">;", classes[i].type, classes[i].letter,
                     c->register_counts[i] + 1);
    cw_ptx_print(
        out, " .reg .b32 $cwc_site, $cwc_count; .reg .b64 $cwc_link, $cwc_deadline, $cwc_address,"
             " $cwc_length, $cwc_begin, $cwc_size, $cwc_region;");
}

cw_ptx_operand cw_ptx_operand_of_added(checker *c, added name) {
    const char *kept = cw_arena_string(&c->arena, name.text);
    (void)cw_ptx_checker_ok(c, kept ? CW_OK : CW_E_NO_MEMORY);
    return (cw_ptx_operand){.kind = CW_PTX_NEW_NAME, .selector = kept};
}

/* ---- Instructions ---- */

added cw_ptx_compute(checker *c, uint32_t bits, const char *mnemonic, const char *format, ...) {
    char operands[128];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(operands, sizeof operands, format, arguments);
    va_end(arguments);
    const added result = cw_ptx_add_register(c, bits);
    cw_ptx_print(c->out, " %s %s, %s;", mnemonic, result.text, operands);
    return result;
}

added cw_ptx_copy_operand(checker *c, uint32_t bits, const cw_ptx_operand *operand) {
    const added copy = cw_ptx_add_register(c, bits);
    cw_ptx_operand plain = *operand;
    plain.sign = '\0';
    if (bits == CW_PTX_PREDICATE)
        cw_ptx_print(c->out, " %s.pred %s, ", operand->sign ? "not" : "mov", copy.text);
    else
        cw_ptx_print(c->out, " mov.b%" PRIu32 " %s, ", bits, copy.text);
    cw_ptx_print_operand(c->out, &plain);
    cw_ptx_print(c->out, ";");
    return copy;
}

added cw_ptx_to_32_bits(checker *c, added wide) {
    return cw_ptx_compute(c, 32, "cvt.u32.u64", "%s", wide.text);
}

added cw_ptx_to_64_bits(checker *c, added half) {
    return cw_ptx_compute(c, 64, "cvt.u64.u32", "%s", half.text);
}

added cw_ptx_combine(checker *c, const char *mnemonic, added a, added b) {
    if (!*a.text || !*b.text)
        return *a.text ? a : b;
    return cw_ptx_compute(c, CW_PTX_PREDICATE, mnemonic, "%s, %s", a.text, b.text);
}

added cw_ptx_compare(checker *c, const char *mnemonic, added a, const char *b) {
    return cw_ptx_compute(c, CW_PTX_PREDICATE, mnemonic, "%s, %s", a.text, b);
}

added cw_ptx_load_state(checker *c) {
    return cw_ptx_compute(c, 64, "ld.u64", "[$cwc_link+%zu]", offsetof(cw_ptx_region_list, state));
}

added cw_ptx_load_argument(checker *c, uint32_t bits, size_t offset) {
    if (c->body.function->is_kernel)
        return cw_ptx_compute(c, bits, bits == 32 ? "ld.param.u32" : "ld.param.u64",
                              "[$cwc_args+%zu]", offset);
    return cw_ptx_compute(c, bits, bits == 32 ? "ld.u32" : "ld.u64", "[%s+%zu]",
                          cw_ptx_load_state(c).text, offset);
}

cw_ptx_space cw_ptx_space_of_address(const checker *c, const cw_ptx_variable *variable) {
    const cw_ptx_space space = variable->type.space;
    return space == CW_PTX_PARAM && !c->body.function->is_kernel ? CW_PTX_LOCAL : space;
}

uint32_t cw_ptx_permits_of_variable(const cw_ptx_variable *variable, cw_ptx_space space) {
    return cw_ptx_permits_of(space) & ~(cw_ptx_is_string_literal(variable) ? CW_PTX_MAY_WRITE : 0U);
}

added cw_ptx_make_generic(checker *c, cw_ptx_space space, added address) {
    static const char *const conversions[] = {[CW_PTX_PARAM] = "cvta.param.u64",
                                              [CW_PTX_LOCAL] = "cvta.local.u64",
                                              [CW_PTX_SHARED] = "cvta.shared.u64",
                                              [CW_PTX_CONST] = "cvta.const.u64",
                                              [CW_PTX_GLOBAL] = "cvta.global.u64"};
    return conversions[space] ? cw_ptx_compute(c, 64, conversions[space], "%s", address.text)
                              : address;
}

added cw_ptx_take_address(checker *c, const cw_ptx_variable *variable, bool is_generic) {
    const added address = cw_ptx_add_register(c, 64);
    cw_ptx_print(c->out, " mov.u64 %s, %.*s;", address.text, (int)variable->name.length,
                 variable->name.text);
    return is_generic ? cw_ptx_make_generic(c, cw_ptx_space_of_address(c, variable), address)
                      : address;
}

added cw_ptx_take_size(checker *c, const cw_ptx_variable *variable) {
    if (!cw_ptx_is_dynamic_shared(variable))
        return cw_ptx_compute(c, 64, "mov.u64", "%" PRIu64, variable->size);
    return cw_ptx_compute(c, 64, "cvt.u64.u32", "%s",
                          cw_ptx_compute(c, 32, "mov.u32", "%%dynamic_smem_size").text);
}

/* ---- Faults ---- */

/* A label in an inner scope cannot be reached from outside it, so there the code stays in line. */
added cw_ptx_begin_seldom(checker *c, added predicate) {
    const added after = cw_ptx_add_label(c);
    if (c->depth || c->out != &c->usual) {
        cw_ptx_print(c->out, " @!%s bra %s;", predicate.text, after.text);
        return after;
    }
    const added away = cw_ptx_add_label(c);
    cw_ptx_print(c->out, " @%s bra %s; %s:", predicate.text, away.text, after.text);
    c->out = &c->seldom;
    c->leads_back_to = after;
    cw_ptx_print(c->out, " %s:", away.text);
    return after;
}

void cw_ptx_end_seldom(checker *c, added begun) {
    if (strcmp(begun.text, c->leads_back_to.text) != 0) {
        cw_ptx_print(c->out, " %s:", begun.text);
        return;
    }
    cw_ptx_print(c->out, " bra %s;", begun.text);
    c->out = &c->usual;
}

void cw_ptx_put_report(checker *c, size_t record) {
    const added first = cw_ptx_load_argument(c, 64, CW_PTX_ARGUMENT(records));
    const added own = cw_ptx_compute(c, 64, "add.u64", "%s, %zu", first.text,
                                     record * sizeof(cw_ptx_fault_record));
    const added sites = cw_ptx_load_argument(c, 64, CW_PTX_ARGUMENT(sites));
    cw_ptx_print(c->out,
                 " call $cwc_report, (%s, %s, $cwc_site, $cwc_address, $cwc_length, $cwc_begin, "
                 "$cwc_size, $cwc_region);",
                 own.text, sites.text);
}

static const char *or_zero(const added *name) {
    return *name->text ? name->text : "0";
}

void cw_ptx_put_fault(checker *c, const cw_ptx_site *site, const cw_ptx_evidence *evidence) {
    static const cw_ptx_evidence none;
    const cw_ptx_evidence *e = evidence ? evidence : &none;
    cw_ptx_sites *sites = c->containment->sites;
    (void)cw_ptx_checker_ok(c, cw_vec_push(&sites->sites, *site));
    cw_ptx_print(c->out,
                 " mov.u32 $cwc_site, %zu; mov.u64 $cwc_address, %s; mov.u64 $cwc_length, %s;"
                 " mov.u64 $cwc_begin, %s; mov.u64 $cwc_size, %s; mov.u64 $cwc_region, %s;",
                 sites->sites.count, or_zero(&e->address), or_zero(&e->length), or_zero(&e->begin),
                 or_zero(&e->size), or_zero(&e->permits_and_tag));
    if (c->containment->only_observes)
        cw_ptx_put_report(c, (site->known.access & CW_PTX_WRITE) != 0);
    else
        cw_ptx_print(c->out, " bra $cwc_fail;");
}
