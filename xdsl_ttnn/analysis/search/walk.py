"""Takes a policy through an order, and out of the dead ends that it runs into."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from xdsl_ttnn.analysis.options.pricing import Option
from xdsl_ttnn.analysis.search.machine import Keep, Machine
from xdsl_ttnn.analysis.search.state import Misfit, State
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.graph.graph import Use
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import Placement
from xdsl_ttnn.hardware.tensor import bank_bytes

# The states worth following after the op at a position, best first; none at a dead end.
Expand = Callable[[list[State], int], list[State]]
Progress = Callable[[int], None]
TRIED_WITH_EVICTION = 12
RETREAT_STEPS = 24


class PolicyResult(NamedTuple):
    """What a policy returns."""

    machine: Machine
    final: State
    keep: Keep
    goal: str  # what it prefers, to complete "the policy prefers ..."
    chains: dict[int, int] | None = None  # the chain of each op, if the policy forms chains


def walk(machine: Machine, expand: Expand, keep: Keep, progress: Progress | None = None) -> State:
    states = [machine.start()]
    for position in range(len(machine.order)):
        states = expand(states, position) or [_retreat(machine, states[0], position, keep)]
        if progress and position % 64 == 0:
            progress(position)
    return states[0]


def follow(
    machine: Machine,
    ranked: Callable[[State, int], Iterable[Option]],
    keep: Keep,
    evict: bool = True,
    progress: Progress | None = None,
) -> State:
    """Gives each op the first of its ranked options that fits, evicting for it if allowed."""

    def expand(states: list[State], position: int) -> list[State]:
        last_resort: list[State] = []
        for rank, option in enumerate(ranked(states[0], machine.order[position])):
            found = machine.attempt(states[0], position, option, keep)
            if not found and evict and rank < TRIED_WITH_EVICTION:
                found = with_room(machine, states[0], position, option, keep)
                if found and _round_trips(machine, found, position, option):
                    last_resort, found = last_resort or [found], None
            if found:
                return [found]
        return last_resort

    return walk(machine, expand, keep, progress)


def _round_trips(machine: Machine, state: State, position: int, option: Option) -> bool:
    """Whether room was made by spilling an operand that the op then reads from L1 again."""
    op = machine.graph.ops[machine.order[position]]
    read = zip(op.operands, option.call.operands, strict=True)
    return any(value in state.evicted and tensor.placement.in_l1 for value, tensor in read)


def with_room(
    machine: Machine, state: State, position: int, option: Option, keep: Keep
) -> State | None:
    try:
        return machine.make_room(state, position, option, keep) if state.heap else None
    except Misfit:
        return None


def keep_wanted(preferred: Sequence[Option]) -> Keep:
    """Keeps the copies that later ops want, and a source in L1 for those still to be made."""

    def keep(value: int, uses: Sequence[Use], held: Sequence[Placement]) -> list[Placement]:
        wanted = [preferred[op].call.operands[operand].placement for op, operand in uses]
        kept = [placement for placement in held if placement in wanted]
        if any(placement.in_l1 for placement in kept):
            return kept
        missing = any(placement not in held for placement in wanted)
        return kept + [placement for placement in held if placement.in_l1 and missing][:1]

    return keep


def l1_footprint(option: Option, chip: Chip) -> int:
    """Returns the bytes on each core that a call's operands and results take."""
    tensors = (*option.call.operands, *option.call.results)
    return sum(bank_bytes(tensor, chip) for tensor in tensors if tensor.placement.in_l1)


def _retreat(machine: Machine, state: State, position: int, keep: Keep) -> State:
    """Backtracks until L1 can be emptied, then runs the ops again with their smallest calls."""
    before: State | None = state
    for start in range(position, max(position - RETREAT_STEPS, -1), -1):
        current = before
        for step in range(start, position + 1):
            current = current and _leanest(machine, current, step, keep)
        if current:
            return current
        before = before and before.parent
    return _forced(machine, state, position, keep)


def _by_footprint(machine: Machine, position: int) -> list[Option]:
    options = machine.problem.choices[machine.order[position]].options
    return sorted(
        options, key=lambda option: (l1_footprint(option, machine.problem.chip), option.cost)
    )


def _leanest(machine: Machine, state: State, position: int, keep: Keep) -> State | None:
    victims = machine.resident(state.copies, position - 1)
    for option in _by_footprint(machine, position):
        if found := machine.attempt(state, position, option, keep, victims):
            return found
    return None


def _forced(machine: Machine, state: State, position: int, keep: Keep) -> State:
    """Places an op that does not fit, so that the checker can report what is in its way."""
    victims = machine.resident(state.copies, position - 1)
    reason = ""
    for option in _by_footprint(machine, position):
        try:
            return machine.advance(state, position, option, keep, victims, force=True)
        except Misfit as misfit:
            reason = reason or str(misfit)
    op = machine.graph.ops[machine.order[position]]
    notes = tuple(machine.problem.overrides_near(op.origin.position))
    raise TTNNError(f"{op.call.kind} cannot be placed: {reason}", op.origin.position, notes)
