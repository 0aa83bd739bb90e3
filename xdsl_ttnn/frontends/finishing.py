"""From lowered functions to a module that the library can run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp

from xdsl_ttnn.analysis.options.pricing import Pricer
from xdsl_ttnn.dialects.generation import Syntax
from xdsl_ttnn.dialects.verification import verify
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.program import Program
from xdsl_ttnn.hardware.placement import DRAM, DRAM_ROW_MAJOR, HOST, Placement
from xdsl_ttnn.ops import view
from xdsl_ttnn.ops.attributes import NEWEST
from xdsl_ttnn.ops.convolution import Convolution
from xdsl_ttnn.rewrite.emit import emit_module
from xdsl_ttnn.rewrite.logical import LogicalModule
from xdsl_ttnn.rewrite.scope import Scope


def module_of(programs: Sequence[Program], pricer: Pricer, generation: int = NEWEST) -> ModuleOp:
    """A function for each program, with its ops as they were lowered, and in their order."""
    placed = [_with_placed_arguments(each) for each in programs]
    return emit_module(placed, pricer.chip, Syntax.numbered(generation))


def legalize(module: ModuleOp, pricer: Pricer) -> None:
    """Gives ops the placements that they need, and weights their const-eval functions."""
    logical = LogicalModule(Scope(module), pricer)
    for function in logical.functions:
        function.hoist_all()
    logical.legalize()
    verify(module)


def _with_placed_arguments(program: Program) -> Program:
    """An argument comes in as all of its readers want it, and else tiled in DRAM."""
    wishes: defaultdict[int, set[Placement]] = defaultdict(set)
    for step in program.steps:
        for index, value in enumerate(step.operands):
            if value < len(program.arguments):
                wishes[value].add(_wish(step.call, index))
    agreed = {value: found.pop() for value, found in wishes.items() if len(found) == 1}
    arguments = (tensor.at(agreed.get(i, DRAM)) for i, tensor in enumerate(program.arguments))
    return replace(program, arguments=tuple(arguments))


def _wish(call: Call, index: int) -> Placement:
    if index and isinstance(view(call), Convolution):
        return HOST
    return DRAM_ROW_MAJOR if call.kind == "to_layout" else DRAM
