# pip: tinygrad
from tinygrad import Tensor

assert (Tensor([1, 2, 3], device="CUDA") * 2).tolist() == [2, 4, 6]
