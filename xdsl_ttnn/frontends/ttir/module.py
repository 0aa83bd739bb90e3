"""Lowers the functions of a TTIR module."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.analysis.options.pricing import Pricer
from xdsl_ttnn.dialects.plain import op_name, to_plain
from xdsl_ttnn.dialects.provenance import location_name, note_position, position_of
from xdsl_ttnn.errors import Diagnostic, TTNNError
from xdsl_ttnn.frontends.finishing import legalize, module_of
from xdsl_ttnn.frontends.lowering.builder import (
    Lowering,
    Refusals,
    Unsupported,
    stand_in,
    supported,
)
from xdsl_ttnn.frontends.ttir.source import SourceOp, tensor_of
from xdsl_ttnn.frontends.ttir.table import TABLE
from xdsl_ttnn.graph.program import Program
from xdsl_ttnn.ops import SPECS, Malformed
from xdsl_ttnn.ops.attributes import NEWEST
from xdsl_ttnn.ops.program import Handle
from xdsl_ttnn.rewrite.call_graph import CallGraph

_WEIGHT_TYPE = "ttcore.weight_dtype"
_RESTATED = ("ttcore.local_shape", "ttcore.shard_status")  # of no use on one chip
_NOT_FOR_INFERENCE = ("_bw", "_fw", "_backward", "_training", "adamw")


def lowered(
    module: ModuleOp, pricer: Pricer, generation: int = NEWEST
) -> tuple[ModuleOp, list[Diagnostic]]:
    """A new TTNN module with a function for each that no other calls, and warnings."""
    graph, refusals = CallGraph(module), Refusals()
    entries = (each for each in graph.functions if not graph.callers[each])
    functions = [_Function(each, graph, generation, refusals) for each in entries]
    refusals.raise_if_any()
    made = module_of([function.program() for function in functions], pricer, generation)
    for function, new in zip(functions, CallGraph(made).functions, strict=True):
        function.describe(new)
    legalize(made, pricer)
    return made, [warning for function in functions for warning in function.warnings()]


class _Function:
    def __init__(
        self, source: FuncOp, graph: CallGraph, generation: int, refusals: Refusals
    ) -> None:
        self.source, self.graph, self.refusals = source, graph, refusals
        self.builder = Lowering(source.sym_name.data, generation)
        self.origins: list[Operation] = []  # of each step that was lowered
        self.attributes = [dict(e.data) for e in source.arg_attrs or ()] or [{}] * len(source.args)
        self.results: Sequence[Handle] = ()
        try:
            arguments = [self._argument(index) for index in range(len(source.args))]
        except Unsupported as why:
            refusals.add(position_of(source), f"@{source.sym_name.data}", why)
        else:
            self.results = self._inline(source, arguments, ())

    def program(self) -> Program:
        return self.builder.finish(*self.results)[-1]

    def describe(self, new: FuncOp) -> None:
        """Gives the new function the old one's annotations, and its ops their positions."""
        kept = [{k: v for k, v in each.items() if k not in _RESTATED} for each in self.attributes]
        pairs = zip(new.arg_attrs or (), kept, strict=True)
        new.arg_attrs = ArrayAttr([DictionaryAttr({**own.data, **old}) for own, old in pairs])
        new.location = self.source.location
        ops = (
            op for op in new.body.ops if op_name(op) not in ("ttnn.deallocate", "ttnn.get_device")
        )
        for op, origin in zip(ops, [*self.origins, self.source], strict=True):
            note_position(op, origin)
        note_position(new, self.source)

    def warnings(self) -> list[Diagnostic]:
        count = sum(_WEIGHT_TYPE in each for each in self.attributes)
        message = f"{_WEIGHT_TYPE} on {count} arguments is kept, but lowering does not apply it"
        notes = ("--ttnn-precision=weights=annotated applies it",)
        return [Diagnostic("warning", message, position_of(self.source), notes)] if count else []

    def _argument(self, index: int) -> Handle:
        role = self.attributes[index].get("ttcore.argument_type")
        constant = role is not None and to_plain(role) in ("parameter", "constant")
        return self.builder.argument(tensor_of(self.source.args[index].type), parameter=constant)

    def _inline(
        self, function: FuncOp, arguments: Sequence[Handle], callers: tuple[FuncOp, ...]
    ) -> Sequence[Handle]:
        values: dict[SSAValue, Handle] = dict(zip(function.args, arguments, strict=True))
        for op in function.body.ops:
            if any(value not in values for value in op.operands):
                continue  # it reads what was refused, and has no type that we can stand in for
            operands = [values[value] for value in op.operands]
            if isinstance(op, ReturnOp):
                return operands
            try:
                if callee := self.graph.callee(op):
                    supported(callee not in (*callers, function), "is recursive")
                    results = self._inline(callee, operands, (*callers, function))
                else:
                    results = self._lower(op, operands)
            except (Unsupported, TTNNError) as why:
                self.refusals.add(position_of(op), op_name(op), why)
                results = _stand_ins(op)
            values.update(zip(op.results, results, strict=False))
            self.origins += [op] * (len(self.builder.steps) - len(self.origins))
        return ()

    def _lower(self, op: Operation, operands: Sequence[Handle]) -> Sequence[Handle]:
        b, source = self.builder, SourceOp(op, operands[: len(operands) - _destinations(op)])
        if source.kind not in TABLE:
            raise Unsupported(_why_not(source.kind))
        b.source = location_name(op)
        try:
            made = TABLE[source.kind](b, source)
        except Malformed as error:
            raise Unsupported(f"is not valid: {error}") from None
        except (IndexError, TypeError, ValueError, ZeroDivisionError):  # TTIR is read unverified
            raise Unsupported("is not valid: its attributes do not suit its operands") from None
        supported(not source.unread, f"is not supported with {', '.join(map(repr, source.unread))}")
        results = [made] if isinstance(made, Handle) else made or ()
        supported(len(results) == len(source.results), f"needs {len(results)} results")
        for value, declared in zip(results, source.results, strict=True):
            reshapes = source.kind in ("reshape", "squeeze", "unsqueeze")
            alike = [n for n in value.shape if n > 1] == [n for n in declared.shape if n > 1]
            supported(alike or reshapes, f"gives the shape {value.shape}, not {declared.shape}")
        return [b.conform(*pair) for pair in zip(results, source.results, strict=True)]


def _destinations(op: Operation) -> int:
    """Older TTIR passes an op an empty tensor for each result, after its operands."""
    last = op.operands[len(op.operands) - len(op.results) :]
    owners = [value.owner for value in last]
    empty = all(isinstance(each, Operation) and op_name(each) == "ttir.empty" for each in owners)
    return len(last) if empty and len(last) < len(op.operands) else 0


def _stand_ins(op: Operation) -> list[Handle]:
    try:
        return [stand_in(tensor_of(type)) for type in op.result_types]
    except Unsupported:
        return []


def _why_not(kind: str) -> str:
    if kind.startswith("distributed_") or (kind in SPECS and SPECS[kind].collective):
        return "is not supported: lower the model for one chip, then use --ttnn-partition"
    if kind.endswith(_NOT_FOR_INFERENCE):
        return "is not supported: it is for training"
    return "is not supported"
