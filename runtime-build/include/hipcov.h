/* Controls hipcov's collector from a C, C++ or HIP program's host code.
 *
 * Copy this file into your project. In a build without hipcov, the functions do nothing. Each waits
 * for pending kernels, and leaves HIP's last error, current device and stream captures alone.
 *
 * SPDX-License-Identifier: Apache-2.0 OR MIT */
#ifndef HIPCOV_H
#define HIPCOV_H

/* Keeps this file out of coverage reports. */
#pragma GCC system_header

#ifdef __cplusplus
extern "C" {
#endif

__attribute__((weak, visibility("default"))) void __hipcov_flush(void);
__attribute__((weak, visibility("default"))) void __hipcov_reset(void);
__attribute__((weak, visibility("default"))) void __hipcov_set_test(const char *name);

#ifdef __clang__
#define HIPCOV_FUNCTION static __inline__ __attribute__((no_profile_instrument_function))
#else
#define HIPCOV_FUNCTION static __inline__
#endif

/* Saves the host and device counts so far. Nothing that happens later can lose them. */
HIPCOV_FUNCTION void hipcov_flush(void) {
  if (__hipcov_flush)
    __hipcov_flush();
}

/* Drops the counts since the last flush, or since the start of the process. */
HIPCOV_FUNCTION void hipcov_reset(void) {
  if (__hipcov_reset)
    __hipcov_reset();
}

/* Flushes, and credits what runs from now on to the named test. A null name ends the test. */
HIPCOV_FUNCTION void hipcov_set_test(const char *name) {
  if (__hipcov_set_test)
    __hipcov_set_test(name);
}

#undef HIPCOV_FUNCTION

#ifdef __cplusplus
}
#endif

#endif
