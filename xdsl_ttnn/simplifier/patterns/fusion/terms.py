"""Values as a pattern sees them: without the casts, reshapes, permutes and repeats around them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.ops.movement import Slice
from xdsl_ttnn.ops.reduction import Reduction
from xdsl_ttnn.simplifier.editor import Editor
from xdsl_ttnn.simplifier.patterns.fusion.indexing import (
    Axis,
    Index,
    Run,
    broadcast_dims,
    identity,
    merged,
    row_major,
    through,
)
from xdsl_ttnn.simplifier.patterns.movement import PERMUTES, SLICES, permutation_of

VIEWS = ("reshape", "typecast", *PERMUTES, "repeat", "repeat_interleave", "concatenate_heads")
_PLAIN_FLOATS = ("bf16", "f32")


def is_float(dtype: str) -> bool:
    return "f" in dtype


def source_of(value: SSAValue, ir: Editor) -> Operation | None:
    """The op behind a value's views. A quick test, before the work of a `Term`."""
    while (op := ir.producer(value)) and ir.kind(op) in VIEWS:
        value = op.operands[0]
    return None if 0 in ir.shape(value) else op


def comes_from(value: SSAValue, ir: Editor, *kinds: str) -> bool:
    op = source_of(value, ir)
    return op is not None and ir.kind(op) in kinds


class View(NamedTuple):
    value: SSAValue
    at: Index


class Term:
    """A tensor over a frame, which is the shape that one match does all its reasoning in.

    `views` all hold its elements, from the nearest value to the one that an op really computes.
    Two terms are equal if they read the same elements of that last value.
    """

    def __init__(self, ir: Editor, views: Sequence[View], kinds: Sequence[str] = VIEWS) -> None:
        self.ir, self.views = ir, list(views)
        while (op := ir.producer(self.views[-1].value)) and ir.kind(op) in kinds:
            if (index := _behind(op, self.views[-1].at, ir)) is None:
                break
            self.views.append(View(op.operands[0], index))
        self.value, self.index = self.views[-1]
        self.op, self.kind = op, ir.kind(op) if op else ""

    @staticmethod
    def of(value: SSAValue, ir: Editor, index: Index | None = None) -> Term:
        """In the frame of its own shape, unless an index is given."""
        return Term(ir, [View(value, identity(ir.shape(value)) if index is None else index)])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Term) and self.views[-1] == other.views[-1]

    def __hash__(self) -> int:
        return hash(self.views[-1])

    @property
    def shape(self) -> Shape:
        return self.index.shape

    @property
    def number(self) -> float | None:
        return self.ir.splat(self.value)

    @property
    def dtype(self) -> str:
        """The narrowest plain type that its values have passed through."""
        dtypes = [self.ir.dtype(view.value) for view in self.views]
        return "bf16" if any(each.startswith("bf") for each in dtypes) else dtypes[0]

    @property
    def is_constant(self) -> bool:
        return self.ir.is_constant(self.value)

    @property
    def has_one_user(self) -> bool:
        """Whether its op goes when its user does."""
        return all(self.ir.only_user(view.value) for view in self.views)

    def operands(self, *kinds: str) -> list[Term]:
        """Of an elementwise op of one of these kinds. Empty for any other."""
        if self.op is None or self.kind not in kinds:
            return []
        ir, found = self.ir, []
        for value in self.op.operands:
            index = through(self.index, broadcast_dims(ir.shape(value), ir.shape(self.value)))
            if index is None:
                return []
            found.append(Term.of(value, ir, index))
        return found

    def input(self) -> Term:
        """The first operand of an op that keeps its shape."""
        assert self.op is not None
        return Term.of(self.op.operands[0], self.ir, self.index)

    def reduced(self, axis: int, *kinds: str) -> Term | None:
        """What is reduced, if this is a reduction along that axis, broadcast back along it."""
        if self.op is None or self.kind not in kinds or self.index.varies(axis):
            return None
        x, gone = self.op.operands[0], Reduction(self.ir.call(self.op)).dims
        dims = row_major(self.ir.shape(x))
        index = through(self.index, tuple(run for i, run in enumerate(dims) if i not in gone))
        if index is None or not dims:
            return None
        index = index.with_axis(axis, (dims[i] for i in gone))
        return Term.of(x, self.ir, index) if index.shape == self.shape else None

    def lies_along(self, axis: int, dim: int) -> bool:
        """Whether an axis of the frame is just that dimension of its op's result."""
        return self.index.axes[axis] == identity(self.ir.shape(self.value)).axes[dim]

    def unsliced(self) -> Term:
        return Term(self.ir, self.views, (*VIEWS, *SLICES))

    def mapped(self, change: Callable[[Index], Index | None]) -> Term | None:
        """The term in another frame, or None if strides cannot describe that."""
        views = [View(v, index) for v, old in self.views if (index := change(old)) is not None]
        return Term(self.ir, views, ()) if views else None

    def reshaped(self, shape: Sequence[int]) -> Term | None:
        return self.mapped(lambda index: index.reshaped(shape))

    def permuted(self, order: Sequence[int]) -> Term:
        return Term(self.ir, [View(v, index.permuted(order)) for v, index in self.views], ())

    def first(self, *axes: int) -> Term:
        """Only the first position along these axes."""
        views = self.views
        for axis in axes:
            views = [View(value, index.with_axis(axis, ())) for value, index in views]
        return Term(self.ir, views, ())

    def compact(self) -> Term:
        """With size 1 along the axes that it is broadcast along."""
        return self.first(*(i for i in range(len(self.shape)) if not self.index.varies(i)))

    def build(self, dtype: str) -> SSAValue:
        """A value in the frame's shape, made from the view that needs the least work."""
        ir, shape = self.ir, self.shape

        def work(view: View) -> tuple[bool, ...]:
            held = ir.tensor(view.value)
            runs = merged(view.at.runs)
            return (
                not view.at.covers(math.prod(held.shape)),
                not all(run.stride for run in runs),
                len(runs) > 1,
                (1, 1, *held.shape)[-2:] != (1, 1, *shape)[-2:],
                held.dtype != dtype,
            )

        return arranged(*min(reversed(self.views), key=work), dtype, ir)


def _behind(op: Operation, index: Index, ir: Editor) -> Index | None:
    """An index into a view's result, as one into its operand."""
    kind, before, after = ir.kind(op), ir.tensor(op.operands[0]), ir.tensor(op.results[0])
    if before.dtype != after.dtype and not (
        is_float(before.dtype) and after.dtype in _PLAIN_FLOATS
    ):
        return None
    if kind in ("reshape", "typecast"):
        return index
    dims = row_major(before.shape)
    if kind in PERMUTES:
        return through(index, tuple(dims[dim] for dim in permutation_of(op, ir)))
    if kind == "concatenate_heads":
        return through(index, (dims[0], dims[2], dims[1], dims[3]))
    if kind in SLICES:
        taken = list(zip(Slice(ir.call(op)).ranges, dims, strict=True))
        if any(each.step < 0 or not each for each, _ in taken):
            return None
        walk = tuple(Run(len(each), each.step * dim.stride) for each, dim in taken)
        return through(index, walk, sum(each.start * dim.stride for each, dim in taken))
    runs: Axis = ()
    for dim, size in zip(dims, after.shape, strict=True):
        copies = Run(size // max(dim.size, 1), 0)
        runs += (copies, dim) if kind == "repeat" else (dim, copies)
    return through(index, runs)


def arranged(value: SSAValue, index: Index, dtype: str, ir: Editor) -> SSAValue:
    """Makes the ops that read a value at an index, which must reach all of it."""
    assert index.covers(math.prod(ir.shape(value)))
    if ir.dtype(value) == "f32":  # so that the narrower type is the one that is moved
        value = ir.cast(value, dtype)
    runs = [run for run in index.runs if run.stride]
    if len(merged(runs)) > 1:
        held, ones = sorted(runs, key=lambda run: -run.stride), max(len(index.axes) - len(runs), 0)
        value = ir.reshape(value, [*[1] * ones, *(run.size for run in held)])
        value = ir.permute(value, [*range(ones), *(ones + held.index(run) for run in runs)])
    value = ir.reshape(value, [math.prod(r.size for r in a if r.stride) for a in index.axes])
    value = ir.cast(value, dtype)
    return _repeated(value, index, ir)


def _repeated(value: SSAValue, index: Index, ir: Editor) -> SSAValue:
    if ir.shape(value) == index.shape:
        return value
    axes = index.axes
    if any(not run.stride for axis in axes for run in axis[1:]):  # only whole axes repeat
        axes = tuple((run,) for run in index.runs)
        value = ir.reshape(value, [run.size if run.stride else 1 for run in index.runs])
    counts = [axis[0].size if axis and not axis[0].stride else 1 for axis in axes]
    return ir.reshape(ir.op("repeat", value, repeat_dims=counts), index.shape)


def in_frame_of(source: Term, op: Operation) -> Term | None:
    """An elementwise op's result, in the frame of the op that one of its operands is a view of."""
    index = source.index.inverse(source.ir.shape(source.value))
    return None if index is None else Term(source.ir, [View(op.results[0], index)], ())


def last_view(value: SSAValue, ir: Editor) -> View:
    """The end of the reshapes, permutes and casts that alone read a value, indexed into it."""
    last, index = value, identity(ir.shape(value))
    while user := ir.only_user(last, "reshape", "typecast", *PERMUTES):
        step = _behind(user, identity(ir.shape(user.results[0])), ir)
        if step is None or (further := through(step, index.runs)) is None:
            break
        last, index = user.results[0], further
    return View(last, index)


def replacing(old: SSAValue, new: View, ir: Editor) -> dict[SSAValue, SSAValue]:
    """Puts a view in place of a value. The value's own views join it, and may cancel it."""
    last, index = last_view(old, ir)
    composed = through(index, new.at.runs)
    if composed is None:
        return {old: arranged(*new, ir.dtype(old), ir)}
    return {last: arranged(new.value, composed, ir.dtype(last), ir)}


def if_cheaper(op: Operation, new: View, ir: Editor) -> dict[SSAValue, SSAValue] | None:
    found = replacing(op.results[0], new, ir)
    return found if ir.saving(found) > 0 else None


def in_place_of(source: Term, new: SSAValue, op: Operation) -> SSAValue | None:
    """The op's result, made from a new value as `source` was from its own, if that is cheaper."""
    ir = source.ir
    return ir.if_cheaper(op, arranged(new, source.index, ir.dtype(op.results[0]), ir))


def padded(value: SSAValue, shape: Sequence[int], ir: Editor, fill: float = 0.0) -> SSAValue:
    """Grown at the end of each dimension to this shape."""
    sides = [n for old, new in zip(ir.shape(value), shape, strict=True) for n in (0, new - old)]
    if not any(sides):
        return value
    return ir.op("pad", value, padding=sides, value=fill, use_multicore=True)
