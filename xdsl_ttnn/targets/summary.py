"""Plans in words, for a terminal: `--summary` and `--explain`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from xdsl_ttnn.errors import TTNNError, did_you_mean
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.plan import Decision, Figures, Plan
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.targets.sections import sections
from xdsl_ttnn.targets.statistics import configs, op_name, time_note, total


def summary(plans: Sequence[Plan]) -> str:
    before, after = total(plan.before for plan in plans), total(plan.after for plan in plans)
    policies = ", ".join(dict.fromkeys(plan.policy for plan in plans))
    rows = zip(figure_rows(before).items(), figure_rows(after).values(), strict=True)
    figures = [(f"  {label}", old, new) for (label, old), new in rows]
    lines = aligned([(f"policy: {policies}", "before", "after"), *figures], numbers=True)
    for section in sections(plans):
        lines += [section.sentence, *(f"  {line}" for line in aligned(section.table))]
    if bound := sum(plan.lower_bound_us for plan in plans):
        gap = round(after.estimated_us / bound - 1, 3) + 0.0
        lines.append(f"Lower bound: an estimated {bound:,.1f} µs; the gap to it is {gap:.1%}.")
    return "".join(printable(line) + "\n" for line in [*lines, time_note(plans)])


def aligned(table: Sequence[Sequence[str]], numbers: bool = False) -> list[str]:
    """Pads each column to its widest cell. With `numbers`, all but the first align right."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    pad = str.rjust if numbers else str.ljust
    return [
        "   ".join([first.ljust(widths[0]), *map(pad, rest, widths[1:])]).rstrip()
        for first, *rest in table
    ]


def figure_rows(figures: Figures) -> dict[str, str]:
    return {
        "estimated time": f"{figures.estimated_us:,.1f} µs",
        "DRAM traffic": f"{figures.dram_bytes / 1e6:,.2f} MB",
        "programs": f"{figures.programs:,}",
        "ops in L1": f"{figures.ops_in_l1:,} of {figures.ops:,}",
        "ops sharded": f"{figures.ops_sharded:,} of {figures.ops:,}",
        "moves": f"{figures.moves:,}",
        "peak L1 a core": f"{figures.l1_peak:,} B",
    }


def explain(plans: Sequence[Plan], name: str) -> str:
    """The reasons of each op that has this location name, or SSA name: `%12` or `@main%12`."""
    decisions = [(plan, decision) for plan in plans for decision in plan.decisions]
    ssa_name = "%" + name.removeprefix("%").partition("#")[0]
    found = [(plan, d) for plan, d in decisions if name in d.origin.names]
    found = found or [
        (plan, d)
        for plan, d in decisions
        if _ssa_name(d) == ssa_name or f"@{plan.program.name}{_ssa_name(d)}" == name
    ]
    if not found:
        raise _no_such_op(name, [decision for _, decision in decisions])
    lines = [line for plan, decision in found for line in _reasons(plan, decision)]
    return "".join(printable(line) + "\n" for line in lines)


def _ssa_name(decision: Decision) -> str:
    return decision.origin.ssa_name.partition("#")[0]


def _no_such_op(name: str, decisions: Sequence[Decision]) -> TTNNError:
    hint = did_you_mean(name, (n for d in decisions for n in (*d.origin.names, _ssa_name(d)) if n))
    note = "the input's own moves are dissolved before planning: ask about their producers"
    return TTNNError(f"--explain: no op is named '{name}'{hint}", notes=(note,))


def _reasons(plan: Plan, decision: Decision) -> Iterator[str]:
    origin, call = decision.origin, decision.call
    place = f"{origin.position}: " if origin.position else ""
    defines = f"{origin.ssa_name} = " if origin.ssa_name else ""
    named = f' "{origin.name}"' if origin.name else ""
    yield f"{place}{defines}{op_name(call)}{named} in @{plan.program.name}"
    if origin.merged:
        yield "  merged:  " + ", ".join(f'"{name}"' for name in origin.merged)
    yield from (f"  operand: {tensor}" for tensor in call.operands)
    yield from (f"  result:  {tensor}" for tensor in call.results)
    yield from (
        f"  config:  {key} = {attribute_text(value)}" for key, value in configs(call).items()
    )
    if card := next((each for each in plan.measured if each.step.origin == origin), None):
        yield f"  time:    {decision.estimated_us:,.1f} µs with launches"
        times = f"{card.measured_us:,.1f} µs; the formula estimates {card.estimated_us:,.1f} µs"
        yield f"  measured: its kernels took {times}"
    else:
        yield f"  time:    an estimated {decision.estimated_us:,.1f} µs"
    yield f"  reason:  {decision.reason}"
    for other in decision.runners_up:
        yield f"  runner-up: {_difference(other.call, call)}"
        yield f"    lost:  {other.why}"
        if other.override:
            yield f"    force: {other.override}"
    for other in decision.other_configs:
        yield f"  or else: {other.why}"
        if other.override:
            yield f"    force: {other.override}"


def _difference(other: Call, chosen: Call) -> str:
    """What a runner-up does otherwise. Its config follows from its placements, if they differ."""
    parts = [f"result in {tensor.placement}" for tensor in other.results[:1]]
    for index, (theirs, ours) in enumerate(zip(other.operands, chosen.operands, strict=False)):
        if theirs != ours:
            parts.append(f"operand {index} in {theirs.placement}")
    if (other.operands, other.results) == (chosen.operands, chosen.results):
        changed = {k: v for k, v in configs(other).items() if v != chosen.attrs.get(k)}
        parts += [f"{key} = {attribute_text(value)}" for key, value in changed.items()]
    return ", ".join(parts)


def attribute_text(value: object) -> str:
    if isinstance(value, Record):
        return (
            "<"
            + ", ".join(f"{key} = {attribute_text(field)}" for key, field in value.items())
            + ">"
        )
    return str(value).lower() if isinstance(value, bool) else str(value)


def printable(line: str) -> str:
    """Names come from the user's file, and must not steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
