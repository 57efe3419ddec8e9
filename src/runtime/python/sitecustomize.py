"""Adapts Numba and JAX as they are imported. `ptxemu exec` puts this folder first on PYTHONPATH."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any


def ask_for_line_info(driver: Any) -> None:
    """A cubin with line information holds its PTX, and Numba has no switch for that."""
    complete = getattr(getattr(driver, "_Linker", None), "complete", None)
    if complete is None:
        return

    def complete_with_line_info(linker: Any, *arguments: Any, **options: Any) -> Any:
        linker.lineinfo = True
        return complete(linker, *arguments, **options)

    driver._Linker.complete = complete_with_line_info


def show_the_gpu(hardware: Any) -> None:
    """JAX looks for the kernel driver's files in /dev, and without them goes on quietly on the CPU."""
    hardware.has_visible_nvidia_gpu = lambda: True


CHANGES = {"numba.cuda.cudadrv.driver": ask_for_line_info, "jax._src.hardware_utils": show_the_gpu}


class ClientWatcher:
    """Changes a client's module once that has been imported, and imports nothing itself."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in CHANGES:
            return None
        specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, specs), None)
        if spec is not None and spec.loader is not None:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_change(module: Any) -> None:
                execute(module)
                CHANGES[name](module)

            loader.exec_module = execute_and_change
        return spec


def run_hidden_sitecustomize() -> None:
    """Python imports only the first module of this name, and the user's may come later on the path."""
    here = os.path.dirname(os.path.abspath(__file__))
    spec = PathFinder.find_spec("sitecustomize", [folder for folder in sys.path if os.path.abspath(folder) != here])
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        sys.modules[spec.name] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[spec.name])


sys.meta_path.insert(0, ClientWatcher())
run_hidden_sitecustomize()
