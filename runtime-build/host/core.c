/* The parts that the linked and the preloaded collector share. */
#include "collector.h"

#include "device.c"
#include "host.c"
#include "image.c"
#include "lifecycle.c"
#include "output.c"
#include "profile.c"
#include "rocm.c"
#include "save.c"
#include "stack.c"
#include "state.c"
#include "wait.c"
