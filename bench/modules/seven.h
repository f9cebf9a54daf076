/* What seven.cu shares with the host. */
#ifndef SEVEN_H
#define SEVEN_H

enum { SEVEN = 7 };

typedef struct seven_state {
    double first[SEVEN]; /* launch n should see constant i as first[i] + n */
    double sum;          /* of the first and the last constant, over all launches */
    unsigned launches;
    unsigned wrong; /* how often a block saw another value */
} seven_state;

#endif
