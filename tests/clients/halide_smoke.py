# pip: halide numpy
import halide as hl
import numpy as np

x, block, thread = hl.Var(), hl.Var(), hl.Var()
squares = hl.Func()
squares[x] = x * x
squares.gpu_tile(x, block, thread, 32)
result = squares.realize([100], hl.Target("host-cuda"))
result.copy_to_host()
assert np.asarray(result).tolist() == [i * i for i in range(100)]
