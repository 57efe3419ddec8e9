# pip: triton torch numpy
import torch
import triton
import triton.language as tl


@triton.jit
def square(values, count):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    value = tl.load(values + i, i < count, 0)
    tl.store(values + i, value * value, i < count)


values = torch.arange(100, device="cuda")
square[(2,)](values, 100)
assert values.tolist() == [i * i for i in range(100)]
