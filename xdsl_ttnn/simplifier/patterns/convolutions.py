"""A strided convolution over few channels, with its stride folded into them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.tensor import TILE, Tensor, ceil_div
from xdsl_ttnn.ops.convolution import Convolution
from xdsl_ttnn.ops.window import Axis
from xdsl_ttnn.rewrite.logical.choice import paged
from xdsl_ttnn.simplifier.editor import Editor
from xdsl_ttnn.simplifier.order import chains
from xdsl_ttnn.simplifier.order.relayout import Relayout, compose, relayout
from xdsl_ttnn.simplifier.pattern import Stage, rewrite

_MARGIN = 0.9  # the estimate leaves moves out, so a near tie stays as it was written


class _Fold(NamedTuple):
    """One axis of the folded convolution: `factor` neighbouring pixels become one."""

    factor: int
    size: int
    kernel: int
    stride: int
    sides: tuple[int, int]  # the image's padding
    zeros: tuple[int, int]  # the taps that are added before and after the kernel's own


def _fold(axis: Axis, factor: int, outputs: int) -> _Fold | None:
    before, size, stride = ceil_div(axis.before, factor), axis.size // factor, axis.stride // factor
    front = before * factor - axis.before
    kernel = ceil_div(front + axis.span, factor)
    after = (outputs - 1) * stride + kernel - size - before if factor > 1 else axis.after
    zeros = front, kernel * factor - front - axis.span
    fits = axis.size % factor == 0 and after >= 0
    return _Fold(factor, size, kernel, stride, (before, after), zeros) if fits else None


class _Form(NamedTuple):
    call: Call
    image: Relayout
    weight: Relayout  # from the kernel with its zeros
    zeros: tuple[int, ...]


def _forms(conv: Convolution) -> Iterator[_Form]:
    """Either axis or both, with a patch's pixels before its channels or after them."""
    (tall, wide), (height, width) = conv.axes, conv.output_image
    for a, b in dict.fromkeys([(tall.stride, wide.stride), (tall.stride, 1), (1, wide.stride)]):
        rows, columns = _fold(tall, a, height), _fold(wide, b, width)
        if rows is None or columns is None or a * b == 1:
            continue
        padding: tuple[int, ...] = (*rows.sides, *columns.sides)
        if len(conv.padding) == 2:  # the file may be from before padding could be uneven
            if padding[::2] != padding[1::2]:
                continue
            padding = padding[::2]
        yield from (_form(conv, rows, columns, padding, first) for first in (True, False))


def _form(
    conv: Convolution, rows: _Fold, columns: _Fold, padding: tuple[int, ...], channels_first: bool
) -> _Form:
    a, b, channels, outputs = rows.factor, columns.factor, conv.in_channels, conv.out_channels
    flat = conv.flat((rows.size, columns.size), a * b * channels)
    sizes = conv.batch_size * rows.size, a, columns.size, b, channels
    order = (0, 2, 4, 1, 3) if channels_first else (0, 2, 1, 3, 4)
    image = relayout(conv.input.shape, sizes, order, flat)
    padded = outputs, channels, rows.kernel * a, columns.kernel * b
    taps = outputs, channels, rows.kernel, a, columns.kernel, b
    kernel = outputs, a * b * channels, rows.kernel, columns.kernel
    weight = relayout(
        padded, taps, (0, 1, 3, 5, 2, 4) if channels_first else (0, 3, 5, 1, 2, 4), kernel
    )
    attrs = conv.call.attrs.with_fields(
        in_channels=flat[-1],
        input_height=rows.size,
        input_width=columns.size,
        kernel_size=kernel[2:],
        stride=(rows.stride, columns.stride),
        padding=padding,
    )
    x, old, *bias = conv.call.operands
    operands = Tensor(flat, x.dtype), Tensor(kernel, old.dtype), *bias
    call = conv.call._replace(attrs=attrs, operands=operands)
    return _Form(call, image, weight, (0, 0, 0, 0, *rows.zeros, *columns.zeros))


def _price(op: Operation, image: Relayout, ir: Editor) -> float:
    """Of a convolution with the relayout before it, which may end in either page layout."""
    call, fixed = ir.priced(op)
    rows = call._replace(operands=(paged(call.operands[0], False), *call.operands[1:]))
    dtype = call.operands[0].dtype
    tiles_us = chains.price(image, dtype, ir) + ir.price(call, fixed)
    return min(tiles_us, chains.price(image, dtype, ir, to_rows=True) + ir.price(rows, fixed))


@rewrite("fold-stride", "conv2d", stage=Stage.LATE)
def strided_convolution_of_few_channels(op: Operation, ir: Editor) -> SSAValue | None:
    """An image's three channels fill a tenth of a tile, and a stride skips most of what is read."""
    conv = Convolution(ir.logical_call(op))
    x, weight, *bias = ir.operands(op)
    narrow = conv.in_channels < TILE // 2 and conv.groups == 1 and conv.dilation == (1, 1)
    raw = ir.is_constant(weight) and ir.shape(weight) == conv.raw_weight_shape
    if not narrow or not raw or conv.stride == (1, 1):
        return None
    chain = chains.chain_of(x, ir, sole=True)
    best, least = None, _MARGIN * _price(op, chain.change, ir)
    for call, image, kernel, zeros in _forms(conv):
        if (whole := compose(chain.change, image)) is None:
            continue
        if min(chains.price(whole, ir.dtype(x), ir, to_rows) for to_rows in (False, True)) > least:
            continue
        taps = ir.op("pad", weight, padding=zeros, use_multicore=True) if any(zeros) else weight
        operands = [chains.apply(chain.root, whole, ir), chains.apply(taps, kernel, ir), *bias]
        new = ir.emit_like(op, call, operands)
        if (found := ir.producer(new)) and (price := _price(found, whole, ir)) < least:
            best, least = new, price
    return best
