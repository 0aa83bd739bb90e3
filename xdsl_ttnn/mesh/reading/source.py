"""A function as it was read, with the IR that its problem points into."""

from __future__ import annotations

from dataclasses import dataclass, field

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from xdsl_ttnn.dialects.ttcore.ops import CPUModuleBase
from xdsl_ttnn.mesh.search.problem import PartitionProblem
from xdsl_ttnn.rewrite.call_graph import TracedCall, traced_call
from xdsl_ttnn.rewrite.scope import Scope

TRACE = "ttnn.capture_or_execute_trace"


@dataclass
class Source:
    """Instructions point into `ops`, and homes into `cached` or `traces`."""

    function: FuncOp
    problem: PartitionProblem
    ops: list[Operation] = field(default_factory=list)
    cached: list[tuple[int, FuncOp]] = field(default_factory=list)  # a call's op, and its callee
    traces: dict[int, TracedCall] = field(default_factory=dict)
    inlined: list[FuncOp] = field(default_factory=list)
    called: list[FuncOp] = field(default_factory=list)  # and not inlined
    freed_arguments: set[int] = field(default_factory=set)  # counting tensors only
    uses_l1: bool = False


def hoisted_functions(scope: Scope) -> dict[str, tuple[FuncOp, FuncOp]]:
    """The declaration and the definition of each function that runs on the host, by name."""
    holders = dict.fromkeys(function.parent for function in scope.functions)
    declared = {
        op.sym_name.data: op
        for holder in holders
        for op in (holder.ops if holder else ())
        if isinstance(op, FuncOp) and op.is_declaration
    }
    hosts = (op for op in scope.module.regions[0].ops if isinstance(op, CPUModuleBase))
    defined = (op for host in hosts for op in host.walk() if isinstance(op, FuncOp))
    return {
        function.sym_name.data: (declared[function.sym_name.data], function)
        for function in defined
        if function.sym_name.data in declared and len(function.body.blocks) == 1
    }


def reachable(function: FuncOp, scope: Scope) -> list[FuncOp]:
    """The function, and all that it calls or traces."""
    found = {function: None}
    pending = [function]
    while pending:
        for op in pending.pop().body.ops:
            callee = traced.function if (traced := traced_call(op, scope)) else scope.callee(op)
            if callee is not None and callee not in found:
                found[callee] = None
                pending.append(callee)
    return list(found)
