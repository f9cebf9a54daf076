/* Describes a model's operands to the library. */
#include "model_graph.h"

#include "base/error.h"

#include <stdio.h>

static const size_t word = sizeof(uint32_t);

static cw_value part_of(cw_value whole, operand value) {
    return value.count == WHOLE ? whole : cw_slice(whole, value.offset * word, value.count * word);
}

cw_value model_graph_value(const model_names *names, operand value) {
    if (value.form == ABSENT)
        return (cw_value){0};
    if (value.form == NUMBER)
        return cw_u32(value.number);
    return part_of((value.form == INPUT ? names->inputs : names->memory)[value.index], value);
}

static int compute(void *user, const cw_value *args, void *result) {
    *(uint32_t *)result = model_compute(user, args[0].as.u32, args[1].as.u32);
    return 0;
}

static int count_words(void *user, const cw_value *args, void *result) {
    (void)user;
    *(uint32_t *)result = (uint32_t)(args->size / word);
    return 0;
}

static int make_span(void *user, const cw_value *args, void *result) {
    model_span *span = result;
    span->words = args->as.address;
    return count_words(user, args, &span->count);
}

cw_status model_graph_count(const model_names *names, operand given, cw_value memory,
                            cw_value *out) {
    *out = cw_u32(given.count != WHOLE ? given.count : 1);
    if (given.count != WHOLE || names->is_frozen)
        return CW_OK;
    return cw_graph_add_derived(
        names->graph,
        CW_DESC(derived, .callback = count_words, CW_ARGS(cw_in(memory)), .kind = CW_VALUE_U32),
        out);
}

static cw_status follow_recipe(cw_graph *graph, const model_derived *derived, const cw_value *args,
                               cw_value *out) {
    switch (derived->recipe) {
    case ARITHMETIC:
        return cw_graph_add_derived(graph,
                                    CW_DESC(derived, .callback = compute, .user = (void *)derived,
                                            .args = args, .arg_count = 2, .kind = CW_VALUE_U32),
                                    out);
    case SLICE:
        return cw_graph_add_slice(graph, args[0], args[1], args[2], out);
    case ARRAY:
        return cw_graph_add_array(
            graph, CW_DESC(array, .item_size = word, .counts = {args[1], cw_u32(2)}), out);
    case SPAN_BYTES:
        return cw_graph_add_derived(graph,
                                    CW_DESC(derived, .callback = make_span, .args = args,
                                            .arg_count = 1, .kind = CW_VALUE_BYTES,
                                            .size = sizeof(model_span)),
                                    out);
    default:
        return cw_graph_add_texture(graph,
                                    CW_DESC(texture, .memory = args[0], .width = args[1],
                                            .height = args[2], .pitch = args[3],
                                            .format = CW_TEXEL_U32),
                                    out);
    }
}

/* An array gets an input of its own, since a constant one is saved as a plain buffer. */
static cw_status freeze_recipe(const model_names *names, const model_derived *derived,
                               cw_value *args, cw_value *out) {
    static const model_span empty;
    char name[32];
    switch (derived->recipe) {
    case ARITHMETIC:
        *out = cw_u32(derived->least);
        return CW_OK;
    case SLICE:
        *out = cw_slice(args[0], args[1].kind == CW_VALUE_U32 ? args[1].as.u32 : 0,
                        args[2].kind == CW_VALUE_U32 ? args[2].as.u32 : 2 * word);
        return CW_OK;
    case SPAN_BYTES:
        *out = cw_bytes(&empty, sizeof empty);
        return CW_OK;
    case ARRAY:
        (void)snprintf(name, sizeof name, "pairs%td", derived - names->recipes);
        CW_TRY(cw_graph_add_input(names->graph, name, cw_u32(WORDS / 2), &args[1]));
        break;
    default:
        break;
    }
    return follow_recipe(names->graph, derived, args, out);
}

/* NOLINTBEGIN(misc-no-recursion): as deep as values are derived from others */

static cw_status make_struct(const model_names *names, operand memory, model_room *room,
                             cw_value *out) {
    cw_field *fields = room->fields;
    fields[0].offset = offsetof(model_span, count); /* they need not be in order */
    fields[1].offset = offsetof(model_span, words);
    CW_TRY(model_graph_derive(names, memory, NULL, &fields[1].value));
    *out = cw_struct(NULL, sizeof(model_span), fields, 2);
    return model_graph_count(names, memory, fields[1].value, &fields[0].value);
}

cw_status model_graph_derive(const model_names *names, operand value, model_room *room,
                             cw_value *out) {
    if (value.form != DERIVED) {
        *out = model_graph_value(names, value);
        return CW_OK;
    }
    const model_derived *derived = &names->recipes[value.index];
    if (derived->recipe == SPAN_STRUCT)
        return room ? make_struct(names, derived->args[0], room, out) : CW_E_INVALID;
    cw_value *made = &names->derived[value.index];
    if (made->kind == CW_VALUE_NONE) {
        cw_value args[sizeof derived->args / sizeof(operand)];
        for (size_t i = 0; i < sizeof args / sizeof *args; i++)
            CW_TRY(model_graph_derive(names, derived->args[i], NULL, &args[i]));
        CW_TRY(names->is_frozen ? freeze_recipe(names, derived, args, made)
                                : follow_recipe(names->graph, derived, args, made));
    }
    *out = part_of(*made, value);
    return CW_OK;
}

/* NOLINTEND(misc-no-recursion) */
