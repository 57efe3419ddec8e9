import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
SUITE = f"""
import ctypes, numpy as np

def test_the_fixture(ptxemu_device):
    y = np.ones(4, "f4")
    ptxemu_device.load_file({str(ROOT / "ptx-tests/basics/saxpy.ptx")!r}).kernel().launch(4, 2.0, y, y, block=4)
    assert y.tolist() == [3] * 4

def test_one_driver_by_two_names():
    assert ctypes.CDLL("libcuda.so").cuInit(0) == 0
    assert ctypes.CDLL("libcuda.so.1").cuDeviceGetCount(ctypes.byref(ctypes.c_int())) == 0
"""


def test_it_works_outside_the_checkout_with_only_the_c_runtimes(tmp_path):
    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/pip", "install", "--quiet", "pytest", ROOT)
    (tmp_path / "test_suite.py").write_text(SUITE)
    assert "1 kernel in 1 launch" in run("venv/bin/pytest", "-k", "fixture")
    assert "2 passed" in run("venv/bin/ptxemu", "exec", "--", "venv/bin/pytest")

    (package,) = tmp_path.glob("venv/lib/python*/site-packages/ptxemu")
    for binary in (package / "bin/ptxemu", *package.glob("lib/ptxemu/*.so*"), package / "lib/ptxemu/bin/nvidia-smi"):
        for name, path in re.findall(r"(\S+) => (\S+)", run("ldd", binary)):
            assert path.startswith(str(package)) or re.match(r"lib(c|m|gcc_s|stdc\+\+)\.so", name), binary
