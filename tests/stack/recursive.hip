// Each call of descend() holds 100 bytes, and the kernel holds 40. On the GPU, work-item i makes
// 1 + i * depth / 47 calls, so only the last one reaches the full depth.
#include <hip/hip_runtime.h>
#include <cstdlib>
#include <thread>

__host__ __device__ __noinline__ int descend(int depth) {
  volatile char frame[100];
  frame[depth % 100] = 1;
  if (depth == 0) {
    return 0;
  }
  return descend(depth - 1) + frame[depth % 100];
}

__global__ void recurse(int *out, int depth) {
  volatile int own[10];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  own[i % 10] = descend(i * depth / 47);
  out[i] = own[i % 10];
}

__global__ void flat(int *out) {
  __shared__ int tile[32];
  tile[threadIdx.x] = out[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = tile[31 - threadIdx.x];
}

int main(int, char **argv) {
  int depth = std::atoi(argv[1]), *out, last = -1;
  if (hipDeviceSetLimit(hipLimitStackSize, 8192) != hipSuccess) return 2;
  if (hipMalloc(&out, 48 * sizeof *out) != hipSuccess) return 2;
  recurse<<<2, 24>>>(out, depth);
  flat<<<1, 32>>>(out);
  if (hipMemcpy(&last, out + 47, sizeof last, hipMemcpyDeviceToHost) != hipSuccess) return 2;
  std::thread(descend, 2 * depth).join();
  return last != depth || descend(depth) != depth;
}
