"""`--stats`: what plans cost before and after, and each op's decision, as JSON."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import Any

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.plan import Decision, Figures, Fired, MeasuredStep, Plan
from xdsl_ttnn.graph.precision import PrecisionReport
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.mesh.traffic import Collective

FORMAT_VERSION = 1
ESTIMATE_NOTE = "Times are the cost model's estimates, not measurements on a card."
MEASURED_NOTE = "Times are the cost model's estimates, with the profile's for measured kernels."


def total(figures: Iterable[Figures]) -> Figures:
    """Functions run one after another, so everything adds up but the L1 peak."""
    parts = [Figures(), *figures]
    summed = Figures(*(sum(column) for column in zip(*parts, strict=True)))
    return summed._replace(l1_peak=max(part.l1_peak for part in parts))


def rewrites_fired(plans: Sequence[Plan]) -> list[Fired]:
    """Each rewrite's totals over the plans' functions, those that saved the most first."""
    totals: dict[str, Fired] = {}
    for new in (each for plan in plans for done in plan.simplifications for each in done.fired):
        old = totals.get(new.name, Fired(new.name, 0, 0, 0.0))
        counts = old.times + new.times, old.ops_removed + new.ops_removed
        totals[new.name] = Fired(new.name, *counts, _rounded(old.saved_us + new.saved_us))
    return sorted(totals.values(), key=lambda each: (-each.saved_us, each.name))


def time_note(plans: Sequence[Plan]) -> str:
    return MEASURED_NOTE if any(plan.profile for plan in plans) else ESTIMATE_NOTE


def worst_misses(plans: Sequence[Plan]) -> list[tuple[int, MeasuredStep]]:
    """Each measured step with the index of its plan, those furthest from their estimate first."""
    steps = [(number, step) for number, plan in enumerate(plans) for step in plan.measured]
    return sorted(steps, key=lambda entry: -_rounded(abs(entry[1].miss_us)))


def op_name(call: Call) -> str:
    return call.kind if "." in call.kind else f"ttnn.{call.kind}"


def configs(call: Call) -> dict[str, Record]:
    """The structured attributes of a call, among which a plan chooses."""
    return {key: value for key, value in call.attrs.items() if isinstance(value, Record)}


def statistics_json(plans: Sequence[Plan], traffic: Sequence[Sequence[Collective]] = ()) -> str:
    """`traffic` holds the collectives of each plan's function."""
    statistics = {
        "format_version": FORMAT_VERSION,
        "note": time_note(plans),
        **_totals(plans),
        "functions": [
            {"name": plan.program.name, "policy": plan.policy, **_totals([plan])} for plan in plans
        ],
        "ops": [
            _decision(decision, number)
            for number, plan in enumerate(plans)
            for decision in plan.decisions
        ],
        "collectives": [
            _collective(each, number) for number, found in enumerate(traffic) for each in found
        ],
        "precision": [
            _precision(report, number)
            for number, plan in enumerate(plans)
            for report in plan.precisions
        ],
    }
    if match := next((plan.profile for plan in plans if plan.profile), None):
        steps = [_measured(step, number) for number, step in worst_misses(plans)]
        statistics["profile"] = {**match._asdict(), "steps": steps}
    return json.dumps(statistics, indent=1) + "\n"


def _totals(plans: Sequence[Plan]) -> dict[str, Any]:
    before, after = total(plan.before for plan in plans), total(plan.after for plan in plans)
    bound = sum(plan.lower_bound_us for plan in plans)
    return {
        "before": before._replace(estimated_us=_rounded(before.estimated_us))._asdict(),
        "after": after._replace(estimated_us=_rounded(after.estimated_us))._asdict(),
        "lower_bound_us": _rounded(bound),
        "gap": _rounded(after.estimated_us / bound - 1) if bound else None,
        "rewrites": [each._asdict() for each in rewrites_fired(plans)],
    }


def _rounded(value: float) -> float:
    """Python versions sum floats differently in the last digits."""
    return round(value, 6) + 0.0


def _decision(decision: Decision, function: int) -> dict[str, Any]:
    origin = decision.origin
    return {
        "function": function,
        "op": op_name(decision.call),
        "name": origin.name,
        "ssa_name": origin.ssa_name,
        "line": origin.position.line if origin.position else None,
        **_call(decision.call),
        "estimated_us": _rounded(decision.estimated_us),
        "chain": decision.chain,
        "reason": decision.reason,
        "runners_up": [
            {**_call(other.call), "why": other.why, "override": other.override}
            for other in decision.runners_up
        ],
    }


def _measured(measured: MeasuredStep, function: int) -> dict[str, Any]:
    origin = measured.step.origin
    return {
        "function": function,
        "op": op_name(measured.step.call),
        "name": origin.name if origin else "",
        "ssa_name": origin.ssa_name if origin else "",
        "line": origin.position.line if origin and origin.position else None,
        "estimated_us": _rounded(measured.estimated_us),
        "measured_us": _rounded(measured.measured_us),
    }


def _collective(collective: Collective, function: int) -> dict[str, Any]:
    return {
        "function": function,
        "op": collective.op,
        "name": collective.origin.name if collective.origin else "",
        "groups": collective.groups,
        "bytes": collective.bytes,
        "estimated_us": _rounded(collective.estimated_us),
    }


def _precision(report: PrecisionReport, function: int) -> dict[str, Any]:
    layers = [each._replace(saved_us=_rounded(each.saved_us))._asdict() for each in report.layers]
    search = {"min_pcc": report.min_pcc, "pcc": report.pcc, "runs": report.runs}
    return {"function": function, **search, "layers": layers}


def _call(call: Call) -> dict[str, Any]:
    return {
        "operands": [str(tensor.placement) for tensor in call.operands],
        "results": [_tensor(tensor) for tensor in call.results],
        "config": {key: _plain(value) for key, value in configs(call).items()},
    }


def _tensor(tensor: Tensor) -> dict[str, Any]:
    placement = tensor.placement
    return {
        "shape": tensor.shape,
        "dtype": tensor.dtype,
        "memory": placement.memory,
        "scheme": placement.scheme,
        "tiled": placement.tiled,
        "shard": placement.shard,
        "cores": placement.cores,
    }


def _plain(value: object) -> object:
    if isinstance(value, Record):
        return {"kind": value.name, **{key: _plain(value[key]) for key in sorted(value)}}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value
