"""Each op's verifier, effects and tolerance of what it doesn't know."""

import pytest
from ttnn_op_cases import CASES as INFERRED
from ttnn_op_cases import CONV, POOL, SHAPED, UNINFERRED, Case, function_text
from xdsl.parser import Parser
from xdsl.traits import MemoryEffectKind, get_effects, is_side_effect_free
from xdsl.utils.exceptions import VerifyException

from xdsl_ttnn.dialects import new_context
from xdsl_ttnn.dialects.generation import Syntax
from xdsl_ttnn.dialects.plain import (
    from_plain,
    is_known,
    op_name,
    to_plain,
    unknown_parts,
    written_operands,
)
from xdsl_ttnn.dialects.ttnn import OPS
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.syntax import read, write

CASES = [*INFERRED, *UNINFERRED]


def name_of(case):
    return case.op


def case_of(name):
    return next(case for case in CASES if case.op == name)


def op_of(case):
    return list(read(function_text(case), "t.mlir").modules[0].walk())[2]


def test_every_op_has_a_case():
    assert {f"ttnn.{case.op}" for case in CASES} == set(OPS)


@pytest.mark.parametrize("case", CASES, ids=name_of)
def test_op_is_fully_known_and_its_attributes_have_plain_forms(case):
    op = op_of(case)
    assert is_known(op)
    assert unknown_parts(op) == ()
    for key, attribute in op.properties.items():
        assert str(from_plain(op.name, key, to_plain(attribute), Syntax())) == str(attribute)


def test_stock_xdsl_reads_verifies_and_prints_every_op():
    text = "".join(function_text(case, f"f{index}") for index, case in enumerate(CASES))
    module = Parser(new_context(), text).parse_module()
    module.verify()
    again = Parser(new_context(), str(module)).parse_module()
    assert again.is_structurally_equivalent(module)
    assert write(read(str(module), "t.mlir")).count('"ttnn.') == len(CASES)


@pytest.mark.parametrize("case", SHAPED, ids=name_of)
def test_a_wrong_result_shape_is_refused_at_its_op(case):
    wrong = case._replace(results=" ".join(f"{shape}7" for shape in case.results.split()))
    with pytest.raises(TTNNError, match=rf"^t.mlir:2:3: error: 'ttnn.{case.op}' op "):
        read(function_text(wrong), "t.mlir")


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (Case("add", "4x8 3x8", "4x8"), "4x8 and 3x8 do not broadcast"),
        (Case("add", "4x8", "4x8"), "Expected 2 operands"),
        (Case("relu", "device", "4x8"), "!ttnn.device"),
        (Case("matmul", "4x8 4x8", "4x8"), "inner dimensions of 4x8 and 4x8 differ"),
        (Case("concat", "4x8 5x8", "4x16", "dim = 1 : si32"), "input 1 has shape 5x8"),
        (Case("softmax", "4x8", "4x8", "dimension = 2 : si32"), "dimension 2 is outside rank 2"),
        (Case("softmax", "4x8", "4x8"), "'dimension' expected"),
        (Case("softmax", "4x8", "4x8", 'dimension = "last"'), "expected an integer"),
        (Case("permute", "4x8", "4x4", "permutation = array<i64: 0, 0>"), "not a permutation"),
        (Case("conv2d", "1x1x64x16 1 device", "1x1x32x32", CONV), "input has shape 1x1x64x16"),
        (
            Case("conv2d", "1x1x128x16 1 device", "1", CONV.replace("groups = 1", "groups = 3")),
            "not a multiple of 3 groups",
        ),
        (
            Case("conv2d", "1x1x128x16 1 device", "1", CONV.replace("2, 2>", "0, 2>")),
            "'stride' needs two positive entries",
        ),
        (Case("max_pool2d", "1x1x128x16", "1x1x18x16", POOL), "'kernel_size' expected"),
        (Case("fill_cache", "2x4x128x64 1x4x32x32", ""), "heads of size 64, input of 32"),
        (Case("relu", "4x8", "4x8", "dtype = #ttcore.supportedDataTypes<f32>"), "'dtype' says f32"),
        (Case("to_layout", "4", "4", "layout = #ttnn.layout<row_major>"), "says row_major"),
    ],
    ids=lambda each: each.op if isinstance(each, Case) else "",
)
def test_both_verifiers_refuse(case, message):
    with pytest.raises(TTNNError, match=message):
        read(function_text(case), "t.mlir")
    with pytest.raises(VerifyException, match=message):
        Parser(new_context(), function_text(case)).parse_module().verify()


def test_effects():
    assert is_side_effect_free(op_of(case_of("get_device")))
    assert not is_side_effect_free(op_of(case_of("conv2d")))
    assert not is_side_effect_free(op_of(case_of("execute_trace")))
    assert not is_side_effect_free(op_of(Case("mystery", "4x8", "4x8")))
    for name, kind, index in [
        ("paged_update_cache", MemoryEffectKind.WRITE, 0),
        ("write_tensor", MemoryEffectKind.WRITE, 1),
        ("deallocate", MemoryEffectKind.FREE, 0),
    ]:
        op = op_of(case_of(name))
        (effect,) = (each for each in get_effects(op) if each.kind != MemoryEffectKind.READ)
        assert (effect.kind, effect.value) == (kind, op.operands[index])


def test_point_to_point_writes_only_into_a_given_output():
    assert written_operands(op_of(Case("point_to_point", "4x8", "4x8"))) == ()
    assert written_operands(op_of(Case("point_to_point", "4x8 4x8", "4x8"))) == (1,)


def test_unknown_ops_properties_and_fields_are_named():
    mystery = op_of(Case("mystery", "4x8", "4x8"))
    assert (is_known(mystery), op_name(mystery)) == (False, "ttnn.mystery")
    config = "compute_config = #ttnn.device_compute_kernel_config<turbo = 3>"
    op = op_of(Case("matmul", "4x8 8x8", "4x8", f"{config}, novel = 1"))
    assert unknown_parts(op) == ("compute_config.turbo", "novel")
    op.verify()
    assert "novel" in op.properties
