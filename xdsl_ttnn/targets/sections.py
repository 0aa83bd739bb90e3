"""What the terminal's summary and the report both say about plans, beside their figures."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import Literal, NamedTuple

from xdsl_ttnn.errors import Diagnostic
from xdsl_ttnn.graph.plan import Plan
from xdsl_ttnn.targets.precision import precision_sentence, precision_table
from xdsl_ttnn.targets.statistics import op_name, rewrites_fired, total, worst_misses

LISTED_FAULTS = 3
LISTED_MISSES = 10


class Section(NamedTuple):
    """A sentence, and a table that backs it up. All of it is plain text."""

    sentence: str
    tone: Literal["", "better", "warning", "error"] = ""
    table: tuple[tuple[str, ...], ...] = ()


def sections(plans: Sequence[Plan]) -> list[Section]:
    return [section for write in WRITERS if (section := write(plans))]


def _speed(plans: Sequence[Plan]) -> Section | None:
    """How the plans' estimated time compares with the input's."""
    if all(plan.policy == "input" and plan.before == plan.after for plan in plans):
        return None
    before = total(plan.before for plan in plans).estimated_us
    after = total(plan.after for plan in plans).estimated_us
    change = round(after / before - 1, 3) if before else None
    if before == after or change == 0:
        return Section("The plan is estimated to be as fast as the input.")
    if change is None or change > 0:
        more = f"{after:,.1f} µs" if change is None else f"{change:.1%}"
        return Section(f"The plan is slower: an estimated {more} more time.", "warning")
    factor = f", or {before / after:,.2f} times the input's speed" if after else ""
    return Section(f"The plan is faster: an estimated {-change:.1%} less time{factor}.", "better")


def _crashes(plans: Sequence[Plan]) -> Section | None:
    """The input's faults, and whether the plans still have them."""
    faults = [fault for plan in plans for fault in plan.input_errors]
    if not faults:
        return None
    found = {(each.message, each.position) for plan in plans for each in plan.warnings}
    kept = sum((fault.message, fault.position) in found for fault in faults)
    count = f"{len(faults):,} fault{'s' * (len(faults) > 1)}"
    sentence = f"The input would crash: the memory check finds {count} in it."
    if any(plan.policy != "input" for plan in plans):
        sentence += f" The plan has {f'{kept:,} of them too' if kept else 'none'}."
    table = [(_place(fault), fault.message) for fault in faults[:LISTED_FAULTS]]
    if len(faults) > LISTED_FAULTS:
        table.append(("", f"and {len(faults) - LISTED_FAULTS:,} more"))
    return Section(sentence, "error" if kept else "warning", tuple(table))


def _rewrites(plans: Sequence[Plan]) -> Section | None:
    """Which rewrites fired, and what they saved."""
    if not any(plan.simplifications for plan in plans):
        return None
    fired = rewrites_fired(plans)
    if not fired:
        return Section("No rewrite applied.")
    ops, saved = sum(each.ops_removed for each in fired), sum(each.saved_us for each in fired)
    count = "1 op" if ops == 1 else f"{ops:,} ops"
    sentence = f"Rewrites took {count} out of each inference, an estimated {saved:,.1f} µs."
    rows = [(f.name, f"{f.times:,}", f"{f.ops_removed:,}", f"{f.saved_us:,.1f} µs") for f in fired]
    return Section(sentence, "", (("rewrite", "fired", "ops removed", "estimated saving"), *rows))


def _precision(plans: Sequence[Plan]) -> Section | None:
    """Which types and arithmetic the layers were given, and what that saved."""
    reports = [report for plan in plans for report in plan.precisions]
    return Section(precision_sentence(reports), "", precision_table(reports)) if reports else None


def _profile(plans: Sequence[Plan]) -> Section | None:
    """How much of a card's report was matched, and where the estimates miss it most."""
    match = next((plan.profile for plan in plans if plan.profile), None)
    if match is None:
        return None
    sentence = (
        f"Matched {match.matched:,} of the {match.reported:,} kernels in {match.file} "
        f"to the profiled plan's {match.planned:,}."
    )
    steps = [step for _, step in worst_misses(plans)]
    if not steps:
        return Section(f"{sentence} No step of this plan has a measured time.", "warning")
    measured, estimated = sum(s.measured_us for s in steps), sum(s.estimated_us for s in steps)
    sentence += (
        f" The kernels of {len(steps):,} of this plan's steps took {measured:,.1f} µs, "
        f"against an estimated {estimated:,.1f} µs."
    )
    table = [("worst misses", "op", "estimated", "measured", "miss")]
    for each in steps[:LISTED_MISSES]:
        origin = each.step.origin
        name = origin.name or origin.ssa_name if origin else "a move"
        times = f"{each.estimated_us:,.1f} µs", f"{each.measured_us:,.1f} µs"
        table.append((name, op_name(each.step.call), *times, f"{each.miss_us:+,.1f} µs"))
    return Section(sentence, "warning" if match.matched < match.planned else "", tuple(table))


def _place(fault: Diagnostic) -> str:
    """Without the file's folder, which a page that is passed on should not tell."""
    at = fault.position
    return str(at._replace(file=PurePath(at.file).name)) if at else ""


WRITERS: tuple[Callable[[Sequence[Plan]], Section | None], ...] = (
    _speed,
    _crashes,
    _rewrites,
    _precision,
    _profile,
)
