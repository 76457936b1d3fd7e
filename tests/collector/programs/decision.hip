// Built without HIP's headers, which is ten times quicker.
#pragma clang force_cuda_host_device begin
#include "decision.h"
#pragma clang force_cuda_host_device end

extern "C" __attribute__((global)) void tally() {
  volatile int value;
  decide(__builtin_amdgcn_workitem_id_x(), &value);
}
