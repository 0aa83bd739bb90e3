"""The blocks of a profiled matmul or convolution, from the config in its row's attributes."""

from __future__ import annotations

import re

from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import HEIGHT, WIDTH
from xdsl_ttnn.hardware.tensor import TILE, ceil_div, round_up
from xdsl_ttnn.opmodel.answer import Blocking, Feed, Illegal, Kernel, Unknown
from xdsl_ttnn.opmodel.cost.products import assumed_blocking
from xdsl_ttnn.opmodel.matmul.automatic import automatic_config
from xdsl_ttnn.opmodel.matmul.config import GRID, REUSE, TALL, WIDE, Config, Style
from xdsl_ttnn.opmodel.matmul.kernel import dram_sharded_kernel, product_kernel
from xdsl_ttnn.opmodel.matmul.problem import Precision, Product, sizes_of


def integers(name: str, attributes: str) -> list[int]:
    """The value of `'name': '4'` or `name=(3;3)`."""
    found = re.search(name + r"(?:': *'|=\(?)(\d+)(?:[;,] *(\d+)\))?", attributes)
    return [int(group) for group in found.groups() if group] if found else []


def reported_blocking(kernel: Kernel, attributes: str, chip: Chip) -> Blocking | None:
    """None for a kernel that has no blocks. Where a row doesn't tell them, they are assumed."""
    fp32, packer = _is_on("fp32_dest_acc_en", attributes), _is_on("packer_l1_acc", attributes)
    if kernel.kind == "conv2d":
        blocking = _of_convolution(kernel, attributes)
    elif kernel.kind == "minimal_matmul":
        blocking = _of_minimal_matmul(kernel, attributes)
    elif kernel.kind == "matmul":
        precision = Precision(kernel.fidelity, fp32, packer, 4 if fp32 else 8)
        blocking = _of_matmul(kernel, precision, attributes, chip)
    else:
        return None
    return (blocking or assumed_blocking(kernel))._replace(fp32=fp32, packer=packer)


def _is_on(name: str, attributes: str) -> bool:
    return bool(re.search(name + r"(?:': *'|=)(?:1|true)", attributes))


def _sizes(attributes: str, *names: str) -> list[int]:
    """The named sizes, or nothing if one of them is missing or zero."""
    found = [(integers(name, attributes) or [0])[0] for name in names]
    return found if all(found) else []


def _of_matmul(
    kernel: Kernel, precision: Precision, attributes: str, chip: Chip
) -> Blocking | None:
    a, b = kernel.reads[:2]
    flips = _is_on("transpose_a", attributes), _is_on("transpose_b", attributes)
    sizes = sizes_of(a.shape, b.shape, *flips)
    if 0 in sizes:
        return None
    problem = Product(a, b, None, kernel.writes[0], flips[0], sizes, precision)
    if "DRAMShardedProgramConfig" in attributes and (depth := _sizes(attributes, "in0_block_w")):
        return dram_sharded_kernel(problem, depth[0], chip).blocking
    if config := _stated_config(attributes, chip):
        return product_kernel(problem, config, chip).blocking
    if a.placement.shard:
        return _of_shards(kernel, problem, chip)
    try:
        automatic = product_kernel(problem, automatic_config(problem, chip, chip.l1_capacity), chip)
    except (Illegal, Unknown):
        return None
    # Another release of the library, or a smaller grid, shows in the count of cores.
    return automatic.blocking if automatic.cores == kernel.cores else None


def _stated_config(attributes: str, chip: Chip) -> Config | None:
    names = "in0_block_w", "per_core_M", "per_core_N", "out_subblock_h", "out_subblock_w"
    if not (stated := _sizes(attributes, *names)):
        return None
    depth, rows, columns, tall, wide = stated
    height, width = _sizes(attributes, "out_block_h", "out_block_w") or (rows, columns)
    style: Style = GRID if "MultiCast" in attributes else REUSE
    if "MultiCast1D" in attributes:
        style = WIDE if _is_on("mcast_in0", attributes) else TALL
    block, fused = (min(height, rows), min(width, columns)), "fuse_batch=0" not in attributes
    grid = chip.rows, chip.columns
    return Config(style, grid, depth, (rows, columns), block, (tall, wide), fused)


def _of_shards(kernel: Kernel, problem: Product, chip: Chip) -> Blocking:
    """With no config, the library follows the first operand's shards, and steps by whole ones."""
    columns = {HEIGHT: 1, WIDTH: kernel.cores}.get(problem.a.placement.scheme)
    columns = columns or ceil_div(kernel.cores, chip.rows)
    blocking = assumed_blocking(kernel, (max(kernel.cores // columns, 1), columns))
    depth = ceil_div(problem.sizes.k, columns)
    second = blocking.second if problem.sizes.batch_b == 1 else Feed(1)
    return blocking._replace(steps=ceil_div(problem.sizes.k, depth), depth=depth, second=second)


def _of_minimal_matmul(kernel: Kernel, attributes: str) -> Blocking | None:
    """It lays the result over its whole grid, and each core passes the operands on to the next."""
    grid = re.search(r"grid_size=\(x=([1-9]\d*)[;,] *y=([1-9]\d*)", attributes)
    if not grid or not (depth := _sizes(attributes, "K_block_size")):
        return None
    blocking = assumed_blocking(kernel, (int(grid[2]), int(grid[1])))
    return blocking._replace(
        steps=ceil_div(blocking.steps * blocking.depth, depth[0]), depth=depth[0]
    )


def _of_convolution(kernel: Kernel, attributes: str) -> Blocking | None:
    sizes = [
        f"{name}_ntiles" for name in ("act_block_h", "act_block_w", "subblock_h", "subblock_w")
    ]
    grid = "num_cores_nhw", "num_cores_c(?:_in)?"
    if not (stated := _sizes(attributes, *sizes, *grid, "window_hw")):
        return None
    height, depth, tall, wide, rows, columns, window_height = stated
    result = kernel.writes[0]
    by_height = result.placement.scheme == HEIGHT
    width = ceil_div(result.tiles[1], (_sizes(attributes, "num_cores_c_out") or [columns])[0])
    blocks = ceil_div(ceil_div(result.tiles[0], rows), height)
    steps = round_up(ceil_div(kernel.reads[1].extent[0], depth * TILE), columns)
    first = Feed(blocks, columns, _is_on("enable_act_double_buffer", attributes))
    second = Feed(blocks, rows, _is_on("enable_weights_double_buffer", attributes))
    if by_height:  # a step takes one row of the window
        steps, second = window_height, Feed(1, rows, False) if blocks > 1 else second
    return Blocking(blocks, (height, width), (tall, wide), steps, depth, first, second)
