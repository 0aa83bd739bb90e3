"""A matmul's program as the cost model sees it: its cores, blocks, steps and multicasts."""

from __future__ import annotations

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.tensor import ceil_div
from xdsl_ttnn.opmodel.answer import Blocking, Feed, Kernel
from xdsl_ttnn.opmodel.matmul.config import DRAM_SHARDED, REUSE, TALL, Config
from xdsl_ttnn.opmodel.matmul.problem import PROGRAM_CONFIG, Product, problem_of


def product_kernel(problem: Product, config: Config | None, chip: Chip) -> Kernel:
    """Without a config, it is the fallback program, which fetches two tiles for every product."""
    sizes = problem.sizes
    if config is None:
        cores = min(sizes.rows * sizes.n, chip.cores)
        blocks = ceil_div(sizes.rows * sizes.n, cores)
        blocking = Blocking(blocks, (1, 1), (1, 1), sizes.k, 1, Feed(blocks), Feed(blocks))
        return _kernel(problem, cores, blocking)
    rows, columns = config.pieces(sizes)
    (height, width), cores = config.block, config.cores(sizes)
    if config.style == REUSE:
        height = min(height, sizes.m)
        blocks = ceil_div(rows * columns, cores) * (config.per_core[0] // height)
        first = second = Feed(blocks)
    else:
        in_a_pass = config.per_core[0] // height * (config.per_core[1] // width)
        blocks = in_a_pass * (1 if config.fuse_batch else max(sizes.batch_a, sizes.batch_b))
        kept = config.style == TALL and sizes.batch_a < sizes.batch_b
        first, second = Feed(in_a_pass if kept else blocks, columns), Feed(blocks, rows)
    steps = ceil_div(sizes.k, config.depth)
    cut = Blocking(blocks, (height, width), config.subblock, steps, config.depth, first, second)
    return _kernel(problem, cores, cut._replace(packer=problem.precision.packer))


def dram_sharded_kernel(problem: Product, depth: int, chip: Chip) -> Kernel:
    """One core beside each DRAM bank multiplies that bank's columns, wherever the shards are.

    Those cores lie far apart, so the first operand is multicast over the whole chip. The cores
    that hold its shards take turns at that, and are waited for too.
    """
    sizes, precision = problem.sizes, problem.precision
    width = ceil_div(sizes.n, chip.dram_banks)
    cores = ceil_div(sizes.n, width)
    subblock = 1, min(width, precision.registers)
    first = Feed(1, chip.cores + problem.a.placement.core_count)
    steps = ceil_div(sizes.k, depth)
    blocking = Blocking(1, (sizes.rows, width), subblock, steps, depth, first, Feed(1))
    return _kernel(problem, cores, blocking._replace(packer=precision.packer))


def unruled_kernel(call: Call, chip: Chip) -> Kernel | None:
    """The product of a matmul or linear that the op model cannot vouch for, if it has one."""
    if len(call.operands) < 2 or not call.results:
        return None
    a, b = call.operands[:2]
    if not a.shape or len(b.shape) < 2 or 0 in a.shape or 0 in b.shape:
        return None
    problem = problem_of(a, b, None, call.results[0], call.attrs)
    record = call.attrs.get(PROGRAM_CONFIG)
    if record is not None and record.name == DRAM_SHARDED and record.get("in0_block_w", 0) > 0:
        return dram_sharded_kernel(problem, record["in0_block_w"], chip)
    return _kernel(problem, min(problem.sizes.rows * problem.sizes.n, chip.cores), None)


def _kernel(problem: Product, cores: int, blocking: Blocking | None) -> Kernel:
    a, b, bias, result, _, sizes, precision, activation = problem
    return Kernel(
        "matmul",
        cores,
        (a, b, bias) if bias else (a, b),
        (result,),
        sizes.rows * sizes.n * sizes.k,
        precision.fidelity,
        activation,
        blocking=blocking._replace(fp32=precision.fp32) if blocking else None,
    )
