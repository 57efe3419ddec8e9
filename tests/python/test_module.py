from pathlib import Path

import numpy as np
import ptxemu
import pytest

EXAMPLES = Path(__file__).parents[2] / "ptx-tests"


@pytest.fixture
def saxpy(ptxemu_device):
    return ptxemu_device.load_file(EXAMPLES / "basics/saxpy.ptx").kernel("saxpy")


def test_arrays_go_to_the_device_and_back_whatever_their_strides(saxpy):
    x, y = np.arange(4, dtype="f4"), np.full(8, 10, "f4")
    assert saxpy.launch(4, 2.0, x, y[::2], block=32).findings == ()
    assert y.tolist() == [10, 10, 12, 10, 14, 10, 16, 10]
    saxpy.launch(4, 1, x, x, block=4)
    assert x.tolist() == [0, 2, 4, 6]


def test_a_finding_is_an_object(saxpy):
    short = np.zeros(3, "f4")
    (finding,) = saxpy.launch(4, 2.0, short, np.zeros(4, "f4"), block=4, check=False).findings
    assert (finding.kind, finding.kernel, finding.thread) == ("out-of-bounds", "saxpy", (3, 0, 0))
    assert "test_module.py" in finding.fields["launched_from"]
    assert str(finding).startswith("error: out-of-bounds read of 4 bytes in saxpy")


@pytest.mark.ptxemu_finding("uninitialized")
def test_a_finding_is_raised_by_default(ptxemu_device, saxpy):
    with pytest.raises(ptxemu.FindingError, match="uninitialised"):
        saxpy.launch(4, 2.0, np.zeros(4, "f4"), ptxemu_device.empty(4, "f4"), block=4)


def test_a_buffer_keeps_its_values_and_knows_what_is_unwritten(ptxemu_device, saxpy):
    y = ptxemu_device.upload(np.ones((2, 2), "f4"))
    for _ in range(2):
        saxpy.launch(4, 3.0, np.ones(4, "f4"), y, block=4)
    assert y.download().tolist() == [[7, 7], [7, 7]]
    with pytest.raises(ptxemu.Error, match="nothing has written element 0"):
        ptxemu_device.empty(4, "f4").download()


def test_mistakes_are_named(ptxemu_device, saxpy):
    x = np.zeros(4, "f4")
    with pytest.raises(TypeError, match="takes 4 arguments"):
        saxpy.launch(x)
    for count in (1.5, 2**32, "4"):
        with pytest.raises(TypeError, match="argument 0"):
            saxpy.launch(count, 1.0, x, x)
    with pytest.raises(ValueError, match="overlap"):
        saxpy.launch(1, 1.0, x, x[1:])
    with pytest.raises(ValueError, match="grid"):
        saxpy.launch(1, 1.0, x, x, grid=-1)
    with pytest.raises(ptxemu.Error, match="2,?048"):
        saxpy.launch(1, 1.0, x, x, block=2048)
    with pytest.raises(ptxemu.Error, match="broken.ptx:2"):
        ptxemu_device.load(".version 7.0\n.tarket sm_75\n", "broken.ptx")
    with pytest.raises(ptxemu.Error, match="sm_1234"):
        ptxemu.Device("sm_1234")
