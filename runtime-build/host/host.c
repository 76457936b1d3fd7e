/* Takes the counts out of a host module's counters. Whatever is left there has not been saved, so
 * LLVM's runtime can write the rest without counting anything twice. */
#include "collector.h"

static void take_counts(struct unit *unit, bool keep) {
  if (!unit || unit->unusable)
    return;
  struct sections *live = &unit->live, *kept = &unit->kept;
  bool found = false;
  if (unit->single_byte) {
    for (size_t i = 0; i < live->counters.size; i++) {
      if (live->counters.bytes[i] == UNREACHED_BYTE)
        continue;
      live->counters.bytes[i] = UNREACHED_BYTE;
      kept->counters.bytes[i] |= keep;
      found = true;
    }
  } else {
    uint64_t *counters = (uint64_t *)live->counters.bytes, *sums = (uint64_t *)kept->counters.bytes;
    for (size_t i = 0; i < live->counters.size / 8; i++) {
      if (!__atomic_load_n(&counters[i], __ATOMIC_RELAXED))
        continue;
      uint64_t count = __atomic_exchange_n(&counters[i], 0, __ATOMIC_RELAXED);
      sums[i] += keep ? count : 0;
      found = true;
    }
  }
  for (size_t i = 0; i < live->bitmap.size; i++) {
    if (!live->bitmap.bytes[i])
      continue;
    uint8_t bits = __atomic_exchange_n(&live->bitmap.bytes[i], 0, __ATOMIC_RELAXED);
    kept->bitmap.bytes[i] |= keep ? bits : 0;
    found = true;
  }
  unit->changed |= found && keep;
}

void drain_host(struct unit *unit) { take_counts(unit, true); }

void discard_host(struct unit *unit) { take_counts(unit, false); }
