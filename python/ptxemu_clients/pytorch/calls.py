"""One call of an operator, apart from the memory that it runs on."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import torch

from .. import driver
from .places import CPU, Place
from .standins import compute_for

# In place, and with no regard for what was there.
OVERWRITERS = {
    *("copy_", "fill_", "zero_", "_foreach_copy_", "_foreach_zero_", "bernoulli_", "cauchy_", "exponential_"),
    *("geometric_", "log_normal_", "normal_", "random_", "uniform_"),
}
# These take indices, lengths or scalars from the CPU.
MIXERS = ("copy_", "index.", "index_put", "_index_put", "_ctc_loss", "_foreach_", "_fused_", "_scaled_dot_product")


class Operator:
    def __init__(self, name: str) -> None:
        packet, _, overload = name.partition(".")
        self.name = f"aten::{name}"
        self.op = getattr(getattr(torch.ops.aten, packet), overload or "default")
        self.compute = compute_for(name, self.op)
        parameters = self.op._schema.arguments
        self.names = [parameter.name for parameter in parameters]
        self.written = {each.name for each in parameters if each.alias_info is not None and each.alias_info.is_write}
        self.unread = {
            each.name for each in parameters if each.is_out or (packet in OVERWRITERS and each.name == "self")
        }
        # A Python number that was wrapped in a tensor comes to us bare, and few operators wrap it again.
        wraps = torch._C._should_allow_numbers_as_tensors(packet)
        self.need_wrapping = {each.name for each in parameters if str(each.type) == "Tensor" and not wraps}
        self.is_random = torch.Tag.nondeterministic_seeded in self.op.tags
        self.may_mix = name.startswith(MIXERS)
        self.waits = packet in ("_local_scalar_dense", "equal") or torch.Tag.dynamic_output_shape in self.op.tags


@functools.cache
def operator_named(name: str) -> Operator:
    return Operator(name)


class Argument(NamedTuple):
    name: str
    place: Place
    is_read: bool
    is_written: bool


class Slot(NamedTuple):
    """Stands for an argument, by its index."""

    number: int


def mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, (list, tuple)) and not isinstance(value, (Slot, torch.Size)):
        return (list if isinstance(value, list) else tuple)(mapped(part, change) for part in value)
    return change(value)


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, (list, tuple)):
        for part in value:
            yield from leaves(part)
    else:
        yield value


def mixed_devices(first: Any, second: Any) -> RuntimeError:
    return RuntimeError(
        f"Expected all tensors to be on the same device, but found at least two devices, {first} and {second}!"
    )


class Call:
    def __init__(self, operator: Operator, positional: tuple[Any, ...], named: dict[str, Any], tensors: list[Any]):
        """Adds its CUDA tensors to `tensors`, in the order of `arguments`."""
        self.operator = operator
        self.arguments: list[Argument] = []
        self.device: Any = None
        self.generator: Any = None
        self.has_drawn = False

        def take(name: str, value: Any) -> Any:
            if isinstance(value, torch.Tensor):
                is_written = name in operator.written
                if not value.is_cuda:
                    if is_written or (value.dim() > 0 and not operator.may_mix):
                        raise mixed_devices(self.device or "cuda:0", value.device)
                    return value
                if self.device is None:
                    self.device = value.device
                elif value.device != self.device and not operator.may_mix:
                    raise mixed_devices(self.device, value.device)
                self.arguments.append(Argument(name, Place.of(value), name not in operator.unread, is_written))
                tensors.append(value)
                return Slot(len(tensors) - 1)
            if name in operator.need_wrapping and isinstance(value, (int, float, complex)):
                partner = next(each for each in positional if isinstance(each, torch.Tensor))
                return torch.scalar_tensor(value, dtype=torch.result_type(partner, value), device=CPU)
            if isinstance(value, torch.device):
                self.device = self.device or value
                return CPU
            if isinstance(value, torch.Generator):
                if value.device.type != "cuda":
                    raise RuntimeError(f"Expected a 'cuda' device type for generator but found '{value.device.type}'")
                self.generator = value
                return None
            return value

        self.positional = [
            mapped(value, functools.partial(take, name)) for name, value in zip(operator.names, positional)
        ]
        self.named = {name: mapped(value, functools.partial(take, name)) for name, value in named.items()}
        if self.device is None or self.device.index is None:
            self.device = torch.device("cuda", torch._C._cuda_getDevice())

    def apply(self, function: Callable[..., Any], views: list[Any]) -> Any:
        def fill(value: Any) -> Any:
            return views[value.number] if isinstance(value, Slot) else value

        named = {name: mapped(value, fill) for name, value in self.named.items()}
        return function(*mapped(self.positional, fill), **named)

    def compute(self, storages: Mapping[int, Any], seed: int) -> tuple[Any, list[Any]]:
        """On CPU storages, by the address of each on the device. Gives the result, and what each argument has become."""
        views = [argument.place.on(storages.get(argument.place.base)) for argument in self.arguments]
        try:
            return self.with_seed(views, seed), views
        except RuntimeError as error:
            if "not resizable" not in str(error):
                raise
        views = [
            argument.place.on(storages.get(argument.place.base))
            if argument.is_read
            else torch.empty(0, dtype=argument.place.dtype, device=CPU)
            for argument in self.arguments
        ]
        return self.with_seed(views, seed), views

    def with_seed(self, views: list[Any], seed: int) -> Any:
        if not self.operator.is_random:
            return self.apply(self.operator.compute, views)
        generator = torch.default_generator
        programs = generator.get_state()
        start = generator.manual_seed(seed).get_state()
        try:
            return self.apply(self.operator.compute, views)
        finally:
            self.has_drawn = not torch.equal(generator.get_state(), start)
            generator.set_state(programs)

    def waits(self) -> bool:
        """Whether a GPU has to finish it before the call can return."""
        if self.operator.name.startswith("aten::index."):
            return any(argument.place.dtype in (torch.bool, torch.uint8) for argument in self.arguments[1:])
        return self.operator.waits

    def cuda_generator(self) -> Any:
        return self.generator or torch.cuda.default_generators[self.device.index]


def seed_from(seed: int, offset: int) -> int:
    """The CPU's generator takes 32 bits."""
    return ((seed + 1) * 0x9E3779B97F4A7C15 + offset) % 2**64 * 0xBF58476D1CE4E5B9 % 2**64 >> 32


def operands_of(arguments: list[Argument]) -> list[driver.Operand]:
    return [
        driver.Operand(rows, use, argument.name)
        for argument in arguments
        for use, applies in ((driver.INSPECT, argument.is_read), (driver.WRITE, argument.is_written))
        if applies
        for rows in argument.place.rows()
    ]
