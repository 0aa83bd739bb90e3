"""What we don't know about an op, and what it does besides computing its results."""

from __future__ import annotations

from xdsl.dialects.builtin import TensorType, UnregisteredAttr, UnregisteredOp
from xdsl.ir import Attribute, Operation

from xdsl_ttnn.dialects.attribute import unknown_fields
from xdsl_ttnn.dialects.memo import by_identity
from xdsl_ttnn.dialects.placements import tensor_of
from xdsl_ttnn.dialects.ttnn import TTNNOp
from xdsl_ttnn.dialects.ttnn.attributes import TraceIdAttr


def op_name(op: Operation) -> str:
    """Its name in the text, also if it is not registered."""
    return op.op_name.data if isinstance(op, UnregisteredOp) else op.name


def is_known(op: Operation) -> bool:
    return not isinstance(op, UnregisteredOp)


def unknown_parts(op: Operation) -> tuple[str, ...]:
    """The properties, fields and layouts of an op whose meaning we don't know.

    Discardable attributes don't count: by MLIR's rules they don't change what the op does.
    """
    found: list[str] = []
    if isinstance(op, TTNNOp):
        declared = op.get_irdl_definition().properties
        for key, value in op.properties.items():
            if key not in declared or isinstance(value, UnregisteredAttr):
                found.append(key)
            elif fields := unknown_fields(value):
                found += [f"{key}.{field}" for field in fields]
    for each in (*op.operands, *op.results):
        found += _unknown_in_type(each.type)
    return tuple(dict.fromkeys(found))


@by_identity
def _unknown_in_type(type: Attribute) -> tuple[str, ...]:
    if not isinstance(type, TensorType) or isinstance(type.encoding, TraceIdAttr):
        return ()
    if tensor_of(type) is None:
        return ("layout",)
    return tuple(f"layout.{field}" for field in unknown_fields(type.encoding))


def written_operands(op: Operation) -> tuple[int, ...]:
    """The indices of the operands that a known op updates in place."""
    return op.outline().written if isinstance(op, TTNNOp) and op.SPEC.writes else ()
