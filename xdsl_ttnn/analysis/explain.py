"""Why each op is where it is, found by trying its alternatives from the state it was chosen in."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

from xdsl_ttnn.analysis.naming import Names
from xdsl_ttnn.analysis.overrides import LAYOUT, spell
from xdsl_ttnn.analysis.policies.ranking import Fetching, held_by
from xdsl_ttnn.analysis.pricing import Option
from xdsl_ttnn.analysis.state import Misfit, Run, State
from xdsl_ttnn.analysis.walk import Outcome, with_room
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.graph import Op
from xdsl_ttnn.graph.plan import Decision, RunnerUp

FOLLOWED_OPS = 12  # how far an alternative is followed to see what it costs later
TIE_US = 0.005


def explain(outcome: Outcome, names: Names) -> tuple[Decision, ...]:
    return tuple(_Explainer(outcome, names).decisions())


def _family(call: Call) -> tuple[str, str]:
    placement = call.results[0].placement
    return placement.memory, placement.scheme


class _Explainer:
    def __init__(self, outcome: Outcome, names: Names) -> None:
        self.outcome, self.names, self.machine = outcome, names, outcome.machine
        self.problem, self.graph = self.machine.problem, self.machine.graph
        self.states = outcome.final.history()
        self.chosen = [state.option for state in self.states[1:] if state.option]
        self.fetching = Fetching(self.problem)

    def decisions(self) -> Iterator[Decision]:
        chains = self.outcome.chains if self.outcome.chains is not None else self._chains()
        evictions = self._evictions()
        for position, index in enumerate(self.machine.order[:-1]):
            op = self.graph.ops[index]
            if op.added:
                continue
            runs = [a for a in self.states[position + 1].actions if isinstance(a, Run)]
            made = next(run.option for run in runs if run.op is not None)
            runners_up = tuple(self._runners_up(position))
            reasons = [self._reason(position, runners_up)]
            reasons += [evictions[value] for value in op.results if value in evictions]
            reason = "; ".join(reasons)
            yield Decision(op.origin, made.call, reason, made.time, runners_up, chains.get(index))

    def _reason(self, position: int, runners_up: tuple[RunnerUp, ...]) -> str:
        choices = self.problem.choices[self.machine.order[position]]
        chosen = self.chosen[position]
        if choices.override:
            return f"forced by {choices.override}"
        if choices.kept:
            return f"left as it was: {choices.kept}"
        if not chosen.answer.kernels:
            return "a view of its operand: it shares that buffer and runs no program"
        if not runners_up:
            return f"chosen for {self.outcome.goal}"
        best = runners_up[0]
        return f"chosen for {self.outcome.goal}; {best.call.results[0].placement}: {best.why}"

    def _runners_up(self, position: int) -> Iterator[RunnerUp]:
        """The best call of each other kind of placement, and the best other grid of its own."""
        index = self.machine.order[position]
        op, choices = self.graph.ops[index], self.problem.choices[index]
        if not op.results or choices.kept:
            return
        held, chosen = held_by(self.machine, self.states[position], index), self.chosen[position]
        best: dict[tuple[str, str], tuple[float, Option]] = {}
        for option in choices.options:
            if option.call.results[0] != chosen.call.results[0]:
                family = _family(option.call)
                if family not in best or option.cost < best[family][0]:
                    cost = option.cost + self.fetching(option, held)
                    if family not in best or cost < best[family][0]:
                        best[family] = cost, option
        for _, option in sorted(best.values(), key=lambda entry: entry[0]):
            yield RunnerUp(option.call, self._why_not(position, option), self._override(op, option))
        legal = {_family(option.call) for option in choices.options}
        for refusal in choices.refusals if not choices.override else ():
            if (family := _family(refusal.call)) not in legal:
                legal.add(family)
                yield RunnerUp(refusal.call, refusal.why)

    def _why_not(self, position: int, option: Option) -> str:
        """Follows the alternative, with the later ops as planned, until its results are used."""
        machine, keep = self.machine, self.outcome.keep
        results = self.graph.ops[machine.order[position]].results
        last = max(position, *map(machine.last_use, results))
        end = min(last, position + FOLLOWED_OPS)
        state = self.states[position]
        for step in range(position, end + 1):
            tried = option if step == position else self.chosen[step]
            try:
                state = machine.advance(state, step, tried, keep, self._victims(state, step))
            except Misfit as misfit:
                if step == position:
                    return f"did not fit: {misfit}"
                roomy = with_room(machine, state, step, tried, keep)
                if roomy is None or roomy.cost > self.states[step + 1].cost:
                    return f"did not fit at {self._name(step)}: {misfit}"
                state = roomy
        slower = state.cost - self.states[end + 1].cost
        slower += self._still_to_move(state, results, end)
        slower -= self._still_to_move(self.states[end + 1], results, end)
        if slower > TIE_US:
            return f"slower by an estimated {slower:.2f} µs, moves included"
        if slower > -TIE_US:
            return "estimated to take the same time"
        return f"an estimated {-slower:.2f} µs faster here, but not what the policy's search kept"

    def _victims(self, state: State, step: int) -> list[int]:
        return [value for value in self.states[step + 1].evicted if value in state.copies]

    def _still_to_move(self, state: State, values: tuple[int, ...], position: int) -> float:
        total = 0.0
        for value in values:
            tensor, copies = self.graph.values[value].tensor, self.machine.copies(state, value)
            uses = self.machine.uses_after(value, position)
            calls = ((self.chosen[self.machine.position[op]].call, operand) for op, operand in uses)
            for target in dict.fromkeys(call.operands[i].placement for call, i in calls):
                total += min(self.problem.router.cost(tensor.at(p), target) for p, _ in copies)
        return total

    def _evictions(self) -> dict[int, str]:
        found: dict[int, str] = {}
        for position, state in enumerate(self.states[1:]):
            before, name = self.states[position], self._name(position)
            if self.chosen[position].barrier:
                for value in self.machine.resident(before.copies, position - 1):
                    if self.machine.last_use(value) > position:
                        found.setdefault(value, f"spilled before {name}, which may need all of L1")
            elif state.evicted:
                cause = ""
                try:
                    self.machine.advance(before, position, self.chosen[position], self.outcome.keep)
                except Misfit as misfit:
                    cause = f", where otherwise {misfit}"
                for value in state.evicted:
                    found.setdefault(value, f"spilled to make room for {name}{cause}")
        return found

    def _chains(self) -> dict[int, int]:
        """An op joins the chain of the first producer that it reads from sharded L1 as it is."""
        chains: dict[int, int] = {}
        numbers = count()
        for position, index in enumerate(self.machine.order):
            call, op = self.chosen[position].call, self.graph.ops[index]
            if not any(tensor.placement.sharded for tensor in call.results):
                continue
            for value, tensor in zip(op.operands, call.operands, strict=True):
                producer = self.graph.values[value].producer
                if (
                    producer in chains
                    and tensor in self.chosen[self.machine.position[producer]].call.results
                ):
                    chains.setdefault(index, chains[producer])
            if index not in chains:
                chains[index] = next(numbers)
        return chains

    def _name(self, position: int) -> str:
        op = self.graph.ops[self.machine.order[position]]
        name = op.origin.ssa_name or op.origin.name
        return f"{name} ({op.call.kind})" if name else op.call.kind

    def _override(self, op: Op, option: Option) -> str:
        name = self.names.unique(op.origin, self.graph.source.name)
        return f"{LAYOUT}={name}={spell(option.call.results[0].placement)}" if name else ""
