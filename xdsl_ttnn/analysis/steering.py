"""Applies a user's overrides, by narrowing the options that every policy chooses from."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any

from xdsl_ttnn.analysis.layouts import Choices, LegalCalls
from xdsl_ttnn.analysis.naming import names_of
from xdsl_ttnn.analysis.overrides import (
    CONV2D,
    LAYOUT,
    RECONFIG,
    LayoutOverride,
    Overrides,
    spell,
    suggestion,
)
from xdsl_ttnn.analysis.pricing import Option
from xdsl_ttnn.analysis.problem import choices_for
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.graph import Graph, Op, Use
from xdsl_ttnn.graph.program import Origin, Program, Step
from xdsl_ttnn.graph.record import EMPTY
from xdsl_ttnn.hardware.placement import SHARDED_SCHEMES, Placement, dram
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.opmodel.convolution import RULES as CONVOLUTIONS
from xdsl_ttnn.opmodel.convolution import configured


class Steering:
    def __init__(self, overrides: Overrides, legal: LegalCalls) -> None:
        self.overrides, self._legal = overrides, legal
        self._chip = legal.pricer.chip
        self._matched: set[tuple[str, str]] = set()
        self._known: dict[str, dict[str, None]] = {LAYOUT: {}, CONV2D: {}, RECONFIG: {}}

    def retyped(self, program: Program) -> Program:
        """Gives ops the data types that overrides name. Their consumers get a cast back."""
        if not any(override.dtype for override in self.overrides.layouts.values()):
            return program
        fresh = count(max(program.tensors(), default=0) + 1)
        steps: list[Step] = []
        for step in program.steps:
            call = step.call
            found = self._lookup(self.overrides.layouts, step.origin, program.name)
            if found and len(call.results) == 1 and call.kind not in unruled.MOVES:
                (old,), dtype = call.results, found[1].dtype
                if dtype and dtype != old.dtype and unruled.has_rules(call):
                    new, value = Tensor(old.shape, dtype, dram(old.tiled)), next(fresh)
                    steps.append(
                        step._replace(call=call._replace(results=(new,)), results=(value,))
                    )
                    step = Step(Call("typecast", EMPTY, (new,), (old,)), (value,), step.results)
            steps.append(step)
        return replace(program, steps=tuple(steps))

    def narrow(self, graph: Graph, op: Op, choices: Choices) -> Choices:
        """The op's options that meet its overrides."""
        if not op.results or op.added:
            return choices
        function = graph.source.name
        config = None
        if op.call.kind in CONVOLUTIONS:
            config = self._match(CONV2D, self.overrides.conv2d, op.origin, function)
        layout = self._match(LAYOUT, self.overrides.layouts, op.origin, function)
        if config is None and layout is None:
            return choices
        choices = choices_for(graph, op, self._legal)
        if config is not None:
            choices = self._configure(op, choices, config)
        return choices if layout is None else self._lay_out(op, choices, layout)

    def reconfigured(self, graph: Graph) -> Iterator[Use]:
        for index, op in enumerate(graph.ops if self.overrides.reconfigs else ()):
            found = self._match(RECONFIG, self.overrides.reconfigs, op.origin, graph.source.name)
            for operand in found or ():
                if operand >= len(op.operands):
                    has = f"{op.call.kind} has {len(op.operands)} tensor operands"
                    raise TTNNError(f"{RECONFIG}: no operand {operand}: {has}", op.origin.position)
                yield Use(index, operand)

    def check_all_matched(self) -> None:
        layouts, conv2d, reconfigs = self.overrides
        for option, names in ((LAYOUT, [*layouts]), (CONV2D, [*conv2d]), (RECONFIG, [*reconfigs])):
            for name in names:
                if (option, name) not in self._matched:
                    what = "convolution" if option == CONV2D else "op"
                    hint = suggestion(name, self._known[option])
                    note = "name an op by its location or its result (%12); moves are not ops"
                    raise TTNNError(f"{option}: no {what} is named '{name}'{hint}", None, (note,))

    def _lookup(
        self, entries: dict[str, Any], origin: Origin | None, function: str
    ) -> tuple[str, Any] | None:
        names = reversed(names_of(origin, function)) if origin else ()
        return next(((name, entries[name]) for name in names if name in entries), None)

    def _match(self, option: str, entries: dict[str, Any], origin: Origin, function: str) -> Any:
        if not entries:
            return None
        names = names_of(origin, function)
        self._known[option].update(dict.fromkeys(names[:2]))
        self._matched.update((option, name) for name in names if name in entries)
        found = self._lookup(entries, origin, function)
        return found[1] if found else None

    def _configure(self, op: Op, choices: Choices, fields: dict[str, Any]) -> Choices:
        if op.origin.pinned:
            message = f"{CONV2D}: this {op.call.kind} must stay as it is: {op.origin.pinned}"
            raise TTNNError(message, op.origin.position)
        calls = [option.call for option in choices.options] + [r.call for r in choices.refusals]
        found = self._legal.vet_all(dict.fromkeys(configured(call, fields) for call in calls))
        stated = ":".join(f"{key}#{str(value).lower()}" for key, value in fields.items())
        if not found.options:
            message = f"{CONV2D}: {stated} leaves this {op.call.kind} no legal call"
            raise TTNNError(message, op.origin.position, (f"it is {found.refusals[0].why}",))
        fixed = tuple(option._replace(final=True) for option in found.options)
        return Choices(fixed, found.refusals, override=f"{CONV2D}={stated}")

    def _lay_out(self, op: Op, choices: Choices, override: LayoutOverride) -> Choices:
        def misses(call: Call) -> int:
            return override.misses(call.results[0], self._chip)

        options = [option for option in choices.options if not misses(option.call)]
        refusals = list(choices.refusals)
        if not options and not choices.kept:
            extra = self._legal.vet_all(dict.fromkeys(self._asked_for(choices, override)))
            options = [option for option in extra.options if not misses(option.call)]
            refusals += extra.refusals
        if options:
            return choices._replace(options=tuple(options), override=f"{LAYOUT}={override.text}")
        cores = override.grid[0] * override.grid[1] if override.grid else self._chip.cores

        def distance(option: Option) -> tuple[int, int, float]:
            used = option.call.results[0].placement.core_count
            return misses(option.call), abs(used - cores), option.cost

        nearest = min(choices.options, key=distance).call.results[0].placement
        why = choices.kept or next((r.why for r in refusals if not misses(r.call)), "")
        message = (
            f"{LAYOUT}={override.text} leaves this {op.call.kind} no legal layout; "
            f"the nearest legal choice is {spell(nearest)}"
        )
        raise TTNNError(message, op.origin.position, (f"the override: {why}",) if why else ())

    def _asked_for(self, choices: Choices, override: LayoutOverride) -> Iterator[Call]:
        """Calls that the rules don't propose by themselves, with the result as overridden."""
        for option in choices.options:
            call, result = option.call, option.call.results[0]
            tiled = result.tiled if override.tiled is None else override.tiled
            retiled = result.at(result.placement._replace(tiled=tiled))
            schemes = [override.scheme] if override.scheme else SHARDED_SCHEMES
            placements: list[Placement | None] = [retiled.placement]
            placements += [override.sharding(retiled, scheme, self._chip) for scheme in schemes]
            for placement in filter(None, placements):
                moved = result.at(placement)
                if not override.misses(moved, self._chip):
                    asked = call._replace(results=(moved, *call.results[1:]))
                    yield asked
                    alike = (t.at(placement) if t == result else t for t in call.operands)
                    yield asked._replace(operands=tuple(alike))
