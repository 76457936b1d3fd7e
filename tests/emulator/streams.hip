// Ordering: streams, events, graphs, host callbacks, cooperative launches and the process's end.
#include "check.h"

#include <hip/hip_cooperative_groups.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <thread>

// Steps do not commute, so the result shows their order.
__global__ void append(int *number, int digit) { *number = *number * 10 + digit; }

__global__ void await(int *flag) {
  while (!__hip_atomic_load(flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM))
    __builtin_amdgcn_s_sleep(8);
}

static hipStream_t new_stream() {
  hipStream_t stream;
  HIP(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  return stream;
}

static hipEvent_t record(hipStream_t stream) {
  hipEvent_t event;
  HIP(hipEventCreate(&event));
  HIP(hipEventRecord(event, stream));
  return event;
}

static int *new_number() {
  int *number;
  HIP(hipHostMalloc(&number, sizeof(int), hipHostMallocCoherent));
  *number = 0;
  return number;
}

static void release_after(int milliseconds, int *flag) {
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
}

static void events() {
  hipStream_t first = new_stream(), second = new_stream();
  int *flag = new_number(), *number = new_number(), *copy = device_zeros<int>(1);
  append<<<1, 1, 0, first>>>(number, 1);
  hipEvent_t start = record(first);
  HIP(hipEventSynchronize(start));
  await<<<1, 1, 0, first>>>(flag);
  append<<<1, 1, 0, first>>>(number, 2);
  hipEvent_t end = record(first);
  HIP(hipStreamWaitEvent(second, end, 0));
  append<<<1, 1, 0, second>>>(number, 3);
  HIP(hipMemcpyAsync(copy, number, sizeof(int), hipMemcpyHostToDevice, second));
  CHECK(hipEventQuery(end) == hipErrorNotReady);
  release_after(30, flag);
  HIP(hipStreamSynchronize(second));
  CHECK(to_host(copy, 1)[0] == 123);
  float milliseconds;
  HIP(hipEventElapsedTime(&milliseconds, start, end));
  CHECK(milliseconds >= 30 && milliseconds < 600'000);
}

static void concurrent_kernels() {
  int *flag = new_number();
  hipStream_t first = new_stream(), second = new_stream();
  await<<<1, 1, 0, first>>>(flag);
  append<<<1, 1, 0, second>>>(flag, 1);
  HIP(hipStreamSynchronize(first));
}

static void callbacks() {
  hipStream_t stream = new_stream();
  int *number = new_number();
  auto append_two = [](void *data) { *static_cast<int *>(data) = *static_cast<int *>(data) * 10 + 2; };
  append<<<1, 1, 0, stream>>>(number, 1);
  HIP(hipLaunchHostFunc(stream, append_two, number));
  append<<<1, 1, 0, stream>>>(number, 3);
  HIP(hipStreamSynchronize(stream));
  CHECK(*number == 123);
}

static void stream_values() {
  hipStream_t first = new_stream(), second = new_stream();
  int *number = new_number();
  void *signal;
  HIP(hipExtMallocWithFlags(&signal, 8, hipMallocSignalMemory));
  *static_cast<int64_t *>(signal) = 0;
  HIP(hipStreamWaitValue64(first, signal, 5, hipStreamWaitValueEq));
  append<<<1, 1, 0, first>>>(number, 2);
  append<<<1, 1, 0, second>>>(number, 1);
  HIP(hipStreamWriteValue64(second, signal, 5, 0));
  HIP(hipStreamSynchronize(first));
  CHECK(*number == 12);
}

static void graphs() {
  hipStream_t stream = new_stream();
  int *number = device_zeros<int>(1), *result = new_number();
  hipGraph_t graph;
  hipGraphExec_t launchable;
  HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  append<<<1, 1, 0, stream>>>(number, 1);
  append<<<1, 1, 0, stream>>>(number, 2);
  HIP(hipMemcpyAsync(result, number, sizeof(int), hipMemcpyDeviceToHost, stream));
  HIP(hipStreamEndCapture(stream, &graph));
  HIP(hipGraphInstantiate(&launchable, graph, nullptr, nullptr, 0));
  for (int round = 0; round < 3; round++)
    HIP(hipGraphLaunch(launchable, stream));
  HIP(hipStreamSynchronize(stream));
  CHECK(*result == 121212);
}

__global__ void increment(int *total) { atomicAdd(total, 1); }

// More launches than a queue has slots, and more streams than HIP has queues.
static void many_launches() {
  int *total = device_zeros<int>(1);
  std::vector<std::thread> threads;
  for (int launches : {20'000, 100, 100, 100, 100, 100})
    threads.emplace_back([=] {
      hipStream_t stream = new_stream();
      for (int i = 0; i < launches; i++)
        increment<<<1, 1, 0, stream>>>(total);
      HIP(hipStreamSynchronize(stream));
      HIP(hipStreamDestroy(stream));
    });
  for (std::thread &thread : threads)
    thread.join();
  CHECK(to_host(total, 1)[0] == 20'500);
}

__global__ void count_everyone(int *total, int *seen) {
  cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  for (int round = 0; round < 2; round++) {
    atomicAdd(total, 1);
    grid.sync();
    seen[grid.thread_rank()] += atomicAdd(total, 0);
    grid.sync();
  }
}

// With as many workgroups as HIP says fit on the GPU at once.
static void cooperative() {
  const int block = 128;
  int per_unit, units;
  HIP(hipOccupancyMaxActiveBlocksPerMultiprocessor(&per_unit, count_everyone, block, 0));
  HIP(hipDeviceGetAttribute(&units, hipDeviceAttributeMultiprocessorCount, 0));
  const int items = per_unit * units * block;
  int *total = device_zeros<int>(1), *seen = device_zeros<int>(items);
  void *arguments[] = {&total, &seen};
  HIP(hipLaunchCooperativeKernel(count_everyone, per_unit * units, block, arguments, 0, nullptr));
  CHECK(to_host(seen, items) == std::vector<int>(items, 3 * items));
}

static void check_launch() {
  int *number = device_zeros<int>(1);
  append<<<1, 1>>>(number, 4);
  CHECK(to_host(number, 1)[0] == 4);
}

static void reset() {
  check_launch();
  HIP(hipDeviceReset());
  check_launch();
}

// Sleeping threads are not switched to, so an idle GPU adds no context switches.
static void idle() {
  auto switches = [] {
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
  };
  check_launch();
  usleep(100'000);
  clock_t cpu_before = clock();
  long switches_before = switches();
  usleep(300'000);
  CHECK(switches() - switches_before < 20);
  CHECK(clock() - cpu_before < CLOCKS_PER_SEC / 30);
}

template <class Work> static int status_of_child(Work work) {
  pid_t child = fork();
  if (child == 0) {
    work();
    exit(7);
  }
  int status;
  CHECK(waitpid(child, &status, 0) == child);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

// The parent's kernels are at every stage when it forks, and none may run again in a child.
static void child_exits() {
  hipStream_t stream = new_stream();
  int *flag = new_number(), *total = new_number();
  for (int round = 0; round < 10; round++) {
    for (int i = 0; i < 20; i++)
      increment<<<1, 1, 0, stream>>>(total);
    if (round == 8)
      await<<<1, 1, 0, stream>>>(flag);
    CHECK(status_of_child([] {}) == 7);
  }
  release_after(0, flag);
  HIP(hipStreamSynchronize(stream));
  CHECK(*total == 200);
}

__global__ void greet() { printf("hello\n"); }

static void child_exits_after_printf() {
  greet<<<1, 1>>>();
  HIP(hipDeviceSynchronize());
  fflush(stdout);
  CHECK(status_of_child([] {}) == 7);
}

static void child_launches() {
  check_launch();
  CHECK(status_of_child(check_launch) == 128 + SIGABRT);
}

static void exit_while_busy() {
  hipStream_t stream = new_stream();
  int *total = device_zeros<int>(1);
  for (int i = 0; i < 200; i++)
    increment<<<16, 256, 0, stream>>>(total);
  exit(7);
}

int main(int argc, char **argv) {
  return run_cases(argc, argv,
                   {CASE(events), CASE(concurrent_kernels), CASE(callbacks), CASE(stream_values),
                    CASE(graphs), CASE(many_launches), CASE(cooperative), CASE(reset), CASE(idle),
                    CASE(child_exits), CASE(child_exits_after_printf), CASE(child_launches),
                    CASE(exit_while_busy)});
}
