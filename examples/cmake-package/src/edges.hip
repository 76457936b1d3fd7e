#include "edges.h"

#include <hip/hip_runtime.h>

__device__ int total;

__global__ void find_edges(const int *signal, int size) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i == 0 || i >= size) {
    return;
  }
  if (signal[i - 1] == 0 && signal[i] != 0) {
    atomicAdd(&total, 1);
  }
}

int rising_edges(const int *signal, int size) {
  int *copy = nullptr, edges = 0;
  bool ok = hipMalloc(&copy, size * sizeof *copy) == hipSuccess &&
            hipMemcpy(copy, signal, size * sizeof *copy, hipMemcpyHostToDevice) == hipSuccess &&
            hipMemcpyToSymbol(HIP_SYMBOL(total), &edges, sizeof edges) == hipSuccess;
  if (ok) {
    find_edges<<<(size + 63) / 64, 64>>>(copy, size);
    ok = hipMemcpyFromSymbol(&edges, HIP_SYMBOL(total), sizeof edges) == hipSuccess;
  }
  return hipFree(copy) == hipSuccess && ok ? edges : -1;
}
