"""What a rewrite reads the graph with, and makes its ops with."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.tensor import Shape, Tensor
from xdsl_ttnn.ops import view
from xdsl_ttnn.ops.builder import OpBuilder
from xdsl_ttnn.ops.operands import SEGMENT_SIZES
from xdsl_ttnn.rewrite.logical import LogicalFunction
from xdsl_ttnn.rewrite.logical.context import is_pure, kind_of
from xdsl_ttnn.rewrite.logical.legalize import fixed_operands, wanted_call
from xdsl_ttnn.simplifier.splats import Splats
from xdsl_ttnn.simplifier.tally import Priced, Tally

_EQUAL_US = 1e-6
NEVER_US = 1e9  # the price of a call that cannot run; infinities would not subtract


class Editor(OpBuilder[SSAValue]):
    """The ops that it makes stay outside the function until their rewrite is committed."""

    def __init__(self, function: LogicalFunction, tally: Tally) -> None:
        self.function, self.context, self.tally = function, function.context, tally
        self.generation, self.chip = self.context.scope.syntax.generation, self.context.scope.chip
        self.pending: dict[Operation, bool] = {}  # each new op, and whether it is constant
        self.models: dict[Operation, Operation] = {}  # the ops that new ones are remade from
        self.dropped: list[Operation] = []
        self.positions: dict[Operation, int] = {}
        self.relayouts: dict[object, tuple[float, tuple[Call, ...]]] = {}  # the cheapest spellings
        self._splats = Splats(self.context)

    # Reading

    def tensor(self, value: SSAValue) -> Tensor:
        """Its shape and data type. In logical form, every tensor counts as tiled and in DRAM."""
        tensor = self.context.tensor(value)
        return Tensor(tensor.shape, tensor.dtype)

    def shape(self, value: SSAValue) -> Shape:
        return self.context.tensor(value).shape

    def dtype(self, value: SSAValue) -> str:
        return self.context.tensor(value).dtype

    def kind(self, op: Operation) -> str:
        return kind_of(op)

    def attrs(self, op: Operation) -> Record:
        return self.context.attrs(op)

    def call(self, op: Operation) -> Call:
        """For a spec to read: `Permute(ir.call(op)).permutation`."""
        return self.context.call(op)

    def logical_call(self, op: Operation) -> Call:
        """As `call`, with every tensor tiled and in DRAM."""
        sides = (tuple(map(self.tensor, side)) for side in (self.operands(op), op.results))
        return Call(kind_of(op), self.attrs(op), *sides)

    def operands(self, op: Operation) -> list[SSAValue]:
        """Its tensors, without the device."""
        return [value for value in op.operands if self.context.scope.tensor(value.type)]

    def producer(self, value: SSAValue, *kinds: str) -> Operation | None:
        """The op that makes a value, if it is of one of these kinds and may be looked into."""
        op = value.owner
        if not isinstance(op, Operation) or (kinds and kind_of(op) not in kinds):
            return None
        return None if op in self.context.frozen else op

    def users(self, value: SSAValue) -> list[Operation]:
        """The ops that read a value, each once and in their order. The return is one of them."""
        found = {use.operation for use in value.uses if use.operation not in self.pending}
        return sorted(found, key=self.position)

    def only_user(self, value: SSAValue, *kinds: str) -> Operation | None:
        """The one op that reads a value, if it is of one of these kinds and may be rewritten."""
        only = None
        for use in value.uses:
            if (op := use.operation) is not only and op not in self.pending:
                if only is not None:
                    return None
                only = op
        if only is None or not self.can_rewrite(only):
            return None
        return only if not kinds or kind_of(only) in kinds else None

    def sole_producer(self, value: SSAValue, *kinds: str) -> Operation | None:
        """As `producer`, if just one op reads the value: the producer goes when that op does."""
        op = self.producer(value, *kinds)
        return op if op and self.only_user(value) else None

    def can_rewrite(self, op: Operation) -> bool:
        return op.parent is self.function.block and op not in self.context.frozen

    def number_ops(self) -> None:
        self.positions = {op: index for index, op in enumerate(self.function.block.ops)}

    def position(self, op: Operation) -> int:
        """Grows along the function. The ops of one rewrite may share theirs."""
        return self.positions.get(op, -1)

    def is_constant(self, value: SSAValue) -> bool:
        """Whether it is computed once, in a const-eval function, or is a parameter."""
        owner = value.owner
        if isinstance(owner, Operation) and owner in self.pending:
            return self.pending[owner]
        return value in self.function.constants

    def splat(self, value: SSAValue) -> float | None:
        """The number that fills the whole tensor, if one is known to."""
        return self._splats.of(value)

    # Making ops. `op`, `reshape`, `permute`, `slice`, `concat`, `cast` and `full` are inherited.

    def emit(
        self, call: Call, operands: Sequence[SSAValue], name: str = ""
    ) -> tuple[SSAValue, ...]:
        op = self.context.create(call, operands, self.function.block)
        constant = self.function.hoists and is_pure(op) and all(map(self.is_constant, operands))
        self.pending[op] = constant
        return tuple(op.results)

    def remake(self, op: Operation, *operands: SSAValue, **changes: Any) -> SSAValue:
        """An op like this one, with its name and data type, on other operands.

        Keywords change its attributes, and None removes one.
        """
        old, tensors = self.call(op), tuple(map(self.tensor, operands))
        dtype = changes.pop("dtype", old.results[0].dtype)
        plain = {key: tuple(v) if isinstance(v, list) else v for key, v in changes.items()}
        assert len(operands) == len(old.operands) or SEGMENT_SIZES not in old.attrs
        call = Call(old.kind, old.attrs.with_fields(**plain), tensors, ())
        (shape,) = view(call).shapes()
        return self.emit_like(op, call._replace(results=(Tensor(shape, dtype),)), operands)

    def emit_like(self, op: Operation, call: Call, operands: Sequence[SSAValue]) -> SSAValue:
        """A call that takes over an op's name."""
        (value,) = self.emit(call, operands)
        self.models[next(reversed(self.pending))] = op
        return value

    def drop(self, op: Operation) -> None:
        """Removes an op with no results, such as a cache update, when the rewrite is committed."""
        self.dropped.append(op)

    def discard(self) -> None:
        """Forgets the ops that were made since the last commit."""
        if self.pending or self.dropped:
            for op in reversed(self.pending):
                op.erase()
            self.pending, self.models, self.dropped = {}, {}, []

    # Asking the cost model

    def priced(self, op: Operation) -> Priced:
        fixed = fixed_operands(op, self.function)
        if op in self.pending:  # its new constants will stay in DRAM, as the others do
            pairs = zip(fixed, self.operands(op), strict=True)
            fixed = tuple(stays or self.is_constant(value) for stays, value in pairs)
        return wanted_call(op, self.function), fixed

    def is_legal(self, op: Operation) -> bool:
        """Whether the op model accepts some call of the op, and knows of no hazard in it."""
        return self.context.chooser.choose(*self.priced(op)) is not None

    def cost(self, op: Operation) -> float:
        """Estimated microseconds on each inference, with the op in its fastest placement."""
        if self.pending.get(op) or op.parent is self.function.constants.block:
            return 0.0
        return self.context.chooser.best_us(*self.priced(op))

    def price(self, call: Call, fixed: tuple[bool, ...] | None = None) -> float:
        """As `cost`, for a call that is no op yet. `fixed` marks its constant operands."""
        chooser, fixed = self.context.chooser, fixed or (False,) * len(call.operands)
        return chooser.best_us(call, fixed) if chooser.choose(call, fixed) else NEVER_US

    def saving(self, replacements: Mapping[SSAValue, SSAValue]) -> float:
        """The estimated microseconds that replacing these values saves. It may be negative."""
        made = self.needed(replacements)
        if not all(self.pending[op] or self.is_legal(op) for op in made):
            return -float("inf")
        return sum(map(self.cost, self.dying(replacements, made))) - sum(map(self.cost, made))

    def if_cheaper(self, op: Operation, new: SSAValue, or_equal: bool = False) -> SSAValue | None:
        """The new value, if it is estimated to be cheaper than the op and what dies with it."""
        least = -_EQUAL_US if or_equal else _EQUAL_US
        return new if self.saving({op.results[0]: new}) > least else None

    def cheapest(self, op: Operation, *forms: SSAValue) -> SSAValue | None:
        """The cheapest of several new values for the op's result, or None if the op is."""
        best = max(forms, key=lambda form: self.saving({op.results[0]: form}), default=None)
        return None if best is None else self.if_cheaper(op, best)

    def needed(self, replacements: Mapping[SSAValue, SSAValue]) -> list[Operation]:
        """The new ops that the new values come from, and those with effects, in their order."""
        wanted = {value.owner for value in replacements.values()}
        for op in reversed(self.pending):
            if op in wanted or not is_pure(op):
                wanted.update((op, *(value.owner for value in op.operands)))
        return [op for op in self.pending if op in wanted]

    def dying(
        self, replacements: Mapping[SSAValue, SSAValue], made: Sequence[Operation]
    ) -> list[Operation]:
        """The ops of the function that nothing reads after the replacement, users first."""
        kept = {*replacements.values(), *(value for op in made for value in op.operands)}
        dead = dict.fromkeys(self.dropped)

        def is_dead(value: SSAValue) -> bool:
            users = (use.operation for use in value.uses)
            return value not in kept and (
                value in replacements or all(op in dead or op in self.pending for op in users)
            )

        values = [*replacements, *(value for op in self.dropped for value in op.operands)]
        for value in values:
            op = value.owner
            if not isinstance(op, Operation) or op in dead or not self.can_rewrite(op):
                continue
            if is_pure(op) and self.context.tensors(op.results) and all(map(is_dead, op.results)):
                dead[op] = None
                values += op.operands
        return list(dead)
