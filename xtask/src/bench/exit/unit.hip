// One translation unit, with 64 device functions. Its copies link together
// because nothing in it is exported.
#include <hip/hip_runtime.h>

void add_launcher(void (*launcher)());

namespace {

template <int depth> __device__ int step(int value) {
  if constexpr (depth > 1)
    value = step<depth - 1>(value);
  return value % 3 ? value + depth : value;
}

__global__ void kernel() { volatile int result = step<64>(threadIdx.x); }

__attribute__((constructor)) void announce() {
  add_launcher([] { kernel<<<1, 1>>>(); });
}

} // namespace
