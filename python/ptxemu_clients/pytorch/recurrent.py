"""The fused cells of LSTM and GRU. Each leaves in a workspace what its backward pass needs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch


def biased(gates: Any, bias: Any) -> Any:
    return gates if bias is None else gates + bias


def lstm(from_input: Any, from_hidden: Any, cell: Any, input_bias: Any = None, hidden_bias: Any = None) -> Any:
    enter, forget, new, leave = (biased(from_input, input_bias) + biased(from_hidden, hidden_bias)).chunk(4, 1)
    enter, forget, new, leave = enter.sigmoid(), forget.sigmoid(), new.tanh(), leave.sigmoid()
    next_cell = forget * cell + enter * new
    return leave * next_cell.tanh(), next_cell, torch.cat([enter, forget, new, leave], 1)


def lstm_backward(of_hidden: Any, of_cell: Any, cell: Any, next_cell: Any, workspace: Any, has_bias: bool) -> Any:
    enter, forget, new, leave = workspace.chunk(4, 1)
    of_hidden = torch.zeros_like(cell) if of_hidden is None else of_hidden
    squashed = next_cell.tanh()
    total = biased(of_hidden * leave * (1 - squashed**2), of_cell)
    parts = [
        total * new * enter * (1 - enter),
        total * cell * forget * (1 - forget),
        total * enter * (1 - new**2),
        of_hidden * squashed * leave * (1 - leave),
    ]
    of_gates = torch.cat(parts, 1)
    return of_gates, total * forget, of_gates.sum(0) if has_bias else None


def gru(from_input: Any, from_hidden: Any, hidden: Any, input_bias: Any = None, hidden_bias: Any = None) -> Any:
    inputs, hiddens = biased(from_input, input_bias).chunk(3, 1), biased(from_hidden, hidden_bias).chunk(3, 1)
    reset, keep = (inputs[0] + hiddens[0]).sigmoid(), (inputs[1] + hiddens[1]).sigmoid()
    new = (inputs[2] + reset * hiddens[2]).tanh()
    return new + keep * (hidden - new), torch.cat([reset, keep, new, hidden, hiddens[2]], 1)


def gru_backward(grad: Any, workspace: Any, has_bias: bool) -> Any:
    reset, keep, new, hidden, from_hidden = workspace.chunk(5, 1)
    of_new = grad * (1 - keep) * (1 - new**2)
    shared = [of_new * from_hidden * reset * (1 - reset), grad * (hidden - new) * keep * (1 - keep)]
    of_gates = torch.cat([*shared, of_new], 1), torch.cat([*shared, of_new * reset], 1)
    return *of_gates, grad * keep, *(each.sum(0) if has_bias else None for each in of_gates)


STAND_INS: dict[str, Callable[..., Any]] = {
    "_thnn_fused_lstm_cell": lstm,
    "_thnn_fused_lstm_cell_backward_impl": lstm_backward,
    "_thnn_fused_gru_cell": gru,
    "_thnn_fused_gru_cell_backward": gru_backward,
}
