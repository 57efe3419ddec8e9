"""An operator in its stream: at once, or as a node of the graph that is being captured."""

from __future__ import annotations

import itertools
from typing import Any

import torch

from .. import driver
from . import unwritten
from .calls import Argument, Call, Operator, leaves, mapped, operands_of, seed_from
from .places import Place, assign, storage_at

Key = torch._C.DispatchKey
# The CUDA operator has been through these already.
ABOVE_US = torch._C.DispatchKeySet(Key.AutocastCPU).add(Key.ADInplaceOrView).add(Key.AutogradFunctionality)
PHILOX_STEP = 4  # An offset has to be a multiple of it.

replays = itertools.count(2**40, PHILOX_STEP)


def await_turn(stream: int) -> bool:
    try:
        return driver.await_turn(stream)
    except driver.CudaError as error:
        raise torch.AcceleratorError(f"{error}. ptxemu's finding says where.") from None


def run(operator: Operator, positional: tuple[Any, ...], named: dict[str, Any]) -> Any:
    driver.note("PyTorch's own operators ran on the host, and were not emulated")
    with torch._C.DisableTorchFunction(), torch._C._ExcludeDispatchKeyGuard(ABOVE_US):
        tensors: list[Any] = []
        call = Call(operator, positional, named, tensors)
        previous = torch._C._cuda_exchangeDevice(call.device.index)
        try:
            stream = torch._C._cuda_getCurrentRawStream(call.device.index)
            return (capture if await_turn(stream) else run_now)(call, tensors, stream)
        finally:
            torch._C._cuda_exchangeDevice(previous)


def host_storage(place: Place) -> Any:
    host, _ = driver.view(driver.Rows(place.base, place.storage_bytes))
    return storage_at(host or 0, place.storage_bytes)


def fill_from(tensor: Any, source: Any) -> Place:
    place = Place.of(tensor)
    if not place.is_empty:
        assign(place.on(host_storage(place)), source)
    return place


def like(source: Any, device: Any) -> Any:
    return torch.empty_strided(source.size(), source.stride(), dtype=source.dtype, device=device)


def run_now(call: Call, tensors: list[Any], stream: int) -> Any:
    name = call.operator.name
    storages: dict[int, Any] = {}
    incomplete: set[int] = set()
    gaps: list[tuple[Argument, int]] = []
    for argument in call.arguments:
        place = argument.place
        if place.is_empty:
            continue
        if place.base not in storages:
            host, gap = driver.view(driver.Rows(place.base, place.storage_bytes))
            if host is None:
                driver.submit(stream, name, operands_of([argument]))  # For the finding.
                await_turn(stream)
                raise RuntimeError(f"`{argument.name}` of {name} has a storage that is no allocation")
            storages[place.base] = storage_at(host, place.storage_bytes)
            if gap:
                incomplete.add(place.base)
        if argument.is_read and place.base in incomplete:
            found = (driver.view(rows)[1] for rows in place.rows())
            gaps += [(argument, gap) for gap in itertools.islice(filter(None, found), 1)]

    generator = call.cuda_generator() if call.operator.is_random else None
    seed = seed_from(generator.initial_seed(), generator.get_offset()) if generator else 0
    doubts: list[Any] = []
    if gaps:
        try:
            doubts = unwritten.doubtful_outputs(call, storages, {argument.place.base for argument, _ in gaps}, seed)
        except unwritten.Decides:
            driver.tell_of_unwritten(name, gaps[0][0].name, gaps[0][1])
    result, views = call.compute(storages, seed)
    if generator and call.has_drawn:
        generator.set_offset(generator.get_offset() + PHILOX_STEP)

    arguments = [after_resizing(*each) for each in zip(call.arguments, tensors, views)]
    originals = {id(view): tensor for view, tensor in zip(views, tensors)}
    places: list[Place | None] = []

    def to_device(leaf: Any) -> Any:
        places.append(None)
        if not isinstance(leaf, torch.Tensor):
            return leaf
        if id(leaf) in originals:
            return originals[id(leaf)]
        if leaf.layout != torch.strided or leaf.is_quantized or leaf.is_nested:
            return leaf.to(call.device)
        tensor = like(leaf, call.device)
        places[-1] = fill_from(tensor, leaf)
        return tensor

    result = mapped(result, to_device)
    driver.submit(stream, name, operands_of(arguments + [Argument("result", at, False, True) for at in places if at]))
    for output, doubtful in zip(places + [argument.place for argument in arguments], doubts):
        if output is not None and doubtful is not None:
            unwritten.mark(output, doubtful)
    if call.waits():
        driver.synchronize(stream)
    return result


def after_resizing(argument: Argument, tensor: Any, view: Any) -> Argument:
    """An operator may give an output another shape, and other memory."""
    place = argument.place
    if not argument.is_written:
        return argument
    has_moved = view.untyped_storage().resizable()
    if not has_moved and view.size() == place.size and view.stride() == place.stride:
        return argument
    if view.size() != place.size or not has_moved:
        tensor.resize_(view.size()).as_strided_(view.size(), view.stride())
    return argument._replace(place=fill_from(tensor, view) if has_moved else Place.of(tensor))


def capture(call: Call, tensors: list[Any], stream: int) -> Any:
    name = call.operator.name
    if call.waits():
        driver.synchronize(stream)  # Fails, as on a GPU.
    metas = [like(tensor, "meta") for tensor in tensors]
    try:
        shapes = call.apply(call.operator.op, metas)
    except NotImplementedError:
        raise driver.refuse(name, f"{name} cannot be captured in a graph: its shapes are not known") from None
    for index, (argument, tensor, meta) in enumerate(zip(call.arguments, tensors, metas)):
        if meta.size() != tensor.size():
            call.arguments[index] = argument._replace(place=Place.of(tensor.resize_(meta.size())))
    originals = {id(meta): tensor for meta, tensor in zip(metas, tensors)}
    outputs: list[Argument | None] = []

    def allocate(leaf: Any) -> Any:
        is_new = isinstance(leaf, torch.Tensor) and id(leaf) not in originals
        made = like(leaf, call.device) if is_new else originals.get(id(leaf), leaf)
        outputs.append(Argument("result", Place.of(made), False, True) if is_new else None)
        return made

    result = mapped(shapes, allocate)
    arguments = call.arguments + [output for output in outputs if output]
    operands = operands_of(arguments)
    places = [argument.place for argument in arguments for _ in operands_of([argument])]
    seed = call.cuda_generator().initial_seed() if call.operator.is_random else 0

    def replay(hosts: list[int]) -> None:
        storages = {
            place.base: storage_at(host - (operand.rows.first - place.base), place.storage_bytes)
            for place, operand, host in zip(places, operands, hosts)
        }
        try:
            with torch._C.DisableTorchFunction(), torch._C._ExcludeDispatchKeyGuard(ABOVE_US):
                computed, _ = call.compute(storages, seed_from(seed, next(replays)))
                for output, leaf in zip(outputs, leaves(computed)):
                    if output and leaf is not None and not output.place.is_empty:
                        assign(output.place.on(storages[output.place.base]), leaf)
        except Exception as error:  # noqa: BLE001  The driver is our caller, and cannot catch it.
            driver.refuse(name, f"{name} failed in a graph: {error}")

    driver.submit(stream, name, operands, replay)
    return result
