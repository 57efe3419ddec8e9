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


def test_its_versions_are_listed_without_starting_cusparse(capsys):
    start = cp.cuda.device.get_cusparse_handle
    cp.show_config(_full=True)
    assert "cuSPARSE is not emulated" in capsys.readouterr().out
    assert cp.cuda.device.get_cusparse_handle is start


def test_the_race_in_its_partition_is_known():
    values = np.random.default_rng(1).permutation(20000).astype("i4")
    assert cp.partition(cp.array(values), 2)[2] == 2


@pytest.mark.ptxemu_finding("race")
def test_a_race_in_a_users_kernel_of_that_name_is_found():
    source = 'extern "C" __global__ void partition_kernel(int* x) { x[0] = threadIdx.x; }'
    cp.RawKernel(source, "partition_kernel")((1,), (32,), (cp.zeros(1, "i4"),))


def test_our_options_pass_the_check_that_its_own_tests_make(monkeypatch):
    monkeypatch.setattr(cp._core._header_cache_keys, "_error_on_unknown_header", True)
    assert cp.ElementwiseKernel("T x", "T y", "y = x + 41", "checked_options")(cp.ones(1)) == 42
