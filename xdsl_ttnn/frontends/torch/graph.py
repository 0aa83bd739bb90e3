"""Walks an exported program: evaluates what is known at import, and lowers the rest."""

from __future__ import annotations

import operator
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx.node import map_aggregate, map_arg

from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.frontends.lowering.builder import Refusals, Unsupported, stand_in, supported
from xdsl_ttnn.frontends.torch.aten import lowering_of
from xdsl_ttnn.frontends.torch.caches import updated_in_place
from xdsl_ttnn.frontends.torch.node import Node, example_of, name_of, position_of
from xdsl_ttnn.frontends.torch.values import TorchLowering, chip_type, shape_of, tensor_like
from xdsl_ttnn.graph.program import Program
from xdsl_ttnn.ops.program import Handle

# These read only the shape and type of their first operand.
_SHAPE_ONLY = (
    "full_like",
    "zeros_like",
    "ones_like",
    "empty_like",
    "new_full",
    "new_zeros",
    "new_ones",
)
_MUTATIONS = (OutputKind.BUFFER_MUTATION, OutputKind.USER_INPUT_MUTATION)


class Importer:
    """The function takes the user's inputs in their order, and then the weights that it reads."""

    def __init__(self, program: ExportedProgram, floats: str) -> None:
        self.program, self.builder = program, TorchLowering(floats)
        self.values: dict[Any, Any] = {}
        self.refusals = Refusals()
        signature, nodes = program.graph_signature, list(program.graph.nodes)
        self._inputs = list(zip(nodes, signature.input_specs, strict=False))
        self._outputs = list(zip(nodes[-1].args[0], signature.output_specs, strict=True))
        final = {spec.target: node for node, spec in self._outputs if spec.kind in _MUTATIONS}
        # Each placeholder that is updated in place, and the node that gives its last value.
        self._updates = {
            node: final[name]
            for node, s in self._inputs
            if (name := s.target or node.name) in final
        }

    def lower(self, inputs: list[Any]) -> Program:
        users = [node for node, spec in self._inputs if spec.kind == InputKind.USER_INPUT]
        for node, value in zip(users, inputs, strict=True):
            self._try(node, node.name, self._input, value)
        for node, spec in self._inputs:
            if spec.kind != InputKind.USER_INPUT:
                self._try(node, spec.target, self._state, spec)
        self._live = self._needed()
        for node in self.program.graph.nodes:
            if node.op == "call_function" and node in self._live:
                self._try(node, str(node.target), self._call)
            elif node.op == "get_attr":
                self.values[node] = None  # a branch or a loop's body, whose op is refused
        self.refusals.raise_if_any()
        results = [
            self._result(node)
            for node, spec in self._outputs
            if spec.kind == OutputKind.USER_OUTPUT and isinstance(example_of(node), torch.Tensor)
        ]
        for buffer, node in self._updates.items():
            if (new := self._result(node)) != self.values[buffer]:
                self.builder.multi_op("copy", new, self.values[buffer])
        return self.builder.finish(*results)[-1]

    def _needed(self) -> set[Any]:
        """The nodes that results and updates come from. torch's assertions are not among them."""
        updates = self._updates.values()
        found = {n for n, spec in self._outputs if spec.kind not in _MUTATIONS or n in updates}
        for node in reversed(self.program.graph.nodes):
            if node in found:
                found.update(node.all_input_nodes)
        return found

    def _try(self, node: Any, subject: str, lower: Any, *arguments: Any) -> None:
        try:
            self.values[node] = lower(node, *arguments)
        except (Unsupported, TTNNError) as why:
            self.refusals.add(position_of(node), subject, why)
            self.values[node] = map_aggregate(example_of(node), self._stand_in)

    def _stand_in(self, example: Any) -> Handle | None:
        try:
            is_tensor = isinstance(example, torch.Tensor)
            return stand_in(tensor_like(example, self.builder.floats)) if is_tensor else None
        except Unsupported:
            return None

    def _input(self, node: Any, value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        wanted = shape_of(example_of(node))
        supported(value.shape == wanted, f"has the shape {tuple(value.shape)}, not {wanted}")
        return self.builder.given(node.name, value, parameter=False)

    def _state(self, node: Any, spec: Any) -> Any:
        """Float parameters and saved buffers are weights. Masks, indices and tables are known."""
        held = spec.kind == InputKind.PARAMETER or spec.persistent
        value = (self.program.state_dict if held else self.program.constants).get(spec.target)
        supported(isinstance(value, torch.Tensor), "is no tensor")
        if node in self._updates and not held and all(map(_overwrites, node.users)):
            del self._updates[node]  # scratch space: no run reads what the last one left there
        if node in self._updates:
            return self.builder.given(spec.target, value, parameter=False)
        if held and value.is_floating_point() and value.numel() and node.users:
            return self.builder.given(spec.target, value, parameter=True)
        return value.detach().cpu()

    def _call(self, node: Any) -> Any:
        args, kwargs = map_arg((node.args, dict(node.kwargs)), self.values.__getitem__)
        if node.target is operator.getitem:
            return args[0] and args[0][args[1]]
        supported(not isinstance(node.target, torch._ops.HigherOrderOperator), "is control flow")
        if any(self.values[each] is None for each in node.all_input_nodes):
            return map_aggregate(example_of(node), self._stand_in)  # its operand was refused
        op = Node(self.builder, node, self.values)
        if op.kind in _SHAPE_ONLY or (op.kind == "copy" and not isinstance(args[1], Handle)):
            like = example_of(node.args[0])
            args = (torch.zeros(shape_of(like), dtype=like.dtype), *args[1:])
        if not _any_on_chip((args, kwargs)):
            random = torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())
            supported(not random or lowering_of(node.target), "draws random numbers")
            return node.target(
                *args, **(kwargs | {"device": "cpu"} if "device" in kwargs else kwargs)
            )
        self.builder.source = name_of(node)
        if buffer := updated_in_place(op, args, self._updates):
            return buffer
        if isinstance(op.example, torch.Tensor) and 0 in shape_of(op.example):
            return torch.empty(op.shape, dtype=op.example.dtype)
        entry = lowering_of(node.target)
        supported(entry, "is not supported")
        assert entry is not None
        if not entry.takes_known:
            args, kwargs = _mapped(op.tensor, args), _mapped(op.tensor, kwargs)
        made = entry.lower(op, *args, **kwargs)
        if isinstance(op.example, torch.Tensor):
            return self._conformed(op, made, op.example)
        return [self._conformed(op, *pair) for pair in zip(made, op.example, strict=False)]

    def _conformed(self, op: Node, value: Handle | None, example: Any) -> Handle | None:
        return value and self.builder.conform(value, tensor_like(example, op.floats))

    def _result(self, node: Any) -> Handle:
        dtype = chip_type(example_of(node).dtype, self.builder.floats)
        return self.builder.on_chip(self.values[node], dtype)


def _overwrites(user: Any) -> bool:
    return user.target is torch.ops.aten.copy.default and user.args[0] is not user.args[1]


def _mapped(function: Any, value: Any) -> Any:
    """As torch's `map_aggregate`, which would take a `Handle` for a tuple."""
    if isinstance(value, dict):
        return {key: _mapped(function, each) for key, each in value.items()}
    if isinstance(value, list | tuple) and not isinstance(value, Handle):
        return [_mapped(function, each) for each in value]
    return function(value)


def _any_on_chip(value: Any) -> bool:
    found: list[bool] = []
    _mapped(lambda each: found.append(isinstance(each, Handle)), value)
    return any(found)
