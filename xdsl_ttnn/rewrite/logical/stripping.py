"""Takes out of a block what only says where tensors live, and how ops are spread over cores."""

from __future__ import annotations

from collections.abc import Iterable
from typing import cast

from xdsl.dialects.func import ReturnOp
from xdsl.ir import Block, Operation

from xdsl_ttnn.dialects.plain import unknown_parts
from xdsl_ttnn.dialects.provenance import inherit
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY, Record
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.opmodel.convolution.config import configured
from xdsl_ttnn.opmodel.convolution.proposals import NEUTRAL
from xdsl_ttnn.opmodel.rule import Space
from xdsl_ttnn.opmodel.rules import RULES
from xdsl_ttnn.ops import SPECS
from xdsl_ttnn.rewrite.logical.context import Context, is_made_by, kind_of
from xdsl_ttnn.rewrite.logical.function import LogicalFunction
from xdsl_ttnn.rewrite.logical.moves import on_host
from xdsl_ttnn.rewrite.logical.weights import (
    CONVOLUTIONS,
    PREPARATIONS,
    WEIGHT,
    is_prepared,
    is_usual_preparation,
)

_MOVES = unruled.MOVES | unruled.HOST_TRANSFERS | {"to_dtype"}
_MATMUL_CONFIG = "matmul_program_config"
# Attributes that hold only for one sharding of the op's operands.
_PLACING = {
    "layer_norm": "program_config",
    "rms_norm": "program_config",
    "max_pool2d": "applied_shard_scheme",
    "avg_pool2d": "applied_shard_scheme",
}


def remember(ops: Iterable[Operation], context: Context) -> None:
    """Notes how each op is called, and freezes those that are not wholly understood."""
    for op in ops:
        context.originals[op] = context.call(op)
        kind = kind_of(op)
        foreign = kind not in SPECS or "trace" in kind or _is_unknown(op, context)
        if foreign:
            context.signatures[op] = tuple(op.operand_types)
        annotated = any(key.startswith("ttmesh.") for key in op.attributes)
        if (foreign and not isinstance(op, ReturnOp)) or annotated:
            context.frozen.add(op)


def _is_unknown(op: Operation, context: Context) -> bool:
    parts = (*op.properties.values(), *op.operand_types, *op.result_types)
    key = (type(op), *op.properties, *map(id, parts))
    if key not in context.unknown:
        context.unknown[key] = bool(unknown_parts(op)), parts  # holding them keeps their ids
    return context.unknown[key][0]


def strip(block: Block, function: LogicalFunction) -> None:
    context = function.context
    for op in list(block.ops):
        if op in context.frozen:
            continue
        if kind_of(op) in _MOVES:
            _dissolve(op, function)
        elif kind_of(op) in CONVOLUTIONS and not _unprepare(op, context):
            context.frozen.add(op)
        elif block is function.block:
            _unplan(op, context)


def _dissolve(op: Operation, function: LogicalFunction) -> None:
    """Drops a move. One that changes the data type of a tensor on the device becomes a cast."""
    context, block, value = function.context, cast(Block, op.parent), op.operands[0]
    source, result = context.tensor(value), context.tensor(op.results[0])
    if source.dtype != result.dtype:
        tensors = (Tensor(source.shape, source.dtype),), (Tensor(source.shape, result.dtype),)
        call = Call("typecast", EMPTY, *tensors)
        movable = block is function.block and not on_host(source)
        if not movable or context.chooser.choose(call, (False,)) is None:
            return
        block.insert_op_before(typecast := context.create(call, [value], block), op)
        inherit(typecast, op)
        value = typecast.results[0]
    op.results[0].replace_all_uses_with(value)
    block.erase_op(op)


def _unprepare(op: Operation, context: Context) -> bool:
    """Gives a convolution its raw weight and bias. False if one was prepared out of sight."""
    call, raw = context.originals[op], {}
    for index in range(WEIGHT, len(call.operands)):
        maker = cast(Operation, op.operands[index].owner)
        if is_made_by(op.operands[index], *PREPARATIONS):
            if maker in context.frozen or not is_usual_preparation(context.attrs(maker)):
                return False
            raw[index] = maker.operands[0]
        elif is_prepared(call, index):
            return False
    for index, value in raw.items():
        maker, op.operands[index] = cast(Operation, op.operands[index].owner), value
        context.prepares_weights = True
        if maker.results[0].first_use is None:
            cast(Block, maker.parent).erase_op(maker)
    return True


def _unplan(op: Operation, context: Context) -> None:
    """Drops the configs that a plan chose, and takes an op off the host if its operands are."""
    call = context.originals.get(op)
    if call is None or call.kind not in RULES:
        return
    if not unruled.has_rules(call):
        tensors = context.tensors(op.operands)
        if not any(map(on_host, tensors)):
            del context.originals[op]
            if context.chooser.choose(context.wanted_call(op), (False,) * len(tensors)) is None:
                context.originals[op] = call
    elif kind_of(op) in CONVOLUTIONS:
        config = call.attrs.get("conv2d_config", EMPTY)
        context.set_attrs(op, configured(call, dict.fromkeys(NEUTRAL.keys() & config)).attrs)
    elif call.kind in _PLACING:
        context.set_attrs(op, call.attrs.with_fields(**{_PLACING[call.kind]: None}))
    elif _MATMUL_CONFIG in call.attrs:
        if (attrs := _automatic(context.wanted_call(op), context)) is None:
            context.frozen.add(op)
        else:
            context.set_attrs(op, attrs)


def _automatic(call: Call, context: Context) -> Record | None:
    """A matmul's attributes with no program config, but with the same activation and fidelity."""
    space = Space(context.scope.chip, lambda tensor: (), (True,) * len(call.operands))
    first = next(iter(RULES[call.kind].propose(call, space)), None)
    return None if first is None or _MATMUL_CONFIG in first.attrs else first.attrs
