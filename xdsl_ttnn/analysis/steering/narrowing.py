"""Applies a user's overrides, by narrowing the options that every policy chooses from."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count
from typing import TypeVar

from xdsl_ttnn.analysis.options.layouts import Choices, LegalCalls
from xdsl_ttnn.analysis.options.problem import choices_for
from xdsl_ttnn.analysis.options.weights import WeightLayouts
from xdsl_ttnn.analysis.steering.forcing import force_config, force_layout
from xdsl_ttnn.analysis.steering.matmuls import can_state_fidelity, force_matmul, refused
from xdsl_ttnn.analysis.steering.naming import names_of
from xdsl_ttnn.analysis.steering.overrides import (
    CONV2D,
    LAYOUT,
    MATMUL,
    RECONFIG,
    ConfigOverride,
    Overrides,
)
from xdsl_ttnn.errors import TTNNError, did_you_mean
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.graph import Graph, Op, Use
from xdsl_ttnn.graph.program import Origin, Program, Step
from xdsl_ttnn.graph.record import EMPTY
from xdsl_ttnn.hardware.placement import dram
from xdsl_ttnn.hardware.tensor import ELEMENT_BYTES, Tensor
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.opmodel.convolution import RULES as CONVOLUTIONS
from xdsl_ttnn.opmodel.convolution import configured
from xdsl_ttnn.opmodel.matmul import RULES as PRODUCTS
from xdsl_ttnn.opmodel.matmul.overriding import FIDELITY, KIND, OVER_BANKS, with_fidelity

_Entry = TypeVar("_Entry")
_SUBJECTS = {LAYOUT: "op", CONV2D: "convolution", RECONFIG: "op", MATMUL: "matmul"}


class Steering:
    def __init__(self, overrides: Overrides, legal: LegalCalls) -> None:
        self.overrides, self._legal = overrides, legal
        self._matched: set[tuple[str, str]] = set()
        self._known: dict[str, dict[str, None]] = {option: {} for option in _SUBJECTS}

    def retyped(self, program: Program) -> Program:
        """Gives ops the data types that overrides name. Their consumers get a cast back."""
        if not any(override.dtype for override in self.overrides.layouts.values()):
            return program
        fresh = count(max(program.tensors(), default=0) + 1)
        steps: list[Step] = []
        for step in program.steps:
            override = _lookup(self.overrides.layouts, step.origin, program.name)
            if override and override.dtype and _can_be_retyped(step, override.dtype):
                steps += _retyped(step, override.dtype, fresh)
            else:
                steps.append(step)
        return replace(program, steps=tuple(steps))

    def narrow(self, graph: Graph, op: Op, choices: Choices, weights: WeightLayouts) -> Choices:
        """Returns those of the op's options that meet its overrides."""
        if not op.results or not _is_steerable(op):
            return choices
        function, config = graph.source.name, None
        if op.call.kind in CONVOLUTIONS:
            config = self._match(CONV2D, self.overrides.conv2d, op.origin, function)
        elif op.call.kind in PRODUCTS:
            config = self._match(MATMUL, self.overrides.matmul, op.origin, function)
        layout = self._match(LAYOUT, self.overrides.layouts, op.origin, function)
        if config is None and layout is None:
            return choices

        def options_like(call: Call) -> Choices:
            if call.kind in CONVOLUTIONS and call.results[0].tiled != op.call.results[0].tiled:
                pages = "tile" if call.results[0].tiled else "row_major"
                call = configured(call, {"output_layout": pages})
            if config and call.kind in PRODUCTS:
                return self._matmul_options(graph, op._replace(call=call), config, weights)
            changed = op._replace(call=call)
            found = weights.widened(changed, choices_for(graph, changed, self._legal), self._legal)
            return force_config(op, found, config, self._legal) if config else found

        if layout is None:
            return options_like(op.call)
        return force_layout(graph, op, options_like, layout, self._legal)

    def _matmul_options(
        self, graph: Graph, op: Op, override: ConfigOverride, weights: WeightLayouts
    ) -> Choices:
        if fidelity := override.fields.get(FIDELITY):
            if not can_state_fidelity(graph.source.generation):
                raise refused(op, override, "tt-mlir would drop its compute_config")
            op = op._replace(call=with_fidelity(op.call, fidelity))
        over_banks = override.fields.get(KIND) == OVER_BANKS
        relays = over_banks and not op.call.operands[1].placement.sharded
        if relays and (reason := weights.obstacle(op)):
            raise refused(op, override, reason)
        found = weights.widened(op, choices_for(graph, op, self._legal), self._legal, over_banks)
        return force_matmul(op, found, override, self._legal.pricer)

    def reconfigured(self, graph: Graph) -> Iterator[Use]:
        for index, op in enumerate(graph.ops if self.overrides.reconfigs else ()):
            if not _is_steerable(op):
                continue
            found = self._match(RECONFIG, self.overrides.reconfigs, op.origin, graph.source.name)
            for operand in found or ():
                if problem := _why_immovable(graph, op, operand):
                    raise TTNNError(f"{RECONFIG}: {problem}", op.origin.position)
                yield Use(index, operand)

    def check_all_matched(self) -> None:
        layouts, conv2d, reconfigs, matmul = self.overrides
        named = {LAYOUT: [*layouts], CONV2D: [*conv2d], RECONFIG: [*reconfigs], MATMUL: [*matmul]}
        for option, names in named.items():
            for name in names:
                if (option, name) not in self._matched:
                    what = _SUBJECTS[option]
                    hint = did_you_mean(name, self._known[option])
                    note = "name an op by its location or its result (%12); moves are not ops"
                    raise TTNNError(f"{option}: no {what} is named '{name}'{hint}", None, (note,))

    def _match(
        self, option: str, entries: Mapping[str, _Entry], origin: Origin, function: str
    ) -> _Entry | None:
        if not entries:
            return None
        names = names_of(origin, function)
        self._known[option].update(dict.fromkeys(n for n in names if not n.startswith("@")))
        self._matched.update((option, name) for name in names if name in entries)
        return _lookup(entries, origin, function)


def _is_steerable(op: Op) -> bool:
    """Whether overrides apply to an op. A move shares its name with the op that it serves."""
    return not op.added and op.call.kind not in unruled.MOVES | unruled.HOST_TRANSFERS


def _lookup(entries: Mapping[str, _Entry], origin: Origin | None, function: str) -> _Entry | None:
    names = reversed(names_of(origin, function)) if origin else ()
    return next((entries[name] for name in names if name in entries), None)


def _can_be_retyped(step: Step, dtype: str) -> bool:
    call = step.call
    if len(call.results) != 1 or call.kind in unruled.MOVES or (step.origin and step.origin.pinned):
        return False
    return dtype != call.results[0].dtype and unruled.has_rules(call)


def _retyped(step: Step, dtype: str, fresh: Iterator[int]) -> list[Step]:
    """Gives an op a new data type, and adds the steps that convert its result back."""
    (old,), value = step.call.results, next(fresh)
    tiled = old.tiled or dtype not in ELEMENT_BYTES
    new = Tensor(old.shape, dtype, old.placement if tiled == old.tiled else dram(tiled))
    op = step._replace(call=step.call._replace(results=(new,)), results=(value,))
    cast = Call("typecast", EMPTY, (new,), (old.at(new.placement),))
    if tiled == old.tiled:
        return [op, Step(cast, (value,), step.results)]
    untilize, tiles = Call("to_layout", EMPTY, cast.results, (old,)), next(fresh)
    return [op, Step(cast, (value,), (tiles,)), Step(untilize, (tiles,), step.results)]


def _why_immovable(graph: Graph, op: Op, operand: int) -> str:
    if operand >= len(op.operands):
        has = f"has {len(op.operands)} tensor operands, numbered from 0"
        return f"no operand {operand}: this {op.call.kind} {has}"
    value = graph.values[op.operands[operand]]
    if value.mutable:
        return f"operand {operand} is updated in place, so it gets no copy"
    if value.constant:
        return f"operand {operand} is a weight or a constant, which is read where it is"
    return ""
