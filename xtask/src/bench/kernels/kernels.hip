// Times each function as a kernel, and as a scalar loop on the host, and checks that they agree.
// Prints the name and the two best times, in seconds.
#include "check.h"

#include <chrono>
#include <cmath>

#define BOTH __host__ __device__

constexpr int BLOCK = 256, RUNS = 5;

template <class F> double best_time(F run) {
  double best = INFINITY;
  for (int i = 0; i < RUNS; i++) {
    auto start = std::chrono::steady_clock::now();
    run();
    best = fmin(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

BOTH unsigned mix(unsigned x) {
  x = (x ^ x >> 16) * 0x7feb352d;
  x = (x ^ x >> 15) * 0x846ca68b;
  return x ^ x >> 16;
}

// Each has the number of work-items, and the function of one, whose input is twice that many floats.
struct Saxpy {
  static constexpr int items = 1 << 22;
  BOTH static float item(const float *in, int i) { return 2.5f * in[i] + in[items + i]; }
};

struct Hash {
  static constexpr int items = 1 << 18;
  BOTH static float item(const float *, int i) {
    unsigned x = i;
    for (int round = 0; round < 64; round++) x = mix(x + round);
    return x >> 8;
  }
};

struct Mandelbrot {
  static constexpr int items = 1 << 18;
  BOTH static float item(const float *, int i) {
#pragma clang fp contract(off)
    float cx = i % 512 / 200.0f - 2, cy = i / 512 / 200.0f - 1.28f, x = 0, y = 0;
    int steps = 0;
    for (; steps < 200 && x * x + y * y < 4; steps++) {
      float next = x * x - y * y + cx;
      y = 2 * x * y + cy;
      x = next;
    }
    return steps;
  }
};

struct Stencil {
  static constexpr int items = 1 << 21, width = 2048;
  BOTH static float item(const float *in, int i) {
    float sum = 0;
    for (int row = 0; row < 3; row++)
      for (int column = 0; column < 3; column++) sum += in[i + row * width + column] * (row + column + 1);
    return sum;
  }
};

struct Gravity {
  static constexpr int items = 1 << 11;
  BOTH static float item(const float *in, int i) {
    double pull = 0;
    for (int other = 0; other < items; other++) {
      double dx = in[other] - in[i], dy = in[items + other] - in[items + i], square = dx * dx + dy * dy + 0.01;
      pull += 1 / (square * sqrt(square));
    }
    return pull;
  }
};

struct MathLibrary {
  static constexpr int items = 1 << 20;
  BOTH static float item(const float *in, int i) { return expf(-in[i]) * sinf(in[items + i] * 3) + logf(in[i] + 2); }
};

struct Search {
  static constexpr int items = 1 << 19;
  BOTH static float item(const float *in, int i) {
    unsigned node = 1;
    while (node < 4096) node = 2 * node + (in[node] < in[i]);
    return node;
  }
};

// The kernel has the usual tiles in shared memory, with barriers.
struct MatrixProduct {
  static constexpr int size = 256, items = size * size, tile = 16;
  BOTH static int row(int i) { return i / BLOCK / (size / tile) * tile + i % BLOCK / tile; }
  BOTH static int column(int i) { return i / BLOCK % (size / tile) * tile + i % tile; }

  static float item(const float *in, int i) {
    float sum = 0;
    for (int k = 0; k < size; k++) sum += in[row(i) * size + k] * in[items + k * size + column(i)];
    return sum;
  }

  __device__ static float item(const float *in, int i) {
    __shared__ float a[tile][tile], b[tile][tile];
    int x = threadIdx.x % tile, y = threadIdx.x / tile;
    float sum = 0;
    for (int start = 0; start < size; start += tile) {
      a[y][x] = in[row(i) * size + start + x];
      b[y][x] = in[items + (start + y) * size + column(i)];
      __syncthreads();
      for (int k = 0; k < tile; k++) sum += a[y][k] * b[k][x];
      __syncthreads();
    }
    return sum;
  }
};

template <class Job> __global__ void kernel(const float *in, float *out) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  out[i] = Job::item(in, i);
}

template <class Job> __attribute__((noinline)) void host_loop(const float *in, float *out) {
  for (int i = 0; i < Job::items; i++) out[i] = Job::item(in, i);
}

template <class Job> void measure(const char *name, const char *wanted) {
  if (!strstr(name, wanted)) return;
  std::vector<float> in(2 * Job::items), expected(Job::items);
  for (size_t i = 0; i < in.size(); i++) in[i] = mix(i) / 0x1p32f;
  float *device_in = to_device(in), *device_out = to_device(expected);
  double host = best_time([&] { host_loop<Job>(in.data(), expected.data()); });
  double emulated = best_time([&] {
    kernel<Job><<<Job::items / BLOCK, BLOCK>>>(device_in, device_out);
    HIP(hipDeviceSynchronize());
  });
  auto found = to_host(device_out, Job::items);
  for (int i = 0; i < Job::items; i++) CHECK(fabs(found[i] - expected[i]) <= 1e-4 * fabs(expected[i]));
  printf("%s\t%g\t%g\n", name, host, emulated);
}

// An argument picks the kernels whose names contain it.
int main(int argc, char **argv) {
  const char *wanted = argc > 1 ? argv[1] : "";
  measure<Saxpy>("SAXPY: streaming memory", wanted);
  measure<Stencil>("Stencil: 3×3 neighbours", wanted);
  measure<Hash>("Hash: integer arithmetic", wanted);
  measure<Mandelbrot>("Mandelbrot: divergent loop", wanted);
  measure<Gravity>("Gravity: f64 division and square root", wanted);
  measure<MathLibrary>("Math library: expf, sinf, logf", wanted);
  measure<Search>("Search: scattered loads", wanted);
  measure<MatrixProduct>("Matrix product: shared memory and barriers", wanted);
}
