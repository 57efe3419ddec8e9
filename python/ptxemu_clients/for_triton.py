"""Triton, and PyTorch's Inductor above it: source lines, and autotuning where times mean nothing."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import Any

from .images import fat_binary

ANY_TIME = 1.0  # Among equals the first wins.


def runs_all() -> bool:
    return os.environ.get("PTXEMU_AUTOTUNE") == "all"


def without_lines_of_inline_asm(ptx: str) -> str:
    """A .loc in there counts the lines of the asm too."""
    return re.sub(r"(?s)// begin inline asm.*?// end inline asm", lambda asm: re.sub(r"\.loc\s.*", "", asm[0]), ptx)


def adapt_loader(compiler: Any) -> None:
    load = compiler.CompiledKernel._init_handles

    def load_with_lines(kernel: Any) -> None:
        if kernel.module is not None or "ptx" not in kernel.asm:
            load(kernel)
            return
        cubin = kernel.kernel
        kernel.kernel = fat_binary(without_lines_of_inline_asm(kernel.asm["ptx"]), cubin)
        try:
            load(kernel)
        finally:
            kernel.kernel = cubin

    compiler.CompiledKernel._init_handles = load_with_lines


def adapt_tuner(autotuner: Any) -> None:
    tuner_class = autotuner.Autotuner
    prune = tuner_class.prune_configs

    def fits(tuner: Any, config: Any, named: dict[str, Any]) -> bool:
        """Whether it compiles, and the GPU has room for it."""
        from triton.compiler.errors import CompileTimeAssertionFailure
        from triton.runtime.errors import OutOfResources, PTXASError

        settings = {**named, **config.all_kwargs()}
        if config.pre_hook is not None:
            config.pre_hook({**tuner.nargs, **settings})
        try:
            kernel = tuner.fn.run(*tuner.nargs.values(), **{"grid": None, **settings, "warmup": True})
            if kernel is not None:
                kernel._init_handles()
        except (OutOfResources, CompileTimeAssertionFailure, PTXASError):
            return False
        return True

    def prune_to_first(tuner: Any, named: dict[str, Any]) -> Any:
        tuner.cache_results = False  # What a real GPU has chosen stays, and is not used.
        configs = prune(tuner, named)
        if runs_all() or len(configs) == 1:
            return configs
        return [next((config for config in configs if fits(tuner, config, named)), configs[0])]

    def run_once(call: Callable[[], object], quantiles: tuple[float, ...]) -> list[float]:
        if runs_all():
            call()
        return [ANY_TIME] * len(quantiles)

    tuner_class.prune_configs = prune_to_first
    tuner_class.do_bench = property(lambda _: run_once, lambda _, __: None)


def adapt_inductor_benchmarks(benchmarking: Any) -> None:
    def run_once(_benchmarker: Any, call: Callable[[], object], *_: Any, **__: Any) -> float:
        if runs_all():
            call()
        return ANY_TIME

    for value in vars(benchmarking).values():
        if isinstance(value, type) and issubclass(value, benchmarking.Benchmarker):
            for name in ("benchmark_gpu", "benchmark_gpu_with_cuda_graph"):
                setattr(value, name, run_once)


def adapt_inductor_tuner(heuristics: Any) -> None:
    """Its own launcher loads cubins by itself, and its cache would keep our choice."""
    config = heuristics.torch._inductor.config
    config.use_static_cuda_launcher = False
    config.autotune_local_cache = False


def adapt_inductor_graphs(compile_fx: Any) -> None:
    """Its trees of CUDA graphs need PyTorch's pools. Without them, the same kernels are launched one by one."""
    compile_fx.cudagraphify = lambda model, *_, **__: model
