"""Partitions the annotated functions of a module, and lowers mesh-level ops to TTNN's."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.func import FuncOp
from xdsl.dialects.shard import GridOp
from xdsl.ir import Operation
from xdsl.rewriter import Rewriter

from xdsl_ttnn.dialects.plain import mesh_shape_of
from xdsl_ttnn.dialects.provenance import position_of
from xdsl_ttnn.dialects.text import format_dimensions
from xdsl_ttnn.dialects.ttmesh import GroupOp, MeshOp, SendOp
from xdsl_ttnn.errors import Position, TTNNError
from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.mesh.local import Local, with_deallocations
from xdsl_ttnn.mesh.model.annotations import is_annotated, refuse_strays
from xdsl_ttnn.mesh.model.machine import grid_of, machine_for, state_grid
from xdsl_ttnn.mesh.model.record import recorded
from xdsl_ttnn.mesh.program.functions import FunctionWriter, insert_const_evals
from xdsl_ttnn.mesh.program.lowering import Lowering
from xdsl_ttnn.mesh.program.spmd import per_device
from xdsl_ttnn.mesh.program.writing import BlockWriter
from xdsl_ttnn.mesh.search.propagation import choose
from xdsl_ttnn.mesh.search.reading import Source, read
from xdsl_ttnn.rewrite.lift import lift
from xdsl_ttnn.rewrite.scope import Scope


def annotated_functions(scope: Scope) -> list[Source]:
    """Those that nothing calls. What they call is partitioned as part of them."""
    for function in scope.functions:
        refuse_strays(function)
    entries = [function for function in scope.functions if not scope.callers[function]]
    sources = [read(f, scope) for f in entries if _reaches_annotation(f, scope, [])]
    covered = {f for source in sources for f in (source.function, *source.inlined)}
    for function in scope.functions:
        if function not in covered and is_annotated(function):
            raise TTNNError(
                f"@{function.sym_name.data} is annotated, but it is traced or cannot be inlined",
                position_of(function),
                ("compile the model without tracing, or annotate the function that calls it",),
            )
    return sources


def _reaches_annotation(function: FuncOp, scope: Scope, seen: list[FuncOp]) -> bool:
    seen.append(function)
    callees = (f for op in function.body.ops if (f := scope.callee(op)) and f not in seen)
    return is_annotated(function) or any(_reaches_annotation(f, scope, seen) for f in callees)


def uses_l1(sources: Sequence[Source]) -> bool:
    calls = (node.step.call for source in sources for node in source.problem.nodes)
    return any(tensor.placement.in_l1 for call in calls for tensor in call.results)


def partition(scope: Scope, sources: Sequence[Source], *, must_lower: bool) -> None:
    """Leaves mesh-level ops. The module doesn't change if there is an error."""
    machine = machine_for([mesh for source in sources for mesh in source.problem.meshes], scope)
    programs = [per_device(source.problem, choose(source.problem)) for source in sources]
    for source, program in zip(sources, programs, strict=True):
        for step in program.instructions if must_lower else ():
            if step.call.kind.startswith("ttmesh."):
                _require_two_axes(machine, step.call.kind, position_of(source.ops[step.source]))
    _ = scope.syntax, scope.explicit_frees  # found while the module is as it was read
    cached = [
        FunctionWriter(source, program, scope, grid_of(machine)).write(machine)
        for source, program in zip(sources, programs, strict=True)
    ]
    state_grid(scope, grid_of(machine))
    _erase_unused(scope, sources)
    for source, functions in zip(sources, cached, strict=True):
        insert_const_evals(source.function, functions)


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


def lower(scope: Scope) -> bool:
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
        result = Lowering(local, grid).lower(step.call, operands)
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
