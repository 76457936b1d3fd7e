#include "../lean.h"

static __host__ __device__ int pick(int v) {
  if (v < 5) {
    return 1;
  }
  return 2;
}

static __global__ void kernel(int *out) {
  out[LANE] = pick(LANE);
}

int run_a(int *out) {
  kernel<<<1, 40>>>(out);
  return pick(0);
}
