"""Reads runs of reshapes and permutes out of the graph, prices them, and writes them back."""

from __future__ import annotations

from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.tensor import ELEMENT_BYTES, Tensor
from xdsl_ttnn.ops.movement import Permute, Transpose
from xdsl_ttnn.rewrite.logical.choice import repaged
from xdsl_ttnn.simplifier.editor import NEVER_US, Editor
from xdsl_ttnn.simplifier.order.relayout import (
    Relayout,
    before_transpose,
    compose,
    permuting,
    reshaping,
    spellings,
)

KINDS = ("reshape", "permute", "transpose")
# Even a view is a step between its neighbours, so that between equals the shorter run wins.
STEP_US = 0.01
_LONGEST = 16


class Chain(NamedTuple):
    """A value, as a relayout of the nearest value above it that is no reshape or permute."""

    root: SSAValue
    change: Relayout
    ops: tuple[Operation, ...]  # the last one first


def step_of(op: Operation, ir: Editor) -> Relayout | None:
    """What an op does, if it only reshapes or permutes."""
    if ir.kind(op) not in KINDS:
        return None
    call = ir.call(op)
    (source,), (result,) = call.operands, call.results
    if source.dtype != result.dtype or 0 in source.shape:
        return None
    if call.kind == "reshape":
        return reshaping(source.shape, result.shape)
    spec = Permute(call) if call.kind == "permute" else Transpose(call)
    return permuting(source.shape, spec.permutation)


def chain_of(value: SSAValue, ir: Editor, sole: bool = False) -> Chain:
    """With `sole`, it stops below a value that has other users."""
    chain = Chain(value, reshaping(ir.shape(value), ir.shape(value)), ())
    find = ir.sole_producer if sole else ir.producer
    while len(chain.ops) < _LONGEST and (op := find(chain.root, *KINDS)):
        step = step_of(op, ir)
        if step is None or (change := compose(step, chain.change)) is None:
            break
        chain = Chain(op.operands[0], change, (*chain.ops, op))
    return chain


def price(change: Relayout, dtype: str, ir: Editor, to_rows: bool = False) -> float:
    """Estimated microseconds, from tiles to tiles or to rows."""
    return _cheapest(change, dtype, ir, to_rows)[0]


def apply(value: SSAValue, change: Relayout, ir: Editor) -> SSAValue:
    """The value after a relayout, in its cheapest spelling."""
    if ir.is_constant(value):
        calls = next(iter(_options(change, ir.dtype(value))))
    else:
        calls = _cheapest(change, ir.dtype(value), ir)[1]
    for call in calls:
        (value,) = ir.emit(call, [value])
    return value


def rearranged(value: SSAValue, change: Relayout, ir: Editor) -> SSAValue:
    """As `apply`, but straight from the root of the value's own reshapes and permutes."""
    chain = chain_of(value, ir)
    whole = compose(chain.change, change)
    return apply(value, change, ir) if whole is None else apply(chain.root, whole, ir)


def _cheapest(
    change: Relayout, dtype: str, ir: Editor, to_rows: bool = False
) -> tuple[float, tuple[Call, ...]]:
    key = change, dtype, to_rows
    if key not in ir.relayouts:
        source = Tensor(change.source, dtype)
        priced = ((_run_us(source, calls, to_rows, ir), calls) for calls in _options(change, dtype))
        ir.relayouts[key] = min(priced, key=lambda each: each[0])
    return ir.relayouts[key]


def _run_us(tensor: Tensor, calls: tuple[Call, ...], to_rows: bool, ir: Editor) -> float:
    """Each call may be made on tiles or on rows, whichever makes the whole run the fastest."""
    chooser = ir.context.chooser
    layouts = (True, False) if tensor.dtype in ELEMENT_BYTES else (True,)
    times = {True: 0.0}  # to have the tensor so far, by whether it is tiled

    def ready(tiled: bool) -> float:
        return min(
            t + (has != tiled and chooser.repaging_us(tensor, has)) for has, t in times.items()
        )

    for call in calls:
        own = {tiled: chooser.interleaved_us(repaged(call, tiled)) for tiled in layouts}
        times = {t: ready(t) + STEP_US + (NEVER_US if us is None else us) for t, us in own.items()}
        tensor = call.results[0]
    return ready(not to_rows)


@remembered
def _options(change: Relayout, dtype: str) -> list[tuple[Call, ...]]:
    source, target = Tensor(change.source, dtype), Tensor(change.target, dtype)
    if not change.permutes:
        return [_reshape(source, target)]
    found = []
    for shape, order in dict.fromkeys(spellings(change)):
        before, after = Tensor(shape, dtype), Tensor(tuple(shape[dim] for dim in order), dtype)
        permute = Call("permute", Record(permutation=order), (before,), (after,))
        found.append((*_reshape(source, before), permute, *_reshape(after, target)))
    if first := before_transpose(change):
        batch, height, width = first.target
        before, after = Tensor(first.target, dtype), Tensor((batch, width, height), dtype)
        transpose = Call("permute", Record(permutation=(0, 2, 1)), (before,), (after,))
        found += [(*calls, transpose, *_reshape(after, target)) for calls in _options(first, dtype)]
    return sorted(dict.fromkeys(found), key=len)


def _reshape(source: Tensor, target: Tensor) -> tuple[Call, ...]:
    call = Call("reshape", Record(shape=target.shape), (source,), (target,))
    return () if source == target else (call,)
