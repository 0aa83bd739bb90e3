"""Each supported ATen op gives torch's values."""

from functools import cache

import pytest

torch = pytest.importorskip("torch", reason="the PyTorch importer needs the `torch` extra")

import aten_cases  # noqa: E402
from torch_support import Function, assert_agrees, results_of  # noqa: E402

import xdsl_ttnn  # noqa: E402
from xdsl_ttnn.frontends.torch.exporting import decomposed  # noqa: E402
from xdsl_ttnn.frontends.torch.node import ENTRIES  # noqa: E402

with torch.random.fork_rng():
    torch.manual_seed(0)
    CASES = aten_cases.cases()


@cache
def exported(name):
    model, *shapes = CASES[name]
    draws = torch.Generator().manual_seed(1)
    inputs = [
        each if torch.is_tensor(each) else torch.randn(each, generator=draws).bfloat16().float()
        for each in shapes
    ]
    model = (model if isinstance(model, torch.nn.Module) else Function(model)).eval()
    return decomposed(torch.export.export(model, tuple(inputs))), results_of(model, *inputs)


@pytest.mark.parametrize("name", CASES)
def test_values_are_torchs(name):
    program, expected = exported(name)
    assert_agrees(*xdsl_ttnn.from_torch(program), expected, tolerance=0.02)


def test_every_entry_of_the_table_has_a_case():
    targets = {str(node.target) for name in CASES for node in exported(name)[0].graph.nodes}
    names = {target.removeprefix("aten.") for target in targets}
    names |= {name.partition(".")[0] for name in names}
    tested = {entry.lower for name, entry in ENTRIES.items() if name in names}
    untested = {name for name, entry in ENTRIES.items() if entry.lower not in tested}
    assert untested == {"_native_batch_norm_legit_functional", "native_dropout"}  # always refused
