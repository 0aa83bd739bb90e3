"""The calls that prepare a convolution's weight and bias."""

from __future__ import annotations

from xdsl_ttnn.dialects.plain import memory_config
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.placement import HOST
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.ops import SPECS, kinds_of
from xdsl_ttnn.ops.convolution import Convolution, Convolving, Preparation
from xdsl_ttnn.rewrite.scope import Scope
from xdsl_ttnn.rewrite.writer import pages_of

CONVOLUTIONS, PREPARATIONS = kinds_of(Convolution), kinds_of(Preparation)
WEIGHT = 1  # the index of the operand


def is_prepared(convolution: Call, index: int) -> bool:
    """The library prepares by itself what is on the host, untiled, or goes with a raw weight."""
    tensor, weight = convolution.operands[index], convolution.operands[WEIGHT]
    raw = weight.shape == Convolving(convolution).raw_weight_shape
    return (
        tensor.placement.memory != HOST.memory
        and tensor.tiled
        and (not raw or weight.shape[:2] == (1, 1))
    )


def is_usual_preparation(attrs: Record) -> bool:
    """Whether a `prepare_*` op does what the convolution would do with a raw tensor."""
    usual_format = attrs.get("weights_format", "OIHW") in ("OIHW", "IOHW")
    return usual_format and attrs.get("mirror_kernel", True)


def prepared(convolution: Call, index: int) -> Tensor:
    """What the raw weight or bias at `index` becomes."""
    spec = SPECS[_preparing(convolution, index)]
    return spec(convolution._replace(operands=convolution.operands[WEIGHT:][:1])).infer()[0]


def _preparing(convolution: Call, index: int) -> str:
    return f"prepare_{convolution.kind}_{'weights' if index == WEIGHT else 'bias'}"


def preparation(convolution: Call, index: int, raw: Tensor, scope: Scope) -> Call:
    """The call that lays a raw tensor out as the convolution's operand at `index`."""
    activation, transposed = convolution.operands[0], convolution.kind != "conv2d"
    attrs = convolution.attrs.with_fields(
        input_memory_config=memory_config(activation, scope.syntax, scope.chip).data,
        input_tensor_layout=pages_of(activation),
        input_dtype=activation.dtype,
        output_dtype=convolution.results[0].dtype,
    )
    if index == WEIGHT:
        attrs = attrs.with_fields(
            has_bias=len(convolution.operands) > 2,
            weights_format="IOHW" if transposed else "OIHW",
        )
    else:
        attrs = attrs.with_fields(output_padding=None)
    return Call(
        _preparing(convolution, index), attrs, (raw.at(HOST),), (convolution.operands[index],)
    )
