"""JAX looks for the kernel driver's files in /dev, and without them goes on quietly on the CPU."""

from __future__ import annotations

from typing import Any


def show_the_gpu(hardware: Any) -> None:
    hardware.has_visible_nvidia_gpu = lambda: True
