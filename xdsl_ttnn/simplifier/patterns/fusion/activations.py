"""Sigmoid, SiLU and GELU from their formulas."""

from __future__ import annotations

import math
from collections.abc import Iterator

from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.simplifier.editor import Editor
from xdsl_ttnn.simplifier.pattern import Stage, rewrite
from xdsl_ttnn.simplifier.patterns.fusion.algebra import (
    PRODUCTS,
    SUMS,
    Polynomial,
    is_about,
    polynomial,
    product,
    reaches,
    scale,
    scaled,
    shifted,
    times,
    upstream,
)
from xdsl_ttnn.simplifier.patterns.fusion.terms import Term

_ROOT_HALF, _SLOPE, _CUBIC = math.sqrt(0.5), math.sqrt(2 / math.pi), 0.044715
# For each function g that GELU is spelled with: GELU in x and g, and g's argument in x.
_GELU: dict[str, tuple[Polynomial, Polynomial]] = {
    "erf": ({(1, 0): 0.5, (1, 1): 0.5}, {(1,): _ROOT_HALF}),
    "erfc": ({(1, 1): 0.5}, {(1,): -_ROOT_HALF}),
    "tanh": ({(1, 0): 0.5, (1, 1): 0.5}, {(1,): _SLOPE, (3,): _SLOPE * _CUBIC}),
    "sigmoid": ({(1, 1): 1.0}, {(1,): 2 * _SLOPE, (3,): 2 * _SLOPE * _CUBIC}),
}
_APPROXIMATE = ("tanh", "sigmoid")  # within 0.0005 of GELU, which is below the rounding of bf16


def _gates(op: Operation, ir: Editor, *kinds: str) -> Iterator[tuple[Term, Term]]:
    """The op's result, with each function of these kinds that its arithmetic reads."""
    if reaches(op, ir, kinds, (*PRODUCTS, *SUMS)):
        result = Term.of(op.results[0], ir)
        yield from ((result, term) for term in upstream(result, 3) if term.kind in kinds)


def _equals(found: Polynomial | None, wanted: Polynomial, dtype: str) -> bool:
    if found is None or found.keys() != wanted.keys():
        return False
    return all(is_about(found[key], wanted[key], dtype, roundings=2) for key in wanted)


@rewrite("sigmoid", "divide", "reciprocal", stage=Stage.FUSE)
def over_one_plus_exp(op: Operation, ir: Editor) -> SSAValue | None:
    """`y / (1 + exp(-x))` is `y * sigmoid(x)`."""
    if not reaches(op, ir, ("exp",), SUMS, depth=2):
        return None
    dtype = ir.dtype(op.results[0])
    operands = Term.of(op.results[0], ir).operands("divide", "reciprocal")
    power, one = shifted(operands[-1])
    if one != 1 or power.kind != "exp":
        return None
    factor, x = scaled(power.input())
    gate = ir.op("sigmoid", scale(x.build(dtype), -factor, ir))
    if len(operands) > 1 and operands[0].number != 1:
        gate = ir.op("multiply", operands[0].build(dtype), gate)
    return ir.if_cheaper(op, gate)


@rewrite("silu", "multiply", stage=Stage.FUSE)
def product_with_sigmoid(op: Operation, ir: Editor) -> SSAValue | None:
    """`x * sigmoid(a * x)` is `silu(a * x) / a`, whose scales can then fold into weights."""
    for result, gate in _gates(op, ir, "sigmoid") if ir.has("silu") else ():
        factor, x = scaled(gate.input())
        rest = product(result, x.__eq__).over((x, 1), (gate, 1))
        if rest is None or not gate.has_one_user:
            continue
        silu = ir.op("silu", gate.input().build(ir.dtype(op.results[0])))
        found = times(silu, rest._replace(factor=rest.factor / factor), ir)
        # The scale that is left is cheaper than the product of two tensors that it replaces.
        return found if factor != 1 and not rest.powers else found and ir.if_cheaper(op, found)
    return None


@rewrite("gelu", "multiply", "divide", "add", stage=Stage.FUSE)
def gelu_formula(op: Operation, ir: Editor) -> SSAValue | None:
    """`x/2 * (1 + erf(x / sqrt 2))`, or for values of bf16 its approximation with tanh."""
    for result, gate in _gates(op, ir, *_GELU):
        outer, inner = _GELU[gate.kind]
        for x in upstream(argument := gate.input()):
            if gate.kind in _APPROXIMATE and x.dtype != "bf16":
                continue
            if _equals(polynomial(argument, [x]), inner, x.dtype) and _equals(
                polynomial(result, [x, gate]), outer, x.dtype
            ):
                return ir.if_cheaper(op, ir.op("gelu", x.build(ir.dtype(op.results[0]))))
    return None
