# pip: numba-cuda[cu13]
import numpy as np
from numba import cuda


@cuda.jit
def square(values):
    values[cuda.grid(1)] **= 2


values = cuda.to_device(np.arange(64))
square[2, 32](values)
assert values.copy_to_host().tolist() == [i * i for i in range(64)]
