"""Random inputs that suit their uses: indices in range, variances positive, weights scaled."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.program import Program
from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.ops import namesake, view
from xdsl_ttnn.ops.attention import Decode, PagedDecode
from xdsl_ttnn.ops.convolution import Convolution
from xdsl_ttnn.ops.elementwise import PowScalar
from xdsl_ttnn.ops.matmul import Product
from xdsl_ttnn.ops.norm import BatchNorm
from xdsl_ttnn.sim.collectives import COLLECTIVES
from xdsl_ttnn.sim.executable import CALLS, Executable
from xdsl_ttnn.sim.ops import KERNELS
from xdsl_ttnn.sim.rounding import INTEGERS, Array, rounded

_FREE_INTEGERS = (1, 8)  # none is zero, as they may be divisors or masks
_WANT_POSITIVE = frozenset({"sqrt", "rsqrt", "log", "log1p", "reciprocal", "pow", "pow_tensor"})
_KEEP_THE_SIGN = frozenset(
    {"add", "multiply", "divide", "div", "sum", "mean", "max", "min", "maximum", "minimum", "pad"}
    | {"relu", "relu6", "gelu", "silu", "tanh", "where"}
)


class Need(NamedTuple):
    """What the uses of a value ask of it."""

    below: float = math.inf  # it is an index into this many
    positive: bool = False
    fan_in: int = 1  # it is a weight, and this many of its elements are summed

    def __or__(self, other: Need) -> Need:
        below, positive = min(self.below, other.below), self.positive or other.positive
        return Need(below, positive, max(self.fan_in, other.fan_in))


def needs_of(executable: Executable) -> list[Need]:
    """One for each argument of the entry."""
    entry = executable.entry
    return _needs(executable, entry, [Need()] * len(entry.returned), ())


def seeded(shape: Shape, dtype: str, need: Need, seed: int, index: int) -> Array:
    """Each argument has a stream of its own, so giving one doesn't change the others."""
    random = np.random.default_rng([seed, index])
    if need.below < math.inf:
        limit = np.iinfo(INTEGERS[dtype]).max + 1 if dtype in INTEGERS else 256  # exact in bf16
        return rounded(random.integers(0, min(int(need.below), limit), shape), dtype)
    if dtype in INTEGERS:
        return rounded(random.integers(*_FREE_INTEGERS, shape), dtype)
    values = random.random(shape, np.float32)
    if need.positive:
        values += 0.5
        values /= need.fan_in
    else:
        values -= 0.5
        values *= math.sqrt(12 / need.fan_in)  # the variance is 1 / fan_in
    return rounded(values, dtype)


def _needs(
    executable: Executable, program: Program, wanted: Sequence[Need], callers: tuple[str, ...]
) -> list[Need]:
    needs: defaultdict[int, Need] = defaultdict(Need)
    for value, need in zip(program.returned, wanted, strict=False):
        needs[value] |= need
    for step in reversed(program.steps):
        results = [needs[value] for value in step.results]
        callee = executable.callee(step.call) if step.call.kind in CALLS else None
        if callee is not None and callee.name not in callers:
            found = list(enumerate(_needs(executable, callee, results, (*callers, callee.name))))
        else:
            found = [*_own_needs(step.call)]
            found += (pair for need in results for pair in _passed_on(step.call, need))
        for place, need in found:
            if place < len(step.operands):
                needs[step.operands[place]] |= need
    return [needs[value] for value in range(len(program.arguments))]


def _own_needs(call: Call) -> Iterator[tuple[int, Need]]:
    kind, op = call.kind.removeprefix("ttir."), namesake(call)
    shapes = [operand.shape for operand in call.operands]
    if kind in _WANT_POSITIVE or (isinstance(op, PowScalar) and op.rhs % 1):
        yield 0, Need(positive=True)
    elif kind in ("divide", "div", "remainder"):
        yield 1, Need(positive=True)
    elif isinstance(op, BatchNorm) and (variance := op.place("running_var")):
        yield variance, Need(positive=True)
    elif isinstance(op, Product):
        summed = -1 if op.transpose_b or len(shapes[1]) == 1 else -2
        yield 1, Need(fan_in=shapes[1][summed])
    elif call.kind in ("conv1d", "conv2d", "conv_transpose2d"):
        yield 1, Need(fan_in=Convolution(op.delegate).fan_in)
    else:
        yield from ((place, Need(below=bound)) for place, bound in _index_bounds(call, kind))


def _index_bounds(call: Call, kind: str) -> Iterator[tuple[int, int]]:
    shapes = [operand.shape for operand in call.operands]
    if kind == "embedding":
        yield 0, math.prod(shapes[1][:-1])
    elif kind in ("gather", "scatter") and "dim" in call.attrs:
        yield 1, shapes[0][call.attrs["dim"]]
    elif kind == "nlp_create_qkv_heads_decode":
        yield 1, math.prod(shapes[0][:-1]) - call.results[0].shape[1] + 1
    elif kind in ("update_cache", "paged_update_cache"):
        yield 2, shapes[0][2] * (shapes[3][-1] if len(shapes) > 3 else 1)
        yield 3, shapes[0][0]
    elif kind == "paged_fill_cache":
        yield 2, shapes[0][0]
        yield 3, shapes[2][0]
    elif isinstance(op := view(call), Decode | PagedDecode):
        if table := isinstance(op, PagedDecode) and op.place("page_table"):
            yield table, shapes[1][0]
        if place := op.place("cur_pos_tensor"):
            yield place, shapes[1][2] * (shapes[table][-1] if table else 1)


def _passed_on(call: Call, need: Need) -> Iterator[tuple[int, Need]]:
    """What a need of the result asks of the operands."""
    kind, places = call.kind.removeprefix("ttir."), range(len(call.operands))
    if kind == "embedding":
        yield 1, need
    elif kind in ("gather", "slice_dynamic"):
        yield 0, need
    elif call.kind in COLLECTIVES or (call.kind in KERNELS and KERNELS[call.kind].copies):
        yield from ((place, need) for place in places)
    elif kind in _KEEP_THE_SIGN:
        # Arithmetic may add an offset to an index, so its operands stay well below the bound.
        below = max(1, need.below // 4) if need.below < math.inf else math.inf
        largest = max(places, key=lambda place: math.prod(call.operands[place].shape), default=0)
        for place in places:
            scaled = need.fan_in if place == largest and kind in ("multiply", "pad") else 1
            yield place, Need(below, need.positive, scaled)
