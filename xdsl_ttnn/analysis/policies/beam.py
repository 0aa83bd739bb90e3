"""A beam search over the true states of L1, steered by the relaxation's outlook."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from xdsl_ttnn.analysis.search.machine import Keep, Machine, keep_all
from xdsl_ttnn.analysis.search.relaxation import Outlook
from xdsl_ttnn.analysis.search.state import Copies, State
from xdsl_ttnn.analysis.search.tables import Floats, Tables, kind_of
from xdsl_ttnn.analysis.search.walk import with_room
from xdsl_ttnn.graph.graph import Use
from xdsl_ttnn.hardware.placement import Placement


class Breadth(NamedTuple):
    """Limits on the work for one op."""

    states: int  # kept
    successes: int  # options that fit, before the best states are picked from them
    attempts: int  # options tried
    evictions: int  # options that room is made for
    keeps_copies: bool = False  # also follow each option with every copy kept


class Beam:
    def __init__(
        self,
        machine: Machine,
        tables: Tables,
        outlook: Outlook,
        breadth: Breadth,
        ceiling: float = math.inf,
    ) -> None:
        """`ceiling` is the cost of a known plan: states that must pass it are not followed."""
        self.ceiling = ceiling
        self.machine, self.tables, self.outlook, self.breadth = machine, tables, outlook, breadth
        self.squeezed = False  # the most promising option of some op did not fit
        self._futures: dict[int, float] = {}  # of the current states, by their identity

    def keep(self, value: int, uses: Sequence[Use], held: Sequence[Placement]) -> list[Placement]:
        """Keeps, for each later use of a value, the copy that serves it best."""
        return [min(held, key=lambda p: self.outlook.later(use, p)) for use in uses]

    def expand(self, states: list[State], position: int) -> list[State]:
        machine, breadth = self.machine, self.breadth
        options = machine.problem.choices[machine.order[position]].options
        keeps: tuple[Keep, ...] = (self.keep, keep_all) if breadth.keeps_copies else (self.keep,)
        found: dict[object, tuple[float, float, State]] = {}
        successes = evictions = 0
        for attempt, (state, index) in enumerate(self._promising(states, position)):
            if successes >= breadth.successes or (attempt >= breadth.attempts and found):
                break
            for keep in keeps:
                after = machine.attempt(state, position, options[index], keep)
                successes += after is not None
                self.squeezed |= not after and not attempt
                if not after and evictions < breadth.evictions:
                    evictions += 1
                    after = with_room(machine, state, position, options[index], keep)
                if after:
                    key = frozenset(after.copies.items()), after.heap
                    if key not in found or after.cost < found[key][2].cost:
                        future = self._future(state, after, position)
                        found[key] = after.cost + future, future, after
        best = sorted(found.values(), key=lambda entry: entry[0])[: breadth.states]
        self._futures = {id(state): future for _, future, state in best}
        return [state for _, _, state in best]

    def _promising(self, states: list[State], position: int) -> Iterator[tuple[State, int]]:
        """Pairs each state with each option of the next op, lowest expected total cost first."""
        machine = self.machine
        index = machine.order[position]
        op, table = machine.graph.ops[index], self.tables.table(machine.problem.choices[index])
        if len(table.options) == 1:
            return ((state, 0) for state in states)
        uses = (use for value in op.results for use in machine.uses_after(value, position))
        ahead = self.outlook.ahead(index, uses)
        scores: dict[tuple[tuple[Placement, ...], ...], Floats] = {}
        rows = []
        for state in states:
            held = tuple(tuple([p for p, _ in machine.copies(state, v)]) for v in op.operands)
            if held not in scores:
                scores[held] = ahead + self._fetching(index, held)
            rows.append(scores[held] + (state.cost + self._futures.get(id(state), 0.0)))
        ranking = np.argsort(np.concatenate(rows), kind="stable").tolist()
        pairs = ((states[flat // len(ahead)], flat % len(ahead)) for flat in ranking)
        if self.ceiling == math.inf:
            return pairs
        choices = machine.problem.choices
        rest = (min(o.cost for o in choices[op].options) for op in machine.order[position + 1 :])
        allowance, options = self.ceiling - sum(rest), choices[index].options
        return ((state, i) for state, i in pairs if state.cost + options[i].cost <= allowance)

    def _fetching(self, index: int, held: tuple[tuple[Placement, ...], ...]) -> Floats | float:
        """Returns what moving each option's operands costs at least, beyond the expected."""
        problem = self.machine.problem
        op, table = problem.graph.ops[index], self.tables.table(problem.choices[index])
        total: Floats | float = 0.0
        for operand, (placements, column) in enumerate(zip(held, table.operands, strict=True)):
            use = Use(index, operand)
            total = total - min([self.outlook.later(use, placement) for placement in placements])
            if len(column.index) == 1 and next(iter(column.index)) in placements:
                continue
            moves = self.outlook.moves(use)
            if moves is None:
                moves = self.tables.floors(op.call.operands[operand])
            costs = moves[[kind_of(p) for p in placements]].min(axis=0)[column.kinds]
            there = [column.index[p] for p in placements if p in column.index]
            costs[there] = np.inf if use in problem.reconfigured else 0.0
            total = total + costs[column.of_option]
        return total

    def _future(self, before: State, after: State, position: int) -> float:
        """Returns the expected cost of a state's live values, updated from that of its parent."""
        machine = self.machine
        index = machine.order[position]
        op = machine.graph.ops[index]
        future = self._futures.get(id(before), 0.0)
        touched = [*op.operands, *after.evicted]
        if machine.problem.is_barrier(index):
            touched += before.copies
        for value in dict.fromkeys(touched):
            future -= self._value_future(value, machine.copies(before, value), position - 1)
            future += self._value_future(value, machine.copies(after, value), position)
        for value in op.results:
            future += self._value_future(value, machine.copies(after, value), position)
        return future

    def _value_future(self, value: int, copies: Copies, position: int) -> float:
        later = self.outlook.later
        total = 0.0
        for use in self.machine.uses_after(value, position):
            total += min([later(use, placement) for placement, _ in copies])
        return total
