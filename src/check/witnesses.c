#include "check/kernel.h"

bool cw_witness_is_bounded(const cw_ptx_witness *witness) {
    return witness->offsets.begin != INT64_MIN && witness->offsets.end != INT64_MAX;
}

const char *cw_witness_verb(const cw_ptx_witness *witness) {
    return witness->access & CW_PTX_WRITE ? "writes" : "reads";
}

cw_label cw_label_thread(const cw_ptx_witness *witness) {
    return cw_label_format("thread (%u,%u,%u) of block (%u,%u,%u) does so at line %u of the PTX",
                           witness->thread[0], witness->thread[1], witness->thread[2],
                           witness->block[0], witness->block[1], witness->block[2], witness->line);
}

cw_label cw_label_distance(const cw_ptx_witness *witness, int64_t begin, uint64_t size) {
    if (!cw_witness_is_bounded(witness))
        return (cw_label){"outside"};
    const bool is_before = witness->offsets.begin < begin;
    const uint64_t distance = is_before ? (uint64_t)begin - (uint64_t)witness->offsets.begin
                                        : (uint64_t)witness->offsets.end - (uint64_t)begin - size;
    return cw_label_format("%" PRIu64 " byte%s %s", distance, cw_plural(distance),
                           is_before ? "before the start of" : "past the end of");
}
