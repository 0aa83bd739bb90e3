"""Estimates what each choice costs in PCC: its error at the layer, times the layer's gain.

One pass measures every candidate's error on its layer's true inputs. Then a probe for each layer
puts one such error in, and runs the rest of the function to see how much of it arrives. All other
ops compute in f32, or the roundings that any change stirs up would drown a small error.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby

import numpy as np
from xdsl.ir import SSAValue

from xdsl_ttnn.api import Progress
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.opmodel.arithmetic import CONVOLUTIONS
from xdsl_ttnn.precision.layers import Layer
from xdsl_ttnn.precision.menu import NARROW, Candidate
from xdsl_ttnn.precision.retyping import Node
from xdsl_ttnn.precision.rules import ACTIVATIONS, WEIGHT_TYPES
from xdsl_ttnn.precision.simulation import Simulation, State, loss, operands_for, weight_for
from xdsl_ttnn.sim.rounding import Array, rounded

PLAIN_RUNS = 2  # beside the probes
_IMAGES, _ROWS = 2, 512  # that are enough to measure an error on
_NEARLY_ALL = 0.9
_TINY = 1e-30


class Sensitivity:
    """Errors are squared and relative. A gain is the loss of PCC for an error of 1."""

    def __init__(
        self,
        simulation: Simulation,
        menu: Mapping[Layer, Sequence[Candidate]],
        activations: Collection[SSAValue],
        probes: int,
        progress: Progress,
    ) -> None:
        self._simulation, self._menu, self._progress = simulation, menu, progress
        self._wide = {node.op: _widened(node.call) for node in simulation.nodes}
        self._errors: dict[Layer, list[float]] = {}
        self._rounding: dict[SSAValue, float] = {}
        self._sizes: dict[SSAValue, float] = {}  # mean squares
        self._gains: dict[SSAValue, float] = {}
        reference = self._measure_errors(activations)
        self._probe(_groups(list(menu), probes), reference)
        self._pass_gains_on()

    def of_candidates(self, layer: Layer) -> list[float]:
        return [self._gains[layer.op.results[0]] * error for error in self._errors[layer]]

    def of_narrowing(self, value: SSAValue) -> float:
        return self._gains[value] * self._rounding[value]

    def _measure_errors(self, activations: Collection[SSAValue]) -> list[Array]:
        simulation, state = self._simulation, dict(self._simulation.starts[0])
        simulation.runs += 1
        for node in simulation.nodes:
            before = dict(state) if node.layer else {}
            results = simulation.advance(node, self._wide[node.op], state, False)
            if node.layer:
                self._progress("measuring each layer's errors", len(self._errors), len(self._menu))
                calls = [candidate.call for candidate in self._menu[node.layer]]
                self._errors[node.layer] = [
                    self._error_of(node, call, before, results[0]) for call in calls
                ]
            for value, array in zip(node.results, results, strict=True):
                if value in activations:
                    rows = array.reshape(-1, *array.shape[-1:])
                    rows = rows[:: max(len(rows) // _ROWS, 1)]
                    self._rounding[value] = _error(rounded(rows, NARROW[ACTIVATIONS]), rows)
                    self._sizes[value] = _energy(rows) / max(rows.size, 1) + _TINY
        return simulation.outputs(state)

    def _error_of(self, node: Node, call: Call, state: State, exact: Array) -> float:
        operands = operands_for(node, state, weight_for(node, call, state))
        if call.kind in CONVOLUTIONS and (batch := call.attrs["batch_size"]) > _IMAGES:
            operands[0], exact = (_first_images(each, batch) for each in (operands[0], exact))
            first = call.operands[0]._replace(shape=operands[0].shape)
            call = call.with_attrs(batch_size=_IMAGES)._replace(
                operands=(first, *call.operands[1:]),
                results=(call.results[0]._replace(shape=exact.shape),),
            )
        return _error(self._simulation.compute(node, call, operands, True)[0], exact)

    def _probe(self, groups: Sequence[Sequence[Layer]], reference: Sequence[Array]) -> None:
        simulation, state = self._simulation, dict(self._simulation.starts[0])
        waiting = {group[0]: group for group in groups}
        simulation.runs += 1
        for index, node in enumerate(simulation.nodes):
            if node.layer and (group := waiting.pop(node.layer, None)):
                self._progress("probing layers", len(groups) - len(waiting) - 1, len(groups))
                picks = {layer: self._telling(layer) for layer in group}
                found = self._rest(index, dict(state), picks)
                error = sum(self._errors[layer][pick] for layer, pick in picks.items())
                gain = (loss(reference, found) or 0.0) / (error + _TINY)
                self._gains |= {layer.op.results[0]: gain for layer in group}
            if waiting:
                simulation.advance(node, self._wide[node.op], state, False)

    def _telling(self, layer: Layer) -> int:
        """The candidate that is most at stake: the best of those that save nearly all there is."""
        times = [candidate.time_us for candidate in self._menu[layer]]
        enough = times[0] - _NEARLY_ALL * (times[0] - min(times))
        fast = (index for index, time in enumerate(times) if time <= enough)
        return min(fast, key=self._errors[layer].__getitem__)

    def _rest(self, start: int, state: State, picks: Mapping[Layer, int]) -> list[Array]:
        simulation = self._simulation
        simulation.runs += 1
        for node in simulation.nodes[start:]:
            if node.layer and node.layer in picks:
                call = self._menu[node.layer][picks[node.layer]].call
                simulation.advance(node, call, state, True, weight_for(node, call, state))
            else:
                simulation.advance(node, self._wide[node.op], state, False)
        return simulation.outputs(state)

    def _pass_gains_on(self) -> None:
        """A sum keeps the absolute size of an error in an operand, and other ops its relative."""
        for node in self._simulation.nodes:
            sources = [value for value in node.operands if value in self._sizes]
            for value in node.results:
                if value in self._sizes and not node.layer:
                    gains = [self._gains[source] for source in sources]
                    if node.call.kind in ("add", "subtract"):
                        shares = (self._sizes[source] / self._sizes[value] for source in sources)
                        gains = [gain / share for gain, share in zip(gains, shares, strict=True)]
                    self._gains[value] = min(gains, default=0.0)


def _groups(layers: Sequence[Layer], count: int) -> list[list[Layer]]:
    """At most `count` groups. Neighbours of one shape, which have one role, share a probe first."""
    roles = {call: rank for rank, call in enumerate(dict.fromkeys(each.call for each in layers))}
    kinds = [
        list(same)
        for _, same in groupby(
            sorted(layers, key=lambda each: roles[each.call]), lambda each: each.call
        )
    ]
    kinds = kinds if len(kinds) <= count else [list(layers)]
    size = 1
    while sum(math.ceil(len(kind) / size) for kind in kinds) > count:
        size += 1
    return [kind[start : start + size] for kind in kinds for start in range(0, len(kind), size)]


def _widened(call: Call) -> Call:
    results = (t._replace(dtype="f32") if t.dtype in WEIGHT_TYPES else t for t in call.results)
    return call._replace(results=tuple(results))


def _first_images(array: Array, batch: int) -> Array:
    return array.reshape(batch, -1)[:_IMAGES].reshape(1, 1, -1, array.shape[-1])


def _error(found: Array, exact: Array) -> float:
    with np.errstate(all="ignore"):
        return _energy(found - exact) / (_energy(exact) + _TINY)


def _energy(array: Array) -> float:
    finite = array[np.isfinite(array)].astype(np.float64)
    return float(finite @ finite)
