"""Precision by hand."""

import json
import re

import numpy as np
import pytest
from precision_models import calls, convolutions, forms, mlp

import xdsl_ttnn
from xdsl_ttnn import Builder, TTNNError, set_precision
from xdsl_ttnn.sim.rounding import rounded
from xdsl_ttnn.targets.statistics import statistics_json

PLAIN = "bf16", "bf16", "hifi2", False


def signature(document):
    (program,) = xdsl_ttnn.programs(document)
    return program.arguments, [program.tensors()[value] for value in program.returned]


@pytest.mark.parametrize("syntax", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", ["bfp_bf8", "bfp_bf4"])
def test_weights_are_cast_once_and_the_signature_stays(dtype, syntax):
    document, original = mlp(syntax), mlp(syntax)
    set_precision(document, weights=dtype)
    document = xdsl_ttnn.parse(xdsl_ttnn.to_text(document))
    assert set(forms(document).values()) == {(dtype, *PLAIN[1:])}
    assert signature(document) == signature(original)
    assert "typecast" not in [step.call.kind for step in xdsl_ttnn.programs(document)[0].steps]
    found = xdsl_ttnn.run(document)
    x, *weights = found.inputs
    expected = xdsl_ttnn.run(original, [x, *(rounded(each, dtype) for each in weights)])
    assert np.array_equal(found.results[0], expected.results[0])


@pytest.mark.parametrize("syntax", [1, 2, 4])
def test_convolutions(syntax):
    document = convolutions(syntax)
    set_precision(document, weights="bfp_bf8", activations="bfp_bf8", fidelity="lofi")
    assert forms(document) == {
        "first": ("bfp_bf8", "bfp_bf8", "lofi", False),
        "second": ("bfp_bf8", "bf16", "lofi", False),
    }
    assert xdsl_ttnn.check(document) == []
    assert xdsl_ttnn.compare(convolutions(syntax), document, tolerance=0.2)


def test_a_block_float_bias_is_not_prepared_for_an_input_in_dram():
    document = convolutions()
    set_precision(document, weights="first=bfp_bf8")
    inputs = [calls(document)[name].operands[0] for name in ("first", "second")]
    assert [each.placement.memory for each in inputs] == ["l1", "dram"]


def test_activations_flow_up_to_the_ops_that_give_their_own_type():
    document = mlp()
    (report,) = set_precision(document, weights="bfp_bf8", activations="bfp_bf8")
    made = {name: call.results[0].dtype for name, call in calls(document).items()}
    assert [name for name in made if made[name] == "bfp_bf8"] == ["up", "relu", "down"]
    assert forms(document)["down"][2] == "hifi2"  # the library's default for these types is lofi
    assert [bool(layer.kept) for layer in report.layers] == [False, False, True]
    assert not report.warnings


def test_an_op_that_cannot_take_a_type_holds_back_all_before_it():
    b = Builder()
    product = b.matmul(b.input((32, 32)), b.parameter((32, 32)), name="product")
    document = b.finish(b.elementwise("log", b.elementwise("relu", product)))
    (report,) = set_precision(document, activations="bfp_bf8")
    assert "bfp" not in str(calls(document))
    assert "read by an op that cannot take the type" in report.warnings[0].message


def test_globs_name_layers_and_weights_and_the_last_wins(tmp_path):
    (tmp_path / "rules").write_text("# all\n* weights=bfp_bf4 fidelity=lofi\nh?ad fidelity=hifi4\n")
    document = mlp()
    options = "weights=down.*=bfp_bf8,@main:2=bf16 fp32-accumulation=head=true"
    xdsl_ttnn.run_pipeline(document, f"ttnn-precision{{file={tmp_path}/rules {options}}}")
    assert forms(document) == {
        "up": ("bfp_bf4", "bf16", "lofi", False),
        "down": ("bfp_bf8", "bf16", "lofi", False),
        "head": ("bf16", "bf16", "hifi4", True),
    }


def test_a_second_choice_starts_from_the_weights_as_they_came():
    twice, once = mlp(), mlp()
    set_precision(twice, weights="bfp_bf4")
    for document in twice, once:
        set_precision(document, weights={"*": "bfp_bf8"})
    assert xdsl_ttnn.compare(twice, once)


@pytest.mark.parametrize("build", [mlp, convolutions])
def test_compiling_keeps_the_choice_and_reports_it(build):
    options = "weights=bfp_bf4 activations=bfp_bf8 fidelity=hifi3"
    chosen, compiled = build(), build()
    xdsl_ttnn.run_pipeline(chosen, f"ttnn-precision{{{options}}}")
    expected = forms(chosen)
    plans = xdsl_ttnn.compile(compiled, precision=options)
    xdsl_ttnn.compile(chosen)
    assert forms(chosen) == forms(compiled) == expected
    assert re.search(r"bfp_bf4 +bfp_bf8 +hifi3", xdsl_ttnn.summary(plans))
    assert "The precision of" in xdsl_ttnn.report(compiled, plans)
    (stated,) = json.loads(statistics_json(plans))["precision"]
    assert [layer["name"] for layer in stated["layers"]] == list(expected)


def test_annotations_are_applied_on_request():
    text = xdsl_ttnn.to_text(mlp())
    name = 'ttir.name = "down.weight"'
    document = xdsl_ttnn.parse(text.replace(name, f'ttcore.weight_dtype = "bfp_bf8", {name}'))
    set_precision(document, weights="annotated")
    assert [form[0] for form in forms(document).values()] == ["bf16", "bfp_bf8", "bf16"]
    assert "has a ttcore.weight_dtype" in str(set_precision(mlp(), weights="annotated")[0].warnings)


def test_what_changes_nothing_is_warned_of():
    document = mlp(parameter=False)
    assert "not constant" in set_precision(document, weights="bfp_bf8")[0].warnings[0].message
    assert not set_precision(document, weights="bfp_bf8", constants=["*.weight"])[0].warnings
    assert "no compute config" in set_precision(mlp(1), fidelity="lofi")[0].warnings[0].message


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "no precision is asked for"),
        ({"weights": "int8"}, "weights takes f32, bf16, bfp_bf8, bfp_bf4 or annotated, not 'int8'"),
        ({"fidelity": "hed=lofi"}, "no matmul or convolution is named 'hed'; did you mean 'head'"),
        ({"file": "\nup weight=bf16"}, "rules:2:1: error: unknown option 'weight'; did you mean"),
        ({"file": "weights=bf16"}, "rules:1:1: error: expected NAME OPTION=VALUE"),
        ({"file": "'up weights=bf16"}, "rules:1:1: error: no closing quotation"),
    ],
)
def test_a_bad_request_leaves_the_module_computing_what_it_did(options, message, tmp_path):
    if "file" in options:
        (tmp_path / "rules").write_text(options["file"])
        options = {"file": tmp_path / "rules"}
    document = mlp()
    with pytest.raises(TTNNError, match=message):
        set_precision(document, **options)
    assert xdsl_ttnn.compare(mlp(), document)
