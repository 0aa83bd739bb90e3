"""to_memory_config, to_layout and typecast as ops."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.opmodel.answer import Buffer, Trace, Unknown
from xdsl_ttnn.opmodel.layout import hazards, steps
from xdsl_ttnn.opmodel.layout.programs import require_on_device
from xdsl_ttnn.opmodel.layout.tilize import is_tile_aligned
from xdsl_ttnn.opmodel.rule import Rule, Space

Tracer = Callable[[Call, Trace], Sequence[Buffer]]


def _to_memory_config(call: Call, trace: Trace) -> Sequence[Buffer]:
    return [steps.to_memory_config(trace, trace.operands[0], call.results[0].placement)]


def _to_layout(call: Call, trace: Trace) -> Sequence[Buffer]:
    _, dtype, placement = call.results[0]
    require_on_device(call.operands[0], trace.chip, dram_shards=True)
    return [steps.to_layout(trace, trace.operands[0], placement.tiled, placement, dtype)]


def _typecast(call: Call, trace: Trace) -> Sequence[Buffer]:
    _, dtype, placement = call.results[0]
    return [steps.typecast(trace, trace.operands[0], dtype, placement)]


def _or_on_host(on_device: Tracer) -> Tracer:
    """The same op also converts host tensors, which the device never sees."""

    def trace_call(call: Call, trace: Trace) -> Sequence[Buffer]:
        source, result = call.operands[0].placement.memory, call.results[0].placement.memory
        if source == result == "system_memory":
            return [trace.allocate(call.results[0])]
        if "system_memory" in (source, result):
            raise Unknown("transfers between the host and the device are not modelled")
        return on_device(call, trace)

    return trace_call


def _propose_interleaved(call: Call, space: Space) -> Iterator[Call]:
    if call.operands[0].placement.memory == "system_memory":
        yield call
        return
    for operand in space.interleaved_operand(call, 0):
        for result in space.interleaved(call.results[0]):
            yield Call(call.kind, call.attrs, (operand,), (result,))


def _propose_conversion(call: Call, space: Space) -> Iterator[Call]:
    """Interleaved anywhere, or on the same shards before and after."""
    yield from _propose_interleaved(call, space)
    source, result = call.operands[0], call.results[0]
    if space.fixed[0] or source.placement.memory == "system_memory" or not result.tiled:
        return
    if not (source.tiled or is_tile_aligned(source.shape)):
        return
    for placement in space.sharded(result):
        operand = source.at(placement if source.tiled else placement._replace(tiled=False))
        yield Call(call.kind, call.attrs, (operand,), (result.at(placement),))


RULES = {
    "to_memory_config": Rule(
        "layout", _or_on_host(_to_memory_config), _propose_interleaved, hazards.move_hazard
    ),
    "to_layout": Rule(
        "layout", _or_on_host(_to_layout), _propose_conversion, hazards.layout_hazard
    ),
    "typecast": Rule(
        "layout", _or_on_host(_typecast), _propose_conversion, hazards.typecast_hazard
    ),
}
