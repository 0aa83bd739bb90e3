"""Partitions the functions of a module, and lowers mesh-level ops to TTNN's."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.dialects.shard import GridOp
from xdsl.ir import Operation
from xdsl.rewriter import Rewriter

from xdsl_ttnn.analysis.planner import strip_program
from xdsl_ttnn.dialects.plain import mesh_shape_of
from xdsl_ttnn.dialects.provenance import position_of
from xdsl_ttnn.dialects.text import format_dimensions
from xdsl_ttnn.dialects.ttmesh import GroupOp, MeshOp, SendOp
from xdsl_ttnn.errors import Diagnostic, Position, TTNNError
from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.mesh.local import Local, with_deallocations
from xdsl_ttnn.mesh.model.annotations import annotate, is_annotated, refuse_strays
from xdsl_ttnn.mesh.model.machine import grid_of, machine_for, state_grid
from xdsl_ttnn.mesh.model.record import recorded
from xdsl_ttnn.mesh.model.sharding import Sharding
from xdsl_ttnn.mesh.model.subaxes import whole_axes
from xdsl_ttnn.mesh.pricing.by_bytes import Bytes
from xdsl_ttnn.mesh.pricing.by_time import Time
from xdsl_ttnn.mesh.program.functions import FunctionWriter, insert_const_evals
from xdsl_ttnn.mesh.program.hoisted import specialize_hoisted
from xdsl_ttnn.mesh.program.lowering import Lowering
from xdsl_ttnn.mesh.program.writing import BlockWriter
from xdsl_ttnn.mesh.reading.reader import read
from xdsl_ttnn.mesh.reading.source import Source, reachable
from xdsl_ttnn.mesh.report import PartitionReport
from xdsl_ttnn.mesh.request import Request, constrain
from xdsl_ttnn.mesh.solving import solve
from xdsl_ttnn.opmodel.cost import CostModel
from xdsl_ttnn.opmodel.model import OpModel
from xdsl_ttnn.rewrite.apply import apply
from xdsl_ttnn.rewrite.call_graph import traced_call
from xdsl_ttnn.rewrite.lift import lift
from xdsl_ttnn.rewrite.scope import Scope

# Below this, an annotated function is taken for a trial of its collectives and not of speed.
_WORTH_A_WARNING_US = 1000.0


class Partitioned(NamedTuple):
    reports: list[PartitionReport]  # of each function that was split
    diagnostics: list[Diagnostic]


def partition_module(
    scope: Callable[[], Scope], request: Request, model: OpModel, costs: CostModel
) -> Partitioned | None:
    """None if there is nothing to do. `scope` looks at the module as it then is."""
    reports = []
    if sources := _read_functions(current := scope(), request):
        reports = _partition(current, sources, request, model, costs)
        specialize_hoisted(scope())
    lowered = request.lower and _lower(scope(), request)
    if any(source.uses_l1 for source in sources):  # some ops take only shards, which have changed
        for function in (current := scope()).inference_functions():
            apply(strip_program(lift(function, current), model, costs), function, current)
    warnings = [warning for report in reports if (warning := _no_gain(report, request))]
    return Partitioned(reports, warnings) if reports or lowered else None


def annotate_module(scope: Scope, shardings: Mapping[str, Sharding], name: str | None) -> bool:
    """Annotates the function of that name, or else the first entry. False if there is none."""
    named = [function for function in scope.inference_functions() if function.sym_name.data == name]
    for function in (named if name else _entry_functions(scope))[:1]:
        traced = filter(None, (traced_call(op, scope) for op in function.body.ops))
        annotate([function, *(each.function for each in traced)], shardings)
        return True
    return False


def _entry_functions(scope: Scope) -> list[FuncOp]:
    """Those that run on every inference and that nothing calls."""
    return [function for function in scope.inference_functions() if not scope.callers[function]]


def _read_functions(scope: Scope, request: Request) -> list[Source]:
    """The entries to partition. What they call or trace is partitioned as part of them."""
    for function in scope.functions:
        refuse_strays(function)
    entries = [
        function
        for function in scope.functions
        if not scope.callers[function] and any(map(is_annotated, reachable(function, scope)))
    ]
    if request.mesh:
        entries = list(dict.fromkeys(entries + _entry_functions(scope)))
    for function in filter(recorded, entries):
        message = f"@{function.sym_name.data} is partitioned already"
        raise TTNNError(message, position_of(function), ("partition the single-chip file anew",))
    sources = [read(function, scope) for function in entries]
    covered = {f for source in sources for f in (source.function, *source.inlined)}
    covered |= {traced.function for source in sources for traced in source.traces.values()}
    for function in scope.functions:
        if function not in covered and is_annotated(function):
            raise TTNNError(
                f"@{function.sym_name.data} is annotated, but it cannot be inlined",
                position_of(function),
                ("annotate the function that calls it",),
            )
    for source in sources:
        constrain(source.problem, request)
    return sources


def _partition(
    scope: Scope, sources: Sequence[Source], request: Request, model: OpModel, costs: CostModel
) -> list[PartitionReport]:
    """Leaves mesh-level ops. The module doesn't change if there is an error."""
    meshes = [whole_axes(mesh) for source in sources for mesh in source.problem.meshes]
    machine = machine_for([request.mesh] if request.mesh else meshes, scope)
    grid = grid_of(machine)
    time = Time(grid, costs, model)
    objective = time if request.objective == "time" else Bytes(grid, costs, scope.chip)
    solved = [solve(s.problem, objective, scope.chip, position_of(s.function)) for s in sources]
    pairs = list(zip(sources, solved, strict=True))
    for source, each in pairs:
        for step in each.program.instructions if request.lower else ():
            if step.call.kind.startswith("ttmesh."):
                _require_two_axes(machine, step.call.kind, position_of(source.ops[step.source]))
    reports = [PartitionReport(source, each, time, machine, scope) for source, each in pairs]
    _ = scope.syntax, scope.explicit_frees  # found while the module is as it was read
    cached = [FunctionWriter(s, each.program, scope, grid).write(machine) for s, each in pairs]
    state_grid(scope, grid)
    _erase_unused(scope, sources)
    for source, functions in zip(sources, cached, strict=True):
        insert_const_evals(source.function, functions)
    return reports


def _no_gain(report: PartitionReport, request: Request) -> Diagnostic | None:
    """A warning, if one chip would hold the function and run it as fast."""
    for_speed = request.mesh is not None or request.objective == "time"
    if not for_speed or max(report.machine) == 1 or not report.fits_one_chip:
        return None
    alone, together = report.on_one_chip.us, report.on_mesh.us
    if together < alone or (request.mesh is None and alone < _WORTH_A_WARNING_US):
        return None
    message = (
        f"@{report.function} is estimated to be no faster on a {format_dimensions(report.machine)} "
        f"mesh than on one chip: {together:,.1f} µs against {alone:,.1f} µs"
    )
    return Diagnostic("warning", message, report.position, ("--summary says what was split how",))


def _erase_unused(scope: Scope, sources: Sequence[Source]) -> None:
    """The meshes, and the inlined functions that nothing can call any more."""
    called = {function for source in sources for function in source.called}
    cached = {function for source in sources for _, function in source.cached}
    gone = {
        f: None
        for source in sources
        for f in source.inlined
        if f not in called and (f in cached or f.sym_visibility is not None or is_annotated(f))
    }
    while needed := [
        function
        for function in gone
        if any(call.parent_op() not in (None, *gone) for call in scope.callers[function])
    ]:
        for function in needed:
            del gone[function]
    meshes = [op for op in scope.module.walk() if isinstance(op, MeshOp | GridOp)]
    for op in (*gone, *meshes):
        if op.parent is not None:
            op.parent.detach_op(op)


def _lower(scope: Scope, request: Request) -> bool:
    """False if there is nothing to lower."""
    found = [
        (function, op, step)
        for function in scope.functions
        if any(isinstance(op, GroupOp | SendOp) for op in function.body.ops)
        for op, step in zip(function.body.ops, lift(function, scope).steps, strict=False)
        if isinstance(op, GroupOp | SendOp)
    ]
    if not found:
        return False
    grid = mesh_shape_of(scope.module)
    machines = [what.machine for what in map(recorded, scope.functions) if what]
    for machine in (*machines, grid):
        _require_two_axes(machine, found[0][1].name, position_of(found[0][1]))
    for function, op, step in found:
        local = Local()
        operands = [local.value(tensor) for tensor in step.call.operands]
        result = Lowering(local, grid, request.objective == "bytes").lower(step.call, operands)
        steps = local.instructions
        if scope.explicit_frees:
            made = {number for each in steps for number in each.results}
            steps = with_deallocations(steps, made - {result.number})
        out = BlockWriter(function.body.block, scope, grid)
        out.values = dict(zip((value.number for value in operands), op.operands, strict=True))
        ops: list[Operation] = [out.make(each, op) for each in steps]
        Rewriter.replace_op(op, ops, [out.values[result.number]])
    return True


def _require_two_axes(machine: Shape, kind: str, position: Position | None) -> None:
    if len(machine) > 2:
        raise TTNNError(
            f"cannot lower {kind} on a {format_dimensions(machine)} mesh: "
            "TTNN's collectives run on meshes of one or two axes",
            position,
            ("--ttnn-partition=lower=false keeps the mesh-level ops, which ttnn-run simulates",),
        )
