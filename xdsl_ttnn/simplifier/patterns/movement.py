"""Neighbouring reshapes, permutes, slices, pads and concats that merge or cancel."""

from __future__ import annotations

from itertools import accumulate

from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.ops import kinds_of
from xdsl_ttnn.ops.movement import Pad, Permute, Slice, Slicing, Transpose
from xdsl_ttnn.ops.shapes import resized
from xdsl_ttnn.simplifier.editor import Editor
from xdsl_ttnn.simplifier.order import chains
from xdsl_ttnn.simplifier.pattern import Stage, rewrite

PERMUTES, SLICES = ("permute", "transpose"), kinds_of(Slicing)


def permutation_of(op: Operation, ir: Editor) -> Shape:
    return (Permute if ir.kind(op) == "permute" else Transpose)(ir.call(op)).permutation


def _ranges(op: Operation, ir: Editor) -> list[range]:
    return Slice(ir.call(op)).ranges


def _take(x: SSAValue, ranges: list[range], ir: Editor) -> SSAValue | None:
    if any(not each or each.step < 0 for each in ranges):
        return None
    if tuple(map(len, ranges)) == ir.shape(x):
        return x
    begins, ends = [each[0] for each in ranges], [each[-1] + 1 for each in ranges]
    steps = [each.step if len(each) > 1 else 1 for each in ranges]
    return ir.op("slice_static", x, begins=begins, ends=ends, step=steps)


def _keeps_dtype(ir: Editor, *ops: Operation) -> bool:
    return all(ir.dtype(op.operands[0]) == ir.dtype(op.results[0]) for op in ops)


def _unless_dearer(op: Operation, new: SSAValue | None, ir: Editor) -> SSAValue | None:
    """If the inner op has other users, merging saves nothing, and the one op may cost more."""
    if new is None or not ir.pending or ir.only_user(op.operands[0]):
        return new
    return ir.if_cheaper(op, new)


@rewrite("merge-reshapes", "reshape")
def reshape_of_reshape(op: Operation, ir: Editor) -> SSAValue | None:
    inner = ir.producer(op.operands[0], "reshape")
    if inner is None or not _keeps_dtype(ir, op, inner):
        return None
    return _unless_dearer(op, ir.reshape(inner.operands[0], ir.shape(op.results[0])), ir)


@rewrite("merge-permutes", *PERMUTES)
def permute_of_permute(op: Operation, ir: Editor) -> SSAValue | None:
    inner = ir.producer(op.operands[0], *PERMUTES)
    if inner is None or not _keeps_dtype(ir, op, inner):
        return None
    first, second = permutation_of(inner, ir), permutation_of(op, ir)
    return _unless_dearer(op, ir.permute(inner.operands[0], [first[i] for i in second]), ir)


@rewrite("merge-permutes", *chains.KINDS, stage=Stage.LATE)
def run_of_relayouts(op: Operation, ir: Editor) -> SSAValue | None:
    """Any run of reshapes and permutes is at most a reshape, a permute and a reshape."""
    chain = chains.chain_of(op.results[0], ir)
    if ir.only_user(op.results[0], *chains.KINDS) or not chain.ops:
        return None
    if len(chain.ops) == 1 and ir.kind(op) == "reshape":
        return None
    return ir.if_cheaper(op, chains.apply(chain.root, chain.change, ir))


@rewrite("identity", *PERMUTES)
def permute_of_ones(op: Operation, ir: Editor) -> SSAValue | None:
    """A permute that moves only dimensions of size 1 is a reshape."""
    x, shape = op.operands[0], ir.shape(op.results[0])
    moved = [dim for dim in permutation_of(op, ir) if ir.shape(x)[dim] > 1]
    if moved != sorted(moved) or not _keeps_dtype(ir, op):
        return None
    source = ir.sole_producer(x, "reshape")
    return ir.if_cheaper(op, ir.reshape(source.operands[0] if source else x, shape), or_equal=True)


@rewrite("merge-slices", Slicing)
def slice_of_slice(op: Operation, ir: Editor) -> SSAValue | None:
    inner = ir.producer(op.operands[0], *SLICES)
    if inner is None or not _keeps_dtype(ir, op, inner):
        return None
    pairs = list(zip(_ranges(inner, ir), _ranges(op, ir), strict=True))
    if any(second.step < 0 for _, second in pairs):
        return None
    ranges = [first[second.start : second.stop : second.step] for first, second in pairs]
    merged = _take(inner.operands[0], ranges, ir)
    return merged and ir.if_cheaper(op, merged)


@rewrite("merge-slices", Slicing)
def slice_inside_padding(op: Operation, ir: Editor) -> SSAValue | None:
    pad = ir.producer(op.operands[0], "pad")
    if pad is None or not _keeps_dtype(ir, op, pad):
        return None
    before = [side for side, _ in Pad(ir.call(pad)).sides]
    return _slice_of_part(op, pad.operands[0], before, ir)


@rewrite("merge-slices", Slicing)
def slice_of_one_part(op: Operation, ir: Editor) -> SSAValue | None:
    """A slice of a concat that lies within one of its operands."""
    concat = ir.producer(op.operands[0], "concat")
    if concat is None:
        return None
    zeros = (0,) * len(ir.shape(op.operands[0]))
    dim = ir.attrs(concat)["dim"] % len(zeros)
    starts = accumulate((ir.shape(part)[dim] for part in concat.operands), initial=0)
    for part, start in zip(concat.operands, starts, strict=False):
        if found := _slice_of_part(op, part, list(resized(zeros, dim, start)), ir):
            return found
    return None


def _slice_of_part(op: Operation, part: SSAValue, origin: list[int], ir: Editor) -> SSAValue | None:
    """The slice taken from a part of its operand that starts at `origin`, if it lies inside."""
    pairs = zip(_ranges(op, ir), origin, strict=True)
    ranges = [range(each.start - at, each.stop - at, each.step) for each, at in pairs]
    sizes = zip(ranges, ir.shape(part), strict=True)
    inside = all(each and each[0] >= 0 and each[-1] < size for each, size in sizes)
    if not inside or ir.dtype(part) != ir.dtype(op.results[0]):
        return None
    taken = _take(part, ranges, ir)
    return taken and ir.if_cheaper(op, taken, or_equal=True)


@rewrite("merge-slices", "concat")
def concat_of_adjacent_slices(op: Operation, ir: Editor) -> SSAValue | None:
    slices = [each for part in op.operands if (each := ir.producer(part, *SLICES))]
    if len(slices) != len(op.operands) or not _keeps_dtype(ir, op, *slices):
        return None
    source, whole = slices[0].operands[0], _ranges(slices[0], ir)
    dim = ir.attrs(op)["dim"] % len(whole)
    start = end = whole[dim].start
    for each in slices:
        whole[dim] = range(end, end := end + ir.shape(each.results[0])[dim])
        if each.operands[0] is not source or _ranges(each, ir) != whole:
            return None
    whole[dim] = range(start, end)
    joined = _take(source, whole, ir)
    return joined and ir.if_cheaper(op, joined)


@rewrite("merge-concats", "concat")
def concat_of_concat(op: Operation, ir: Editor) -> SSAValue | None:
    rank, parts = len(ir.shape(op.results[0])), list[SSAValue]()
    for part in op.operands:
        inner = None if ir.is_constant(part) else ir.sole_producer(part, "concat")
        same_dim = inner and (ir.attrs(inner)["dim"] - ir.attrs(op)["dim"]) % rank == 0
        parts += inner.operands if inner and same_dim else [part]
    return ir.if_cheaper(op, ir.remake(op, *parts)) if len(parts) > len(op.operands) else None
