"""Chooses between tiles and rows for the ops that only move data.

A tensor with a narrow last dimension is mostly padding when tiled, and many reshapes that pick
tiles apart are free on rows. Changing pages costs a program at each edge of the ops that change.
"""

from __future__ import annotations

from collections.abc import Container, Iterator
from functools import partial

from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.tensor import ELEMENT_BYTES
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.ops import kinds_of
from xdsl_ttnn.ops.movement import Concat, Rearrangement
from xdsl_ttnn.rewrite.logical.choice import repaged
from xdsl_ttnn.rewrite.logical.legalize import EITHER_PAGES
from xdsl_ttnn.simplifier.editor import NEVER_US, Editor
from xdsl_ttnn.simplifier.subsets import Term, best_subset, either

NAME = "page-layout"
_MOVING = frozenset(kinds_of(Rearrangement, Concat))
# A change must promise some gain beyond the ops' own prices, which leave out their moves.
_MARGIN = 1.1


def choose_pages(ir: Editor) -> None:
    for tiled in True, False:
        _Pages(ir, tiled).improve()


class _Pages:
    def __init__(self, ir: Editor, tiled: bool) -> None:
        self.ir, self.tiled = ir, tiled
        self.news: dict[Operation, Call] = {}
        for op in ir.function.block.ops:
            if ir.kind(op) in _MOVING and ir.can_rewrite(op):
                call = ir.priced(op)[0]
                plain = all(t.dtype in ELEMENT_BYTES for t in (*call.operands, *call.results))
                if plain and unruled.has_rules(call) and (new := repaged(call, tiled)) != call:
                    self.news[op] = new

    def improve(self) -> None:
        ir, terms = self.ir, list[Term]()
        for op, new in self.news.items():
            fixed = ir.priced(op)[1]
            found = ir.context.chooser.choose(new, fixed)
            price = _MARGIN * ir.price(new, fixed) if found and found.call == new else NEVER_US
            terms.append(Term([op], partial(either, op, ir.cost(op), price)))
        values = (value for op in self.news for value in (*op.operands, *op.results))
        for value in dict.fromkeys(value for value in values if not ir.is_constant(value)):
            ops = dict.fromkeys((value.owner, *(use.operation for use in value.uses)))
            inside = [op for op in ops if isinstance(op, Operation) and op in self.news]
            ends = self._made(value), list(self._wanted(value))
            terms.append(Term(inside, partial(self._edge_us, value, *ends)))
        chosen = best_subset(self.news, terms)[1]
        for op in (op for op in self.news if op in chosen):
            before = ir.priced(op)
            ir.context.pages[op] = self.tiled
            ir.tally.record(NAME, [before], [ir.priced(op)])

    def _call(self, op: Operation) -> Call:
        context = self.ir.context
        if op in context.frozen or op in context.signatures:
            return context.originals[op]
        call, fixed = self.ir.priced(op)
        return found.call if (found := context.chooser.choose(call, fixed)) else call

    def _made(self, value: SSAValue) -> bool:
        op = value.owner
        if isinstance(op, Operation) and len(op.results) == 1:
            return self._call(op).results[0].tiled
        return self.ir.context.tensor(value).tiled

    def _wanted(self, value: SSAValue) -> Iterator[tuple[Operation, bool]]:
        for use in value.uses:
            op = use.operation
            if self.ir.kind(op) not in EITHER_PAGES and value in (read := self.ir.operands(op)):
                yield op, self._call(op).operands[read.index(value)].tiled

    def _edge_us(
        self,
        value: SSAValue,
        made: bool,
        wanted: list[tuple[Operation, bool]],
        changed: Container[object],
    ) -> float:
        made = self.tiled if value.owner in changed else made
        if all((self.tiled if op in changed else tiled) == made for op, tiled in wanted):
            return 0.0
        return self.ir.context.chooser.repaging_us(self.ir.tensor(value), made)
