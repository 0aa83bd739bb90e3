"""Weights that a plan shards over the DRAM banks, and overrides of a matmul's config."""

import re
from dataclasses import replace

import numpy as np
import pytest

import xdsl_ttnn
from xdsl_ttnn import Settings, TTNNError
from xdsl_ttnn.analysis.check.equivalence import require_equivalent
from xdsl_ttnn.analysis.planner import plan_programs
from xdsl_ttnn.hardware.chip import WORMHOLE
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.cost import CostModel
from xdsl_ttnn.opmodel.matmul.overriding import fidelity_of, kind_of
from xdsl_ttnn.opmodel.model import AnalyticalModel
from xdsl_ttnn.rewrite.builder import ModuleBuilder

LARGE, SMALL = (2048, 3072), (256, 416)
FORCED = Settings(override_matmul_config="fc=config#dram_sharded")


def layer(weight=LARGE, dtype="bfp_bf8", rows=32, arch="wormhole_b0", syntax=4, source="argument"):
    b = ModuleBuilder(arch, syntax)
    x = b.argument(Tensor((rows, weight[0]), "bf16"), "x")
    if source in ("argument", "input"):
        w = b.argument(Tensor(weight, dtype), "w", parameter=source == "argument")
    else:
        raw = b.argument(Tensor(weight, "bf16"), "w", parameter=True)
        (w,) = b.const_eval(lambda c, raw: [c.cast(raw, dtype)], raw)
    y = b.op("relu", b.op("matmul", x, w, name="fc"))
    return b.document(y, *([b.op("neg", w)] if source == "shared" else ()))


def planned(document, settings=None):
    xdsl_ttnn.optimize(document, settings)
    return xdsl_ttnn.parse(xdsl_ttnn.to_text(document))


def calls(document, kind):
    steps = (step for program in xdsl_ttnn.programs(document) for step in program.steps)
    return [step.call for step in steps if step.call.kind == kind]


def product(document):
    (call,) = calls(document, "matmul")
    return call


def test_a_large_decode_weight_is_sharded_once_and_the_plan_counts_no_move_for_it():
    document = layer()
    arguments = xdsl_ttnn.programs(document)[0].arguments
    (plan,) = xdsl_ttnn.optimize(document)
    weight = product(document).operands[1].placement
    assert (weight.memory, weight.shard, weight.core_count) == ("dram", (2048, 256), 12)
    (described,) = xdsl_ttnn.describe(document)
    assert described.program.arguments == arguments and xdsl_ttnn.check(document) == []
    assert described.after.estimated_us == pytest.approx(plan.after.estimated_us)
    assert plan.lower_bound_us <= plan.after.estimated_us
    assert "once, in const-eval" in xdsl_ttnn.explain([plan], "fc")
    text = xdsl_ttnn.to_text(document)
    assert xdsl_ttnn.to_text(planned(document)) == text
    xdsl_ttnn.strip_placement(document)
    assert not any(tensor.placement.sharded for tensor in product(document).operands)


@pytest.mark.parametrize(
    "change",
    [
        *({"arch": "blackhole"}, {"weight": SMALL}, {"dtype": "bf16"}),
        *({"rows": 64}, {"syntax": 3}, {"source": "input"}),
    ],
    ids=str,
)
def test_it_is_not_proposed_where_no_measurement_or_no_const_eval_backs_it(change):
    assert kind_of(product(planned(layer(**change)))) != "dram_sharded"


@pytest.mark.parametrize(("source", "loaded"), [("argument", 1), ("cached", 1), ("shared", 2)])
def test_the_old_layout_is_kept_only_for_its_readers(source, loaded):
    before = layer(SMALL, source=source)
    document = planned(layer(SMALL, source=source), FORCED)
    assert kind_of(product(document)) == "dram_sharded"
    (load,) = calls(document, "ttcore.load_cached")
    assert len(load.results) == loaded
    for ours, theirs in zip(*(xdsl_ttnn.run(d).results for d in (document, before)), strict=True):
        assert np.array_equal(ours, theirs)


def test_dram_must_hold_the_second_copy():
    (program,) = xdsl_ttnn.programs(layer())
    cramped = AnalyticalModel(WORMHOLE._replace(dram_bank_bytes=1_000_000))
    (plan,) = plan_programs([program], Settings(), cramped, CostModel.default())
    assert not any(step.call.kind == "ttcore.load_cached" for step in plan.program.steps)
    with pytest.raises(TTNNError, match="no room for a second copy"):
        plan_programs([program], FORCED, cramped, CostModel.default())


def test_the_check_refuses_to_cache_an_input():
    (program,), model = xdsl_ttnn.programs(layer(SMALL)), AnalyticalModel(WORMHOLE)
    (plan,) = plan_programs([program], FORCED, model, CostModel.default())
    with pytest.raises(TTNNError, match="load_cached that the input lacks"):
        require_equivalent(replace(program, constant_arguments=frozenset()), plan.program, model)


def test_a_traced_function_keeps_its_weights():
    document = layer(SMALL)
    xdsl_ttnn.run_pipeline(document, "ttnn-trace")
    with pytest.raises(TTNNError, match="its function is traced"):
        xdsl_ttnn.optimize(document, FORCED)


def overridden(text, **changes):
    return product(planned(layer(SMALL, "bf16", **changes), Settings(override_matmul_config=text)))


def test_an_override_sets_the_kind_the_sizes_and_the_fidelity():
    call = overridden("fc=config#2d:in0_block_w#2:per_core_n#3:math_fidelity#LoFi", rows=256)
    config = call.attrs["matmul_program_config"]
    assert (kind_of(call), config["in0_block_w"], config["per_core_n"]) == ("2d", 2, 3)
    assert fidelity_of(call) == "lofi" and call.attrs["compute_config"]["packer_l1_acc"]
    assert fidelity_of(overridden("fc=config#1d_width")) == "hifi2"


def test_a_file_overrides_a_stated_fidelity(tmp_path):
    document = planned(layer(SMALL), Settings(override_matmul_config="fc=math_fidelity#hifi4"))
    (tmp_path / "o.txt").write_text("override-matmul-config=fc=math_fidelity#hifi3  # a comment\n")
    xdsl_ttnn.run_pipeline(document, f"ttnn-optimizer{{overrides-file={tmp_path / 'o.txt'}}}")
    assert fidelity_of(product(document)) == "hifi3"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("fc=in0_block_w#3", "in0_block_w must divide"),
        ("fc=in0_block_w#0", "has a zero"),
        ("fc=per_core_n#999999999", "only 13 tiles wide"),
        ("fc=config#batched", "its configs can be automatic, "),
        ("fc=config#automatic:in0_block_w#2", "its config has no in0_block_w"),
        ("fc=config#3d", "'3d' is no value for config"),
        ("fc=fidelity#lofi", "did you mean 'math_fidelity'"),
        ("fd=config#2d", "no matmul is named 'fd'"),
    ],
)
def test_an_override_that_cannot_hold_is_an_error(text, message):
    with pytest.raises(TTNNError, match=message):
        overridden(text)


def test_each_override_that_explain_offers_takes_effect():
    plans = xdsl_ttnn.optimize(layer(SMALL, "bf16"))
    offers = re.findall(r"force: override-matmul-config=(\S+)", xdsl_ttnn.explain(plans, "fc"))
    assert {"fc=config#automatic", "fc=math_fidelity#lofi"} <= set(offers)
    for offer in offers:
        call = overridden(offer)
        assert offer.partition("#")[2] in (kind_of(call), fidelity_of(call))
