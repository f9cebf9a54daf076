/* The records by which a host file registers its fatbins with the CUDA runtime. */
#ifndef CW_IMAGE_WRAPPER_H
#define CW_IMAGE_WRAPPER_H

#include "base/vec.h"
#include "image/elf_file.h"

typedef CW_VEC(uint64_t) cw_addresses;

/* Adds the address of each fatbin that a device link made, which only its wrapper tells. `wrappers`
 * holds the bytes of `section`, which is .nvFatBinSegment. In an object file, an address is an
 * offset in .nv_fatbin. */
cw_status cw_wrappers_find_linked(const cw_elf *elf, const cw_elf_section *section,
                                  cw_span wrappers, cw_addresses *out);

#endif
