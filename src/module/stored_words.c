#include "module/generation.h"
