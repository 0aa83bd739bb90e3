"""Runs the ops of one order against the allocator, adding the moves and frees that they need."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Collection, Sequence

from xdsl_ttnn.analysis.options.pricing import Option, frees_operand
from xdsl_ttnn.analysis.options.problem import PlanningProblem
from xdsl_ttnn.analysis.search.scheduler import Order
from xdsl_ttnn.analysis.search.state import (
    NO_ADDRESS,
    Copies,
    Draft,
    Misfit,
    Run,
    State,
    usual_copies,
)
from xdsl_ttnn.graph.graph import Use
from xdsl_ttnn.hardware import allocator
from xdsl_ttnn.hardware.placement import Placement
from xdsl_ttnn.hardware.tensor import bank_bytes

# Given a value's next uses and its copies, the copies that are worth their room in L1.
Keep = Callable[[int, Sequence[Use], Sequence[Placement]], Collection[Placement]]
LOOKAHEAD_USES = 4  # so that a fork with thousands of consumers stays linear
PRUNED_VICTIMS = 6


def keep_all(value: int, uses: Sequence[Use], held: Sequence[Placement]) -> Sequence[Placement]:
    return held


class Machine:
    def __init__(self, problem: PlanningProblem, order: Order) -> None:
        self.problem, self.order, self.graph = problem, order, problem.graph
        self.usual = usual_copies(problem)
        self.advances = 0  # a measure of the work done
        self.position = [0] * len(order)
        for position, op in enumerate(order):
            self.position[op] = position
        self._uses = {
            number: sorted(value.uses, key=lambda use: self.position[use.op])
            for number, value in self.graph.values.items()
        }
        self._use_positions = {
            number: [self.position[use.op] for use in uses] for number, uses in self._uses.items()
        }

    def copies(self, state: State, value: int) -> Copies:
        return state.copies.get(value) or self.usual[value]

    def uses_after(self, value: int, position: int) -> list[Use]:
        first = bisect_right(self._use_positions[value], position)
        return self._uses[value][first : first + LOOKAHEAD_USES]

    def last_use(self, value: int) -> int:
        return self._use_positions[value][-1] if self._uses[value] else -1

    def start(self) -> State:
        empty = State((), {}, (), 0.0, None, ())
        draft, chip = Draft(self.problem, self.usual, empty), self.problem.chip
        for value, tensor in enumerate(self.graph.source.arguments):
            if tensor.placement.in_l1:
                placed = allocator.allocate(draft.heap, bank_bytes(tensor, chip), chip)
                draft.heap, address = placed or (draft.heap, NO_ADDRESS)
                draft.set_copies(value, ((tensor.placement, address),))
        for value in range(len(self.graph.source.arguments)):
            if not self._uses[value]:
                draft.retire(value)
        return draft.finish(empty, None, ())._replace(parent=None)

    def advance(
        self,
        state: State,
        position: int,
        option: Option,
        keep: Keep,
        victims: Sequence[int] = (),
        force: bool = False,
    ) -> State:
        """Spills `victims`, runs the op at a position, and returns the state. Raises `Misfit`."""
        self.advances += 1
        index = self.order[position]
        op, draft = self.graph.ops[index], Draft(self.problem, self.usual, state)
        draft.force = force
        for victim in victims:
            draft.evict(victim)
        wanted: dict[int, tuple[Placement, ...]] = {}
        for operand, value in enumerate(op.operands):
            placement = option.call.operands[operand].placement
            if self.problem.reconfigured and Use(index, operand) in self.problem.reconfigured:
                self._insist_on_move(draft, value, placement)
            wanted[value] = (*wanted.get(value, ()), placement)
        returning = position == len(self.order) - 1
        spent: list[tuple[int, Placement]] = []
        for value, placements in wanted.items():
            for placement in placements:
                if draft.address_of(value, placement) is None:
                    draft.fetch(value, placement)
            for placement in self._unneeded(draft, value, position, keep):
                if placement in placements:
                    spent.append((value, placement))
                else:
                    draft.drop(value, placement)
        if returning:
            draft.actions.append(Run(option, op.operands, (), index))
            return draft.finish(state, option, tuple(victims))
        if option.barrier:
            for value in self.resident(draft.copies, position):
                draft.evict(value, but=wanted.get(value, ()))
            spent = self._sparing_last_copies(draft, spent, position)
        made = option
        if option.final and frees_operand(option):
            if not self._may_consume(draft, option, op.operands, spent):
                raise Misfit("it would free an operand that is still needed")
        elif not op.origin.pinned and self._may_consume(draft, option, op.operands, spent):
            made = self.problem.router.pricer.consuming(option) or option
        draft.run(Run(made, op.operands, op.results, index))
        for value, placement in spent:
            if draft.address_of(value, placement) is not None:
                draft.drop(value, placement)
        for value in wanted:
            if self.last_use(value) == position:
                draft.copies.pop(value, None)
        for value in op.results:
            if not self._uses[value]:
                draft.retire(value)
        return draft.finish(state, option, tuple(victims))

    def make_room(self, state: State, position: int, option: Option, keep: Keep) -> State:
        """Advances, evicting the tensors with the farthest next use until the op fits."""
        victims = self.resident(state.copies, position - 1)
        if found := self.attempt(state, position, option, keep, victims[:1]):
            return found
        best, count = self.advance(state, position, option, keep, victims), 1
        while count < len(victims) - 1:
            count = min(count + 1 + count // 4, len(victims) - 1)
            if found := self.attempt(state, position, option, keep, victims[:count]):
                best, victims = found, victims[:count]
        for spared in victims[-2 : -PRUNED_VICTIMS - 2 : -1]:
            fewer = [victim for victim in victims if victim != spared]
            if found := self.attempt(state, position, option, keep, fewer):
                best, victims = found, fewer
        return best

    def attempt(
        self, state: State, position: int, option: Option, keep: Keep, victims: Sequence[int] = ()
    ) -> State | None:
        try:
            return self.advance(state, position, option, keep, victims)
        except Misfit:
            return None

    def resident(self, copies: dict[int, Copies], position: int) -> list[int]:
        """Lists the values in L1, the one with the farthest next use first."""

        def next_use(value: int) -> int:
            positions = self._use_positions[value]
            return positions[min(bisect_right(positions, position), len(positions) - 1)]

        found = [v for v, held in copies.items() if any(place.in_l1 for place, _ in held)]
        return sorted(found, key=lambda value: (-next_use(value), value))

    def _unneeded(self, draft: Draft, value: int, position: int, keep: Keep) -> list[Placement]:
        held = [placement for placement, _ in draft.copies_of(value)]
        if self.last_use(value) == position:
            return held
        if len(held) == 1:
            return []
        kept = keep(value, self.uses_after(value, position), held)
        return [placement for placement in held if placement.in_l1 and placement not in kept]

    def _sparing_last_copies(
        self, draft: Draft, spent: list[tuple[int, Placement]], position: int
    ) -> list[tuple[int, Placement]]:
        """Keeps the copies of a live value, if an eviction took the one that was to stay."""

        def survives(value: int) -> bool:
            return any((value, held) not in spent for held, _ in draft.copies_of(value))

        return [(v, held) for v, held in spent if self.last_use(v) == position or survives(v)]

    def _may_consume(
        self,
        draft: Draft,
        option: Option,
        operands: tuple[int, ...],
        spent: list[tuple[int, Placement]],
    ) -> bool:
        """Whether the op is the last to need the L1 buffer of its first operand."""
        if not spent or not (placement := option.call.operands[0].placement).in_l1:
            return False
        value = operands[0]
        if (value, placement) not in spent or value in operands[1:]:
            return False
        known = self.graph.values[value]
        callers = not known.owned and placement == known.tensor.placement
        return not (callers or known.mutable or draft.address_of(value, placement) in draft.shared)

    def _insist_on_move(self, draft: Draft, value: int, placement: Placement) -> None:
        if draft.address_of(value, placement) is not None:
            raise Misfit("insert-memreconfig asks for a move, but the operand is in place already")
