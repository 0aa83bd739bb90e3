"""Reads a function into a plain program, op for op."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import TensorType
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Operation, SSAValue

from xdsl_ttnn.dialects.plain import op_name, to_plain, unknown_parts, written_operands
from xdsl_ttnn.dialects.provenance import location_names, position_of, ssa_name
from xdsl_ttnn.dialects.ttcore.ops import LoadCachedBase
from xdsl_ttnn.dialects.ttnn import ConvolutionOp, DeallocateOp, TTNNOp
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.program import Origin, Program, Step
from xdsl_ttnn.graph.record import EMPTY, Record
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.ops.attributes import REPEAT_THE_TYPE
from xdsl_ttnn.rewrite.scope import Scope

_LAST_WITH_MOVING_TO_LAYOUT = 3  # of the syntax generations

Slot = tuple[Operation, int]  # an op, and the index of one of its operands


def lift(function: FuncOp, scope: Scope | None = None) -> Program:
    """Give the module's scope to lift several of its functions in linear time."""
    return _Lifter(function, scope or Scope.around(function)).program()


def body_of(function: FuncOp) -> tuple[Block, list[Operation], ReturnOp]:
    """A function's block, its ops but the last, and its return."""
    block = function.body.blocks[0]
    if len(function.body.blocks) > 1 or not isinstance(block.last_op, ReturnOp):
        message = f"@{function.sym_name.data} must be one block that ends in a return"
        raise TTNNError(f"{message}: branches cannot be planned", position_of(function))
    return block, list(block.ops)[:-1], block.last_op


def slots_of(op: Operation) -> list[Slot]:
    """Where an op reads values: its operands, then what its regions take from around it."""
    slots = [(op, index) for index in range(len(op.operands))]
    if op.regions:
        for inner in (inner for region in op.regions for inner in region.walk()):
            outside = (i for i, v in enumerate(inner.operands) if not op.is_ancestor(v.owner))
            slots += [(inner, index) for index in outside if inner.operands[index].owner is not op]
    return slots


def readers_of(value: SSAValue) -> list[Operation]:
    """The ops that use a value, other than to free it."""
    return [use.operation for use in value.uses if not isinstance(use.operation, DeallocateOp)]


def frees_of(*values: SSAValue) -> list[Operation]:
    users = (use.operation for value in values for use in value.uses)
    return [op for op in users if isinstance(op, DeallocateOp)]


def attrs_of(op: Operation) -> Record:
    if not op.properties:
        return EMPTY
    own = (item for item in op.properties.items() if item[0] not in REPEAT_THE_TYPE)
    return Record(**{key: to_plain(value) for key, value in own})


class _Description(NamedTuple):
    """What equal ops have in common."""

    call: Call
    pinned: str
    effectful: bool
    writes: tuple[int, ...]


class _Lifter:
    def __init__(self, function: FuncOp, scope: Scope) -> None:
        self.function, self.scope = function, scope
        self.numbers: dict[SSAValue, int] = {}
        self.tensors: list[Tensor] = []  # by value number
        self.makers: dict[SSAValue, int] = {}  # of the values that are not tensors
        self.described: dict[tuple[object, ...], _Description] = {}

    def program(self) -> Program:
        function, scope = self.function, self.scope
        block, ops, terminator = body_of(function)
        arguments = tuple(self.tensors[number] for number in self._define(block.args, None))
        steps = tuple([self._step(number, op) for number, op in enumerate(ops)])
        return Program(
            function.sym_name.data,
            arguments,
            steps,
            self._read(terminator.operands, terminator)[0],
            frozenset(self._constant_arguments(block)),
            scope.explicit_frees,
            position_of(function),
            {number: ssa_name(value) for value, number in self.numbers.items()},
            scope.syntax.generation <= _LAST_WITH_MOVING_TO_LAYOUT,
            position_of(terminator),
            scope.syntax.generation,
            not scope.callers[function],
        )

    def _define(self, values: Sequence[SSAValue], maker: int | None) -> tuple[int, ...]:
        first = len(self.tensors)
        for value in values:
            if (tensor := self.scope.tensor(value.type)) is not None:
                self.numbers[value] = len(self.tensors)
                self.tensors.append(tensor)
            else:
                self.makers[value] = -1 if maker is None else maker
        return tuple(range(first, len(self.tensors)))

    def _read(
        self, values: Sequence[SSAValue], op: Operation
    ) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The numbers of the tensors among the values, and of the ops that make the others."""
        tensors, after = [], []
        for value in values:
            if (number := self.numbers.get(value)) is not None:
                tensors.append(number)
            elif value not in self.makers:
                name = ssa_name(value) or "a value"
                raise TTNNError(f"{name} is used before it is defined", position_of(op))
            elif self.makers[value] >= 0:
                after.append(self.makers[value])
        return tuple(tensors), tuple(after)

    def _step(self, number: int, op: Operation) -> Step:
        inputs = [o.operands[i] for o, i in slots_of(op)] if op.regions else list(op.operands)
        operands, after = self._read(inputs, op)
        results = self._define(op.results, number)
        # The parser shares equal attributes, so the ops of repeated layers are described once.
        key = (
            op_name(op),
            len(op.regions),
            *op.properties,
            *map(id, op.properties.values()),
            len(inputs),
            *[id(value.type) for value in (*inputs, *op.results)],
        )
        if (described := self.described.get(key)) is None:
            described = self.described[key] = self._describe(op, operands, results)
        call, pinned, effectful, writes = described
        understood = not pinned
        if understood and isinstance(op, ConvolutionOp):
            pinned = self.scope.weights.why_pinned(op)
        name = ssa_name(op.results[0]) if op.results else ""
        position, names = position_of(op), location_names(op)
        location, merged = "".join(names[:1]), names[1:]
        origin = Origin(
            number, position, location, name, after, pinned, effectful, understood, writes, merged
        )
        return Step(call, operands, results, origin)

    def _describe(
        self, op: Operation, operands: tuple[int, ...], results: tuple[int, ...]
    ) -> _Description:
        kind, pinned = op_name(op), _why_pinned(op)
        # An op with a tensor that has no plain form keeps its prefix, so that no rule takes it.
        if not (pinned and any(map(self._is_opaque, (*op.operand_types, *op.result_types)))):
            kind = kind.removeprefix("ttnn.")
        sides = (tuple([self.tensors[number] for number in side]) for side in (operands, results))
        ordered = op.SPEC.ordered if isinstance(op, TTNNOp) else isinstance(op, CallOp)
        effectful = bool(pinned or ordered or written_operands(op))
        call = Call(kind, attrs_of(op), *sides)
        return _Description(call, pinned, effectful, self._writes(op, len(operands)))

    def _writes(self, op: Operation, tensors: int) -> tuple[int, ...]:
        """Returns which tensor operands an op updates. Code that we cannot see may update all."""
        if not isinstance(op, TTNNOp | LoadCachedBase):
            return tuple(range(tensors))
        indices = [index for index, value in enumerate(op.operands) if value in self.numbers]
        written = set(written_operands(op))
        return tuple(place for place, index in enumerate(indices) if index in written)

    def _is_opaque(self, type: Attribute) -> bool:
        return isinstance(type, TensorType) and self.scope.tensor(type) is None

    def _constant_arguments(self, block: Block) -> Iterator[int]:
        for argument, attributes in zip(block.args, self.function.arg_attrs or (), strict=False):
            for key, role in attributes.data.items():
                marked = key.endswith(".argument_type") and argument in self.numbers
                if marked and to_plain(role) in ("parameter", "constant"):
                    yield self.numbers[argument]


def _why_pinned(op: Operation) -> str:
    if op.regions:
        return "it has regions"
    if not isinstance(op, TTNNOp | CallOp | LoadCachedBase):
        return f"{op_name(op)} is an unknown op"
    if unknown := unknown_parts(op):
        return f"the meaning of its {', '.join(unknown)} is unknown"
    return ""
