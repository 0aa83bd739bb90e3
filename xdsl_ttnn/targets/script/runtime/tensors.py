"""The helpers that a plan calls."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from xdsl_ttnn.opmodel.library.worker.binding import ttnn
from xdsl_ttnn.opmodel.library.worker.tensors import DTYPES, core_set
from xdsl_ttnn.sim.rounding import Array, rounded
from xdsl_ttnn.targets.script.runtime.blanks import Blank
from xdsl_ttnn.targets.script.runtime.saving import save_entry

_CACHED: dict[tuple[Any, ...], tuple[Any, Any]] = {}


class Checks:
    """They are made on the first run only, so that the later ones can be timed."""

    enabled = True
    passed = 0


def expect(
    tensor: Any, shape: Sequence[int] | None, dtype: Any, layout: Any, memory: Any, name: str = ""
) -> None:
    """Stops if a result is not what the plan says. `memory` is None for the host."""
    if not Checks.enabled:
        return
    found = _description(tensor.shape, tensor.dtype, tensor.layout, memory_of(tensor))
    wanted = _description(tensor.shape if shape is None else shape, dtype, layout, memory)
    if found != wanted:
        raise ValueError(f"the plan says {wanted}, but the library gave {found}")
    Checks.passed += 1
    if name:
        offer(tensor, name)


def offer(tensor: Any, name: str) -> None:
    """With --save-ops, saves what each device holds of a tensor."""
    save_entry(name, lambda: np.stack(to_numpy(tensor)))


def memory_of(tensor: Any) -> Any:
    on_device = type(tensor) is not Blank and tensor.storage_type() == ttnn.StorageType.DEVICE
    return tensor.memory_config() if on_device else None


def _description(shape: Sequence[int], dtype: Any, layout: Any, memory: Any) -> str:
    place = "the host"
    if memory is not None:
        place = f"{memory.buffer_type.name} {memory.memory_layout.name}"
        if memory.is_sharded() and (spec := memory.shard_spec):
            cores = ttnn.corerange_to_cores(spec.grid)
            grid = core_set([(c.x, c.y, c.x, c.y) for c in sorted(cores, key=lambda c: (c.y, c.x))])
            place += f" {list(spec.shape)} on {core_set([]).merge(grid)} {spec.orientation.name}"
    return f"{list(shape)} {dtype.name} {layout.name} in {place}"


def once(function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls a const-eval function the first time, and keeps its results for the later runs."""
    key = function, *map(id, arguments)
    if key not in _CACHED:
        _CACHED[key] = function(*arguments), arguments  # while they live, their ids are theirs
    return _CACHED[key][0]


def alias(tensor: Any) -> Any:
    """Another handle on the same buffer, which stays allocated until both are given up."""
    return tensor if type(tensor) is Blank else ttnn.Tensor(tensor)


def dtype_name(dtype: Any) -> str:
    return next(name for name in DTYPES if DTYPES[name] == dtype)


def from_numpy(values: Array, dtype: Any, layout: Any, padding: float = 0) -> Any:
    """A tensor on the host. `padding` fills the rest of its tiles."""
    values = rounded(values, dtype_name(dtype)).copy()
    return ttnn.Tensor(values, dtype, layout=layout, pad_value=padding)


def to_numpy(tensor: Any) -> list[Array]:
    """An array for each device that holds the tensor. All floats come as float32."""
    if memory_of(tensor) is not None:
        tensor = ttnn.from_device(tensor)
    if tensor.dtype.name.startswith("BFLOAT"):
        tensor = ttnn.typecast(tensor, ttnn.float32)
    tensor = ttnn.to_layout(tensor, ttnn.ROW_MAJOR_LAYOUT)
    return [np.array(shard.to_numpy()) for shard in ttnn.get_device_tensors(tensor)]


def placed(device: Any, shards: Sequence[Any], memory: Any) -> Any:
    """One tensor from host tensors: one for each device, or one that all devices get."""
    single = len(shards) == 1 or type(shards[0]) is Blank
    tensor = shards[0] if single else ttnn.from_host_shards(list(shards), device.shape)
    if memory is None:
        return tensor
    if type(tensor) is not Blank and _overhangs(tensor, memory):
        staged = ttnn.to_device(tensor, device, memory_config=ttnn.DRAM_MEMORY_CONFIG)
        return ttnn.to_memory_config(staged, memory)
    return ttnn.to_device(tensor, device, memory_config=memory)


def _overhangs(tensor: Any, memory: Any) -> bool:
    """Whether shards reach beyond row-major rows. The host would not pad them (tt-metal 22396)."""
    if tensor.layout != ttnn.ROW_MAJOR_LAYOUT or not (memory.is_sharded() and memory.shard_spec):
        return False
    by_height = memory.memory_layout == ttnn.TensorMemoryLayout.HEIGHT_SHARDED
    return not by_height and bool((1, *tensor.shape)[-1] % memory.shard_spec.shape[1])


def first_integer(tensor: Any) -> int:
    return int(to_numpy(tensor)[0].flat[0])


def flattened(pooled: Any, shape: tuple[int, ...]) -> Any:
    """Only a sliced pool needs it, and the padded result of another would not survive it."""
    return pooled if tuple(pooled.shape) == shape else ttnn.reshape(pooled, shape)


def numbers(*values: float) -> Array:
    return np.array(values)


def typed(values: Array, shape: Sequence[int], dtype: str) -> Array:
    """The result of an op on the host, with the shape and data type that it declares."""
    return rounded(np.asarray(values), dtype).reshape(shape)


def on_host(
    device: Any, function: Callable[..., Any], tensors: Sequence[Any], results: Sequence[Any]
) -> list[Any]:
    """Runs a hoisted function in NumPy. A result is a shape, a data type, a layout and a memory."""
    tensors = [t if memory_of(t) is None else ttnn.from_device(t) for t in tensors]
    if any(type(tensor) is Blank for tensor in tensors):
        return [placed(device, [Blank(*form)], memory) for *form, memory in results]
    operands = [to_numpy(tensor) for tensor in tensors]
    count = max(map(len, operands), default=1)
    with np.errstate(all="ignore"):
        made = [function(*(shards[i % len(shards)] for shards in operands)) for i in range(count)]
    return [
        placed(device, [from_numpy(each[place], dtype, layout) for each in made], memory)
        for place, (_, dtype, layout, memory) in enumerate(results)
    ]
