import numpy as np
import pytest
from numba import cuda

pytestmark = pytest.mark.filterwarnings("ignore:.*Grid size")


@cuda.jit
def add_one(x):
    x[cuda.grid(1)] += 1


@pytest.mark.ptxemu_finding("out-of-bounds", match=r"(?s)test_numba.py:10\b.*test_numba.py:15\b.*test_numba.py:16\b")
def test_an_overrun_names_three_lines():
    x = cuda.to_device(np.zeros(30, "f4"))
    add_one[1, 32](x)


def test_the_next_test_has_a_sound_context():
    x = cuda.to_device(np.zeros(32, "f4"))
    add_one[1, 32](x)
    assert x.copy_to_host().tolist() == [1] * 32
