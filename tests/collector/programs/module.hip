#define KERNEL extern "C" __global__
#include "tally.h"
