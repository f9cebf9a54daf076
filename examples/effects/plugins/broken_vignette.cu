// A version of vignette.cu with a mistake, for `effects --contain-faults` to find. It swaps x and
// y, so it runs past the end of any frame that is wider than it is high.
#include "pixel.cuh"

namespace vignette {

__constant__ float radius;
__constant__ float strength;

__global__ void apply(uchar4 *pixels, unsigned width, unsigned height) {
    const Pixel at = this_pixel(width, height);
    if (!at.inside || hypotf(at.x - width / 2.0f, at.y - height / 2.0f) <= radius * width)
        return;
    const size_t index = size_t{at.x} * width + at.y;
    const uchar4 pixel = pixels[index];
    const float light = 1 - strength;
    pixels[index] = {to_byte(pixel.x * light), to_byte(pixel.y * light), to_byte(pixel.z * light),
                     pixel.w};
}

} // namespace vignette
