"""The calls that a planner may put in a norm's or a softmax's place."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.placement import DRAM, HEIGHT, L1, SHARDED_SCHEMES, Placement
from xdsl_ttnn.hardware.tensor import bank_bytes
from xdsl_ttnn.opmodel.norm.hazards import PROGRAM_CONFIG, config_hazard
from xdsl_ttnn.opmodel.norm.softmax import can_write
from xdsl_ttnn.opmodel.rule import Space

_MATCHING = 24  # of each scheme: layouts tried for the operand and the result together
_MIXED = 8  # and for one of them, with the other interleaved

Pair = tuple[Placement, Placement]  # of the operand, and of the result


def propose_batch_norm(call: Call, space: Space) -> Iterator[Call]:
    return _calls(call, space, _into((DRAM, L1)))


def propose_norm(call: Call, space: Space) -> Iterator[Call]:
    """A sharded operand gives a result in the same shards; an interleaved one, any result."""
    layouts = _layouts(call, space)
    usable = [p for p in layouts if p.scheme != HEIGHT and len(p.cores) == 1]
    matching = [(p, p) for p in _shortlist(usable, space.limit(_MATCHING), call)]
    entering = _into((DRAM, L1, *_shortlist(layouts, space.limit(_MIXED), call)))
    return map(_without_stale_config, _calls(call, space, [*entering, *matching]))


def _without_stale_config(call: Call) -> Call:
    """Drops a program config that is for other shards. The library then derives one."""
    return call.with_attrs(**{PROGRAM_CONFIG: None}) if config_hazard(call) else call


def propose_softmax(call: Call, space: Space) -> Iterator[Call]:
    """The program reads and writes tile by tile, wherever they are."""
    layouts = _layouts(call, space)
    writable = [p for p in layouts if can_write(call.operands[0].at(p))]
    matching = [(p, p) for p in _shortlist(writable, space.limit(_MATCHING), call)]
    entering = _into((DRAM, L1, *_shortlist(writable, space.limit(_MIXED), call)))
    leaving = [
        (p, result) for p in _shortlist(layouts, space.limit(_MIXED), call) for result in (DRAM, L1)
    ]
    return _calls(call, space, [*entering, *matching, *leaving])


def _into(results: Iterable[Placement]) -> list[Pair]:
    return [(operand, result) for result in results for operand in (DRAM, L1)]


def _layouts(call: Call, space: Space) -> list[Placement]:
    x, chip = call.operands[0], space.chip
    found = dict.fromkeys((*space.sharded(x.at(DRAM)), x.placement, call.results[0].placement))
    usable = [p for p in found if p.sharded and p.tiled and p.in_l1]
    return [p for p in usable if bank_bytes(x.at(p), chip) < chip.l1_capacity]


def _shortlist(layouts: list[Placement], count: int, call: Call) -> list[Placement]:
    """The first few of each scheme, and those that the call has."""
    own = call.operands[0].placement, call.results[0].placement
    kept = []
    for scheme in SHARDED_SCHEMES:
        alike = [p for p in layouts if p.scheme == scheme]
        kept += alike[:count] + [p for p in alike[count:] if p in own]
    return kept


def _calls(call: Call, space: Space, pairs: list[Pair]) -> Iterator[Call]:
    x, result = call.operands[0], call.results[0]
    if space.fixed[0] and x.tiled:
        pairs = [pair for pair in pairs if pair[0] == x.placement] or pairs
    # Parameters are small: those that can move are all in DRAM, or all in interleaved L1.
    options = [space.interleaved_operand(call, i) for i in range(1, len(call.operands))]
    for parameters in dict.fromkeys(tuple(option[i] for option in options) for i in (0, -1)):
        for before, after in pairs:
            yield Call(call.kind, call.attrs, (x.at(before), *parameters), (result.at(after),))
