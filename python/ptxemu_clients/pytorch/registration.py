"""Puts our kernels in the place of PyTorch's CUDA kernels."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import Any

import torch

from .. import driver
from .calls import operator_named
from .running import await_turn, run
from .standins import STAND_INS

# Their CUDA kernels launch nothing.
KEPT = {
    *("_efficientzerotensor", "_fused_sdp_choice", "_nested_view_from_buffer", "_reshape_alias", "as_strided"),
    *("_use_cudnn_ctc_loss", "_use_miopen_ctc_loss", "is_set_to", "record_stream", "set_", "unfold", "view"),
    *("view_as_complex", "view_as_real"),
}
ALLOCATORS = {"empty.memory_format", "empty_strided", "resize_"}
SERVE_THE_CPU = (
    "CPU",
    "CompositeExplicitAutograd",
    "CompositeExplicitAutogradNonFunctional",
    "CompositeImplicitAutograd",
)
CUDA = torch._C.DispatchKeySet(torch._C.DispatchKey.CUDA)

library = torch.library.Library("aten", "IMPL")


def own_kernel(name: str) -> Callable[..., Any]:
    return functools.partial(torch.library.get_kernel(f"aten::{name}", "CUDA").call_boxed, CUDA)


def on_the_host(name: str) -> Callable[..., Any]:
    return lambda *positional, **named: run(operator_named(name), positional, named)


def refused(name: str) -> Callable[..., Any]:
    def refuse(*_: Any, **__: Any) -> None:
        raise driver.refuse(f"aten::{name}", f"PyTorch's aten::{name} is not implemented: it has no CPU kernel")

    return refuse


def with_call_site(name: str) -> Callable[..., Any]:
    """The driver cannot look at Python's frames from within the allocator."""
    allocate = own_kernel(name)

    def kernel(*positional: Any, **named: Any) -> Any:
        driver.hold_call_site(True)
        try:
            return allocate(*positional, **named)
        finally:
            driver.hold_call_site(False)

    return kernel


def copier() -> Callable[..., Any]:
    """PyTorch's own copy is a memcpy where it can be, and else calls this one again for copies on the device."""
    own, hosted = own_kernel("copy_"), on_the_host("copy_")

    def is_plain(to: Any, source: Any) -> bool:
        looks = [
            (each.dtype, each.size(), each.is_conj(), each.is_neg(), each.is_contiguous()) for each in (to, source)
        ]
        return bool(looks[0] == looks[1] and to.is_contiguous())

    def kernel(to: Any, source: Any, non_blocking: bool = False) -> Any:
        if to.is_cuda and isinstance(source, torch.Tensor) and source.is_cuda and not is_plain(to, source):
            return hosted(to, source)
        if not isinstance(source, torch.Tensor):
            return hosted(to, source)
        await_turn(torch._C._cuda_getCurrentRawStream((to if to.is_cuda else source).device.index))
        return own(to, source, non_blocking)

    return kernel


def kernel_for(name: str) -> Callable[..., Any] | None:
    has = functools.partial(torch._C._dispatch_has_kernel_for_dispatch_key, f"aten::{name}")
    if name == "copy_":
        return copier()
    if name in ALLOCATORS:
        return with_call_site(name)
    if name in STAND_INS:
        return on_the_host(name)
    if name.partition(".")[0] in KEPT or not has("CUDA"):
        return None
    return on_the_host(name) if any(map(has, SERVE_THE_CPU)) else refused(name)


def hide_from_dynamo(kernel: Any) -> None:
    """It would trace us where a compiled function falls back on eager operators."""
    frames = torch._C._dynamo.eval_frame
    skip = frames._FrameAction.SKIP
    frames.set_code_exec_strategy(kernel.__code__, frames._FrameExecStrategy(skip, skip))


def raise_faults_on_synchronize() -> None:
    synchronize = torch._C._cuda_synchronize

    def synchronize_and_raise() -> None:
        synchronize()
        await_turn(torch._C._cuda_getCurrentRawStream(torch._C._cuda_getDevice()))

    torch._C._cuda_synchronize = synchronize_and_raise


def finish_replays() -> None:
    """A graph's operators need Python's lock, which an extension may hold while it waits for them."""
    replay = torch.cuda.CUDAGraph.replay

    @functools.wraps(replay)
    def replay_and_wait(graph: Any) -> None:
        replay(graph)
        await_turn(torch._C._cuda_getCurrentRawStream(torch._C._cuda_getDevice()))

    torch.cuda.CUDAGraph.replay = replay_and_wait


def register() -> None:
    names = [name[6:] for name in torch._C._dispatch_get_all_op_names() if name.startswith("aten::")]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of overriding a kernel.
        for name in names:
            if kernel := kernel_for(name):
                hide_from_dynamo(kernel)
                library.impl(name, kernel, "CUDA", allow_override=True)
    torch.backends.cudnn.enabled = False
    torch.backends.cuda.enable_cudnn_sdp(False)
    # Autograd's own thread would need Python's lock to drop our tensors, and aborts if Python is ending by then.
    torch._C._set_multithreading_enabled(False)
    driver.defer_faults()
    driver.allocate_at_capture()
    raise_faults_on_synchronize()
    finish_replays()
    if torch._C._cuda_getAllocatorBackend() != "cudaMallocAsync":
        torch.cuda._lazy_call(
            lambda: driver.note("PyTorch was told to pool its memory, which hides overruns of tensors")
        )
