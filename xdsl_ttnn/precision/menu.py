"""What a search may choose from, and the estimated time of each choice."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import networkx as nx
from xdsl.ir import SSAValue

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.opmodel.arithmetic import arithmetic_of
from xdsl_ttnn.precision.layers import Layer, with_choice
from xdsl_ttnn.precision.retyping import Choices, Retyper
from xdsl_ttnn.precision.rules import (
    ACTIVATIONS,
    FIDELITY,
    FP32,
    NARROW_TYPE,
    WEIGHT_TYPES,
    WEIGHTS,
    Choice,
)
from xdsl_ttnn.precision.spills import Savings

NARROW = {ACTIVATIONS: NARROW_TYPE}
# Weights, fidelity, and sums in f32. One phase reads all the bits of a bfp4 weight.
_LADDER = (
    ("f32", "hifi3", "true"),
    ("bf16", "hifi2", "false"),
    ("bfp_bf8", "hifi2", "false"),
    ("bfp_bf8", "lofi", "false"),
    ("bfp_bf4", "lofi", "false"),
)


class Candidate(NamedTuple):
    choice: Choice
    call: Call
    time_us: float


class Region(NamedTuple):
    """Layers whose results meet, as in a residual stream, and so must narrow together."""

    layers: tuple[Layer, ...]
    values: tuple[SSAValue, ...]
    saved_us: float


def candidates(retyper: Retyper, layer: Layer, pinned: Choice) -> list[Candidate]:
    """The layer as it is, and then on each rung. Weights are never widened, nor pins changed."""
    node, own = retyper.node_of[layer.op], arithmetic_of(layer.call).weights
    narrower = WEIGHT_TYPES[WEIGHT_TYPES.index(own) + 1 :] if own in WEIGHT_TYPES else ()
    rungs = [
        {FIDELITY: fidelity, FP32: fp32} | ({WEIGHTS: dtype} if dtype in narrower else {})
        for dtype, fidelity, fp32 in _LADDER
    ]
    found: dict[object, Candidate] = {}
    for rung in {}, *rungs:
        choice = retyper.taken(layer, {**rung, **pinned}, {})
        plain = {option: choice[option] for option in choice if option != ACTIVATIONS}
        call = with_choice(layer.call, plain, layer.call.operands)
        found.setdefault(arithmetic_of(call), Candidate(choice, call, retyper.time_us(node, call)))
    return list(found.values())


def regions(retyper: Retyper, choices: Choices, spills: Savings) -> list[Region]:
    """Where narrow activations are faster, beside these choices."""
    wide = retyper.retyped(choices)
    narrow = retyper.retyped({layer: {**NARROW, **choices[layer]} for layer in choices})
    changed = [value for value in narrow.dtypes if value not in wide.dtypes]
    graph: nx.Graph[SSAValue] = nx.Graph()
    graph.add_nodes_from(changed)
    shapes = {value: retyper.context.tensor(value).shape for value in changed}
    alike = Counter(shapes.values())
    saved = {value: spills.get(shape, 0.0) / alike[shape] for value, shape in shapes.items()}
    for node in retyper.nodes:
        if touched := [value for value in (*node.operands, *node.results) if value in saved]:
            before, after = (each.calls.get(node.op, node.call) for each in (wide, narrow))
            saving = retyper.time_us(node, before) - retyper.time_us(node, after)
            for value in touched:
                saved[value] += saving / len(touched)
            if not node.layer and touched[-1] in node.results:
                nx.add_path(graph, touched)
    found = []
    for members in nx.connected_components(graph):
        values = tuple(value for value in changed if value in members)
        layers = tuple(layer for layer in retyper.layers if layer.op.results[0] in members)
        found.append(Region(layers, values, sum(saved[value] for value in values)))
    return [region for region in found if region.saved_us > 0]
