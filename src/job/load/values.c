/* The values that nodes and inputs are given. */
#include "job/load/loader.h"

enum {
    ADDRESS_SIZE = sizeof(uint64_t),
    MAX_STRUCT_DEPTH = 32,
    MAX_STRUCT_SIZE = 256 << 20,
    MAX_PADDING = 64 << 10
};

enum {
    NAMED_VALUES =
        CW_JOB_BUFFER | CW_JOB_INPUT | CW_JOB_SCRATCH | CW_JOB_TEXTURE | CW_JOB_ALLOCATION
};

static cw_job_value address_of(cw_value value, const cw_job_type *type) {
    return (cw_job_value){value, type, ADDRESS_SIZE, ADDRESS_SIZE};
}

static cw_job_value scalar_of(const cw_job_type *type, uint64_t bits) {
    return (cw_job_value){
        {.kind = type->kind, .as.u64 = bits, .size = type->size}, type, type->size, type->size};
}

cw_status cw_job_find_loaded_module(const cw_job_loader *l, cw_text name, cw_module **out) {
    if (!name.start && !cw_job_look_up(&l->job->names, cw_text_of("main")))
        return cw_fail(CW_E_NOT_FOUND, "it names no module, and `modules` has no 'main'");
    cw_job_name *found;
    CW_TRY(cw_job_find(&l->job->names, name.start ? name : cw_text_of("main"), CW_JOB_MODULE,
                       "a module", NULL, &found));
    *out = found->object;
    return CW_OK;
}

/* ---- Numbers and bytes ---- */

/* After the parenthesis. */
static cw_status scan_typed(cw_scanner *s, const cw_job_type *type, cw_job_value *out) {
    cw_job_data list = {.type = type};
    CW_TRY(cw_scan_list(s, &list));
    uint64_t bits = 0;
    memcpy(&bits, list.list, type->size);
    *out = scalar_of(type, bits);
    if (list.list_count > 1) {
        out->width = list.list_count * type->size;
        out->value = cw_bytes(list.list, out->width);
        out->type = NULL;
    }
    return cw_scan_expect(s, ")");
}

static int value_of_digit(char digit) {
    const int letter = (digit | ' ') - 'a';
    return cw_is_digit(digit) ? digit - '0' : letter >= 0 && letter < 6 ? 10 + letter : -1;
}

static cw_status scan_hex(cw_scanner *s, cw_job_value *out) {
    uint8_t *bytes = cw_arena_alloc(s->arena, strlen(s->at) / 2 + 1, 1);
    if (!bytes)
        return CW_E_NO_MEMORY;
    size_t size = 0;
    do {
        const int high = value_of_digit(*cw_scan_position(s));
        const int low = high < 0 ? high : value_of_digit(s->at[1]);
        if (low < 0)
            return cw_scan_fail(s, s->at, "each byte is two hexadecimal digits, with no 0x");
        bytes[size++] = (uint8_t)(16 * high + low);
        s->at += 2;
    } while (!cw_scan_take(s, ")"));
    *out = (cw_job_value){cw_bytes(bytes, size), NULL, size, 1};
    return CW_OK;
}

static cw_status scan_bare(cw_scanner *s, cw_bare_number bare, cw_job_value *out) {
    const char *start = cw_scan_position(s);
    cw_job_number number;
    CW_TRY(cw_scan_expression(s, &number));
    if (bare.is_for_pointer)
        return cw_scan_fail(
            s, start, "this is a number, and the parameter is a pointer; give memory or null");
    if (!bare.type && bare.refusal)
        return cw_scan_fail(s, start, "this number needs a type, as in %s(%.*s), because %s",
                            number.is_real ? "f32" : "i32", (int)(s->at - start), start,
                            bare.refusal);
    if (!bare.type)
        bare.type = cw_job_type_of_kind(number.real < 0            ? CW_VALUE_I64
                                        : number.real > UINT32_MAX ? CW_VALUE_U64
                                                                   : CW_VALUE_U32);
    uint64_t bits;
    CW_TRY(cw_scan_at(s, start, cw_job_encode(bare.type, number, &bits)));
    *out = scalar_of(bare.type, bits);
    return CW_OK;
}

/* ---- Memory ---- */

static cw_status scan_slice(cw_scanner *s, uint64_t count, cw_job_value *out) {
    const size_t item_size = out->type ? out->type->size : 1;
    cw_job_slice slice;
    CW_TRY(cw_scan_slice(s, count, &slice));
    if (slice.is_given)
        out->value = cw_slice(out->value, slice.first * item_size, slice.count * item_size);
    return CW_OK;
}

static cw_status scan_named(cw_job_scope *scope, cw_scanner *s, const char *start,
                            const cw_job_name *name, cw_job_value *out) {
    *out = address_of(name->value, name->shape.type);
    CW_TRY(cw_scan_at(s, start, cw_job_value_in_scope(scope, name, &out->value)));
    const cw_value *initial = &name->initial;
    if (cw_kind_is_scalar(initial->kind) || initial->kind == CW_VALUE_BYTES) {
        out->width = initial->size;
        out->alignment = initial->kind == CW_VALUE_BYTES ? 1 : initial->size;
    } else if (name->kind != CW_JOB_TEXTURE) {
        CW_TRY(scan_slice(s, name->shape.count, out));
    }
    if (!*cw_scan_position(s) || !strchr("+-*/%<>=!&|", *s->at))
        return CW_OK;
    return cw_scan_fail(s, start, "only params can be in an expression%s",
                        name->kind == CW_JOB_INPUT ? ", since an input may change after the load"
                                                   : "; for part of some memory, write x[a:b]");
}

/* After the parenthesis. */
static cw_status scan_variable(cw_job_loader *l, cw_scanner *s, cw_job_value *out) {
    const char *start = cw_scan_position(s);
    cw_text given, module_name = {0};
    CW_TRY(cw_scan_name(s, &given));
    if (!given.start)
        return cw_scan_unexpected(s, "a variable's name in single quotes");
    if (cw_scan_take(s, ","))
        CW_TRY(cw_scan_name(s, &module_name));
    CW_TRY(cw_scan_expect(s, ")"));

    cw_scanner inner = *s;
    inner.text = inner.at = cw_arena_text(s->arena, given.start, given.length);
    const char *name;
    CW_TRY(inner.text ? cw_scan_template(&inner, &name) : CW_E_NO_MEMORY);
    cw_module *module = NULL;
    cw_symbol *symbol;
    CW_TRY(cw_scan_at(s, start, cw_job_find_loaded_module(l, module_name, &module)));
    CW_TRY(cw_vec_reserve(&l->symbols, 1));
    CW_TRY(cw_scan_at(s, start, cw_module_find_symbol(module, name, &symbol)));
    cw_vec_put(&l->symbols, symbol);
    *out = address_of(cw_var(symbol), NULL);
    return scan_slice(s, cw_symbol_size(symbol), out);
}

/* ---- Any value in a string ---- */

/* A wrong word at the start could have been any kind of value. */
static cw_status check_first_word(cw_scanner *s) {
    static const char *const calls[] = {"in",  "out", "inout", "var", "hex",
                                        "min", "max", "cdiv",  "nan", NULL};
    static const char *const constants[] = {"null", "unset", "inf", "nan", NULL};
    const char *start = cw_scan_position(s);
    cw_text name;
    CW_TRY(cw_scan_name(s, &name));
    const bool is_call = *cw_scan_position(s) == '(';
    s->at = start;
    cw_nearest nearest = {.given = name};
    cw_nearest_try_all(&nearest, is_call ? calls : constants);
    if (!name.start || !nearest.distance)
        return CW_OK;
    cw_job_name *unused;
    if (!is_call)
        return cw_scan_at(s, start,
                          cw_job_find(s->names, name, NAMED_VALUES | CW_JOB_PARAM,
                                      "a buffer, an input or a param", constants, &unused));
    cw_job_suggest_type(&nearest);
    return cw_scan_fail(s, start, "there is no type or function '%.*s'%s", (int)name.length,
                        name.start, cw_label_nearest(&nearest).text);
}

static cw_status scan_plain(cw_job_scope *scope, cw_scanner *s, cw_bare_number bare,
                            cw_job_value *out) {
    const char *start = cw_scan_position(s);
    cw_job_name *name;
    CW_TRY(cw_scan_declared(s, NAMED_VALUES, &name));
    if (name)
        return scan_named(scope, s, start, name, out);
    for (size_t i = 0; i < CW_JOB_TYPE_COUNT; i++)
        if (cw_scan_take_call(s, cw_job_types[i].name))
            return scan_typed(s, &cw_job_types[i], out);
    if (cw_scan_take_call(s, "hex"))
        return scan_hex(s, out);
    if (cw_scan_take_call(s, "var"))
        return scan_variable(scope->loader, s, out);
    if (cw_scan_take_keyword(s, "null") || cw_scan_take_keyword(s, "unset")) {
        *out = address_of(*start == 'n' ? cw_null() : cw_unset(), NULL);
        return CW_OK;
    }
    CW_TRY(check_first_word(s));
    return scan_bare(s, bare, out);
}

cw_status cw_job_scan_value(cw_job_scope *scope, cw_scanner *s, cw_bare_number bare,
                            cw_job_value *out) {
    static const struct {
        const char *word;
        cw_value (*apply)(cw_value memory);
    } accesses[] = {{"in", cw_in}, {"out", cw_out}, {"inout", cw_inout}};
    size_t access = 0;
    while (access < CW_COUNT_OF(accesses) && !cw_scan_take_call(s, accesses[access].word))
        access++;
    if (access == CW_COUNT_OF(accesses)) {
        CW_TRY(scan_plain(scope, s, bare, out));
        return cw_scan_end(s);
    }
    const char *start = cw_scan_position(s);
    CW_TRY(scan_plain(scope, s, (cw_bare_number){0}, out));
    if (cw_kind_is_scalar(out->value.kind) || out->value.kind == CW_VALUE_BYTES)
        return cw_scan_fail(s, start, "%s() takes memory", accesses[access].word);
    out->value = accesses[access].apply(out->value);
    CW_TRY(cw_scan_expect(s, ")"));
    return cw_scan_end(s);
}

/* ---- Structs ---- */

// NOLINTBEGIN(misc-no-recursion): nesting is limited
static cw_status read_at_depth(cw_job_scope *scope, const cw_place *place, json_t *json,
                               cw_bare_number bare, unsigned depth, cw_job_value *out);

/* Lays the members out as C does, but leaves the padding at the end to the caller. */
static cw_status read_members(cw_job_scope *scope, const cw_place *place, json_t *list,
                              unsigned depth, cw_field *fields, cw_job_value *out) {
    const cw_bare_number bare = {.refusal = "the types of a struct's members are not known"};
    *out = (cw_job_value){.alignment = 1};
    for (size_t i = 0; i < json_array_size(list); i++) {
        cw_job_value member;
        CW_TRY(read_at_depth(scope, CW_ITEM(place, i), json_array_get(list, i), bare, depth + 1,
                             &member));
        fields[i] = (cw_field){cw_round_up(out->width, member.alignment), member.value};
        out->width = fields[i].offset + member.width;
        out->alignment = member.alignment > out->alignment ? member.alignment : out->alignment;
    }
    return CW_OK;
}

/* A struct of numbers and bytes is just bytes, so that an input can have it. */
static cw_status fold_members(cw_arena *arena, cw_field *fields, size_t count, cw_job_value *out) {
    char *bytes = cw_arena_alloc(arena, out->width, 1);
    if (!bytes)
        return CW_E_NO_MEMORY;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const cw_value *value = &fields[i].value;
        if (cw_kind_is_scalar(value->kind))
            memcpy(bytes + fields[i].offset, &value->as, value->size);
        else if (value->kind == CW_VALUE_BYTES)
            memcpy(bytes + fields[i].offset, value->as.bytes, value->size);
        else
            fields[kept++] = fields[i];
    }
    out->value = kept ? cw_struct(bytes, out->width, fields, kept) : cw_bytes(bytes, out->width);
    return CW_OK;
}

static cw_status read_struct(cw_job_scope *scope, const cw_place *place, json_t *json,
                             unsigned depth, cw_job_value *out) {
    cw_job_loader *l = scope->loader;
    json_t *list = json_is_object(json) ? json_object_get(json, "struct") : json;
    const cw_place *of_list = list == json ? place : CW_KEY(place, "struct");
    if (list != json)
        CW_TRY(cw_json_check_keys(place, json, CW_KEYS("struct", "size"), NULL));
    CW_TRY(cw_json_require(of_list, list, json_is_array(list), "a list"));
    if (!json_array_size(list))
        return cw_fail_at(of_list, "a struct needs at least one member");
    if (depth == MAX_STRUCT_DEPTH)
        return cw_at(place, cw_fail(CW_E_LIMIT, "structs nest at most %d deep", MAX_STRUCT_DEPTH));
    cw_field *fields = cw_arena_alloc(&l->arena, json_array_size(list), sizeof *fields);
    CW_TRY(fields ? read_members(scope, of_list, list, depth, fields, out) : CW_E_NO_MEMORY);
    uint64_t size = cw_round_up(out->width, out->alignment);
    CW_TRY(cw_job_read_count(l, place, json, "size", out->width + MAX_PADDING, &size));
    if (size < out->width || size > MAX_STRUCT_SIZE)
        return cw_fail_at(place, "the members take %zu bytes, which is more than %s", out->width,
                          size < out->width ? "the struct's size" : "256 MiB");
    out->width = size;
    return fold_members(&l->arena, fields, json_array_size(list), out);
}

static cw_status read_at_depth(cw_job_scope *scope, const cw_place *place, json_t *json,
                               cw_bare_number bare, unsigned depth, cw_job_value *out) {
    if (json_is_array(json) || json_is_object(json))
        return read_struct(scope, place, json, depth, out);
    if (json_is_null(json)) {
        *out = address_of(cw_null(), NULL);
        return CW_OK;
    }
    cw_scanner s;
    CW_TRY(cw_job_scan(scope->loader, place, json, &s));
    return cw_job_scan_value(scope, &s, bare, out);
}
// NOLINTEND(misc-no-recursion)

cw_status cw_job_read_value(cw_job_scope *scope, const cw_place *place, json_t *json,
                            cw_bare_number bare, cw_job_value *out) {
    return read_at_depth(scope, place, json, bare, 0, out);
}

cw_status cw_job_read_field(cw_job_scope *scope, const cw_place *parent, const json_t *object,
                            const char *key, cw_value *out) {
    cw_job_value field = {0};
    if (cw_json_get(object, key))
        CW_TRY(cw_job_read_value(scope, CW_KEY(parent, key), cw_json_get(object, key),
                                 (cw_bare_number){0}, &field));
    *out = field.value;
    return CW_OK;
}
