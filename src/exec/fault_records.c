#include "exec/fault_records.h"

#include "driver/transfer.h"

/* ---- Creating ---- */

static void release_sites(cw_used_sites *used) {
    cw_release(used->sites);
    cw_fence_store(&used->last_use, (cw_fence){0});
}

static void destroy_records(cw_object *object) {
    cw_fault_records *records = (cw_fault_records *)object;
    cw_release(records->contained);
    cw_release(records->observed);
    cw_release(records->ring);
    for (size_t i = 0; i < records->sites.count; i++)
        release_sites(&records->sites.items[i]);
    cw_vec_free(&records->sites);
}

static size_t records_size(const cw_program *program) {
    return cw_fault_records_offset((cw_node)program->nodes.count + 1);
}

static cw_status allocate_records(const cw_program *program, cw_allocation **out) {
    if (*out)
        return CW_OK;
    cw_allocation *memory;
    CW_TRY(
        cw_allocation_create(program->context, CW_MEMORY_DEVICE, records_size(program), &memory));
    const cw_status status = cw_fill_with_zeros(program->context, memory->address, memory->size);
    return CW_PUBLISH(status, memory, out);
}

static cw_fault_ring *ring_of(const cw_fault_records *records) {
    return cw_allocation_data(records->ring);
}

static cw_status allocate_ring(cw_fault_records *records, bool is_captured) {
    if (records->ring)
        return CW_OK;
    records->room = cw_fault_ring_room(is_captured);
    CW_TRY(cw_allocation_create(records->program->context, CW_MEMORY_PINNED,
                                sizeof(cw_fault_ring) + records->room * sizeof(cw_fault_slot),
                                &records->ring));
    memset(ring_of(records), 0, sizeof(cw_fault_ring));
    return CW_OK;
}

static cw_used_sites *find_sites(const cw_fault_records *records, uint64_t id) {
    for (size_t i = 0; i < records->sites.count; i++)
        if (records->sites.items[i].sites->id == id)
            return &records->sites.items[i];
    return NULL;
}

static bool runs_code_of(const cw_program *program, const cw_ptx_sites *sites) {
    for (size_t i = 0; i < program->nodes.count; i++)
        if (cw_node_checked_kernel(program->nodes.items[i]) &&
            cw_kernel_node_function(program->nodes.items[i])->unit->generation->sites == sites)
            return true;
    return false;
}

static cw_status keep_sites(cw_fault_records *records, cw_fence latest_launch) {
    const cw_program *program = records->program;
    for (size_t i = 0; i < records->sites.count; i++) {
        cw_used_sites *used = &records->sites.items[i];
        if (used->is_current && !runs_code_of(program, used->sites)) {
            used->is_current = false;
            cw_fence_store(&used->last_use, latest_launch);
        }
    }
    for (size_t i = 0; i < program->nodes.count; i++) {
        if (!cw_node_checked_kernel(program->nodes.items[i]))
            continue;
        cw_ptx_sites *sites =
            cw_kernel_node_function(program->nodes.items[i])->unit->generation->sites;
        if (find_sites(records, sites->id))
            continue;
        CW_TRY(cw_vec_reserve(&records->sites, 1));
        cw_vec_put(&records->sites, (cw_used_sites){.sites = cw_retain(sites), .is_current = true});
    }
    return CW_OK;
}

cw_status cw_fault_records_prepare(cw_fault_records **records, const cw_program *program,
                                   const cw_lowering *lowering, cw_fence latest_launch) {
    const cw_containment *containment = &lowering->containment;
    if (!containment->has_contained && !containment->has_observed)
        return CW_OK;
    if (!*records)
        *records = cw_object_create(sizeof **records, destroy_records);
    if (!*records)
        return cw_fail_memory();
    (*records)->program = program;
    if (containment->has_observed)
        CW_TRY(allocate_records(program, &(*records)->observed));
    if (containment->has_contained) {
        CW_TRY(allocate_records(program, &(*records)->contained));
        CW_TRY(allocate_ring(*records, lowering->is_captured));
    }
    return keep_sites(*records, latest_launch);
}

/* ---- Faults ---- */

cw_fault cw_fault_of_slot(const cw_fault_records *records, const cw_fault_slot *slot) {
    const cw_used_sites *used = find_sites(records, slot->record.sites);
    return (cw_fault){*slot, used ? cw_retain(used->sites) : NULL,
                      cw_usage_find(records->program->context, slot->record.begin)};
}

cw_fault cw_fault_copy(const cw_fault *fault) {
    return (cw_fault){fault->slot, cw_retain(fault->sites), cw_retain(fault->buffer)};
}

void cw_fault_free(cw_fault *fault) {
    cw_release(fault->sites);
    cw_release(fault->buffer);
}

/* ---- Reading ---- */

bool cw_fault_records_have_unread(const cw_fault_records *records) {
    return records->ring && atomic_load(&ring_of(records)->written) > ring_of(records)->read;
}

static bool is_kernel(const cw_program *program, cw_node id) {
    return id && id <= program->nodes.count &&
           cw_program_node(program, id)->type == &cw_kernel_node;
}

/* A kernel without checks may have overwritten the records, so the host trusts no node in them. */
static void repair(const cw_program *program, cw_fault_slot *slot) {
    cw_node first = 1;
    while (!is_kernel(program, first))
        first++;
    for (size_t i = 0; i < CW_COUNT_OF(slot->nodes); i++) {
        if (i < slot->node_count && is_kernel(program, slot->nodes[i]))
            continue;
        slot->nodes[i] = first;
        if (!i)
            slot->record = (cw_ptx_fault_record){0};
    }
}

cw_fault cw_fault_records_take(cw_fault_records *records) {
    cw_fault_ring *ring = ring_of(records);
    cw_fault_slot slot = ring->slots[ring->read % records->room];
    atomic_store(&ring->read, ring->read + 1);
    repair(records->program, &slot);
    return cw_fault_of_slot(records, &slot);
}

uint64_t cw_fault_records_take_dropped(cw_fault_records *records) {
    const uint64_t before = records->dropped;
    if (records->ring)
        records->dropped = atomic_load(&ring_of(records)->dropped);
    return records->dropped - before;
}

/* The ring is read after the fence, since a launch may end in between. */
void cw_fault_records_trim(cw_fault_records *records) {
    for (size_t i = records->sites.count; i-- > 0;) {
        cw_used_sites *used = &records->sites.items[i];
        if (used->is_current || !cw_fence_passed(used->last_use) ||
            cw_fault_records_have_unread(records))
            continue;
        release_sites(used);
        *used = records->sites.items[--records->sites.count];
    }
}

cw_status cw_fault_records_count_launches(const cw_fault_records *records, uint64_t *out) {
    return cw_download(records->program->context, out,
                       records->contained->address + offsetof(cw_fault_header, launches),
                       sizeof *out);
}

cw_status cw_fault_records_take_observed(cw_fault_records *records, cw_ptx_fault_record **out) {
    cw_context *context = records->program->context;
    const size_t count = 2 * records->program->nodes.count;
    const uint64_t address = records->observed->address + cw_fault_records_offset(1);
    *out = calloc(count, sizeof **out);
    if (!*out)
        return cw_fail_memory();
    CW_TRY(cw_download(context, *out, address, count * sizeof **out));
    for (size_t i = 0; i < count; i++)
        if ((*out)[i].site)
            return cw_fill_with_zeros(context, address, count * sizeof **out);
    return CW_OK;
}
