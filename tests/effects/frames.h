/* The frames that examples/effects reads and writes, as in-N.png and out-N.png. */
#ifndef CW_TESTS_EFFECTS_FRAMES_H
#define CW_TESTS_EFFECTS_FRAMES_H

#include "reference.h"

/* All zeros. The caller frees the pixels. */
bitmap new_bitmap(int width, int height);

void write_input_frame(int frame, bitmap image);

/* It must have this size. The caller frees the pixels. */
bitmap read_output_frame(int frame, int width, int height);

#endif
