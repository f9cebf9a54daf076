/* The message of a look-up that has no answer. */
#ifndef CW_NAMES_EXPLAIN_H
#define CW_NAMES_EXPLAIN_H

#include "names/search.h"

/* Sets the message for any verdict but CW_VERDICT_FOUND, and returns its status. Each candidate is
 * on a line of its own: two spaces, a name that selects it if any can, two spaces, and where it is.
 */
cw_status cw_search_explain(const cw_search *search, cw_name_table *table, cw_verdict verdict);

#endif
