"""The benchmark that holds the specs to TTNNOps.td must see each kind of difference."""

import pytest

from benchmarks.op_definitions import definitions, differences

SOFTMAX = """
def TTNN_SoftmaxOp : TTNN_Op<"softmax"> {
  let description = [{ def TTNN_Other : TTNN_Op<"other"> }];
  let arguments = (ins AnyRankedTensor:$input, // a comment, with a comma
                       SI32Attr:$dimension,
                       DefaultValuedAttr<BoolAttr, "false">:$numericStable,
                       OptionalAttr<TTNN_DeviceComputeKernelConfig>:$compute_config);
}
"""


def found(text):
    last = definitions(text)
    return [difference for kind, difference in differences({}, last, 4) if kind in last]


def test_an_equal_definition_has_no_differences():
    assert list(definitions(SOFTMAX)) == ["softmax"]
    assert found(SOFTMAX) == []


@pytest.mark.parametrize(
    ("old", "new", "difference"),
    [
        ("SI32Attr", "I32Attr", "has dimension as I32Attr"),
        ("SI32Attr", "OptionalAttr<SI32Attr>", "has dimension as optional"),
        ('"false"', '"true"', "has numericStable as true by default"),
        ("SI32Attr:$dimension,", "", "has no dimension"),
        (
            "$input,",
            "$input, AnyRankedTensor:$mask,",
            "has the operands ['one', 'one'], not ['one']",
        ),
        ('"softmax"', '"softmax", [AttrSizedOperandSegments]', "has operandSegmentSizes"),
        ('"softmax"', '"softmin"', "exists"),
    ],
)
def test_a_difference_is_found(old, new, difference):
    assert found(SOFTMAX.replace(old, new)) == [difference]
