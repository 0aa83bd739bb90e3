"""The one writer of IR: makes ops from calls, and updates them, in one generation of the syntax."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import NameLoc, NoneAttr, StringAttr, TensorType
from xdsl.dialects.func import CallOp
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_ttnn.dialects import ttcore
from xdsl_ttnn.dialects.generation import Syntax
from xdsl_ttnn.dialects.plain import (
    from_plain,
    get_device_op,
    memory_config,
    tensor_of,
    tensor_type,
)
from xdsl_ttnn.dialects.ttcore import tt
from xdsl_ttnn.dialects.ttmesh import TTMesh
from xdsl_ttnn.dialects.ttnn import OPS, GetDeviceOp
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.tensor import Shape, Tensor
from xdsl_ttnn.ops import Spec, view
from xdsl_ttnn.ops.attributes import NEWEST
from xdsl_ttnn.ops.creation import Creation
from xdsl_ttnn.ops.layout import ToLayout
from xdsl_ttnn.ops.operands import SEGMENT_SIZES, segment_sizes

_OTHER_OPS: list[type[Operation]] = [
    *TTMesh.operations,
    CallOp,
    ttcore.LoadCachedOp,
    tt.LoadCachedOp,
]
_CLASSES = {cls.name: cls for cls in (*_OTHER_OPS, *OPS.values())}


class OpWriter:
    def __init__(self, chip: Chip, syntax: Syntax, mesh_shape: Shape = (1, 1)) -> None:
        self.chip, self.syntax, self.mesh_shape = chip, syntax, mesh_shape
        # Equal attributes are one object, which the printer then spells once.
        self._attributes: dict[tuple[object, ...], Attribute] = {}

    def type(self, tensor: Tensor, like: Attribute | None = None) -> Attribute:
        """A moved tensor keeps the element type that it has in `like`, such as `i1`."""
        new = tensor_type(tensor, self.chip, self.syntax)
        if not isinstance(like, TensorType) or like.element_type == new.element_type:
            return new
        old = tensor_of(like)
        if old is None or old.dtype != tensor.dtype:
            return new
        return TensorType(like.element_type, tensor.shape, new.encoding)

    def attribute(self, op_name: str, key: str, value: Any) -> Attribute:
        # 0.0 and -0.0 are equal, but they are different attributes.
        entry = op_name, key, type(value), repr(value) if isinstance(value, float) else value
        if entry not in self._attributes:
            self._attributes[entry] = from_plain(op_name, key, value, self.syntax)
        return self._attributes[entry]

    def write(
        self,
        call: Call,
        tensors: Sequence[SSAValue],
        block: Block,
        result_types: Sequence[Attribute] | None = None,
        name: str = "",
    ) -> Operation:
        """An op for this block, not yet in it. It gets the block's device if it needs one."""
        op, operands = view(call), list(tensors)
        for index, operand in enumerate(op.OPERANDS.values()):
            on_device = isinstance(op, Creation) and op.result.placement.memory != "system_memory"
            if operand.holds == "device" and (operand.arity == "one" or on_device):
                operands.insert(len(operands) if index else 0, self.device(block))
        if result_types is None:
            result_types = [self.type(tensor) for tensor in call.results]
        written = self.create(call, operands, result_types)
        if name:
            written.location = NameLoc(StringAttr(name), NoneAttr())
        return written

    def device(self, block: Block) -> SSAValue:
        """The result of the block's `get_device`, which is moved to its start or added there."""
        op = next((op for op in block.ops if isinstance(op, GetDeviceOp)), None)
        op = op or get_device_op(self.mesh_shape)
        if op is not block.first_op:
            if op.parent:
                block.detach_op(op)
            Rewriter.insert_op(op, InsertPoint.at_start(block))
        return op.results[0]

    def create(
        self, call: Call, operands: Sequence[SSAValue], result_types: Sequence[Attribute]
    ) -> Operation:
        """An op with just these operands. It gets the attributes that tt-mlir wants written."""
        name = call.kind if "." in call.kind else f"ttnn.{call.kind}"
        cls = _CLASSES.get(name.replace("ttcore.", f"{self.syntax.namespace}."))
        if cls is None:
            raise TTNNError(f"cannot build {name}: the ttnn dialect has no such op")
        attrs = self._implied(view(call), len(operands)) | dict(call.attrs)
        properties = {key: self.attribute(name, key, attrs[key]) for key in sorted(attrs)}
        op = cls.create(operands=operands, result_types=result_types, properties=properties)
        self.repeat_type(op, call)
        return op

    def free(self, value: SSAValue) -> Operation:
        """A deallocation that leaves the buffer to any view of it."""
        return self.create(Call("deallocate", Record(force=False), (), ()), [value], [])

    def _implied(self, op: Spec, count: int) -> dict[str, Any]:
        implied = {
            key: attribute.default
            for key, attribute in op.ATTRIBUTES.items()
            if self.syntax.generation in attribute.required and attribute.default is not None
        }
        if op.segmented:
            implied[SEGMENT_SIZES] = segment_sizes(list(op.OPERANDS.values()), None, count)
        return implied

    def change_attrs(self, op: Operation, old: Record, new: Record) -> None:
        """Attributes whose plain values stay keep their spelling too."""
        for key in old:
            if key not in new:
                del op.properties[key]
        for key, value in new.items():
            if value is not old.get(key) and value != old.get(key):
                op.properties[key] = self.attribute(op.name, key, value)
        op.properties = dict(sorted(op.properties.items()))

    def renew_integers(self, op: Operation, call: Call) -> None:
        """Gives signs to the integers that the newest tt-mlir refuses without."""
        if self.syntax.attribute_generation == NEWEST:
            for key, attribute in view(call).ATTRIBUTES.items():
                if attribute.older and attribute.type.form == "integer" and key in call.attrs:
                    op.properties[key] = self.attribute(op.name, key, call.attrs[key])

    def repeat_type(self, op: Operation, call: Call) -> None:
        """Updates the attributes that repeat the result's type, and adds those that are due."""
        if not call.results:
            return
        result, keys = call.results[0], {*op.properties, *self._due(view(call))}
        if "memory_config" in keys:
            op.properties["memory_config"] = memory_config(result, self.syntax, self.chip)
        if "dtype" in keys:
            op.properties["dtype"] = self.attribute(op.name, "dtype", result.dtype)
        if "layout" in keys:
            op.properties["layout"] = self.attribute(op.name, "layout", pages_of(result))
        op.properties = dict(sorted(op.properties.items()))

    def _due(self, op: Spec) -> list[str]:
        due = list(op.repeats_type)
        if isinstance(op, ToLayout):
            source, result = op.input, op.result
            if source.placement._replace(tiled=result.tiled) != result.placement:
                due.append("memory_config")
            if source.dtype != result.dtype:
                due.append("dtype")
        return [key for key in due if getattr(self.syntax, f"{key}_on_ops")]


def pages_of(tensor: Tensor) -> str:
    return "tile" if tensor.tiled else "row_major"
