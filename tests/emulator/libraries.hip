// AMD's parallel algorithms against the standard library's, on sizes of many workgroups.
#include "check.h"

#include <algorithm>
#include <numeric>
#include <random>

using Values = std::vector<unsigned>;

constexpr size_t count = 50'003;
constexpr unsigned bins = 64, limit = 1 << 20;

static const Values input = [] {
  std::mt19937 random(1);
  Values values(count);
  for (unsigned &value : values)
    value = random() % limit;
  return values;
}();

struct IsWanted {
  __host__ __device__ bool operator()(unsigned value) const {
    return value % 3 == 0; // predicate
  }
};

// Each library provides these. They write to `out`, and `filter` returns how many it kept.
static void sort(unsigned *in, unsigned *out);
static void scan(unsigned *in, unsigned *out);
static void sum(unsigned *in, unsigned *out);
static size_t filter(unsigned *in, unsigned *out);
static void count_bins(unsigned *in, unsigned *out);

// Calls an algorithm once to ask for the size of its scratch memory, and again to run.
#define TWICE(algorithm, ...) \
  do { \
    void *scratch = nullptr; \
    size_t size = 0; \
    HIP(algorithm(scratch, size, __VA_ARGS__)); \
    HIP(hipMalloc(&scratch, size)); \
    HIP(algorithm(scratch, size, __VA_ARGS__)); \
  } while (0)

#if defined(ROCPRIM)
#include <rocprim/device/device_histogram.hpp>
#include <rocprim/device/device_radix_sort.hpp>
#include <rocprim/device/device_reduce.hpp>
#include <rocprim/device/device_scan.hpp>
#include <rocprim/device/device_select.hpp>

void sort(unsigned *in, unsigned *out) { TWICE(rocprim::radix_sort_keys, in, out, count); }
void scan(unsigned *in, unsigned *out) { TWICE(rocprim::inclusive_scan, in, out, count); }
void sum(unsigned *in, unsigned *out) { TWICE(rocprim::reduce, in, out, count); }
size_t filter(unsigned *in, unsigned *out) {
  unsigned *kept = device_zeros<unsigned>(1);
  TWICE(rocprim::select, in, out, kept, count, IsWanted());
  return to_host(kept, 1)[0];
}
void count_bins(unsigned *in, unsigned *out) {
  TWICE(rocprim::histogram_even, in, count, out, bins + 1, 0u, limit);
}

#elif defined(HIPCUB)
#include <hipcub/device/device_histogram.hpp>
#include <hipcub/device/device_merge_sort.hpp>
#include <hipcub/device/device_reduce.hpp>
#include <hipcub/device/device_scan.hpp>
#include <hipcub/device/device_select.hpp>

void sort(unsigned *in, unsigned *out) {
  TWICE(hipcub::DeviceMergeSort::SortKeysCopy, in, out, count, rocprim::less<unsigned>());
}
void scan(unsigned *in, unsigned *out) { TWICE(hipcub::DeviceScan::InclusiveSum, in, out, count); }
void sum(unsigned *in, unsigned *out) { TWICE(hipcub::DeviceReduce::Sum, in, out, count); }
size_t filter(unsigned *in, unsigned *out) {
  unsigned *kept = device_zeros<unsigned>(1);
  TWICE(hipcub::DeviceSelect::If, in, out, kept, count, IsWanted());
  return to_host(kept, 1)[0];
}
void count_bins(unsigned *in, unsigned *out) {
  TWICE(hipcub::DeviceHistogram::HistogramEven, in, out, bins + 1, 0u, limit, int(count));
}

#elif defined(ROCTHRUST)
#include <thrust/adjacent_difference.h>
#include <thrust/binary_search.h>
#include <thrust/copy.h>
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>

using thrust::device;

void sort(unsigned *in, unsigned *out) {
  thrust::sort(device, out, thrust::copy_n(device, in, count, out));
}
void scan(unsigned *in, unsigned *out) { thrust::inclusive_scan(device, in, in + count, out); }
void sum(unsigned *in, unsigned *out) {
  thrust::fill_n(device, out, 1, thrust::reduce(device, in, in + count));
}
size_t filter(unsigned *in, unsigned *out) {
  return thrust::copy_if(device, in, in + count, out, IsWanted()) - out;
}
void count_bins(unsigned *in, unsigned *out) {
  unsigned *edges = device_zeros<unsigned>(bins), *below = device_zeros<unsigned>(bins);
  thrust::sequence(device, edges, edges + bins, limit / bins, limit / bins);
  thrust::sort(device, in, in + count);
  thrust::lower_bound(device, in, in + count, edges, edges + bins, below);
  thrust::adjacent_difference(device, below, below + bins, out);
}
#endif

static void check(void (*algorithm)(unsigned *, unsigned *), const Values &expected) {
  unsigned *out = device_zeros<unsigned>(expected.size());
  algorithm(to_device(input), out);
  CHECK(to_host(out, expected.size()) == expected);
}

static void sorting() {
  Values expected = input;
  std::sort(expected.begin(), expected.end());
  check(sort, expected);
}

static void scanning() {
  Values expected(count);
  std::partial_sum(input.begin(), input.end(), expected.begin());
  check(scan, expected);
}

static void reduction() { check(sum, {std::accumulate(input.begin(), input.end(), 0u)}); }

static void selection() {
  Values expected;
  std::copy_if(input.begin(), input.end(), back_inserter(expected), IsWanted());
  unsigned *out = device_zeros<unsigned>(count);
  size_t kept = filter(to_device(input), out);
  CHECK(to_host(out, kept) == expected);
}

static void histogram() {
  Values expected(bins);
  for (unsigned value : input)
    expected[value / (limit / bins)]++;
  check(count_bins, expected);
}

int main(int argc, char **argv) {
  return run_cases(argc, argv,
                   {CASE(sorting), CASE(scanning), CASE(reduction), CASE(selection), CASE(histogram)});
}
