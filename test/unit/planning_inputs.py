"""Small models, and ways to look at their plans, for the tests of the planner."""

import pytest

import xdsl_ttnn
from xdsl_ttnn import Builder, Settings, api
from xdsl_ttnn.analysis.planner import POLICIES, Planner
from xdsl_ttnn.graph.program import DEALLOCATE

every_policy = pytest.mark.parametrize("policy", POLICIES)


def block(syntax=4):
    """A gated MLP with a residual."""
    b = Builder(syntax=syntax)
    x = b.elementwise("relu", b.input((512, 256)), name="in")
    gate = b.elementwise("gelu", b.matmul(x, b.parameter((256, 512)), name="gate"), name="act")
    mixed = b.elementwise("multiply", gate, b.matmul(x, b.parameter((256, 512)), name="up"))
    down = b.matmul(mixed, b.parameter((512, 256)), name="down")
    return b.finish(b.elementwise("add", down, x, name="join"))


def convolutions(syntax=4):
    """A ReLU that feeds two convolutions."""
    b = Builder(syntax=syntax)
    x = b.elementwise("relu", b.flatten_image(b.input((2, 32, 32, 64))), name="relu")
    first = b.conv2d(x, 64, 3, padding=1, name="first")
    second = b.conv2d(x, 64, 3, padding=1, name="second")
    return b.finish(b.elementwise("add", first, second, name="join"))


def problem_of(document, **settings):
    (module,) = api.lifted(document)
    return Planner(Settings(**settings), module.model, module.costs).problem(module.programs[0])


class Planned:
    """A model after the optimizer, written out, read back and checked."""

    def __init__(self, document, policy="Global", **settings):
        settings = Settings(memory_layout_analysis_policy=policy, **settings)
        (self.plan,) = xdsl_ttnn.optimize(document, settings)
        self.text = xdsl_ttnn.to_text(document)
        self.document = xdsl_ttnn.parse(self.text)
        assert xdsl_ttnn.check(self.document) == []
        (self.program,) = xdsl_ttnn.programs(self.document)
        self.steps = [step for step in self.program.steps if step.call.kind != DEALLOCATE]
        self.moves = [s for s in self.steps if s.call.kind in ("to_memory_config", "to_layout")]

    def step(self, name):
        """A move inherits its producer's name, and comes after it."""
        return next(step for step in self.steps if step.origin.name == name)

    def result(self, name):
        return self.step(name).call.results[0].placement

    def decision(self, name):
        return next(d for d in self.plan.decisions if name in (d.origin.name, d.origin.ssa_name))

    def moves_of(self, name):
        return [move for move in self.moves if move.origin.name == name]
