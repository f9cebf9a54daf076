/* How far one word is from another, for suggesting what was meant. */
#ifndef CW_NAMES_DISTANCE_H
#define CW_NAMES_DISTANCE_H

#include "names/text.h"

/* 0 only if they are equal. A change of case costs 1, and any other edit, or a swap, costs 4. */
size_t cw_edit_distance(cw_text a, cw_text b);

#endif
