"""An op's runners-up, each tried from the state that the op was placed in."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from xdsl_ttnn.analysis.options.layouts import Choices
from xdsl_ttnn.analysis.options.pricing import Option
from xdsl_ttnn.analysis.policies.ranking import Fetching, held_by
from xdsl_ttnn.analysis.search.state import Misfit, Run, State
from xdsl_ttnn.analysis.search.walk import PolicyResult, with_room
from xdsl_ttnn.analysis.steering.overrides import forced_by_spelling
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.graph import RETURN
from xdsl_ttnn.hardware.placement import dram
from xdsl_ttnn.hardware.tensor import Tensor

FOLLOWED_OPS = 12  # how far an alternative is followed to see what it costs later
TIE_US = 0.005


class Alternative(NamedTuple):
    call: Call
    why: str
    loss: float  # estimated microseconds; infinite if no plan may make the call
    forceable: bool = True


def _family(call: Call) -> tuple[str, str]:
    placement = call.results[0].placement
    return placement.memory, placement.scheme


class Alternatives:
    """Finds what else each op could have been. Positions count along the policy's order."""

    def __init__(self, outcome: PolicyResult) -> None:
        self.machine, self.keep = outcome.machine, outcome.keep
        self.problem, self.graph = self.machine.problem, self.machine.graph
        self.states = outcome.final.history()
        self.chosen = [state.option for state in self.states[1:] if state.option]
        self._fetching = Fetching(self.problem)
        # By the identity of an op's options, which equal ops share.
        self._grouped: dict[int, dict[Tensor, list[Option]]] = {}
        self._forceable: dict[tuple[int, Tensor], bool] = {}

    def at(self, position: int) -> list[Alternative]:
        """Returns the best rejected call of each kind of placement, the runner-up first."""
        choices = self._choices(position)
        if not self.chosen[position].call.results or choices.kept:
            return []
        found = [self._tried(position, option) for option in self._contenders(position)]
        legal = {_family(option.call) for option in choices.options}
        for refusal in () if choices.override else choices.refusals:
            if (family := _family(refusal.call)) not in legal:
                legal.add(family)
                found.append(Alternative(refusal.call, refusal.why, math.inf, forceable=False))
        return sorted(found, key=lambda alternative: alternative.loss)

    def name(self, position: int) -> str:
        op = self.graph.ops[self.machine.order[position]]
        if op.call.kind == RETURN:
            return "the return"
        name = op.origin.ssa_name.partition("#")[0] or op.origin.name
        return f"{name} ({op.call.kind})" if name else f"the {op.call.kind}"

    def _choices(self, position: int) -> Choices:
        return self.problem.choices[self.machine.order[position]]

    def _by_result(self, choices: Choices) -> dict[Tensor, list[Option]]:
        if id(choices.options) not in self._grouped:
            grouped = self._grouped[id(choices.options)] = defaultdict(list)
            for option in choices.options:
                grouped[option.call.results[0]].append(option)
        return self._grouped[id(choices.options)]

    def _can_force(self, choices: Choices, result: Tensor) -> bool:
        key = id(choices.options), result
        if key not in self._forceable:
            among = self._by_result(choices)
            self._forceable[key] = forced_by_spelling(result, among, self.problem.chip)
        return self._forceable[key]

    def _contenders(self, position: int) -> Iterator[Option]:
        choices, chosen = self._choices(position), self.chosen[position].call.results[0]
        held = held_by(self.machine, self.states[position], self.machine.order[position])
        best: dict[tuple[str, str], tuple[float, Option]] = {}
        for option in choices.options:
            family, result = _family(option.call), option.call.results[0]
            least = best[family][0] if family in best else math.inf
            if result != chosen and option.cost < least:
                cost = option.cost + self._fetching(option, held)
                if cost < least and self._can_force(choices, result):
                    best[family] = cost, option
        return (option for _, option in best.values())

    def _tried(self, position: int, option: Option) -> Alternative:
        """Follows an alternative until its results are used. Later results stay as planned."""
        machine = self.machine
        results = self.graph.ops[machine.order[position]].results
        last = max(position, *map(machine.last_use, results))
        end = min(last, position + FOLLOWED_OPS)
        state, obstacle, detour = self.states[position], "", ""
        for step in range(position, end + 1):
            tried = option if step == position else self._reader(state, step, results)
            try:
                state = machine.advance(state, step, tried, self.keep, self._victims(state, step))
            except Misfit as misfit:
                place = f" at {self.name(step)}" if step > position else ""
                verdict = "did not fit" if misfit.short_by else "cannot run"
                obstacle = obstacle or f"{verdict}{place}: {misfit}"
                roomy = with_room(machine, state, step, tried, self.keep)
                if roomy is None:
                    return Alternative(option.made, obstacle, math.inf, forceable=False)
                state = roomy
            detour = detour or self._detour(state, step, position)
        planned = self.states[end + 1]
        loss = state.cost + self._still_to_move(state, results, end)
        loss -= planned.cost + self._still_to_move(planned, results, end)
        if obstacle and loss > TIE_US:
            why = f"{obstacle}; with spills it is slower by an estimated {loss:.2f} µs"
        else:
            why = _compared(loss, detour, self.name(end))
        return Alternative(option.made, why, loss)

    def _reader(self, state: State, step: int, values: tuple[int, ...]) -> Option:
        """Returns the planned call, or one with the same result that reads its operands cheaper."""
        index, chosen = self.machine.order[step], self.chosen[step]
        if not chosen.call.results or set(values).isdisjoint(self.graph.ops[index].operands):
            return chosen
        alike = self._by_result(self._choices(step))[chosen.call.results[0]]
        best = next(self._fetching.ranked(alike, held_by(self.machine, state, index)))
        tries = ((self.machine.attempt(state, step, o, self.keep), o) for o in (chosen, best))
        fitting = [(after.cost, option) for after, option in tries if after]
        return min(fitting, key=lambda entry: entry[0])[1] if fitting else chosen

    def _detour(self, state: State, step: int, position: int) -> str:
        """Finds the move that a step needs under the alternative, and not under the plan."""
        if _moves(state) <= _moves(self.states[step + 1]):
            return ""
        if step == len(self.chosen) - 1:
            return "a move to where the function returns it"
        if self.chosen[step].barrier:
            return f"a spill before {self.name(step)}, which may need all of L1"
        return "a move of an operand" if step == position else f"a move for {self.name(step)}"

    def _victims(self, state: State, step: int) -> list[int]:
        return [value for value in self.states[step + 1].evicted if value in state.copies]

    def _still_to_move(self, state: State, values: tuple[int, ...], position: int) -> float:
        """Prices the moves for uses after a position, through DRAM if the plan goes that way."""
        machine, router, total = self.machine, self.problem.router, 0.0
        for value in values:
            tensor = self.graph.values[value].tensor
            sources = [tensor.at(placement) for placement, _ in machine.copies(state, value)]
            fetched = set()
            for op, operand in machine.uses_after(value, position):
                step = machine.position[op]
                if not any(p.in_l1 for p, _ in machine.copies(self.states[step], value)):
                    hub = dram(sources[0].tiled)
                    total += min(router.cost(source, hub) for source in sources)
                    sources = [tensor.at(hub)]
                target = self.chosen[step].call.operands[operand].placement
                if target not in fetched:
                    fetched.add(target)
                    total += min(router.cost(source, target) for source in sources)
        return total


def _moves(state: State) -> int:
    return sum(isinstance(action, Run) and action.op is None for action in state.actions)


def _compared(loss: float, detour: str, last: str) -> str:
    if math.isinf(loss):
        return "no move is known from there to where it is read"
    if loss > TIE_US:
        return f"slower by an estimated {loss:.2f} µs" + (f", with {detour}" if detour else "")
    if loss > -TIE_US:
        return "estimated to take the same time"
    return f"an estimated {-loss:.2f} µs faster up to {last}, but the policy did not prefer it"
