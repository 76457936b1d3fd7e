// hipcov-clang++ -O2 vectors.hip --offload-arch=gfx1101 -o vectors
// hipcov run --emulate -- ./vectors
#include <hip/hip_runtime.h>

__global__ void fill_kernel(float *out, int n, float value) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = value;
}

__global__ void add_kernel(float *out, const float *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] += in[i];
}

int main() {
  constexpr int n = 100;
  float *data, last = 0;
  if (hipMalloc(&data, 2 * n * sizeof *data) != hipSuccess) return 2;
  fill_kernel<<<4, 64>>>(data, 2 * n, 1.5f);
  add_kernel<<<2, 64>>>(data, data + n, n);
  if (hipMemcpy(&last, data + n - 1, sizeof last, hipMemcpyDeviceToHost) != hipSuccess) return 2;
  return last != 3.0f;
}
