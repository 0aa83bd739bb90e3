import numpy as np
import pytest
from rewrite_inputs import fork_join, reread
from ttnn_op_cases import CASES, SHAPED, function_text
from xdsl.pattern_rewriter import PatternRewriteWalker, RewritePattern

import xdsl_ttnn
from xdsl_ttnn import TTNNError
from xdsl_ttnn.hardware.placement import DRAM_ROW_MAJOR
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.ops import Malformed, attention, view
from xdsl_ttnn.rewrite.builder import ModuleBuilder
from xdsl_ttnn.rewrite.insertion import IRBuilder
from xdsl_ttnn.rewrite.scope import Scope
from xdsl_ttnn.sim import run
from xdsl_ttnn.syntax import read

GENERATIONS = [1, 2, 3, 4]


def op_of(case):
    module = read(function_text(case), "t.mlir").modules[0]
    return IRBuilder(Scope(module)).read(list(module.walk())[2])


def test_inference_gives_the_results_that_the_cases_declare():
    told = set()
    for case in CASES:
        call = op_of(case).call
        view(call).check()
        try:
            inferred = view(call._replace(results=())).infer()
        except Malformed:
            told.add(case.op)
            continue
        if case in SHAPED:
            sizes = [[np.prod(t.shape) for t in side] for side in (inferred, call.results)]
            assert sizes[0] == sizes[1], case.op
    collectives = {kind for kind in told if kind.startswith(("all_", "mesh_", "moe_", "reduce_"))}
    assert told - collectives == {"constant", "slice_dynamic", "sparse_matmul"}


def test_optional_operands_go_by_name():
    b = ModuleBuilder()
    q, sink = b.argument(Tensor((1, 2, 32, 64), "bf16")), b.argument(Tensor((1, 2, 1, 1), "bf16"))
    y = b.op("scaled_dot_product_attention", q, q, value=q, attention_sink=sink, name="attend")
    (program,) = xdsl_ttnn.programs(reread(b.document(y)))
    op = attention.Prefill(program.steps[0].call)
    assert (op.attention_mask, op.attention_sink, op.is_causal) == (None, sink.tensor, True)
    assert program.steps[0].origin.name == "attend"


@pytest.mark.parametrize("generation", GENERATIONS)
def test_a_module_with_constants_const_evals_and_updates_computes_its_values(generation):
    b = ModuleBuilder(generation=generation)
    cache = b.argument(Tensor((2, 1, 32, 32), "f32"), "cache")
    weight = b.argument(Tensor((1, 1, 32, 32), "f32"), "weight", parameter=True)
    ramp = np.arange(32.0)
    (moved,) = b.const_eval(lambda c, w: [c.op("add", w, c.constant(ramp, "f32"))], weight)
    b.multi_op("fill_cache", cache, moved)
    y = b.op("pad", b.slice(cache, (0, 0, 0, 0), (1, 1, 1, 32)), padding=[0] * 7 + [1])
    document = reread(b.document(y))
    assert "use_multicore = true" in xdsl_ttnn.to_text(document)
    inputs = {"arg0": np.zeros(cache.shape), "arg1": np.ones(weight.shape)}
    (values,) = run(document, inputs).results
    assert values.ravel().tolist() == [*(ramp + 1), 0]


@pytest.mark.parametrize(("generation", "type"), [(3, "1 : i32"), (4, "1 : si32")])
def test_attribute_types_follow_the_generation(generation, type):
    b = ModuleBuilder(generation=generation)
    y = b.op("argmax", b.argument(Tensor((4, 8), "bf16")), dim=1)
    assert y.tensor == Tensor((4,), "u32", DRAM_ROW_MAJOR)
    assert f"dim = {type}" in xdsl_ttnn.to_text(b.document(y))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda b, x: b.op("add", x), "needs its operand 'rhs'"),
        (lambda b, x: b.op("relu", x, x), "too many operands"),
        (lambda b, x: b.op("relu", x, input=x), "'input' twice"),
        (lambda b, x: b.op("softmax", x, name="s"), "softmax 's': needs its attribute 'dimension'"),
        (lambda b, x: b.op("argmax", x, use_multicore=True), "no attribute 'use_multicore'"),
        (lambda b, x: b.op("to_dtype", x), "no op of syntax generation 4"),
        (lambda b, x: b.op("relu", x, result=(8, 4)), "has shape 8x4, expected 4x8"),
        (lambda b, x: b.op("all_gather", x, all_gather_dim=0, cluster_axis=0), "given its result"),
    ],
)
def test_mistakes_are_named(build, message):
    b = ModuleBuilder()
    with pytest.raises(TTNNError, match=message):
        build(b, b.argument(Tensor((4, 8), "bf16")))


@pytest.mark.parametrize("generation", GENERATIONS)
def test_a_pattern_builds_in_an_existing_module(generation):
    document = reread(fork_join(syntax=generation))
    (before,) = run(document).results
    ir = IRBuilder(Scope(document.modules[0], generation=generation))

    class SpellOutRelu(RewritePattern):
        def match_and_rewrite(self, op, rewriter):
            if (relu := ir.read(op)) and relu.kind == "relu":
                b = ir.at(rewriter, op)
                y = b.op("maximum", b.cast(op.operands[0], "f32"), b.full((1,), 0.0, "f32"))
                rewriter.replace(op, [], [b.conform(y, op.results[0])])

    PatternRewriteWalker(SpellOutRelu()).rewrite_module(document.modules[0])
    again = reread(document)
    assert "ttnn.relu" not in xdsl_ttnn.to_text(again)
    assert Scope(again.modules[0]).syntax.generation == generation
    assert np.array_equal(run(again).results[0], before)
