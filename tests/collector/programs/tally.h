// The kernels and host function that the tests count. "@name" marks a line that a test looks up.
#pragma once
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>

#define REQUIRE(condition)                                                                         \
  ((condition) ? (void)0 : (std::fprintf(stderr, "failed: %s\n", #condition), std::_Exit(99)))
#define CHECK(call) REQUIRE((call) == hipSuccess)

#ifndef KERNEL
#define KERNEL static __global__ __attribute__((unused))
#endif

KERNEL void tally() {
  volatile int value = 0; // @every
  if (threadIdx.x < 8) {
    value = 1; // @first-eight
  }
}

// Stays pending until the host sets gate[0]. Sets gate[1] once it runs.
KERNEL void gated(int *gate) {
  __atomic_store_n(gate + 1, 1, __ATOMIC_SEQ_CST); // @before-gate
  while (!__atomic_load_n(gate, __ATOMIC_SEQ_CST)) {
    __builtin_amdgcn_s_sleep(100);
  }
  gate[2] = 1; // @after-gate
}
