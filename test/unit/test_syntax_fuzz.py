"""A short run of the parser fuzzer."""

import runpy
from pathlib import Path

import pytest

FUZZER = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "fuzz_syntax.py"))


@pytest.mark.parametrize("target", FUZZER["TARGETS"])
def test_mutated_input_is_refused_or_reads_back(target):
    counts, failures = FUZZER["fuzz"](target, 120, seed=0)
    assert not failures
    assert counts["accepted"]
    assert counts["refused"]
