"""Casts that undo each other, or that only surround one op."""

from __future__ import annotations

from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.ops import kinds_of
from xdsl_ttnn.ops.elementwise import Binary, Unary
from xdsl_ttnn.ops.movement import Concat, Rearrangement
from xdsl_ttnn.simplifier.editor import Editor
from xdsl_ttnn.simplifier.pattern import Stage, rewrite

# The data types that hold every value of another.
_WIDER = {
    "bf16": ("f32",),
    "f16": ("f32",),
    "bfp_bf8": ("bf16", "f32"),
    "bfp_bf4": ("bf16", "f32"),
    "u8": ("u16", "u32", "si32", "bf16", "f32"),
    "u16": ("u32", "si32", "f32"),
}
_ROUNDING_ONCE = kinds_of(Unary, Binary, Rearrangement, Concat)


def is_lossless(source: str, target: str) -> bool:
    return source == target or target in _WIDER.get(source, ())


@rewrite("cast-chain", "typecast")
def cast_of_lossless_cast(op: Operation, ir: Editor) -> SSAValue | None:
    inner = ir.producer(op.operands[0], "typecast")
    if inner is None or not is_lossless(ir.dtype(inner.operands[0]), ir.dtype(inner.results[0])):
        return None
    return ir.cast(inner.operands[0], ir.dtype(op.results[0]))


@rewrite("cast-sandwich", "typecast", stage=Stage.LATE)
def op_between_casts(op: Operation, ir: Editor) -> SSAValue | None:
    """One op between casts from bf16 to f32 and back rounds once, as the op in bf16 does."""
    inner = ir.sole_producer(op.operands[0], *_ROUNDING_ONCE)
    if inner is None or (ir.dtype(op.operands[0]), ir.dtype(op.results[0])) != ("f32", "bf16"):
        return None
    casts = [cast for value in inner.operands if (cast := ir.producer(value, "typecast"))]
    narrow = [cast.operands[0] for cast in casts if ir.dtype(cast.operands[0]) == "bf16"]
    if len(narrow) != len(inner.operands):
        return None
    return ir.if_cheaper(op, ir.remake(inner, *narrow, dtype="bf16"))
