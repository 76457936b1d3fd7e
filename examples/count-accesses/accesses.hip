// Counts each kernel's loads and stores in global memory, for kernels that run one at a time.
// accesses.json chooses the hooks and their arguments, for functions with "_kernel" in their names.
#include <hip/hip_runtime.h>

constexpr int kGlobalMemory = 1;

static __device__ unsigned long long loads, stores, finished;

// Coverage has each function store its wave size among these records.
extern "C" __device__ char __start___llvm_prf_data[], __stop___llvm_prf_data[];

extern "C" __device__ void accesses_pre_load(int addressSpace) {
  if (addressSpace == kGlobalMemory) atomicAdd(&loads, 1);
}

extern "C" __device__ void accesses_pre_store(char *address, int addressSpace) {
  bool isCoverage = address >= __start___llvm_prf_data && address < __stop___llvm_prf_data;
  if (addressSpace == kGlobalMemory && !isCoverage) atomicAdd(&stores, 1);
}

// The last work-item to finish prints the totals.
extern "C" __device__ void accesses_post_function(const char *kernel) {
  unsigned long long workItems =
      1ull * gridDim.x * gridDim.y * gridDim.z * blockDim.x * blockDim.y * blockDim.z;
  __threadfence();
  if (atomicAdd(&finished, 1) + 1 < workItems) return;
  finished = 0;
  printf("%s: %llu loads, %llu stores\n", kernel, atomicExch(&loads, 0), atomicExch(&stores, 0));
}
