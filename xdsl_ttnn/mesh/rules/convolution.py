"""Convolutions and pools: they split by image and by channel, and all but average pools by row.

A convolution's rule is over its weight and bias as they are before they are prepared.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.tensor import Shape, ceil_div
from xdsl_ttnn.mesh.local import Local
from xdsl_ttnn.mesh.resharding.window import Window
from xdsl_ttnn.mesh.rules.matmul import finished, stands_alone
from xdsl_ttnn.mesh.rules.padding import neutral
from xdsl_ttnn.mesh.rules.rule import Rule, RuleTable, Site, Split, leading
from xdsl_ttnn.ops import Spec, view
from xdsl_ttnn.ops.convolution import Convolution, Convolving, PrepareWeights
from xdsl_ttnn.ops.pool import Pool
from xdsl_ttnn.ops.program import Handle
from xdsl_ttnn.ops.window import Windowed

PREPARES = ("prepare_conv2d_weights", "prepare_conv2d_bias")


def _images(op: Windowed, shape: Shape, channels: str) -> list[str]:
    return [*leading(shape[:-1], "b", op.batch_size), channels]


def _batch(op: Windowed) -> int:
    """The number of images, or 1 if a tensor folds them so that they cannot be split."""
    return (
        op.batch_size if all("b" in _images(op, t.shape, ".") for t in (op.input, op.result)) else 1
    )


def _halo(op: Windowed) -> Window:
    """The input rows that a device's share of the output rows needs."""
    down, fill = op.axes[0], neutral("max", op.input.dtype) if isinstance(op, Pool) else 0.0
    extent, overlap = down.count() * down.stride, down.span - down.stride
    return Window("h", (down.size,), -down.before, extent, overlap, fill)


def _shared_rows(op: Windowed) -> int:
    """The most pieces into which both the input's and the result's rows divide."""
    return math.gcd(op.input_height, op.axes[0].count())


def _local_rows(op: Windowed, split: Split) -> dict[str, Any]:
    """A device's window already holds the padding above and below."""
    if (count := split.count("h")) == 1:
        return {}
    left, right = op.sides[1]
    padding = (0, left, 0, right) if isinstance(op, Pool) else (0, 0, left, right)
    return {"input_height": _halo(op).width(count), "padding": padding}


def _with_rows(op: Windowed, shape: Shape, channels: str) -> list[str] | None:
    """None if the tensor folds its images in a way that hides their rows."""
    if shape[:-1] == (op.batch_size, *op.image):
        return ["b", "h", ".", channels]
    if math.prod(shape[:-2]) == 1 < shape[-2]:
        return ["b*h" if op.batch_size > 1 else "h", channels]
    return None


def _ends(
    op: Windowed, read: str, written: str, by_row: bool = True
) -> tuple[list[str], list[str]]:
    """The spellings of the input and the result, given those of their channels."""
    ends = (op.input.shape, read), (op.result.shape, written)
    before, after = (_with_rows(op, *end) for end in ends)
    if not by_row or before is None or after is None or len(after) > 2:
        before, after = (_images(op, *end) for end in ends)
    return before, after


def _convolution(op: Convolution) -> Rule | None:
    if op.weight.shape != op.raw_weight_shape or (
        op.bias and op.bias.shape != (1, 1, 1, op.out_channels)
    ):
        return None
    fused = op.config.get("activation")
    activation = fused and fused["op_type"] + " with parameters" * bool(fused.get("params"))
    inner = "i" if stands_alone(activation) else "."
    read, written, weight = (
        ("g", "g", "g . . .") if op.groups > 1 else (inner, "o", f"o {inner} . .")
    )
    before, after = _ends(op, read, written)
    channels = {"g": op.groups, "i": op.in_channels, "o": op.out_channels}
    return Rule.of(
        op.call,
        [before, weight, written],
        [after],
        exact={"b": _batch(op), "h": _shared_rows(op), **channels},
        window=_halo(op),
        emit=_emit_convolution,
        epilogue=partial(finished, activation) if op.bias or activation else None,
    )


def _local_attrs(op: Convolving, split: Split) -> dict[str, Any]:
    groups = split.count("g")
    attrs: dict[str, Any] = {
        "batch_size": op.batch_size // split.count("b"),
        "groups": op.groups // groups,
        "in_channels": op.in_channels // (split.count("i") * groups),
        "out_channels": op.out_channels // (split.count("o") * groups),
    }
    if split.count("i") > 1 and op.conv2d_config is not None:
        attrs["conv2d_config"] = op.config.with_fields(activation=None)
    return attrs | _local_rows(op, split)


def _emit_convolution(site: Site) -> Sequence[Handle]:
    weights = site.operands[1:2] if site.split.count("i") > 1 else site.operands[1:]
    site = replace(site, operands=(site.windows() or site.operands[0], *weights))
    return site.keep(**_local_attrs(Convolution(site.call), site.split))


def prepared(local: Local, call: Call, split: Split, raw: Handle) -> Handle:
    """Runs a `prepare` op for the convolution as it is split."""
    op = cast(Convolving, view(call))
    attrs, (*outer, rows, columns) = _local_attrs(op, split), op.result.shape
    if isinstance(op, PrepareWeights):
        attrs["has_bias"] = op.has_bias and split.count("i") == 1
        rows = ceil_div(rows * attrs["in_channels"], op.in_channels)
    columns = ceil_div(columns * attrs["out_channels"], op.out_channels)
    result = op.result._replace(shape=(*outer, rows, columns))
    return local.keep(call.kind, call.attrs.with_fields(**attrs), [raw], [result])[0]


def _pool(op: Pool) -> Rule:
    """An average may leave its padding out of the count, so no fill value stands for that."""
    by_row = op.kind == "max_pool2d" and not op.ceil_mode
    before, after = _ends(op, "c", "c", by_row)
    exact = {"b": _batch(op), "c": op.channels} | ({"h": _shared_rows(op)} if by_row else {})
    halo = _halo(op) if by_row else None
    return Rule.of(op.call, [before], [after], exact=exact, window=halo, emit=_emit_pool)


def _emit_pool(site: Site) -> Sequence[Handle]:
    op, site = Pool(site.call), replace(site, operands=(site.windows() or site.operands[0],))
    batch, rows = op.batch_size // site.split.count("b"), _local_rows(op, site.split)
    return site.keep(batch_size=batch, channels=site.results[0].shape[-1], **rows)


def _per_image_and_channel(op: Spec) -> Rule:
    return Rule.of(op.call, ["b . . c"], ["b . . c"])


RULES: RuleTable = {
    "conv2d": _convolution,
    "max_pool2d": _pool,
    "avg_pool2d": _pool,
    "global_avg_pool2d": _per_image_and_channel,
    "upsample": _per_image_and_channel,
}
