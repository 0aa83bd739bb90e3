"""The checker against what the ttnn library's mock device finds in the shared corpus."""

from pathlib import Path

import pytest

import xdsl_ttnn

CORPUS = Path(__file__).resolve().parents[3] / "shared" / "corpus"
FILES = [p for d in ("optimized", "plain", "multichip") for p in sorted(CORPUS.glob(f"{d}/*.mlir"))]
pytestmark = pytest.mark.skipif(not FILES, reason="the shared corpus is absent")

# From the referee, with ttnn 0.75.0: the lines with a fault. Other files have none.
FAULTS = {"resnet50_bs8": {3213}, "vovnet": {2086}, "zimage_text_encoder_qwen3_bh": {150}}
# And its ops, ops in L1, ops sharded, programs, peak L1 and DRAM bytes.
FIGURES = {
    "clip_vision_b2": (869, 425, 425, 1_222, 1_166_400, 279_154_688),
    "llama_3_2_1b_decode": (318, 288, 236, 546, 686_080, 37_130_884),
    "qwen_2_5_0_5b_1layer_decode": (49, 34, 27, 81, 496_448, 40_305_540),
    "resnet50_bs8": (94, 85, 85, 146, 2_124_160, 557_449_216),
    "smollm2_360m_1layer_prefill": (116, 100, 21, 200, 1_054_720, 625_185_024),
    "vovnet": (82, 74, 63, 154, 866_304, 14_681_344),
    "zimage_text_encoder_qwen3_bh": (888, 352, 352, 1_133, 753_664, 5_955_067_904),
}


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_errors_and_figures_are_the_referees(path):
    document = xdsl_ttnn.load(path)
    errors = {d.position.line for d in xdsl_ttnn.check(document) if d.severity == "error"}
    assert errors == FAULTS.get(path.stem, set())
    if path.stem in FIGURES:
        *counts, l1_peak, dram_bytes = FIGURES[path.stem]
        found = [plan.after for plan in xdsl_ttnn.describe(document)]
        names = "ops", "ops_in_l1", "ops_sharded", "programs"
        assert [sum(getattr(figures, name) for figures in found) for name in names] == counts
        assert max(figures.l1_peak for figures in found) == l1_peak
        # The two count a partial read, such as a cache update's, a little differently.
        assert sum(figures.dram_bytes for figures in found) == pytest.approx(dram_bytes, rel=1e-3)
