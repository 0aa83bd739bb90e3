"""A 1x1 convolution, which the library runs as a matmul."""

from __future__ import annotations

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.placement import HEIGHT, WIDTH, bounding_grid
from xdsl_ttnn.hardware.tensor import TILE, Tensor, round_up
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Kernel, Trace, Unknown
from xdsl_ttnn.opmodel.convolution.blocks import Blocks
from xdsl_ttnn.opmodel.convolution.halo import element_bytes
from xdsl_ttnn.opmodel.convolution.problem import Conv
from xdsl_ttnn.opmodel.layout.steps import to_layout
from xdsl_ttnn.opmodel.layout.work_split import largest_divisor
from xdsl_ttnn.opmodel.matmul.config import GRID, TALL, Config, Style, record_from
from xdsl_ttnn.opmodel.matmul.steps import product


def tilized(trace: Trace, x: Buffer) -> Buffer:
    """Height shards are first padded to whole tiles, unless the convolution cut them itself."""
    source = x.tensor
    rows, channels = source.extent
    if source.placement.sharded and channels % TILE:
        raise Unknown("the op model does not cover tilizing shards with padded channels")
    if source.placement.scheme != HEIGHT or rows % TILE == 0:
        return to_layout(trace, x, True)
    padded = x.viewed_as(source._replace(shape=(1, 1, round_up(rows, TILE), channels)))
    if trace.operands[0].tensor.placement.sharded:
        padded = trace.allocate(padded.tensor)
        kernel = Kernel("pad", source.placement.core_count, (source,), (padded.tensor,))
        trace.run(kernel, channels * element_bytes(source.dtype))
    tiles = to_layout(trace, padded, True)
    if padded.number != x.number:
        trace.free(padded)
    return tiles.viewed_as(tiles.tensor._replace(shape=source.shape))


def multiply(trace: Trace, conv: Conv, x: Buffer, blocks: Blocks | None) -> Buffer:
    """A sharded input, which has `blocks`, gives a sharded result; an interleaved one, DRAM."""
    result = Tensor((1, 1, conv.window.output_rows, conv.out_channels), conv.out_dtype)
    if blocks:
        shard = blocks.rows * TILE, blocks.columns * TILE
        result = result.at(blocks.outputs.placement(True, shard))
    weights = Tensor((1, 1, conv.in_channels, conv.out_channels), conv.weights_dtype)
    bias = Tensor((1, 1, 1, conv.out_channels), conv.weights_dtype)
    made = product(
        trace,
        x,
        trace.operands[1].viewed_as(weights),
        trace.operands[2].viewed_as(bias) if conv.has_bias else None,
        result,
        _attributes(blocks, conv.compute, conv.settings.activation),
    )
    # The prepared weights are padded to the whole grid, and so the result covers all of it.
    return made.viewed_as(result) if blocks else made


@remembered
def _attributes(blocks: Blocks | None, compute: Record, activation: Record | str | None) -> Record:
    fused = (
        Record("unary_with_param", op_type=activation)
        if isinstance(activation, str) and activation
        else activation or None
    )
    if blocks is None:
        return Record(compute_config=compute, activation=fused["op_type"] if fused else None)
    if blocks.inputs.scheme == WIDTH:
        raise Illegal("a 1x1 convolution takes width shards only with shard_layout = width_sharded")
    registers = 4 if compute.get("fp32_dest_acc_en") else 8
    subblock = 1, largest_divisor(blocks.columns, registers)
    per_core = blocks.rows, blocks.columns
    style: Style = TALL if blocks.inputs.scheme == HEIGHT else GRID
    grid = bounding_grid(blocks.outputs.cores)
    config = Config(style, grid, blocks.width, per_core, per_core, subblock)
    return Record(compute_config=compute, matmul_program_config=record_from(config, fused))
