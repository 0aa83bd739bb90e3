"""Changes of sharding: which collectives they take, and what each device then holds."""

import random

import numpy as np
import pytest
from mesh_support import (
    GRID,
    LINE,
    SQUARE,
    checked,
    collective_names,
    kinds,
    moved_bytes,
    partitioned,
    random_mesh,
    random_sharding,
    traffic,
)

import xdsl_ttnn
from xdsl_ttnn import Builder, Mesh, TTNNError
from xdsl_ttnn.mesh.model.record import recorded
from xdsl_ttnn.sim import executable_of
from xdsl_ttnn.sim.interpreter import Interpreter
from xdsl_ttnn.sim.memory import Held

ROWS, COLUMNS = ((0, 1, 2, 3), (4, 5, 6, 7)), ((0, 4), (1, 5), (2, 6), (3, 7))


def identity(shape, tiled=True):
    b = Builder()
    return b.finish(b.input(shape, "f32", tiled=tiled))


def reducer(shape, kind):
    b = Builder()
    x = b.input(shape, "f32")
    return b.finish(b.op(kind, [x], shape[1:], dim_arg=(0,), keep_dim=False))


def resharded(source, target, shape=(8, 8)):
    return checked(identity(shape), {"%arg0": source, "return": target})


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        (("x", "y"), ("x", "y"), []),
        (("x", "y"), ("x", None), [("all_gather", ROWS)]),
        (("x", "y"), (None, "y"), [("all_gather", COLUMNS)]),
        (("y", None), (None, "y"), [("all_to_all", ROWS)]),
        ((("x", "y"), None), ("x", "y"), [("all_to_all", ROWS)]),
        ((None, None), ("x", "y"), []),
        (("x", None), (None, "y"), [("all_gather", COLUMNS)]),
    ],
)
def test_each_axis_gets_its_own_collective(source, target, expected):
    assert traffic(resharded(GRID.split(*source), GRID.split(*target))) == expected


def test_a_gather_along_the_first_axis_is_lowered_along_it():
    shardings = {"%arg0": GRID.split("x", "y"), "return": GRID.split(None, "y")}
    assert traffic(partitioned(identity((8, 8)), shardings, lower=True)) == [
        ("all_gather", COLUMNS)
    ]


@pytest.mark.parametrize(("mesh", "share"), [(SQUARE, 2 / 4), (GRID, 6 / 8)])
def test_swapped_axes_send_only_what_changes_hands(mesh, share):
    document = resharded(mesh.split("x", "y"), mesh.split("y", "x"))
    assert set(collective_names(document)) == {"send"}
    assert moved_bytes(document) == share * 8 * 8 * 4
    program = xdsl_ttnn.programs(document)[0]
    assert max(np.prod(t.shape) for t in program.tensors().values()) == 64 // len(mesh.devices)


FIRST_COLUMN = Mesh.of({"x": 2, "y": 1}, [0, 2])
ELSEWHERE = Mesh.of({"x": 2, "y": 1}, [1, 3])


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        (SQUARE.split("x", "y"), FIRST_COLUMN.split("x", None), ("gather", ((0, 1), (2, 3)))),
        (FIRST_COLUMN.split("x", None), SQUARE.split("x", "y"), ("scatter", ((0, 1), (2, 3)))),
        (FIRST_COLUMN.split("x", None), SQUARE.split("x", None), ("broadcast", ((0, 1), (2, 3)))),
        (FIRST_COLUMN.split("x", None), ELSEWHERE.split("x", None), ("send", ((0, 1), (2, 3)))),
    ],
)
def test_between_meshes(source, target, expected):
    assert traffic(resharded(source, target)) == [expected]


def test_terms_are_reduced_onto_a_smaller_mesh():
    shardings = {"%arg0": SQUARE.split("y", "x"), "return": FIRST_COLUMN.split("x")}
    assert traffic(checked(reducer((16, 8), "sum"), shardings)) == [("reduce", ((0, 1), (2, 3)))]


def test_an_uneven_split_is_padded_and_trimmed():
    assert kinds(resharded(LINE.split(None), LINE.split("x"), (7,))) == ["pad", "ttmesh.slice"]
    gathered = resharded(LINE.split("x"), LINE.split(None), (7,))
    assert kinds(gathered) == ["ttmesh.all_gather", "slice_static"]


def test_a_mesh_of_three_axes_simulates_but_is_not_lowered():
    cube = Mesh.of({"x": 2, "y": 2, "z": 2})
    whole = identity((4, 4, 4))
    shardings = {"%arg0": cube.split("x", "y", "z"), "return": cube.split("x", None, "z")}
    document = partitioned(whole, shardings)
    assert traffic(document) == [("all_gather", ((0, 2), (1, 3), (4, 6), (5, 7)))]
    assert xdsl_ttnn.compare(whole, document)
    before = xdsl_ttnn.to_text(document)
    with pytest.raises(TTNNError, match=r"cannot lower ttmesh\.all_gather on a 2x2x2 mesh"):
        xdsl_ttnn.partition(document)
    assert xdsl_ttnn.to_text(document) == before


def part_of(values, sharding, device):
    """A device's part, worked out from the mesh as an array. None outside the mesh."""
    mesh = sharding.mesh
    found = np.argwhere(np.reshape(mesh.devices, mesh.shape) == device)
    if not len(found):
        return None
    for dim, axes in enumerate(sharding.dims):
        where = [mesh.axes.index(axis) for axis in axes if values.shape[dim] > 1]
        sizes = [mesh.shape[each] for each in where]
        piece = -(-values.shape[dim] // int(np.prod(sizes)))
        index = np.ravel_multi_index(found[0][where], sizes) if where else 0
        values = values[(slice(None),) * dim + (slice(index * piece, (index + 1) * piece),)]
    return values


def assert_every_device_is_right(document, given, source, wanted, target):
    executable = executable_of(document, None)
    shards = []
    for device in range(np.prod(executable.mesh_shape)):
        shards.append(np.full(executable.entry.arguments[0].shape, np.nan, np.float32))
        if (part := part_of(given, source, device)) is not None:
            shards[-1][tuple(map(slice, part.shape))] = part
    (result,) = Interpreter(executable).call(executable.entry, [Held(tuple(shards))])
    for device in target.mesh.devices:
        part = part_of(wanted, target, device)
        np.testing.assert_array_equal(result.shards[device][tuple(map(slice, part.shape))], part)


@pytest.mark.parametrize("seed", range(150))
def test_random_pairs_of_shardings(seed):
    rng = random.Random(seed)
    mesh = random_mesh(rng)
    other = mesh if rng.random() < 0.6 else random_mesh(rng, shuffled=0.6, pool=8)
    shape = tuple(rng.choice((1, 2, 5, 7, 12, 12, 24)) for _ in range(rng.randint(1, 3)))
    given = np.random.default_rng(seed).permutation(np.prod(shape)).reshape(shape).astype("f")
    whole, wanted = identity(shape, tiled=rng.random() < 0.7), given
    if len(shape) > 1 and rng.random() < 0.6:
        kind = rng.choice(("sum", "max", "min"))
        whole, wanted = reducer(shape, kind), getattr(np, kind)(given, axis=0)
    source, target = (
        random_sharding(rng, mesh, given.ndim),
        random_sharding(rng, other, wanted.ndim),
    )
    objective = "time" if seed % 2 else "bytes"
    document = partitioned(whole, {"%arg0": source, "return": target}, objective=objective)
    assert_every_device_is_right(document, given, source, wanted, target)
    function = document.modules[0].body.block.last_op
    assert recorded(function).results[0] == (target.fitted(wanted.shape), wanted.shape)
    if len(recorded(function).machine) == 2:
        xdsl_ttnn.partition(document, objective=objective)
        lowered = xdsl_ttnn.parse(xdsl_ttnn.to_text(document))
        assert not any(kind.startswith("ttmesh.") for kind in kinds(lowered))
        assert_every_device_is_right(lowered, given, source, wanted, target)
