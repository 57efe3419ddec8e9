# pip: pycuda numpy
import numpy as np
import pycuda.autoprimaryctx  # noqa: F401
from pycuda import gpuarray

numbers = gpuarray.arange(1000, dtype=np.int32)
assert gpuarray.sum(numbers + 1).get() == 500500
