// Built as a program, a library and a module. Each prints the GPU's name and what a kernel found.
#include <hip/hip_runtime.h>

#include <cstdio>

__device__ int answer = 42;

extern "C" __global__ void fetch(int *result) { *result = answer; }

extern "C" int report() {
  hipDeviceProp_t gpu;
  int *result;
  if (hipGetDeviceProperties(&gpu, 0) || hipHostMalloc(&result, sizeof(int)))
    return 1;
  fetch<<<1, 1>>>(result);
  if (hipGetLastError() || hipDeviceSynchronize())
    return 1;
  printf("%s %d\n", gpu.gcnArchName, *result);
  return 0;
}

int main() { return report(); }
