"""One op's options under an override, or an error that says why none is left."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from xdsl_ttnn.analysis.options.layouts import Choices, LegalCalls, sharded_layouts
from xdsl_ttnn.analysis.options.pricing import Option, Refusal
from xdsl_ttnn.analysis.options.problem import fixed_operands
from xdsl_ttnn.analysis.steering.overrides import (
    CONV2D,
    LAYOUT,
    ConfigOverride,
    LayoutOverride,
    spell,
)
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.graph import Graph, Op
from xdsl_ttnn.graph.record import EMPTY
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import Placement, dram, l1_interleaved
from xdsl_ttnn.hardware.tensor import ELEMENT_BYTES, Tensor, bank_bytes
from xdsl_ttnn.opmodel.convolution.config import CONFIG, configured
from xdsl_ttnn.opmodel.rule import Space
from xdsl_ttnn.opmodel.rules import RULES


def force_config(op: Op, choices: Choices, override: ConfigOverride, legal: LegalCalls) -> Choices:
    stated, fields = f"{CONV2D}={override.text}", override.fields
    if op.origin.pinned:
        message = f"{stated} cannot change this {op.call.kind}: {op.origin.pinned}"
        raise TTNNError(message, op.origin.position)
    calls = [option.call for option in choices.options] + [r.call for r in choices.refusals]
    if scheme := fields.get("shard_layout"):
        # The library would ignore the field for an input that is sharded otherwise.
        alike = [c for c in calls if c.attrs.get(CONFIG, EMPTY).get("shard_layout") == scheme]
        calls = alike or [c for c in calls if not c.operands[0].placement.sharded] or calls
    found = legal.vet_all(dict.fromkeys(_with_config(call, fields) for call in calls))
    if not found.options:
        message = f"{stated} leaves this {op.call.kind} no legal call"
        raise TTNNError(message, op.origin.position, (found.refusals[0].why,))
    final = "deallocate_activation" in fields  # otherwise the planner sets it at a last use
    options = tuple(option._replace(final=final) for option in found.options)
    return Choices(options, found.refusals, override=stated)


def _with_config(call: Call, fields: dict[str, Any]) -> Call:
    """Sets a convolution's config fields, and gives its prepared weights the data type named."""
    if dtype := fields.get("weights_dtype"):
        x, *parameters = call.operands
        prepared = (t._replace(dtype=dtype) if t.placement == dram(True) else t for t in parameters)
        call = call._replace(operands=(x, *prepared))
    return configured(call, fields)


def force_layout(
    graph: Graph,
    op: Op,
    options_like: Callable[[Call], Choices],
    override: LayoutOverride,
    legal: LegalCalls,
) -> Choices:
    """Narrows an op's options to an override. `options_like` gives those of a changed call."""
    chip = legal.pricer.chip
    usual = options_like(op.call)
    refusals: list[Refusal] = []
    for choices in _ever_wider(graph, op, usual, options_like, override, legal):
        sound = [option for option in choices.options if _gives_its_dtype(option)]
        allowed = override.select({option.call.results[0] for option in sound}, chip)
        if options := tuple(option for option in sound if option.call.results[0] in allowed):
            stated = " and ".join(filter(None, (usual.override, f"{LAYOUT}={override.text}")))
            final = any(option.final for option in usual.options)
            options = tuple(option._replace(final=final) for option in options)
            return usual._replace(options=options, override=stated)
        refusals += choices.refusals
    raise _no_legal_layout(op, usual, refusals, override, chip)


def _gives_its_dtype(option: Option) -> bool:
    """Whether the op returns the data type that it is asked for, which many ignore."""
    return option.answer.results[0].dtype == option.call.results[0].dtype


def _ever_wider(
    graph: Graph,
    op: Op,
    choices: Choices,
    options_like: Callable[[Call], Choices],
    override: LayoutOverride,
    legal: LegalCalls,
) -> Iterator[Choices]:
    """Yields ever wider sets of options: the rules' own, the other page layout, then the rest."""
    yield choices
    if choices.kept:
        return
    chip, fixed = legal.pricer.chip, fixed_operands(graph, op)
    repaged = override.tiled not in (None, op.call.results[0].tiled)
    call = _in_dram(op.call, fixed, override.tiled if repaged else None)
    if repaged and not (other := options_like(call)).kept:
        yield other
        choices = choices._replace(options=other.options + choices.options)
    if any(graph.values[value].mutable for value in op.operands):
        return
    if not choices.override:  # proposals know nothing of an overridden config
        yield legal.vet_all(_proposed_around(call, fixed, override, chip))
    yield legal.vet_all(dict.fromkeys(_asked_for(choices, override, chip)))


def _in_dram(call: Call, fixed: tuple[bool, ...], tiled: bool | None) -> Call:
    def moved(tensor: Tensor) -> Tensor:
        stays = tiled is None or tensor.dtype not in ELEMENT_BYTES
        return tensor.at(dram(tensor.tiled if stays else bool(tiled)))

    pairs = zip(call.operands, fixed, strict=True)
    operands = tuple(tensor if is_fixed else moved(tensor) for tensor, is_fixed in pairs)
    return call._replace(operands=operands, results=tuple(map(moved, call.results)))


def _proposed_around(
    call: Call, fixed: tuple[bool, ...], override: LayoutOverride, chip: Chip
) -> Iterable[Call]:
    """Asks the rules for calls on the overridden grid alone, as they skip poor grids otherwise."""
    result = call.results[0]
    wanted = override.cut(result, chip)

    def sharded(tensor: Tensor) -> list[Placement]:
        alike = (tensor.shape, tensor.tiled) == (result.shape, result.tiled)
        return [wanted] if wanted and alike else sharded_layouts(tensor, chip)

    return RULES[call.kind].propose(call, Space(chip, sharded, fixed)) if wanted else ()


def _asked_for(choices: Choices, override: LayoutOverride, chip: Chip) -> Iterator[Call]:
    """Gives each option the overridden result, with and without the operands that matched it."""
    for option in choices.options:
        call, result = option.call, option.call.results[0]
        if placement := _wanted(result, override, chip):
            asked = call._replace(results=(result.at(placement), *call.results[1:]))
            yield asked
            if result.placement.in_l1:
                alike = (t.at(placement) if t == result else t for t in call.operands)
                yield asked._replace(operands=tuple(alike))


def _wanted(result: Tensor, override: LayoutOverride, chip: Chip) -> Placement | None:
    """Returns the plainest placement that meets the override, if the tensor can have one."""
    tiled = result.tiled if override.tiled is None else override.tiled
    if not tiled and result.dtype not in ELEMENT_BYTES:
        return None
    candidates = override.cut(result.at(dram(tiled)), chip), dram(tiled), l1_interleaved(tiled)
    return next((p for p in candidates if p and not override.misses(result.at(p), chip)), None)


def _no_legal_layout(
    op: Op, choices: Choices, refusals: list[Refusal], override: LayoutOverride, chip: Chip
) -> TTNNError:
    cores = override.grid[0] * override.grid[1] if override.grid else chip.cores

    def distance(option: Option) -> tuple[int, int, float]:
        result = option.answer.results[0]
        return override.misses(result, chip), abs(result.placement.core_count - cores), option.cost

    message = f"{LAYOUT}={override.text} leaves this {op.call.kind} no legal layout"
    nearest = min(choices.options, key=distance)
    if nearest.modelled or not override.dtype:
        result = nearest.answer.results[0]
        dtype = f":{result.dtype}" if override.dtype else ""
        message += f"; the nearest legal choice is {spell(result.placement)}{dtype}"
    why = _obstacle(op, choices, refusals, override, chip)
    return TTNNError(message, op.origin.position, (why,))


def _obstacle(
    op: Op, choices: Choices, refusals: list[Refusal], override: LayoutOverride, chip: Chip
) -> str:
    result = op.call.results[0]
    if choices.kept:
        return f"the op stays as it is: {choices.kept}"
    dtypes = {option.answer.results[0].dtype for option in choices.options}
    if override.dtype and override.dtype not in dtypes:
        return f"the library returns its result as {' or '.join(sorted(dtypes))}"
    if problem := override.grid_problem(chip):
        return problem
    placement = _wanted(result, override, chip)
    if placement is None:
        if override.tiled is False and result.dtype not in ELEMENT_BYTES:
            return f"{result.dtype} exists only as tiles"
        return "a result is planned either in L1 or interleaved in DRAM"
    size = bank_bytes(result.at(placement), chip)
    if placement.in_l1 and size > chip.l1_capacity:
        return f"the result alone needs {size:,} B a core, and L1 has {chip.l1_capacity:,} B"
    refused = [r for r in refusals if not override.misses(r.call.results[0], chip)]
    if not refused:
        return "the library puts the result elsewhere when it is asked for this"
    # The plainest call says most about the result itself.
    return min(refused, key=lambda r: sum(t.placement.sharded for t in r.call.operands)).why
