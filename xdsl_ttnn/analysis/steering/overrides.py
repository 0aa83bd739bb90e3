"""tt-mlir's override grammars: `name=part:part,name=part`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from xdsl_ttnn.analysis.settings import Settings
from xdsl_ttnn.errors import TTNNError, did_you_mean
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import (
    BLOCK,
    HEIGHT,
    INTERLEAVED,
    SHARDED_SCHEMES,
    WIDTH,
    Placement,
    Scheme,
    rectangle,
)
from xdsl_ttnn.hardware.sharding import shard
from xdsl_ttnn.hardware.tensor import TILE_BYTES, Tensor
from xdsl_ttnn.opmodel.convolution import OVERRIDABLE_FIELDS
from xdsl_ttnn.opmodel.matmul import overriding

LAYOUT, CONV2D, RECONFIG = "override-output-layout", "override-conv2d-config", "insert-memreconfig"
MATMUL = "override-matmul-config"
_FIELDS = {CONV2D: OVERRIDABLE_FIELDS, MATMUL: overriding.OVERRIDABLE_FIELDS}
KEYWORDS: dict[str, tuple[str, Any]] = {
    **{memory: ("memory", memory) for memory in ("dram", "l1", "l1_small", "system_memory")},
    **{scheme: ("scheme", scheme) for scheme in (INTERLEAVED, *SHARDED_SCHEMES)},
    **{dtype: ("dtype", dtype) for dtype in TILE_BYTES},
    "fp32": ("dtype", "f32"),
    "tile": ("tiled", True),
    "row_major": ("tiled", False),
}
NUMBER = r"[0-9]{1,9}"
GRID = r"([0-9]{1,4})x([0-9]{1,4})"


class LayoutOverride(NamedTuple):
    """An override of a result's layout. Parts that are None are left to the policy."""

    text: str
    grid: tuple[int, int] | None = None
    memory: str | None = None
    scheme: Scheme | None = None
    tiled: bool | None = None
    dtype: str | None = None

    def misses(self, tensor: Tensor, chip: Chip) -> int:
        """Counts the parts of the override that a result does not meet."""
        placement = tensor.placement
        wanted = self.memory, self.scheme, self.tiled, self.dtype
        found = placement.memory, placement.scheme, placement.tiled, tensor.dtype
        missed = sum(a is not None and a != b for a, b in zip(wanted, found, strict=True))
        if self.grid is None:
            return missed
        return missed + (not self._fills_grid(placement) and placement != self.cut(tensor, chip))

    def select(self, tensors: Iterable[Tensor], chip: Chip) -> set[Tensor]:
        """Returns the results that it allows. A grid names one placement in each page layout."""
        allowed = [tensor for tensor in tensors if not self.misses(tensor, chip)]
        if self.grid is None:
            return set(allowed)

        def rank(tensor: Tensor) -> tuple[bool, bool, Placement]:
            placement = tensor.placement
            return not self._fills_grid(placement), placement != self.cut(tensor, chip), placement

        by_pages = ([t for t in allowed if t.tiled == tiled] for tiled in (True, False))
        return {min(alike, key=rank) for alike in by_pages if alike}

    def cut(self, tensor: Tensor, chip: Chip) -> Placement | None:
        """Shards the tensor evenly over the grid, or else over the chip. None if it cannot be."""
        if self.scheme is None or self.scheme == INTERLEAVED or 0 in tensor.shape:
            return None
        if self.grid_problem(chip):
            return None
        grid = _cuts(self.scheme, self.grid or (chip.rows, chip.columns))
        return shard(tensor.shape, self.scheme, grid, chip, tensor.tiled)

    def grid_problem(self, chip: Chip) -> str:
        rows, columns = self.grid or (1, 1)
        if self.scheme == BLOCK and (rows > chip.rows or columns > chip.columns):
            return f"the chip has only {chip.rows} rows and {chip.columns} columns of cores"
        return f"the chip has only {chip.cores} cores" if rows * columns > chip.cores else ""

    def _fills_grid(self, placement: Placement) -> bool:
        asked = self.grid and _cuts(placement.scheme, self.grid)
        return placement.sharded and asked == _grid(placement)


def _cuts(scheme: Scheme, grid: tuple[int, int]) -> tuple[int, int]:
    """Returns the shards down and across. Height and width shards use only the core count."""
    cores = grid[0] * grid[1]
    return grid if scheme == BLOCK else (cores, 1) if scheme == HEIGHT else (1, cores)


def _grid(placement: Placement) -> tuple[int, int]:
    cores = placement.grid if placement.scheme == BLOCK else (placement.core_count, 1)
    return _cuts(placement.scheme, cores)


class ConfigOverride(NamedTuple):
    text: str
    fields: dict[str, Any]


class Overrides(NamedTuple):
    """All the user's overrides, each kind keyed by the name of the ops that it applies to."""

    layouts: dict[str, LayoutOverride]
    conv2d: dict[str, ConfigOverride]
    reconfigs: dict[str, tuple[int, ...]]
    matmul: dict[str, ConfigOverride]

    @classmethod
    def parse(cls, settings: Settings) -> Overrides:
        return cls(
            {n: _layout(n, p) for n, p in _entries(LAYOUT, settings.override_output_layout)},
            _configs(CONV2D, settings.override_conv2d_config),
            {n: _operands(n, p) for n, p in _entries(RECONFIG, settings.insert_memreconfig)},
            _configs(MATMUL, settings.override_matmul_config),
        )


def spell(placement: Placement) -> str:
    """Writes a placement as the value of an output-layout override."""
    grid = ["{}x{}".format(*_grid(placement))] if placement.sharded else []
    pages = "tile" if placement.tiled else "row_major"
    return ":".join([*grid, placement.memory, placement.scheme, pages])


def forced_by_spelling(tensor: Tensor, among: Iterable[Tensor], chip: Chip) -> bool:
    """Whether `spell` singles this result out: unlike shards may have one grid."""
    return _layout("", spell(tensor.placement).split(":")).select(among, chip) == {tensor}


def _entries(option: str, text: str) -> Iterator[tuple[str, list[str]]]:
    """Splits a list into names and values. A name may hold commas, and `=` within brackets."""
    pieces = text.split(",")
    pending: list[str] = []
    for number, piece in enumerate(pieces, 1):
        if pending or piece.strip():
            pending.append(piece)
        name, _, parts = ",".join(pending).rpartition("=")
        unclosed = sum(map(name.count, "([<")) > sum(map(name.count, ")]>"))
        if "=" not in piece or (unclosed and number < len(pieces)):
            continue
        values = [part.strip() for part in parts.split(":") if part.strip()]
        if not name.strip() or not values:
            break
        yield name.strip(), values
        pending = []
    if pending:
        raise TTNNError(f"{option}: expected NAME=VALUE, got '{','.join(pending).strip()}'")


def _layout(name: str, parts: list[str]) -> LayoutOverride:
    fields: dict[str, Any] = {}
    for part in parts:
        if grid := re.fullmatch(GRID, part):
            key, value = "grid", (int(grid[1]), int(grid[2]))
            if 0 in value:
                raise TTNNError(f"{LAYOUT}: '{name}' has an empty grid, {part}")
        elif part in KEYWORDS:
            key, value = KEYWORDS[part]
        else:
            hint = (
                did_you_mean(part, KEYWORDS) or f"; expected a grid or one of {', '.join(KEYWORDS)}"
            )
            raise TTNNError(f"{LAYOUT}: '{name}' has an unknown part '{part}'{hint}")
        if key in fields:
            raise TTNNError(f"{LAYOUT}: '{part}' conflicts with an earlier part for '{name}'")
        fields[key] = value
    if "grid" in fields and "scheme" not in fields and fields.get("memory", "l1") == "l1":
        rows, columns = fields["grid"]
        fields["scheme"] = HEIGHT if columns == 1 else WIDTH if rows == 1 else BLOCK
    if fields.get("scheme") not in SHARDED_SCHEMES:
        fields.pop("grid", None)  # tt-mlir's whole overrides give interleaved tensors one too
    return LayoutOverride(f"{name}={':'.join(parts)}", **fields)


def _configs(option: str, text: str) -> dict[str, ConfigOverride]:
    return {name: _config(option, name, parts) for name, parts in _entries(option, text)}


def _config(option: str, name: str, parts: list[str]) -> ConfigOverride:
    fields: dict[str, Any] = {}
    for part in parts:
        key, _, text = part.partition("#")
        if key not in _FIELDS[option]:
            hint = did_you_mean(key, _FIELDS[option])
            hint = hint or f"; the fields are {', '.join(_FIELDS[option])}"
            raise TTNNError(f"{option}: '{name}' has an unknown field '{key}'{hint}")
        if key in fields:
            raise TTNNError(f"{option}: '{name}' sets {key} twice")
        fields[key] = _field(option, key, text)
    return ConfigOverride(f"{name}={':'.join(parts)}", fields)


def _field(option: str, key: str, text: str) -> Any:
    kind = _FIELDS[option][key]
    if isinstance(kind, tuple):
        value, expected = text.lower() if text.lower() in kind else None, ", ".join(kind)
        if value is not None:
            return value
    elif kind is tuple:
        expected = "rows and columns of cores, such as 8x8"
        if (grid := re.fullmatch(GRID, text)) and int(grid[1]) and int(grid[2]):
            return rectangle(int(grid[1]), int(grid[2]))
    elif kind is bool:
        expected = "true, false"
        if text.lower() in ("true", "false"):
            return text.lower() == "true"
    else:
        expected = "a whole number"
        if re.fullmatch(NUMBER, text):
            return int(text)
    raise TTNNError(f"{option}: '{text}' is no value for {key}; write {key}#VALUE with {expected}")


def _operands(name: str, parts: list[str]) -> tuple[int, ...]:
    for part in parts:
        if not re.fullmatch(NUMBER, part):
            raise TTNNError(
                f"{RECONFIG}: '{name}' needs operand numbers, such as 0:1, not '{part}'"
            )
    return tuple(map(int, parts))
