"""Why each op is where it is: what decided it, what came next, and what spilled it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

from xdsl_ttnn.analysis.options.pricing import Option
from xdsl_ttnn.analysis.search.state import Misfit, Run
from xdsl_ttnn.analysis.search.walk import PolicyResult
from xdsl_ttnn.analysis.steering.alternatives import Alternative, Alternatives
from xdsl_ttnn.analysis.steering.matmuls import levers
from xdsl_ttnn.analysis.steering.naming import Names
from xdsl_ttnn.analysis.steering.overrides import LAYOUT, MATMUL, RECONFIG, spell
from xdsl_ttnn.graph.plan import Decision, RunnerUp
from xdsl_ttnn.opmodel.matmul import RULES as PRODUCTS
from xdsl_ttnn.opmodel.unruled import CONSTANTS


def explain(outcome: PolicyResult, names: Names) -> tuple[Decision, ...]:
    return tuple(_Explainer(outcome, names).decisions())


class _Explainer:
    def __init__(self, outcome: PolicyResult, names: Names) -> None:
        self.outcome, self.names, self.machine = outcome, names, outcome.machine
        self.problem, self.graph = self.machine.problem, self.machine.graph
        self.alternatives = Alternatives(outcome)
        self.states, self.chosen = self.alternatives.states, self.alternatives.chosen

    def decisions(self) -> Iterator[Decision]:
        chains = self.outcome.chains if self.outcome.chains is not None else self._chains()
        evictions = self._evictions()
        for position, index in enumerate(self.machine.order[:-1]):
            op = self.graph.ops[index]
            if op.added:
                continue
            runs = [a for a in self.states[position + 1].actions if isinstance(a, Run)]
            made = next(run.option for run in runs if run.op is not None)
            others = self.alternatives.at(position)
            reasons = [self._reason(position, others)]
            reasons += [
                f"{RECONFIG} moves operand {operand}"
                for operand in range(len(op.operands))
                if (index, operand) in self.problem.reconfigured
            ]
            if made.relaid:
                reasons.append("its weight gets this layout once, in const-eval")
            reasons += [evictions[value] for value in op.results if value in evictions]
            reason = "; ".join(reasons)
            runners_up = tuple(RunnerUp(o.call, o.why, self._override(index, o)) for o in others)
            chain, configs = chains.get(index), tuple(self._configs(index, made))
            yield Decision(op.origin, made.made, reason, made.time, runners_up, chain, configs)

    def _configs(self, index: int, chosen: Option) -> Iterator[RunnerUp]:
        """Offers a matmul's other kinds of config, and its other fidelities."""
        op, choices, source = self.graph.ops[index], self.problem.choices[index], self.graph.source
        if op.call.kind not in PRODUCTS or choices.kept:
            return
        name = self.names.unique(op.origin, source.name)
        pricer = self.problem.router.pricer
        for field, why, call in levers(chosen, choices, pricer, source.generation):
            yield RunnerUp(call, why, f"{MATMUL}={name}={field}" if name else "")

    def _reason(self, position: int, others: list[Alternative]) -> str:
        choices = self.problem.choices[self.machine.order[position]]
        if choices.override:
            return f"forced by {choices.override}"
        if self.chosen[position].call.kind == CONSTANTS:
            return "left as it was: a const-eval function decides where its results rest"
        if choices.kept:
            return f"left as it was: {choices.kept}"
        if not self.chosen[position].answer.kernels:
            return "a view of its operand: it shares that buffer and runs no program"
        if not self.chosen[position].call.results:
            return f"it has no result; its operands' placements were chosen for {self.outcome.goal}"
        if not others:
            return "the op model offers no other placement for its result"
        placement, why = others[0].call.results[0].placement, others[0].why
        return f"chosen for {self.outcome.goal}; next came {placement}: {why}"

    def _evictions(self) -> dict[int, str]:
        """Finds the op that first spilled each value from L1."""
        found: dict[int, str] = {}
        machine = self.machine
        for position, state in enumerate(self.states[1:-1]):
            before, option = self.states[position], self.chosen[position]
            name = self.alternatives.name(position)
            if option.barrier:
                leaving = machine.resident(before.copies, position - 1)
                cause = f"spilled before {name}, which may need all of L1"
            elif leaving := list(state.evicted):
                cause = f"spilled to make room for {name}"
                try:
                    machine.advance(before, position, option, self.outcome.keep)
                except Misfit as misfit:
                    cause += f", where otherwise {misfit}"
            for value in leaving:
                if machine.last_use(value) > position or not option.barrier:
                    found.setdefault(value, cause)
        return found

    def _chains(self) -> dict[int, int]:
        """Numbers chains: an op joins that of the first producer whose shards it reads unmoved."""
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

    def _override(self, index: int, other: Alternative) -> str:
        name = self.names.unique(self.graph.ops[index].origin, self.graph.source.name)
        if not name or not other.forceable:
            return ""
        result = other.call.results[0]
        # It replaces the op's present override, which may have set the data type.
        dtype = f":{result.dtype}" if LAYOUT in self.problem.choices[index].override else ""
        return f"{LAYOUT}={name}={spell(result.placement)}{dtype}"
