// The least that clang 23's device code needs to link, since Debian ships no device runtime.
const unsigned long __llvm_profile_raw_version = 11;

void __llvm_profile_instrument_gpu(unsigned long *counter, unsigned long *uniform, unsigned long step) {
  __atomic_fetch_add(counter, step, __ATOMIC_RELAXED);
}
