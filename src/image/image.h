/* What module loading needs of an image. */
#ifndef CW_IMAGE_IMAGE_H
#define CW_IMAGE_IMAGE_H

#include "image/code.h"

/* As cw_image_open_*, but they only find the units and targets, and unpack nothing. `name` may be
 * NULL. Release the image with cw_release. */
cw_status cw_image_scan_file(const char *path, const char *name, cw_image **out);
cw_status cw_image_scan_memory(const void *data, size_t size, const char *name, cw_image **out);

const char *cw_image_name(const cw_image *image);
size_t cw_image_unit_count(const cw_image *image);

#endif
