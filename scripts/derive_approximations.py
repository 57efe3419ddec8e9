#!/usr/bin/env python3
"""Writes the coefficients of the approximate functions to standard output.

    scripts/derive_approximations.py > src/semantics/approximate/tables.cpp

The method is that of Oberman and Siu, "A High-Performance Area-Efficient Multifunction Interpolator" (2005).
"""

import math
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Function:
    name: str
    value: Callable[[float], float]  # Of a row's number, plus the part of the row that has gone by.
    rows: int
    offset_bits: int  # Of the argument, below those that pick the row.
    sum_bits: int  # Below the point, in the sum of the three terms.
    constant_shift: int
    square_shift: int
    bias: int = 0  # The unit adds it to every sum.
    corrections: dict[int, int] = field(default_factory=dict)  # Of constants, by row.


def root(row: float) -> float:
    return math.sqrt(1 + row / 64 if row < 64 else row / 32)


def sine(row: float) -> float:
    return math.sin(row * math.pi / 128)


# The widths and biases are those that the envytools project measured on a G80, which has no root. The bias of
# that, and the corrections, are fitted to results of an H100.
FUNCTIONS = (
    Function("reciprocal", lambda row: 1 / (1 + row / 128), 128, 16, 39, 13, 0, 0x47E7),
    Function("reciprocal_root", lambda row: 1 / root(row), 128, 17, 40, 14, 2, 0x7FFF, {29: 1, 70: 1, 76: 1}),
    Function("root", root, 128, 17, 39, 13, 0, 0x5000),
    Function("exponential", lambda row: 2 ** (row / 64), 64, 17, 38, 13, 0, 0x77E2),
    Function("logarithm", lambda row: math.log2(1 + row / 64), 64, 17, 38, 12, 1, 0x3345),
    Function("sine", sine, 64, 17, 37, 12, 0, 0, {0: 1, 2: -1, 18: -1, 46: -1}),
)
SQUARE_BITS = 15
SAMPLES = 1024


def coefficients(function: Function, row: int) -> tuple[int, int, int]:
    def exact(part: float) -> float:
        return math.ldexp(function.value(row + part), function.sum_bits)

    # The best parabola has its greatest errors, with signs in turn, at the ends and the quarters.
    curvature = (exact(0) - exact(0.25) - exact(0.75) + exact(1)) * 8 / 3
    rise = (exact(1) - exact(0) + exact(0.75) - exact(0.25)) * 2 / 3
    # Each coefficient makes up for the rounding of those before it.
    linear_unit, square_unit = 1 << function.offset_bits, 1 << (SQUARE_BITS + function.square_shift)
    linear = round((rise - curvature) / linear_unit)
    square = round((rise - linear * linear_unit) / square_unit)
    parts = [step / SAMPLES * (1 - 1 / linear_unit) for step in range(SAMPLES + 1)]
    rests = [exact(part) - (linear * linear_unit + square * square_unit * part) * part for part in parts]
    constant = round((max(rests) + min(rests)) / 2 / (1 << function.constant_shift))
    return constant + function.corrections.get(row, 0), linear, square


def wrapped(numbers: list[int]) -> str:
    text = "{" + ", ".join(f"{number % 2**32:#010x}" for number in numbers) + "},"
    return textwrap.fill(text, 110, initial_indent="    ", subsequent_indent="     ")


def main() -> None:
    print("// Written by scripts/derive_approximations.py.")
    print('#include "semantics/approximate/unit.hpp"\n')
    print("namespace ptxemu::semantics::approximate {\n\n// clang-format off")
    for function in FUNCTIONS:
        rows = [coefficients(function, row) for row in range(function.rows)]
        print(f"constinit const Table<{function.rows}> {function.name}_table{{")
        print(wrapped([((c0 << function.constant_shift) + function.bias) >> 8 for c0, _, _ in rows]))
        print(wrapped([c1 << 14 | (c2 << function.square_shift) % 2**14 for _, c1, c2 in rows]))
        print(f"    {function.bias % 256}}};")
    print("// clang-format on\n\n}  // namespace ptxemu::semantics::approximate")


if __name__ == "__main__":
    main()
