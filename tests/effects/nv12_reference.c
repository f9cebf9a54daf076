/* Every stage maps larger inputs to larger results, or in the last to results of known sign. So one
 * pass in which each error is taken away, and one in which it is added, enclose the GPU's values.
 */
#include "nv12_reference.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

enum { Y, CB, CR, CHANNELS };
enum { LOW, HIGH };

/* BT.709's shares of red, green and blue in luma. */
static const double kr = 0.2126, kg = 0.7152, kb = 0.0722;

/* In levels out of 255: what float arithmetic and the filter's 16-bit result may be off by. Below
 * 2048, a float coordinate is off by up to 2^-12 of a texel, which is 0.063 levels on each axis. */
static const double float_error = 0.15;

typedef struct channel {
    int width;
    int height;
    uint8_t *values;
} channel;

static channel new_channel(int index, int width, int height) {
    channel made = {index == Y ? width : (width + 1) / 2, index == Y ? height : (height + 1) / 2,
                    NULL};
    made.values = calloc((size_t)made.width, (size_t)made.height);
    cr_assert_not_null(made.values);
    return made;
}

static uint8_t rounded(double value) {
    return (uint8_t)lround(fmin(fmax(value, 0), 255));
}

static channel decode(bitmap image, int index, double sign) {
    const channel out = new_channel(index, image.width, image.height);
    const int step = index == Y ? 1 : 2;
    for (int i = 0; i < out.width * out.height; i++) {
        const int pixel = (i / out.width * image.width + i % out.width) * step;
        const uint8_t *rgb = image.pixels[pixel];
        const double luma = (kr * rgb[0] + kg * rgb[1] + kb * rgb[2]) / 255;
        const double exact[CHANNELS] = {16 + 219 * luma,
                                        128 + 112 * (rgb[2] / 255.0 - luma) / (1 - kb),
                                        128 + 112 * (rgb[0] / 255.0 - luma) / (1 - kr)};
        out.values[i] = rounded(exact[index] + sign * 1e-9);
    }
    return out;
}

static double texel(channel from, int x, int y) {
    x = x < 0 ? 0 : x < from.width ? x : from.width - 1;
    y = y < 0 ? 0 : y < from.height ? y : from.height - 1;
    return from.values[y * from.width + x];
}

/* Texel centres are at halves. `*spread` gets the range of the four texels. */
static double sample(channel from, double x, double y, double *spread) {
    const int left = (int)floor(x - 0.5);
    const int top = (int)floor(y - 0.5);
    const double across = x - 0.5 - left;
    const double down = y - 0.5 - top;
    const double a = texel(from, left, top), b = texel(from, left + 1, top);
    const double c = texel(from, left, top + 1), d = texel(from, left + 1, top + 1);
    *spread = fmax(fmax(a, b), fmax(c, d)) - fmin(fmin(a, b), fmin(c, d));
    return (a + (b - a) * across) * (1 - down) + (c + (d - c) * across) * down;
}

/* The hardware's weights have 8 fractional bits. So the weight of each axis is off by up to 1/256,
 * and rounding their products moves at most as much again from one texel to another. */
static channel scale(bitmap image, bitmap to, int index, double sign) {
    const channel from = decode(image, index, sign);
    const channel out = new_channel(index, to.width, to.height);
    for (int y = 0; y < out.height; y++) {
        for (int x = 0; x < out.width; x++) {
            double spread;
            const double exact = sample(from, (x + 0.5) * image.width / to.width,
                                        (y + 0.5) * image.height / to.height, &spread);
            out.values[y * out.width + x] =
                rounded(exact + sign * (spread * 3 / 256 + float_error));
        }
    }
    free(from.values);
    return out;
}

/* Chroma's weights are sixteenths here, which the hardware has exactly. */
static void convert(channel scaled[2][CHANNELS], int side, bitmap out) {
    const double sign = side == HIGH ? 1 : -1;
    for (int y = 0; y < out.height; y++) {
        for (int x = 0; x < out.width; x++) {
            double blue[2];
            double red[2];
            for (int bound = LOW; bound <= HIGH; bound++) {
                double spread;
                const double cb = sample(scaled[bound][CB], (x + 0.5) / 2, (y + 0.5) / 2, &spread);
                const double cr = sample(scaled[bound][CR], (x + 0.5) / 2, (y + 0.5) / 2, &spread);
                blue[bound] = (cb - 128) / 112 * (1 - kb);
                red[bound] = (cr - 128) / 112 * (1 - kr);
            }
            const double luma = (texel(scaled[side][Y], x, y) - 16) / 219;
            const double rgb[3] = {luma + red[side],
                                   luma - (kr * red[!side] + kb * blue[!side]) / kg,
                                   luma + blue[side]};
            uint8_t *pixel = out.pixels[y * out.width + x];
            for (int i = 0; i < 3; i++)
                pixel[i] = rounded(255 * rgb[i] + sign * float_error);
            pixel[3] = 255;
        }
    }
}

void reference_nv12(bitmap image, bitmap low, bitmap high) {
    channel scaled[2][CHANNELS];
    for (int index = 0; index < CHANNELS; index++) {
        scaled[LOW][index] = scale(image, low, index, -1);
        scaled[HIGH][index] = scale(image, high, index, 1);
    }
    convert(scaled, LOW, low);
    convert(scaled, HIGH, high);
    for (int index = 0; index < CHANNELS; index++) {
        free(scaled[LOW][index].values);
        free(scaled[HIGH][index].values);
    }
}
