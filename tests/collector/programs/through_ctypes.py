"""Uses an instrumented library, and HIP's module functions, from a program that is not ours."""

import ctypes
import sys

ctypes.CDLL("./libfirst.so").launch_tally()

if "modules" in sys.argv:
    hip = ctypes.CDLL("libamdhip64.so")
    module, kernel = ctypes.c_void_p(), ctypes.c_void_p()
    for _ in range(2):
        assert hip.hipModuleLoad(ctypes.byref(module), b"module.co") == 0
        assert hip.hipModuleGetFunction(ctypes.byref(kernel), module, b"tally") == 0
        assert hip.hipModuleLaunchKernel(kernel, 1, 1, 1, 64, 1, 1, 0, None, None, None) == 0
        assert hip.hipModuleUnload(module) == 0
