/* What operators.cu shares with the host. */
#ifndef FUSION_OPERATORS_H
#define FUSION_OPERATORS_H

typedef enum activation { LINEAR, LOGISTIC, TANH, RELU, ELU } activation;

#endif
