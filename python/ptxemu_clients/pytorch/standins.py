"""What to compute where the CPU has no kernel, or one that rounds or answers otherwise than the GPU's."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import torch

from . import attention, recurrent

Compute = Callable[..., Any]

aten = torch.ops.aten
WIDER = {torch.float16: torch.float32, torch.bfloat16: torch.float32, torch.complex32: torch.complex64}
# The GPU sums these in float32, and rounds once.
SUMMING = {
    *("mm", "bmm", "addmm", "addmm_", "baddbmm", "baddbmm_", "addbmm", "addbmm_", "addmv", "addmv_", "dot", "vdot"),
    *("convolution", "convolution_backward", "embedding_dense_backward", "nll_loss_forward", "nll_loss2d_forward"),
}


def wide(value: Any) -> Any:
    if isinstance(value, list):
        return [wide(part) for part in value]
    return value.to(WIDER[value.dtype]) if isinstance(value, torch.Tensor) and value.dtype in WIDER else value


def put(result: Any, out: Any) -> Any:
    return (out if out.size() == result.size() else out.resize_(result.size())).copy_(result)


def in_float(op: Any, compute: Compute | None = None, stay_wide: tuple[int, ...] = ()) -> Compute:
    """With half-precision arguments as float32. Its results go back to their type, but for those at `stay_wide`."""
    parameters = op._schema.arguments
    names = [parameter.name for parameter in parameters]
    written = [each.name for each in parameters if each.alias_info is not None and each.alias_info.is_write]
    function = compute or op

    def widened(*positional: Any, **named: Any) -> Any:
        given = {**dict(zip(names, positional)), **named}
        types = [value.dtype for value in given.values() if isinstance(value, torch.Tensor) and value.dtype in WIDER]
        if not types:
            return function(*positional, **named)
        wider = {name: wide(value) for name, value in given.items()}
        result = function(*(wider[name] for name in names[: len(positional)]), **{name: wider[name] for name in named})
        originals = {id(wider[name]): given[name] for name in written if isinstance(given.get(name), torch.Tensor)}

        def narrow(value: Any, index: int = 0) -> Any:
            if id(value) in originals:
                return originals[id(value)]
            if not isinstance(value, torch.Tensor) or index in stay_wide:
                return value
            if value.dtype == torch.complex64 and types[0] != torch.bfloat16:
                return value.to(torch.complex32)
            return value.to(types[0].to_real()) if value.dtype == torch.float32 else value

        for name in written:
            if isinstance(given.get(name), torch.Tensor) and given[name] is not wider[name]:
                put(wider[name], given[name])
        return tuple(map(narrow, result, range(len(result)))) if isinstance(result, tuple) else narrow(result)

    return widened


def summing(op: Any) -> Compute:
    widened = in_float(op)

    def compute(*positional: Any, **named: Any) -> Any:
        tensors = [value for value in (*positional, *named.values()) if isinstance(value, torch.Tensor)]
        is_mixed = len({tensor.dtype for tensor in tensors if tensor.is_floating_point()}) > 1
        return (op if is_mixed else widened)(*positional, **named)  # The first then raises.

    return compute


def or_in_float(op: Any) -> Compute:
    def compute(*positional: Any, **named: Any) -> Any:
        try:
            return op(*positional, **named)
        except RuntimeError as error:
            if not re.search(
                r"(not implemented for|Unsupported dtype|tensors of type:) '?(Half|BFloat16|ComplexHalf)", str(error)
            ):
                raise
        return in_float(op)(*positional, **named)

    return compute


def with_output_type(op: Any) -> Compute:
    def compute(*positional: Any, out: Any = None, **named: Any) -> Any:
        result = op(*map(wide, positional[:-1]), **named).to(positional[-1])
        return result if out is None else put(result, out)

    return compute


def softmax(op: Any) -> Compute:
    return lambda x, dim, to_float: op(wide(x), dim, False).to(torch.float32 if to_float else x.dtype)


def softmax_backward(op: Any) -> Compute:
    return lambda grad, y, dim, dtype: op(wide(grad), wide(y), dim, wide(grad).dtype).to(dtype)


def norm_backward(op: Any, weight_at: int) -> Compute:
    """The gradients of the weight and the bias have the weight's type, which need not be the input's."""

    def compute(*positional: Any) -> Any:
        grad, weight = positional[0], positional[weight_at]
        types = grad.dtype, *[(grad if weight is None else weight).dtype] * 2
        return tuple(None if each is None else each.to(dtype) for each, dtype in zip(op(*map(wide, positional)), types))

    return compute


def rms_norm(x: Any, shape: list[int], weight: Any = None, eps: float | None = None) -> Any:
    values = wide(x)
    mean_square = values.square().mean(list(range(-len(shape), 0)), keepdim=True)
    scale = (mean_square + (torch.finfo(values.dtype).eps if eps is None else eps)).rsqrt()
    return (values * scale if weight is None else values * scale * weight).to(x.dtype).contiguous(), scale


def rms_norm_backward(grad: Any, x: Any, shape: list[int], scale: Any, weight: Any, wanted: list[bool]) -> Any:
    normal = wide(x) * scale
    inner = wide(grad) if weight is None else wide(grad) * weight
    of_x = (inner - normal * (inner * normal).mean(list(range(-len(shape), 0)), keepdim=True)) * scale
    of_weight = (wide(grad) * normal).reshape(-1, *shape).sum(0).to(weight.dtype) if wanted[1] else None
    return of_x.to(x.dtype).contiguous() if wanted[0] else None, of_weight


def fused_dropout(x: Any, kept: float, generator: None = None) -> Any:
    mask = torch.empty_like(x, dtype=torch.uint8).bernoulli_(kept)
    return x * mask / kept, mask


STAND_INS: dict[str, Compute] = {
    # These two choose among the GPU's kernels by themselves.
    "convolution": summing(aten.convolution.default),
    "convolution_backward": summing(aten.convolution_backward.default),
    **{
        f"{name}.{overload}": with_output_type(getattr(aten, name).default)
        for name in ("mm", "bmm", "addmm", "baddbmm")
        for overload in ("dtype", "dtype_out")
    },
    "_softmax": softmax(aten._softmax.default),
    "_log_softmax": softmax(aten._log_softmax.default),
    "_softmax_backward_data": softmax_backward(aten._softmax_backward_data.default),
    "_log_softmax_backward_data": softmax_backward(aten._log_softmax_backward_data.default),
    "native_layer_norm": in_float(aten.native_layer_norm.default, stay_wide=(1, 2)),
    "native_layer_norm_backward": norm_backward(aten.native_layer_norm_backward.default, 5),
    "native_batch_norm_backward": norm_backward(aten.native_batch_norm_backward.default, 2),
    "_fused_rms_norm": rms_norm,
    "_fused_rms_norm_backward": rms_norm_backward,
    "_fused_dropout": fused_dropout,
    "_masked_scale": lambda x, mask, scale: x * mask * scale,
    **attention.STAND_INS,
    **{name: in_float(getattr(aten, name).default, compute) for name, compute in recurrent.STAND_INS.items()},
}


def compute_for(name: str, op: Any) -> Compute:
    if name in STAND_INS:
        return STAND_INS[name]
    return summing(op) if name.partition(".")[0] in SUMMING else or_in_float(op)
