/* The library's collect_faults, and a kernel that has whatever fault a test asks for. */
#include "parts.h"

fake_fault fake_prepare_fault(void *const *arguments) {
    fake_fault fault;
    cw_ptx_containment_args args;
    cw_ptx_pointer_limits limits;
    uint32_t which;
    memcpy(&fault.record, arguments[1], sizeof fault.record);
    memcpy(&which, arguments[2], sizeof which);
    memcpy(&args, arguments[3], sizeof args);
    memcpy(&limits, (const char *)arguments[3] + sizeof args, sizeof limits);
    fault.to = (cw_ptx_fault_record *)args.records + which;
    fault.any_fault = (uint32_t *)args.any_fault;
    fault.record.sites = args.sites;
    if (!fault.record.begin) {
        fault.record.begin = limits.begin;
        fault.record.size = limits.readable;
        fault.record.address += limits.begin;
    }
    return fault;
}

void fake_record_fault(const fake_fault *fault) {
    if (fault->to->site || !fault->record.site)
        return;
    *fault->to = fault->record;
    *fault->any_fault = 1;
}

void fake_collect_faults(const cw_collect_faults_args *args) {
    cw_fault_header *header = (cw_fault_header *)args->header;
    cw_fault_ring *ring = (cw_fault_ring *)args->ring;
    cw_fault_slot slot = {.launch = ++header->launches};
    if (!header->any_fault)
        return;
    header->any_fault = 0;
    for (cw_node id = 1; id <= args->node_count; id++) {
        cw_ptx_fault_record *record = (void *)(args->header + cw_fault_records_offset(id));
        if (!record->site)
            continue;
        if (!slot.node_count)
            slot.record = *record;
        if (slot.node_count < CW_COUNT_OF(slot.nodes))
            slot.nodes[slot.node_count] = id;
        slot.node_count++;
        *record = (cw_ptx_fault_record){0};
    }
    if (ring->written - ring->read >= args->room) {
        ring->dropped++;
        return;
    }
    ring->slots[ring->written % args->room] = slot;
    ring->written++;
}
