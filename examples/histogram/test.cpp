// These tests have a gap on purpose: none of them holds a NaN.

#include "histogram.h"

#include <algorithm>
#include <cstdio>

static bool a_ramp_fills_the_bins_evenly() {
  std::vector<float> ramp;
  for (int i = 0; i < 800; i++) ramp.push_back(i + 0.5f);
  Histogram result = histogram(ramp, 0, 800);
  return std::count(result.bins, result.bins + Histogram::bin_count, 100u) == Histogram::bin_count;
}

static bool outliers_are_counted_apart() {
  Histogram result = histogram({-2, -1, 0, 8, 9, 10}, 0, 8);
  return result.below == 2 && result.bins[0] == 1 && result.above == 3;
}

static bool show(const char *name, bool passed) {
  std::printf("%s: %s\n", passed ? "ok" : "FAILED", name);
  return passed;
}

int main() {
  bool passed = show("a ramp fills the bins evenly", a_ramp_fills_the_bins_evenly());
  passed &= show("outliers are counted apart", outliers_are_counted_apart());
  return passed ? 0 : 1;
}
