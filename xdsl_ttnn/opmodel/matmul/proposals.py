"""The calls that a planner may put in a matmul's place."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import (
    BLOCK,
    DRAM,
    HEIGHT,
    L1,
    WIDTH,
    Placement,
    Scheme,
    first_cores,
    rectangle,
)
from xdsl_ttnn.hardware.tensor import TILE, Tensor, bank_bytes, ceil_div
from xdsl_ttnn.opmodel.matmul.blocking import Share, blocked, even_shares
from xdsl_ttnn.opmodel.matmul.config import GRID, REUSE, TALL, WIDE, Config, Style, record_from
from xdsl_ttnn.opmodel.matmul.problem import (
    PROGRAM_CONFIG,
    Problem,
    bias_fits_a_row,
    default_fidelity,
    problem_of,
    shard_tiles,
)
from xdsl_ttnn.opmodel.matmul.steps import FUSABLE
from xdsl_ttnn.opmodel.rule import Space

_STYLES: dict[Scheme, Style] = {WIDTH: WIDE, HEIGHT: TALL, BLOCK: GRID}
_SHORTLIST = 5  # sharded layouts tried for each tensor and scheme
_LOSS = 4  # a sharded result may have this many times fewer cores than the best one


def propose(call: Call, space: Space) -> Iterator[Call]:
    a, b, *rest = call.operands
    seconds = _interleaved(call, space, 1)
    biases = _interleaved(call, space, 2) if rest else ()
    safe = (_interleaved(call, space, 0)[0], seconds[0], *biases[:1])
    result = call.results[0].at(DRAM)
    dtypes = a.dtype, b.dtype, result.dtype
    if (automatic := _attrs(call.attrs, dtypes, None, False)) is not None:
        yield Call(call.kind, automatic, safe, (result,))
    if len(b.shape) < 2:
        return
    problem = problem_of(a, b, None, result, call.attrs)
    if rest and bias_fits_a_row(rest[0], problem.sizes):
        problem = problem._replace(bias=rest[0])
    # The activation follows the bias, so it is fused only if the bias is.
    fusing = not rest or problem.bias is not None
    for first, placed, share in _arrangements(call, problem, space):
        for second in seconds:
            arranged = problem._replace(a=first, b=second, result=placed)
            for config in _configs(arranged, share, space.chip):
                attrs = _attrs(call.attrs, dtypes, config, fusing and config.style != REUSE)
                if attrs is None or (first.placement.shard and "activation" in attrs):
                    continue
                for bias in biases or (None,):
                    operands = (first, second, bias) if bias else (first, second)
                    yield Call(call.kind, attrs, operands, (placed,))


def _interleaved(call: Call, space: Space, index: int) -> tuple[Tensor, ...]:
    """An operand's interleaved placements, DRAM first. A product reads nothing but tiles."""
    operand = call.operands[index]
    if space.resting[index] and operand.tiled:
        return (operand,)
    return operand.at(DRAM), operand.at(L1)


@cache
def _configs(problem: Problem, share: Share, chip: Chip) -> list[Config]:
    return blocked(problem, share, chip)


def _arrangements(
    call: Call, problem: Problem, space: Space
) -> Iterator[tuple[Tensor, Tensor, Share]]:
    """Placements of the first operand and the result, with each core's share of the work."""
    sizes, chip = problem.sizes, space.chip
    plain_firsts = _interleaved(call, space, 0)
    plain_results = problem.result.at(DRAM), problem.result.at(L1)
    for share in _best_shares(problem, chip):
        for first in plain_firsts:
            yield from ((first, result, share) for result in plain_results)
    if sizes.batch_a < sizes.batch_b:
        return
    movable = not (space.resting[0] or problem.transpose_a)
    firsts = _layouts(problem.a, space) if movable else []
    results = _layouts(call.results[0], space)
    if sizes.batch_b > 1:
        yield from _batched(problem, firsts, results, plain_results)
        return
    for first in _shortlist(firsts, problem.a):
        share = _share_after(first, problem, chip)
        yield from ((first, result, share) for result in plain_results)
    most = max((result.placement.core_count for result in results), default=0)
    for result in _shortlist(results, call.results[0]):
        placement = result.placement
        if placement.core_count * _LOSS < most and result != call.results[0]:
            continue
        share = _STYLES[placement.scheme], shard_tiles(result)
        suited = [
            first
            for first in firsts
            if first.placement.scheme == placement.scheme and shard_tiles(first)[0] == share[1][0]
        ]
        for first in (*plain_firsts, *_shortlist(suited, problem.a)):
            yield first, result, share


def _best_shares(problem: Problem, chip: Chip) -> list[Share]:
    """The share with the least work on a core, and any that keeps more cores busy."""
    sizes = problem.sizes
    shares = even_shares(sizes, chip)
    if sizes.batch_a < sizes.batch_b:
        return [share for share in shares if share[0] == TALL]

    def cores(share: Share) -> int:
        style, (height, width) = share
        rows = sizes.rows if sizes.batch_b == 1 or style == REUSE else sizes.m
        return min(chip.cores, ceil_div(rows, height) * ceil_div(sizes.n, width))

    # The batched config holds a whole piece at once, which may not fit: keep a multicast too.
    multicast = next(share for share in shares if share[0] != REUSE)
    return list(dict.fromkeys([shares[0], max(shares, key=cores), multicast]))


def _share_after(first: Tensor, problem: Problem, chip: Chip) -> Share:
    """The widest spread of an interleaved result that a sharded first operand allows."""
    style = _STYLES[first.placement.scheme]
    across = {WIDE: chip.cores, TALL: 1, GRID: chip.columns}[style]
    return style, (shard_tiles(first)[0], ceil_div(problem.sizes.n, across))


def _batched(
    problem: Problem, firsts: list[Tensor], results: list[Tensor], plain: Sequence[Tensor]
) -> Iterator[tuple[Tensor, Tensor, Share]]:
    """With batches on both sides, only height shards of whole or evenly cut matrices work."""
    sizes = problem.sizes

    def even(first: Tensor) -> bool:
        height = shard_tiles(first)[0]
        cuts = sizes.m % height == 0 or (height % sizes.m == 0 and sizes.rows % height == 0)
        return first.placement.scheme == HEIGHT and cuts

    for first in _shortlist([first for first in firsts if even(first)], problem.a):
        height = shard_tiles(first)[0]
        matching = first.placement._replace(shard=(height * TILE, sizes.n * TILE))
        for result in (*plain, *(r for r in results if r.placement == matching)):
            yield first, result, (REUSE, (height, sizes.n))


def _layouts(tensor: Tensor, space: Space) -> list[Tensor]:
    """The tensor in each sharding that a product can take and L1 can hold, most cores first."""
    placements = list(space.sharded(tensor.at(DRAM)))
    if tensor.placement.sharded and tensor.placement not in placements:
        placements.append(tensor.placement)
    chip = space.chip
    placed = [tensor.at(placement) for placement in placements if _regular(placement, chip)]
    return [t for t in placed if bank_bytes(t, chip) < chip.l1_capacity]


@cache
def _regular(placement: Placement, chip: Chip) -> bool:
    """Whether the shards are tiles, on the cores where a product's program expects them."""
    if placement.scheme == BLOCK:
        cores = rectangle(*placement.grid)
    else:
        cores = first_cores(placement.core_count, chip.columns)
    return placement.in_l1 and placement.tiled and placement.cores == cores


def _shortlist(tensors: Sequence[Tensor], own: Tensor) -> list[Tensor]:
    """Of each scheme the first few and the first on a rectangle, which norms need; and `own`."""
    kept = []
    for scheme in _STYLES:
        alike = [tensor for tensor in tensors if tensor.placement.scheme == scheme]
        kept += alike[:_SHORTLIST]
        kept += [tensor for tensor in alike if len(tensor.placement.cores) == 1][:1]
    return list(dict.fromkeys([*kept, *([own] if own in tensors else [])]))


@cache
def _attrs(
    attrs: Record, dtypes: tuple[str, str, str], config: Config | None, fusing: bool
) -> Record | None:
    """`attrs` with another program config or none; None if the activation cannot follow."""
    fused = attrs.get(PROGRAM_CONFIG, {}).get("fused_activation")
    name = fused["op_type"] if fused else attrs.get("activation")
    if not fusing:
        if fused and (any(fused.get("params", ())) or name not in FUSABLE):
            return None
        fused = None
    elif not fused and name in FUSABLE:
        fused = Record("unary_with_param", op_type=name)
    return attrs.with_fields(
        activation=None if fused else name,
        compute_config=_same_precision(attrs, *dtypes, config is not None),
        **{PROGRAM_CONFIG: record_from(config, fused) if config else None},
    )


def _same_precision(attrs: Record, a: str, b: str, result: str, configured: bool) -> Record | None:
    """A compute config that keeps the op's precision, whose default follows its program config."""
    stated: Record | None = attrs.get("compute_config")
    fidelity = default_fidelity(a, b, PROGRAM_CONFIG in attrs)
    if fidelity == default_fidelity(a, b, configured) or (stated and "math_fidelity" in stated):
        return stated
    if stated:
        return Record(stated.name, math_fidelity=fidelity, **stated)
    return Record(
        "device_compute_kernel_config",
        math_fidelity=fidelity,
        math_approx_mode=False,
        fp32_dest_acc_en=result == "f32",
        packer_l1_acc=result != "f32",
    )
