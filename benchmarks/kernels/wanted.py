"""The classes that a file's plans use, or would use if every class were proven."""

from collections import defaultdict
from unittest.mock import patch

from benchmarks.kernels.examples import Origin
from xdsl_ttnn import api
from xdsl_ttnn.analysis.options.problem import fixed_operands
from xdsl_ttnn.analysis.planner import Planner
from xdsl_ttnn.analysis.settings import Settings
from xdsl_ttnn.analysis.steering.naming import Names
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.opmodel.evidence import admit_all, class_of
from xdsl_ttnn.ops import view
from xdsl_ttnn.rewrite.lift import lift
from xdsl_ttnn.rewrite.logical import choice
from xdsl_ttnn.rewrite.relayout import as_move


class Wanted:
    def __init__(self):
        self.planned = {}  # each class that a plan uses, with the chip of the first such plan
        self.offered = {}  # each class that a plan could choose
        self.given = {}  # each class that the files have themselves, with one such call
        self.origins = defaultdict(list)

    def add(self, ir):
        for module in api.lifted(ir):
            planner = Planner(Settings(), module.model, module.costs, admits=admit_all)
            for program in module.programs:
                problem = planner.problem(program)
                plan = planner.plan(program, problem, Names([program]))
                options = {
                    _origin(op.call, fixed_operands(problem.graph, op)): [
                        option.made for option in choices.options
                    ]
                    for op, choices in zip(problem.graph.ops, problem.choices, strict=True)
                }
                self.add_plan(module.scope.chip, program, plan.program, options)

    def add_simplified(self, ir):
        """Simplifies as if every class were proven. Rewrites need those of const-eval too."""
        with patch.object(choice, "is_proven", admit_all):
            api.lower_ttir(ir)
            api.simplify(ir)
        for module in api.lifted(ir):
            for function in module.scope.functions:
                self.add_calls(module.scope.chip, lift(function, module.scope))
        self.add(ir)

    def add_plan(self, chip, given, planned, options):
        for origin, calls in options.items():
            for name in dict.fromkeys(map(class_of, filter(unruled.has_rules, calls))):
                self.offered.setdefault(name, chip.arch)
                self.origins[name].append(origin)
        self.add_calls(chip, planned)
        for call in _ruled(given):
            self.given.setdefault(class_of(call), call)

    def add_calls(self, chip, program):
        for call in _ruled(program):
            name = class_of(call)
            self.planned.setdefault(name, chip.arch)
            if call.kind in unruled.MOVES or name not in self.origins:
                self.origins[name].append(_origin(call, (False,) * len(call.operands)))


def _origin(call, fixed):
    call = view(call).delegate
    return Origin(call, fixed[: len(call.operands)])


def _ruled(program):
    """A weight's new layout counts as the move that const-eval makes for it."""
    steps = (step for step in program.steps if step.call.kind != "empty")  # it has no values
    calls = (as_move(step).call for step in steps)
    return dict.fromkeys(filter(unruled.has_rules, calls))
