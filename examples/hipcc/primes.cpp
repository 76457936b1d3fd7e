// Counts the primes below 100 by trial division. hipcc compiles a .cpp file as HIP.

#include <hip/hip_runtime.h>

#include <cstdio>

__device__ bool is_prime(int n) {
  for (int divisor = 2; divisor * divisor <= n; divisor++) {
    if (n % divisor == 0) {
      return false;
    }
  }
  return n >= 2;
}

__global__ void count_primes(int *found) {
  if (is_prime(threadIdx.x)) {
    atomicAdd(found, 1);
  }
}

int main() {
  int *found;
  if (hipHostMalloc(&found, sizeof *found) != hipSuccess) return 2;
  *found = 0;
  count_primes<<<1, 100>>>(found);
  if (hipDeviceSynchronize() != hipSuccess) return 2;
  std::printf("%d primes\n", *found);
  return *found == 25 ? 0 : 1;
}
