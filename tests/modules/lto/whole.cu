// host.cu and callback.cu as one file, which is what link-time optimisation should match.
#include "host.cu"

#define bias callback_bias
#include "callback.cu"
