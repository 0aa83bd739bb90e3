"""conv2d and conv_transpose2d: which of the library's paths a call takes."""

from __future__ import annotations

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.placement import Placement
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Trace, Unknown
from xdsl_ttnn.opmodel.convolution.folding import fold, folds
from xdsl_ttnn.opmodel.convolution.halo import flattened
from xdsl_ttnn.opmodel.convolution.problem import conv_of
from xdsl_ttnn.opmodel.convolution.sliced import L1_FULL, SLICING, convolve_sliced, is_sliced
from xdsl_ttnn.opmodel.convolution.whole import convolve_whole


def trace_convolution(call: Call, trace: Trace) -> list[Buffer]:
    return [convolve(call, trace, call.results[0].placement)]


def convolve(call: Call, trace: Trace, wanted: Placement | None) -> Buffer:
    """Without `wanted`, the result stays where it is computed."""
    conv, slicing = conv_of(call), call.attrs.get(SLICING)
    x = flattened(trace.operands[0], conv.window, conv.in_channels)
    if folds(conv, x.tensor.placement):
        conv, patches = fold(trace, conv, x)
        result = convolve_whole(trace, conv, patches, wanted)
        trace.free(patches)
        return result
    counts_slices = slicing and slicing["slice_type"] != L1_FULL and not slicing["num_slices"]
    if counts_slices and conv.transposed and conv.is_product:
        raise Unknown("the library looks for slices of this 1x1 convolution, and may find none")
    if is_sliced(conv, slicing, x.tensor.placement):
        try:
            return convolve_sliced(trace, conv, x, slicing, wanted)
        except Illegal as refusal:
            if x.tensor.placement.in_l1 or (slicing and slicing["num_slices"]):
                raise
            raise Unknown(f"unless the library takes more slices: {refusal}") from None
    return convolve_whole(trace, conv, x, wanted)
