"""Functions that tt-mlir hoists to the host. Its runtime runs one on each device's piece.

Their rule joins those of their ops, so a weight that is transposed or fused there is split before.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from networkx.utils import UnionFind
from xdsl.dialects.builtin import TensorType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.dialects.plain import op_name
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.placement import HOST
from xdsl_ttnn.hardware.tensor import Shape, Tensor
from xdsl_ttnn.mesh.rules import rule_for
from xdsl_ttnn.mesh.rules.elementwise import FUNCTIONS
from xdsl_ttnn.mesh.rules.rule import FUSED, Rule
from xdsl_ttnn.rewrite.lift import attrs_of, body_of

# Of these, only a reshape has an attribute that changes with the shapes.
_UNDERSTOOD = frozenset({*FUNCTIONS, "typecast", "permute", "transpose", "reshape", "concat"})

Place = tuple[SSAValue, int]  # a dimension of a value


class Hoisted:
    """`factors` names each dimension of the function that may be split."""

    def __init__(self, function: FuncOp) -> None:
        block, ops, end = body_of(function)
        self.function, self.arguments, self.results = function, block.args, end.operands
        self._parts: Shape = ()
        self._same: UnionFind[object] = UnionFind()
        self._fixed: list[object] = []
        for op in ops:
            self._join(op)
        self.factors = dict(self._named())

    def rule(self, call: Call) -> Rule:
        operands, results = (
            [[self.factors.get(place, ".") for place in _places(value)] for value in side]
            for side in (self.arguments, self.results)
        )
        fused = FUSED in self.factors.values()
        return Rule.of(call, operands, results, parts=self._parts if fused else ())

    def _join(self, op: Operation) -> None:
        values, kind = (*op.operands, *op.results), op_name(op).removeprefix("ttir.")
        sides = (
            tuple(Tensor(shape_of(v), "f32", HOST) for v in s) for s in (op.operands, op.results)
        )
        rule = rule_for(Call(kind, attrs_of(op), *sides)) if kind in _UNDERSTOOD else None
        if not rule or len(rule.operands) != len(op.operands) or (rule.parts and self._parts):
            self._fixed += (place for value in values for place in _places(value))
            return
        self._parts = self._parts or rule.parts
        for value, dims in zip(values, (*rule.operands, *rule.results), strict=True):
            for place, factors in zip(_places(value), dims, strict=True):
                if len(factors) != 1 or factors[0] in rule.exact:
                    self._fixed.append(place)
                else:
                    own = factors[0] if factors[0].startswith(FUSED) else (op, factors[0])
                    self._same.union(place, own)

    def _named(self) -> Iterator[tuple[Place, str]]:
        """A dimension splits if it reaches a result, and no tensor has it twice."""
        same, block = self._same, self.function.body.block
        values = (*block.args, *(result for op in block.ops for result in op.results))
        members: defaultdict[object, list[Place]] = defaultdict(list)
        for place in (place for value in values for place in _places(value)):
            members[same[place]].append(place)
        fixed = {same[place] for place in self._fixed}
        fixed |= {root for root, each in members.items() if len({v for v, _ in each}) < len(each)}
        ends = {same[place] for value in self.results for place in _places(value)}
        starts = {same[place] for value in self.arguments for place in _places(value)}
        fused = {same[name]: name for name in list(same) if isinstance(name, str)}
        parts = fused.keys() - {same[FUSED]}
        intact = len(parts) == len(self._parts) and same[FUSED] in ends and parts <= starts
        usable = fused if intact and fixed.isdisjoint(fused) else {}
        for number, (root, places) in enumerate(members.items()):
            plain = root not in fixed and root not in fused and root in starts and root in ends
            if name := f"d{number}" if plain else usable.get(root):
                yield from ((place, name) for place in places)


def shape_of(value: SSAValue) -> Shape:
    return value.type.get_shape() if isinstance(value.type, TensorType) else ()


def _places(value: SSAValue) -> list[Place]:
    return [(value, dim) for dim in range(len(shape_of(value)))]
