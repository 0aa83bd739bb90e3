"""What the worker is asked to run: the text that a script has for the same call."""

from __future__ import annotations

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY
from xdsl_ttnn.hardware.placement import HOST
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.library.wire import Json, encode_tensor
from xdsl_ttnn.ops import view
from xdsl_ttnn.ops.calls import WRITERS
from xdsl_ttnn.ops.calls.code import Code, Unwritable
from xdsl_ttnn.ops.calls.constants import Inline
from xdsl_ttnn.ops.calls.site import Site
from xdsl_ttnn.ops.convolution import Conv1d, Convolution
from xdsl_ttnn.ops.creation import Constant
from xdsl_ttnn.ops.movement import SliceDynamic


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
    count = len(call.operands)
    call, stand_ins = _with_stand_ins(call)
    kept = len(call.operands) - len(stand_ins)
    names = [Code(f"arg{n}") for n in (*range(kept), *range(count, count + len(stand_ins)))]
    try:
        text = Site(call, names, Inline()).written_by(WRITERS[call.kind])
    except Unwritable as reason:
        return request | {"refusal": str(reason)}
    return request | {"text": str(text), "stand_ins": list(map(encode_tensor, stand_ins))}


def _with_stand_ins(call: Call) -> tuple[Call, list[Tensor]]:
    """The call to make, and tensors on the host for its last operands. A dry run has no values."""
    op = view(call)
    if isinstance(op, Constant):
        values = op.result.at(HOST._replace(tiled=op.result.tiled))
        return Call("to_device", EMPTY, (values,), call.results), [values]
    if isinstance(op, SliceDynamic) and op.reads_bounds_back:
        return op.delegate, []
    if isinstance(op, Conv1d):
        weight, *bias = _raw_weights(op.delegate)
        return call, [weight._replace(shape=(*weight.shape[:2], op.kernel_size)), *bias]
    return call, _raw_weights(call)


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
