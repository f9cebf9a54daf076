#include "base/unidentified.h"

const char *cw_unidentified_reason(cw_unidentified_cause cause) {
    static const char *const reasons[] = {
        [CW_UNIDENTIFIED_LOADED_POINTER] = "it follows a pointer that it loads from memory",
        [CW_UNIDENTIFIED_COMPUTED_ADDRESS] = "it computes an address that cannot be traced",
        [CW_UNIDENTIFIED_TEXTURE] = "it reads a texture",
        [CW_UNIDENTIFIED_SURFACE] = "it uses a surface",
        [CW_UNIDENTIFIED_TENSOR_MAP] = "it uses a tensor map",
        [CW_UNIDENTIFIED_DEVICE_RUNTIME] = "it calls the device runtime",
        [CW_UNIDENTIFIED_UNKNOWN_ADDRESS] = "it follows an address that is in no known memory",
        [CW_UNIDENTIFIED_UNKNOWN_CONSTANT] =
            "it follows a constant whose value the host does not have",
        [CW_UNIDENTIFIED_MANY_POINTERS] = "it may follow any of a large table of pointers"};
    return reasons[cause];
}
