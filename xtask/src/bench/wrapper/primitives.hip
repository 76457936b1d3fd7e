// A file that is almost all rocPRIM templates. It is built, and never run.

#include <rocprim/device/device_radix_sort.hpp>
#include <rocprim/device/device_reduce.hpp>
#include <rocprim/device/device_scan.hpp>
#include <rocprim/device/device_select.hpp>

struct IsOdd {
  __device__ bool operator()(int value) const { return value % 2 != 0; }
};

bool run(void *scratch, size_t bytes, int *in, int *out, size_t *selected, size_t size) {
  return rocprim::radix_sort_keys(scratch, bytes, in, out, size) == hipSuccess &&
         rocprim::inclusive_scan(scratch, bytes, out, in, size) == hipSuccess &&
         rocprim::select(scratch, bytes, in, out, selected, size, IsOdd()) == hipSuccess &&
         rocprim::reduce(scratch, bytes, out, in, size) == hipSuccess;
}

int main() {}
