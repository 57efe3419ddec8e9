"""Adapts each client as it is imported. `ptxemu exec` puts this folder first on PYTHONPATH.

Every Python process runs this, so it imports next to nothing, and is written for old releases too.
"""

from __future__ import annotations

import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A module, and the function of ptxemu_clients that gets it before it runs, or after.
BEFORE = {"torch": "pytorch.choose_allocator"}
AFTER = {
    "torch": "pytorch.adapt",
    "torch._inductor.runtime.benchmarking": "for_triton.adapt_inductor_benchmarks",
    "torch._inductor.runtime.triton_heuristics": "for_triton.adapt_inductor_tuner",
    "torch._inductor.compile_fx": "for_triton.adapt_inductor_graphs",
    "triton.compiler.compiler": "for_triton.adapt_loader",
    "triton.runtime.autotuner": "for_triton.adapt_tuner",
    "numba.cuda.cudadrv.driver": "for_numba.adapt_driver",
    "numba.cuda.compiler": "for_numba.adapt_compiler",
    "cupy": "for_cupy.adapt",
    "cupy._core._header_cache_keys": "for_cupy.adapt_header_keys",
    "cupyx._runtime": "for_cupy.adapt_runtime_info",
    "jax._src.hardware_utils": "for_jax.show_the_gpu",
    "_pytest.config": "for_pytest.add_plugin",
}


def call_adapter(path: str, module: Any) -> None:
    name, function = path.split(".")
    try:
        getattr(import_module("ptxemu_clients." + name), function)(module)
    except (AttributeError, ImportError) as error:
        sys.stderr.write(f"ptxemu: warning: this release of {module.__name__} is left as it is: {error}\n")


class ClientWatcher:
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in AFTER:
            return None
        specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, specs), None)
        if spec is not None and spec.loader is not None:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_adapt(module: Any) -> None:
                # One loader may serve many modules.
                is_ours = module.__spec__ is spec
                if is_ours and name in BEFORE:
                    call_adapter(BEFORE[name], module)
                execute(module)
                if is_ours:
                    call_adapter(AFTER[name], module)

            loader.exec_module = execute_and_adapt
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
# A program may take this folder off its path before it imports a client.
import_module("ptxemu_clients")
run_hidden_sitecustomize()
