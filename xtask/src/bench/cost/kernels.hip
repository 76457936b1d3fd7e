// Five kinds of kernel. Each works on `count` words, in blocks of 256.
#include "launch.h"

extern "C" __global__ void streaming(const unsigned *in, unsigned *out, unsigned count) {
  unsigned i = blockIdx.x * block + threadIdx.x;
  if (i < count) {
    out[i] = 3 * in[i] + 1;
  }
}

extern "C" __global__ void reduction(const unsigned *in, unsigned *out, unsigned count) {
  __shared__ unsigned sums[block];
  unsigned sum = 0;
  for (unsigned i = blockIdx.x * block + threadIdx.x; i < count; i += 8 * block) {
    sum += in[i];
  }
  sums[threadIdx.x] = sum;
  for (unsigned half = block / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) {
      sums[threadIdx.x] += sums[threadIdx.x + half];
    }
  }
  if (threadIdx.x == 0) {
    out[blockIdx.x] = sums[0];
  }
}

static __device__ unsigned at(const unsigned *in, int x, int y, int side) {
  if (x < 0 || y < 0 || x >= side || y >= side) {
    return 0;
  }
  return in[y * side + x];
}

extern "C" __global__ void stencil(const unsigned *in, unsigned *out, unsigned count) {
  int side = count / 128, i = blockIdx.x * block + threadIdx.x;
  unsigned sum = 0;
  for (int dy = -1; dy <= 1; dy++) {
    for (int dx = -1; dx <= 1; dx++) {
      sum += at(in, i % side + dx, i / side + dy, side);
    }
  }
  out[i] = sum / 9;
}

extern "C" __global__ void divergent(const unsigned *in, unsigned *out, unsigned) {
  unsigned i = blockIdx.x * block + threadIdx.x, steps = 0;
  for (unsigned value = in[i] % 1000 + 1; value != 1; steps++) {
    if (value % 2 == 0) {
      value /= 2;
    } else {
      value = 3 * value + 1;
    }
  }
  out[i] = steps;
}

extern "C" __global__ void sort(const unsigned *in, unsigned *out, unsigned) {
  __shared__ unsigned keys[block];
  unsigned self = threadIdx.x;
  keys[self] = in[blockIdx.x * block + self];
  for (unsigned size = 2; size <= block; size *= 2) {
    for (unsigned stride = size / 2; stride > 0; stride /= 2) {
      __syncthreads();
      unsigned other = self ^ stride;
      if (other > self && (keys[self] > keys[other]) == ((self & size) == 0)) {
        unsigned key = keys[self];
        keys[self] = keys[other];
        keys[other] = key;
      }
    }
  }
  __syncthreads();
  out[blockIdx.x * block + self] = keys[self];
}

int main() {
  for (auto kernel : {streaming, reduction, stencil, divergent, sort})
    launch(kernel);
}
