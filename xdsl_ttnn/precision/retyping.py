"""The calls that a function makes once its layers have their choices.

No cast is added to an inference. A layer's result keeps its new type through the ops that can
carry it, up to those that read it and give their own. If one can do neither, the type stays.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.placement import HOST, dram
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.arithmetic import CONVOLUTIONS
from xdsl_ttnn.ops import SPECS, kinds_of
from xdsl_ttnn.ops.attention import ConcatenateHeads, ConcatHeads, Prefill, SplitQKV
from xdsl_ttnn.ops.movement import Concat, Rearrangement
from xdsl_ttnn.ops.norm import RowNorm
from xdsl_ttnn.precision.layers import Layer, plain_call, with_choice
from xdsl_ttnn.precision.rules import ACTIVATIONS, FIDELITY, FP32, WEIGHT_TYPES, WEIGHTS, Choice
from xdsl_ttnn.rewrite.logical import LogicalFunction
from xdsl_ttnn.rewrite.logical.choice import with_usual_pages
from xdsl_ttnn.rewrite.logical.legalize import fixed_operands
from xdsl_ttnn.rewrite.logical.weights import prepared

Choices = Mapping[Layer, Choice]

_ARITHMETIC = frozenset({"add", "subtract", "multiply"})
_POOLS = frozenset({"max_pool2d", "avg_pool2d"})
_ACTIVATIONS = "relu", "relu6", "leaky_relu", "gelu", "silu", "sigmoid", "hardsigmoid", "tanh"
# Block floats lose small values beside large ones, which `log` or `divide` would magnify.
_CARRYING = _ARITHMETIC.union(
    _ACTIVATIONS,
    kinds_of(Rearrangement, Concat, RowNorm, Prefill, SplitQKV, ConcatenateHeads, ConcatHeads),
    ["mean"],
)
_GIVING_THEIR_OWN = _ARITHMETIC | _POOLS

_NO_CALL = "the op model vouches for no such call"
_NO_CONFIG = "this generation of the syntax gives the op no compute config"
_NOT_CONSTANT = "the second operand is not constant; constants= names parameters"
_NO_READER = "the result is returned, or read by an op that cannot take the type"
_FROZEN = "the op is annotated, not wholly understood, or reads a buffer that is updated later"


class Node(NamedTuple):
    op: Operation
    call: Call  # as it was, with every tensor tiled and in DRAM
    operands: tuple[SSAValue, ...]  # tensors only
    results: tuple[SSAValue, ...]
    fixed: tuple[bool, ...]
    layer: Layer | None


class Retyped(NamedTuple):
    calls: dict[Operation, Call]  # of the ops that change
    dtypes: dict[SSAValue, str]  # of the results that change
    kept: dict[Layer, dict[str, str]]  # why an option was not applied, by option


def nodes_of(ops: list[Operation], function: LogicalFunction, layers: list[Layer]) -> list[Node]:
    context, by_op = function.context, {layer.op: layer for layer in layers}
    nodes = []
    for op in ops:
        operands, results = (
            tuple(value for value in side if context.scope.tensor(value.type))
            for side in (op.operands, op.results)
        )
        call, fixed = plain_call(op, context), fixed_operands(op, function)
        nodes.append(Node(op, call, operands, results, fixed, by_op.get(op)))
    return nodes


class Retyper:
    """Changes no IR, so that a search can ask it about many assignments."""

    def __init__(self, function: LogicalFunction, layers: list[Layer]) -> None:
        self.function, self.context, self.layers = function, function.context, layers
        self.nodes = nodes_of(list(function.block.ops), function, layers)
        self.node_of = {node.op: node for node in self.nodes}

    def retyped(self, choices: Choices) -> Retyped:
        kept: dict[Layer, dict[str, str]] = {layer: {} for layer in self.layers}
        taken = {layer: self.taken(layer, choices.get(layer, {}), kept[layer]) for layer in kept}
        staying = set(self.function.mutable)  # values that keep their types
        while True:
            count = len(staying)
            calls, dtypes = self._sweep(taken, staying)
            if len(staying) == count:
                break
        for layer, choice in taken.items():
            made = calls.get(layer.op, layer.call).results[0].dtype
            if choice.get(ACTIVATIONS, made) != made:
                blocked = layer.op.results[0] in staying
                kept[layer][ACTIVATIONS] = _NO_READER if blocked else _NO_CALL
        return Retyped(calls, dtypes, kept)

    def taken(self, layer: Layer, choice: Choice, kept: dict[str, str]) -> Choice:
        """The part of a choice that a layer can take. `kept` gets the reasons for the rest."""
        node, left = self.node_of[layer.op], dict(choice)

        def refuse(why: str, *options: str) -> None:
            kept.update({option: why for option in options if left.pop(option, None)})

        def runs() -> bool:
            own = {option: left[option] for option in left if option != ACTIVATIONS}
            return self._runs(node, with_choice(node.call, own, node.call.operands))

        if layer.op in self.context.frozen:
            refuse(_FROZEN, *choice)
        if layer.weight is None:
            refuse(_NOT_CONSTANT, WEIGHTS)
        if not self._has_config(node.call):
            refuse(_NO_CONFIG, FIDELITY, FP32)
        for options in (WEIGHTS,), (FP32,), (FIDELITY,):
            if not runs():
                refuse(_NO_CALL, *options)
        return left

    def time_us(self, node: Node, call: Call) -> float:
        """The estimated time of a call in the op's place, in its fastest placement."""
        return self.context.chooser.best_us(self._wanted(node, call), node.fixed)

    def _sweep(
        self, choices: Choices, staying: set[SSAValue]
    ) -> tuple[dict[Operation, Call], dict[SSAValue, str]]:
        """Follows the new types along the function, and adds to `staying` where they get stuck."""
        calls: dict[Operation, Call] = {}
        dtypes: dict[SSAValue, str] = {}
        for node in self.nodes:
            arriving = [value for value in node.operands if value in dtypes]
            if not arriving and not (node.layer and choices[node.layer]):
                continue
            pairs = zip(node.operands, node.call.operands, strict=True)
            operands = tuple(t._replace(dtype=dtypes.get(value, t.dtype)) for value, t in pairs)
            may_change = staying.isdisjoint(node.results)
            if node.op in self.context.frozen:
                forms = []
            elif node.layer:
                forms = _layer_forms(node.call, choices[node.layer], operands, may_change)
            else:
                forms = _other_forms(node, operands, may_change)
            call = next((form for form in forms if self._runs(node, form)), None)
            if call is None:
                staying.update(arriving)
            elif call != node.call:
                calls[node.op] = call
                for value, old, new in zip(
                    node.results, node.call.results, call.results, strict=True
                ):
                    if old != new:
                        dtypes[value] = new.dtype
        return calls, dtypes

    def _runs(self, node: Node, call: Call) -> bool:
        if call == node.call:
            return True
        if "compute_config" in call.attrs and not self._has_config(call):
            return False
        found = self.context.chooser.choose(self._wanted(node, call), node.fixed)
        made = [tensor.dtype for tensor in found.answer.results] if found else None
        return made == [tensor.dtype for tensor in call.results]

    def _has_config(self, call: Call) -> bool:
        generations = SPECS[call.kind].ATTRIBUTES["compute_config"].generations
        return self.context.scope.syntax.generation in generations

    def _wanted(self, node: Node, call: Call) -> Call:
        """The call that legalization will start from."""
        if call.kind not in CONVOLUTIONS:
            return with_usual_pages(call)
        operands = list(call.operands)
        for index in range(1, len(operands)):
            if node.operands[index] not in self.function.constants:
                operands[index] = operands[index].at(dram(False))
            elif self.context.scope.syntax.generation == 1:
                operands[index] = operands[index].at(HOST)
            else:
                operands[index] = prepared(call, index)
        return call._replace(operands=tuple(operands))


def _layer_forms(
    call: Call, choice: Choice, operands: tuple[Tensor, ...], may_change: bool
) -> list[Call]:
    own_result = {option: choice[option] for option in choice if option != ACTIVATIONS}
    tried = [choice, own_result] if may_change else [own_result]
    return [with_choice(call, each, operands) for each in tried]


def _other_forms(node: Node, operands: tuple[Tensor, ...], may_change: bool) -> list[Call]:
    """The op with the type that all its activations now have, and then with its own."""
    call, forms = node.call._replace(operands=operands), []
    count = 3 if issubclass(SPECS.get(call.kind, object), Prefill) else None  # not the mask
    pairs = zip(operands[:count], node.fixed, strict=False)
    dtypes = {tensor.dtype for tensor, is_fixed in pairs if not is_fixed}
    floats = all(t.dtype in WEIGHT_TYPES for t in (*operands, *call.results))
    if call.kind in _CARRYING and may_change and floats and len(dtypes) == 1:
        dtype = dtypes.pop()
        forms.append(call._replace(results=tuple(t._replace(dtype=dtype) for t in call.results)))
    return [*forms, call] if call.kind in _GIVING_THEIR_OWN else forms
