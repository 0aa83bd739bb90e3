"""The policies. Each takes a problem and returns an outcome, and none knows an op by name."""

from __future__ import annotations

from collections.abc import Callable

from xdsl_ttnn.analysis.options.problem import PlanningProblem
from xdsl_ttnn.analysis.policies import df_sharding, greedy, interleaved, whole_graph
from xdsl_ttnn.analysis.search.walk import PolicyResult, Progress

Policy = Callable[[PlanningProblem, Progress | None], PolicyResult]

POLICIES: dict[str, Policy] = {
    "Global": whole_graph.plan,
    "DFSharding": df_sharding.plan,
    "Greedy": greedy.plan,
    "GreedyL1Interleaved": interleaved.plan_greedy,
    "BFInterleaved": interleaved.plan_best_fit,
}
