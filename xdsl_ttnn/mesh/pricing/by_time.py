"""Prices in estimated microseconds: an op on its share of the work, a collective as lowered."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from xdsl_ttnn.analysis.options.layouts import LegalCalls
from xdsl_ttnn.analysis.options.pricing import Option, Pricer
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.placement import l1_interleaved
from xdsl_ttnn.hardware.tensor import Shape, Tensor
from xdsl_ttnn.mesh.local import Instruction, Local, runs_once
from xdsl_ttnn.mesh.model.sharding import Sharding
from xdsl_ttnn.mesh.pricing.objective import Objective
from xdsl_ttnn.mesh.program.lowering import Lowering
from xdsl_ttnn.mesh.resharding.exchange import Exchange
from xdsl_ttnn.mesh.resharding.reshard import EXCHANGE, Transfer
from xdsl_ttnn.mesh.resharding.transfer import transfer
from xdsl_ttnn.mesh.traffic import collective
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.opmodel.cost import CostModel
from xdsl_ttnn.opmodel.model import OpModel

_LAYOUTS_TRIED = 1  # of each scheme. More change an op's best time by a few percent
_STAYS_IN_L1_BYTES = 16 << 20
_ONCE = 1e-6
_REFUSED_US = 1e7  # so that a call that the op model refuses loses to any that it accepts


class Estimate(NamedTuple):
    us: float = 0.0
    communicating_us: float = 0.0  # the part of it in collectives and sends
    refused: int = 0  # calls for which the op model knows no legal placement


def summed(estimates: Iterable[Estimate]) -> Estimate:
    return Estimate(*map(sum, zip(*estimates, strict=True)))


def _interleaved(call: Call) -> Call:
    """The call with its tensors in interleaved L1, but for those that are too large to stay."""

    def placed(t: Tensor) -> Tensor:
        return t.at(l1_interleaved(t.tiled)) if t.bytes <= _STAYS_IN_L1_BYTES else t

    return call._replace(
        operands=tuple(map(placed, call.operands)), results=tuple(map(placed, call.results))
    )


class Time(Objective):
    """An op costs what its fastest placement would, were its operands already there."""

    def __init__(self, grid: Shape, costs: CostModel, model: OpModel) -> None:
        super().__init__()
        self._grid, self._costs, self._chip = grid, costs, model.chip
        self.least_slice = costs.launch_us
        self.reluctance = costs.collective_us("all_reduce", 0, 2, model.chip)
        self._legal = LegalCalls(Pricer(model, costs), _LAYOUTS_TRIED)
        self._estimates: dict[tuple[Call, bool, bool, tuple[bool, ...]], Estimate] = {}
        self._transfers: dict[tuple[Tensor, Transfer], float] = {}

    def instruction(self, step: Instruction) -> float:
        """Const-eval is all but free. Its collectives are not, or they would undo annotations."""
        us, communicating, refused = self.estimate(step)
        if runs_once(step.home):
            us = communicating + _ONCE * us
        return us + refused * _REFUSED_US

    def estimate(self, step: Instruction) -> Estimate:
        key = step.call, runs_once(step.home), step.kept, step.resident
        if (found := self._estimates.get(key)) is None:
            found = self._estimates[key] = self._estimate(step)
        return found

    def _estimate(self, step: Instruction) -> Estimate:
        call = step.call
        if call.kind.startswith("ttmesh."):
            local = Local()
            local.home = step.home
            Lowering(local, self._grid).lower(call, list(map(local.value, call.operands)))
            return summed(map(self.estimate, local.instructions))
        if found := collective(call, self._grid, self._costs, self._chip):
            return Estimate(found.estimated_us, found.estimated_us)
        ruled = unruled.has_rules(call)
        if not ruled or runs_once(step.home):  # no plan places it, so it must run as it is
            illegal = ruled and self._legal.pricer.model.ask(call).verdict == "illegal"
            return Estimate(self._costs.unmodelled_us(call, self._chip), 0.0, illegal)
        if not step.kept and isinstance(
            option := self._legal.pricer.vet(_interleaved(call)), Option
        ):
            return Estimate(option.time)  # added ops are many and small, so they get no search
        fixed = (*step.resident, *[False] * len(call.operands))[: len(call.operands)]
        choices = self._legal.choices(call, fixed)
        return Estimate(min(option.time for option in choices.options), 0.0, bool(choices.kept))

    def transfer(self, tensor: Tensor, step: Transfer) -> float:
        if (tensor, step) not in self._transfers:
            local = Local()
            x = local.value(tensor._replace(shape=step.before.local_shape(tensor.shape)))
            transfer(local, x, tensor.shape, step)
            self._transfers[tensor, step] = self.total(local.instructions)
        return self._transfers[tensor, step]

    def least_collective(self, tensor: Tensor, source: Sharding, target: Sharding) -> float:
        held = tensor._replace(shape=source.local_shape(tensor.shape))
        return self._costs.collective_us("reduce_scatter", held.bytes, 2, self._chip)

    def least(self, tensor: Tensor, step: Transfer) -> float:
        """Many sends are slow even to write down, so they wait until nothing else is cheaper."""
        costs, chip = self._costs, self._chip
        if step.kind != EXCHANGE:
            return costs.launch_us
        exchange = Exchange(step.before, step.after, tensor.shape)
        sends = exchange.elements() // math.prod(exchange.block)
        block = tensor._replace(shape=exchange.block)
        return costs.launch_us + sends * costs.collective_us("point_to_point", block.bytes, 2, chip)
