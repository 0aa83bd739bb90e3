"""Runs the rewrites over a module, stage by stage."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

from xdsl.dialects.builtin import UnitAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter

from xdsl_ttnn.dialects.provenance import SIMPLIFIED
from xdsl_ttnn.errors import TTNNError, did_you_mean
from xdsl_ttnn.rewrite.logical import LogicalFunction, LogicalModule
from xdsl_ttnn.rewrite.logical.context import is_pure, is_unused, kind_of
from xdsl_ttnn.simplifier import pages
from xdsl_ttnn.simplifier.editor import Editor
from xdsl_ttnn.simplifier.order import regions
from xdsl_ttnn.simplifier.pattern import Pattern, Stage, rewrites
from xdsl_ttnn.simplifier.tally import Tally

DEAD_CODE, COMMON_SUBEXPRESSION, CONST_EVAL = "dead-code", "common-subexpression", "const-eval"
# Rewrites that undo each other would be a bug, and these bounds keep it from being a hang.
_MOST_SWEEPS, _MOST_REWRITES_AN_OP = 8, 16


def rewrite_names() -> list[str]:
    names = {DEAD_CODE, COMMON_SUBEXPRESSION, CONST_EVAL, regions.NAME, pages.NAME}
    return sorted(names.union(each.name for each in rewrites()))


def check_names(names: Collection[str]) -> None:
    known = rewrite_names()
    for name in names:
        if name not in known:
            hint = did_you_mean(name, known) or f"; the rewrites are {', '.join(known)}"
            raise TTNNError(f"disable: there is no rewrite '{name}'{hint}")


def simplify_module(module: LogicalModule, disabled: Collection[str]) -> dict[FuncOp, Tally]:
    """Leaves the module in logical form."""
    tallies = {}
    for function in module.functions:
        tallies[function.function] = tally = Tally(module.context.chooser)
        _Simplifier(function, tally, disabled).run()
        if tally.counts:
            function.function.attributes[SIMPLIFIED] = UnitAttr()
    return tallies


class _Simplifier:
    def __init__(self, function: LogicalFunction, tally: Tally, disabled: Collection[str]) -> None:
        self.function, self.disabled = function, disabled
        self.ir, self.context = Editor(function, tally), function.context
        self.patterns: defaultdict[str, list[Pattern]] = defaultdict(list)
        self.fuel = _MOST_REWRITES_AN_OP * len(function.block.ops)

    def run(self) -> None:
        self._drop_dead_code()
        for stage in Stage:
            for each in rewrites():
                if each.stage == stage and each.name not in self.disabled:
                    for kind in each.kinds:
                        self.patterns[kind].append(Pattern(each, self.ir))
            self._settle()
            reorders = stage == Stage.FUSE and regions.NAME not in self.disabled
            if reorders and regions.reorder_dimensions(self.ir):
                self._settle()
        if pages.NAME not in self.disabled:
            pages.choose_pages(self.ir)

    def _settle(self) -> None:
        for _ in range(_MOST_SWEEPS):
            if not self._sweep():
                break

    def _sweep(self) -> bool:
        """Visits each op after its operands, and the ops that a rewrite makes next."""
        block = self.function.block
        self.ir.number_ops()
        before = self.fuel
        seen: dict[tuple[object, ...], Operation] = {}
        visited: list[Operation] = []
        while self.fuel:
            while visited and visited[-1].parent is not block:
                visited.pop()
            op = visited[-1].next_op if visited else block.first_op
            if op is None:
                break
            if self._visit(op, seen):
                self.fuel -= 1
            else:
                visited.append(op)
        return self.fuel < before

    def _visit(self, op: Operation, seen: dict[tuple[object, ...], Operation]) -> bool:
        if op in self.context.frozen or (not op.operands and kind_of(op) == "get_device"):
            return False
        if CONST_EVAL not in self.disabled and self.function.can_hoist(op):
            self.ir.tally.record(CONST_EVAL, [self.ir.priced(op)])
            self.function.hoist(op)
            return True
        if COMMON_SUBEXPRESSION not in self.disabled and is_pure(op):
            earlier = seen.get(key := self.context.key(op))
            if earlier is not None and earlier is not op and earlier.parent is op.parent:
                self.ir.tally.record(COMMON_SUBEXPRESSION, [self.ir.priced(op)])
                PatternRewriter(op).replace(op, [], earlier.results)
                return True
        if patterns := self.patterns.get(kind_of(op)):
            rewriter = PatternRewriter(op)
            for pattern in patterns:
                pattern.match_and_rewrite(op, rewriter)
                if rewriter.has_done_action:
                    return True
        if COMMON_SUBEXPRESSION not in self.disabled and is_pure(op):
            seen[key] = op
        return False

    def _drop_dead_code(self) -> None:
        """A rewrite removes the ops that it makes dead, so this is for those of the input."""
        for op in () if DEAD_CODE in self.disabled else reversed(list(self.function.block.ops)):
            computes = is_pure(op) and kind_of(op) != "get_device"
            if computes and is_unused(op) and op not in self.context.frozen:
                self.ir.tally.record(DEAD_CODE, [self.ir.priced(op)])
                self.function.block.erase_op(op)
