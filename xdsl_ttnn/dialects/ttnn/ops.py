"""The dialect's op classes, made from the specs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute, OpResult, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    opt_result_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)

from xdsl_ttnn.dialects.ttnn.attributes import DeviceType
from xdsl_ttnn.dialects.ttnn.base import TTNNOp
from xdsl_ttnn.dialects.ttnn.effects import BufferEffects
from xdsl_ttnn.dialects.ttnn.properties import constraint_of
from xdsl_ttnn.ops import SPECS, Spec, convolution
from xdsl_ttnn.ops.attributes import REPEAT_THE_TYPE

# For the type checker, the classes in this file name what other code reads of their ops.


class ConvolutionOp(TTNNOp):
    if TYPE_CHECKING:
        input: SSAValue
        bias: SSAValue | None
        result: OpResult


class PrepareOp(TTNNOp):
    if TYPE_CHECKING:
        input_memory_config: Attribute
        input_tensor_layout: Attribute
        result: OpResult


_BASES: dict[type[Spec], type[TTNNOp]] = {
    convolution.Convolution: ConvolutionOp,
    convolution.Preparation: PrepareOp,
}
_TYPES = {"tensor": TensorType, "device": DeviceType, "handle": Attribute, "any": Attribute}
_OPERANDS: dict[str, Any] = {
    "one": operand_def,
    "optional": opt_operand_def,
    "variadic": var_operand_def,
}
_RESULTS: dict[str, Any] = {
    "one": result_def,
    "optional": opt_result_def,
    "variadic": var_result_def,
}


def _op_class(spec: type[Spec]) -> type[TTNNOp]:
    members: dict[str, Any] = {
        "name": f"ttnn.{spec.kind}",
        "traits": traits_def(BufferEffects()),
        **{name: opt_prop_def(constraint_of(type)) for name, type in REPEAT_THE_TYPE.items()},
    }

    def declare(name: str, definition: Any) -> None:
        """Under its own name, unless an operand or xDSL's class has that."""
        taken = name in members or hasattr(TTNNOp, name)
        members[f"{name}_" if taken else name] = definition

    for name, operand in spec.OPERANDS.items():
        declare(name, _OPERANDS[operand.arity](_TYPES[operand.holds]))
    for name in spec.RESULTS:
        declare(name, result_def(TensorType))
    for name, result in spec.OTHER_RESULTS.items():
        declare(name, _RESULTS[result.arity](_TYPES[result.holds]))
    for name, attribute in spec.ATTRIBUTES.items():
        define = prop_def if attribute.needed else opt_prop_def
        declare(name, define(constraint_of(attribute.type), prop_name=name))
    if spec.segmented:
        members["irdl_options"] = (AttrSizedOperandSegments(as_property=True),)
    base = next((_BASES[each] for each in spec.__mro__ if each in _BASES), TTNNOp)
    cls = cast(type[TTNNOp], type(f"{spec.__name__}Op", (base,), members))
    cls = irdl_op_definition(cls)
    cls.SPEC = spec
    return cls


OPS = {f"ttnn.{kind}": _op_class(spec) for kind, spec in SPECS.items()}
"""Each op's class, by its full name."""

if TYPE_CHECKING:

    class GetDeviceOp(TTNNOp):
        device: OpResult

    class CaptureOrExecuteTraceOp(TTNNOp):
        inputs: tuple[SSAValue, ...]

else:
    GetDeviceOp = OPS["ttnn.get_device"]
    CaptureOrExecuteTraceOp = OPS["ttnn.capture_or_execute_trace"]
