#include "base/unidentified.h"

const char *cw_unidentified_reason(cw_unidentified_cause cause) {
    static const char *const reasons[] = {
        [CW_UNIDENTIFIED_LOADED_POINTER] = "it dereferences a pointer that it loads from memory",
        [CW_UNIDENTIFIED_COMPUTED_ADDRESS] = "it computes an address that cannot be traced",
        [CW_UNIDENTIFIED_TEXTURE] = "it reads a texture",
        [CW_UNIDENTIFIED_SURFACE] = "it uses a surface",
        [CW_UNIDENTIFIED_TENSOR_MAP] = "it uses a tensor map",
        [CW_UNIDENTIFIED_DEVICE_RUNTIME] = "it calls the device runtime",
        [CW_UNIDENTIFIED_UNKNOWN_ADDRESS] = "it uses an address that is not in any known memory",
        [CW_UNIDENTIFIED_UNKNOWN_CONSTANT] =
            "it dereferences a pointer in a constant whose value the host does not know",
        [CW_UNIDENTIFIED_MANY_POINTERS] = "it may dereference any pointer in a large table"};
    return reasons[cause];
}
