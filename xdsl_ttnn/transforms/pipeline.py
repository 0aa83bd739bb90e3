"""The passes by name, and pipelines of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields, replace

from xdsl_ttnn import api
from xdsl_ttnn.analysis.settings import Settings
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.graph.plan import Plan
from xdsl_ttnn.transforms.base import PipelineResult, TTNNPass
from xdsl_ttnn.transforms.compilation import CompilePass
from xdsl_ttnn.transforms.lowering import LoweringPass
from xdsl_ttnn.transforms.options import parse_options, split_pipeline, unknown_name
from xdsl_ttnn.transforms.partition import PartitionPass
from xdsl_ttnn.transforms.placement import CheckMemoryPass, OptimizerPass, StripPlacementPass
from xdsl_ttnn.transforms.precision import PrecisionPass
from xdsl_ttnn.transforms.retargeting import RetargetPass
from xdsl_ttnn.transforms.simplify import SimplifyPass
from xdsl_ttnn.transforms.stock import CanonicalizePass, CSEPass, DCEPass
from xdsl_ttnn.transforms.tracing import TracePass

_PASSES: tuple[type[TTNNPass], ...] = (
    CompilePass,
    LoweringPass,
    SimplifyPass,
    PrecisionPass,
    OptimizerPass,
    StripPlacementPass,
    CheckMemoryPass,
    TracePass,
    PartitionPass,
    RetargetPass,
    CSEPass,
    DCEPass,
    CanonicalizePass,
)
PASSES = {kind.name: kind for kind in _PASSES}


def make_pass(name: str, options: str) -> TTNNPass:
    if name not in PASSES:
        raise unknown_name("pass", name, PASSES)
    return PASSES[name].from_options(parse_options(options))


def parse_pipeline(text: str) -> list[TTNNPass]:
    return [make_pass(name, options) for name, options in split_pipeline(text)]


def run_pipeline(
    ir: api.IR, pipeline: str, *, progress: api.Progress | None = None
) -> PipelineResult:
    """Runs passes given as for `ttnn-opt -p`. Raises the first error that a check finds."""
    return _without_errors(run_passes(ir, parse_pipeline(pipeline), progress=progress))


def compile(
    ir: api.IR,
    settings: Settings | None = None,
    *,
    constants: Sequence[str] = (),
    disable: Sequence[str] = (),
    precision: str | None = None,
    device: api.Device | None = None,
    progress: api.Progress | None = None,
) -> list[Plan]:
    """Lowers TTIR if need be, simplifies, plans and checks, in place. Raises the first error.

    `precision` holds options of `--ttnn-precision`, which then runs before planning.
    """
    options = vars(settings or Settings()) | vars(device or api.Device())
    options |= {"constants": ",".join(constants), "disable": ",".join(disable)}
    step = CompilePass(**options, precision=precision)
    return _without_errors(run_passes(ir, [step], progress=progress, with_plans=True)).plans


def _without_errors(outcome: PipelineResult) -> PipelineResult:
    for _, message, position, notes in outcome.errors:
        raise TTNNError(message, position, notes)
    return outcome


def run_passes(
    ir: api.IR,
    passes: Sequence[TTNNPass],
    *,
    progress: api.Progress | None = None,
    with_plans: bool = False,
) -> PipelineResult:
    """Stops after the first pass that finds errors.

    `with_plans` asks for a plan of every function even if no pass planned it, and with `before`
    taken from the input even if several passes changed it.
    """
    passes = [part for step in passes for part in step.parts(ir)]
    if len(passes) > 1 and isinstance(passes[0], LoweringPass):  # TTIR has no figures to start from
        lowering = _run_each(ir, passes[:1], progress)
        outcome = run_passes(ir, passes[1:], progress=progress, with_plans=with_plans)
        return replace(outcome, diagnostics=lowering.diagnostics + outcome.diagnostics)
    device, changes = device_of(passes), [type(step) for step in passes if step.changes_ir]
    needs_input = with_plans and changes not in ([], [OptimizerPass], [LoweringPass])
    as_read = api.describe(ir, device=device) if needs_input else []
    outcome = _run_each(ir, passes, progress)
    if with_plans and not outcome.plans:
        outcome.plans = api.describe(ir, device=device)
    if len(as_read) == len(outcome.plans):
        pairs = zip(outcome.plans, as_read, strict=True)
        outcome.plans = [replace(plan, before=old.before) for plan, old in pairs]
    # Each pass that rewrites lists the functions in the plans' order.
    done, chosen, count = outcome.simplifications, outcome.precisions, len(outcome.plans)
    if done or chosen:
        outcome.plans = [
            replace(plan, simplifications=tuple(done[i::count]), precisions=tuple(chosen[i::count]))
            for i, plan in enumerate(outcome.plans)
        ]
    return outcome


def device_of(passes: Sequence[TTNNPass]) -> api.Device:
    """The models that any pass asks for, so that the same ones describe input and output."""
    asked = {
        option.name: getattr(step, option.name)
        for step in passes
        if isinstance(step, api.Device)
        for option in fields(api.Device)
        if getattr(step, option.name) != option.default
    }
    return api.Device(**asked)


def _run_each(
    ir: api.IR, passes: Sequence[TTNNPass], progress: api.Progress | None
) -> PipelineResult:
    outcome = PipelineResult()
    for step in passes:
        if progress:
            progress(step.name, 0, 0)
        ignored = api.device_warnings(ir, step) if isinstance(step, api.Device) else []
        found = step.run(ir, progress)
        found.diagnostics[:0] = [each for each in ignored if each not in found.diagnostics]
        # A check repeats what the optimizer warned of, or finds it to be an error.
        repeated = {diagnostic[1:3] for diagnostic in found.diagnostics}
        earlier = [each for each in outcome.diagnostics if each[1:3] not in repeated]
        outcome.diagnostics = earlier + found.diagnostics
        outcome.simplifications += found.simplifications
        outcome.partitions += found.partitions
        outcome.precisions += found.precisions
        if step.changes_ir:
            outcome.plans = found.plans
        if found.errors:
            break
    return outcome
