#include <hip/hip_runtime.h>

static __device__ int marks[3];

static __global__ void mark() {
  if (threadIdx.x < 3) {
    marks[threadIdx.x] = 1;
  }
}

extern "C" int LAUNCH(int work_items) {
  mark<<<1, work_items>>>();
  return hipDeviceSynchronize();
}
