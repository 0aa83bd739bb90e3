"""How each kind of op is computed in another frame."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.tensor import Shape, Tensor
from xdsl_ttnn.ops import kinds_of
from xdsl_ttnn.ops.elementwise import Elementwise
from xdsl_ttnn.ops.matmul import Product
from xdsl_ttnn.ops.movement import Pad, Slice, Slicing
from xdsl_ttnn.ops.reduction import Reduction
from xdsl_ttnn.simplifier.order.frames import Frame, into
from xdsl_ttnn.simplifier.order.relayout import Relayout

PRODUCTS = kinds_of(Product)


class Framed(NamedTuple):
    """An op in a frame."""

    call: Call
    # How each operand enters the frame; None if it stays. A constant may first have to be repeated.
    operands: tuple[Relayout | None, ...]
    result: Relayout  # from the op's own result to the call's


class _Plan(NamedTuple):
    shapes: tuple[Shape | None, ...]  # of the operands that enter the frame
    attrs: dict[str, Any]
    result: Shape | None = None  # with the operands' rank, if the op's own result has another


_Rule = Callable[[Call, Frame, tuple[bool, ...]], _Plan | None]


@remembered
def framed(call: Call, frame: Frame, constant: tuple[bool, ...]) -> Framed | None:
    """None if the op cannot be computed in the frame."""
    plan = RULES[call.kind](call, frame, constant)
    if plan is None:
        return None
    (old,) = call.results
    result = into(frame, plan.result or old.shape)
    changes = tuple(None if shape is None else into(frame, shape) for shape in plan.shapes)
    if result is None or changes.count(None) != plan.shapes.count(None):
        return None
    operands = tuple(
        Tensor(change.target if change else tensor.shape, tensor.dtype)
        for tensor, change in zip(call.operands, changes, strict=True)
    )
    attrs = call.attrs.with_fields(**plan.attrs)
    new = Call(call.kind, attrs, operands, (Tensor(result.target, old.dtype),))
    return Framed(new, changes, result._replace(source=old.shape))


def _first_only(call: Call, **attrs: Any) -> _Plan:
    return _Plan((call.operands[0].shape, *[None] * (len(call.operands) - 1)), attrs)


def _elementwise(call: Call, frame: Frame, constant: tuple[bool, ...]) -> _Plan | None:
    """An operand that spans only a part of a new dimension cannot be broadcast along it."""
    whole = call.results[0].shape
    if (result := into(frame, whole)) is None:
        return None
    shapes = []
    for tensor, is_constant in zip(call.operands, constant, strict=True):
        if (change := into(frame, tensor.shape)) is None:
            return None
        sizes = zip(change.target, result.target, strict=True)
        broadcasts = all(size in (1, full) for size, full in sizes)
        if not broadcasts and not is_constant:
            return None
        shapes.append(tensor.shape if broadcasts else whole)
    return _Plan(tuple(shapes), {})


def _reduction(call: Call, frame: Frame, constant: tuple[bool, ...]) -> _Plan | None:
    shape, dims = call.operands[0].shape, Reduction(call).dims
    if not (axes := frame.axes({dim - len(shape) for dim in dims}, shape)):
        return None
    kept = tuple(1 if dim in dims else size for dim, size in enumerate(shape))
    return _Plan((shape,), {"dim_arg": axes, "keep_dim": True}, kept)


def _own_axis(frame: Frame, dim: int, shape: Shape) -> int | None:
    """The new dimension that is just this one."""
    found = frame.axis(dim % len(shape) - len(shape), shape) if shape else None
    return found[0] if found and found[1] == 1 else None


def _softmax(call: Call, frame: Frame, constant: tuple[bool, ...]) -> _Plan | None:
    axis = _own_axis(frame, call.attrs["dimension"], call.operands[0].shape)
    return None if axis is None else _first_only(call, dimension=axis)


def _by_rows(call: Call, frame: Frame, constant: tuple[bool, ...]) -> _Plan | None:
    """Norms, and products with one matrix, take each row alone. The rows must stay whole."""
    if len(frame.groups) < 2 or call.attrs.get("transpose_a"):
        return None
    x, *others = (tensor.shape for tensor in call.operands)
    ranks = [2, 1] if call.kind in PRODUCTS else [1, 1]
    shared = all(
        set(shape[:-rank]) <= {1} and rank <= len(shape) <= len(frame.groups)
        for shape, rank in zip(others, ranks, strict=False)
    )
    last = {_own_axis(frame, -1, shape) for shape in (x, call.results[0].shape)}
    return _first_only(call) if shared and last == {len(frame.groups) - 1} else None


def _concat(call: Call, frame: Frame, constant: tuple[bool, ...]) -> _Plan | None:
    shape = call.results[0].shape
    found = frame.axis(call.attrs["dim"] % len(shape) - len(shape), shape)
    return found and _Plan(tuple(tensor.shape for tensor in call.operands), {"dim": found[0]})


def _slice(call: Call, frame: Frame, constant: tuple[bool, ...]) -> _Plan | None:
    shape = call.operands[0].shape
    if (change := into(frame, shape)) is None:
        return None
    ranges = [range(size) for size in change.target]
    for dim, taken in enumerate(Slice(call).ranges, -len(shape)):
        if taken == range(shape[dim]):
            continue
        found = frame.axis(dim, shape)
        if found is None or not taken or taken.step < 0 or (taken.step > 1 and found[1] > 1):
            return None
        axis, inner = found
        ranges[axis] = range(taken.start * inner, (taken[-1] + 1) * inner, taken.step)
    begins, ends, steps = zip(*((r.start, r.stop, r.step) for r in ranges), strict=True)
    return _first_only(call, begins=begins, ends=ends, step=steps)


def _pad(call: Call, frame: Frame, constant: tuple[bool, ...]) -> _Plan | None:
    padding = [0] * (2 * len(frame.groups))
    for dim, sides in enumerate(Pad(call).sides):
        if any(sides):
            if (axis := _own_axis(frame, dim, call.results[0].shape)) is None:
                return None
            padding[2 * axis : 2 * axis + 2] = sides
    return _first_only(call, padding=tuple(padding))


RULES: dict[str, _Rule] = {
    **dict.fromkeys((*kinds_of(Elementwise), "typecast"), _elementwise),
    **dict.fromkeys(kinds_of(Reduction), _reduction),
    **dict.fromkeys(kinds_of(Slicing), _slice),
    **dict.fromkeys(("layer_norm", "rms_norm", *PRODUCTS), _by_rows),
    "softmax": _softmax,
    "concat": _concat,
    "pad": _pad,
}
