/* The inside of a cw_image, for this folder alone. */
#ifndef CW_IMAGE_IMAGE_PRIVATE_H
#define CW_IMAGE_IMAGE_PRIVATE_H

#include "base/object.h"
#include "image/analyser.h"
#include "image/image.h"
#include "image/resolver.h"
#include "image/unit.h"
#include "names/demangle.h"

/* What the public functions tell of a unit. It is empty if no target suits, or it is spare. */
typedef struct cw_description {
    const cw_target *target;
    cw_code code; /* without its bytes */
    const cw_spelling *kernels;
    const cw_spelling *variables;
} cw_description;

struct cw_image {
    cw_object object;
    const char *name;
    cw_contents contents;
    cw_description *descriptions; /* of every unit */
    size_t unit_count;            /* of those; 0 if the image was only scanned */
    uint32_t sm;                  /* that they are for */
    bool describe_only;           /* its targets' bytes may be missing */
    uint64_t serial;              /* no other image of the process has it */

    /* The only parts that change. */
    cw_resolver resolver;
    cw_analyser analyser;
};

/* As cw_contents_check and cw_target_unpack, with the image's name in front of a message. */
cw_status cw_image_check(const cw_image *image, uint32_t sm);
cw_status cw_image_unpack(const cw_image *image, size_t unit, const cw_target *target, uint32_t sm,
                          cw_code *out);

/* Fails if it was opened only to be described. */
cw_status cw_image_check_has_code(const cw_image *image);

#endif
