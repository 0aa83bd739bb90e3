"""tt-mlir's override grammars: `name=part:part,name=part`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple

from xdsl_ttnn.analysis.settings import Settings
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import (
    BLOCK,
    HEIGHT,
    INTERLEAVED,
    SHARDED_SCHEMES,
    Placement,
    Scheme,
)
from xdsl_ttnn.hardware.sharding import shard
from xdsl_ttnn.hardware.tensor import TILE_BYTES, Tensor
from xdsl_ttnn.opmodel.convolution import OVERRIDABLE_FIELDS

LAYOUT, CONV2D, RECONFIG = "override-output-layout", "override-conv2d-config", "insert-memreconfig"
KEYWORDS: dict[str, tuple[str, Any]] = {
    **{memory: ("memory", memory) for memory in ("dram", "l1", "l1_small", "system_memory")},
    **{scheme: ("scheme", scheme) for scheme in (INTERLEAVED, *SHARDED_SCHEMES)},
    **{dtype: ("dtype", dtype) for dtype in TILE_BYTES},
    "fp32": ("dtype", "f32"),
    "tile": ("tiled", True),
    "row_major": ("tiled", False),
}
NUMBER = r"[0-9]{1,9}"


class LayoutOverride(NamedTuple):
    """Whole or partial: a part that is None is left to the policy."""

    text: str
    grid: tuple[int, int] | None = None
    memory: str | None = None
    scheme: Scheme | None = None
    tiled: bool | None = None
    dtype: str | None = None

    def misses(self, tensor: Tensor, chip: Chip) -> int:
        """How many of its parts a result does not meet."""
        placement = tensor.placement
        wanted = self.memory, self.scheme, self.tiled, self.dtype
        found = placement.memory, placement.scheme, placement.tiled, tensor.dtype
        missed = sum(a is not None and a != b for a, b in zip(wanted, found, strict=True))
        if self.grid is None or self.scheme == INTERLEAVED or (self.memory or "l1") != "l1":
            return missed
        return missed + (placement != self.sharding(tensor, placement.scheme, chip))

    def sharding(self, tensor: Tensor, scheme: Scheme, chip: Chip) -> Placement | None:
        """The tensor cut by the grid. Height and width shards use only its number of cores."""
        if self.grid is None or scheme == INTERLEAVED or 0 in tensor.shape:
            return None
        cores = self.grid[0] * self.grid[1]
        grid = self.grid if scheme == BLOCK else (cores, 1) if scheme == HEIGHT else (1, cores)
        if cores > chip.cores or (
            scheme == BLOCK and (grid[0] > chip.rows or grid[1] > chip.columns)
        ):
            return None
        return shard(tensor.shape, scheme, grid, chip, tensor.tiled)


class Overrides(NamedTuple):
    """Each by the name of the ops that it applies to."""

    layouts: dict[str, LayoutOverride]
    conv2d: dict[str, dict[str, Any]]
    reconfigs: dict[str, tuple[int, ...]]

    @classmethod
    def parse(cls, settings: Settings) -> Overrides:
        return cls(
            {n: _layout(n, p) for n, p in _entries(LAYOUT, settings.override_output_layout)},
            {n: _conv2d(n, p) for n, p in _entries(CONV2D, settings.override_conv2d_config)},
            {n: _operands(n, p) for n, p in _entries(RECONFIG, settings.insert_memreconfig)},
        )


def spell(placement: Placement) -> str:
    """A placement as the value of an output-layout override."""
    parts = [placement.memory, placement.scheme, "tile" if placement.tiled else "row_major"]
    if placement.sharded:
        count = placement.core_count
        grid = placement.grid if placement.scheme == BLOCK else (count, 1)
        parts.insert(
            0, "{}x{}".format(*(grid if placement.scheme != "width_sharded" else (1, count)))
        )
    return ":".join(parts)


def suggestion(word: str, known: Mapping[str, object] | list[str]) -> str:
    near = get_close_matches(word, list(known), n=3, cutoff=0.5)
    return f"; did you mean {' or '.join(map(repr, near))}?" if near else ""


def _entries(option: str, text: str) -> Iterator[tuple[str, list[str]]]:
    name = ""
    for entry in text.split(",") if text.strip() else ():
        # A location's name may hold commas itself.
        name += entry
        if "=" not in entry:
            name += "," if name else ""
            continue
        name, _, parts = name.rpartition("=")
        values = [part.strip() for part in parts.split(":") if part.strip()]
        if not name.strip() or not values:
            raise TTNNError(f"{option}: expected NAME=VALUE, got '{name}={parts}'")
        yield name.strip(), values
        name = ""
    if name.strip(", "):
        raise TTNNError(f"{option}: expected NAME=VALUE, got '{name.rstrip(',')}'")


def _layout(name: str, parts: list[str]) -> LayoutOverride:
    fields: dict[str, Any] = {}
    for part in parts:
        if grid := re.fullmatch(rf"({NUMBER})x({NUMBER})", part):
            key, value = "grid", (int(grid[1]), int(grid[2]))
            if 0 in value:
                raise TTNNError(f"{LAYOUT}: '{name}' has an empty grid, {part}")
        elif part in KEYWORDS:
            key, value = KEYWORDS[part]
        else:
            hint = (
                suggestion(part, KEYWORDS) or f"; expected a grid or one of {', '.join(KEYWORDS)}"
            )
            raise TTNNError(f"{LAYOUT}: '{name}' has an unknown part '{part}'{hint}")
        if key in fields:
            raise TTNNError(f"{LAYOUT}: '{part}' conflicts with an earlier part for '{name}'")
        fields[key] = value
    return LayoutOverride(f"{name}={':'.join(parts)}", **fields)


def _conv2d(name: str, parts: list[str]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for part in parts:
        key, _, text = part.partition("#")
        if key not in OVERRIDABLE_FIELDS:
            hint = suggestion(key, OVERRIDABLE_FIELDS)
            raise TTNNError(f"{CONV2D}: '{name}' has an unknown field '{key}'{hint}")
        if key in fields:
            raise TTNNError(f"{CONV2D}: '{name}' sets {key} twice")
        fields[key] = _field(key, text)
    return fields


def _field(key: str, text: str) -> Any:
    kind = OVERRIDABLE_FIELDS[key]
    if isinstance(kind, tuple):
        value, expected = text.lower() if text.lower() in kind else None, ", ".join(kind)
        if value is not None:
            return value
    elif kind is bool:
        expected = "true, false"
        if text.lower() in ("true", "false"):
            return text.lower() == "true"
    else:
        expected = "a whole number"
        if re.fullmatch(NUMBER, text):
            return int(text)
    raise TTNNError(f"{CONV2D}: '{text}' is no value for {key}; write {key}#VALUE with {expected}")


def _operands(name: str, parts: list[str]) -> tuple[int, ...]:
    for part in parts:
        if not re.fullmatch(NUMBER, part):
            raise TTNNError(
                f"{RECONFIG}: '{name}' needs operand numbers, such as 0:1, not '{part}'"
            )
    return tuple(map(int, parts))
