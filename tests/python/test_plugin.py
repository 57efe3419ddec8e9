import re

import pytest

# Through the driver's API, where a fault sticks to the context.
SUITE = r'''
    import ctypes, subprocess, sys, pytest

    PTX = b""".version 7.0\n.target sm_75\n.address_size 64
    .entry sound() { ret; }
    .entry traps() { trap; }"""

    cuda, context, module = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
    assert not (cuda.cuInit(0) or cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0))
    assert not (cuda.cuCtxSetCurrent(context) or cuda.cuModuleLoadData(ctypes.byref(module), PTX))

    def launch(name):
        kernel = ctypes.c_void_p()
        assert not cuda.cuModuleGetFunction(ctypes.byref(kernel), module, name)
        return cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None) or cuda.cuCtxSynchronize()

    def test_faulty():
        launch(b"traps")

    def test_after():
        assert launch(b"sound") == 0

    def test_faulty_child():
        subprocess.run([sys.executable, "-c", "import test_suite; test_suite.launch(b'traps')"])

    @pytest.mark.xfail
    def test_faulty_though_xfail():
        assert launch(b"traps") == 0

    @pytest.mark.ptxemu_finding("trap", match="in traps")
    def test_expected():
        assert launch(b"traps") == 0

    @pytest.mark.ptxemu_finding("race")
    def test_faulty_since_nothing_is_found():
        launch(b"sound")
'''


@pytest.mark.parametrize("options", [[], ["-n", "2"]], ids=["alone", "xdist"])
def test_each_test_has_its_own_verdict(under_exec, options):
    status, output = under_exec(SUITE, "-m", "pytest", "-rA", *options, name="test_suite.py")
    verdicts = {name: word for word, name in re.findall(r"^(PASSED|FAILED) test_suite.py::(\w+)", output, re.MULTILINE)}
    assert len(verdicts) == 6, output
    assert verdicts == {name: "FAILED" if "faulty" in name else "PASSED" for name in verdicts}
    assert re.search(r"_ test_faulty _+\n(\[gw.*\n)?error: .*trap.* in traps", output)
    assert "ptxemu checked 2 kernels in 6 launches" in output
    assert status == 1


def test_an_expected_finding_does_not_fail_the_run(under_exec):
    status, output = under_exec(SUITE, "-m", "pytest", "-k", "expected or after", name="test_suite.py")
    assert status == 0, output
