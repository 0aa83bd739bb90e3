"""Writes what one device runs for one op."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.hardware.placement import dram
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.mesh.local import Local
from xdsl_ttnn.mesh.resharding.reshard import TransferSearch
from xdsl_ttnn.mesh.resharding.transfer import reshard
from xdsl_ttnn.mesh.rules.convolution import prepared
from xdsl_ttnn.mesh.rules.padding import masked
from xdsl_ttnn.mesh.rules.rule import Site
from xdsl_ttnn.mesh.search.problem import Choice, Node
from xdsl_ttnn.ops.program import Handle


def outside_l1(tensor: Tensor) -> Tensor:
    on_host = tensor.placement.memory == "system_memory"
    return tensor if on_host else tensor.at(dram(tensor.tiled))


def local_results(node: Node, choice: Choice) -> tuple[Tensor, ...]:
    """Before any collective."""
    return tuple(
        outside_l1(t)._replace(shape=node.rule.terms(choice.split, index).local_shape(t.shape))
        for index, t in enumerate(node.step.call.results)
    )


def emit_node(
    local: Local, search: TransferSearch, node: Node, choice: Choice, operands: list[Handle]
) -> Sequence[Handle]:
    """Each of `operands` that the node prepares is replaced by its prepared form."""
    call, rule, split = node.step.call, node.rule, choice.split
    local.source, local.home, local.resident = node.step.source, node.step.home, node.resident
    if not rule.factors and not node.prepares:
        return _as_it_was(local, node, operands)
    results = local_results(node, choice)
    early = len(operands) if choice.settled == split else rule.late_from
    for index, step in node.prepares.items():
        if index < early:
            local.source, local.home = step.source, step.home
            operands[index] = prepared(local, step.call, split, operands[index])
    local.source, local.home = node.step.source, node.step.home
    site = Site(local, search, call, rule, split, tuple(operands[:early]), results)
    values = rule.emit(_with_neutral_padding(site))
    if rule.epilogue is None or choice.settled == split:
        return values
    ends = rule.terms(split), node.gives(choice, 0)
    total = reshard(local, search, values[0], call.results[0].shape, *ends)
    return [rule.epilogue(local, total, operands[early:])]


def _as_it_was(local: Local, node: Node, operands: Sequence[Handle]) -> list[Handle]:
    """An op without a rule may depend on its placements, so it keeps them."""
    call = node.step.call
    placed = [local.move(x, t.placement) for x, t in zip(operands, call.operands, strict=True)]
    if any(placed[index] != operands[index] for index in node.written):
        raise TTNNError(f"{call.kind} may update a tensor in L1 in place", node.position)
    results = local.keep(call.kind, call.attrs, placed, call.results)
    return [local.move(x, outside_l1(x.tensor).placement) for x in results]


def _with_neutral_padding(site: Site) -> Site:
    rule = site.rule
    if rule.pads_harmlessly:
        return site
    operands = (
        masked(site, x, i, rule.reduced, rule.reduction) for i, x in enumerate(site.operands)
    )
    return replace(site, operands=tuple(operands))
