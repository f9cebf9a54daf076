/* Host executables, libraries, objects and archives with fatbins inside. */
#ifndef CW_IMAGE_HOST_H
#define CW_IMAGE_HOST_H

#include "image/reader.h"
#include "image/unit.h"

/* Adds their units, and reads no more of the file than those take. */
cw_status cw_host_scan(cw_reader *reader, cw_contents *contents);

#endif
