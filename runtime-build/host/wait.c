/* Waiting for GPUs within a time limit, and without changing what the program sees of HIP. */
#include "collector.h"

enum { LOADER_PROBE_MS = 50, PATIENT_LOADER_PROBE_MS = 2000 };

/* Work for a helper thread. It is never freed if the thread is left behind. */
struct job {
  int (*run)(struct job *);
  void *to;
  const void *from;
  size_t size;
  int status;
  bool done;
};

static bool start_thread(pthread_t *thread, void *(*run)(void *), void *argument) {
  sigset_t all, previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  int error = pthread_create(thread, NULL, run, argument);
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  return error == 0;
}

static bool join_within(pthread_t thread, int limit_ms) {
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  int64_t nanoseconds = deadline.tv_nsec + (int64_t)limit_ms * 1000000;
  deadline.tv_sec += nanoseconds / 1000000000;
  deadline.tv_nsec = nanoseconds % 1000000000;
  return pthread_timedjoin_np(thread, NULL, &deadline) == 0;
}

static void *run_job(void *context) {
  struct job *job = context;
  job->status = job->run(job);
  __atomic_store_n(&job->done, true, __ATOMIC_RELEASE);
  return NULL;
}

/* Returns false if time ran out. Without a thread to be had, it runs here with no limit. */
static bool run_within(struct job *job, int limit_ms) {
  struct span shared = allocate(sizeof *job);
  pthread_t thread;
  if (!shared.bytes || !start_thread(&thread, run_job, memcpy(shared.bytes, job, sizeof *job))) {
    run_job(job);
  } else if (join_within(thread, limit_ms)) {
    memcpy(job, shared.bytes, sizeof *job);
  } else {
    pthread_detach(thread);
    __atomic_store_n(&state->stuck_job, (struct job *)shared.bytes, __ATOMIC_RELEASE);
    return false;
  }
  release(shared);
  return true;
}

/* hipDeviceSynchronize would ruin every stream capture in the process. hipFree waits for the same
 * streams, and in relaxed mode it is allowed during a capture. */
static int wait_for_device(int device) {
  unsigned flags;
  int active = 1, error = 0;
  void *memory;
  if (hip.DevicePrimaryCtxGetState)
    error = hip.DevicePrimaryCtxGetState(device, &flags, &active);
  if (error || !active || (error = hip.SetDevice(device)) || (error = hip.Malloc(&memory, 1)))
    return error;
  return hip.Free(memory);
}

static int wait_for_devices(struct job *job) {
  (void)job;
  int mode = CAPTURE_MODE_RELAXED, count, current, error;
  if ((error = hip.GetDeviceCount(&count)) || (error = hip.GetDevice(&current)) ||
      (error = hip.ThreadExchangeStreamCaptureMode(&mode)))
    return error;
  for (int device = 0; device < count; device++) {
    int device_error = wait_for_device(device);
    error = device_error ? device_error : error;
  }
  hip.SetDevice(current);
  hip.ThreadExchangeStreamCaptureMode(&mode);
  hip.GetLastError();
  return error;
}

/* A new thread's first HIP call needs the dynamic loader's lock, which this thread holds if it is
 * inside dlopen or dlclose. The probe is dlclose itself, which takes that lock, so a probe that is
 * left behind runs none of the code that is about to be unloaded. */
static bool helper_can_call_hip(void) {
  pthread_t probe;
  void *(*take_loader_lock)(void *) = (void *(*)(void *))(void (*)(void))dlclose;
  if (!start_thread(&probe, take_loader_lock, dlopen(NULL, RTLD_LAZY)))
    return false;
  if (join_within(probe, LOADER_PROBE_MS) ||
      (hip.PeekAtLastError() != 0 && join_within(probe, PATIENT_LOADER_PROBE_MS)))
    return true;
  pthread_detach(probe);
  return false;
}

/* HIP keeps the last error per thread, and older releases overwrite it in every call. So the wait
 * runs on a helper thread where it can, and otherwise only if there is no error to lose. */
struct reading wait_for_gpus(int limit_ms) {
  if (!hip.Free)
    return (struct reading){.settled = true}; /* Whoever drives HSA directly does the waiting. */
  struct job job = {.run = wait_for_devices};
  struct job *stuck = __atomic_load_n(&state->stuck_job, __ATOMIC_ACQUIRE);
  bool has_helper = helper_can_call_hip();
  if (stuck && !__atomic_load_n(&stuck->done, __ATOMIC_ACQUIRE))
    return (struct reading){.guarded = has_helper};
  if (has_helper)
    run_within(&job, limit_ms);
  else if (hip.PeekAtLastError() == 0)
    run_job(&job);

  if (job.done && job.status != 0 && job.status != ERROR_OUT_OF_MEMORY)
    state->gpu_faulted = true;
  bool settled = job.done && job.status == 0;
  return (struct reading){.settled = settled, .guarded = !settled && has_helper};
}

static int copy_job(struct job *job) { return hsa.memory_copy(job->to, job->from, job->size); }

/* hsa_memory_copy waits for ever if a GPU has stopped. A copy that is given up may still land
 * later, so the caller must keep its buffers once the GPU is off limits. */
bool copy_with_gpu(void *to, const void *from, size_t size, struct reading reading) {
  struct job job = {.run = copy_job, .to = to, .from = from, .size = size};
  if (size == 0 || state->gpu_off_limits)
    return size == 0;
  if (!reading.guarded)
    run_job(&job);
  else if (!run_within(&job, SHORT_WAIT_MS))
    state->gpu_off_limits = true;
  return job.done && job.status == 0;
}
