"""Launches a kernel that traps, through the driver API."""

import ctypes

PTX = b".version 7.0\n.target sm_75\n.address_size 64\n.entry stop() { trap; }"
cuda = ctypes.CDLL("libcuda.so.1")
context, module, kernel = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()


def start() -> None:
    """The finding names the next line, 12."""
    cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None)


cuda.cuInit(0)
cuda.cuCtxCreate_v2(ctypes.byref(context), 0, 0)
cuda.cuModuleLoadData(ctypes.byref(module), PTX)
cuda.cuModuleGetFunction(ctypes.byref(kernel), module, b"stop")
start()
