# pip: kernel_tuner cuda-python
import numpy as np
from kernel_tuner import tune_kernel

source = "__global__ void twice(float* y, float* x) { int i = blockIdx.x * block_size_x + threadIdx.x; y[i] = 2 * x[i]; }"
x = np.arange(256, dtype="f4")
results, _ = tune_kernel(
    "twice", source, 256, [np.zeros_like(x), x], {"block_size_x": [32, 64]}, answer=[2 * x, None], lang="NVCUDA"
)
assert all(result["time"] > 0 for result in results)
