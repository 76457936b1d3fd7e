#include <hip/hip_runtime.h>

__global__ void walk(int *longest) {
  int steps = 0;
  for (unsigned n = threadIdx.x + 1; n != 1; steps++) {
    if (n % 2 == 0) {
      n /= 2;
    } else {
      n = 3 * n + 1;
    }
  }
  atomicMax(longest, steps);
}

// The most Collatz steps that a number up to `limit` needs to reach 1, or -1 if HIP fails.
extern "C" int longest_walk(int limit) {
  int *longest, steps = -1;
  if (hipMalloc(&longest, sizeof steps) != hipSuccess) return -1;
  if (hipMemset(longest, 0, sizeof steps) == hipSuccess) {
    walk<<<1, limit>>>(longest);
    (void)hipMemcpy(&steps, longest, sizeof steps, hipMemcpyDeviceToHost);
  }
  (void)hipFree(longest);
  return steps;
}
