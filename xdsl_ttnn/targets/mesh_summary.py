"""Partitions in words, for a terminal: the mesh's share of `--summary` and `--explain`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from xdsl_ttnn.dialects.text import format_dimensions
from xdsl_ttnn.graph.plan import Plan
from xdsl_ttnn.mesh.model.record import Part
from xdsl_ttnn.mesh.model.sharding import Axes, named, parts_of
from xdsl_ttnn.mesh.report import OpSplit, PartitionReport, SplitOp, SplitTensor
from xdsl_ttnn.targets.summary import explain, printable

_MOST_ROWS = 24
_MOST_RUNNERS_UP = 3
_NUMBER = re.compile(r"\d+")
_NOTE = "These times are estimates before planning, with each op in its best placement."


def partition_summary(reports: Sequence[PartitionReport]) -> str:
    lines = [line for report in reports for line in _summary(report)]
    return "".join(printable(line) + "\n" for line in (*lines, _NOTE))


def explain_with_splits(
    reports: Sequence[PartitionReport], plans: Sequence[Plan], name: str
) -> str:
    """How an argument, result or op is split, and then how the plan places an op of that name.

    Partitioning renumbers values, so an SSA name that the input has means the input's value.
    """
    text = _explain_splits(reports, name)
    placed = any(decision.origin.name == name for plan in plans for decision in plan.decisions)
    return text + (explain(plans, name) if placed or not text else "")


def _explain_splits(reports: Sequence[PartitionReport], name: str) -> str:
    lines: list[str] = []
    for report in reports:
        own = name.removeprefix(f"@{report.function}")
        for tensor in report.tensors:
            if own and own in (tensor.name, tensor.ssa_name):
                lines += _tensor_reasons(report, tensor)
        lines += (line for op in report.ops_named(own) for line in _op_reasons(report, op))
    return "".join(printable(line) + "\n" for line in lines)


def _summary(report: PartitionReport) -> Iterator[str]:
    yield f"@{report.function} on a {format_dimensions(report.machine)} mesh"
    yield from _times(report)
    yield f"  DRAM on each chip: {report.dram_bytes / 1e6:,.1f} MB"
    yield f"  collectives:       {_counted(report.collectives) or 'none'}"
    if report.unruled:
        yield f"  whole for want of a sharding rule: {_counted(report.unruled)}"
    alike: dict[tuple[str, str, str], list[str]] = {}
    for tensor in report.tensors:
        if any(tensor.part.sharding.dims):
            name = tensor.name or tensor.ssa_name
            alike.setdefault((_NUMBER.sub("*", name), tensor.role, _text(tensor.part)), []).append(
                name
            )
    whole = Counter(tensor.role for tensor in report.tensors if not any(tensor.part.sharding.dims))
    yield f"  whole on each chip: {_counted(whole) or 'nothing'}"
    for (pattern, role, split), names in list(alike.items())[:_MOST_ROWS]:
        yield f"  {len(names):4} {role:9} {split}  {pattern if names[1:] else names[0]}"
    if rest := sum(map(len, list(alike.values())[_MOST_ROWS:])):
        yield f"  {rest:4} more are split; --explain NAME tells of each"


def _times(report: PartitionReport) -> Iterator[str]:
    alone, (together, communicating, _) = report.on_one_chip.us, report.on_mesh
    too_large = "" if report.fits_one_chip else ", if its DRAM could hold the function"
    yield f"  on one chip:       {alone:,.1f} µs{too_large}"
    share = communicating / together if together else 0.0
    yield f"  on the mesh:       {together:,.1f} µs, {share:.1%} of it communicating"


def _tensor_reasons(report: PartitionReport, tensor: SplitTensor) -> Iterator[str]:
    label = f' "{tensor.name}"' if tensor.name else ""
    yield f"{tensor.ssa_name}{label} of @{report.function} ({tensor.role})"
    yield f"  split:   {_text(tensor.part)}"
    yield f"  a chip:  {format_dimensions(tensor.part.sharding.local_shape(tensor.part.shape))}"
    if not tensor.annotated:
        yield "  reason:  the search found this to suit the ops that use it"
    elif any(tensor.part.sharding.dims) or tensor.role not in ("input", "output"):
        yield "  reason:  it is annotated"
    else:
        option = "split-inputs" if tensor.role == "input" else "split-results"
        yield f"  reason:  it is annotated as whole, or {option} is off"
    yield from _times(report)


def _op_reasons(report: PartitionReport, op: SplitOp) -> Iterator[str]:
    place = f"{op.position}: " if op.position else ""
    defines = f"{op.ssa_name} = " if op.ssa_name else ""
    label = f' "{op.name}"' if op.name else ""
    yield f"{place}{defines}{op.op}{label}, over the {format_dimensions(report.machine)} mesh"
    yield from (f"  operand: {_text(part)}" for part in op.chosen.operands)
    yield from (f"  result:  {_text(part)}" for part in op.chosen.results)
    yield f"  time:    an estimated {op.chosen.estimate.us:,.1f} µs on each chip"
    if op.added:
        yield f"  with it: {', '.join(op.added)}"
    if not op.has_rule:
        yield "  reason:  no sharding rule covers it, so every chip runs it whole"
    for other in op.others[:_MOST_RUNNERS_UP]:
        yield f"  runner-up: {_in_short(other)}: {other.estimate.us:,.1f} µs, without its transfers"
    yield from _times(report)


def _in_short(split: OpSplit) -> str:
    return " -> ".join(
        ", ".join(map(_dims, side)) for side in (split.operands, split.results) if side
    )


def _text(part: Part) -> str:
    return f"{format_dimensions(part.shape)} as {_dims(part)}"


def _dims(part: Part) -> str:
    """As the `shard` option spells it, and then what that cannot say."""
    dims, sharding = part.sharding.dims, part.sharding
    spelled = "[" + ",".join("*".join(named(axes)) or "_" for axes in dims) + "]"
    remarks = [remark for pair in zip(dims, part.shape, strict=True) if (remark := _ranges(*pair))]
    remarks += [f"to be reduced over {'*'.join(named(sharding.partial))}"] * bool(sharding.partial)
    return " ".join([spelled, *remarks])


def _ranges(axes: Axes, size: int) -> str:
    if (parts := parts_of(axes)) is None:
        return "in several ranges" * (named(axes) != axes)
    if max(*parts.shares, *parts.copies) == 1:
        return f"within {len(parts.shares)} equal parts"
    pairs = zip(parts.sizes(size), parts.copies, strict=True)
    return "within " + " + ".join(f"{n}" + f" ({c} copies)" * (c > 1) for n, c in pairs)


def _counted(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.most_common())
