#include "varied.h"

#include <cstdio>
#include <stdexcept>

__device__ int classify(int v) {
  switch (v % 7) {
  case 0:
    v += 3;
    [[fallthrough]];
  case 1:
  case 2:
    return v;
  case 3: {
    if (v > 30) break;
    return -v;
  }
  case 9:
    return 99;
  default:
    v *= 2;
  }
  return v + 1;
}

__device__ int decide(int v) {
  int result = 0;
  if ((v > 10 && v < 50) || v == 3) result += 1;
  if (IS_ODD(v) && (v % 3 == 0 || v > 1000) && v != 9) result += 2;
  if (BETWEEN(v, 4, 8) || v < 0) result += 4;
  if ((v < 5 || v > 60) && (v % 2 == 0 || v % 3 == 0)) result += 8;
  if (v >= 0) {
    result += 16;
  } else if (v < -5) {
    result += 32;
  }
  if (sizeof(int) == 4 && v > 20) result += 64;
  return result;
}

__device__ int loops(int v) {
  int sum = 0;
  for (int i = 0; i < v % 5; ++i) {
    if (i == 2) continue;
    ADD_IF_ODD(sum, i);
  }
  do {
    v /= 3;
    if (v == 7) goto done;
  } while (v > 0);
#if 0
  sum = never_compiled();
#elif defined(__HIP_DEVICE_COMPILE__)
  sum += 1;
#else
  sum += 2;
#endif
  /* A comment
     of two lines. */
done:
  return CLAMP(sum, 1, 3);
}

template <typename T, int N> __global__ void windows(int *out) {
  Window<T, N> window;
  for (int i = 0; i < threadIdx.x % 4; ++i) window.push(T(i));
  auto larger = [](T a, T b) {
    return a > b ? a : b;
  };
  auto unused = [](T a) {
    return a + 1;
  };
  if (threadIdx.x > 1000) out[0] = unused(T(1));
  out[threadIdx.x] += int(window.fold(larger));
}

template <typename F> __global__ void for_each(F f) { f(threadIdx.x); }

__global__ void everything(int *out) {
  int v = threadIdx.x;
  out[v] = classify(v) + decide(v) + loops(v) + collatz(v + 1) + step_add(v, 9) + each_file_has_one(v);
}

static int checked(int v) {
  try {
    if (v > 2) throw std::range_error("large");
    return v;
  } catch (const std::range_error &) {
    return -1;
  } catch (...) {
    return -2;
  }
}

int main(int argc, char **) {
  int *out;
  if (hipMalloc(&out, 64 * sizeof(int)) != hipSuccess) return 2;
  everything<<<1, 64>>>(out);
  windows<int, 2><<<1, 64>>>(out);
  windows<float, 3><<<2, 32>>>(out);
  if (argc > 5) windows<double, 4><<<1, 1>>>(out);
  for_each<<<1, 48>>>([=] __device__(int i) {
    if (i < 8 || i == 47) out[i] = 0;
  });
  launch_second(out);
  if (hipDeviceSynchronize() != hipSuccess) return 2;

  Window<long, 2> window;
  for (int i = 0; i < 5; ++i) window.push(checked(i) + collatz(i + 1));
  std::printf("%ld\n", window.fold([](long a, long b) { return a && b ? a + b : b; }));
}
