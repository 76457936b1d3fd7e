// Each letter of the argument launches a kernel, or ends the program in some way.
#include <hip/hip_runtime.h>
#include <csignal>

__host__ __device__ int twice(int v) {
  return 2 * v;
}

__global__ void left(int *out) {
  auto negate = [](int v) {
    return -v;
  };
  out[threadIdx.x] = threadIdx.x < 8 ? negate(threadIdx.x) : 1;
}

__global__ void right(int *out) {
  out[threadIdx.x] = twice(1);
}

template <int N> __global__ void sized(int *out) {
  if (N == 1) {
    out[0] = 1;
  } else {
    out[0] = 2;
  }
}

__global__ void wide(int *out) {
#if defined(__gfx90a__)
  out[0] = 64;
#else
  out[0] = 32;
#endif
}

int main(int, char **argv) {
  int *out;
  if (hipMalloc(&out, 64 * sizeof(int)) != hipSuccess) return 2;
  for (const char *step = argv[1]; *step; ++step) {
    if (*step == 'l') left<<<2, 32>>>(out);
    if (*step == 'r') right<<<1, 16>>>(out);
    if (*step == '1') sized<1><<<1, 3>>>(out);
    if (*step == '2') sized<2><<<1, 5>>>(out);
    if (*step == 'w') wide<<<1, 7>>>(out);
    if (hipDeviceSynchronize() != hipSuccess) return 2;
    if (*step == 'k') raise(SIGKILL);
    if (*step == 'f') return 7;
  }
  return twice(0);
}
