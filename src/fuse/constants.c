/* The constants whose values a proof may use, because a node of the same graph writes them. */
#include "fuse/member.h"

/* A program that writes more variables has no known constants. */
enum { MAX_CONSTANTS = 512 };

static bool always_writes_whole(const cw_graph_node *node) {
    const cw_symbol *symbol = node->as.constant.symbol;
    return !node->in_body && !node->has_enable && symbol->space == CW_SPACE_CONSTANT &&
           node->as.constant.size == symbol->size;
}

static cw_known_constant *find(const cw_members *members, const cw_variable *variable) {
    for (size_t i = 0; i < members->constants.count; i++)
        if (members->constants.items[i].variable == variable)
            return &members->constants.items[i];
    return NULL;
}

/* A variable that is not known after all stays in the list, with no writer. */
cw_status cw_members_list_constants(cw_members *members, const cw_program *program) {
    for (size_t i = 0; i < program->nodes.count; i++) {
        const cw_graph_node *node = program->nodes.items[i];
        for (size_t copy = 0;
             node->type == &cw_constant_node && copy < node->as.constant.symbol->count; copy++) {
            const cw_variable *variable = cw_symbol_copy(node->as.constant.symbol, copy);
            cw_known_constant *earlier = find(members, variable);
            if (earlier) {
                earlier->writer = NULL;
            } else if (members->constants.count == MAX_CONSTANTS) {
                members->constants.count = 0;
                return CW_OK;
            } else {
                const cw_known_constant known = {variable, always_writes_whole(node) ? node : NULL,
                                                 false};
                CW_TRY(cw_vec_push(&members->constants, known));
            }
        }
    }
    return cw_members_check_constants(members, program);
}

cw_status cw_members_check_constants(cw_members *members, const cw_program *program) {
    bool are_known = members->constants.count;
    for (size_t i = 0; are_known && i < program->nodes.count; i++) {
        members->accesses.count = 0;
        CW_TRY(cw_node_accesses(program, program->nodes.items[i], &members->accesses));
        for (size_t k = 0; k < members->accesses.count; k++) {
            const cw_access *access = &members->accesses.items[k];
            are_known &= access->route == CW_VIA_TARGET || !cw_access_may_write_constants(access);
        }
    }
    members->constants_are_known = are_known;
    return CW_OK;
}

const cw_operand *cw_members_rely_on_constant(cw_members *members, const cw_variable *variable,
                                              cw_node reader) {
    cw_known_constant *known = find(members, variable);
    if (!known || !known->writer || known->writer->id > reader)
        return NULL;
    known->is_relied_on = members->relies_on_constants = true;
    return members->constants_are_known ? known->writer->operands : NULL;
}
