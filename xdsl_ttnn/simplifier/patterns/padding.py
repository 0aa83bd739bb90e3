"""A pad that the convolution or pool after it can do itself."""

from __future__ import annotations

from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.ops import view
from xdsl_ttnn.ops.movement import Pad
from xdsl_ttnn.ops.window import Windowed
from xdsl_ttnn.simplifier.editor import Editor
from xdsl_ttnn.simplifier.order import chains
from xdsl_ttnn.simplifier.order.frames import frame_of, into
from xdsl_ttnn.simplifier.order.relayout import compose, reshaping
from xdsl_ttnn.simplifier.pattern import rewrite

_LOWEST = -3e38  # exporters write the lowest finite number for minus infinity too
_UNEVEN_SINCE = {"conv2d": 2, "max_pool2d": 3}  # the generation from which padding may be uneven


@rewrite("fold-pad", "conv2d", "max_pool2d")
def window_over_padded_image(op: Operation, ir: Editor) -> SSAValue | None:
    """The pad adds only rows and columns, and of the value that the op itself pads with."""
    (x, *rest), window = ir.operands(op), view(ir.call(op))
    chain = chains.chain_of(x, ir, sole=True)
    found = ir.sole_producer(chain.root, "pad")
    if found is None or not isinstance(window, Windowed) or ir.attrs(op).get("ceil_mode"):
        return None
    pad, is_pool = Pad(ir.call(found)), ir.kind(op) == "max_pool2d"
    if not (pad.value < _LOWEST if is_pool else pad.value == 0) or min(pad.padding) < 0:
        return None
    image = window.batch_size, *window.image, ir.shape(x)[-1]
    to_image = compose(chain.change, reshaping(ir.shape(x), image))
    frame = to_image and frame_of(to_image)
    if frame is None or (change := into(frame, pad.input.shape)) is None:
        return None
    sides = list(window.sides)
    for dim, (before, after) in enumerate(pad.sides, -len(pad.sides)):
        if before or after:
            axis, inner = frame.axis(dim, pad.result.shape) or (0, 0)
            if axis not in (1, 2) or inner != 1:
                return None
            sides[axis - 1] = sides[axis - 1][0] + before, sides[axis - 1][1] + after
    (top, bottom), (left, right) = sides
    padding: tuple[int, ...] = (top, left, bottom, right) if is_pool else (top, bottom, left, right)
    if (top, left) == (bottom, right):
        padding = top, left
    elif ir.generation < _UNEVEN_SINCE[ir.kind(op)]:
        return None
    batch, height, width, channels = change.target
    flat = change._replace(target=(1, 1, batch * height * width, channels))
    source = chains.rearranged(found.operands[0], flat, ir)
    return ir.remake(op, source, *rest, input_height=height, input_width=width, padding=padding)
