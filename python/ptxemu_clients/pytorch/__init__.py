"""PyTorch, from its ordinary wheel.

That holds no PTX, so its own kernels cannot be emulated. Its tensors stay CUDA tensors, and each of its operators
runs as its CPU kernel, on the emulator's memory. Every other kernel is emulated.
"""

from __future__ import annotations

import os
from typing import Any

OLDEST = (2, 15)


def choose_allocator(_torch: Any) -> None:
    """This one asks the driver for each tensor, and still keeps statistics and serves graphs."""
    names = ("PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF")
    name = next((name for name in names if name in os.environ), names[0])
    settings = [setting for setting in os.environ.get(name, "").split(",") if setting.strip()]
    if not any(setting.strip().startswith("backend") for setting in settings):
        os.environ[name] = ",".join([*settings, "backend:cudaMallocAsync"])


def adapt(torch: Any) -> None:
    if getattr(getattr(torch, "version", None), "cuda", None) is None:
        return
    version = torch.__version__
    try:
        if tuple(int(part) for part in version.split(".")[:2]) < OLDEST:
            raise ImportError("the oldest that is served is {}.{}".format(*OLDEST))
        from .registration import register

        register()
    except (ImportError, AttributeError, TypeError, RuntimeError) as error:
        message = f"the operators of PyTorch {version} cannot run on the host: {error}"
        torch.cuda._lazy_call(lambda: refuse_version(message))


def refuse_version(message: str) -> None:
    """Allocation and copies work all the same, so the program goes on."""
    from .. import driver

    driver.refuse("PyTorch", message)
