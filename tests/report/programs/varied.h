// Inline code that two translation units use in different ways.
#pragma once
#include <hip/hip_runtime.h>

#define IS_ODD(x) ((x) & 1)
#define BETWEEN(x, low, high) ((x) >= (low) && (x) < (high))
#define CLAMP(x, low, high) ((x) < (low) ? (low) : (x) > (high) ? (high) : (x))
#define ADD_IF_ODD(sum, x) \
  do {                     \
    if (IS_ODD(x)) {       \
      (sum) += (x);        \
    }                      \
  } while (0)
#define DEFINE_STEP(name, op) \
  __device__ inline int name(int a, int b) { return a > b ? a op b : b op a; }

DEFINE_STEP(step_add, +)
DEFINE_STEP(step_sub, -)

__host__ __device__ inline int collatz(int n) {
  int steps = 0;
  while (n != 1) {
    // A comment between statements.
    n = IS_ODD(n) ? 3 * n + 1 : n / 2;

    if (++steps > 20) break;
  }
  return steps;
}

__device__ inline int only_second_calls(int v) {
  if (v % 5 == 0) return 0;
  return v;
}

__device__ inline int nobody_calls(int v) {
  return v < 0 ? -v : v;
}

static __device__ int each_file_has_one(int v) {
  if (v > 40) {
    return 1;
  }
  return 2;
}

template <typename T, int N> struct Window {
  T items[N];
  int used;

  __host__ __device__ Window() : items{}, used(0) {}

  __host__ __device__ void push(T item) {
    if (used == N) return;
    items[used++] = item;
  }

  template <typename F> __host__ __device__ T fold(F f) const {
    T sum = 0;
    for (const T &item : items) sum = f(sum, item);
    if constexpr (N > 2) {
      sum /= 2;
    } else {
      sum *= 2;
    }
    return sum;
  }
};

void launch_second(int *out);
