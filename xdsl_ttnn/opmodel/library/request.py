"""What the worker is asked to run: the text that a script has for the same call."""

from __future__ import annotations

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.placement import HOST
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.library.wire import Json, encode_tensor
from xdsl_ttnn.ops import view
from xdsl_ttnn.ops.calls import WRITERS
from xdsl_ttnn.ops.calls.code import Code, Unwritable
from xdsl_ttnn.ops.calls.constants import Inline
from xdsl_ttnn.ops.calls.site import Site
from xdsl_ttnn.ops.convolution import Convolution


def request_for(call: Call, room: int | None) -> Json:
    request: Json = {
        "kind": call.kind,
        "operands": [encode_tensor(operand) for operand in call.operands],
        "results": [encode_tensor(result) for result in call.results],
        "room": room,
    }
    if call.kind not in WRITERS:
        return request | {"refusal": "no call to the library is known for it"}
    if view(call).collective:
        return request | {"refusal": "the mock device has one chip"}
    stand_ins, count = _raw_weights(call), len(call.operands)
    kept = count - len(stand_ins)
    names = [Code(f"arg{n}") for n in (*range(kept), *range(count, count + len(stand_ins)))]
    try:
        text = Site(call, names, Inline()).written_by(WRITERS[call.kind])
    except Unwritable as reason:
        return request | {"refusal": str(reason)}
    return request | {"text": str(text), "stand_ins": list(map(encode_tensor, stand_ins))}


def _raw_weights(call: Call) -> list[Tensor]:
    """Plain tensors on the host, to stand in for a convolution's weight and bias.

    Prepared ones have padding that their type doesn't show, so the library prepares these itself.
    """
    if not isinstance(op := view(call), Convolution):
        return []
    shapes = op.raw_weight_shape, (1, 1, 1, op.out_channels)
    return [
        Tensor(shape, "f32" if given.dtype == "f32" else "bf16", HOST)
        for shape, given in zip(shapes, call.operands[1:], strict=False)
    ]
