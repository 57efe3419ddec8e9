"""Devices, modules and launches."""

from __future__ import annotations

import ctypes
import itertools
import math
import operator
import os
import struct
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import library
from .findings import Error, Finding, FindingError, launch_listeners
from .library import Handle


@dataclass(frozen=True)
class Result:
    findings: tuple[Finding, ...]
    output: str  # What the kernel printed.


class Device:
    """An emulated GPU. An option that is left out comes from its PTXEMU_ variable."""

    def __init__(
        self,
        gpu: str | None = None,
        *,
        driver: str | None = None,
        check: str | None = None,
        suppress: str | os.PathLike[str] | None = None,
        timeout: float = 0,
    ) -> None:
        texts = [None if text is None else os.fsencode(text) for text in (gpu, driver, check, suppress)]
        options = library.Options(ctypes.sizeof(library.Options), *texts, timeout)
        self._handle = Handle("device", library.device_create, options)

    def load(self, image: str | bytes, name: str = "<ptx>") -> Module:
        """PTX, a fat binary, or an ELF file that holds one."""
        data = image.encode() if isinstance(image, str) else bytes(image)
        return Module(self, Handle("module", library.module_load, self._handle, data, len(data), os.fsencode(name)))

    def load_file(self, path: str | os.PathLike[str]) -> Module:
        return self.load(Path(path).read_bytes(), os.fspath(path))

    def empty(self, shape: int | Sequence[int], dtype: DTypeLike, name: str = "") -> Buffer:
        """Memory that nothing has written."""
        return Buffer(self, _numbers(shape), np.dtype(dtype), name)

    def upload(self, values: ArrayLike, name: str = "") -> Buffer:
        array = np.asarray(values, order="C")
        buffer = self.empty(array.shape, array.dtype, name)
        library.memory_write(buffer._handle, 0, array.ctypes.data, array.nbytes)
        return buffer


class Buffer:
    """An array in a device's memory, in C order."""

    def __init__(self, device: Device, shape: tuple[int, ...], dtype: np.dtype[Any], name: str) -> None:
        if dtype.hasobject or not dtype.isnative:
            raise TypeError(f"a device cannot hold elements of the type {dtype}")
        size = math.prod(shape) * dtype.itemsize
        if min(shape, default=0) < 0 or size >= 2**64:
            raise ValueError(f"no array has the shape {shape}")
        self.shape, self.dtype = shape, dtype
        self._handle = Handle("memory", library.memory_allocate, device._handle, size, name.encode())

    @property
    def address(self) -> int:
        return int(library.memory_address(self._handle))

    def download(self, *, allow_unwritten: bool = False) -> NDArray[Any]:
        array = np.empty(self.shape, self.dtype)
        gap = ctypes.c_size_t()
        library.memory_first_unwritten(self._handle, gap)
        if gap.value < array.nbytes and not allow_unwritten:
            raise Error(f"nothing has written element {gap.value // self.dtype.itemsize} of the buffer")
        library.memory_read(self._handle, 0, array.ctypes.data, array.nbytes)
        return array


class Module:
    def __init__(self, device: Device, handle: Handle) -> None:
        self._device, self._handle = device, handle

    def kernel(self, name: str | None = None) -> Kernel:
        """By its name in the PTX or in the source. With none, the only one."""
        handle = Handle("kernel", library.kernel_find, self._handle, None if name is None else name.encode())
        return Kernel(self._device, handle, name or f"the kernel at {id(self)}")


class Kernel:
    def __init__(self, device: Device, handle: Handle, name: str) -> None:
        self._device, self._handle, self._name = device, handle, name
        self._parameters: list[tuple[str, int]] = []
        size = ctypes.c_size_t()
        while kind := library.kernel_parameter(handle, len(self._parameters), size):
            self._parameters.append((kind.decode(), size.value))

    def launch(
        self,
        *arguments: NDArray[Any] | Buffer | np.generic | float | bytes | None,
        grid: int | Sequence[int] = 1,
        block: int | Sequence[int] = 1,
        shared: int = 0,
        check: bool = True,
    ) -> Result:
        """Runs the grid to its end. Each array is copied to the device, and back if it is writable.

        A number takes the type of its parameter. Findings raise FindingError, unless `check` is off.
        """
        if len(arguments) != len(self._parameters):
            raise TypeError(f"the kernel takes {len(self._parameters)} arguments, and was given {len(arguments)}")
        arrays = {id(each): each for each in arguments if isinstance(each, np.ndarray)}
        for first, second in itertools.combinations(arrays.values(), 2):
            if np.shares_memory(first, second) and (first.flags.writeable or second.flags.writeable):
                raise ValueError("two arrays overlap, and their copies on the device would not: pass a Buffer")
        buffers = {key: self._device.upload(array) for key, array in arrays.items()}
        values = [self._argument(index, buffers.get(id(each), each)) for index, each in enumerate(arguments)]
        caller = sys._getframe(1)
        origin = f"{caller.f_code.co_name} ({caller.f_code.co_filename}:{caller.f_lineno})"
        if not 0 <= shared < 2**64:
            raise ValueError(f"shared is {shared}")
        launch = library.Launch(
            ctypes.sizeof(library.Launch),
            _dimensions("grid", grid),
            _dimensions("block", block),
            shared,
            (library.Argument * len(values))(*values),
            len(values),
            os.fsencode(origin),
        )
        result = _read_result(Handle("result", library.kernel_launch, self._handle, launch))
        for key, array in arrays.items():
            if array.flags.writeable:
                array[...] = buffers[key].download(allow_unwritten=True)
        raised = result.findings if check else ()
        for listener in launch_listeners:
            listener(self._name, raised)
        if raised:
            raise FindingError(raised)
        return result

    def _argument(self, index: int, value: Any) -> library.Argument:
        kind, size = self._parameters[index]
        if isinstance(value, Buffer):
            return library.Argument(value._handle._as_parameter_)
        try:
            data = _bytes_of(value, kind, size)
        except (OverflowError, TypeError, KeyError):
            raise TypeError(f"argument {index} is {value!r}, which is no .{kind} of {size} bytes") from None
        return library.Argument(None, data, len(data))


def _bytes_of(value: Any, kind: str, size: int) -> bytes:
    if value is None:
        return bytes(size)
    if isinstance(value, (bytes, np.void)):
        return value if isinstance(value, bytes) else value.tobytes()
    # Compilers declare a float as .b32 too.
    if kind[0] == "f" or (kind[0] == "b" and isinstance(value, (float, np.floating))):
        return struct.pack({2: "e", 4: "f", 8: "d"}[size], float(value))
    number = operator.index(value)
    return number.to_bytes(size, "little", signed=number < 0)


def _numbers(given: int | Sequence[int]) -> tuple[int, ...]:
    return tuple(map(operator.index, given if isinstance(given, Sequence) else [given]))


def _dimensions(name: str, given: int | Sequence[int]) -> tuple[int, ...]:
    numbers = _numbers(given)
    if not 1 <= len(numbers) <= 3 or not all(0 <= number < 2**32 for number in numbers):
        raise ValueError(f"{name} is {given}, and has to be one to three counts")
    return (*numbers, 1, 1)[:3]


def _read_result(handle: Handle) -> Result:
    findings: list[Finding] = []
    while line := library.result_finding_json(handle, len(findings)):
        findings.append(Finding.from_report(line.decode(), library.result_finding_text(handle, len(findings)).decode()))
    return Result(tuple(findings), library.result_output(handle).decode(errors="replace"))
