/* What the examples share. Each takes the format of its modules as its one argument: fatbin, which
 * is the default, cubin or ptx. They exit with 0 if the results are right, and 77 if there is no
 * GPU. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <cuwright.h>
#include <stdio.h>

/* Ends the program if a call fails. */
#define TRY(call) check(call, CW_OK, #call)

/* Shows the message that a mistake gets, and ends the program if it gets none. */
#define REFUSED(call, status) check(call, status, #call)

void check(cw_status got, cw_status wanted, const char *call);

/* The path of a prebuilt module, beside this program's folder. It lasts as long as the program. */
const char *module_path(const char *name, int argc, char **argv);

/* Prints whether the results are right, and gives the exit status. */
int verdict(bool right);

#endif
