// Kernels for which clang 23 registers counters that the device code does not have.
#include "tally.h"

#include <vendor.h>

__attribute__((no_profile_instrument_function)) __global__ void opted_out() {}

int main() {
  vendor_kernel<<<1, 1>>>();
  opted_out<<<1, 1>>>();
  tally<<<1, 64>>>();
  hipModule_t module;
  hipFunction_t kernel;
  static char image[1 << 20];
  REQUIRE(std::fread(image, 1, sizeof image, std::fopen("module.co", "rb")));
  CHECK(hipModuleLoadData(&module, image));
  CHECK(hipModuleGetFunction(&kernel, module, "tally"));
  CHECK(hipModuleLaunchKernel(kernel, 1, 1, 1, 64, 1, 1, 0, nullptr, nullptr, nullptr));
  CHECK(hipDeviceSynchronize());
  CHECK(hipModuleUnload(module));
}
