"""Arithmetic in forms that don't depend on how it was ordered or grouped."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.simplifier.editor import Editor
from xdsl_ttnn.simplifier.patterns.fusion.terms import Term, is_float, source_of

POWERS = ("pow", "pow_tensor", "pow_scalar")
PRODUCTS = ("multiply", "divide", "reciprocal", "neg", *POWERS)
SUMS = ("add", "subtract")
_EXPONENTS = {"reciprocal": -1.0, "sqrt": 0.5, "rsqrt": -0.5}
_DEEPEST = 6  # ops that one expression is followed through, which keeps matching linear
_ROUNDING = {"f32": 2.0**-16}
_COARSE_ROUNDING = 2.0**-8

Polynomial = dict[tuple[int, ...], float]  # the coefficient of each product of variables' powers


def is_about(found: float, wanted: float, dtype: str, roundings: int = 1) -> bool:
    """Whether a constant is the wanted one, as nearly as its type can hold it."""
    return math.isclose(found, wanted, rel_tol=roundings * _ROUNDING.get(dtype, _COARSE_ROUNDING))


def reaches(
    op: Operation, ir: Editor, kinds: Sequence[str], over: Sequence[str], depth: int = 3
) -> bool:
    """Whether an op of these kinds lies a few ops upstream. A quick test, which builds no terms."""
    for value in op.operands:
        source = None if ir.is_constant(value) else source_of(value, ir)
        kind = ir.kind(source) if source else ""
        if kind in kinds:
            return True
        if source and depth > 1 and kind in over and reaches(source, ir, kinds, over, depth - 1):
            return True
    return False


def arithmetic(term: Term, *kinds: str) -> list[Term]:
    """The operands of an op on floats. Integers divide and overflow by other laws."""
    return term.operands(*kinds) if is_float(term.ir.dtype(term.value)) else []


def as_power(term: Term) -> tuple[Term, float] | None:
    """The base and the exponent of a root, a reciprocal or a constant power."""
    operands = arithmetic(term, *_EXPONENTS, *POWERS)
    if not operands or term.op is None:
        return None
    if term.kind == "pow_scalar":
        return operands[0], float(term.ir.attrs(term.op)["rhs"])
    exponent = _EXPONENTS.get(term.kind) or operands[1].number
    return None if exponent is None else (operands[0], exponent)


def scaled(term: Term) -> tuple[float, Term]:
    """The term as a number times another."""
    factor = 1.0
    while operands := arithmetic(term, "multiply", "divide", "neg"):
        first, last = operands[0].number, operands[-1].number
        if term.kind == "neg":
            factor, term = -factor, operands[0]
        elif last and math.isfinite(last):
            factor, term = factor * (last if term.kind == "multiply" else 1 / last), operands[0]
        elif first and math.isfinite(first) and term.kind == "multiply":
            factor, term = factor * first, operands[1]
        else:
            break
    return factor, term


def addends(term: Term) -> list[tuple[float, Term]]:
    """The two sides of a sum or a difference, each with its sign. Empty for any other term."""
    signs = 1.0, (-1.0 if term.kind == "subtract" else 1.0)
    return list(zip(signs, arithmetic(term, *SUMS), strict=False))


def shifted(term: Term) -> tuple[Term, float]:
    """The term as another plus a number."""
    sides = addends(term)
    for (sign, rest), (factor, other) in (sides, sides[::-1]) if sides else ():
        if sign > 0 and other.number is not None:
            return rest, factor * other.number
    return term, 0.0


class Product(NamedTuple):
    factor: float
    powers: dict[Term, int]

    def over(self, *terms: tuple[Term, int]) -> Product | None:
        """What is left without these powers, if it holds them."""
        if any(self.powers.get(term) != power for term, power in terms):
            return None
        gone = [term for term, _ in terms]
        return Product(self.factor, {t: p for t, p in self.powers.items() if t not in gone})


def product(term: Term, is_whole: Callable[[Term], bool] = lambda _: False) -> Product:
    """The term as a number times whole powers of others. `is_whole` keeps a factor in one piece."""
    powers, factor = Counter[Term](), 1.0

    def gather(each: Term, power: int, depth: int) -> None:
        nonlocal factor
        if (number := each.number) and 1e-30 < abs(number) < 1e30 and abs(power) <= 4:
            factor *= number**power
        elif not depth or is_whole(each):
            powers[each] += power
        elif operands := arithmetic(each, "multiply", "divide", "neg"):
            factor *= (-1) ** (power % 2) if each.kind == "neg" else 1
            for operand, sign in zip(operands, (1, 1 - 2 * (each.kind == "divide")), strict=False):
                gather(operand, power * sign, depth - 1)
        elif (found := as_power(each)) and found[1].is_integer():
            gather(found[0], power * int(found[1]), depth - 1)
        else:
            powers[each] += power

    gather(term, 1, _DEEPEST)
    return Product(factor, dict(powers))


def times(value: SSAValue, rest: Product, ir: Editor) -> SSAValue | None:
    """Multiplies a value, in the frame's shape, by what a match left over of a product."""
    dtype = ir.dtype(value)
    if any(abs(power) != 1 for power in rest.powers.values()):
        return None
    for term, power in rest.powers.items():
        value = ir.op("multiply" if power > 0 else "divide", value, term.compact().build(dtype))
    return scale(value, rest.factor, ir)


def scale(value: SSAValue, factor: float, ir: Editor) -> SSAValue:
    if is_about(factor, 1, "f32"):
        return value
    ones = (1,) * len(ir.shape(value))
    return ir.op("multiply", value, ir.full(ones, factor, ir.dtype(value)))


def polynomial(term: Term, variables: Sequence[Term], depth: int = _DEEPEST) -> Polynomial | None:
    """The term multiplied out, if it depends on nothing but these variables."""
    if term in variables:
        return {tuple(int(term == each) for each in variables): 1.0}
    if term.number is not None:
        return {(0,) * len(variables): term.number}
    if not depth:
        return None
    factor, rest = scaled(term)
    power = as_power(term)
    if rest is not term:
        products = [(factor, [rest])]
    elif power and power[1] in (2, 3):
        products = [(1.0, [power[0]] * int(power[1]))]
    elif operands := arithmetic(term, "multiply"):
        products = [(1.0, operands)]
    else:
        products = [(sign, [side]) for sign, side in addends(term)]
    total: Polynomial = {}
    for factor, factors in products:
        part = {(0,) * len(variables): factor}
        for each in factors:
            if (expanded := polynomial(each, variables, depth - 1)) is None:
                return None
            part = _multiplied(part, expanded)
        total = {key: total.get(key, 0) + part.get(key, 0) for key in total | part}
    return total or None


def _multiplied(a: Polynomial, b: Polynomial) -> Polynomial:
    found: Polynomial = {}
    for left, first in a.items():
        for right, second in b.items():
            key = tuple(map(sum, zip(left, right, strict=True)))
            found[key] = found.get(key, 0) + first * second
    return found


def upstream(term: Term, depth: int = _DEEPEST) -> list[Term]:
    """The term and those that its arithmetic reads, the nearest first, without the numbers."""
    found, level = {term: None}, [term]
    for _ in range(depth):
        operands = (each for t in level for each in arithmetic(t, *PRODUCTS, *SUMS))
        level = [each for each in dict.fromkeys(operands) if each not in found]
        level = [each for each in level if each.number is None]
        found.update(dict.fromkeys(level))
    return list(found)
