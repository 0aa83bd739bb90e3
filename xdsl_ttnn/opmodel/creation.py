"""Ops that make a tensor from attributes, and those that copy one."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.tensor import Tensor, round_up
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Kernel, Trace, Unknown
from xdsl_ttnn.opmodel.interleaved import propose_interleaved, require_interleaved
from xdsl_ttnn.opmodel.layout.hazards import host_write_hazard
from xdsl_ttnn.opmodel.layout.moves import general_copy
from xdsl_ttnn.opmodel.layout.programs import page_alignment, page_bytes, require_on_device
from xdsl_ttnn.opmodel.movement.programs import page_count, working_cores
from xdsl_ttnn.opmodel.movement.steps import reshape
from xdsl_ttnn.opmodel.rule import Rule, Space
from xdsl_ttnn.ops.creation import Arange

_COUNTING = "bf16", "f32", "si32", "u32", "u16"


def _empty(call: Call, trace: Trace) -> list[Buffer]:
    require_on_device(call.results[0], trace.chip)
    return [trace.allocate(call.results[0])]


def _filled(call: Call, trace: Trace) -> list[Buffer]:
    """The host makes the values, and no program runs."""
    require_on_device(call.results[0], trace.chip)
    return [trace.upload(call.results[0])]


def _arange(call: Call, trace: Trace) -> list[Buffer]:
    require_interleaved(call, trace.chip)
    (result,), (shape,) = call.results, Arange(call).shapes()
    if result.dtype not in _COUNTING:
        raise Illegal(f"arange cannot count in {result.dtype}")
    line = trace.upload(result._replace(shape=shape))
    made = line if shape == result.shape else reshape(trace, line, result.shape)
    if made.number != line.number:
        trace.free(line)
    return [made]


def _copy_into(trace: Trace, source: Tensor, target: Tensor) -> None:
    chip, converts = trace.chip, source.dtype != target.dtype
    if converts and not source.tiled:
        raise Illegal("a copy changes the data type only of tiles")
    if source.tiled or source.placement == target.placement:
        alignment = page_alignment(source.placement, chip)
        staged = (source, target) if converts else (source,)
        circular = sum(2 * round_up(page_bytes(each), alignment) for each in staged)
    else:
        circular = general_copy(source, target, chip)[2]
    if circular >= chip.l1_capacity:
        raise Unknown("copying rows that are too long for L1 is not modelled")
    cores = working_cores(page_count(source), target, chip)
    trace.run(Kernel("copy", cores, (source,), (target,)), circular)


def _assign(call: Call, trace: Trace) -> list[Buffer]:
    require_interleaved(call, trace.chip)
    (source,), (result,) = call.operands, call.results
    made = trace.allocate(result.at(result.placement._replace(tiled=source.tiled)))
    _copy_into(trace, source, made.tensor)
    return [made]


def _copy(call: Call, trace: Trace) -> list[Buffer]:
    require_interleaved(call, trace.chip)
    source, destination = call.operands
    if source.shape != destination.shape or source.tiled != destination.tiled:
        raise Illegal("a copy's destination needs the shape and the page layout of its source")
    _copy_into(trace, source, destination)
    return []


def _propose_copy(call: Call, space: Space) -> Iterator[Call]:
    """tt-mlir wants the source to have the destination's type, and so its placement."""
    source, destination = call.operands
    if not space.fixed[0] or source.placement == destination.placement:
        yield call._replace(operands=(source.at(destination.placement), destination))


def _propose_dram(call: Call, space: Space) -> Iterator[Call]:
    yield call


def _upload_hazard(call: Call) -> str:
    return host_write_hazard(call.results[0])


_FILLED = Rule("creation", _filled, propose_interleaved, _upload_hazard)
RULES = {
    **dict.fromkeys(("zeros", "ones", "full"), _FILLED),
    "arange": Rule("creation", _arange, propose_interleaved),
    "constant": Rule("creation", _filled, _propose_dram, _upload_hazard),
    "empty": Rule("creation", _empty, _propose_dram),
    "assign": Rule("creation", _assign, propose_interleaved),
    "copy": Rule("creation", _copy, _propose_copy, writes=1),
}
