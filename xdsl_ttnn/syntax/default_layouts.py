"""Gives a layout to the tensors of a hand-written module that has none: tiles in DRAM."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache

from xdsl.dialects.builtin import FunctionType, NoneAttr, TensorType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation
from xdsl.rewriter import Rewriter

from xdsl_ttnn.dialects.generation import Syntax, syntax_of
from xdsl_ttnn.dialects.knowledge import op_name
from xdsl_ttnn.dialects.placements import tensor_type
from xdsl_ttnn.dialects.ttcore import CPUModuleBase
from xdsl_ttnn.dialects.ttnn.layout import SCALAR_DTYPES
from xdsl_ttnn.hardware.chip import WORMHOLE
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.syntax.custom_form import TEMPLATE

# The device holds wider elements in 32 bits.
_DTYPES = {**SCALAR_DTYPES, "f64": "f32", "i64": "si32", "si64": "si32", "ui64": "u32"}


def add_default_layouts(module: Operation, generation: int | None) -> None:
    """Acts only where a ttnn op uses a tensor with no layout, and then on all device code.

    An op in an unknown custom form spells its types in text that we keep, so it rules this out.
    """
    ops = list(_device_ops(module))
    used = (v.type for op in ops if _is_ttnn(op) for v in (*op.operands, *op.results))
    if not any(map(_is_bare, used)) or any(TEMPLATE in op.attributes for op in ops):
        return
    syntax = syntax_of(module, generation)
    placed = cache(lambda type: _in_dram(type, syntax))
    for op in ops:
        _retype(op, placed)


def _device_ops(op: Operation) -> Iterator[Operation]:
    yield op
    for region in () if isinstance(op, CPUModuleBase) else op.regions:
        for block in region.blocks:
            for inner in block.ops:
                yield from _device_ops(inner)


def _is_ttnn(op: Operation) -> bool:
    return op_name(op).startswith("ttnn.")


def _is_bare(type: Attribute) -> bool:
    return isinstance(type, TensorType) and isinstance(type.encoding, NoneAttr)


def _in_dram(type: Attribute, syntax: Syntax) -> Attribute:
    """Leaves a type that the device cannot hold as it is, for the verifier to report."""
    if not isinstance(type, TensorType) or not _is_bare(type):
        return type
    shape, dtype = type.get_shape(), _DTYPES.get(str(type.element_type))
    if dtype is None or min(shape, default=0) < 0:
        return type
    encoding = tensor_type(Tensor(shape, dtype), WORMHOLE, syntax).encoding
    return TensorType(type.element_type, shape, encoding)


def _retype(op: Operation, placed: Callable[[Attribute], Attribute]) -> None:
    arguments = (a for region in op.regions for block in region.blocks for a in block.args)
    for value in (*op.results, *arguments):
        if _is_bare(value.type):
            Rewriter.replace_value_with_new_type(value, placed(value.type))
    signature = op.properties.get("function_type")
    if isinstance(op, FuncOp) and isinstance(signature, FunctionType):
        inputs, outputs = ([*map(placed, side)] for side in (signature.inputs, signature.outputs))
        op.function_type = FunctionType.from_lists(inputs, outputs)
