/* The value of a slice's node as a function of the thread's ids, for one launch.
 *
 * Values are read as signed, and an address is its offset from its base. A form is an equation
 * between integers, so wherever arithmetic might wrap around, the form keeps only the interval. */
#ifndef CW_PTX_FORMS_H
#define CW_PTX_FORMS_H

#include "ptx/bounds/evaluate.h"

/* The variables of a form are the six ids, and then some quotients. With those, the parts of
 * (i / n) * n + i % n add up to i again. */
enum { CW_PTX_MAX_QUOTIENTS = 10, CW_PTX_VARIABLE_COUNT = CW_PTX_ID_COUNT + CW_PTX_MAX_QUOTIENTS };

/* The sum of (coefficient * variable), and of a rest that is one of min, min + step, ... max. */
typedef struct cw_ptx_form {
    int64_t coefficients[CW_PTX_VARIABLE_COUNT];
    cw_ptx_limits rest;
    cw_ptx_int128 step; /* 0 if the rest is a constant */
} cw_ptx_form;

typedef struct cw_ptx_quotient {
    cw_ptx_form dividend;
    uint32_t node; /* of the dividend */
    int64_t divisor;
} cw_ptx_quotient;

typedef struct cw_ptx_forms {
    cw_ptx_evaluator *evaluator;
    bool by_block; /* the ids of threads go into the rest */
    cw_ptx_limits ranges[CW_PTX_VARIABLE_COUNT];
    cw_ptx_quotient quotients[CW_PTX_MAX_QUOTIENTS];
    size_t quotient_count;
    uint32_t epoch;
    struct cw_ptx_found_form *nodes;
    struct cw_ptx_found_form *phis;
} cw_ptx_forms;

/* Free it even after a failure. */
cw_status cw_ptx_forms_init(cw_ptx_forms *forms, cw_ptx_evaluator *evaluator, bool by_block);
void cw_ptx_forms_free(cw_ptx_forms *forms);

/* Under the evaluator's present facts. */
cw_ptx_form cw_ptx_form_of(cw_ptx_forms *forms, uint32_t node);

/* These follow the calls of a cw_ptx_observer. */
void cw_ptx_forms_move(cw_ptx_forms *forms, cw_ptx_move move, bool is_first);
void cw_ptx_forms_enter_loop(cw_ptx_forms *forms, uint32_t header, bool is_counted);

/* Adds factor * other. False if a number would become too large to work with. */
bool cw_ptx_form_add(cw_ptx_form *form, const cw_ptx_form *other, cw_ptx_int128 factor);

/* Moves a variable into the rest. */
void cw_ptx_form_forget(const cw_ptx_forms *forms, cw_ptx_form *form, size_t variable);

cw_ptx_limits cw_ptx_form_range(const cw_ptx_forms *forms, const cw_ptx_form *form);

/* Whether the ids alone decide its value. */
bool cw_ptx_form_is_linear(const cw_ptx_form *form);

#endif
