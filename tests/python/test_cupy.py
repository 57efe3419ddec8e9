import cupy as cp
import numpy as np
import pytest

FILL = cp.RawKernel(
    r"""
extern "C" __global__ void fill(float* x) {
  x[threadIdx.x] += 1;
}""",
    "fill",
)


@pytest.mark.ptxemu_finding("out-of-bounds", match=r"(?s)test_cupy.py:8\b.*allocated at .*test_cupy.py:16\b")
def test_an_overrun_names_the_line_in_the_string():
    x = cp.zeros(30, cp.float32)
    FILL((1,), (32,), (x,))


@pytest.mark.ptxemu_finding("uninitialized")
def test_memory_that_was_used_before_is_unwritten_again():
    cp.zeros(32, cp.float32)
    FILL((1,), (32,), (cp.empty(32, cp.float32),))


@pytest.mark.ptxemu_finding("out-of-bounds", match=r"test_cupy.py:28\b")
def test_an_elementwise_kernel_names_its_line():
    cp.ElementwiseKernel("raw T x", "T y", "y = x[i + 1]", "shift")(cp.ones(4), cp.empty(4))


def test_products_and_legacy_random_numbers():
    cp.random.seed(1)
    a, b = cp.random.randn(2, 5, 7), cp.random.rand(7, 3)
    assert 0.7 < a.get().std() < 1.3
    for dtype in ("f8", "f4", "c8"):
        np.testing.assert_allclose((a.astype(dtype) @ b.astype(dtype)).get(), a.get() @ b.get(), atol=1e-5)


def test_what_its_wheel_holds_only_for_a_newer_gpu():
    normal = cp.random.default_rng(1).standard_normal(2000)
    assert 0.9 < normal.get().std() < 1.1
    assert (cp.sort(normal).get() == np.sort(normal.get())).all()
