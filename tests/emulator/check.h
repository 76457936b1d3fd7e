// What the emulator's test programs share. Each is a list of named cases that check themselves.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <vector>

#define CHECK(condition) \
  ((condition) ? void() \
               : (fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition), _Exit(1)))

#define HIP(call) check_status((call), #call, __FILE__, __LINE__)

inline void check_status(hipError_t status, const char *call, const char *file, int line) {
  if (status != hipSuccess) {
    fprintf(stderr, "%s:%d: %s: %s\n", file, line, call, hipGetErrorName(status));
    _Exit(1);
  }
}

template <class T> T *to_device(const std::vector<T> &values) {
  T *device;
  HIP(hipMalloc(&device, values.size() * sizeof(T)));
  HIP(hipMemcpy(device, values.data(), values.size() * sizeof(T), hipMemcpyHostToDevice));
  return device;
}

template <class T> T *device_zeros(size_t count) { return to_device(std::vector<T>(count)); }

template <class T> std::vector<T> to_host(const T *device, size_t count) {
  std::vector<T> values(count);
  HIP(hipMemcpy(values.data(), device, count * sizeof(T), hipMemcpyDeviceToHost));
  return values;
}

struct Case {
  const char *name;
  void (*run)();
};

#define CASE(function) Case{#function, function}

// Runs the cases named on the command line, and prints "passed NAME" after each.
inline int run_cases(int argc, char **argv, std::initializer_list<Case> cases) {
  for (int i = 1; i < argc; i++)
    for (const Case &one : cases)
      if (strcmp(one.name, argv[i]) == 0) {
        one.run();
        HIP(hipDeviceSynchronize());
        printf("passed %s\n", one.name);
        fflush(stdout);
      }
  return 0;
}
