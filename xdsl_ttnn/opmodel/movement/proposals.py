"""The placements worth trying for each data movement op."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.chip import L1_PAGE_ALIGNMENT
from xdsl_ttnn.hardware.placement import (
    BLOCK,
    DRAM_ROW_MAJOR,
    HEIGHT,
    SHARDED_SCHEMES,
    Placement,
    dram,
    l1_interleaved,
)
from xdsl_ttnn.hardware.tensor import TILE, Tensor
from xdsl_ttnn.opmodel.answer import Illegal, Unknown
from xdsl_ttnn.opmodel.layout.tilize import is_tile_aligned
from xdsl_ttnn.opmodel.movement.concat import MOST_SHARDED, is_padded_along, joins_in_shards
from xdsl_ttnn.opmodel.movement.hazards import concat_hazard
from xdsl_ttnn.opmodel.movement.padding import fits_own_tiles
from xdsl_ttnn.opmodel.movement.permute import (
    SHARDED_CHAINS,
    at_rank_4,
    checked_order,
    moves_nothing,
    swapping,
    transposes_nothing,
)
from xdsl_ttnn.opmodel.movement.programs import is_block_float, row_bytes
from xdsl_ttnn.opmodel.movement.repeat import stays_in_shards
from xdsl_ttnn.opmodel.movement.reshape import keeps_pages, result_placement
from xdsl_ttnn.opmodel.movement.transpose_shards import Order, keeps_tiles_whole
from xdsl_ttnn.opmodel.rule import Space
from xdsl_ttnn.ops.movement import Concat, Pad, Permute, Repeat, Slicing, Transpose

_EITHER_PAGES = frozenset({"bf16", "f32", "u32", "si32"})
_COSTLY_PADDING = 1.5  # tiled bytes over row-major bytes, from which rows are worth a try
# A copy may go from any shards to any others. For each scheme, only so many of the widest
# shardings are offered at all, and only so many are tried against each other.
_OFFERED, _PAIRED = 12, 3
_MOST_MIXED = 4  # operands of a concat that are tried apart from the others


def _placed(call: Call, source: Placement, target: Placement) -> Call:
    x, result = call.operands[0], call.results[0]
    return Call(call.kind, call.attrs, (x.at(source),), (result.at(target),))


def _page_layouts(call: Call, space: Space, *, rows_pay: bool) -> tuple[bool, ...]:
    """The operand's page layout, and the other if that may be faster."""
    x = call.operands[0]
    if space.fixed[0] or x.dtype not in _EITHER_PAGES or (x.tiled and not rows_pay):
        return (x.tiled,)
    return True, False  # in one order, so that ties fall alike whatever an earlier plan chose


def _is_mostly_padding(call: Call) -> bool:
    return any(
        tensor.at(dram(True)).bytes >= _COSTLY_PADDING * tensor.at(dram(False)).bytes
        for tensor in (call.operands[0], call.results[0])
    )


def _sources(call: Call, space: Space, tiled: bool) -> tuple[Placement, ...]:
    fixed = space.fixed[0]
    return (call.operands[0].placement,) if fixed else (dram(tiled), l1_interleaved(tiled))


def _interleaved(call: Call, space: Space, tiled: bool) -> Iterator[Call]:
    targets = dram(tiled), l1_interleaved(tiled)
    for source, target in product(_sources(call, space, tiled), targets):
        yield _placed(call, source, target)


def _shardings(tensor: Tensor, space: Space, tiled: bool) -> Sequence[Placement]:
    """Rows are only ever wanted whole and aligned, by convolutions and pools."""
    placements = space.sharded(tensor.at(dram(tiled)))
    if tiled:
        return placements
    aligned = row_bytes(tensor) % L1_PAGE_ALIGNMENT == 0
    return [p for p in placements if p.scheme == HEIGHT and aligned]


def _operand_shardings(call: Call, space: Space, tiled: bool) -> Sequence[Placement]:
    return () if space.fixed[0] else _shardings(call.operands[0], space, tiled)


def _widest(placements: Sequence[Placement], count: int) -> list[Placement]:
    by_scheme = ([p for p in placements if p.scheme == scheme] for scheme in SHARDED_SCHEMES)
    return [placement for same in by_scheme for placement in same[:count]]


def _views(call: Call, space: Space, tiled: bool) -> Iterator[Call]:
    for placement in _operand_shardings(call, space, tiled):
        yield _placed(call, placement, placement)


def _copies(
    call: Call,
    space: Space,
    tiled: bool,
    sources: Sequence[Placement],
    targets: Sequence[Placement],
) -> Iterator[Call]:
    """For a program that finds pages wherever they are, given the shardings of each side."""
    ins, outs = (_widest(side, space.limit(_OFFERED)) for side in (sources, targets))
    best_ins, best_outs = _widest(sources, _PAIRED), _widest(targets, _PAIRED)
    on_cores = {(target.scheme, target.cores): target for target in targets}
    pairs = [
        *product(_sources(call, space, tiled), outs),
        *product(ins, (l1_interleaved(tiled), *targets[:1])),
        *product(best_ins, (dram(tiled), *best_outs)),
        *product(sources[:1], outs),
        *((p, on_cores[p.scheme, p.cores]) for p in ins if (p.scheme, p.cores) in on_cores),
    ]
    for source, target in dict.fromkeys(pairs):
        yield _placed(call, source, target)


def propose_reshape(call: Call, space: Space) -> Iterator[Call]:
    x, result = call.operands[0], call.results[0]
    tiled_view, row_view = (keeps_pages(x.shape, result.shape, tiled) for tiled in (True, False))
    for tiled in _page_layouts(call, space, rows_pay=row_view or _is_mostly_padding(call)):
        yield from _interleaved(call, space, tiled)
        if tiled_view if tiled else row_view:
            yield from _views(call, space, tiled)
        elif tiled and not is_block_float(x):
            targets = [
                placement
                for placement in _shardings(result, space, tiled)
                if result_placement(result.at(placement), as_asked=True) == placement
            ]
            yield from _copies(call, space, tiled, _operand_shardings(call, space, tiled), targets)


def propose_permute(call: Call, space: Space) -> Iterator[Call]:
    rank = len(call.operands[0].shape)
    try:
        if call.kind == "transpose":
            order = swapping(Transpose(call).dim0, Transpose(call).dim1, rank)
        else:
            order = checked_order(Permute(call).permutation, rank)
    except (Illegal, Unknown):
        return
    for tiled in _page_layouts(call, space, rows_pay=_is_mostly_padding(call)):
        yield from _interleaved(call, space, tiled)
        yield from _sharded_permutes(call, space, order, tiled)


def _sharded_permutes(call: Call, space: Space, order: Order, tiled: bool) -> Iterable[Call]:
    x, result = call.operands[0], call.results[0]
    is_view = transposes_nothing if call.kind == "transpose" else moves_nothing
    if is_view(x.shape, order, tiled):
        return _views(call, space, tiled)
    if is_block_float(x) and not keeps_tiles_whole(order):
        return ()
    one_program = tiled and at_rank_4(order) not in SHARDED_CHAINS
    sources = _operand_shardings(call, space, tiled) if one_program else ()
    return _copies(call, space, tiled, sources, _shardings(result, space, tiled))


def propose_slice(call: Call, space: Space) -> Iterator[Call]:
    begins, steps = Slicing(call).begins, Slicing(call).step
    untilizes = not is_tile_aligned(begins) or any(step != 1 for step in steps)
    for tiled in _page_layouts(call, space, rows_pay=untilizes or _is_mostly_padding(call)):
        yield from _interleaved(call, space, tiled)


def propose_pad(call: Call, space: Space) -> Iterator[Call]:
    x, result = call.operands[0], call.results[0]
    at_front = any(Pad(call).padding[::2])
    for tiled in _page_layouts(call, space, rows_pay=at_front):
        if tiled and at_front:
            continue
        yield from _interleaved(call, space, tiled)
        in_place = tiled and fits_own_tiles(x.shape, result.shape) and not is_block_float(x)
        if x.shape == result.shape or (in_place and all(size == 1 for size in x.shape[:-2])):
            yield from _views(call, space, tiled)


def propose_repeat(call: Call, space: Space) -> Iterator[Call]:
    x, result, counts = call.operands[0], call.results[0], Repeat(call).repeat_dims
    for tiled in _page_layouts(call, space, rows_pay=not is_tile_aligned(x.shape)):
        yield from _interleaved(call, space, tiled)
        if x.shape == result.shape:
            yield from _views(call, space, tiled)
        elif tiled and len(counts) == len(x.shape):
            on_cores = {(p.scheme, p.cores): p for p in _shardings(result, space, tiled)}
            for source in _operand_shardings(call, space, tiled):
                target = on_cores.get((source.scheme, source.cores))
                if target and stays_in_shards(x.at(source), counts, target):
                    yield _placed(call, source, target)


def propose_repeat_interleave(call: Call, space: Space) -> Iterator[Call]:
    for tiled in _page_layouts(call, space, rows_pay=call.operands[0].dtype == "bf16"):
        yield from _interleaved(call, space, tiled)


def propose_embedding(call: Call, space: Space) -> Iterator[Call]:
    (indices, table), result = call.operands, call.results[0]
    as_rows = indices.at(DRAM_ROW_MAJOR)
    all_indices = (
        space.interleaved(as_rows) if indices.tiled else space.interleaved_operand(call, 0)
    )
    tables = space.interleaved_operand(call, 1)
    results = [*space.interleaved(result)]
    if result.dtype == table.dtype == "bf16":
        results += space.interleaved(result.at(dram(not result.tiled)))
    for *operands, found in product(all_indices, tables, results):
        yield Call(call.kind, call.attrs, tuple(operands), (found,))


def propose_concat(call: Call, space: Space) -> Iterator[Call]:
    parts, result = call.operands, call.results[0]
    axis = Concat(call).dim % max(1, len(result.shape))
    own = tuple(part.tiled for part in parts)
    layouts = [(own, result.tiled)]
    if result.dtype in _EITHER_PAGES:
        rows_pay = any(is_padded_along(part, axis) for part in parts) or _is_mostly_padding(call)
        both = (True, False) if rows_pay or not all(own) else (True,)
        layouts += [((tiled,) * len(parts), tiled) for tiled in both]
    for pages, tiled in dict.fromkeys(layouts):
        paged = [
            part if is_fixed else part.at(dram(page))
            for part, page, is_fixed in zip(parts, pages, space.fixed, strict=True)
        ]
        for operands, joined in product(
            _memory_mixes(paged, space), space.interleaved(result.at(dram(tiled)))
        ):
            yield Call(call.kind, call.attrs, operands, (joined,))
        if set(pages) == {tiled} and (tiled or not any(own)):
            yield from _sharded_concats(call, space, axis, tiled)


def _memory_mixes(parts: Sequence[Tensor], space: Space) -> Iterable[tuple[Tensor, ...]]:
    """All in DRAM, all in L1, and each of the largest operands apart from the rest."""
    indices = range(len(parts))
    largest = sorted(indices, key=lambda index: -parts[index].bytes)[:_MOST_MIXED]
    return dict.fromkeys(
        tuple(
            part if is_fixed else space.interleaved(part)[in_l1 != (index == odd_one)]
            for index, part, is_fixed in zip(indices, parts, space.fixed, strict=True)
        )
        for odd_one in (None, *largest)
        for in_l1 in (False, True)
    )


def _sharded_concats(call: Call, space: Space, axis: int, tiled: bool) -> Iterator[Call]:
    parts, result = call.operands, call.results[0]
    if any(space.fixed) or len(parts) > MOST_SHARDED:
        return
    rank = len(result.shape)
    for target in _shardings(result, space, tiled):
        if not joins_in_shards(target.scheme, axis, rank):
            continue
        shares = [_share(part, target, across=axis == rank - 1) for part in parts]
        if all(shares):
            operands = tuple([part.at(p) for part, p in zip(parts, shares, strict=True) if p])
            proposal = Call(call.kind, call.attrs, operands, (result.at(target),))
            if not concat_hazard(proposal):
                yield proposal


def _share(part: Tensor, target: Placement, *, across: bool) -> Placement | None:
    """An operand's part of each of the result's shards, if it divides into whole pages."""
    assert target.shard
    cuts = target.grid[across] if target.scheme == BLOCK else 1
    size, rest = divmod(part.at(target).extent[across], cuts)
    if rest or (target.tiled and size % TILE):
        return None
    return target._replace(shard=(target.shard[0], size) if across else (size, target.shard[1]))
