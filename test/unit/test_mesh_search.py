"""Partitioning with a mesh alone: by time, within DRAM, and with its options and reports."""

import pytest
from mesh_support import LINE, collective_names, kinds, searched
from shrunken_models import Model, gated_layers

import xdsl_ttnn
from xdsl_ttnn import Builder, Mesh, TTNNError, api
from xdsl_ttnn.hardware.placement import DRAM, HOST
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.mesh.model.options import parse_mesh, parse_shardings, read_shardings
from xdsl_ttnn.mesh.request import Request
from xdsl_ttnn.targets.mesh_summary import explain_with_splits, partition_summary


def shapes(document):
    program = xdsl_ttnn.programs(document)[0]
    results = [program.tensors()[value].shape for value in program.returned]
    return [tensor.shape for tensor in program.arguments], results


def batch_of_rows():
    b = Model()
    return b.document(b.op("matmul", b.given("x", 65536, 1024), b.weight("w", 1024, 1024)))


def test_heavy_weights_are_split_with_one_reduction_a_layer():
    document = gated_layers(12, 2048, 8192)
    assert not xdsl_ttnn.partition(document, mesh="1x4")
    assert collective_names(document) == ["all_reduce"] * 12
    assert shapes(document) == ([(32, 2048), *[(2048, 4096), (2048, 2048)] * 12], [(32, 2048)])
    assert not [plan for plan in xdsl_ttnn.optimize(document) if plan.warnings]


@pytest.mark.parametrize("mesh", ["1x2", "2x2"])
def test_the_search_keeps_the_values(mesh):
    assert collective_names(searched(gated_layers(1, 512, 4096), mesh))


def test_inputs_and_results_stay_whole_unless_they_are_freed():
    whole, free = batch_of_rows(), batch_of_rows()
    xdsl_ttnn.partition(whole, mesh=LINE)
    assert shapes(whole)[0][0] == shapes(whole)[1][0] == (65536, 1024)
    xdsl_ttnn.partition(free, mesh="2x2", split_inputs=True, split_results=True)
    assert shapes(free) == ([(16384, 1024), (1024, 1024)], [(16384, 1024)])
    assert kinds(free) == ["matmul"]


def test_an_annotation_constrains_the_search():
    document = gated_layers(1, 2048, 8192)
    xdsl_ttnn.run_pipeline(document, "ttnn-partition{mesh=tp=4 shard=*.down=[_,tp]}")
    assert shapes(document)[0][2] == (8192, 512)


def test_one_collective_beats_many_small_sends():
    found = {}
    for objective in ("time", "bytes"):
        b = Model()
        document = b.document(b.given("x", 128, 128))
        xdsl_ttnn.annotate(document, {"x": LINE.split("x", None), "return": LINE.split(None, "x")})
        xdsl_ttnn.partition(document, objective=objective)
        found[objective] = collective_names(document)
    assert found == {"time": ["all_gather"], "bytes": ["point_to_point"] * 12}


def test_a_mesh_that_gains_nothing_is_a_warning():
    b = Model()
    (warning,) = xdsl_ttnn.partition(b.document(b.op("relu", b.given("x", 32, 32))), mesh="1x2")
    assert "no faster on a 1x2 mesh than on one chip" in warning.message


def tables(count):
    """Each takes 4 GB, and is fastest whole."""
    b = Builder()
    indices = b.input((1, 32), "u32", tiled=False)
    weights = [b.parameter((1 << 19, 4096), tiled=False) for _ in range(count)]
    result = Tensor((1, 32, 4096), "bf16")
    return b.finish(*(b.op("embedding", [indices, weight], result) for weight in weights))


def test_a_model_is_split_until_it_fits():
    small, large = tables(2), tables(4)
    xdsl_ttnn.partition(small, mesh="1x2")
    assert not collective_names(small)
    assert not xdsl_ttnn.partition(large, mesh="1x2")
    assert collective_names(large) and not xdsl_ttnn.check(large)


def test_the_error_says_how_many_chips_a_model_needs():
    document = tables(14)
    before = xdsl_ttnn.to_text(document)
    with pytest.raises(TTNNError, match=r"does not fit 2 chips: .* it needs 8 chips"):
        xdsl_ttnn.partition(document, mesh="1x2")
    assert xdsl_ttnn.to_text(document) == before


def test_a_round_trip_through_the_host_keeps_its_split():
    b = Model()
    document = b.document(b.op("neg", b.move(b.move(b.given("x", 128, 32), HOST), DRAM)))
    xdsl_ttnn.annotate(document, dict.fromkeys(("x", "return"), LINE.split("x", None)))
    xdsl_ttnn.partition(document)
    assert kinds(document) == ["from_device", "to_device", "neg"]


def test_a_collective_is_estimated_for_the_chips_that_it_spans():
    for chips in (2, 8):
        document = gated_layers(1, 2048, 8192)
        xdsl_ttnn.partition(document, mesh=f"1x{chips}")
        decisions = xdsl_ttnn.describe(document)[0].decisions
        (planned,) = (each.estimated_us for each in decisions if each.call.kind == "all_reduce")
        assert planned == pytest.approx(api.collectives(document)[0][0].estimated_us)


def test_the_summary_and_the_explanation_say_what_was_split():
    reports, _ = api.partitioned(gated_layers(3, 2048, 8192), Request(parse_mesh("1x4")))
    summary = partition_summary(reports)
    assert "3 parameter 2048x16384 as [_,y] within 2 equal parts  layer*.gate_up" in summary
    assert "3 all_reduce" in summary and "% of it communicating" in summary
    assert reports[0].on_mesh.us < reports[0].on_one_chip.us / 2
    assert "a chip:  2048x2048" in explain_with_splits(reports, [], "layer1.down")
    assert "runner-up" in explain_with_splits(reports, [], "layer1")


def test_an_added_op_uses_no_location_alias_before_its_definition():
    b = Model()
    product = b.op("matmul", b.given("x", 32, 128), b.weight("w", 128, 32), name="fc")
    text = xdsl_ttnn.to_text(b.document(product)).replace('loc("fc")', "loc(#late)")
    document = xdsl_ttnn.parse(text + '#late = loc("fc")\n')
    xdsl_ttnn.annotate(document, {"x": LINE.split(None, "x"), "return": LINE.whole(2)})
    xdsl_ttnn.partition(document, objective="bytes")
    assert 'loc("fc.all_reduce")' in xdsl_ttnn.to_text(document)


def test_annotations_are_read_from_text():
    mesh = parse_mesh("2x4")
    assert mesh == Mesh.of({"x": 2, "y": 4}) and parse_mesh("4").shape == (1, 4)
    assert parse_shardings("a[01]=[x*y,_], b=[]", mesh) == {
        "a[01]": mesh.split(("x", "y"), None),
        "b": mesh.split(),
    }
    assert read_shardings("f", "# heads\n*.q = [y, _]  # rows\n", mesh) == {
        "*.q": mesh.split("y", None)
    }
    with pytest.raises(TTNNError, match=r"f:2:1: .*expected NAME=\[\.\.\.\]"):
        read_shardings("f", "\nq=y", mesh)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("mesh=1x", "mesh takes a shape"),
        ("mesh=0x2", "at least one device"),
        ("mesh=64x65", "at most 4,096 chips"),
        ("objective=speed", "objective takes time or bytes"),
        ("split-inputs", "need a mesh"),
        ("shard=x=[y,_]", "need a mesh"),
        ("mesh=2 shard=nobody*=[y]", "no argument, op or result named"),
        ("mesh=2 shard=x=[w,_]", 'no axis "w"'),
        ("mesh=2 shard-file=/nowhere", "cannot read"),
    ],
)
def test_a_bad_option_is_an_error(options, message):
    with pytest.raises(TTNNError, match=message):
        xdsl_ttnn.run_pipeline(gated_layers(), f"ttnn-partition{{{options}}}")


def test_a_partitioned_function_is_not_partitioned_again():
    document = gated_layers()
    xdsl_ttnn.partition(document, mesh="1x2")
    with pytest.raises(TTNNError, match="partitioned already"):
        xdsl_ttnn.partition(document, mesh="1x2")
