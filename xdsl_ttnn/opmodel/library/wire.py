"""Calls and answers as JSON values: for the worker's pipe, the disk cache and recordings."""

from __future__ import annotations

from typing import Any

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Opaque, Record
from xdsl_ttnn.hardware.placement import Placement, canonical_cores
from xdsl_ttnn.hardware.tensor import Tensor

Json = dict[str, Any]
_NAME, _OPAQUE = "", "opaque text"  # keys that no attribute can have


def encode_call(call: Call) -> Json:
    return {
        "kind": call.kind,
        "attrs": _encode_attribute(call.attrs),
        "operands": [encode_tensor(operand) for operand in call.operands],
        "results": [encode_tensor(result) for result in call.results],
    }


def decode_call(data: Json) -> Call:
    operands, results = (tuple(map(decode_tensor, data[side])) for side in ("operands", "results"))
    return Call(data["kind"], _decode_attribute(data["attrs"]), operands, results)


def encode_tensor(tensor: Tensor) -> list[Any]:
    return [tensor.shape, tensor.dtype, *tensor.placement]


def decode_tensor(data: list[Any]) -> Tensor:
    shape, dtype, memory, tiled, scheme, shard, cores = data
    ranges = canonical_cores(tuple(map(tuple, cores)))
    size = tuple(shard) if shard else None
    return Tensor(tuple(shape), dtype, Placement(memory, tiled, scheme, size, ranges))


def _encode_attribute(value: Any) -> Any:
    if isinstance(value, Record):
        return {_NAME: value.name} | {key: _encode_attribute(value[key]) for key in sorted(value)}
    if isinstance(value, Opaque):
        return {_OPAQUE: value.text}
    return [_encode_attribute(item) for item in value] if isinstance(value, tuple) else value


def _decode_attribute(data: Any) -> Any:
    if isinstance(data, list):
        return tuple(map(_decode_attribute, data))
    if not isinstance(data, dict):
        return data
    if _OPAQUE in data:
        return Opaque(data[_OPAQUE])
    fields = {key: _decode_attribute(value) for key, value in data.items() if key != _NAME}
    return Record(data[_NAME], **fields)
