"""A matmul's program config: how the product is cut over cores and into blocks."""

from __future__ import annotations

import math
from typing import Final, Literal, NamedTuple

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.tensor import ceil_div
from xdsl_ttnn.opmodel.answer import Unknown
from xdsl_ttnn.opmodel.matmul.problem import Sizes

Style = Literal["wide", "tall", "grid", "reuse"]
WIDE: Final = "wide"  # 1-D multicast of the first operand: cores share out the columns
TALL: Final = "tall"  # 1-D multicast of the second operand: cores share out the rows
GRID: Final = "grid"  # 2-D multicast
REUSE: Final = "reuse"  # no multicast: cores share out the rows of all batches

MULTICAST_1D = "matmul_multi_core_reuse_multi_cast_1d_program_config"
MULTICAST_2D = "matmul_multi_core_reuse_multi_cast_program_config"
BATCHED = "matmul_multi_core_reuse_program_config"
DRAM_SHARDED = "matmul_multi_core_reuse_multi_cast_dram_sharded_program_config"


class Config(NamedTuple):
    """Pairs are rows and columns: of cores for `grid`, of result tiles for the rest."""

    style: Style
    grid: tuple[int, int]
    depth: int  # tiles of the inner dimension that a step takes
    per_core: tuple[int, int]
    block: tuple[int, int]  # what the circular buffers hold
    subblock: tuple[int, int]  # what the registers hold
    fuse_batch: bool = True
    transposed: bool = False  # a 2-D multicast whose rows run along the grid's columns
    activated: bool = False  # it holds an activation

    def pieces(self, sizes: Sizes) -> tuple[int, int]:
        """Rows and columns of the pieces that the result is cut into, in one pass over it."""
        rows = sizes.batch_a * sizes.m if self.fuse_batch else sizes.m
        return ceil_div(rows, self.per_core[0]), ceil_div(sizes.n, self.per_core[1])

    def cores(self, sizes: Sizes) -> int:
        rows, columns = self.pieces(sizes)
        return min(rows * columns, self.grid[0] * self.grid[1])


@remembered
def config_from(record: Record) -> Config:
    if record.name not in (MULTICAST_1D, MULTICAST_2D, BATCHED):
        raise Unknown(f"the op model has no rules for {record.name}")
    for mode in ("gather_in0", "hop_cores", "untilize_out", "allowed_worker_cores"):
        if record.get(mode):
            raise Unknown(f"the op model has no rules for a program config with {mode}")
    style: Style = REUSE if record.name == BATCHED else GRID
    if record.name == MULTICAST_1D:
        style = WIDE if record.get("mcast_in0") else TALL
    try:
        columns, rows = record["compute_with_storage_grid_size"]
        per_core = record["per_core_m"], record["per_core_n"]
        subblock = record["out_subblock_h"], record["out_subblock_w"]
        depth = record["in0_block_w"]
    except KeyError as missing:
        raise Unknown(f"its program config has no {missing.args[0]}") from None
    block = record.get("out_block_h", per_core[0]), record.get("out_block_w", per_core[1])
    modes = record.get("fuse_batch", True), record.get("transpose_mcast", False)
    return Config(
        style,
        (rows, columns),
        depth,
        per_core,
        block,
        subblock,
        *modes,
        "fused_activation" in record,
    )


@remembered
def record_from(config: Config, activation: Record | None = None) -> Record:
    """The config as the IR spells it. The batched kind cannot hold an activation."""
    fields: dict[str, object] = {
        "compute_with_storage_grid_size": config.grid[::-1],
        "in0_block_w": config.depth,
        "out_subblock_h": config.subblock[0],
        "out_subblock_w": config.subblock[1],
    }
    per_core = {"per_core_m": config.per_core[0], "per_core_n": config.per_core[1]}
    if config.style == REUSE:
        return Record(BATCHED, **fields, **per_core)
    fields |= {"out_block_h": config.block[0], "out_block_w": config.block[1], **per_core}
    if config.style == GRID:
        return Record(
            MULTICAST_2D,
            **fields,
            transpose_mcast=config.transposed,
            fused_activation=activation,
            fuse_batch=config.fuse_batch,
        )
    return Record(
        MULTICAST_1D,
        **fields,
        fuse_batch=config.fuse_batch,
        fused_activation=activation,
        mcast_in0=config.style == WIDE,
        gather_in0=False,
        hop_cores=(),
        num_global_cb_receivers=0,
        untilize_out=False,
    )


@remembered
def divisors(number: int) -> tuple[int, ...]:
    """Largest first."""
    small = [d for d in range(1, math.isqrt(number) + 1) if number % d == 0]
    return tuple(sorted({*small, *(number // d for d in small)}, reverse=True))
