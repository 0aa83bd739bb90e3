"""Moves a weight's change of layout into const-eval, where it is paid for once."""

from __future__ import annotations

from collections.abc import Iterable
from typing import cast

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Operation, OpResult, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_ttnn.dialects import ttcore
from xdsl_ttnn.graph.program import Step
from xdsl_ttnn.opmodel.unruled import CONSTANTS
from xdsl_ttnn.rewrite.emit import const_eval_names, function_of, update_signature
from xdsl_ttnn.rewrite.lift import frees_of, readers_of
from xdsl_ttnn.rewrite.scope import Scope
from xdsl_ttnn.rewrite.weights import add_result
from xdsl_ttnn.rewrite.writer import OpWriter


def is_relayout(step: Step) -> bool:
    """Whether a plan added the step, to load a weight in another layout."""
    return step.origin is None and step.call.kind == CONSTANTS and not step.call.attrs


def as_move(step: Step) -> Step:
    """Returns the move that const-eval makes for a relayout, and any other step as it is."""
    if not is_relayout(step):
        return step
    return step._replace(call=step.call._replace(kind="to_memory_config"))


def hoist_relayouts(moves: Iterable[Operation], function: FuncOp, scope: Scope) -> None:
    """Each move reads an argument of the function, or a result of a const-eval function."""
    names = const_eval_names(function)
    for move in moves:
        weight = move.operands[0]
        if not isinstance(weight, OpResult):
            _outline(move, function, next(names), scope)
        elif readers_of(weight) == [move] and len(scope.callers[_callee(weight, scope)]) == 1:
            _replace_result(move, weight, scope)
        else:
            _add_copy(move, weight, scope)


def _callee(weight: OpResult, scope: Scope) -> FuncOp:
    return cast(FuncOp, scope.callee(weight.op))


def _outline(move: Operation, function: FuncOp, name: str, scope: Scope) -> None:
    block = Block(arg_types=move.operand_types)
    block.add_op(copy := move.clone({move.operands[0]: block.args[0]}))
    callee = function_of(name, block, copy.results, scope.syntax, const_eval=True)
    Rewriter.insert_op(callee, InsertPoint.before(function))
    load = ttcore.LoadCachedOp.create(
        operands=move.operands,
        result_types=move.result_types,
        properties={"callee": SymbolRefAttr(name)},
    )
    callee.location = load.location = move.location
    Rewriter.replace_op(move, load)


def _moved_at_the_end(move: Operation, weight: OpResult, scope: Scope) -> tuple[ReturnOp, SSAValue]:
    """Repeats the move before the return of the weight's const-eval function."""
    end = cast(ReturnOp, _callee(weight, scope).get_return_op())
    copy = move.clone({weight: end.operands[weight.index]})
    Rewriter.insert_op(copy, InsertPoint.before(end))
    return end, copy.results[0]


def _add_copy(move: Operation, weight: OpResult, scope: Scope) -> None:
    callee, callers = _callee(weight, scope), scope.callers[_callee(weight, scope)]
    place = callers.index(weight.op)
    add_result(callee, _moved_at_the_end(move, weight, scope)[1], scope)
    Rewriter.replace_op(move, [], [callers[place].results[-1]])


def _replace_result(move: Operation, weight: OpResult, scope: Scope) -> None:
    """Nothing else reads the old layout, so DRAM keeps only the new one."""
    end, new = _moved_at_the_end(move, weight, scope)
    old = end.operands[weight.index]
    end.operands[weight.index] = new
    if isinstance(old, OpResult) and len(readers_of(old)) == 1 and scope.explicit_frees:
        Rewriter.insert_op(OpWriter(scope.chip, scope.syntax).free(old), InsertPoint.before(end))
    update_signature(_callee(weight, scope))
    for free_op in frees_of(weight):
        Rewriter.erase_op(free_op)
    Rewriter.replace_op(move, [], [Rewriter.replace_value_with_new_type(weight, new.type)])
