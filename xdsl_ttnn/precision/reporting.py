"""Says what each layer was given, what that saves, and what could not be done."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping

from xdsl.ir import SSAValue

from xdsl_ttnn.dialects.provenance import position_of
from xdsl_ttnn.errors import Diagnostic
from xdsl_ttnn.graph.precision import LayerPrecision
from xdsl_ttnn.opmodel.arithmetic import arithmetic_of
from xdsl_ttnn.precision.layers import ANNOTATION, Layer, value_for
from xdsl_ttnn.precision.retyping import Retyped, Retyper
from xdsl_ttnn.precision.rules import Rule


def savings_us(retyper: Retyper, retyped: Retyped) -> dict[Layer, float]:
    """By layer. What another op saves goes to the layer that gave it its type."""
    saved: defaultdict[Layer, float] = defaultdict(float)
    sources: dict[SSAValue, Layer] = {}
    for op, call in retyped.calls.items():
        node = retyper.node_of[op]
        layer = node.layer or next(sources[v] for v in node.operands if v in retyped.dtypes)
        sources.update(dict.fromkeys(node.results, layer))
        saved[layer] += retyper.time_us(node, node.call) - retyper.time_us(node, call)
    return saved


def described(
    retyper: Retyper, retyped: Retyped, pcc_costs: Mapping[Layer, float]
) -> Iterator[LayerPrecision]:
    saved = savings_us(retyper, retyped)
    for layer in retyper.layers:
        call = retyped.calls.get(layer.op, layer.call)
        weights, fidelity, fp32, _ = arithmetic_of(call)
        form = weights, call.results[0].dtype, fidelity, fp32
        kept = tuple(f"{option}: {why}" for option, why in retyped.kept[layer].items())
        yield LayerPrecision(layer.name, call.kind, *form, saved[layer], pcc_costs.get(layer), kept)


def unmet(
    matched: Mapping[Rule, list[Layer]], kept: Mapping[Layer, Mapping[str, str]]
) -> Iterator[Diagnostic]:
    """A warning for each rule that none of its layers could take."""
    for rule, layers in matched.items():
        asked = [layer for layer in layers if value_for(layer, rule)]
        if not asked:
            why = f"no weight of its layers has a {ANNOTATION}"
            why = why if layers else "there is no matmul or convolution"
            yield Diagnostic("warning", f"{rule} changes nothing: {why}", rule.position)
        elif all(rule.option in kept[layer] for layer in asked):
            message = f"{rule} changes nothing: {kept[asked[0]][rule.option]}"
            yield Diagnostic("warning", message, rule.position or position_of(asked[0].op))
