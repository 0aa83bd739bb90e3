"""Makes ops from calls, and brings ops up to date with them, in one generation of the syntax."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_ttnn.dialects.generation import Syntax
from xdsl_ttnn.dialects.plain import from_plain, memory_config, tensor_of, tensor_type
from xdsl_ttnn.dialects.ttnn import OPS, ToDeviceOp, ToLayoutOp, ToMemoryConfigOp, TypecastOp
from xdsl_ttnn.dialects.ttnn.creation import CreationOp
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.tensor import Tensor


class OpWriter:
    def __init__(self, chip: Chip, syntax: Syntax) -> None:
        self.chip, self.syntax = chip, syntax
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
        entry = op_name, key, type(value), value
        if entry not in self._attributes:
            self._attributes[entry] = from_plain(op_name, key, value, self.syntax)
        return self._attributes[entry]

    def create(
        self, call: Call, operands: Sequence[SSAValue], result_types: Sequence[Attribute]
    ) -> Operation:
        name = call.kind if "." in call.kind else f"ttnn.{call.kind}"
        if name not in OPS:
            raise TTNNError(f"cannot build {name}: the ttnn dialect has no such op")
        properties = {key: self.attribute(name, key, value) for key, value in call.attrs.items()}
        op = OPS[name].create(operands=operands, result_types=result_types, properties=properties)
        self.repeat_type(op, call)
        return op

    def change_attrs(self, op: Operation, old: Record, new: Record) -> None:
        """Attributes whose plain values stay keep their spelling too."""
        for key in old:
            if key not in new:
                del op.properties[key]
        for key, value in new.items():
            if value is not old.get(key) and value != old.get(key):
                op.properties[key] = self.attribute(op.name, key, value)
        op.properties = dict(sorted(op.properties.items()))

    def repeat_type(self, op: Operation, call: Call) -> None:
        """Updates the attributes that repeat the result's type, and adds those that are due."""
        if not call.results:
            return
        result, keys = call.results[0], {*op.properties, *self._due(op, call)}
        if "memory_config" in keys:
            op.properties["memory_config"] = memory_config(result, self.syntax, self.chip)
        if "dtype" in keys:
            op.properties["dtype"] = self.attribute(op.name, "dtype", result.dtype)
        if "layout" in keys:
            op.properties["layout"] = self.attribute(op.name, "layout", pages_of(result))
        op.properties = dict(sorted(op.properties.items()))

    def _due(self, op: Operation, call: Call) -> list[str]:
        places = isinstance(op, ToMemoryConfigOp | ToDeviceOp)
        casts = isinstance(op, TypecastOp | CreationOp)
        if isinstance(op, ToLayoutOp):
            source, result = call.operands[0], call.results[0]
            places = source.placement._replace(tiled=result.tiled) != result.placement
            casts = source.dtype != result.dtype
        due = {
            "memory_config": places and self.syntax.memory_config_on_ops,
            "dtype": casts and self.syntax.dtype_on_ops,
            "layout": isinstance(op, ToLayoutOp | CreationOp) and self.syntax.layout_on_ops,
        }
        return [key for key, is_due in due.items() if is_due]


def pages_of(tensor: Tensor) -> str:
    return "tile" if tensor.tiled else "row_major"
