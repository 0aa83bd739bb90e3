"""Optimizing changes no bit of the results."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from xdsl_ttnn import compare, load, optimize, parse, to_text

ROOT = Path(__file__).resolve().parents[2]
CORPUS = ROOT.parent / "shared" / "corpus"


def assert_optimizing_keeps_every_bit(document):
    text = to_text(document)
    optimize(document)
    assert to_text(document) != text
    comparison = compare(parse(text), parse(to_text(document)))
    assert comparison
    assert comparison.tolerance == 0
    assert all(np.isfinite(values).all() for values in comparison.outcomes[0].results)


@pytest.mark.parametrize("name", ["fork_join", "transformer_block", "resnet50"])
def test_example(name):
    build = runpy.run_path(str(ROOT / "examples" / f"{name}.py"))["build"]
    assert_optimizing_keeps_every_bit(build())


@pytest.mark.skipif(not CORPUS.is_dir(), reason="there is no shared corpus beside the checkout")
@pytest.mark.parametrize("name", ["plain/resnet18", "optimized/qwen_2_5_0_5b_1layer_decode"])
def test_corpus_file(name):
    assert_optimizing_keeps_every_bit(load(CORPUS / f"{name}.mlir"))
