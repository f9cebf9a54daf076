/* The code that several images bring to one GPU: the target of each unit, the units that have to be
 * linked together, and the names in them all. It does not refer to the images. */
#ifndef CW_IMAGE_CATALOG_H
#define CW_IMAGE_CATALOG_H

#include "image/code.h"
#include "names/index.h"

typedef struct cw_catalog_unit {
    const char *file;    /* the image's name */
    const char *source;  /* or NULL */
    const char *targets; /* all that the unit has, for messages: "sm_100, compute_100" */
    bool usable;         /* one of them suits, or it is spare; if not, `code` is empty */
    bool spare;          /* `code` is empty, since the result of its device link serves */
    bool linked;         /* relocatable, or it defines what such a unit imports */
    bool has_lto_ir;     /* for this GPU */
    bool uses_lto_ir;    /* and that was asked for */
    cw_code code;
    struct cw_lto_result *lto; /* the catalog's, if the unit went into it */
    struct cw_kept_ptx *ptx;   /* for analysis; it may be NULL if there are no kernels */
} cw_catalog_unit;

typedef struct cw_catalog {
    cw_catalog_unit *units; /* of all images, in order: cw_name_entry.unit counts these */
    size_t unit_count;
    cw_names *names; /* a weak symbol of several linked units is there once, as after linking */
    struct cw_lto_result *lto; /* NULL unless LTO IR was linked; it then has all linked units */
    cw_arena arena;
} cw_catalog;

typedef struct cw_catalog_request {
    uint32_t sm;
    bool lto;                /* LTO IR comes before all else, and is linked: see lto.h */
    uint32_t driver_version; /* for the choice of nvJitLink; 0 if there is no driver */
} cw_catalog_request;

/* Fails with CW_E_NO_TARGET if only empty units of some image suit `sm`, and with CW_E_COMPILE,
 * naming the symbol, if linking would miss a definition or meet two. */
cw_status cw_catalog_read(cw_image *const *images, size_t count, const cw_catalog_request *request,
                          cw_catalog *out);

/* The same, but PTX comes before cubins, and the inputs of a device link before its result. */
cw_status cw_catalog_read_ptx(cw_image *const *images, size_t count,
                              const cw_catalog_request *request, cw_catalog *out);

/* Frees the bytes of all its code, once the driver has that. */
void cw_catalog_drop_bytes(cw_catalog *catalog);

/* Gives the linked units' kernels the restrictions that they have in the linker's output, which
 * alone shows what all their callees use. Output that cannot be read is ignored. */
cw_status cw_catalog_note_link_result(cw_catalog *catalog, const void *cubin, size_t size);

/* Leaves `*catalog` all zeros, and takes it so. */
void cw_catalog_free(cw_catalog *catalog);

#endif
