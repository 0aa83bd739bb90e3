"""The steps that bring a tensor from one placement and data type to another."""

from __future__ import annotations

from xdsl_ttnn.analysis.options.pricing import Option, Pricer
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY
from xdsl_ttnn.hardware.placement import Placement, dram
from xdsl_ttnn.hardware.tensor import Tensor


def on_host(tensor: Tensor) -> bool:
    return tensor.placement.memory == "system_memory"


def last_step(source: Tensor, target: Tensor, pricer: Pricer) -> Call:
    """The last call on the way between two tensors. Its operand is one step nearer the source."""
    kind, before = _last_step(source, target, pricer)
    return Call(kind, EMPTY, (before,), (target,))


def _last_step(source: Tensor, target: Tensor, pricer: Pricer) -> tuple[str, Tensor]:
    in_dram = target.at(dram(target.tiled))
    if target != in_dram and not on_host(target):
        return "to_memory_config", in_dram
    if source.dtype != target.dtype:
        if on_host(target):
            return "from_device", in_dram
        if target.tiled:
            return "typecast", target._replace(dtype=source.dtype)
        return "to_layout", target.at(dram(True))
    if source.tiled != target.tiled:
        other = target.at(dram(source.tiled))
        call = Call("to_layout", EMPTY, (other,), (in_dram,))
        if on_host(source) or on_host(target):
            on_device = on_host(source) != on_host(target) and isinstance(pricer.vet(call), Option)
            on_device &= source.dtype in ("bf16", "f32")
        else:
            on_device = pricer.model.ask(call).verdict != "illegal"
        if on_host(target):
            return ("from_device", in_dram) if on_device else ("to_layout", _hosted(other))
        return ("to_layout", other) if on_device else ("to_device", _hosted(target))
    if on_host(target):
        return "from_device", in_dram
    return "to_device" if on_host(source) else "to_memory_config", source


def _hosted(tensor: Tensor) -> Tensor:
    return tensor.at(Placement("system_memory", tensor.tiled))
