/* The effects on the CPU, in doubles. They share no code with the example. scripts/draw_lake.py
 * calls them too. */
#ifndef CW_TESTS_EFFECTS_REFERENCE_H
#define CW_TESTS_EFFECTS_REFERENCE_H

#include <stdint.h>

typedef struct bitmap {
    int width;
    int height;
    uint8_t (*pixels)[4];
} bitmap;

void reference_blur(bitmap image, int radius);
void reference_grade(bitmap image, double exposure, double saturation, double warmth);
void reference_vignette(bitmap image, double radius, double strength);
void reference_wash(bitmap image, double radius, double strength);

#endif
