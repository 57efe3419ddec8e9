"""Where a CUDA tensor lies, and the CPU tensor on the same bytes."""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

import torch

from ..driver import Rows

CPU = torch.device("cpu")


class Place(NamedTuple):
    """It does not keep the tensor alive, so a graph may hold it."""

    base: int  # Of its storage.
    storage_bytes: int
    offset: int
    size: tuple[int, ...]
    stride: tuple[int, ...]
    dtype: Any
    is_conj: bool
    is_neg: bool

    @staticmethod
    def of(tensor: Any) -> Place:
        storage = tensor.untyped_storage()
        where = storage.data_ptr(), storage.nbytes(), tensor.storage_offset()
        return Place(*where, tensor.size(), tensor.stride(), tensor.dtype, tensor.is_conj(), tensor.is_neg())

    @property
    def is_empty(self) -> bool:
        return 0 in self.size

    @property
    def first(self) -> int:
        return self.base + self.offset * int(self.dtype.itemsize)

    @property
    def span(self) -> int:
        """The bytes from its first to its last."""
        return (1 + sum((size - 1) * step for size, step in zip(self.size, self.stride))) * int(self.dtype.itemsize)

    def rows(self) -> list[Rows]:
        """Just its own bytes, and not those between them."""
        if self.is_empty:
            return []
        item = self.dtype.itemsize
        axes = [[item, 1]]  # A count and a step, in bytes.
        for step, size in sorted(
            (step * item, size) for step, size in zip(self.stride, self.size) if size > 1 and step
        ):
            count, inner = axes[-1]
            if step % inner == 0 and step <= count * inner:
                axes[-1][0] = count + (size - 1) * step // inner
            else:
                axes.append([size, step])
        if len(axes) == 1:
            return [Rows(self.first, axes[0][0])]
        longest = sorted(axes[1:], reverse=True)
        nested = [number for axis in sorted(longest[:2], key=lambda axis: axis[1]) for number in axis]
        starts = itertools.product(*(range(0, count * step, step) for count, step in longest[2:]))
        return [Rows(self.first + sum(start), axes[0][0], *nested) for start in starts]

    def on(self, storage: Any) -> Any:
        """The same view of a CPU storage."""
        if self.is_empty:
            return torch.empty_strided(self.size, self.stride, dtype=self.dtype, device=CPU)
        tensor = torch.empty(0, dtype=self.dtype, device=CPU).set_(storage, self.offset, self.size, self.stride)
        if self.is_conj:
            torch._C._set_conj(tensor, True)
        if self.is_neg:
            torch._C._set_neg(tensor, True)
        return tensor


def storage_at(host: int, count: int) -> Any:
    return torch._C._construct_storage_from_data_pointer(host, CPU, count)


def assign(to: Any, source: Any) -> None:
    """A copy between tensors with the same strides, which may repeat an element."""
    if 0 in to.stride() and to.numel() > 0:
        index = tuple(slice(None) if step else slice(1) for step in to.stride())
        to, source = to[index], source[index]
    to.copy_(source)
