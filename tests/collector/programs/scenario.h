// `app NAME` runs the scenario of that name.
#pragma once
#include <unistd.h>

#include <map>
#include <string>
#include <thread>

#include "hipcov.h"
#include "tally.h"

std::map<std::string, void (*)()> &scenarios();
void host_work(int times);

#define SCENARIO(name)                                                                             \
  static void name();                                                                              \
  static bool name##_added = scenarios()[#name] = name;                                            \
  static void name()

// One block of 64: @every runs 64 times and @first-eight 8 times.
static inline void launch(hipStream_t stream = nullptr) { tally<<<1, 64, 0, stream>>>(); }

static inline hipStream_t free_stream() {
  hipStream_t stream;
  CHECK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  return stream;
}

// Returns once one work-item is spinning on a stream that nothing else waits for.
static inline int *start_gated() {
  int *gate;
  CHECK(hipHostMalloc(&gate, 3 * sizeof *gate, hipHostMallocPortable));
  gate[0] = gate[1] = 0;
  gated<<<1, 1, 0, free_stream()>>>(gate);
  while (!__atomic_load_n(gate + 1, __ATOMIC_SEQ_CST))
    usleep(1000);
  return gate;
}

static inline void open_soon(int *gate) {
  std::thread([gate] {
    usleep(300000);
    __atomic_store_n(gate, 1, __ATOMIC_SEQ_CST);
  }).detach();
}
