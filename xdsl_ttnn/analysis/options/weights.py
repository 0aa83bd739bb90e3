"""Which weights a plan may lay out anew in const-eval, and the calls that this allows.

The planner sees such a call as reading the weight where it rests, since nothing moves on an
inference. `Option.relaid` has the call as it is made.
"""

from __future__ import annotations

from xdsl_ttnn.analysis.options.layouts import Choices, LegalCalls
from xdsl_ttnn.analysis.options.pricing import Option
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.graph import Graph, Op
from xdsl_ttnn.graph.record import EMPTY
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import DRAM
from xdsl_ttnn.hardware.tensor import Tensor, bank_bytes
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.opmodel.matmul import RULES as PRODUCTS
from xdsl_ttnn.opmodel.matmul.dram_sharded import over_banks, suits, was_measured_to_win
from xdsl_ttnn.ops.attributes import NEWEST

WEIGHT = 1  # the operand


def why_layout_stays(graph: Graph, op: Op, chip: Chip) -> str:
    """Says why the op must read its weight in the layout that it has, or nothing if it need not."""
    if op.call.kind not in PRODUCTS or op.origin.pinned or not suits(op.call):
        return "it is not one row of tiles times a matrix, with no bias and no transposition"
    value = graph.values[op.operands[WEIGHT]]
    loaded = value.producer is None or graph.ops[value.producer].call.kind == unruled.CONSTANTS
    placement = value.tensor.placement
    if not (value.constant and loaded) or value.mutable or placement[:2] != DRAM[:2]:
        return "its second operand is not a tiled weight in DRAM"
    if not graph.source.is_entry:
        return "its function is traced or called, and so its weights pass through a signature"
    if (graph.source.generation or NEWEST) < NEWEST:
        return "tt-mlir had no shards in DRAM in this syntax generation"
    return ""


class WeightLayouts:
    """Adds the calls on a weight's other layout to the options of one function's matmuls."""

    def __init__(self, graph: Graph, chip: Chip) -> None:
        self._graph, self._chip = graph, chip
        self._widened: dict[tuple[int, Call, bool], tuple[Choices, Choices]] = {}
        self._copied: set[int] = set()
        resting = (v.tensor for v in graph.values.values() if v.constant or v.producer is None)
        used = sum(self._size(tensor) for tensor in resting if tensor.placement.memory == "dram")
        self._room = (chip.dram_capacity - used) // 2  # the rest is for intermediates

    def obstacle(self, op: Op) -> str:
        """As `why_layout_stays`. Otherwise it sets DRAM aside for any second copy."""
        if reason := why_layout_stays(self._graph, op, self._chip):
            return reason
        number = op.operands[WEIGHT]
        value = self._graph.values[number]
        is_replaced = value.producer is not None and len(value.uses) == 1
        if number not in self._copied:
            size = self._size(value.tensor.at(over_banks(value.tensor, self._chip)))
            if size > self._room:
                return "DRAM has no room for a second copy of its weight"
            self._room -= size - (self._size(value.tensor) if is_replaced else 0)
            self._copied.add(number)
        return ""

    def widened(self, op: Op, choices: Choices, legal: LegalCalls, forced: bool = False) -> Choices:
        """Unless `forced`, a weight is cut over the banks only where that was measured to win."""
        if choices.kept or why_layout_stays(self._graph, op, self._chip):
            return choices
        sharded = op.call.operands[WEIGHT].placement.sharded
        if not (forced or sharded or was_measured_to_win(op.call, self._chip)) or self.obstacle(op):
            return choices
        key = id(choices), op.call, forced
        if key not in self._widened:  # equal ops go on sharing their options
            added = self._relaid_options(op, legal, forced or sharded)
            self._widened[key] = choices, choices._replace(options=choices.options + added)
        return self._widened[key][1]

    def _relaid_options(self, op: Op, legal: LegalCalls, anywhere: bool) -> tuple[Option, ...]:
        first, weight = op.call.operands[0], self._graph.values[op.operands[WEIGHT]].tensor
        relaid = weight.at(DRAM if weight.placement.sharded else over_banks(weight, self._chip))
        move = Call("to_memory_config", EMPTY, (weight,), (relaid,))
        source = self._graph.values[op.operands[0]]
        fixed = source.constant or source.mutable, True
        found = legal.choices(op.call._replace(operands=(first, relaid)), fixed)
        if found.kept or not legal.allows(move):
            return ()
        return tuple(
            option._replace(call=reading(option.call, weight), relaid=option.call)
            for option in found.options
            # The library would be asked again about an adaptive call, with the wrong weight.
            if not option.answer.adaptive
            and (anywhere or was_measured_to_win(option.call, self._chip))
        )

    def _size(self, tensor: Tensor) -> int:
        return bank_bytes(tensor, self._chip) * self._chip.dram_banks


def reading(call: Call, weight: Tensor) -> Call:
    return call._replace(operands=(call.operands[0], weight))
