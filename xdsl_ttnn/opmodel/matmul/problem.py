"""A matmul's sizes in tiles, and the precision that it computes in."""

from __future__ import annotations

import math
from typing import NamedTuple

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.tensor import TILE, Shape, Tensor, ceil_div
from xdsl_ttnn.ops import matmul

PROGRAM_CONFIG = "matmul_program_config"


class Sizes(NamedTuple):
    """An (m, k) by (k, n) product, in tiles, after any transposition."""

    batch_a: int
    batch_b: int
    m: int
    k: int
    n: int

    @property
    def rows(self) -> int:
        """Tile rows of the result, over all batches."""
        return max(self.batch_a, self.batch_b) * self.m


class Precision(NamedTuple):
    fidelity: str
    fp32: bool  # accumulates in 32 bits
    packer: bool  # adds partial sums up in L1
    registers: int  # tiles that a subblock may hold


class Product(NamedTuple):
    a: Tensor
    b: Tensor
    bias: Tensor | None  # only if the product's own program adds it
    result: Tensor
    transpose_a: bool
    sizes: Sizes
    precision: Precision
    activation: str = ""  # only if the product's own program applies it


def oriented(shape: Shape, transposed: bool) -> Shape:
    """The shape as the product sees it. A vector is one row."""
    *batch, height, width = shape if len(shape) > 1 else (1, *shape)
    return (*batch, width, height) if transposed else (*batch, height, width)


@remembered
def sizes_of(a: Shape, b: Shape, transpose_a: bool, transpose_b: bool) -> Sizes:
    *batch_a, m, k = oriented(a, transpose_a)
    *batch_b, _, n = oriented(b, transpose_b)
    tiles = (ceil_div(size, TILE) for size in (m, k, n))
    return Sizes(math.prod(batch_a), math.prod(batch_b), *tiles)


def default_fidelity(a: str, b: str, configured: bool) -> str:
    """What a matmul of these data types runs at unless it says otherwise."""
    if a == b == "f32":
        return "hifi4"
    return "lofi" if configured or (a.startswith("bfp") and b.startswith("bfp")) else "hifi2"


@remembered
def precision_of(stated: Record | None, a: str, b: str, result: str, configured: bool) -> Precision:
    """A compute config replaces all of the library's defaults: its absent flags are off."""
    fidelity = default_fidelity(a, b, configured)
    if not stated:
        wide = result == "f32"
        return Precision(fidelity, wide, not wide, 4 if wide else 8)
    fp32 = bool(stated.get("fp32_dest_acc_en"))
    registers = (16 if stated.get("dst_full_sync_en") else 8) // (2 if fp32 else 1)
    packer = bool(stated.get("packer_l1_acc"))
    return Precision(stated.get("math_fidelity", fidelity), fp32, packer, registers)


def precision_config(fidelity: str, result: str) -> Record:
    """A compute config that states a fidelity, and otherwise the library's defaults."""
    return Record(
        "device_compute_kernel_config",
        math_fidelity=fidelity,
        math_approx_mode=False,
        fp32_dest_acc_en=result == "f32",
        packer_l1_acc=result != "f32",
    )


def problem_of(a: Tensor, b: Tensor, bias: Tensor | None, result: Tensor, attrs: Record) -> Product:
    op = matmul.Product.of(attrs)
    sizes = sizes_of(a.shape, b.shape, op.transpose_a, op.transpose_b)
    configured = op.matmul_program_config is not None
    precision = precision_of(op.compute_config, a.dtype, b.dtype, result.dtype, configured)
    fused = op.fused_activation["op_type"] if op.fused_activation else ""
    return Product(a, b, bias, result, op.transpose_a, sizes, precision, fused)


def shard_tiles(tensor: Tensor) -> tuple[int, int]:
    """Rows and columns of tiles in one shard; zeros for an interleaved tensor."""
    height, width = tensor.placement.shard or (0, 0)
    return height // TILE, width // TILE


def bias_fits_a_row(bias: Tensor, sizes: Sizes) -> bool:
    """Whether a product with a multicast config adds the bias itself."""
    return sizes.batch_b == 1 and bias.tiles[0] == 1
