"""`#ttnn.ttnn_layout`, the encoding that says where a tensor lives, and `#ttnn.memory_config`."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

from xdsl.irdl import irdl_attr_definition

from xdsl_ttnn.dialects import text
from xdsl_ttnn.dialects.attribute import DecodedAttr
from xdsl_ttnn.dialects.limits import MAX_GRID_SIDE
from xdsl_ttnn.dialects.ttcore.attributes import Tile, TileBase
from xdsl_ttnn.dialects.ttnn.attributes import (
    BufferTypeAttr,
    CoreRangeSetAttr,
    TensorMemoryLayoutAttr,
)
from xdsl_ttnn.graph.record import Opaque, Record
from xdsl_ttnn.hardware.placement import SHARDED_SCHEMES, CoreRanges, count_cores

# MLIR's scalar types under ttcore's names. The device has no booleans, and holds them as bf16.
SCALAR_DTYPES = {
    **{name: name for name in ("f32", "bf16", "f16", "si32")},
    **{"ui32": "u32", "ui16": "u16", "ui8": "u8", "i32": "si32", "i1": "bf16"},
}

_LINEAR = re.compile(r"\(([\w, ]*)\) ?-> ?\(.*\)")
_MEMREF = re.compile(r"memref<((?:\d{1,20} ?x ?)*)(.+), ?#ttnn\.buffer_type<(\w+)>>")
_TILE = re.compile(r"!(tt|ttcore)\.tile<(.*)>")
_GRID_MAP = re.compile(
    r"(?:virt_to_physical_map = )?\(d0, d1\) -> "
    r"\(0, (?:d0, d1|(d[01]) floordiv ([1-9]\d{0,2}), \1 mod \2)\)(?:, physical_to_virt_map = .*)?"
)


class Layout(NamedTuple):
    linear: str  # the affine map that folds the tensor into two dimensions
    grid: tuple[int, ...]
    grid_maps: str  # from shards to cores, up to the third generation
    shape: tuple[int, ...]  # of one shard, in tiles or scalars
    element: Tile | str  # a tile, or the name of a scalar type
    buffer: str
    scheme: str | None  # None on the host
    core_ranges: CoreRanges | None = None
    namespace: str = "ttcore"  # of the tile type
    leading: tuple[str, ...] = ()  # unknown fields before the memref
    trailing: tuple[str, ...] = ()

    @property
    def tiled(self) -> bool:
        return isinstance(self.element, Tile)

    @property
    def dtype(self) -> str:
        if isinstance(self.element, Tile):
            return "bf16" if self.element.dtype == "i1" else self.element.dtype
        return SCALAR_DTYPES.get(self.element, self.element)

    @property
    def sharded(self) -> bool:
        return self.scheme in SHARDED_SCHEMES

    @property
    def shard(self) -> tuple[int, int]:
        """Height and width in elements."""
        height, width = (1, 1, *self.shape)[-2:]
        unit = self.element.shape if isinstance(self.element, Tile) else (1, 1)
        return height * unit[0], width * unit[1]

    @property
    def row_length(self) -> int | None:
        """After how many cores the grid's map starts a new row, if it says."""
        match = _GRID_MAP.fullmatch(self.grid_maps)
        return int(match[2]) if match and match[2] else None


def _decode_memref(item: str) -> tuple[tuple[int, ...], Tile | str, str, str]:
    match = _MEMREF.fullmatch(item)
    if match is None:
        raise ValueError(f"expected memref<HxWxTYPE, #buffer_type>, found {text.shorten(item)}")
    tile = _TILE.fullmatch(match[2])
    element = TileBase.decode(tile[2]) if tile else match[2]
    if isinstance(element, str) and not re.fullmatch(r"[a-z]\w*|![\w.]+(<.*>)?", element):
        raise ValueError(f"expected a tile or a scalar type, found {text.shorten(element)}")
    shape = text.dimensions(match[1].rstrip("x "))
    return shape, element, BufferTypeAttr.decode(match[3]), tile[1] if tile else "ttcore"


def _check(layout: Layout) -> None:
    if not layout.grid or min(layout.grid) < 1:
        raise ValueError("its grid has no cores")
    if math.prod(layout.grid) > MAX_GRID_SIDE**2:
        raise ValueError(f"its grid is past the limit of {MAX_GRID_SIDE**2:,} cores")
    if not layout.sharded:
        return
    if layout.buffer == "system_memory":
        raise ValueError("a tensor in system memory cannot be sharded")
    if len(layout.grid) != 2:
        raise ValueError("a sharded layout needs a grid of two dimensions")
    shards = math.prod(layout.grid)
    if layout.core_ranges is not None and count_cores(layout.core_ranges) != shards:
        cores = count_cores(layout.core_ranges)
        raise ValueError(f"its grid has {shards} shards, but its core ranges hold {cores} cores")


@irdl_attr_definition
class LayoutAttr(DecodedAttr[Layout]):
    name = "ttnn.ttnn_layout"

    @classmethod
    def decode(cls, body: str) -> Layout:
        items = text.split(body)
        at = next((i for i, item in enumerate(items) if item.startswith("memref")), 0)
        if at < 2 or not _LINEAR.fullmatch(items[0]):
            raise ValueError("expected an affine map, a grid and a memref")
        grid, _, maps = text.inside(items[1]).partition(",")
        shape, element, buffer, namespace = _decode_memref(items[at])
        rest, scheme, cores = items[at + 1 :], None, None
        if rest and rest[0].startswith(("<", f"#{TensorMemoryLayoutAttr.name}<")):
            scheme = TensorMemoryLayoutAttr.decode(text.inside(rest.pop(0)))
        for item in rest:
            key, value = text.field(item)
            if key == "core_ranges":
                cores = CoreRangeSetAttr.decode(text.inside(value))
        layout = Layout(
            linear=items[0],
            grid=text.dimensions(grid.strip()),
            grid_maps=maps.strip(),
            shape=shape,
            element=element,
            buffer=buffer,
            scheme=scheme,
            core_ranges=cores,
            namespace=namespace,
            leading=tuple(items[2:at]),
            trailing=tuple(item for item in rest if text.field(item)[0] != "core_ranges"),
        )
        _check(layout)
        return layout

    @classmethod
    def encode(cls, value: Layout) -> str:
        grid = ", ".join(filter(None, (text.format_dimensions(value.grid), value.grid_maps)))
        element = value.element
        if isinstance(element, Tile):
            element = f"!{value.namespace}.tile<{TileBase.encode(element)}>"
        shape = "".join(f"{size}x" for size in value.shape)
        memref = f"memref<{shape}{element}, #ttnn.buffer_type<{value.buffer}>>"
        items = [value.linear, f"<{grid}>", *value.leading, memref]
        if value.scheme is not None:
            items.append(f"<{value.scheme}>")
        if value.core_ranges is not None:
            items.append(f"core_ranges = <{CoreRangeSetAttr.encode(value.core_ranges)}>")
        return ", ".join((*items, *value.trailing))

    def unknown_fields(self) -> tuple[str, ...]:
        layout = self.data
        found = [text.field(item)[0] or item for item in (*layout.leading, *layout.trailing)]
        if layout.grid_maps and not _GRID_MAP.fullmatch(layout.grid_maps):
            found.append(layout.grid_maps)
        if isinstance(layout.element, Tile) and layout.element.shape != (32, 32):
            found.append(f"tile<{TileBase.encode(layout.element)}>")
        return tuple(found)


@irdl_attr_definition
class ShardSpecAttr(DecodedAttr[Record]):
    """Fields: `cores`, `shape` and `orientation`. The first generation has only the shape."""

    name = "ttnn.shard_spec"

    @classmethod
    def decode(cls, body: str) -> Record:
        items = [text.inside(item) for item in text.split(body)]
        if len(items) == 1:
            return Record("shard_spec", shape=text.dimensions(items[0]))
        if len(items) < 3:
            raise ValueError("expected cores, a shape and an orientation")
        return Record(
            "shard_spec",
            cores=CoreRangeSetAttr.decode(items[0]),
            shape=text.dimensions(items[1]),
            orientation=text.keyword(items[2], ("row_major", "col_major")),
            others=tuple(map(Opaque, items[3:])) or None,
        )

    @classmethod
    def encode(cls, value: Record) -> str:
        items = [text.format_dimensions(value["shape"])]
        if "cores" in value:
            items = [CoreRangeSetAttr.encode(value["cores"]), *items, value["orientation"]]
        items += [other.text for other in value.get("others", ())]
        return ", ".join(f"<{item}>" for item in items)


@irdl_attr_definition
class MemoryConfigAttr(DecodedAttr[Record]):
    """Fields: `buffer_type`, `memory_layout`, `shard_spec`, and `others` for the unknown ones."""

    name = "ttnn.memory_config"

    @classmethod
    def decode(cls, body: str) -> Record:
        buffer, *items = text.split(body) or [""]
        scheme, spec, others = None, None, []
        for item in items:
            if item.startswith(("<<", f"#{ShardSpecAttr.name}<")):
                spec = ShardSpecAttr.decode(text.inside(item))
            elif item.startswith(("<", f"#{TensorMemoryLayoutAttr.name}<")) and scheme is None:
                scheme = TensorMemoryLayoutAttr.decode(text.inside(item))
            else:
                others.append(Opaque(item))
        return Record(
            "memory_config",
            buffer_type=BufferTypeAttr.decode(text.inside(buffer)),
            memory_layout=scheme,
            shard_spec=spec,
            others=tuple(others) or None,
        )

    @classmethod
    def encode(cls, value: Record) -> str:
        items = [f"#ttnn.buffer_type<{value['buffer_type']}>"]
        if "memory_layout" in value:
            items.append(f"<{value['memory_layout']}>")
        if (spec := value.get("shard_spec")) is not None:
            if "cores" in spec:
                items.append(f"#ttnn.shard_spec<{ShardSpecAttr.encode(spec)}>")
            else:
                items.insert(1, f"<{ShardSpecAttr.encode(spec)}>")
        return ", ".join((*items, *(other.text for other in value.get("others", ()))))

    def unknown_fields(self) -> tuple[str, ...]:
        others = self.data.get("others", ())
        return tuple(text.field(other.text)[0] or other.text for other in others)
