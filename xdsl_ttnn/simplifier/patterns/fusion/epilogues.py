"""A bias or an activation after a matmul or a convolution, which its own program can apply."""

from __future__ import annotations

from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.opmodel.convolution.config import configured
from xdsl_ttnn.opmodel.matmul.steps import FUSABLE
from xdsl_ttnn.ops.convolution import Convolution
from xdsl_ttnn.ops.matmul import Product
from xdsl_ttnn.simplifier.editor import Editor
from xdsl_ttnn.simplifier.pattern import Stage, rewrite
from xdsl_ttnn.simplifier.patterns.fusion.norms import row_beside
from xdsl_ttnn.simplifier.patterns.fusion.projections import MATMULS, is_matrix
from xdsl_ttnn.simplifier.patterns.fusion.terms import Term, comes_from, in_place_of, last_view

_CONVOLUTION_ACTIVATIONS = ("relu", "relu6", "silu", "sigmoid")  # the first generation has one


def _sole_source(op: Operation, side: int, ir: Editor, *kinds: str) -> Term | None:
    """An op of these kinds whose elements only this op reads, each once.

    The fused op rounds to its own type, so the result must end up in that type too.
    """
    if not comes_from(op.operands[side], ir, *kinds):
        return None
    operands = Term.of(op.results[0], ir).operands(ir.kind(op))
    source = operands[side]
    ends = op.results[0], last_view(op.results[0], ir).value
    fits = source.kind in kinds and ir.dtype(source.value) in map(ir.dtype, ends)
    whole = fits and source.index.inverse(ir.shape(source.value)) is not None
    return source if whole and source.has_one_user and not source.is_constant else None


def _bias(op: Operation, side: int, source: Term, shape: tuple[int, ...]) -> SSAValue | None:
    """What the op adds to each row of a product, together with the bias that it has already."""
    ir, row = source.ir, row_beside(source, op, 1 - side)
    subtracts = ir.kind(op) == "subtract"
    if source.op is None or row is None or (subtracts and side):
        return None
    old, dtype = ir.operands(source.op)[2:], ir.dtype(source.value)
    if (old or subtracts) and not (row.is_constant and all(map(ir.is_constant, old))):
        return None
    bias = ir.reshape(row.build(dtype), shape)
    if old:
        return ir.op(ir.kind(op), ir.cast(old[0], dtype), bias)
    return ir.op("neg", bias) if subtracts else bias


@rewrite("matmul-bias", "add", "subtract", stage=Stage.FUSE)
def row_after_matmul(op: Operation, ir: Editor) -> SSAValue | None:
    """The library adds only one row by itself, and only if the second operand has no batch."""
    for side in 0, 1:
        source = _sole_source(op, side, ir, *MATMULS)
        if source is None or source.op is None or Product(ir.call(source.op)).activation:
            continue
        (a, b), shape = source.op.operands[:2], ir.shape(source.value)
        if is_matrix(b, ir) and (bias := _bias(op, side, source, shape[-1:])):
            dtype, attrs = ir.dtype(source.value), ir.attrs(source.op)
            linear = ir.op("linear", a, b, bias, result=shape, dtype=dtype, **attrs)
            return in_place_of(source, linear, op)
    return None


@rewrite("conv-bias", "add", "subtract", stage=Stage.FUSE)
def constant_after_convolution(op: Operation, ir: Editor) -> SSAValue | None:
    """A bias is prepared ahead of time, so it must be a constant."""
    for side in 0, 1:
        source = _sole_source(op, side, ir, "conv2d", "conv_transpose2d")
        if source is None or source.op is None:
            continue
        conv, (x, weight) = Convolution(ir.call(source.op)), source.op.operands[:2]
        if conv.config.get("activation") or not ir.is_constant(weight):
            continue
        bias = _bias(op, side, source, (1, 1, 1, conv.out_channels))
        if bias and ir.is_constant(bias):
            biased = ir.remake(source.op, x, weight, ir.cast(bias, ir.dtype(weight)))
            return in_place_of(source, ir.reshape(biased, conv.result.shape), op)
    return None


@rewrite("matmul-activation", *sorted(FUSABLE), stage=Stage.FUSE)
def activation_after_matmul(op: Operation, ir: Editor) -> SSAValue | None:
    source = _sole_source(op, 0, ir, *MATMULS)
    if source is None or source.op is None or not ir.has(source.kind, "activation"):
        return None
    if Product(ir.call(source.op)).activation:
        return None
    return in_place_of(
        source, ir.remake(source.op, *source.op.operands, activation=ir.kind(op)), op
    )


@rewrite("conv-activation", *_CONVOLUTION_ACTIVATIONS, stage=Stage.FUSE)
def activation_after_convolution(op: Operation, ir: Editor) -> SSAValue | None:
    """Not into a depthwise convolution in one dimension, whose program drops the activation."""
    source = _sole_source(op, 0, ir, "conv2d")
    if source is None or source.op is None or (ir.generation == 1 and ir.kind(op) != "relu"):
        return None
    conv = Convolution(ir.call(source.op))
    if conv.config.get("activation") or (conv.groups == conv.in_channels and 1 in conv.image):
        return None
    config = configured(conv.call, {"activation": ir.kind(op)}).attrs["conv2d_config"]
    fused = ir.remake(source.op, *ir.operands(source.op), conv2d_config=config)
    return in_place_of(source, fused, op)
