#pragma once

#include <vector>

struct Histogram {
  static constexpr int bin_count = 8;

  unsigned bins[bin_count];
  unsigned below;  // samples under the range
  unsigned above;  // samples at or over its end
  unsigned nans;
};

// Sorts samples into equal bins over [low, high) on the GPU. Throws if HIP fails.
Histogram histogram(const std::vector<float> &samples, float low, float high);
