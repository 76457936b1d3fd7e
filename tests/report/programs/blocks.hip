#include <hip/hip_runtime.h>

#include <cstdio>
#include <rocprim/block/block_radix_sort.hpp>
#include <rocprim/block/block_scan.hpp>

constexpr unsigned size = 64;

__global__ __launch_bounds__(size) void sort_and_scan(unsigned *values) {
  unsigned keys[2] = {threadIdx.x * 37 % 128, (threadIdx.x + size) * 37 % 128};
  rocprim::block_radix_sort<unsigned, size, 2>().sort(keys, 0, 7);
  rocprim::block_scan<unsigned, size>().inclusive_scan(keys[0] + keys[1], values[threadIdx.x]);
}

int main() {
  unsigned *device, host[size];
  if (hipMalloc(&device, sizeof host) != hipSuccess) return 2;
  sort_and_scan<<<1, size>>>(device);
  if (hipMemcpy(host, device, sizeof host, hipMemcpyDeviceToHost) != hipSuccess) return 2;
  std::printf("%u %u\n", host[0], host[size - 1]);
}
