"""What the op model knows about one kind of op."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import Placement, dram, l1_interleaved
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.answer import Buffer, Trace


class Space(NamedTuple):
    """What a rule may choose from when it proposes calls for an op."""

    chip: Chip
    # A tensor's sharded layouts in its own page layout, most cores first.
    sharded: Callable[[Tensor], Sequence[Placement]]
    # For each operand: it is a weight, a constant or a cache, and stays where the call has it.
    fixed: tuple[bool, ...]
    thorough: bool = False  # every sharding is wanted, also those that are unlikely to win

    def limit(self, count: int) -> int:
        """How many of a scheme's shardings to try, where a rule would stop at `count`."""
        return sys.maxsize if self.thorough else count

    def interleaved(self, tensor: Tensor) -> tuple[Tensor, Tensor]:
        tiled = tensor.placement.tiled
        return tensor.at(dram(tiled)), tensor.at(l1_interleaved(tiled))

    def interleaved_operand(self, call: Call, index: int) -> tuple[Tensor, ...]:
        """An operand in DRAM and in interleaved L1, or just where it is fixed."""
        operand = call.operands[index]
        return (operand,) if self.fixed[index] else self.interleaved(operand)


def _no_hazard(call: Call) -> str:
    return ""


@dataclass(frozen=True)
class Rule:
    family: str
    # Records the call on the trace and returns its results. Raises Illegal or Unknown.
    trace: Callable[[Call, Trace], Sequence[Buffer]]
    # Calls that compute the same values with other placements and configs. They are vetted
    # afterwards, and a result is corrected to where it really lands.
    propose: Callable[[Call, Space], Iterable[Call]]
    # Why a call that a dry run accepts may hang or give wrong values on a card.
    hazard: Callable[[Call], str] = _no_hazard
    # The same call, made to free its first operand on the way; None if it cannot.
    consuming: Callable[[Call], Call | None] | None = None
    writes: int | None = None  # the operand that it updates in place
    # A hazard that no placement avoids. The checker warns of it, and it does not limit plans.
    unavoidable: Callable[[Call], str] = _no_hazard
