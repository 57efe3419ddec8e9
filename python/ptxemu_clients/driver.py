"""The driver's entry points for work on the host. src/driver/abi/host_work.hpp says what they mean."""

from __future__ import annotations

import ctypes
import functools
import struct
from collections.abc import Callable, Sequence
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from typing import Any, NamedTuple

READ, INSPECT, WRITE = range(3)


class Rows(NamedTuple):
    first: int
    row_bytes: int
    rows: int = 1
    pitch: int = 0
    slices: int = 1
    slice_pitch: int = 0


class Operand(NamedTuple):
    rows: Rows
    use: int
    name: str


class CudaError(RuntimeError):
    def __init__(self, status: int) -> None:
        text = c_char_p()
        _library.cuGetErrorString(status, byref(text))
        super().__init__(f"CUDA error: {(text.value or b'unknown error').decode()}")


# Other threads run during a call, since one of them may hold the driver's lock and need Python's.
_library = ctypes.CDLL("libcuda.so.1")
_Run = ctypes.CFUNCTYPE(c_void_p, c_void_p, POINTER(c_void_p))
_kept: list[Any] = []


def _declare(name: str, result: Any, *parameters: Any, library: Any = _library) -> Any:
    function = getattr(library, name)
    function.restype, function.argtypes = result, parameters
    return function


_await_turn = _declare("ptxemu_await_turn", c_int, c_void_p, POINTER(c_bool))
_view = _declare("ptxemu_view", c_void_p, c_char_p, POINTER(c_uint64))
_submit = _declare("ptxemu_submit", c_int, c_void_p, c_char_p)
_get_unwritten = _declare("ptxemu_get_unwritten", c_int, c_uint64, c_void_p, c_size_t)
_add_unwritten = _declare("ptxemu_add_unwritten", c_int, c_uint64, c_void_p, c_size_t)
_tell_of_unwritten = _declare("ptxemu_tell_of_unwritten", c_int, c_char_p, c_char_p, c_uint64)
_tell_of_refusal = _declare("ptxemu_tell_of_refusal", None, c_bool, c_char_p, c_char_p, c_char_p)
_note = _declare("ptxemu_note", None, c_char_p)
_synchronize = _declare("cuStreamSynchronize", c_int, c_void_p)
defer_faults = _declare("ptxemu_defer_faults", None)
allocate_at_capture = _declare("ptxemu_allocate_at_capture", None)
hold_call_site = _declare("ptxemu_hold_call_site", None, c_bool, library=ctypes.PyDLL("libcuda.so.1"))


def _check(status: int) -> None:
    if status != 0:
        raise CudaError(status)


@functools.cache
def _address_of_name(name: str) -> int:
    _kept.append(ctypes.create_string_buffer(name.encode()))
    return ctypes.addressof(_kept[-1])


def await_turn(stream: int) -> bool:
    """True if the stream is being captured. It raises the error of a kernel that has faulted."""
    is_captured = c_bool()
    _check(_await_turn(stream, is_captured))
    return is_captured.value


def synchronize(stream: int) -> None:
    _check(_synchronize(stream))


def view(rows: Rows) -> tuple[int | None, int]:
    """The host's address for them, if they lie in an allocation; and the first that is unwritten, or 0."""
    unwritten = c_uint64()
    return _view(struct.pack("6Q", *rows), unwritten), unwritten.value


def submit(stream: int, name: str, operands: Sequence[Operand], run: Callable[[list[int]], None] | None = None) -> None:
    """`run` is kept for good, since a graph may be launched at any time."""
    packed = b"".join([struct.pack("8Q", *rows, use, _address_of_name(name)) for rows, use, name in operands])
    callback = 0
    if run is not None:
        count = len(operands)
        _kept.append(_Run(lambda _, hosts: run(hosts[:count])))
        callback = ctypes.cast(_kept[-1], c_void_p).value or 0
    start = ctypes.cast(c_char_p(packed), c_void_p).value
    _check(_submit(stream, struct.pack("7Q", _address_of_name(name), start, len(operands), callback, 0, 0, 1)))


def get_unwritten(first: int, flags: int, count: int) -> None:
    _check(_get_unwritten(first, flags, count))


def add_unwritten(first: int, flags: int, count: int) -> None:
    _check(_add_unwritten(first, flags, count))


def tell_of_unwritten(work: str, operand: str, address: int) -> None:
    _check(_tell_of_unwritten(work.encode(), operand.encode(), address))


def refuse(subject: str, message: str) -> NotImplementedError:
    """Fails the run, and gives what to raise."""
    _tell_of_refusal(True, subject.encode(), b"", message.encode(errors="replace"))
    return NotImplementedError(f"ptxemu: {message}")


@functools.cache
def note(text: str) -> None:
    _note(text.encode())
