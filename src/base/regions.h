/* A coarse set of addresses, which only grows. It rules out most words that are not addresses of
 * some memory at the cost of one load. Any thread may use it. All zeros is an empty one. */
#ifndef CW_BASE_REGIONS_H
#define CW_BASE_REGIONS_H

#include "base/range.h"

#include <stdatomic.h>

/* Only host memory can be below this, and it seldom is. Most integers are. */
#define CW_LOW_ADDRESSES_END (UINT64_C(1) << 32)

typedef struct cw_regions {
    _Atomic uint64_t bits;
} cw_regions;

/* The low addresses have a bit of their own. The rest share the others, 2 TiB at a time. */
static inline uint64_t cw_region_bit(uint64_t address) {
    return address < CW_LOW_ADDRESSES_END ? 1 : UINT64_C(2) << (address >> 41) % 63;
}

static inline uint64_t cw_regions_bits(const cw_regions *regions) {
    return atomic_load(&regions->bits);
}

static inline bool cw_regions_hold(const cw_regions *regions, uint64_t address) {
    return cw_regions_bits(regions) & cw_region_bit(address);
}

/* Adds the allocation that an address is in, which is taken to be no larger than 2 TiB. */
static inline void cw_regions_add(cw_regions *regions, uint64_t address) {
    const uint64_t reach = UINT64_C(1) << 41;
    const uint64_t before = address > reach + CW_LOW_ADDRESSES_END ? address - reach : address;
    const uint64_t bits = cw_region_bit(before) | cw_region_bit(address) |
                          cw_region_bit(address + CW_LOW_ADDRESSES_END) |
                          cw_region_bit(address + reach);
    if (bits & ~cw_regions_bits(regions))
        atomic_fetch_or(&regions->bits, bits);
}

#endif
