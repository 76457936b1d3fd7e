#include "histogram.h"

#include <hip/hip_runtime.h>

#include <stdexcept>

__device__ int bin_of(float sample, float low, float high) {
  int bin = static_cast<int>((sample - low) / (high - low) * Histogram::bin_count);
  return min(bin, Histogram::bin_count - 1);
}

// Each block counts in shared memory first, to keep global atomics rare.
__global__ void count(const float *samples, int size, float low, float high, Histogram *result) {
  __shared__ unsigned bins[Histogram::bin_count];
  if (threadIdx.x < Histogram::bin_count) {
    bins[threadIdx.x] = 0;
  }
  __syncthreads();

  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < size; i += gridDim.x * blockDim.x) {
    float sample = samples[i];
    if (isnan(sample)) {
      atomicAdd(&result->nans, 1);
      continue;
    }
    if (sample < low) {
      atomicAdd(&result->below, 1);
    } else if (sample >= high) {
      atomicAdd(&result->above, 1);
    } else {
      atomicAdd(&bins[bin_of(sample, low, high)], 1);
    }
  }
  __syncthreads();

  if (threadIdx.x < Histogram::bin_count) {
    atomicAdd(&result->bins[threadIdx.x], bins[threadIdx.x]);
  }
}

static void check(hipError_t status) {
  if (status != hipSuccess) throw std::runtime_error(hipGetErrorString(status));
}

Histogram histogram(const std::vector<float> &samples, float low, float high) {
  size_t bytes = samples.size() * sizeof(float);
  float *device_samples;
  Histogram *device_result, result;
  check(hipMalloc(&device_samples, bytes));
  check(hipMalloc(&device_result, sizeof result));
  check(hipMemcpy(device_samples, samples.data(), bytes, hipMemcpyHostToDevice));
  check(hipMemset(device_result, 0, sizeof result));

  count<<<4, 64>>>(device_samples, samples.size(), low, high, device_result);
  check(hipGetLastError());

  check(hipMemcpy(&result, device_result, sizeof result, hipMemcpyDeviceToHost));
  check(hipFree(device_samples));
  check(hipFree(device_result));
  return result;
}
