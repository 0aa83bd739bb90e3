"""Convolutions and pools: they split by image and by channel, and all but average pools by row.

A convolution's rule is over its weight and bias as they are before they are prepared.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.tensor import Shape, ceil_div
from xdsl_ttnn.mesh.local import Local, Value
from xdsl_ttnn.mesh.resharding.window import Window
from xdsl_ttnn.mesh.rules.matmul import finished, stands_alone
from xdsl_ttnn.mesh.rules.padding import neutral
from xdsl_ttnn.mesh.rules.rule import Rule, RuleTable, Site, Split, leading

PREPARES = ("prepare_conv2d_weights", "prepare_conv2d_bias")


def _images(call: Call, shape: Shape, channels: str) -> list[str]:
    return [*leading(shape[:-1], "b", call.attrs["batch_size"]), channels]


def _batch(call: Call) -> int:
    """The number of images, or 1 if a tensor folds them so that they cannot be split."""
    ends = (call.operands[0], call.results[0])
    return call.attrs["batch_size"] if all("b" in _images(call, t.shape, ".") for t in ends) else 1


def _halo(call: Call) -> Window:
    """The input rows that a device's share of the output rows needs."""
    attrs, stride = call.attrs, call.attrs["stride"][0]
    top, bottom, _, _ = _padding(call)
    reach = attrs.get("dilation", (1, 1))[0] * (attrs["kernel_size"][0] - 1) + 1
    rows = (attrs["input_height"] + top + bottom - reach) // stride + 1
    fill = 0.0 if call.kind == "conv2d" else neutral("max", call.operands[0].dtype)
    return Window("h", (attrs["input_height"],), -top, rows * stride, reach - stride, fill)


def _shared_rows(call: Call) -> int:
    """The most pieces into which both the input's and the result's rows divide."""
    return math.gcd(call.attrs["input_height"], _halo(call).extent // call.attrs["stride"][0])


def _local_rows(call: Call, split: Split) -> dict[str, Any]:
    """A device's window already holds the padding above and below."""
    if (count := split.count("h")) == 1:
        return {}
    padding = _reordered(call, (0, 0, *_padding(call)[2:]))
    return {"input_height": _halo(call).width(count), "padding": padding}


def _padding(call: Call) -> Shape:
    """Top, bottom, left and right."""
    given: Shape = call.attrs["padding"]
    return _reordered(call, given) if len(given) == 4 else (given[0], given[0], given[1], given[1])


def _reordered(call: Call, padding: Shape) -> Shape:
    """To or from the op's own order: a pool lists top, left, bottom and right."""
    return padding if call.kind == "conv2d" else (*padding[::2], *padding[1::2])


def _with_rows(call: Call, shape: Shape, channels: str) -> list[str] | None:
    """None if the tensor folds its images in a way that hides their rows."""
    batch = call.attrs["batch_size"]
    if shape[:-1] == (batch, call.attrs["input_height"], call.attrs["input_width"]):
        return ["b", "h", ".", channels]
    if math.prod(shape[:-2]) == 1 < shape[-2]:
        return ["b*h" if batch > 1 else "h", channels]
    return None


def _ends(call: Call, read: str, written: str, by_row: bool = True) -> tuple[list[str], list[str]]:
    """The spellings of the input and the result, given those of their channels."""
    ends = (call.operands[0].shape, read), (call.results[0].shape, written)
    before, after = (_with_rows(call, *end) for end in ends)
    if not by_row or before is None or after is None or len(after) > 2:
        before, after = (_images(call, *end) for end in ends)
    return before, after


def _activation(call: Call) -> str | None:
    fused = call.attrs.get("conv2d_config", {}).get("activation")
    return fused and (
        f"{fused['op_type']} with parameters" if fused.get("params") else fused["op_type"]
    )


def _convolution(call: Call) -> Rule | None:
    attrs = call.attrs
    inputs, outputs, groups = attrs["in_channels"], attrs["out_channels"], attrs["groups"]
    raw = (outputs, inputs // groups, *attrs["kernel_size"]), (1, 1, 1, outputs)
    if any(tensor.shape != shape for tensor, shape in zip(call.operands[1:], raw, strict=False)):
        return None
    inner = "i" if stands_alone(_activation(call)) else "."
    read, written, weight = ("g", "g", "g . . .") if groups > 1 else (inner, "o", f"o {inner} . .")
    late = len(call.operands) > 2 or _activation(call)
    before, after = _ends(call, read, written)
    return Rule.of(
        call,
        [before, weight, written],
        [after],
        exact={"b": _batch(call), "h": _shared_rows(call), "g": groups, "i": inputs, "o": outputs},
        window=_halo(call),
        emit=_emit_convolution,
        epilogue=_epilogue if late else None,
    )


def _local_attrs(call: Call, split: Split) -> dict[str, Any]:
    groups = split.count("g")
    counts = {
        "batch_size": split.count("b"),
        "groups": groups,
        "in_channels": split.count("i") * groups,
        "out_channels": split.count("o") * groups,
    }
    attrs: dict[str, Any] = {key: call.attrs[key] // count for key, count in counts.items()}
    attrs |= _local_rows(call, split)
    if split.count("i") > 1 and "conv2d_config" in call.attrs:
        attrs["conv2d_config"] = call.attrs["conv2d_config"].with_fields(activation=None)
    return attrs


def _emit_convolution(site: Site) -> Sequence[Value]:
    attrs = site.call.attrs.with_fields(**_local_attrs(site.call, site.split))
    weights = site.operands[1:2] if site.split.count("i") > 1 else site.operands[1:]
    operands = [site.windows() or site.operands[0], *weights]
    return site.local.add(site.call.kind, attrs, operands, site.results, kept=True)


def _epilogue(local: Local, call: Call, x: Value, bias: Sequence[Value]) -> Value:
    return finished(local, x, bias, _activation(call))


def prepared(local: Local, call: Call, split: Split, raw: Value) -> Value:
    """Runs a `prepare` op for the convolution as it is split."""
    attrs, result = _local_attrs(call, split), call.results[0]
    *outer, rows, columns = result.shape
    if "has_bias" in call.attrs:
        attrs["has_bias"] = call.attrs["has_bias"] and split.count("i") == 1
        rows = ceil_div(rows * attrs["in_channels"], call.attrs["in_channels"])
    columns = ceil_div(columns * attrs["out_channels"], call.attrs["out_channels"])
    result = result._replace(shape=(*outer, rows, columns))
    return local.add(call.kind, call.attrs.with_fields(**attrs), [raw], [result], kept=True)[0]


def _pool(call: Call) -> Rule:
    """An average may leave its padding out of the count, so no fill value stands for that."""
    by_row = call.kind == "max_pool2d" and not call.attrs.get("ceil_mode")
    before, after = _ends(call, "c", "c", by_row)
    exact = {"b": _batch(call), "c": call.attrs["channels"]}
    exact |= {"h": _shared_rows(call)} if by_row else {}
    halo = _halo(call) if by_row else None
    return Rule.of(call, [before], [after], exact=exact, window=halo, emit=_emit_pool)


def _emit_pool(site: Site) -> Sequence[Value]:
    batch = site.call.attrs["batch_size"] // site.split.count("b")
    rows = _local_rows(site.call, site.split)
    site = replace(site, operands=(site.windows() or site.operands[0],))
    return site.keep(batch_size=batch, channels=site.results[0].shape[-1], **rows)


def _per_image_and_channel(call: Call) -> Rule:
    return Rule.of(call, ["b . . c"], ["b . . c"])


RULES: RuleTable = {
    "conv2d": _convolution,
    "max_pool2d": _pool,
    "avg_pool2d": _pool,
    "global_avg_pool2d": _per_image_and_channel,
    "upsample": _per_image_and_channel,
}
