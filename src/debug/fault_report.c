#include "debug/fault_report.h"

#include "base/entry.h"
#include "graph/layout.h"
#include "lower/limits.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local cw_fault_info last_fault; /* its node is 0 until there is one */

typedef struct report {
    const cw_program *program;
    const cw_graph_node *node;
    const cw_fault *recorded;
    bool is_memory_named; /* by the message that this text goes after */
    cw_ptx_fault fault;
    cw_fault_text out;
} report;

CW_PRINTF(2) static void say(report *r, const char *format, ...) {
    const size_t used = strlen(r->out.text);
    va_list args;
    va_start(args, format);
    (void)vsnprintf(r->out.text + used, sizeof r->out.text - used, format, args);
    va_end(args);
}

/* ---- Naming memory ---- */

static cw_label label_word(const cw_graph_node *node, uint32_t operand, uint32_t offset) {
    const cw_label field = cw_label_field(node, operand);
    return cw_operand_width(&node->operands[operand]) > CW_WORD
               ? cw_label_format("offset %u of %.100s", offset, field.text)
               : field;
}

static void say_address(report *r) {
    const uint64_t begin = r->recorded->slot.record.begin;
    const cw_usage *buffer = r->recorded->buffer;
    if (buffer && cw_range_holds(buffer->range, cw_range_at(begin, r->fault.memory_size)))
        say(r, "%s%s",
            r->fault.memory_size < buffer->range.end - buffer->range.begin ? "a slice of " : "",
            cw_label_buffer(buffer).text);
    else
        say(r, "the memory at 0x%" PRIx64, begin);
}

static void say_given(report *r, const cw_operand *memory, cw_label field) {
    say(r, "%s%s (%s)", memory->sliced ? "a slice of " : "", cw_label_memory(*memory).text,
        field.text);
}

/* The argument or the member that has the fault's pointer, or NULL. */
static const cw_operand *pointer_value(const report *r) {
    const cw_ptx_pointer pointer = r->fault.pointer;
    return cw_operand_at(&r->node->operands[pointer.param], &(uint64_t){pointer.offset}, CW_WORD);
}

static bool is_memory(const cw_operand *value) {
    return value && cw_kind_is_memory(cw_operand_kind(value));
}

static void say_pointee(report *r) {
    const cw_operand *value = pointer_value(r);
    const cw_label field = label_word(r->node, r->fault.pointer.param, r->fault.pointer.offset);
    if (is_memory(value)) {
        say_given(r, value, field);
    } else if (value && cw_operand_is_from_memory(value)) {
        say(r, "the memory behind ");
        say_given(r, value, field);
    } else {
        say_address(r);
        say(r, " (through the address in %s)", field.text);
    }
}

static void say_region(report *r) {
    static const cw_label stored = {"stored by a constant node"};
    const cw_graph_node *node = r->node;
    const cw_program *program = r->program;
    const cw_tag_kind kind = r->fault.tag % CW_TAG_KINDS;
    const uint32_t index = r->fault.tag / CW_TAG_KINDS;
    if (kind == CW_TAG_VALUE && index < node->operand_count) {
        say_given(r, &node->operands[index], cw_label_field(node, index));
    } else if (kind == CW_TAG_VALUE && index < cw_node_value_count(node)) {
        const cw_part *part = &node->parts[index - node->operand_count];
        say_given(r, part->value, label_word(node, part->operand, part->offset));
    } else if (kind == CW_TAG_STORED_INPUT && index < program->inputs.count) {
        say(r, "%s (%s)", cw_label_input(program->inputs.items[index]).text, stored.text);
    } else if (kind == CW_TAG_STORED_LOCAL && index < program->locals.count) {
        const cw_local *local = program->locals.items[index];
        say_given(r, &(cw_operand){.kind = (uint8_t)local->kind, .as.local = local}, stored);
    } else {
        say_address(r);
        if (kind != CW_TAG_RECOGNIZED)
            say(r, " (%s)", stored.text);
        else if (index && index <= node->operand_count)
            say(r, " (through an address in %s)", cw_label_field(node, index - 1).text);
        else
            say(r, " (through an address in a variable)");
    }
}

static void say_variable(report *r) {
    if (r->fault.symbol)
        say(r, "%s%s", r->fault.space == CW_PTX_SHARED ? "shared " : "",
            cw_label_symbol(r->fault.symbol).text);
    else if (r->fault.space == CW_PTX_SHARED)
        say(r, "the block's shared memory");
    else
        say(r, "a function's local variables");
}

/* ---- Saying what happened ---- */

static const char *verb_of(uint8_t access, bool is_contained) {
    if (!(access & CW_PTX_WRITE))
        return is_contained ? "tried to read" : "read";
    if (access & CW_PTX_READ)
        return is_contained ? "tried to read and write" : "read and wrote";
    return is_contained ? "tried to write" : "wrote";
}

static void say_stray_address(report *r) {
    const cw_ptx_fault *fault = &r->fault;
    say(r, "at address 0x%" PRIx64, fault->address);
    if (fault->origin == CW_PTX_THROUGH_POINTER)
        say(r, " through %s, which was given no memory",
            label_word(r->node, fault->pointer.param, fault->pointer.offset).text);
    else if (fault->kind == CW_FAULT_OUT_OF_BOUNDS)
        say(r, ", which is not near any memory that the node was given");
    if (fault->kind == CW_FAULT_OUT_OF_BOUNDS)
        say(r, "; list memory that a kernel reaches through a pointer in .uses");
}

static void say_place(report *r) {
    const cw_ptx_fault *fault = &r->fault;
    say(r, "at offset %" PRId64, fault->offset);
    if (r->is_memory_named)
        return;
    say(r, " of ");
    if (fault->origin == CW_PTX_THROUGH_POINTER)
        say_pointee(r);
    else if (fault->origin == CW_PTX_NEAR_REGION)
        say_region(r);
    else
        say_variable(r);
    say(r, ", whose size is %" PRIu64, fault->memory_size);
}

static void say_access(report *r, bool is_contained) {
    const cw_ptx_fault *fault = &r->fault;
    say(r, "%s %" PRIu64 " byte%s ", verb_of(fault->access, is_contained), fault->size,
        cw_plural(fault->size));
    /* An observed kernel's pointer to unknown memory has every address. */
    if (fault->origin == CW_PTX_NEAR_NOTHING ||
        (fault->origin == CW_PTX_THROUGH_POINTER && !r->recorded->slot.record.begin))
        say_stray_address(r);
    else
        say_place(r);
    if (fault->kind == CW_FAULT_READ_ONLY && !r->is_memory_named)
        say(r, "; that memory is read-only, as cw_in memory and constants are");
    else if (fault->kind == CW_FAULT_MISALIGNED)
        say(r, "; the address must be a multiple of %u", fault->alignment);
}

static void say_event(report *r, bool is_contained) {
    const char *text = r->fault.text;
    switch (r->fault.kind) {
    case CW_FAULT_TRAP:
        say(r, "reached a trap");
        break;
    case CW_FAULT_ASSERT:
        say(r, "failed an assertion%s%.400s", text ? ": " : "", text ? text : "");
        break;
    case CW_FAULT_STACK:
        say(r, "ran out of stack; .stack_bytes of cw_context_desc raises the limit");
        break;
    case CW_FAULT_TIME_LIMIT:
        say(r, "was still in a loop after the module's time limit of %g s",
            (double)cw_kernel_node_function(r->node)->unit->generation->time_limit * 1e-9);
        break;
    case CW_FAULT_CONTROL_FLOW:
        say(r, "was stopped%s%.400s", text ? ": " : "", text ? text : "");
        break;
    default:
        say_access(r, is_contained);
    }
}

static report begin_report(const cw_program *program, const cw_fault *fault) {
    return (report){.program = program,
                    .node = cw_program_node(program, *fault->slot.nodes),
                    .recorded = fault};
}

static void describe(report *r, bool is_contained) {
    const cw_fault *fault = r->recorded;
    const cw_ptx_fault_record *record = &fault->slot.record;
    if (!fault->sites || !cw_ptx_explain_fault(fault->sites, record, &r->fault) ||
        (r->fault.origin == CW_PTX_THROUGH_POINTER &&
         r->fault.pointer.param >= r->node->operand_count)) {
        r->fault = (cw_ptx_fault){.kind = CW_FAULT_OUT_OF_BOUNDS};
        say(r, "the record of its faults is damaged, perhaps by a kernel that has no checks");
        return;
    }
    if (r->fault.file)
        say(r, "at %.400s:%u, ", r->fault.file, r->fault.line);
    else
        say(r, "at line %u of the PTX, ", r->fault.ptx_line);
    say(r, "thread (%u,%u,%u) of block (%u,%u,%u) ", record->thread[0], record->thread[1],
        record->thread[2], record->block[0], record->block[1], record->block[2]);
    say_event(r, is_contained);
}

cw_fault_text cw_describe_fault(const cw_program *program, const cw_fault *fault,
                                bool is_contained) {
    report r = begin_report(program, fault);
    describe(&r, is_contained);
    return r.out;
}

/* A slice of that memory is named, since the offset is from its start. */
void cw_append_to_stray_write(const cw_program *program, const cw_fault *fault, cw_range named) {
    const cw_ptx_fault_record *record = &fault->slot.record;
    report r = begin_report(program, fault);
    r.is_memory_named = record->begin == named.begin && record->size == named.end - named.begin;
    describe(&r, false);
    cw_error_append("; %s", r.out.text);
}

static void append_other_nodes(const cw_program *program, const cw_fault_slot *slot) {
    uint32_t i = 1;
    for (; i < slot->node_count && i < CW_COUNT_OF(slot->nodes); i++)
        cw_error_append("%s%s", i > 1 ? ", " : "; there were also faults in ",
                        cw_label_node(program, slot->nodes[i]).text);
    if (i < slot->node_count)
        cw_error_append(" and %u more", slot->node_count - i);
}

cw_status cw_fail_contained_fault(const cw_program *program, const cw_fault *fault) {
    const cw_ptx_fault_record *record = &fault->slot.record;
    report r = begin_report(program, fault);
    describe(&r, true);
    last_fault = (cw_fault_info){.module = r.node->as.kernel.record->module,
                                 .offset = r.fault.offset,
                                 .kind = r.fault.kind,
                                 .node = r.node->id,
                                 .line = r.fault.file ? r.fault.line : 0};
    memcpy(last_fault.block, record->block, sizeof last_fault.block);
    memcpy(last_fault.thread, record->thread, sizeof last_fault.thread);
    cw_error_set("%s", r.out.text);
    append_other_nodes(program, &fault->slot);
    return cw_node_prefix_error(CW_E_CONTAINED_FAULT, program, r.node, r.node->id);
}

cw_status cw_last_fault(cw_fault_info *info) {
    CW_ENTER();
    if (!last_fault.node)
        return cw_fail(CW_E_NOT_FOUND, "no call on this thread has returned CW_E_CONTAINED_FAULT");
    return cw_export(cw_fault_info, reserved, &last_fault, info);
}
