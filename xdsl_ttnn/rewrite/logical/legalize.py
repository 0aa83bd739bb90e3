"""Gives each op of a logical function a call that the library takes, and operands to match."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from xdsl.ir import Attribute, Block, Operation, OpResult, SSAValue
from xdsl.rewriter import Rewriter

from xdsl_ttnn.dialects.provenance import note_position
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY
from xdsl_ttnn.hardware.placement import HOST, dram
from xdsl_ttnn.hardware.tensor import BLOCK_FLOAT_TILE_BYTES, Tensor
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.opmodel.pool.padding import POOLS, hidden_columns
from xdsl_ttnn.ops import view
from xdsl_ttnn.ops.movement import Rearrangement
from xdsl_ttnn.rewrite.lift import slots_of
from xdsl_ttnn.rewrite.logical.choice import dense_bytes, paged, repaged, with_usual_pages
from xdsl_ttnn.rewrite.logical.context import DEVICE, is_unused, kind_of
from xdsl_ttnn.rewrite.logical.function import LogicalFunction
from xdsl_ttnn.rewrite.logical.moves import last_step, on_host
from xdsl_ttnn.rewrite.logical.weights import CONVOLUTIONS, is_prepared, preparation, prepared

# The only data types in which the library takes these ops' operands, and gives their results.
_DTYPES = {
    "embedding": ("u32", "bf16"),
    "max_pool2d": ("bf16",),
    "avg_pool2d": ("bf16",),
    "upsample": ("bf16",),
}
_MOST_PADDING, _SMALL_BYTES = 8, 1 << 22
EITHER_PAGES = ("conv2d", "conv_transpose2d", *POOLS)


def legalize(functions: Sequence[LogicalFunction]) -> None:
    converted: dict[tuple[SSAValue, Tensor], SSAValue] = {}
    done: set[Block] = set()
    for function in functions:
        legalizer = _Legalizer(function, converted)
        for block in function.constants.block, function.block:
            for op in () if block in done else list(block.ops):
                legalizer.visit(op)
            done.add(block)
        for op in list(function.block.ops):
            if kind_of(op) == DEVICE and is_unused(op):
                function.block.erase_op(op)


def fixed_operands(op: Operation, function: LogicalFunction) -> tuple[bool, ...]:
    """Which tensors the op reads where they are: constants, weights and updated buffers."""
    values = [value for value in op.operands if function.context.scope.tensor(value.type)]
    fixed = [value in function.constants or value in function.mutable for value in values]
    return (fixed[0], *[True] * len(fixed[1:])) if kind_of(op) in CONVOLUTIONS else tuple(fixed)


def wanted_call(op: Operation, function: LogicalFunction) -> Call:
    """The call that legalization starts from: in DRAM, with the op's usual page layouts."""
    context = function.context
    call = context.wanted_call(op)
    if op in context.pages:
        call = repaged(call, context.pages[op])
    elif op not in context.originals and op.parent is function.constants.block and _is_sparse(call):
        call = repaged(call, False)
    elif op not in context.originals:
        call = with_usual_pages(call)
    if function.mutable and (written := view(call).written):  # a copy would take the update
        held = enumerate(zip(call.operands, context.tensors(op.operands), strict=True))
        call = call._replace(operands=tuple(pair[index in written] for index, pair in held))
    if kind_of(op) in CONVOLUTIONS:
        raw = call._replace(operands=context.tensors(op.operands))
        weights = [_weight(op, raw, index, function) for index in range(1, len(call.operands))]
        call = call._replace(operands=(call.operands[0], *weights))
    return call


def _is_sparse(call: Call) -> bool:
    """Whether it only moves data that tiles would blow up, as they do a kernel's few taps."""
    tensors = (*call.operands, *call.results)
    blown_up = any(t.bytes > max(_MOST_PADDING * dense_bytes(t), _SMALL_BYTES) for t in tensors)
    return blown_up and isinstance(view(call), Rearrangement)


def _weight(op: Operation, raw: Call, index: int, function: LogicalFunction) -> Tensor:
    """The form in which a convolution takes its weight or bias."""
    context, tensor = function.context, raw.operands[index]
    original, ready = context.originals.get(op), prepared(raw, index)
    if original and is_prepared(original, index):
        return original.operands[index]
    if op.operands[index] not in function.constants:
        return (
            original.operands[index]
            if original
            else tensor.at(HOST if on_host(tensor) else dram(False))
        )
    # A module that leaves the narrowing of its weights to the library keeps them as they are.
    narrowed = ready.dtype != raw.operands[1].dtype and not context.prepares_weights
    return tensor.at(HOST) if narrowed or context.scope.syntax.generation == 1 else ready


class _Legalizer:
    def __init__(
        self, function: LogicalFunction, converted: dict[tuple[SSAValue, Tensor], SSAValue]
    ) -> None:
        self.function, self.context = function, function.context
        self.constant_copies = converted  # which a function shares with its traces
        self.copies: dict[tuple[SSAValue, Tensor], SSAValue] = {}
        self.padded: set[SSAValue] = set()  # pools' rows, which only tilizing may read

    def visit(self, op: Operation) -> None:
        context = self.context
        if kind_of(op) == DEVICE:
            return
        if op in context.signatures:
            self._meet_signature(op)
            return
        results = context.tensors(op.results)
        call = context.originals[op] if op in context.frozen else self._choose(op)
        prepares = call.kind in CONVOLUTIONS and op not in context.frozen
        places = [i for i, value in enumerate(op.operands) if context.scope.tensor(value.type)]
        for index, (place, tensor) in enumerate(zip(places, call.operands, strict=True)):
            value = op.operands[place]
            if index and prepares and is_prepared(call, index):
                new = self._prepare(value, call, index, op)
            elif value in self.padded and not tensor.tiled:
                new = self._convert(self._convert(value, tensor.at(dram(True)), op), tensor, op)
            else:
                new = self._convert(value, tensor, op)
            if new is not value:
                op.operands[place] = new
        context.set_attrs(op, call.attrs)
        if results != call.results:
            self._retype(op, call, results)
        if call.kind in POOLS and hidden_columns(call, context.chooser.pricer.model.ask(call)):
            self.padded.add(op.results[0])

    def _choose(self, op: Operation) -> Call:
        context, chooser = self.context, self.context.chooser
        call, original = wanted_call(op, self.function), context.originals.get(op)
        if not unruled.has_rules(call):
            return original if original and call.kind not in unruled.COLLECTIVES else call
        if original and op.parent is not self.function.block and not _uses_l1(original):
            return call if kind_of(op) in CONVOLUTIONS else original
        if call.kind in EITHER_PAGES:
            first = paged(call.operands[0], context.tensor(op.operands[0]).tiled)
            call = call._replace(operands=(first, *call.operands[1:]))
        elif original == call and chooser.pricer.model.ask(call).verdict == "unknown":
            return call
        fixed = fixed_operands(op, self.function)
        found = chooser.choose(call, fixed) or chooser.last_resort(call, fixed)
        found = found or chooser.last_resort(_with_dtypes(call), fixed)
        written = view(call).written
        if found and all(found.call.operands[i] == call.operands[i] for i in written):
            return found.call
        return original if original and kind_of(op) not in CONVOLUTIONS else call

    def _retype(self, op: Operation, call: Call, before: Sequence[Tensor]) -> None:
        context = self.context
        values = [value for value in op.results if context.scope.tensor(value.type)]
        for value, old, new in zip(values, before, call.results, strict=True):
            if old != new:
                retyped = self._with_type(value, context.writer.type(new, value.type))
                if old.dtype != new.dtype:
                    users = list(retyped.uses)
                    wanted, after = Tensor(old.shape, old.dtype), cast(Operation, op.next_op)
                    widened = self._convert(retyped, wanted, after)
                    for use in users:
                        use.operation.operands[use.index] = widened
        context.writer.repeat_type(op, call)

    def _with_type(self, value: SSAValue, type: Attribute) -> SSAValue:
        new = Rewriter.replace_value_with_new_type(value, type)
        for known in self.function.freed, self.function.mutable:
            if value in known:
                known.add(new)
        return new

    def _meet_signature(self, op: Operation) -> None:
        """Gives a call, a return or an unknown op the very types that it had."""
        context = self.context
        slots = slots_of(op)
        operands = [owner.operands[index] for owner, index in slots]
        for number, type in enumerate(context.signatures[op]):
            if (tensor := context.scope.tensor(type)) is not None:
                operands[number] = self._respell(
                    self._convert(operands[number], tensor, op), type, op
                )
        if operands[: len(op.operands)] != list(op.operands):
            op.operands = operands[: len(op.operands)]

    def _respell(self, value: SSAValue, type: Attribute, user: Operation) -> SSAValue:
        """One tensor has several spellings, such as `i1` for a mask of `bf16`."""
        if value.type is type or value.type == type:
            return value
        context, tensor = self.context, self.context.tensor(value)
        users = [value.owner, *(use.operation for use in value.uses if use.operation is not user)]
        free = context.signatures.keys().isdisjoint(users) and list(user.operands).count(value) < 2
        if isinstance(value, OpResult) and free:
            new = self._with_type(value, type)
            for copies in self.copies, self.constant_copies:
                copies.update({key: new for key, old in copies.items() if old is value})
            return new
        copy = self._emit(Call("to_layout", EMPTY, (tensor,), (tensor,)), value, user)
        return self._with_type(copy, type)

    def _prepare(self, value: SSAValue, convolution: Call, index: int, user: Operation) -> SSAValue:
        raw = self.context.tensor(value)
        if raw.dtype in BLOCK_FLOAT_TILE_BYTES:
            raw = raw._replace(dtype="bf16")
        call = preparation(convolution, index, raw, self.context.scope)
        return self._emit(call, self._convert(value, call.operands[0], user), user)

    def _convert(self, value: SSAValue, target: Tensor, user: Operation) -> SSAValue:
        source = self.context.tensor(value)
        if source == target:
            return value
        hoisted = value in self.function.constants and not target.placement.in_l1
        copies = self.constant_copies if hoisted else self.copies
        known = copies.get((value, target))
        if known is None:
            call = last_step(source, target, self.context.chooser.pricer)
            known = self._emit(call, self._convert(value, call.operands[0], user), user)
            # A copy of an updated buffer goes stale, and one in L1 would crowd it.
            if value not in self.function.mutable and not target.placement.in_l1:
                copies[value, target] = known
        return known

    def _emit(self, call: Call, operand: SSAValue, user: Operation) -> SSAValue:
        """Puts a call before its user, or among the constants if it reads one."""
        function, constants = self.function, self.function.constants
        hoisted = operand in constants and not call.results[0].placement.in_l1
        block = constants.block if hoisted or user.parent is constants.block else function.block
        op = self.context.create(call, [operand], block)
        note_position(op, user)
        if user.parent is block:
            block.insert_op_before(op, user)
        else:
            block.add_op(op)
        return op.results[0]


def _uses_l1(call: Call) -> bool:
    return any(tensor.placement.in_l1 for tensor in (*call.operands, *call.results))


def _with_dtypes(call: Call) -> Call:
    if (dtypes := _DTYPES.get(call.kind)) is None:
        return call
    operands = (t._replace(dtype=dtype) for t, dtype in zip(call.operands, dtypes, strict=True))
    result = call.results[0]._replace(dtype=dtypes[-1])
    return call._replace(operands=tuple(operands), results=(result,))
