"""What a node's rule must know of its neighbours: fused parts, aliases, residents and heads."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

from xdsl_ttnn.graph.record import EMPTY
from xdsl_ttnn.mesh.local import runs_once
from xdsl_ttnn.mesh.model.sharding import Mesh, Sharding
from xdsl_ttnn.mesh.model.subaxes import axis_groups, cuts_of, divided, on_mesh, whole_axes
from xdsl_ttnn.mesh.rules import rule_for
from xdsl_ttnn.mesh.rules.attention import trims_rotary
from xdsl_ttnn.mesh.rules.movement import slice_rule, sliced_range
from xdsl_ttnn.mesh.rules.rule import Rule
from xdsl_ttnn.mesh.search.problem import (
    ARGUMENT,
    CONSTRAINT,
    ENTER,
    LEAVE,
    RESULT,
    Node,
    PartitionProblem,
)
from xdsl_ttnn.ops.movement import Slicing

_PASS_ON = (CONSTRAINT, ENTER, LEAVE)
_MAY_ALIAS = (*_PASS_ON, "reshape")


def makers_of(nodes: Sequence[Node]) -> dict[int, Node]:
    return {value: node for node in nodes for value in node.step.results}


def find_fused_parts(nodes: Sequence[Node]) -> None:
    """A dimension is fused where several slices take it apart."""
    slices: defaultdict[tuple[int, int], list[tuple[Node, range]]] = defaultdict(list)
    for node in nodes:
        if node.rule.factors and (taken := sliced_range(node.step.call)):
            slices[node.step.operands[0], taken[0]].append((node, taken[1]))
    for (_, dim), found in slices.items():
        size, ranges = found[0][0].step.call.operands[0].shape[dim], {each for _, each in found}
        cuts = sorted({0, size, *(end for each in ranges for end in (each.start, each.stop))})
        parts = [range(*ends) for ends in pairwise(cuts)]
        if len(ranges) > 1 and ranges <= set(parts) and min(map(len, parts)) > 1:
            for node, _ in found:
                node.rule = slice_rule(Slicing(node.step.call), tuple(map(len, parts)))


def mark_aliases(nodes: Sequence[Node]) -> None:
    """An update must reach the tensor that its operand is a view of, so that gets no copy."""
    makers = makers_of(nodes)
    for node in reversed(nodes):
        for maker in (makers[node.step.operands[index]] for index in node.written):
            if maker.step.call.kind in _MAY_ALIAS:
                maker.written = (0,)
            elif maker.step.call.kind == ARGUMENT:
                maker.role = "cache"


def without_moves(nodes: Sequence[Node]) -> list[Node]:
    """Drops the moves into and out of L1. One of a tensor that is updated in place is a copy."""
    mutable = {node.step.operands[index] for node in nodes for index in node.written}
    same: dict[int, int] = {}
    kept = []
    for node in nodes:
        step = node.step = node.step._replace(
            operands=tuple(same.get(v, v) for v in node.step.operands)
        )
        if step.call.kind in _MAY_ALIAS and step.operands[0] in mutable:
            mutable.update(step.results)
        if (
            step.call.kind == "to_memory_config"
            and step.call.operands == step.call.results
            and node.ruled
        ):
            if mutable.isdisjoint(step.operands + step.results):
                same[step.results[0]] = step.operands[0]
                continue
            node.step = step._replace(call=step.call._replace(kind="assign", attrs=EMPTY))
        kept.append(node)
    return kept


def trim_rotaries(nodes: Sequence[Node]) -> set[int]:
    """Makes a slice that only trims a rotary embedding's padding stand for both ops.

    Returns the padded values, which may now have no reader.
    """
    makers, padded = makers_of(nodes), set()
    for node in nodes:
        step = node.step
        maker = makers[step.operands[0]] if step.operands else node
        if (
            maker.ruled
            and maker.step.home == step.home
            and trims_rotary(step.call, maker.step.call)
        ):
            call = maker.step.call._replace(results=step.call.results)
            node.step, node.rule = (
                maker.step._replace(call=call, results=step.results),
                rule_for(call) or Rule.whole(call),
            )
            padded.add(step.operands[0])
    return padded


def mark_residents(nodes: Sequence[Node]) -> None:
    """Notes the operands that arrive in DRAM, and the results that are a weight or a cache."""
    origins: dict[int, Node] = {}
    for node in nodes:
        step = node.step
        makers = [origins[value] for value in step.operands]
        node.resident = tuple(
            m.step.call.kind == ARGUMENT or runs_once(m.step.home) for m in makers
        )
        origins |= dict.fromkeys(step.results, makers[0] if step.call.kind in _PASS_ON else node)
        if step.call.kind == RESULT and makers[0].role != "input":
            node.role = makers[0].role or node.role


def share_axes(problem: PartitionProblem) -> None:
    """Brings like meshes to the same sub-axes, and cuts an axis that has more chips than heads."""
    cuts: defaultdict[Mesh, dict[str, set[int]]] = defaultdict(dict)
    for mesh in problem.meshes:
        for axis, places in cuts_of(mesh).items():
            cuts[whole_axes(mesh)].setdefault(axis, set()).update(places)
    finer = {}
    for mesh, stated in cuts.items():
        free = problem.free_mesh is not None and mesh == whole_axes(problem.free_mesh)
        for (axis,) in axis_groups(mesh):
            if len(stated[axis]) == 2:
                stated[axis].add(_best_cut(problem.nodes, mesh.size([axis]), free))
        finer[mesh] = divided(mesh, stated)
    problem.meshes = list(finer.values())
    problem.free_mesh = problem.free_mesh and finer[whole_axes(problem.free_mesh)]
    for node in problem.nodes:
        if node.fixed:
            node.fixed = on_mesh(node.fixed, finer[whole_axes(node.fixed.mesh)])
            node.fixed = _with_whole_heads(node, node.fixed) if node.role == "cache" else node.fixed


def _best_cut(nodes: Sequence[Node], chips: int, free: bool) -> int:
    """The most pieces into which the heads divide, or else a dimension too short for the axis."""
    heads = [node.rule.heads for node in nodes if node.rule.heads]
    short = [n for node in nodes if free for n in node.rule.exact.values() if n < chips]
    pieces = Counter(n for size in heads or short if (n := math.gcd(size, chips)) > 1)
    return pieces.most_common(1)[0][0] if pieces else 1


def _with_whole_heads(node: Node, sharding: Sharding) -> Sharding:
    """A cache's heads cannot be padded, so the chips beyond their number hold copies."""
    shape = node.tensor.shape
    if len(shape) != 4:
        return sharding
    axes = sharding.dims[1]
    fitting = max(n for n in range(len(axes) + 1) if shape[1] % sharding.mesh.size(axes[:n]) == 0)
    return sharding.with_dim(1, axes[:fitting]) if fitting else sharding
