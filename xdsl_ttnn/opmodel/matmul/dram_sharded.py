"""The matmul whose weight is cut by columns over the DRAM banks, with one core beside each."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.chip import WORMHOLE, Chip
from xdsl_ttnn.hardware.placement import WIDTH, Placement, first_cores, rectangle
from xdsl_ttnn.hardware.sharding import sharding_problem
from xdsl_ttnn.hardware.tensor import TILE, TILE_BYTES, Tensor, bank_bytes, ceil_div
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Trace, Unknown
from xdsl_ttnn.opmodel.matmul.config import DRAM_SHARDED, divisors
from xdsl_ttnn.opmodel.matmul.kernel import dram_sharded_kernel
from xdsl_ttnn.opmodel.matmul.problem import PROGRAM_CONFIG, Product, shard_tiles
from xdsl_ttnn.opmodel.matmul.validation import require
from xdsl_ttnn.ops import matmul

_DEEPEST = 8  # tiles along K: deeper steps were measured to gain nothing
# The bounds of the cases in which it was measured to win: see docs/weights.md.
_LEAST_DEPTH, _LEAST_WEIGHT_TILES, _MEASURED_DTYPE = 4, 2048 * 3072 // TILE**2, "bfp_bf8"


def is_dram_sharded(attrs: Record) -> bool:
    config = attrs.get(PROGRAM_CONFIG)
    return isinstance(config, Record) and config.name == DRAM_SHARDED


def over_banks(weight: Tensor, chip: Chip) -> Placement:
    """The layout in which each bank holds the columns that its core multiplies."""
    rows, columns = weight.tiles
    width = ceil_div(columns, chip.dram_banks)
    shard = rows * TILE, width * TILE
    return Placement("dram", True, WIDTH, shard, rectangle(1, ceil_div(columns, width)))


def suits(call: Call) -> bool:
    """Whether it is one row of tiles times one matrix, with no bias and no transposition."""
    if len(call.operands) != 2 or any(matmul.Product(call).transposes):
        return False
    a, b = call.operands
    whole = min(len(a.shape), len(b.shape)) > 1 and 0 not in (*a.shape, *b.shape)
    return whole and a.tiles[0] == 1 and b.tiles[0] == a.tiles[1]


def was_measured_to_win(call: Call, chip: Chip) -> bool:
    """Whether the call is like those that beat an interleaved weight on a card."""
    weight = call.operands[1]
    rows, columns = weight.tiles
    large = weight.dtype == _MEASURED_DTYPE and rows * columns >= _LEAST_WEIGHT_TILES
    deep = not is_dram_sharded(call.attrs) or (
        call.attrs[PROGRAM_CONFIG]["in0_block_w"] >= _LEAST_DEPTH
    )
    return chip.arch == WORMHOLE.arch and large and deep


def multiply(trace: Trace, problem: Product, config: Record) -> Buffer:
    try:
        depth, per_core = config["in0_block_w"], (config["per_core_m"], config["per_core_n"])
    except KeyError as missing:
        raise Unknown(f"its program config has no {missing.args[0]}") from None
    chip, sizes = trace.chip, problem.sizes
    _check(problem, depth, per_core, chip)
    cores = ceil_div(sizes.n, per_core[1])
    require(cores <= chip.cores, "it has more pieces than cores")
    shard = TILE, per_core[1] * TILE
    result = problem.result.at(
        Placement("l1", True, WIDTH, shard, first_cores(cores, chip.columns))
    )
    if reason := sharding_problem(result, chip):
        raise Illegal(f"the program config's result cannot be allocated: {reason}")
    made = trace.allocate(result)
    kernel = dram_sharded_kernel(problem._replace(result=result), depth, chip)
    trace.run(kernel, _circular_bytes(problem, depth, chip))
    return made


def _check(problem: Product, depth: int, per_core: tuple[int, int], chip: Chip) -> None:
    a, b, result, sizes = problem.a.placement, problem.b, problem.result.placement, problem.sizes
    require(min(depth, *per_core) > 0, "its program config has a zero")
    for placement in a, b.placement, result:
        require(placement.scheme == WIDTH, "a DRAM-sharded matmul takes and gives width shards")
    if not a.in_l1 or b.placement.in_l1 or sizes.batch_b > 1:
        raise Unknown("only a product of L1 shards by one matrix in DRAM is modelled")
    require(sizes.rows == per_core[0] == 1, "a DRAM-sharded matmul takes one row of tiles")
    require(sizes.k % depth == 0, "in0_block_w must divide the inner dimension")
    divides = shard_tiles(problem.a)[1] % depth == 0
    require(divides, "in0_block_w must divide the first operand's shard width")
    require(sizes.k % shard_tiles(problem.a)[1] == 0, "the first operand's shards must be even")
    usual, banks = over_banks(b, chip), b.placement.core_count
    in_a_row = b.placement.cores == rectangle(1, banks) and banks <= chip.dram_banks
    if b.placement.shard != usual.shard or not in_a_row:
        raise Unknown("a weight is modelled only in even shards over the first DRAM banks")
    if a.cores != first_cores(a.core_count, a.grid[1]):
        raise Unknown("a DRAM-sharded matmul is modelled only from the chip's first cores")


def _circular_bytes(problem: Product, depth: int, chip: Chip) -> int:
    """The shards of the first operand and of the result serve as they are."""
    a, b, _, result, _, sizes, precision, _ = problem
    width, several = ceil_div(sizes.n, chip.dram_banks), sizes.k > depth
    operands = (2 if several else 1) * a.tile_bytes + (3 if several else 1) * width * b.tile_bytes
    partial = "f32" if precision.fp32 else "bf16" if precision.packer and several else result.dtype
    sums = result.tile_bytes + (TILE_BYTES[partial] if partial != result.dtype else 0)
    return depth * operands + _in_whole_subblocks(width, 4 if precision.fp32 else 8) * sums


def _in_whole_subblocks(width: int, widest: int) -> int:
    """The library pads a core's columns, so as to cover them with the fewest subblocks."""
    count = ceil_div(width, widest)
    return count * ceil_div(width, count)


def configs(
    problem: Product, firsts: list[Tensor], results: list[Tensor], chip: Chip
) -> Iterator[tuple[Tensor, Tensor, Record]]:
    """Pairs first operands with results, each with the deepest step that L1 holds."""
    for first in firsts:
        depths = [d for d in divisors(shard_tiles(first)[1]) if d <= _DEEPEST]
        for result in results:
            room = chip.l1_capacity - bank_bytes(first, chip) - bank_bytes(result, chip)
            fitting = [d for d in depths if _circular_bytes(problem, d, chip) <= room]
            leaner = [d for d in fitting[1:] if d >= _LEAST_DEPTH]
            for depth in fitting[:1] + leaner[-1:]:
                per_core = {"per_core_m": 1, "per_core_n": shard_tiles(result)[1]}
                yield first, result, Record(DRAM_SHARDED, in0_block_w=depth, **per_core)
