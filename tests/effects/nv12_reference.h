/* The NV12 path on the CPU, in doubles. It shares no code with the example. */
#ifndef CW_TESTS_EFFECTS_NV12_REFERENCE_H
#define CW_TESTS_EFFECTS_NV12_REFERENCE_H

#include "reference.h"

/* Decodes `image` and scales it to the size of `low` and `high`. A GPU's filter is not exact, so
 * they get the least and the greatest value that is right for each channel. */
void reference_nv12(bitmap image, bitmap low, bitmap high);

#endif
