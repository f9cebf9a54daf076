// Bilinear scaling of NV12, and conversion to RGBA. The textures give values from 0 to 1, and
// repeat their edges. A chroma sample lies at the centre of its four pixels.
#include "pixel.cuh"
#include "plane.h"

namespace scale {

// The steps are the distances in `from` between neighbouring texels of `to`.
__global__ void luma(plane to, cudaTextureObject_t from, float step_x, float step_y) {
    const Pixel at = this_pixel(to.width, to.height);
    if (!at.inside)
        return;
    const float value = tex2D<float>(from, (at.x + 0.5f) * step_x, (at.y + 0.5f) * step_y);
    to.texels[size_t{at.y} * to.pitch + at.x] = to_byte(255 * value);
}

__global__ void chroma(plane to, cudaTextureObject_t from, float step_x, float step_y) {
    const Pixel at = this_pixel(to.width, to.height);
    if (!at.inside)
        return;
    const float2 value = tex2D<float2>(from, (at.x + 0.5f) * step_x, (at.y + 0.5f) * step_y);
    uchar2 *row = reinterpret_cast<uchar2 *>(to.texels + size_t{at.y} * to.pitch);
    row[at.x] = {to_byte(255 * value.x), to_byte(255 * value.y)};
}

__global__ void to_rgba(uchar4 *pixels, unsigned width, unsigned height, cudaTextureObject_t luma,
                        cudaTextureObject_t chroma) {
    const Pixel at = this_pixel(width, height);
    if (!at.inside)
        return;
    const float x = at.x + 0.5f;
    const float y = at.y + 0.5f;
    const float grey = (255 * tex2D<float>(luma, x, y) - 16) * (255.0f / 219);
    const float2 colour = tex2D<float2>(chroma, x / 2, y / 2);
    const float cb = (255 * colour.x - 128) * (255.0f / 224);
    const float cr = (255 * colour.y - 128) * (255.0f / 224);
    pixels[at.index] = {to_byte(grey + 1.5748f * cr), to_byte(grey - 0.18732f * cb - 0.46812f * cr),
                        to_byte(grey + 1.8556f * cb), 255};
}

} // namespace scale
