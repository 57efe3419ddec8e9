"""The C interface: include/ptxemu/ptxemu.h."""

from __future__ import annotations

import ctypes
import weakref
from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from .findings import Error


class Options(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        *((name, c_char_p) for name in ("gpu", "driver", "check", "suppress")),
        ("timeout", c_double),
    )


class Argument(ctypes.Structure):
    _fields_ = (("memory", c_void_p), ("value", c_char_p), ("bytes", c_size_t))


class Launch(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("grid", c_uint32 * 3),
        ("block", c_uint32 * 3),
        ("shared", c_size_t),
        ("arguments", POINTER(Argument)),
        ("argument_count", c_size_t),
        ("origin", c_char_p),
    )


def _open() -> ctypes.CDLL:
    """It lies within the wheel's package, and around the copy that `exec` brings."""
    package = Path(__file__).resolve().parent
    for folder in (package / "lib", package.parents[2]):
        for path in sorted(folder.glob("libptxemu.so.*")):
            return ctypes.CDLL(str(path))
    raise ImportError(f"there is no libptxemu.so for the package in {package}: install it with pip")


_library = _open()
_Out = POINTER(c_void_p)


def _raise_on_failure(status: Any, *_: Any) -> Any:
    if status != 0:
        raise Error(last_error().decode(errors="replace").rstrip())


def _declare(name: str, result: Any, *parameters: Any) -> Any:
    function = getattr(_library, f"ptxemu_{name}")
    function.restype, function.argtypes = result, parameters
    if result is c_int:
        function.errcheck = _raise_on_failure
    return function


last_error = _declare("last_error", c_char_p)
device_create = _declare("device_create", c_int, POINTER(Options), _Out)
module_load = _declare("module_load", c_int, c_void_p, c_char_p, c_size_t, c_char_p, _Out)
kernel_find = _declare("kernel_find", c_int, c_void_p, c_char_p, _Out)
kernel_parameter = _declare("kernel_parameter", c_char_p, c_void_p, c_size_t, POINTER(c_size_t))
kernel_launch = _declare("kernel_launch", c_int, c_void_p, POINTER(Launch), _Out)
memory_allocate = _declare("memory_allocate", c_int, c_void_p, c_size_t, c_char_p, _Out)
memory_address = _declare("memory_address", c_uint64, c_void_p)
memory_write = _declare("memory_write", c_int, c_void_p, c_size_t, c_void_p, c_size_t)
memory_read = _declare("memory_read", c_int, c_void_p, c_size_t, c_void_p, c_size_t)
memory_first_unwritten = _declare("memory_first_unwritten", c_int, c_void_p, POINTER(c_size_t))
result_output = _declare("result_output", c_char_p, c_void_p)
result_finding_json = _declare("result_finding_json", c_char_p, c_void_p, c_size_t)
result_finding_text = _declare("result_finding_text", c_char_p, c_void_p, c_size_t)


class Handle:
    """What `make` gives, released with this object."""

    def __init__(self, kind: str, make: Any, *arguments: Any) -> None:
        self._as_parameter_ = c_void_p()
        make(*arguments, self._as_parameter_)
        weakref.finalize(self, _declare(f"{kind}_release", None, c_void_p), self._as_parameter_).atexit = False

    def __reduce__(self) -> str:
        raise TypeError("what belongs to a device cannot be copied or pickled")
