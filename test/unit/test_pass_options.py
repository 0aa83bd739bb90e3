import random

import pytest
from xdsl.transforms import get_all_passes
from xdsl.utils.arg_spec import parse_spec

from xdsl_ttnn import Device, TTNNError
from xdsl_ttnn.transforms.options import parse_options, read_overrides
from xdsl_ttnn.transforms.pipeline import PASSES, device_of, make_pass, parse_pipeline
from xdsl_ttnn.transforms.placement import CheckMemoryPass, OptimizerPass
from xdsl_ttnn.universe import UNIVERSE

LAYOUT = "override-output-layout"
VALUE = "a=8x8:l1:block_sharded,b=dram"


@pytest.mark.parametrize("spelled", [VALUE, f'"{VALUE}"', f"'{VALUE}'", f"{{{VALUE}}}"])
def test_an_override_passes_through_however_it_is_quoted(spelled):
    assert parse_options(f" effort=1  {LAYOUT}={spelled}\n") == {"effort": "1", LAYOUT: VALUE}
    (step,) = parse_pipeline(f"ttnn-optimizer{{{LAYOUT}={spelled} effort=1}}")
    assert step == OptimizerPass(override_output_layout=VALUE, effort=1)


def test_quotes_keep_spaces_and_escapes():
    assert parse_options(rf'{LAYOUT}="my \"op\"=l1"') == {LAYOUT: 'my "op"=l1'}
    assert parse_options(f"{LAYOUT}={{my op's=l1}}") == {LAYOUT: "my op's=l1"}


def test_repeated_overrides_add_up():
    assert parse_options(f"{LAYOUT}=a=l1 {LAYOUT}=b=dram") == {LAYOUT: "a=l1,b=dram"}


def test_values_take_their_fields_types_in_xdsl_opt_too():
    options = "tensor-l1-usage-cap=1 row-major-enabled join-sharding=0 max-legal-layouts=4"
    expected = OptimizerPass(
        tensor_l1_usage_cap=1.0, row_major_enabled=True, join_sharding=False, max_legal_layouts=4
    )
    assert make_pass("ttnn-optimizer", options) == expected
    assert OptimizerPass.from_spec(parse_spec(f"ttnn-optimizer{{{options}}}")) == expected


def test_a_pipeline_may_be_anchored_as_in_mlir():
    passes = parse_pipeline("builtin.module(ttnn-optimizer, ttnn-check-memory{op-model=ttnn})")
    assert passes == [OptimizerPass(), CheckMemoryPass(op_model="ttnn")]


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        ("ttnn-optimiser", "did you mean 'ttnn-optimizer'"),
        ("ttnn-optimizer{efort=1}", "did you mean 'effort'"),
        ("ttnn-optimizer{effort=high}", "effort takes a whole number, not 'high'"),
        ("ttnn-optimizer{tensor-l1-usage-cap=nan}", "takes a number"),
        ("ttnn-optimizer{join-sharding=maybe}", "takes true or false"),
        ("ttnn-optimizer{effort=1", "unmatched {"),
        ('ttnn-optimizer{op-model="ttnn}', 'unmatched "'),
        ("ttnn-optimizer effort=1", "expected a pass"),
    ],
)
def test_bad_options_are_named(pipeline, message):
    with pytest.raises(TTNNError, match=message):
        parse_pipeline(pipeline)


def test_the_models_that_a_later_pass_asks_for_describe_the_input_too():
    passes = parse_pipeline("ttnn-strip-placement,ttnn-optimizer{cost-model=mine.json}")
    assert device_of(passes) == Device(cost_model="mine.json")


def test_random_options_parse_or_are_refused_cleanly():
    rng = random.Random(0)
    words = [*OptimizerPass.option_names(), *"{}\"'\\,= =  =1.-\n", "9" * 400, "true", "é"]
    accepted = 0
    for _ in range(1000):
        options = "".join(rng.choices(words, k=rng.randrange(6)))
        try:
            accepted += bool(parse_pipeline(f"ttnn-optimizer{{{options}}}"))
        except TTNNError:
            continue
    assert 0 < accepted < 1000


def test_an_overrides_file_tells_comments_from_conv2d_fields():
    text = f"# all of it\r\n{LAYOUT}=a=l1  # why\n\noverride-conv2d-config=c=x#1\n{LAYOUT}=b=dram"
    found = read_overrides("o.txt", text)
    assert found == {LAYOUT: "a=l1,b=dram", "override-conv2d-config": "c=x#1"}


def test_an_overrides_file_is_refused_at_its_line():
    with pytest.raises(TTNNError, match=r"o.txt:2:1: error: unknown override 'override-layout'"):
        read_overrides("o.txt", "\noverride-layout=a=l1")


def test_every_option_has_help_and_xdsl_opt_has_every_pass():
    for name, kind in PASSES.items():
        assert set(kind.option_help) == set(kind.option_names())
        assert name in get_all_passes() or UNIVERSE.all_passes[name]() is kind
