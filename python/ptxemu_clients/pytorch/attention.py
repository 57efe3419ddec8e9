"""The fused kernels of scaled_dot_product_attention, by its plain formulas in float32."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from .places import CPU


class Attention:
    """Tensors are (batch, head, position, feature). Several heads of the query may share one of the key."""

    def __init__(self, query: Any, key: Any, value: Any, scale: float | None) -> None:
        self.given = query, key, value
        self.group = query.size(1) // key.size(1)
        self.query = query.float()
        self.key, self.value = (each.float().repeat_interleave(self.group, 1) for each in (key, value))
        self.scale = query.size(-1) ** -0.5 if scale is None else scale

    def weigh(self, bias: Any, last_diagonal: int | None, dropout: float, seed: Any) -> Attention:
        scores = self.query @ self.key.mT * self.scale
        if bias is not None:
            scores += bias
        if last_diagonal is not None:
            hidden = torch.ones(scores.shape[-2:], dtype=torch.bool, device=CPU).triu(last_diagonal + 1)
            scores.masked_fill_(hidden, -torch.inf)
        self.log_sum = scores.logsumexp(-1)
        # A row that may look at nothing gives zeros.
        self.weights = scores.sub_(self.log_sum.nan_to_num(torch.nan, torch.inf, 0).unsqueeze(-1)).exp_()
        self.kept = None
        if dropout > 0:
            generator = torch.Generator(CPU).manual_seed(int(seed.flatten()[0]))
            self.kept = torch.empty_like(scores).bernoulli_(1 - dropout, generator=generator) / max(1 - dropout, 1e-30)
        return self

    def dropped(self, weights: Any) -> Any:
        return weights if self.kept is None else weights * self.kept

    def output(self, laid_out_as: Any) -> Any:
        result = self.dropped(self.weights) @ self.value
        return laid_out(result, laid_out_as, self.given[0].dtype)

    def gradients(self, grad: Any, layout: Callable[[Any], Any]) -> tuple[Any, ...]:
        """Of the query, the key, the value and the bias."""
        of_weights = self.dropped(grad.float() @ self.value.mT)
        of_scores = self.weights * (of_weights - (of_weights * self.weights).sum(-1, keepdim=True))
        shared = of_scores.mT @ self.query * self.scale, self.dropped(self.weights).mT @ grad.float()
        three = of_scores @ self.key * self.scale, *(each.unflatten(1, (-1, self.group)).sum(2) for each in shared)
        return *(laid_out(each, layout(given), given.dtype) for each, given in zip(three, self.given)), of_scores


BY_POSITION = (0, 2, 1, 3)


def order_of(tensor: Any) -> tuple[int, ...]:
    return *sorted(range(3), key=lambda dim: -tensor.stride(dim)), 3


def laid_out(values: Any, order: tuple[int, ...], dtype: Any) -> Any:
    return torch.empty_permuted(values.size(), order, dtype=dtype, device=CPU).copy_(values)


def new_seed(dropout: float, *shape: int) -> Any:
    return torch.randint(2**31, shape, device=CPU) if dropout > 0 else torch.zeros(shape, dtype=torch.int64, device=CPU)


def ending_together(query: Any, key: Any, is_causal: bool) -> int | None:
    return key.size(2) - query.size(2) if is_causal else None


def flash(
    query: Any,
    key: Any,
    value: Any,
    dropout: float = 0,
    is_causal: bool = False,
    _debug: bool = False,
    *,
    scale: Any = None,
) -> Any:
    seed = new_seed(dropout, 2).view(torch.uint64)
    state = Attention(query, key, value, scale).weigh(None, ending_together(query, key, is_causal), dropout, seed)
    unused = new_seed(0).view(torch.uint64), query.new_empty(0)
    return state.output(order_of(query)), state.log_sum, None, None, query.size(2), key.size(2), seed, *unused


def flash_backward(grad: Any, query: Any, key: Any, value: Any, *rest: Any, scale: Any = None) -> Any:
    dropout, is_causal, seed, _ = rest[-4:]
    state = Attention(query, key, value, scale).weigh(None, ending_together(query, key, is_causal), dropout, seed)
    return state.gradients(grad, order_of)[:3]


def efficient(
    query: Any,
    key: Any,
    value: Any,
    bias: Any,
    wants_log_sum: bool,
    dropout: float = 0,
    is_causal: bool = False,
    *,
    scale: Any = None,
) -> Any:
    seed = new_seed(dropout)
    state = Attention(query, key, value, scale).weigh(bias, 0 if is_causal else None, dropout, seed)
    log_sum = torch.nn.functional.pad(state.log_sum, (0, -query.size(2) % 32))
    return state.output(BY_POSITION), log_sum if wants_log_sum else log_sum[..., :0].clone(), seed, new_seed(0)


def efficient_backward(grad: Any, query: Any, key: Any, value: Any, bias: Any, *rest: Any, scale: Any = None) -> Any:
    seed, _, dropout, wanted = rest[2:6]
    is_causal = any(rest[6:])
    state = Attention(query, key, value, scale).weigh(bias, 0 if is_causal else None, dropout, seed)
    *three, of_bias = state.gradients(grad, lambda _: BY_POSITION)
    return *three, of_bias.to(bias.dtype) if wanted[3] and bias is not None else None


def cudnn(
    query: Any,
    key: Any,
    value: Any,
    bias: Any,
    _wants_log_sum: bool,
    dropout: float = 0,
    is_causal: bool = False,
    _debug: bool = False,
    *,
    scale: Any = None,
) -> Any:
    seed = new_seed(dropout)
    state = Attention(query, key, value, scale).weigh(bias, 0 if is_causal else None, dropout, seed)
    lengths = None, None, query.size(2), key.size(2)
    return state.output(order_of(query)), state.log_sum.unsqueeze(-1), *lengths, seed, new_seed(0), None


def cudnn_backward(grad: Any, query: Any, key: Any, value: Any, *rest: Any, scale: Any = None) -> Any:
    _, _, seed, _, bias, *_, dropout, is_causal = rest
    state = Attention(query, key, value, scale).weigh(bias, 0 if is_causal else None, dropout, seed)
    return state.gradients(grad, order_of)[:3]


STAND_INS: dict[str, Callable[..., Any]] = {
    "_scaled_dot_product_flash_attention": flash,
    "_scaled_dot_product_flash_attention_backward": flash_backward,
    "_scaled_dot_product_efficient_attention": efficient,
    "_scaled_dot_product_efficient_attention_backward": efficient_backward,
    "_scaled_dot_product_cudnn_attention": cudnn,
    "_scaled_dot_product_cudnn_attention_backward": cudnn_backward,
}
