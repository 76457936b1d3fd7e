/* The collector as `hipcov run` preloads it into every process of a command. It serves programs
 * that hipcov did not link, and sees calls that --wrap cannot. It writes nothing in a process that
 * has no counters and no GPU. */
#include "core.c"

#define HOOK_LINKAGE EXPORTED
#define HOOK(name) name
#define REAL(name) ((__typeof__(&name))find_real(&real_##name, #name))
#define REAL_SLOT(name) static void *real_##name

/* A runtime that came in with an RTLD_LOCAL library, as under Python, is not found as "next". */
static void *find_real(void **slot, const char *name) {
  void *function = __atomic_load_n(slot, __ATOMIC_RELAXED);
  if (!function && !(function = dlsym(RTLD_NEXT, name))) {
    void *library = strncmp(name, "hsa", 3) == 0 ? open_hsa() : open_loaded_library("libamdhip64");
    function = library ? dlsym(library, name) : NULL;
  }
  __atomic_store_n(slot, function, __ATOMIC_RELAXED);
  return function;
}

REAL_SLOT(_exit);
REAL_SLOT(execv);
REAL_SLOT(execve);
REAL_SLOT(execvp);
REAL_SLOT(execvpe);

#include "exits.c"

/* Its parent leaves by the C library's own _exit. This is no job for --wrap, which would also
 * capture a program's own symbol of so common a name. */
REAL_SLOT(daemon);
EXPORTED int daemon(int keep_folder, int keep_files) {
  return SAVE_AND_LEAVE(REAL(daemon)(keep_folder, keep_files));
}

void append_llvm_file_name(struct text *name) { (void)name; }

EXPORTED int hsa_executable_destroy(hsa_handle executable);
REAL_SLOT(hsa_executable_destroy);
REAL_SLOT(hsa_executable_freeze);

EXPORTED int hsa_executable_freeze(hsa_handle executable, const char *options) {
  int status = REAL(hsa_executable_freeze)(executable, options);
  if (status != 0 || !state)
    return status;
  /* Looked up now: HIP may destroy on a thread that a caller of dlclose is waiting for. */
  (void)REAL(hsa_executable_destroy);
  find_runtimes();
  if (!enter())
    return status;
  state->loader_hooked = true;
  bool joins = gpu_started() && find_device_counters(&executable) && !self.on_crash;
  if (joins)
    join();
  leave();
  /* Registered after HIP's own exit hooks, so it runs before them. */
  if (joins)
    atexit(settle_and_save_devices);
  return status;
}

/* All code leaves a GPU this way, whoever unloads it. */
EXPORTED int hsa_executable_destroy(hsa_handle executable) {
  int (*destroy)(hsa_handle) = REAL(hsa_executable_destroy);
  bool locked = enter();
  if (locked && executable.handle)
    read_last_time(executable);
  int status = destroy(executable);
  if (locked)
    leave();
  return status;
}

/* HIP 6.4 can deadlock in dlclose, with or without hipcov. Its first unregistering waits for HSA's
 * event thread, whose first use of HIP registers a thread-local destructor, which needs the lock
 * that dlclose holds. That thread lasts as long as HSA does, so it needs no destructor. */
static unsigned unregistering;

REAL_SLOT(__hipUnregisterFatBinary);
EXPORTED void __hipUnregisterFatBinary(void *handle) {
  __atomic_add_fetch(&unregistering, 1, __ATOMIC_SEQ_CST);
  REAL(__hipUnregisterFatBinary)(handle);
  __atomic_sub_fetch(&unregistering, 1, __ATOMIC_SEQ_CST);
}

REAL_SLOT(__cxa_thread_atexit_impl);
EXPORTED int __cxa_thread_atexit_impl(void (*destroy)(void *), void *object, void *owner) {
  struct dl_phdr_info module;
  if (__atomic_load_n(&unregistering, __ATOMIC_SEQ_CST) && find_module(owner, &module) &&
      strstr(module.dlpi_name, "libamdhip64"))
    return 0;
  return REAL(__cxa_thread_atexit_impl)(destroy, object, owner);
}

/* The path leads the report to the module's sidecar. */
REAL_SLOT(hipModuleLoad);
EXPORTED int hipModuleLoad(void **module, const char *path) {
  int status = REAL(hipModuleLoad)(module, path);
  if (status == 0 && enter()) {
    log_binary(path);
    leave();
  }
  return status;
}

/* One snapshot per interval in the long run. A short burst is allowed, so that the copies before
 * a program's first kernel do not use up the only one. */
static bool snapshot_is_due(void) {
  const int64_t burst = 16, now = now_ms();
  if (state->snapshot_debt_until_ms - now > (burst - 1) * state->snapshot_ms)
    return false;
  if (state->snapshot_debt_until_ms < now)
    state->snapshot_debt_until_ms = now;
  state->snapshot_debt_until_ms += state->snapshot_ms;
  return true;
}

/* A snapshot waits for nothing, and calls no HIP function. */
static int snapshot_after(int status, bool device_is_idle) {
  if (status == 0 && state && state->snapshot_ms >= 0 && enter()) {
    if (state->members && snapshot_is_due()) {
      save_hosts();
      save_devices((struct reading){.settled = device_is_idle && state->gpu_count == 1});
    }
    leave();
  }
  return status;
}

#define SYNCHRONISES(name, whole_device, parameters, arguments)                                    \
  REAL_SLOT(name);                                                                                 \
  EXPORTED int name parameters { return snapshot_after(REAL(name) arguments, whole_device); }

SYNCHRONISES(hipDeviceSynchronize, true, (void), ())
SYNCHRONISES(hipStreamSynchronize, false, (void *stream), (stream))
SYNCHRONISES(hipStreamSynchronize_spt, false, (void *stream), (stream))
SYNCHRONISES(hipEventSynchronize, false, (void *event), (event))
SYNCHRONISES(hipMemcpyDtoH, false, (void *to, void *from, size_t size), (to, from, size))
SYNCHRONISES(hipMemcpy, false, (void *to, void *from, size_t size, int kind),
             (to, from, size, kind))
SYNCHRONISES(hipMemcpy_spt, false, (void *to, void *from, size_t size, int kind),
             (to, from, size, kind))
SYNCHRONISES(hipMemcpyWithStream, false,
             (void *to, void *from, size_t size, int kind, void *stream),
             (to, from, size, kind, stream))

static bool started_with_hip;

__attribute__((constructor)) static void start_library(void) {
  /* Looked up now, because dlsym is not safe between fork and exec. */
  (void)REAL(_exit);
  (void)REAL(execv);
  (void)REAL(execve);
  (void)REAL(execvp);
  (void)REAL(execvpe);
  (void)REAL(__cxa_thread_atexit_impl);
  start_copy();
  started_with_hip = open_loaded_library("libamdhip64") != NULL;
}

/* Static destructors may have launched kernels since the exit hook. HIP is still there only if the
 * program started with it, for then this destructor runs before HIP's. */
__attribute__((destructor)) static void finish_library(void) {
  if (started_with_hip && self.on_crash)
    settle_and_save_devices();
  if (enter()) {
    resign();
    leave();
  }
}
