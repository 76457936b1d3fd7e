#include <hip/hip_runtime.h>

__device__ int gcd(int a, int b) {
  return b == 0 ? a : gcd(b, a % b);
}

__global__ void count_coprimes(int n, int *coprimes) {
  if (gcd(n, threadIdx.x + 1) == 1) {
    atomicAdd(coprimes, 1);
  }
}

// Euler's totient of a number up to 1024, or 0 if HIP fails.
int totient(int n) {
  int *coprimes, result = 0;
  if (hipMalloc(&coprimes, sizeof result) == hipSuccess) {
    (void)hipMemcpy(coprimes, &result, sizeof result, hipMemcpyHostToDevice);
    count_coprimes<<<1, n>>>(n, coprimes);
    (void)hipMemcpy(&result, coprimes, sizeof result, hipMemcpyDeviceToHost);
    (void)hipFree(coprimes);
  }
  return result;
}
