/* A device runtime that behaves as LLVM 23's does with sampling off: the first active lane adds for
 * its wave, and adds again to a second counter if the wave is full. With -DONE_PER_WAVE it leaves
 * the second out, which makes it a count of the updates that waves make. */
#include <gpuintrin.h>

#define RUNTIME __attribute__((used, retain, visibility("hidden")))

RUNTIME int __llvm_profile_runtime;
RUNTIME uint64_t __llvm_profile_raw_version = 11;

static void add(uint64_t *counter, uint64_t amount) {
  __scoped_atomic_fetch_add(counter, amount, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}

/* Always inlined, which is the best case for it. */
RUNTIME __attribute__((always_inline)) void
__llvm_profile_instrument_gpu(uint64_t *counter, uint64_t *uniform, uint64_t step) {
  uint64_t active = __gpu_lane_mask();
  if (!__gpu_is_first_in_lane(active))
    return;
  uint32_t lanes = __builtin_popcountll(active);
  add(counter, step * lanes);
#ifndef ONE_PER_WAVE
  if (uniform && lanes == __gpu_num_lanes())
    add(uniform, step * lanes);
#endif
}
