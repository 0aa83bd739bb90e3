"""Where a product's tensors may lie together, and how its work is then shared out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice, product

from xdsl_ttnn.bounded import remembered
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
from xdsl_ttnn.opmodel.matmul.blocking import Share, even_shares, step_depths
from xdsl_ttnn.opmodel.matmul.config import GRID, REUSE, TALL, WIDE, Style
from xdsl_ttnn.opmodel.matmul.problem import Product, shard_tiles
from xdsl_ttnn.opmodel.rule import Space

_STYLES: dict[Scheme, Style] = {WIDTH: WIDE, HEIGHT: TALL, BLOCK: GRID}
_SHORTLIST = 5  # sharded layouts tried for each tensor and scheme
_DEEP_STEPS = 4, 8  # tiles along K
_LOSS = 4  # a sharded result may have this many times fewer cores than the best one

Arrangement = tuple[Tensor, Tensor, Tensor, Share]  # both operands, the result, a core's share


def interleaved(tensor: Tensor, fixed: bool = False) -> tuple[Tensor, ...]:
    """A tensor's interleaved placements, DRAM first. A product reads nothing but tiles."""
    return (tensor,) if fixed and tensor.tiled else (tensor.at(DRAM), tensor.at(L1))


def arrangements(problem: Product, space: Space, transpose_b: bool) -> Iterator[Arrangement]:
    """The interleaved ones first. Shardings that the problem's own tensors have are included."""
    sizes = problem.sizes
    seconds = interleaved(problem.b, space.fixed[1])
    plain = interleaved(problem.a, space.fixed[0]), seconds, interleaved(problem.result)
    for share in _best_shares(problem, space.chip):
        yield from product(*plain, [share])
    movable = not (space.fixed[0] or problem.transpose_a)
    firsts = _layouts(problem.a, space) if movable else []
    if sizes.batch_b == 1:
        yield from _multicast(problem, space, firsts, seconds)
    elif sizes.batch_a == sizes.batch_b:
        yield from _batched(problem, space, firsts, transpose_b)


def width_shards(problem: Product, space: Space) -> tuple[list[Tensor], list[Tensor]]:
    """The first operands and the results of a DRAM-sharded matmul. Shards of the first are even."""

    def cuts(tensor: Tensor) -> list[Tensor]:
        return [t for t in _layouts(tensor, space) if t.placement.scheme == WIDTH]

    def even(tensors: list[Tensor]) -> list[Tensor]:
        return [t for t in tensors if t.tiles[1] % shard_tiles(t)[1] == 0]

    firsts = even(cuts(problem.a)) if not space.fixed[0] else []
    results = cuts(problem.result)
    # The next matmul may read this result, and wants shards that allow deep steps.
    deep = [t for t in even(results) if shard_tiles(t)[1] % _DEEP_STEPS[0] == 0][:2]
    kept = dict.fromkeys([*_shortlist(results, problem.result, space), *deep])
    return _first_operands(firsts, problem, space), list(kept)


def _multicast(
    problem: Product, space: Space, firsts: list[Tensor], seconds: Sequence[Tensor]
) -> Iterator[Arrangement]:
    """Sharded on both sides, the first operand and the result need one scheme and one height."""
    for first in _first_operands(firsts, problem, space):
        share = _share_after(first, problem, space.chip)
        yield from product([first], seconds, interleaved(problem.result), [share])
    plain = interleaved(problem.a, space.fixed[0])
    results = _layouts(problem.result, space)
    most = max((result.placement.core_count for result in results), default=0)
    for result in _shortlist(results, problem.result, space):
        scheme, per_core = result.placement.scheme, shard_tiles(result)
        if result.placement.core_count * space.limit(_LOSS) < most and result != problem.result:
            continue
        alike = [first for first in firsts if first.placement.scheme == scheme]
        suited = _first_operands(
            [t for t in alike if shard_tiles(t)[0] == per_core[0]], problem, space
        )
        yield from product([*plain, *suited], seconds, [result], [(_STYLES[scheme], per_core)])


def _batched(
    problem: Product, space: Space, firsts: list[Tensor], transpose_b: bool
) -> Iterator[Arrangement]:
    """With batches on both sides, only height shards of whole or evenly cut matrices work."""
    _, _, m, k, n = sizes = problem.sizes

    def even(first: Tensor) -> bool:
        height = shard_tiles(first)[0]
        cuts = m % height == 0 or (height % m == 0 and sizes.rows % height == 0)
        return first.placement.scheme == HEIGHT and cuts

    def beside(tensor: Tensor, first: Tensor, height: int) -> list[Tensor]:
        wanted = tensor.at(first.placement._replace(shard=(height * TILE, n * TILE)))
        return [wanted] if wanted in _layouts(tensor, space) else []

    for first in _shortlist([first for first in firsts if even(first)], problem.a, space):
        height = shard_tiles(first)[0]
        seconds = list(interleaved(problem.b, space.fixed[1]))
        if height % m == 0 and not (space.fixed[1] or transpose_b):
            seconds += beside(problem.b, first, height // m * k)
        results = [*interleaved(problem.result), *beside(problem.result, first, height)]
        share: Share = REUSE, (height, n)
        yield from product([first], seconds, results, [share])


def _best_shares(problem: Product, chip: Chip) -> list[Share]:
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


def _share_after(first: Tensor, problem: Product, chip: Chip) -> Share:
    """The widest spread of an interleaved result that a sharded first operand allows."""
    style = _STYLES[first.placement.scheme]
    across = {WIDE: chip.cores, TALL: 1, GRID: chip.columns}[style]
    return style, (shard_tiles(first)[0], ceil_div(problem.sizes.n, across))


def _layouts(tensor: Tensor, space: Space) -> list[Tensor]:
    """The tensor in each sharding that a product can take and L1 can hold, most cores first."""
    placements = list(space.sharded(tensor.at(DRAM)))
    if tensor.placement.sharded and tensor.placement not in placements:
        placements.append(tensor.placement)
    chip = space.chip
    placed = [tensor.at(placement) for placement in placements if _regular(placement, chip)]
    return [t for t in placed if bank_bytes(t, chip) < chip.l1_capacity]


@remembered
def _regular(placement: Placement, chip: Chip) -> bool:
    """Whether the shards are tiles, on the cores where a product's program expects them."""
    if placement.scheme == BLOCK:
        cores = rectangle(*placement.grid)
    else:
        cores = first_cores(placement.core_count, chip.columns)
    return placement.in_l1 and placement.tiled and placement.cores == cores


def _first_operands(tensors: Sequence[Tensor], problem: Product, space: Space) -> list[Tensor]:
    """The shortlist, and of each scheme the first whose shards are wide enough for deep steps."""
    kept = _shortlist(tensors, problem.a, space)
    for scheme, least in product((WIDTH, BLOCK), _DEEP_STEPS):
        alike = (tensor for tensor in tensors if tensor.placement.scheme == scheme)
        deep = (t for t in alike if step_depths(problem.sizes.k, shard_tiles(t)[1])[0] >= least)
        kept += islice(deep, 1)
    return list(dict.fromkeys(kept))


def _shortlist(tensors: Sequence[Tensor], own: Tensor, space: Space) -> list[Tensor]:
    """Of each scheme the first few and the first on a rectangle, which norms need; and `own`."""
    kept = []
    for scheme in _STYLES:
        alike = [tensor for tensor in tensors if tensor.placement.scheme == scheme]
        kept += alike[: space.limit(_SHORTLIST)]
        kept += [tensor for tensor in alike if len(tensor.placement.cores) == 1][:1]
    return list(dict.fromkeys([*kept, *([own] if own in tensors else [])]))
