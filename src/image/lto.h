/* Link-time optimisation of a catalog's units.
 *
 * nvJitLink turns LTO IR into one PTX module, which is then rewritten, analysed and compiled as any
 * other. It drops the functions that no kernel in the IR calls, though. So if a cubin or PTX is
 * linked too, nvJitLink links them all, and the result is a cubin.
 *
 * Either way, each kernel and variable of the result is listed in the unit that defined it. */
#ifndef CW_IMAGE_LTO_H
#define CW_IMAGE_LTO_H

#include "image/catalog.h"

typedef struct cw_lto_result {
    cw_code code; /* of all linked units: their own have no bytes */
    /* If that is a cubin, the PTX that the LTO IR alone gives, until it has been kept. */
    cw_code partial;
    const cw_catalog_unit *without_ir; /* the first that makes it a cubin */
    bool options_differ;               /* the units were built with options that conflict */
    char architecture[16];             /* "sm_90a" */
} cw_lto_result;

/* Links the units that have `uses_lto_ir`, whose code is empty, with those that they need. It sets
 * `catalog->lto`, unless there are none. */
cw_status cw_lto_link(cw_catalog *catalog, cw_image *const *images, size_t count,
                      const cw_catalog_request *request);

/* Compiles a result that is PTX, for a driver that is too old to. The caller frees `*cubin`. */
cw_status cw_lto_compile(const cw_lto_result *result, uint32_t driver_version, void **cubin,
                         size_t *size);

/* The code that has the unit's bytes. */
static inline const cw_code *cw_catalog_unit_code(const cw_catalog_unit *unit) {
    return unit->lto ? &unit->lto->code : &unit->code;
}

#endif
