#include <cuwright.h>

uint32_t cw_version(void) {
    return CW_VERSION;
}
