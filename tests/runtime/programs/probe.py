"""Prints each card's compute capability as NVML gives it, before CUDA has started."""

import ctypes as c

nvml = c.CDLL("libnvidia-ml.so.1")
count, card, major, minor = c.c_uint(), c.c_void_p(), c.c_int(), c.c_int()
assert nvml.nvmlDeviceGetCount_v2(c.byref(count)) == 1  # Not initialised.
assert nvml.nvmlInit_v2() == 0
assert nvml.nvmlDeviceGetCount_v2(c.byref(count)) == 0
for index in range(count.value):
    assert nvml.nvmlDeviceGetHandleByIndex_v2(index, c.byref(card)) == 0
    assert nvml.nvmlDeviceGetCudaComputeCapability(card, c.byref(major), c.byref(minor)) == 0
    assert nvml.nvmlDeviceGetPowerUsage(card, c.byref(count)) == 3  # Not supported.
    print(f"{major.value}.{minor.value}", end=" ")
