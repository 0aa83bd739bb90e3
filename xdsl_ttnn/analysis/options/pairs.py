"""Narrows the options of a module's ops until no two of them can share a program wrongly.

It comes before any policy, so that whatever each picks is safe beside every other pick.
"""

from __future__ import annotations

from collections.abc import Sequence

from xdsl_ttnn.analysis.options.layouts import Choices
from xdsl_ttnn.analysis.options.pricing import Option, Refusal
from xdsl_ttnn.graph.graph import Op
from xdsl_ttnn.opmodel.program_cache import CachedProgram, ProgramCache, cached_programs

Programs = list[CachedProgram]


def without_pair_hazards(
    ops: Sequence[Op], choices: Sequence[Choices], cache: ProgramCache
) -> tuple[Choices, ...]:
    """Gives each cached program to one op and its equals, and refuses the others' uses of it.

    Every op first claims one option, the input's if it can, and those with few options go first.
    An op that would be left with none keeps them all, and the checker warns.
    """
    distinct = {id(each): (op, each) for op, each in zip(ops, choices, strict=True)}
    claimants = [
        (op, each, [cached_programs(option.call, option.answer) for option in each.options])
        for op, each in sorted(distinct.values(), key=lambda pair: len(pair[1].options))
    ]
    claimants = [claimant for claimant in claimants if any(claimant[2])]
    for op, each, programs in claimants:
        cache.add(_first_claim(op, each.options, programs, cache), _named(op))
    narrowed = {id(each): _claimed(op, each, programs, cache) for op, each, programs in claimants}
    return tuple(narrowed.get(id(each), each) for each in choices)


def _first_claim(
    op: Op, options: Sequence[Option], programs: Sequence[Programs], cache: ProgramCache
) -> Programs:
    free = (pair for pair in zip(options, programs, strict=True) if not cache.hazard(pair[1]))
    best = min(free, key=lambda pair: (pair[0].call != op.call, pair[0].cost), default=None)
    return best[1] if best else []


def _claimed(
    op: Op, choices: Choices, programs: Sequence[Programs], cache: ProgramCache
) -> Choices:
    kept, refused, name = [], [], _named(op)
    for option, launched in zip(choices.options, programs, strict=True):
        if reason := cache.hazard(launched):
            refused.append(Refusal(option.call, f"a hazard: {reason}"))
        else:
            cache.add(launched, name)
            kept.append(option)
    if not (kept and refused):
        return choices
    return choices._replace(options=tuple(kept), refusals=(*choices.refusals, *refused))


def _named(op: Op) -> str:
    return f"an option of {op.origin.name or op.origin.ssa_name or op.call.kind}"
