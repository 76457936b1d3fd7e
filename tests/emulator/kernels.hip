// Kernels that need the host's help, and kernels that go wrong.
// The tests find a faulting line by the comment at its end.
#include "check.h"

#include <hsa/hsa_ext_amd.h>
#include <unistd.h>

#include <cassert>

__global__ void print() {
  if (threadIdx.x == 70)
    printf("item %d of %s has %.2f\n", int(threadIdx.x), "the grid", 1.5);
}

static void device_printf() { print<<<1, 128>>>(); }

__global__ void allocate(int **lists) {
  int *list = static_cast<int *>(malloc((threadIdx.x + 1) * sizeof(int)));
  for (unsigned i = 0; i <= threadIdx.x; i++)
    list[i] = i;
  lists[threadIdx.x] = list;
}

__global__ void sum_and_free(int **lists, int *sums) {
  for (unsigned i = 0; i <= threadIdx.x; i++)
    sums[threadIdx.x] += lists[threadIdx.x][i];
  free(lists[threadIdx.x]);
}

// Too large for the heap that HIP starts with, so the host must provide it.
__global__ void allocate_large(int *result) {
  const int count = 4 << 20;
  volatile int *values = new int[count];
  values[count - 1] = 42;
  *result = values[count - 1];
  delete[] values;
}

static void device_malloc() {
  int **lists = device_zeros<int *>(96), *sums = device_zeros<int>(96);
  allocate<<<1, 96>>>(lists);
  sum_and_free<<<1, 96>>>(lists, sums);
  std::vector<int> result = to_host(sums, 96);
  for (int i = 0; i < 96; i++)
    CHECK(result[i] == i * (i + 1) / 2);
  allocate_large<<<1, 1>>>(sums);
  CHECK(to_host(sums, 1)[0] == 42);
}

__device__ __noinline__ int triangle(int n) {
  volatile int frame[8] = {n};
  return n == 0 ? 0 : triangle(n - 1) + frame[0];
}

__global__ void recurse(int *result, int depth) { *result = triangle(depth); }

static void deep_recursion() {
  int *result = device_zeros<int>(1);
  recurse<<<1, 1>>>(result, 100);
  CHECK(to_host(result, 1)[0] == 5050);
}

static void larger_stack() {
  HIP(hipDeviceSetLimit(hipLimitStackSize, 16 << 10));
  deep_recursion();
}

__device__ bool is_culprit() { return blockIdx.x == 2 && threadIdx.x == 37; }

__global__ void store(int *address) {
  if (is_culprit())
    *address = 1; // store
}

__global__ void load(const int *address, int *result) {
  if (is_culprit())
    *result = address[threadIdx.x]; // load
}

__global__ void trap() {
  if (is_culprit())
    __builtin_trap(); // trap
}

__global__ void insist() { assert(!is_culprit()); }

// The first wave waits at the barrier for the others, which wait for it to pass the barrier.
__global__ void deadlock() {
  __shared__ volatile int passed;
  passed = 0;
  __syncthreads();
  if (threadIdx.x >= warpSize)
    while (!passed)
      ;
  __syncthreads(); // barrier
  passed = 1;
}

static void past_the_end() { store<<<4, 64>>>(device_zeros<int>(100) + 100); }

// With larger buffers made before and after, which the store would hit if they were neighbours.
static void far_past_the_end() {
  int *before, *after, *small;
  HIP(hipMalloc(&before, 256 << 20));
  HIP(hipMalloc(&small, 64 << 20));
  HIP(hipMalloc(&after, 256 << 20));
  store<<<4, 64>>>(small + (40 << 20));
}

static void null_read() { load<<<4, 64>>>(nullptr, device_zeros<int>(1)); }

static void store_after_free(int *address) {
  HIP(hipFree(address));
  store<<<4, 64>>>(address);
}

// The first launch loads the code, which could otherwise be put where the freed memory was.
static int *warmed_up(int *address) {
  store<<<4, 64>>>(address);
  return address;
}

static void freed() { store_after_free(warmed_up(device_zeros<int>(1))); }

static void freed_managed() {
  int *address;
  HIP(hipMallocManaged(&address, sizeof(int)));
  store_after_free(warmed_up(address));
}

static int host_variable;

// A handler that accepts the fault keeps the process alive, as in ROCr.
static void handled() {
  static bool faulted;
  auto handler = [](const hsa_amd_event_t *event, void *) {
    CHECK(event->event_type == HSA_AMD_GPU_MEMORY_FAULT_EVENT);
    CHECK(event->memory_fault.virtual_address == reinterpret_cast<uint64_t>(&host_variable));
    __atomic_store_n(&faulted, true, __ATOMIC_RELEASE);
    return HSA_STATUS_SUCCESS;
  };
  HIP(hipFree(nullptr));
  CHECK(hsa_amd_register_system_event_handler(handler, nullptr) == HSA_STATUS_SUCCESS);
  store<<<4, 64>>>(&host_variable);
  while (!__atomic_load_n(&faulted, __ATOMIC_ACQUIRE))
    usleep(1000);
  usleep(50'000);
  CHECK(host_variable == 0);
  _exit(7);
}

static void trapped() { trap<<<4, 64>>>(); }

static void failed_assert() { insist<<<4, 64>>>(); }

static void unreachable_barrier() { deadlock<<<1, 128>>>(); }

int main(int argc, char **argv) {
  return run_cases(argc, argv,
                   {CASE(device_printf), CASE(device_malloc), CASE(deep_recursion),
                    CASE(larger_stack), CASE(past_the_end), CASE(far_past_the_end),
                    CASE(null_read), CASE(freed), CASE(freed_managed), CASE(handled),
                    CASE(trapped), CASE(failed_assert), CASE(unreachable_barrier)});
}
