# pip: torch numpy
import torch

numbers = torch.arange(1000, device="cuda")
# PyTorch's own operators run on the host; a compiled function has kernels.
sum_of_squares = torch.compile(lambda x: (x * x).sum())
assert sum_of_squares(numbers).item() == 999 * 1000 * 1999 // 6
