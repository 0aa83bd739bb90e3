"""Tensors as they cross the pipe, to and from the library's objects."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from .binding import ttnn

DTYPES = {
    "bf16": ttnn.bfloat16,
    "bfp_bf4": ttnn.bfloat4_b,
    "bfp_bf8": ttnn.bfloat8_b,
    "f32": ttnn.float32,
    "si32": ttnn.int32,
    "u8": ttnn.uint8,
    "u16": ttnn.uint16,
    "u32": ttnn.uint32,
}
_DTYPE_NAMED = {dtype.name: name for name, dtype in DTYPES.items()}
_HOST = "system_memory"


class Spec(NamedTuple):
    shape: Sequence[int]
    dtype: str
    memory: str = _HOST
    tiled: bool = False
    scheme: str = "interleaved"
    shard: Sequence[int] | None = None
    cores: Sequence[Sequence[int]] = ()

    @property
    def on_host(self) -> bool:
        return self.memory == _HOST

    @property
    def layout(self) -> Any:
        return ttnn.TILE_LAYOUT if self.tiled else ttnn.ROW_MAJOR_LAYOUT

    @property
    def memory_config(self) -> Any:
        arguments = [scheme(self.scheme), getattr(ttnn.BufferType, self.memory.upper())]
        if self.shard:
            order = ttnn.ShardOrientation.ROW_MAJOR
            arguments.append(ttnn.ShardSpec(core_set(self.cores), self.shard, order))
        return ttnn.MemoryConfig(*arguments)

    def allocate(self, device: Any) -> Any:
        common = ttnn.Shape(list(self.shape)), DTYPES[self.dtype], self.layout, device
        if self.on_host:
            return ttnn.allocate_tensor_on_host(*common)
        return ttnn.allocate_tensor_on_device(*common, self.memory_config)


def scheme(name: str) -> Any:
    return getattr(ttnn.TensorMemoryLayout, name.upper())


def core_set(ranges: Sequence[Sequence[int]]) -> Any:
    return ttnn.CoreRangeSet(
        [ttnn.CoreRange(ttnn.CoreCoord(*r[:2]), ttnn.CoreCoord(*r[2:])) for r in ranges]
    )


def spec_of(tensor: Any) -> Spec:
    tiled = tensor.layout == ttnn.TILE_LAYOUT
    spec = Spec(list(tensor.shape), _DTYPE_NAMED[tensor.dtype.name], tiled=tiled)
    if tensor.storage_type() != ttnn.StorageType.DEVICE:
        return spec
    config = tensor.memory_config()
    spec = spec._replace(
        memory=config.buffer_type.name.lower(), scheme=config.memory_layout.name.lower()
    )
    if not config.is_sharded() or config.shard_spec is None:
        return spec
    cores = [(r.start.x, r.start.y, r.end.x, r.end.y) for r in config.shard_spec.grid.ranges()]
    return spec._replace(shard=list(config.shard_spec.shape), cores=cores)


_PRINTED_CONFIG = re.compile(
    r"TensorMemoryLayout::(\w+),buffer_type=BufferType::(\w+),shard_spec="
    r"(?:ShardSpec\{grid=(.*?), shape=\[(\d+), (\d+)\])?"
)


def numbers(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", text)]


def corners(text: str) -> list[list[int]]:
    """The core ranges in any of the library's ways to print them."""
    flat = numbers(text)
    return [flat[start : start + 4] for start in range(0, len(flat), 4)]


def spec_in_graph(node: dict[str, Any]) -> Spec | None:
    """A tensor node of a captured graph, or None if the tensor is not on the device."""
    config = _PRINTED_CONFIG.search(node.get("memory_config", ""))
    dtype = _DTYPE_NAMED.get(node["dtype"].removeprefix("DataType::"))
    if config is None or dtype is None:
        return None
    layout, memory, grid, height, width = config.groups()
    tiled = node["layout"].endswith("TILE")
    spec = Spec(numbers(node["shape"]), dtype, memory.lower(), tiled, layout.lower())
    return spec._replace(shard=[int(height), int(width)], cores=corners(grid)) if grid else spec
