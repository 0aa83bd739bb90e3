"""What a policy returns: a program, and the reason for each op's placement."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from xdsl_ttnn.errors import Diagnostic
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.precision import PrecisionReport
from xdsl_ttnn.graph.program import Origin, Program, Step


class Figures(NamedTuple):
    """One inference, by the checker's replay. Times are estimates."""

    estimated_us: float = 0.0
    dram_bytes: int = 0  # intermediates written to DRAM and read back; weights don't count
    programs: int = 0
    l1_peak: int = 0  # on one core, holes and circular buffers included
    ops: int = 0  # with a tensor result, `to_memory_config` aside
    ops_in_l1: int = 0
    ops_sharded: int = 0
    moves: int = 0


class RunnerUp(NamedTuple):
    call: Call
    why: str  # illegal and why, did not fit and by how much, or slower and by how much
    override: str = ""  # the pass option that forces it


class Decision(NamedTuple):
    origin: Origin
    call: Call
    reason: str
    estimated_us: float = 0.0
    runners_up: tuple[RunnerUp, ...] = ()
    chain: int | None = None  # ops that hand tensors to each other in L1 share a number
    other_configs: tuple[RunnerUp, ...] = ()  # a matmul's other kinds of config, and fidelities


class Fired(NamedTuple):
    """What one rewrite did to a function."""

    name: str
    times: int
    ops_removed: int  # from every inference, less those that it added
    saved_us: float  # estimated, with each op in its fastest placement


@dataclass(frozen=True)
class Simplification:
    """What `simplify` did to one function."""

    function: str
    _price: Callable[[], tuple[Fired, ...]] = field(repr=False, compare=False)

    @cached_property
    def fired(self) -> tuple[Fired, ...]:
        """The rewrites that saved the most come first."""
        return self._price()


class ProfileMatch(NamedTuple):
    """How many kernels a profiler report has in common with the plan that it was taken of."""

    file: str
    reported: int  # on one chip
    planned: int
    matched: int
    misplaced: int  # further ones that agree but for their memory or data type


class MeasuredStep(NamedTuple):
    """Both times are those of the step's kernels, without their launches."""

    number: int  # its index among the program's steps
    step: Step
    estimated_us: float  # by the formula alone
    measured_us: float

    @property
    def miss_us(self) -> float:
        return self.measured_us - self.estimated_us


@dataclass(frozen=True)
class Plan:
    """One function's order, configs, placements, moves and deallocations."""

    program: Program
    policy: str
    before: Figures
    after: Figures
    warnings: tuple[Diagnostic, ...]  # the checker's, on the planned program; and if it is slower
    # The bound and the reasons cost as much as the plan, so they wait until they are wanted.
    _bound: Callable[[], float] = field(repr=False, compare=False)
    _explain: Callable[[], tuple[Decision, ...]] = field(repr=False, compare=False)
    input_errors: tuple[Diagnostic, ...] = ()  # the checker's, on the program that `before` is of
    simplifications: tuple[Simplification, ...] = ()  # by the passes before the plan
    precisions: tuple[PrecisionReport, ...] = ()  # likewise
    profile: ProfileMatch | None = None  # of a report whose times stand in for estimates
    measured: tuple[MeasuredStep, ...] = ()

    @cached_property
    def lower_bound_us(self) -> float:
        """No plan over the calls that any setting offers has a lower estimated time."""
        return self._bound()

    @cached_property
    def decisions(self) -> tuple[Decision, ...]:
        return self._explain()

    @property
    def gap(self) -> float:
        """How far the estimated time lies above the lower bound, as a share of the bound."""
        return self.after.estimated_us / self.lower_bound_us - 1 if self.lower_bound_us else 0.0
