// Prints, for each kind of copy or fill, its name and the seconds that the C library and HIP take.
#include "check.h"

#include <algorithm>
#include <chrono>

constexpr size_t side = 8 << 10, size = side * side;

template <class Work> static double seconds(Work work) {
  auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

template <class Peer, class Ours> static void compare(const char *name, Peer peer, Ours ours) {
  double best_peer = 1e9, best_ours = 1e9;
  for (int round = 0; round < 9; round++) {
    best_peer = std::min(best_peer, seconds(peer));
    best_ours = std::min(best_ours, seconds([&] {
                           HIP(ours());
                           HIP(hipDeviceSynchronize());
                         }));
  }
  printf("%s\t%f\t%f\n", name, best_peer, best_ours);
}

int main() {
  std::vector<char> host(size, 1), other(size, 2);
  char *first = to_device(host), *second = to_device(host), *pinned;
  HIP(hipHostMalloc(&pinned, size));
  memset(pinned, 3, size);
  char *volatile target = other.data();
  auto copy = [&] { memcpy(target, host.data(), size); };
  auto fill = [&] { memset(target, 4, size); };
  auto compare_copy = [&](const char *name, char *to, char *from) {
    compare(name, copy, [&] { return hipMemcpy(to, from, size, hipMemcpyDefault); });
  };
  compare_copy("Host to device", first, host.data());
  compare_copy("Device to host", host.data(), first);
  compare_copy("Pinned host to device", first, pinned);
  compare_copy("Device to device", second, first);
  compare(
      "Allocate, copy from the host and free",
      [&] {
        char *volatile fresh = static_cast<char *>(malloc(size));
        memcpy(fresh, host.data(), size);
        free(fresh);
      },
      [&] { return hipFree(to_device(host)); });
  compare("`hipMemcpy2D`, on the device", copy, [&] {
    return hipMemcpy2D(second, side, first, side, side - 16, side, hipMemcpyDeviceToDevice);
  });
  compare("`hipMemset`", fill, [&] { return hipMemset(first, 5, size); });
  compare("`hipMemset2D`", fill, [&] { return hipMemset2D(first, side, 6, side - 16, side); });
}
