/* Writing a file so that a failure leaves the old one as it was. */
#ifndef CW_BASE_FILE_H
#define CW_BASE_FILE_H

#include <cuwright.h>
#include <stdio.h>

/* It may ignore the stream's errors, which are found afterwards. */
typedef cw_status cw_file_writer(void *user, FILE *file);

/* Has `write` fill a new file beside `path`, and then renames that. A link is followed, and the old
 * file's permissions are kept. Fails as `write` does, or with CW_E_IO. */
cw_status cw_file_replace(const char *path, cw_file_writer *write, void *user);

#endif
