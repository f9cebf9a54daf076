/* The structs that the kernels of members.cu take. */
#ifndef MEMBERS_H
#define MEMBERS_H

typedef struct span {
    int *data;
    unsigned count;
} span;

typedef struct transfer {
    span to;
    span from;
    int amount;
} transfer;

typedef struct sampler {
    unsigned long long texture;
    float *out;
} sampler;

#endif
