"""Extensions from outside the package. test/lit/extend runs the manual's example."""

import pytest
from manual_pages import ROOT, blocks

from xdsl_ttnn import extend
from xdsl_ttnn.analysis.policies import POLICIES
from xdsl_ttnn.cli.opt import main
from xdsl_ttnn.simplifier import pattern
from xdsl_ttnn.transforms.pipeline import PASSES

EXAMPLE = ROOT / "examples" / "extension"
HEAD = "from xdsl_ttnn import extend\n"
PASS = """from dataclasses import dataclass; from xdsl.passes import ModulePass
@extend.module_pass
@dataclass(frozen=True)
class Mine(ModulePass):
    name = "mine"
    count: int
    def apply(self, ctx, module): 1 / self.count
"""


@pytest.fixture(autouse=True)
def tables_as_they_were():
    pattern.rewrites()
    passes, policies, rewrites = dict(PASSES), dict(POLICIES), list(pattern._REWRITES)
    yield
    for table, old in (PASSES, passes), (POLICIES, policies):
        table.clear()
        table.update(old)
    pattern._REWRITES[:] = rewrites
    pattern.rewrites.cache_clear()


def test_the_manual_quotes_the_example_and_names_what_exists():
    manual = (ROOT / "docs" / "extending.md").read_text("utf-8")
    assert blocks("docs/extending.md", "python")[0] in (EXAMPLE / "my_compiler.py").read_text()
    assert blocks("docs/extending.md", "mlir")[0] in (EXAMPLE / "exps.mlir").read_text()
    assert extend.__all__ == ["Candidate", "Editor", "load", "module_pass", "policy", "rewrite"]
    names = "shape dtype kind attrs producer sole_producer is_constant splat op if_cheaper"
    for name in names.split():
        assert f"`{name}(" in manual
        assert callable(getattr(extend.Editor, name))


def test_the_example_is_counted_and_explained(capfd):
    load = "--load", str(EXAMPLE / "my_compiler.py")
    policy = "--ttnn-compile=memory-layout-analysis-policy=HeightFirst"
    assert main([str(EXAMPLE / "exps.mlir"), *load, policy, "--summary"]) == 0
    printed = capfd.readouterr().err
    assert "policy: HeightFirst" in printed
    assert "product-of-exps" in printed


@pytest.mark.parametrize(
    ("source", "flag", "message"),
    [
        ("def f(:", "--dce", "mine.py:2:1: error: the extension failed: SyntaxError"),
        ("extend.policy('Global')", "--dce", "there is already a policy named 'Global'"),
        ("extend.rewrite('r', 'ttnn.exp')", "--dce", "there is no op 'ttnn.exp'"),
        (
            "extend.policy('P')(lambda c: c.speed)",
            "--ttnn-optimizer=memory-layout-analysis-policy=P",
            "mine.py:2:1: error: the policy P failed: AttributeError",
        ),
        (
            "extend.rewrite('r', 'exp')(lambda op, ir: ir.cast(op.operands[0], 'f32'))",
            "--ttnn-simplify",
            "exps.mlir:12:5: error: the rewrite r gives",
        ),
        (PASS, "--mine", "mine needs the option count"),
        (PASS, "--mine=count=0", "mine.py:8:1: error: the pass mine failed: ZeroDivisionError"),
    ],
    ids=["syntax", "taken", "kind", "policy", "type", "option", "pass"],
)
def test_a_mistake_is_reported_at_its_place(source, flag, message, tmp_path, capfd):
    (path := tmp_path / "mine.py").write_text(HEAD + source)
    assert main([str(EXAMPLE / "exps.mlir"), "--load", str(path), flag]) == 1
    assert message in capfd.readouterr().err
