#include "../lean.h"

static __host__ __device__ int pick(int v) {
  if (v < 20) {
    return 1;
  }
  return 2;
}

static __global__ void kernel(int *out) {
  out[LANE] = pick(LANE);
}

int run_b(int *out) {
  kernel<<<2, 32>>>(out);
  return pick(99);
}
