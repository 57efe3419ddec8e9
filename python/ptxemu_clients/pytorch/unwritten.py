"""What an operator makes of bytes that nothing has written.

We run it on copies, with those bytes filled in several ways. The elements that come out differently stay unwritten.
That needs no knowledge of the operator, and costs nothing while its arguments are written.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch

from .. import driver
from .calls import Call, leaves
from .places import CPU, Place, assign

# A byte for floating-point numbers: zero, NaN and a number above 1. And one for the others, which may be indices.
FILLS = ((0x00, 0), (0xFF, 1), (0x41, 1))


class Decides(Exception):
    """They decide a number that the program gets, a shape, or whether the operator fails."""


def bytes_of(tensor: Any) -> Any:
    """With one more dimension, for the bytes of each element."""
    flat = torch.empty(tensor.numel(), dtype=tensor.dtype, device=CPU)
    flat.view(tensor.size()).copy_(tensor)
    return flat.view(torch.uint8).view(*tensor.size(), tensor.element_size())


def doubtful_outputs(call: Call, storages: Mapping[int, Any], holed: set[int], seed: int) -> list[Any]:
    """For each leaf of the result and then each argument: which elements are unwritten, or None if none is."""
    spans: dict[int, tuple[int, int]] = {}
    for argument in call.arguments:
        place = argument.place
        if not place.is_empty and (argument.is_written or place.base in holed):
            start, end = spans.get(place.base, (place.storage_bytes, 0))
            spans[place.base] = min(start, place.first - place.base), max(end, place.first - place.base + place.span)
    holes = {base: torch.empty(spans[base][1] - spans[base][0], dtype=torch.bool, device=CPU) for base in holed}
    for base, flags in holes.items():
        driver.get_unwritten(base + spans[base][0], flags.data_ptr(), flags.numel())
    of_floats = {
        argument.place.base
        for argument in call.arguments
        if argument.place.dtype.is_floating_point or argument.place.dtype.is_complex
    }

    def outputs_with(float_byte: int, other_byte: int) -> list[Any] | None:
        copies = dict(storages)
        for base, (start, end) in spans.items():
            copy = torch.empty(end, dtype=torch.uint8, device=CPU)
            copy[start:] = torch.empty(0, dtype=torch.uint8, device=CPU).set_(storages[base])[start:end]
            if base in holes:
                copy[start:].masked_fill_(holes[base], float_byte if base in of_floats else other_byte)
            copies[base] = copy.untyped_storage()
        try:
            result, views = call.compute(copies, seed)
        except (RuntimeError, IndexError, ValueError):
            return None
        written = [view if argument.is_written else None for argument, view in zip(call.arguments, views)]
        own = [None if any(leaf is view for view in views) else leaf for leaf in leaves(result)]
        return [bytes_of(each.to_dense()) if isinstance(each, torch.Tensor) else repr(each) for each in own + written]

    first = outputs_with(*FILLS[0])
    doubts: list[Any] = [None] * len(first or ())
    for fill in FILLS[1 : 3 if holed & of_floats else 2]:
        other = outputs_with(*fill)
        if (first is None) != (other is None):
            raise Decides
        for index, (one, two) in enumerate(zip(first or (), other or ())):
            if one != two if isinstance(one, str) else one.size() != two.size():
                raise Decides
            if not isinstance(one, str) and not torch.equal(one, two):
                differs = (one != two).any(-1)
                doubts[index] = differs if doubts[index] is None else doubts[index] | differs
    return doubts


def mark(place: Place, doubtful: Any) -> None:
    flags = torch.zeros(place.span, dtype=torch.bool, device=CPU)
    item = place.dtype.itemsize
    by_element = flags.as_strided((*place.size, item), (*(step * item for step in place.stride), 1))
    assign(by_element, doubtful.unsqueeze(-1).expand(by_element.size()))
    driver.add_unwritten(place.first, flags.data_ptr(), flags.numel())
