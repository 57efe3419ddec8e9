"""Runs NVIDIA PTX on a CPU, and checks every access. The manual's page on Python has examples."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .findings import Error, Finding, FindingError, SourceLine

if TYPE_CHECKING:
    from .device import Buffer, Device, Kernel, Module, Result

__all__ = ["Buffer", "Device", "Error", "Finding", "FindingError", "Kernel", "Module", "Result", "SourceLine"]


def __getattr__(name: str) -> Any:
    """The command and the plug-in need neither NumPy nor the library."""
    if name not in __all__:
        raise AttributeError(f"module 'ptxemu' has no attribute {name!r}")
    from . import device

    return getattr(device, name)
