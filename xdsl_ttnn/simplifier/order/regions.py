"""Moves whole regions of ops into the frame of their neighbours, so that reshapes cancel.

A region is a connected set of ops that can be computed in any of several frames. Each reshape or
permute on its edge proposes a frame. A frame costs what the ops cost in it, and what the relayouts
on the region's edges then cost.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter

from xdsl_ttnn.simplifier.commit import commit
from xdsl_ttnn.simplifier.editor import Editor
from xdsl_ttnn.simplifier.order import chains
from xdsl_ttnn.simplifier.order.frames import Frame, frame_of
from xdsl_ttnn.simplifier.order.relayout import Relayout, compose, reshaping
from xdsl_ttnn.simplifier.order.rules import PRODUCTS, RULES, Framed, framed
from xdsl_ttnn.simplifier.subsets import Term, best_subset, connected, either, remembering

NAME = "dimension-order"
_ROUNDS = 4
_MOST_FRAMES = 6  # for one region, the most proposed ones


class _Reader(NamedTuple):
    op: Operation
    operand: int
    change: Relayout  # from the root to what it reads


def reorder_dimensions(ir: Editor) -> bool:
    """Regions end at matmuls at first, and then run through those that take their rows alone."""
    changed = False
    for kinds in RULES.keys() - PRODUCTS, RULES.keys():
        for _ in range(_ROUNDS):
            ir.number_ops()
            ops = [
                op for op in ir.function.block.ops if ir.kind(op) in kinds and ir.can_rewrite(op)
            ]
            regions = list(connected(ops, partial(_neighbours, set())))
            if len(kinds) == len(RULES):
                regions = [each for each in regions if any(ir.kind(op) in PRODUCTS for op in each)]
            if not sum(_Region(each, ir).improve() for each in regions):
                break
            changed = True
    return changed


def _neighbours(followed: set[SSAValue], op: Operation) -> Iterator[Operation]:
    for value in (*op.operands, *op.results):
        owner = value.owner
        if value not in followed and (
            not isinstance(owner, Operation) or owner.parent is op.parent
        ):
            followed.add(value)
            yield from [owner] if isinstance(owner, Operation) else []
            yield from (use.operation for use in value.uses)


class _Region:
    def __init__(self, ops: Sequence[Operation], ir: Editor) -> None:
        self.ops, self.ir = sorted(ops, key=ir.position), ir
        self.readers: dict[SSAValue, list[_Reader]] = {}
        for op in self.ops:
            roots = [chains.chain_of(v, ir).root for v in op.operands if not ir.is_constant(v)]
            for root in (*roots, op.results[0]):
                if root not in self.readers:
                    self.readers[root] = list(self._readers(root))

    def improve(self) -> bool:
        options = [self._try(frame) for frame in self._frames()]
        _, moved = max(options, key=lambda option: option[0], default=(0.0, {}))
        results = [result for op, new in moved.items() if (result := self._move(op, new))]
        for result in results:
            for op, index, _ in list(self._readers(result)):
                self._shorten(op.operands[index])
        return bool(results)

    def _readers(self, root: SSAValue) -> Iterator[_Reader]:
        """The ops that read a value, directly or through reshapes and permutes."""
        ir = self.ir
        pending = [(root, reshaping(ir.shape(root), ir.shape(root)))]
        for value, change in pending:
            for use in value.uses:
                op = use.operation
                step = chains.step_of(op, ir) if ir.can_rewrite(op) else None
                if whole := step and compose(change, step):
                    pending.append((op.results[0], whole))
                else:
                    yield _Reader(op, use.index, change)

    def _frames(self) -> list[Frame]:
        inside, proposed = set(self.ops), Counter[Frame | None]()
        for root, readers in self.readers.items():
            for op, _, change in readers:
                if change.source != change.target or change.permutes:
                    proposed[frame_of(change)] += root.owner in inside
                    proposed[frame_of(change.inverse())] += op in inside
        ranked = sorted((-count, frame) for frame, count in proposed.items() if frame and count)
        return [frame for _, frame in ranked[:_MOST_FRAMES]]

    def _try(self, frame: Frame) -> tuple[float, dict[Operation, Framed]]:
        ir, news, terms = self.ir, dict[Operation, Framed](), list[Term]()
        for op in self.ops:
            constant = tuple(map(ir.is_constant, op.operands))
            new = framed(ir.logical_call(op), frame, constant)
            if new and (new.call != ir.logical_call(op) or new.result.permutes):
                news[op] = new
        edges = [
            remembering(Term(ops, partial(self._edges_us, root, news)))
            for root, readers in self.readers.items()
            if (ops := _among(news, root.owner, *(reader.op for reader in readers)))
        ]
        # Pricing ops is slow, and their frame is worth changing only if that saves a relayout.
        if not any(each.cost(news) < each.cost(()) for each in edges):
            return 0.0, {}
        for op, new in list(news.items()):
            constant = tuple(map(ir.is_constant, op.operands))
            prices = ir.cost(op), ir.price(new.call, constant)
            terms.append(Term([op], partial(either, op, *prices)))
        gain, chosen = best_subset(news, edges + terms)
        return gain, {op: new for op, new in news.items() if op in chosen}

    def _edges_us(
        self, root: SSAValue, news: dict[Operation, Framed], moved: Container[object]
    ) -> float:
        """The time of all relayouts between a value and its readers."""
        back = [news[op].result.inverse() for op in _among(news, root.owner) if op in moved]
        needed: dict[Relayout, None] = {}
        for op, index, change in self.readers[root]:
            onward = news[op].operands[index] if op in moved else None
            needed |= dict.fromkeys(_joined([*back, change, *([onward] if onward else [])]))
        dtype = self.ir.dtype(root)
        return sum(chains.price(each, dtype, self.ir) for each in needed)

    def _move(self, op: Operation, new: Framed) -> SSAValue | None:
        """Leaves the result in its old frame too. What reads it through that looks past it."""
        ir = self.ir
        operands = [
            chains.rearranged(self._repeated(value, change), change, ir) if change else value
            for value, change in zip(op.operands, new.operands, strict=True)
        ]
        result = ir.emit_like(op, new.call, operands)
        return result if self._commit(op, chains.apply(result, new.result.inverse(), ir)) else None

    def _shorten(self, value: SSAValue) -> None:
        chain = chains.chain_of(value, self.ir)
        if len(chain.ops) > 1:
            self._commit(chain.ops[0], chains.apply(chain.root, chain.change, self.ir))

    def _commit(self, op: Operation, value: SSAValue) -> bool:
        done = commit(NAME, op, value, self.ir, PatternRewriter(op))
        self.ir.discard()
        return done

    def _repeated(self, value: SSAValue, change: Relayout) -> SSAValue:
        ir, shape = self.ir, self.ir.shape(value)
        if shape == change.source:
            return value
        shape = (1,) * (len(change.source) - len(shape)) + shape
        counts = [new // old for old, new in zip(shape, change.source, strict=True)]
        return ir.op("repeat", ir.reshape(value, shape), repeat_dims=counts)


def _among(news: dict[Operation, Framed], *owners: object) -> list[Operation]:
    return [op for op in dict.fromkeys(owners) if isinstance(op, Operation) and op in news]


def _joined(changes: list[Relayout]) -> list[Relayout]:
    joined = changes[:1]
    for change in changes[1:]:
        whole = compose(joined[-1], change)
        joined[-1:] = [whole] if whole else [joined[-1], change]
    return joined
