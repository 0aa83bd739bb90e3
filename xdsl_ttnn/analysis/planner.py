"""From programs to plans: dissolve, find the options, run a policy, and check what it returns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from xdsl_ttnn.analysis.check.checker import Replay, check
from xdsl_ttnn.analysis.check.dram import dram_overflow
from xdsl_ttnn.analysis.check.equivalence import require_equivalent
from xdsl_ttnn.analysis.dissolve import dissolve
from xdsl_ttnn.analysis.options.gate import move_gate, preferring_admitted
from xdsl_ttnn.analysis.options.layouts import LegalCalls
from xdsl_ttnn.analysis.options.padding import without_hidden_padding
from xdsl_ttnn.analysis.options.pairs import without_pair_hazards
from xdsl_ttnn.analysis.options.pricing import Pricer
from xdsl_ttnn.analysis.options.problem import PlanningProblem, choices_for
from xdsl_ttnn.analysis.options.routes import Router
from xdsl_ttnn.analysis.options.weights import WeightLayouts
from xdsl_ttnn.analysis.policies import POLICIES, Policy, baseline, whole_graph
from xdsl_ttnn.analysis.search.emit import emit
from xdsl_ttnn.analysis.search.relaxation import lower_bound
from xdsl_ttnn.analysis.search.state import State
from xdsl_ttnn.analysis.settings import Settings
from xdsl_ttnn.analysis.steering.explain import explain
from xdsl_ttnn.analysis.steering.naming import Names
from xdsl_ttnn.analysis.steering.narrowing import Steering
from xdsl_ttnn.analysis.steering.overrides import Overrides
from xdsl_ttnn.errors import Diagnostic, TTNNError, did_you_mean
from xdsl_ttnn.graph.plan import Decision, Plan
from xdsl_ttnn.graph.program import DEALLOCATE, Program
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.sharding import has_padded_rows, sharding_problem
from xdsl_ttnn.hardware.tensor import bank_bytes
from xdsl_ttnn.opmodel.cost import CostModel
from xdsl_ttnn.opmodel.evidence import Gate, admit_all, is_proven
from xdsl_ttnn.opmodel.model import OpModel
from xdsl_ttnn.opmodel.program_cache import ProgramCache

__all__ = ["POLICIES", "Planner", "plan_programs", "strip_program"]

THOROUGH_EFFORT = 3  # from here on, rules offer every sharding and not just the likely ones
Report = Callable[[str, int, int], None]  # what is under way, how much is done, and of how much


def plan_programs(
    programs: Sequence[Program],
    settings: Settings,
    model: OpModel,
    costs: CostModel,
    progress: Report | None = None,
) -> list[Plan]:
    """Plans the functions of one module."""
    planner = Planner(settings, model, costs, progress)
    problems = [planner.problem(program) for program in programs]
    planner.steering.check_all_matched()
    names = Names(programs)
    return [planner.plan(*pair, names) for pair in zip(programs, problems, strict=True)]


def strip_program(program: Program, model: OpModel, costs: CostModel) -> Program:
    """The DRAM baseline: L1 holds only what an op can take nowhere else."""
    problem = Planner(Settings(), model, costs, admits=admit_all).problem(program)
    return _emit_checked(program, problem, baseline.plan_dram(problem).final)


def _emit_checked(program: Program, problem: PlanningProblem, final: State) -> Program:
    """Writes a policy's result as a program, and holds it to the input."""
    planned = emit(problem.graph, final)
    ops = zip(problem.graph.ops, problem.choices, strict=True)
    overridden = {op.origin.number for op, choices in ops if choices.override}
    require_equivalent(program, planned, problem.router.pricer.model, overridden)
    return planned


class Planner:
    def __init__(
        self,
        settings: Settings,
        model: OpModel,
        costs: CostModel,
        progress: Report | None = None,
        admits: Gate = is_proven,
    ) -> None:
        _validate(settings)
        self.settings, self.pricer = settings, Pricer(model, costs)
        self._progress = progress or (lambda stage, done, total: None)
        limit, row_major = settings.max_legal_layouts, settings.row_major_enabled
        self._admits, thorough = admits, settings.effort >= THOROUGH_EFFORT
        self._legal = LegalCalls(self.pricer, limit, row_major, thorough, admits)
        self._unpruned = LegalCalls(self.pricer, None, row_major, thorough=True)
        self._program_cache = ProgramCache()  # the device has one, for all functions
        self.steering = Steering(Overrides.parse(settings), self._unpruned)
        self._widest = self._unpruned if row_major else LegalCalls(self.pricer, None, True, True)

    def problem(self, program: Program) -> PlanningProblem:
        if overflow := dram_overflow(program, self.pricer.chip):
            raise TTNNError(*overflow[1:])
        _require_room_for_arguments(program, self.pricer.chip)
        moves = program.to_layout_moves, self.settings.memreconfig_enabled
        graph = dissolve(self.steering.retyped(program), Router(self.pricer, *moves))
        choices, weights = [], WeightLayouts(graph, self.pricer.chip)
        for index, op in enumerate(graph.ops):
            offered = weights.widened(op, choices_for(graph, op, self._legal), self._legal)
            narrowed = self.steering.narrow(graph, op, offered, weights)
            if self.settings.memory_layout_analysis_enabled:  # else the nearest call is meant
                narrowed = preferring_admitted(narrowed, self._admits)
            choices.append(narrowed)
            self._progress(f"finding layouts in @{program.name}", index, len(graph.ops))
        reconfigured = frozenset(self.steering.reconfigured(graph))
        choices = without_hidden_padding(graph, choices)
        compatible = without_pair_hazards(graph.ops, choices, self._program_cache)
        router = Router(self.pricer, *moves, move_gate(program, compatible, self._admits))
        return PlanningProblem(graph, compatible, router, self.settings, reconfigured)

    def plan(self, program: Program, problem: PlanningProblem, names: Names) -> Plan:
        settings, before = self.settings, self._check(program)
        name = "none"
        policy: Policy = baseline.plan_unchanged
        if settings.memory_layout_analysis_enabled:
            name = settings.memory_layout_analysis_policy
            policy = POLICIES[name]
        stage, size = f"planning @{program.name}", len(problem.graph.ops)
        outcome = policy(problem, lambda done: self._progress(stage, done, size))
        planned = _emit_checked(program, problem, outcome.final)
        after = self._check(planned)
        decisions = partial(explain, outcome, names)
        if reason := self._reason_to_keep(problem, before, after):
            planned, after = program, before
            decisions = partial(_unchanged, program, before, reason)
        inherited = {(error.message, error.position) for error in before.errors}
        if fault := next(
            (e for e in after.errors if (e.message, e.position) not in inherited), None
        ):
            notes = (*fault.notes, *problem.overrides_near(fault.position))
            message = f"no plan was found in which this runs: {fault.message}"
            raise TTNNError(message, fault.position, notes)
        warnings = tuple(d._replace(severity="warning") for d in after.diagnostics)
        if name not in ("none", Settings.memory_layout_analysis_policy) and before.safe:
            warnings += _if_slower(name, program, before, after)
        bound = partial(self.bound, program)
        return Plan(
            planned, name, before.figures, after.figures, warnings, bound, decisions, before.errors
        )

    def _reason_to_keep(self, problem: PlanningProblem, before: Replay, after: Replay) -> str:
        """Why the input's own plan stands, if it does."""
        settings = self.settings
        steered = problem.reconfigured or any(choices.override for choices in problem.choices)
        if steered or not before.safe:
            return ""
        if not settings.memory_layout_analysis_enabled:
            return "memory-layout-analysis-enabled is off"
        is_global = POLICIES[settings.memory_layout_analysis_policy] is whole_graph.plan
        cap = settings.tensor_l1_usage_cap
        capped = (
            cap < Settings.tensor_l1_usage_cap
            and _most_held(before) > cap * problem.chip.l1_capacity
        )
        gain = before.figures.estimated_us - after.figures.estimated_us
        if is_global and not capped and (gain < -1e-9 or after.errors):
            return "no faster plan than the input's was found"
        return ""

    def bound(self, program: Program) -> float:
        """A time that no plan beats, over every call that any setting puts on offer.

        The calls that these overrides force count too, as they may be on offer nowhere else.
        """
        router = Router(self.pricer, program.to_layout_moves)
        graph = dissolve(self.steering.retyped(program), router)
        choices, weights = [], WeightLayouts(graph, self.pricer.chip)
        for op in graph.ops:
            offered = weights.widened(op, choices_for(graph, op, self._widest), self._widest)
            if (forced := self.steering.narrow(graph, op, offered, weights)).override:
                offered = offered._replace(options=offered.options + forced.options)
            choices.append(offered)
        return lower_bound(PlanningProblem(graph, tuple(choices), router, self.settings))

    def _check(self, program: Program) -> Replay:
        return check(program, self.pricer.model, self.pricer.costs)


def _if_slower(
    policy: str, program: Program, before: Replay, after: Replay
) -> tuple[Diagnostic, ...]:
    """A warning if the policy's plan loses to the input's, by enough to show in the message."""
    planned, given = (round(replay.figures.estimated_us, 1) for replay in (after, before))
    if planned <= given:
        return ()
    message = (
        f"{policy}'s plan for @{program.name} is estimated slower than its input: "
        f"{planned:,.1f} µs against {given:,.1f}"
    )
    note = "the default policy, Global, keeps the input's plan where it finds no faster one"
    return (Diagnostic("warning", message, program.position, (note,)),)


def _require_room_for_arguments(program: Program, chip: Chip) -> None:
    for number, tensor in enumerate(program.arguments):
        judged = tensor.placement.in_l1 and not has_padded_rows(tensor)
        if judged and (problem := sharding_problem(tensor, chip)):
            message = f"argument {number} of @{program.name} cannot be allocated: {problem}"
            raise TTNNError(message, program.position)
    needed = sum(bank_bytes(t, chip) for t in program.arguments if t.placement.in_l1)
    if needed > chip.l1_capacity:
        message = (
            f"the arguments of @{program.name} do not fit L1: "
            f"they need {needed:,} B a core, and L1 has {chip.l1_capacity:,} B"
        )
        raise TTNNError(
            message, program.position, ("no plan changes a signature: pass them in DRAM",)
        )


def _most_held(replay: Replay) -> int:
    changes = sorted(
        change
        for span in replay.spans
        if span.values
        for change in ((span.first, span.size), (span.last + 1, -span.size))
    )
    held = most = 0
    for _, size in changes:
        held += size
        most = max(most, held)
    return most


def _unchanged(program: Program, replay: Replay, reason: str) -> tuple[Decision, ...]:
    return tuple(
        Decision(step.origin, step.call, f"left as it was: {reason}", replayed.estimated_us)
        for step, replayed in zip(program.steps, replay.steps, strict=True)
        if step.origin and step.call.kind != DEALLOCATE
    )


def _validate(settings: Settings) -> None:
    policy = settings.memory_layout_analysis_policy
    if policy not in POLICIES:
        hint = did_you_mean(policy, POLICIES) or f"; the policies are {', '.join(POLICIES)}"
        raise TTNNError(f"memory-layout-analysis-policy: there is no '{policy}'{hint}")
    if not 0 <= settings.effort < len(whole_graph.EFFORTS):
        raise TTNNError(f"effort must be from 0 to {len(whole_graph.EFFORTS) - 1}")
    if not 0 <= settings.tensor_l1_usage_cap <= 1:
        raise TTNNError("tensor-l1-usage-cap must be from 0 to 1")
    if settings.max_legal_layouts is not None and settings.max_legal_layouts < 0:
        raise TTNNError("max-legal-layouts must not be negative")
