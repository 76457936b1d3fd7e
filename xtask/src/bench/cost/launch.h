// Runs a kernel once on fixed input, and prints a checksum of what it wrote.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>

#define CHECK(call) ((call) ? (std::fputs(#call "\n", stderr), std::exit(1)) : (void)0)

constexpr unsigned block = 256;

inline void launch(void (*kernel)(const unsigned *, unsigned *, unsigned)) {
  unsigned count = 128 * 128, *in, *out;
  CHECK(hipHostMalloc(&in, count * sizeof *in));
  CHECK(hipHostMalloc(&out, count * sizeof *out));
  for (unsigned i = 0, random = 1; i < count; i++) {
    random = random * 1664525 + 1013904223;
    in[i] = random >> 8;
    out[i] = 0;
  }
  kernel<<<count / block, block>>>(in, out, count);
  CHECK(hipDeviceSynchronize());
  unsigned checksum = 0;
  for (unsigned i = 0; i < count; i++)
    checksum = checksum * 31 + out[i];
  std::printf("%u\n", checksum);
}
