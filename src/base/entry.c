#include "base/entry.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_STRUCT_SIZE = 4096 };

_Thread_local bool cw_in_callback;

static cw_status read_size(const char *type, size_t first_size, const void *theirs, size_t *size) {
    memcpy(size, theirs, sizeof *size);
    if (*size < first_size || *size > MAX_STRUCT_SIZE || *size % sizeof(size_t))
        return cw_fail(CW_E_INVALID, "struct_size is %zu; set it to sizeof(%s)", *size, type);
    return CW_OK;
}

cw_status cw_import_sized(const char *type, size_t first_size, void *ours, size_t our_size,
                          const void *theirs) {
    memset(ours, 0, our_size);
    if (!theirs)
        return CW_OK;
    size_t size;
    CW_TRY(read_size(type, first_size, theirs, &size));
    for (size_t i = our_size; i < size; i++)
        if (((const unsigned char *)theirs)[i])
            return cw_fail(CW_E_UNSUPPORTED,
                           "%s sets a field at byte %zu that needs a newer cuwright", type, i);
    memcpy(ours, theirs, size < our_size ? size : our_size);
    return CW_OK;
}

cw_status cw_export_sized(const char *type, size_t first_size, const void *ours, size_t our_size,
                          void *theirs) {
    if (!theirs)
        return cw_fail(CW_E_INVALID, "the %s to fill is NULL", type);
    size_t size;
    CW_TRY(read_size(type, first_size, theirs, &size));
    memset(theirs, 0, size);
    memcpy(theirs, ours, size < our_size ? size : our_size);
    memcpy(theirs, &size, sizeof size);
    return CW_OK;
}

cw_status cw_check_bits(const char *field, uint64_t bits, uint64_t known) {
    if (bits & ~known)
        return cw_fail(CW_E_UNSUPPORTED, "%s has bits 0x%" PRIx64 " that need a newer cuwright",
                       field, bits & ~known);
    return CW_OK;
}

cw_status cw_check_name(const char *name) {
    if (strnlen(name, CW_MAX_NAME + 1) > CW_MAX_NAME)
        return cw_fail(CW_E_LIMIT, "the name '%.40s...' is over the limit of %d bytes", name,
                       CW_MAX_NAME);
    return CW_OK;
}

uint32_t cw_version(void) {
    return CW_VERSION;
}
