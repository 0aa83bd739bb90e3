"""Mesh-level ops, and runs of functions that record how they were partitioned."""

from dataclasses import replace

import numpy as np
import pytest
from sim_programs import Sketch, integers, normal, run_op

from xdsl_ttnn import TTNNError, compare, run, sim
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.mesh.model.record import Part, Recorded
from xdsl_ttnn.mesh.model.sharding import Mesh

HELD = np.float32([[1, 2], [30, 4], [5, 60], [7, 8]])  # a row for each device
_ = np.nan
PAIRS, ONE = {"groups": ((0, 1), (3, 2))}, {"groups": ((2, 0),), "roots": (1,)}


@pytest.mark.parametrize(
    ("kind", "attrs", "expected"),
    [
        ("all_gather", PAIRS, [[1, 2, 30, 4]] * 2 + [[7, 8, 5, 60]] * 2),
        ("all_reduce", PAIRS, [[30, 4]] * 2 + [[7, 60]] * 2),
        ("reduce_scatter", PAIRS, [[30], [4], [60], [7]]),
        ("all_to_all", PAIRS, [[1, 30], [2, 4], [8, 60], [7, 5]]),
        ("slice", {"groups": ((3, 1),)}, [[_], [4], [_], [7]]),
        ("gather", ONE, [[_] * 4, [5, 60, 1, 2], [_] * 4, [_] * 4]),
        ("reduce", ONE, [[_, _], [5, 60], [_, _], [_, _]]),
        ("scatter", ONE, [[4], [_], [30], [_]]),
        ("broadcast", ONE, [[30, 4], [_, _], [30, 4], [_, _]]),
        ("send", {"routes": ((0, 0, 3), (1, 0, 1))}, [[_, _], [30, 4], [_, _], [1, 2]]),
    ],
)
def test_mesh_level_op(kind, attrs, expected):
    attrs = attrs | {"dim": 0, "split_dim": 0, "concat_dim": 0, "reduce_type": "max"}
    result = Tensor((len(expected[0]),), "f32")
    (found,) = run_op(f"ttmesh.{kind}", [HELD], [result], (2, 2), **attrs)
    np.testing.assert_array_equal(found, expected)


def test_point_to_point_writes_into_its_second_operand():
    route = {"sender_coord": (0, 1), "receiver_coord": (1, 0)}
    outputs = run_op("point_to_point", [HELD, -HELD], [Tensor((2,), "f32")], (2, 2), **route)
    assert [each.tolist() for each in outputs] == [[[-1, -2], [-30, -4], [30, 4], [-7, -8]]] * 2


def test_mesh_shard_splits_joins_and_passes_updates_on():
    whole, piece = Tensor((2, 4), "si32"), Tensor((1, 2), "si32")
    how = {"shard_dims": (1, 0), "shard_type": "identity"}
    s = Sketch(whole)
    local = s.op("mesh_shard", [0], piece, shard_direction="full_to_shard", **how)
    negated = s.op("neg", [local], piece)
    joined = s.op("mesh_shard", [negated], whole, shard_direction="shard_to_full", **how)
    s.op("copy", [negated, local])
    values = integers([0, 1, 2, 3], [4, 5, 6, 7])
    outcome = run(sim.of_program(s.returning(negated, joined), mesh_shape=(2, 2)), [values])
    assert (-outcome.results[0]).reshape(4, 2).tolist() == [[0, 1], [4, 5], [2, 3], [6, 7]]
    np.testing.assert_array_equal(outcome.results[1], -values)
    np.testing.assert_array_equal(outcome.updated[0], -values)


MESH = Mesh.of({"x": 1, "y": 4})


def partitioned(program, arguments, results):
    record = Recorded(MESH.shape, tuple(arguments), tuple(results))
    return replace(sim.of_program(program, mesh_shape=MESH.shape), record=record)


def linear(devices, dtype, reduced=True, bias_first=False):
    """A row-parallel linear layer, or with one device the whole one."""
    inner, y = 256 // devices, Tensor((32, 64), dtype)
    s = Sketch(Tensor((32, inner), dtype), Tensor((inner, 64), dtype), Tensor((64,), dtype))
    x = s.op("linear", [0, 1, 2] if bias_first else [0, 1], y)
    if reduced:
        x = s.op("all_reduce", [x], y, reduce_type="sum", cluster_axis=1)
    program = s.returning(x if bias_first else s.op("add", [x, 2], y))
    if devices == 1:
        return program
    splits = MESH.split(None, "y"), MESH.split("y", None), MESH.whole(1)
    arguments = map(Part, splits, ((32, 256), (256, 64), (64,)))
    return partitioned(program, arguments, [Part(MESH.whole(2), y.shape)])


@pytest.mark.parametrize("dtype", ["f32", "bf16", "bfp_bf8"])
def test_a_partitioned_function_agrees_within_rounding(dtype):
    assert compare(linear(1, dtype), linear(4, dtype))
    assert compare(linear(4, dtype), linear(1, dtype))
    assert compare(linear(1, dtype), linear(4, dtype), tolerance=0).differs
    assert compare(linear(1, dtype), linear(4, dtype, bias_first=True)).differs


def test_copies_of_a_result_must_be_equal():
    with pytest.raises(TTNNError, match="result0 of @main differs between the devices 0 and 1"):
        run(linear(4, "f32", reduced=False))


def test_padding_is_cut_off_and_spoils_what_reads_it():
    piece, one, part = Tensor((2,), "f32"), Tensor((1,), "f32"), Part(MESH.split("y"), (5,))
    s = Sketch(piece)
    total = s.op("all_reduce", [s.op("sum", [0], one)], one, reduce_type="sum", cluster_axis=1)
    program = s.returning(s.op("neg", [0], piece), total)
    values = normal(5)
    outcome = run(
        partitioned(program, [part], [part, Part(MESH.whole(1), (1,))]), [values], checked=False
    )
    np.testing.assert_array_equal(outcome.results[0], -values)
    assert np.isnan(outcome.results[1]).all()
