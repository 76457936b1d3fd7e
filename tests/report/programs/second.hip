#include "varied.h"

__global__ void second(int *out) {
  int v = threadIdx.x;
  out[v] += only_second_calls(v) + collatz(v + 2) + step_sub(v, 3) + each_file_has_one(2 * v);
}

void launch_second(int *out) { second<<<1, 40>>>(out); }
