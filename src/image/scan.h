/* Tells the formats apart by their bytes, never by a file's name, and finds the units. */
#ifndef CW_IMAGE_SCAN_H
#define CW_IMAGE_SCAN_H

#include "image/reader.h"
#include "image/unit.h"

/* Unpacks nothing. `*contents` is the caller's to free, even after a failure. */
cw_status cw_contents_scan(cw_reader *reader, cw_contents *contents);

#endif
