// A program with no device code. It runs the module, or else the library, that CODE names.
#include <dlfcn.h>
#include <hip/hip_runtime_api.h>

#include <cstdio>
#include <cstdlib>

#ifdef MODULES
static int run(const char *path) {
  hipModule_t module;
  hipFunction_t fetch;
  int *result;
  void *arguments[] = {&result};
  if (hipModuleLoad(&module, path) || hipModuleGetFunction(&fetch, module, "fetch") ||
      hipHostMalloc(&result, sizeof(int)) ||
      hipModuleLaunchKernel(fetch, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr) ||
      hipDeviceSynchronize())
    return 1;
  printf("%d\n", *result);
  return hipModuleUnload(module);
}
#else
// HIP itself is loaded and unloaded with the library.
static int run(const char *path) {
  for (int round = 0; round < 2; round++) {
    void *library = dlopen(path, RTLD_NOW);
    if (!library || reinterpret_cast<int (*)()>(dlsym(library, "report"))())
      return 1;
    dlclose(library);
  }
  return 0;
}
#endif

int main() { return run(getenv("CODE")); }
