// a/util.hip and b/util.hip share their file name and the names of their static functions.
#include "lean.h"

int run_a(int *out), run_b(int *out);

__global__ void clear(int *out) {
  out[LANE] = 0;
}

int main() {
  int *out;
  if (hipMalloc(&out, 64 * sizeof *out)) return 2;
  clear<<<1, 64>>>(out);
  int sum = run_a(out) + run_b(out);
  return hipDeviceSynchronize() || sum != 3;
}
