"""Batch norms and scales that fold into the weights of convolutions and matmuls."""

from __future__ import annotations

import math
from collections.abc import Iterable

from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.ops import view
from xdsl_ttnn.ops.convolution import Convolution
from xdsl_ttnn.ops.matmul import Product
from xdsl_ttnn.ops.norm import BatchNorm
from xdsl_ttnn.ops.shapes import broadcast, resized
from xdsl_ttnn.simplifier.editor import Editor
from xdsl_ttnn.simplifier.order import chains
from xdsl_ttnn.simplifier.order.relayout import Relayout, pieces
from xdsl_ttnn.simplifier.pattern import Stage, rewrite

_WEIGHTED = ("conv2d", "conv_transpose2d", "matmul", "linear")
_FLOATS = ("bf16", "f32")  # block floats would be quantized a second time


def _vector(value: SSAValue, dtype: str, ir: Editor) -> SSAValue:
    return ir.reshape(ir.cast(value, dtype), (1, math.prod(ir.shape(value))))


def _widest(values: Iterable[SSAValue], ir: Editor) -> str:
    """The type to combine constants in. Not always f32, whose kernels ttsim cannot vouch for."""
    return "f32" if any(ir.dtype(value) == "f32" for value in values) else "bf16"


def _combined(kind: str, first: SSAValue, second: SSAValue, ir: Editor) -> SSAValue:
    dtype = _widest((first, second), ir)
    return ir.op(kind, ir.cast(first, dtype), ir.cast(second, dtype))


def _is_last_dim(change: Relayout, dim: int) -> bool:
    """Whether a dimension of the target is the source's last one."""
    last, found = len(change.source) - 1, pieces(change)
    if found is None or change.source[-1:] != (change.target[dim],):
        return False
    own = [piece for piece in found if piece.source_dim == last]
    return own == sorted(own) and all(piece.target_dim == dim for piece in own)


def _can_fold_into(op: Operation, ir: Editor) -> bool:
    spec, constants = view(ir.call(op)), ir.operands(op)[1:]
    if isinstance(spec, Convolution):
        regular = ir.shape(constants[0]) == spec.raw_weight_shape and (
            spec.groups == 1 or not spec.transposed
        )
    else:
        regular = len(ir.shape(constants[0])) >= 2
    return regular and all(ir.is_constant(v) and ir.dtype(v) in _FLOATS for v in constants)


def _has_activation(op: Operation, ir: Editor) -> bool:
    spec = view(ir.call(op))
    return bool((spec.config if isinstance(spec, Convolution) else ir.attrs(op)).get("activation"))


def _scaled_weight(op: Operation, scale: SSAValue, ir: Editor, outputs: bool = True) -> SSAValue:
    """The op's weight, with a row of factors applied along its outputs or its inputs."""
    spec, weight = view(ir.call(op)), op.operands[1]
    shape = ir.shape(weight)
    if isinstance(spec, Convolution):
        # A kernel's few taps would each be padded to a whole tile.
        dim = int(outputs == spec.transposed)
        shape = (*shape[: dim + 1], math.prod(shape[dim + 1 :]))
    else:
        dim = len(shape) - (2 if outputs == Product(spec.call).transpose_b else 1)
    factors = ir.reshape(scale, resized((1,) * len(shape), dim, ir.shape(scale)[1]))
    scaled = _combined("multiply", ir.reshape(weight, shape), factors, ir)
    return ir.reshape(ir.cast(scaled, ir.dtype(weight)), ir.shape(weight))


def _folded(op: Operation, scale: SSAValue, shift: SSAValue | None, ir: Editor) -> SSAValue:
    """The op, with each output channel multiplied and shifted."""
    x, weight, *biases = ir.operands(op)
    bias = _combined("multiply", biases[0], scale, ir) if biases else None
    if shift is not None:
        bias = shift if bias is None else _combined("add", bias, shift, ir)
    operands = [x, _scaled_weight(op, scale, ir)]
    if bias is not None:
        shape = ir.shape(bias)
        if "conv" in ir.kind(op):
            shape = 1, 1, 1, shape[-1]
        elif biases and math.prod(ir.shape(biases[0])) == math.prod(shape):
            shape = ir.shape(biases[0])
        operands.append(ir.cast(ir.reshape(bias, shape), ir.dtype(biases[0] if biases else weight)))
    call = ir.logical_call(op)._replace(operands=tuple(map(ir.tensor, operands)))
    linear = call.kind == "matmul" and bias is not None
    return ir.emit_like(op, call._replace(kind="linear") if linear else call, operands)


def _foldable_above(x: SSAValue, dim: int | None, ir: Editor) -> tuple[Operation, Relayout] | None:
    """The op that makes `x` for nobody else, if `dim` of it holds that op's output channels."""
    chain = chains.chain_of(x, ir, sole=True)
    op = ir.sole_producer(chain.root, *_WEIGHTED)
    if op is None or ir.is_constant(x) or not _can_fold_into(op, ir) or _has_activation(op, ir):
        return None
    return (op, chain.change) if dim is None or _is_last_dim(chain.change, dim) else None


def _scale_and_shift(op: Operation, ir: Editor) -> tuple[SSAValue, SSAValue] | None:
    """A batch norm with constant statistics is `x * scale + shift`."""
    spec = BatchNorm(ir.call(op))
    given = spec.named(list(op.operands))
    del given["input"]
    if not {"running_mean", "running_var"} <= given.keys() or not all(
        map(ir.is_constant, given.values())
    ):
        return None
    dtype = _widest(op.operands, ir)
    rows = {name: _vector(value, dtype, ir) for name, value in given.items()}
    variance = ir.op("add", rows["running_var"], ir.full((1, 1), spec.epsilon, dtype))
    scale = ir.op("rsqrt", variance)
    if "weight" in rows:
        scale = ir.op("multiply", scale, rows["weight"])
    mean = ir.op("multiply", rows["running_mean"], scale)
    return scale, ir.op("subtract", rows["bias"], mean) if "bias" in rows else ir.op("neg", mean)


@rewrite("fold-batch-norm", "batch_norm_inference")
def batch_norm_of_weighted_op(op: Operation, ir: Editor) -> SSAValue | None:
    x = op.operands[0]
    above = ir.tensor(x) == ir.tensor(op.results[0]) and _foldable_above(x, 1, ir)
    if not above or (affine := _scale_and_shift(op, ir)) is None:
        return None
    return chains.apply(_folded(above[0], *affine, ir), above[1], ir)


@rewrite("fold-batch-norm", "batch_norm_inference")
def batch_norm_of_channels_last(op: Operation, ir: Editor) -> SSAValue | None:
    """With no weights to fold into, a multiply and an add still spare it the permute to NCHW."""
    chain, dtype = chains.chain_of(op.operands[0], ir), ir.dtype(op.results[0])
    if not chain.ops or ir.dtype(chain.root) != dtype or not _is_last_dim(chain.change, 1):
        return None
    if len(chain.change.source) < 2 or (affine := _scale_and_shift(op, ir)) is None:
        return None
    scale, shift = (ir.cast(row, dtype) for row in affine)
    normed = ir.op("add", ir.op("multiply", chain.root, scale), shift)
    return ir.if_cheaper(op, chains.apply(normed, chain.change, ir))


def _scaling(op: Operation, ir: Editor) -> tuple[SSAValue, SSAValue] | None:
    """The operand and the constant of a multiply or divide that keeps the operand's form."""
    x, factor = op.operands
    if ir.kind(op) == "multiply" and ir.is_constant(x):
        x, factor = factor, x
    plain = ir.tensor(x) == ir.tensor(op.results[0]) and ir.dtype(x) in _FLOATS
    return (x, factor) if plain and ir.is_constant(factor) and not ir.is_constant(x) else None


def _factors(op: Operation, factor: SSAValue, ir: Editor) -> tuple[SSAValue, int | None] | None:
    """A scaling's factors as a row, and the one dimension along which they differ, if any."""
    shape, number = ir.shape(factor), ir.splat(factor)
    rank = len(ir.shape(op.results[0]))
    dims = [dim for dim, size in enumerate(shape, rank - len(shape)) if size > 1]
    if number is not None:
        if not math.isfinite(number) or not number:
            return None
        if dims:
            factor, dims = ir.full((1, 1), number, ir.dtype(factor)), []
    if len(dims) > 1 or ir.dtype(factor) not in _FLOATS:
        return None
    row = _vector(factor, "f32" if ir.kind(op) == "divide" else ir.dtype(factor), ir)
    return ir.op("reciprocal", row) if ir.kind(op) == "divide" else row, next(iter(dims), None)


@rewrite("fold-scale", "multiply", "divide", stage=Stage.LATE)
def scale_after_weighted_op(op: Operation, ir: Editor) -> SSAValue | None:
    scaling = _scaling(op, ir)
    if scaling is None or _foldable_above(scaling[0], None, ir) is None:
        return None
    found = _factors(op, scaling[1], ir)
    if found is None or (above := _foldable_above(scaling[0], found[1], ir)) is None:
        return None
    return chains.apply(_folded(above[0], found[0], None, ir), above[1], ir)


@rewrite("fold-scale", "conv2d", "matmul", "linear", stage=Stage.LATE)
def scale_before_weighted_op(op: Operation, ir: Editor) -> SSAValue | None:
    """One factor for all inputs, or one for each. Zero padding stays zero either way."""
    chain, attrs = chains.chain_of(op.operands[0], ir, sole=True), ir.attrs(op)
    inner = ir.sole_producer(chain.root, "multiply", "divide")
    scaling = _scaling(inner, ir) if inner else None
    if inner is None or scaling is None or not _can_fold_into(op, ir):
        return None
    if (found := _factors(inner, scaling[1], ir)) is None:
        return None
    row, dim = found
    by_channel = not attrs.get("transpose_a") and attrs.get("groups", 1) == 1
    if dim is not None and not (by_channel and _is_last_dim(chain.change.inverse(), dim)):
        return None
    x = chains.apply(scaling[0], chain.change, ir)
    return ir.remake(op, x, _scaled_weight(op, row, ir, outputs=False), *ir.operands(op)[2:])


@rewrite("merge-constants", "multiply", "add", stage=Stage.LATE)
def two_constants_in_a_row(op: Operation, ir: Editor) -> SSAValue | None:
    """`(x * a) * b` is `x * (a * b)`, and so for sums, if that is no larger than `a` or `b`."""
    kind, dtype = ir.kind(op), ir.dtype(op.results[0])
    above, second = sorted(op.operands, key=ir.is_constant)
    chain = chains.chain_of(above, ir, sole=True)
    inner = ir.sole_producer(chain.root, kind)
    if inner is None or not ir.is_constant(second) or dtype not in _FLOATS:
        return None
    x, first = sorted(inner.operands, key=ir.is_constant)
    if not ir.is_constant(first) or {ir.dtype(x), ir.dtype(above)} != {dtype}:
        return None
    if chain.ops:  # only a single number is the same on both sides of a relayout
        if math.prod(ir.shape(first)) > 1 or ir.shape(x) != ir.shape(chain.root):
            return None
        x, first = chains.apply(x, chain.change, ir), ir.reshape(first, (1,))
    shapes = ir.shape(first), ir.shape(second)
    if math.prod(broadcast(*shapes)) > max(map(math.prod, shapes)):
        return None
    return ir.remake(op, x, ir.cast(_combined(kind, first, second, ir), dtype))
