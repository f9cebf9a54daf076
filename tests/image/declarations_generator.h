/* Random PTX modules, made of every form of declaration that ptxas accepts. */
#ifndef CW_TESTS_IMAGE_DECLARATIONS_GENERATOR_H
#define CW_TESTS_IMAGE_DECLARATIONS_GENERATOR_H

#include <stdbool.h>

typedef struct generated_module {
    char *text;       /* the caller frees it */
    unsigned version; /* 10 * major + minor */
    unsigned sm;      /* the GPU to compile it for */
    bool relocatable; /* it is to be compiled with -c */
} generated_module;

/* Consecutive seeds go through the versions of PTX in turn. */
generated_module generate_declarations(unsigned seed);

#endif
