#include "reference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double clamp(double value, double low, double high) {
    return fmin(fmax(value, low), high);
}

static uint8_t rounded(double value) {
    return (uint8_t)lround(clamp(value, 0, 255));
}

static void blur_along(bitmap image, int radius, int dx, int dy) {
    const size_t size = (size_t)image.width * (size_t)image.height * 4;
    uint8_t(*old)[4] = malloc(size);
    if (!old)
        abort();
    memcpy(old, image.pixels, size);
    for (int i = 0; i < image.width * image.height; i++) {
        const int row = i / image.width;
        for (int channel = 0; channel < 4; channel++) {
            double sum = 0;
            double weights = 0;
            for (int k = -radius; k <= radius; k++) {
                const int x = (int)clamp(i % image.width + k * dx, 0, image.width - 1);
                const int y = (int)clamp(row + k * dy, 0, image.height - 1);
                const double weight = radius + 1 - abs(k);
                sum += weight * old[y * image.width + x][channel];
                weights += weight;
            }
            image.pixels[i][channel] = rounded(sum / weights);
        }
    }
    free(old);
}

void reference_blur(bitmap image, int radius) {
    blur_along(image, radius < 64 ? radius : 64, 1, 0);
    blur_along(image, radius < 64 ? radius : 64, 0, 1);
}

void reference_grade(bitmap image, double exposure, double saturation, double warmth) {
    for (int i = 0; i < image.width * image.height; i++) {
        uint8_t *pixel = image.pixels[i];
        const double luma = 0.2126 * pixel[0] + 0.7152 * pixel[1] + 0.0722 * pixel[2];
        for (int channel = 0; channel < 3; channel++)
            pixel[channel] = rounded((saturation * pixel[channel] + (1 - saturation) * luma) *
                                     (1 + warmth * (1 - channel)) * pow(2, exposure));
    }
}

void reference_vignette(bitmap image, double radius, double strength) {
    for (int y = 0; y < image.height; y++) {
        for (int x = 0; x < image.width; x++) {
            uint8_t *pixel = image.pixels[y * image.width + x];
            const double distance =
                hypot((x + 0.5) / image.width - 0.5, (y + 0.5) / image.height - 0.5) * sqrt(2);
            const double t = clamp((distance - radius) / (1 - radius), 0, 1);
            for (int channel = 0; channel < 3; channel++)
                pixel[channel] =
                    rounded(pixel[channel] * (1 - strength * (3 * pow(t, 2) - 2 * pow(t, 3))));
        }
    }
}

void reference_wash(bitmap image, double radius, double strength) {
    for (int i = 0; i < image.width * image.height; i++) {
        uint8_t *pixel = image.pixels[i];
        pixel[0] = rounded(255 * strength + pixel[0] * (1 - strength));
        pixel[1] = rounded(255 * radius + pixel[1] * (1 - radius));
    }
}
