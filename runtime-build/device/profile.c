/* The AMDGPU profile runtime: what instrumented device code expects to find at the link.
 * It holds no state. The host collector reads the counters straight from the loaded code. */

typedef __UINT64_TYPE__ uint64_t;
typedef _Atomic uint64_t __attribute__((address_space(1))) global_counter;

/* The device link internalises whatever is not retained, even if an object file calls it. */
#define RUNTIME __attribute__((used, retain, visibility("hidden")))

/* Defining these keeps a toolchain's own device runtime, if it has one, out of the link. */
RUNTIME __attribute__((weak)) int __llvm_profile_runtime;
RUNTIME __attribute__((weak)) uint64_t __llvm_profile_raw_version = HIPCOV_RAW_VERSION;

#if HIPCOV_UPDATE_ARGUMENTS
/* Every work-item adds its own step. Letting one lane add for the wave would be wrong here,
 * because the optimiser merges the calls of two branches into one whose `counter` differs by
 * lane. Once this is inlined, the backend makes one atomic per wave wherever that is sound.
 * `uniform` only guides optimisation, so it is left alone. */
RUNTIME __attribute__((always_inline)) void
__llvm_profile_instrument_gpu(uint64_t *counter, uint64_t *uniform, uint64_t step
#if HIPCOV_UPDATE_ARGUMENTS > 3
                              , __attribute__((unused)) uint64_t *waves
#endif
) {
  (void)uniform;
  __opencl_atomic_fetch_add((global_counter *)counter, step, __ATOMIC_RELAXED,
                            __OPENCL_MEMORY_SCOPE_DEVICE);
}

/* The wrapper turns sampling off. Code that asks all the same is told to count. */
RUNTIME __attribute__((always_inline)) int __llvm_profile_sampling_gpu(int bits) {
  (void)bits;
  return 1;
}
#endif

#if HIPCOV_REGISTRATION
/* Clang 17 announces each record from a device constructor. The section bounds say the same. */
RUNTIME void __llvm_profile_register_function(void *record) { (void)record; }

RUNTIME void __llvm_profile_register_names_function(void *names, uint64_t size) {
  (void)names;
  (void)size;
}
#endif
