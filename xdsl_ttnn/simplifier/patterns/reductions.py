"""Reductions that read their operand where it lies, and pools in their place."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.ops import kinds_of
from xdsl_ttnn.ops.reduction import Reduction
from xdsl_ttnn.simplifier.editor import Editor
from xdsl_ttnn.simplifier.order import chains
from xdsl_ttnn.simplifier.order.relayout import Piece, Relayout, pieces, relayout
from xdsl_ttnn.simplifier.pattern import Stage, rewrite


@rewrite("keep-dims", "reshape")
def reshape_of_reduction(op: Operation, ir: Editor) -> SSAValue | None:
    """A reshape that puts back the dimensions that a reduction dropped."""
    inner = ir.sole_producer(op.operands[0], *kinds_of(Reduction))
    if inner is None:
        return None
    kept = ir.remake(inner, inner.operands[0], keep_dim=True)
    return kept if ir.tensor(kept) == ir.tensor(op.results[0]) else None


class _Source:
    """What a reduction's operand is a relayout of, in pieces, and which of them it reduces."""

    def __init__(self, op: Operation, ir: Editor) -> None:
        self.chain, self._dims = chains.chain_of(op.operands[0], ir), Reduction(ir.call(op)).dims
        self._moved = pieces(self.chain.change) or ()
        self.pieces, self._result = sorted(self._moved), ir.shape(op.results[0])

    def is_reduced(self, piece: Piece) -> bool:
        return piece.target_dim in self._dims

    def finish(self, value: SSAValue, ir: Editor) -> SSAValue:
        """The reduction's result, from the same numbers in the source's order."""
        kept = [piece for piece in self.pieces if not self.is_reduced(piece)]
        order = [kept.index(piece) for piece in self._moved if piece in kept]
        change: Relayout = relayout(ir.shape(value), [p.size for p in kept], order, self._result)
        return chains.apply(value, change, ir)


@rewrite("reduce-first", Reduction, stage=Stage.LATE)
def reduction_of_relayout(op: Operation, ir: Editor) -> SSAValue | None:
    """Reduces before the reshapes and permutes, which then move only the small result."""
    source = _Source(op, ir)
    if not source.chain.ops or not any(map(source.is_reduced, source.pieces)):
        return None
    forms = []
    for shape, dims in dict.fromkeys(_groupings(source, ir)):
        x = ir.reshape(source.chain.root, shape)
        for keep in (True, False) if len(dims) < len(shape) else (True,):
            forms.append(source.finish(ir.remake(op, x, dim_arg=dims, keep_dim=keep), ir))
    return ir.cheapest(op, *forms)


def _groupings(source: _Source, ir: Editor) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
    """Shapes for the source in which each dimension is wholly reduced or wholly kept."""
    shape = ir.shape(source.chain.root)
    reduced = {piece.source_dim for piece in source.pieces if source.is_reduced(piece)}
    if all(source.is_reduced(p) for p in source.pieces if p.source_dim in reduced):
        yield shape, tuple(sorted(reduced))
        return
    runs = groupby(source.pieces, lambda piece: (piece.source_dim, source.is_reduced(piece)))
    sizes = [(_size(list(run)), is_reduced) for (_, is_reduced), run in runs]
    dims = tuple(dim for dim, (_, is_reduced) in enumerate(sizes) if is_reduced)
    yield tuple(size for size, _ in sizes), dims


def _size(run: Sequence[Piece]) -> int:
    return math.prod(piece.size for piece in run)


@rewrite("global-pool", "sum", "mean", "max", stage=Stage.LATE)
def reduction_over_pixels(op: Operation, ir: Editor) -> SSAValue | None:
    """A pool reads each image's rows from a flat batch, which a reduction needs reshaped."""
    source = _Source(op, ir)
    runs = [(key, list(run)) for key, run in groupby(source.pieces, source.is_reduced)]
    if [key for key, _ in runs] not in ([False, True, False], [True, False]):
        return None
    x, window, channels = source.chain.root, runs[-2][1], _size(runs[-1][1])
    if ir.shape(x)[-1] != channels or {ir.dtype(x), ir.dtype(op.results[0])} != {"bf16"}:
        return None
    pixels, batch = _size(window), _size(runs[0][1]) if len(runs) == 3 else 1
    height = next(n for n in range(math.isqrt(pixels), 0, -1) if pixels % n == 0)
    image = height, pixels // height
    pooled = ir.op(
        "max_pool2d" if ir.kind(op) == "max" else "avg_pool2d",
        ir.reshape(x, (1, 1, batch * pixels, channels)),
        batch_size=batch,
        input_height=image[0],
        input_width=image[1],
        channels=channels,
        kernel_size=image,
        stride=(1, 1),
        padding=(0, 0),
        dilation=(1, 1),
        ceil_mode=False,
    )
    if ir.kind(op) == "sum":
        pooled = ir.op("multiply", pooled, ir.full((1, 1, 1, 1), float(pixels), "bf16"))
    return ir.if_cheaper(op, source.finish(pooled, ir))
