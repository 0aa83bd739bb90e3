"""Each family's rule, simulated against the unsplit function."""

import random

import pytest
from mesh_support import (
    GRID,
    LINE,
    SQUARE,
    checked,
    collective_names,
    kinds,
    moved_bytes,
    random_mesh,
    random_sharding,
)

import xdsl_ttnn
from xdsl_ttnn import Builder
from xdsl_ttnn.hardware.placement import DRAM_ROW_MAJOR
from xdsl_ttnn.hardware.tensor import Tensor


def one_op(kind, operands, result, **attrs):
    """An operand is a shape, or a shape and an integer type."""
    b, dtype = Builder(), "bf16" if kind in ("embedding", "scaled_dot_product_attention") else "f32"
    values = [
        b.input(each[0], each[1], tiled=False)
        if each and isinstance(each[-1], str)
        else b.input(each, dtype)
        for each in operands
    ]
    results = result if isinstance(result, list) else [result]
    tensors = [r if isinstance(r, Tensor) else Tensor(r, dtype) for r in results]
    return b.finish(*b.multi_op(kind, values, tensors, **attrs))


def convolution(image=(4, 6, 6, 8), kernel=3, stride=1):
    b = Builder()
    x = b.flatten_image(b.input(image, "f32"))
    window = {"stride": stride, "padding": kernel // 2}
    return b.finish(b.conv2d(x, 16, kernel, activation="relu", name="conv", **window))


def pool(image=(4, 6, 6, 8), kernel=2):
    b = Builder()
    x = b.flatten_image(b.input(image))
    return b.finish(b.max_pool2d(x, kernel, stride=2, padding=(kernel - 1) // 2))


def reduction(kind, dims, result):
    return one_op(kind, [(6, 7, 8)], result, dim_arg=dims, keep_dim=len(result) == 3)


HEADS, SHARED = (2, 8, 32, 32), (2, 4, 32, 32)
OPS = {
    "add": lambda: one_op("add", [(6, 1, 8), (7, 8)], (6, 7, 8)),
    "where": lambda: one_op("where", [(4, 6), (4, 1), (6,)], (4, 6)),
    "matmul": lambda: one_op("matmul", [(4, 6, 10), (10, 8)], (4, 6, 8)),
    "batched": lambda: one_op("matmul", [(4, 10, 6), (4, 10, 8)], (4, 6, 8), transpose_a=True),
    "linear": lambda: one_op(
        "linear", [(6, 10), (8, 10), (8,)], (6, 8), transpose_b=True, activation="relu"
    ),
    "sum": lambda: reduction("sum", (0, 2), (7,)),
    "mean": lambda: reduction("mean", (0, 1), (1, 1, 8)),
    "total mean": lambda: reduction("mean", (), ()),
    "max": lambda: reduction("max", (1, -1), (6,)),
    "min": lambda: reduction("min", (1,), (6, 1, 8)),
    "argmax": lambda: one_op(
        "argmax", [(6, 8)], Tensor((6,), "u32", DRAM_ROW_MAJOR), dim=1, keep_dim=False
    ),
    "cumsum": lambda: one_op("cumsum", [(6, 8)], (6, 8), dim=1),
    "softmax": lambda: one_op("softmax", [(4, 7, 9)], (4, 7, 9), dimension=-1),
    "inner softmax": lambda: one_op("softmax", [(4, 7, 9)], (4, 7, 9), dimension=1),
    "rms_norm": lambda: one_op("rms_norm", [(6, 30), (30,)], (6, 30), epsilon=1e-5),
    "layer_norm": lambda: one_op("layer_norm", [(6, 30), (30,), (30,)], (6, 30), epsilon=1e-5),
    "merge": lambda: one_op("reshape", [(2, 4, 6)], (8, 6), shape=(8, 6)),
    "divide": lambda: one_op("reshape", [(24, 7)], (2, 1, 12, 7), shape=(2, 1, 12, 7)),
    "regroup": lambda: one_op("reshape", [(6, 4, 5)], (4, 6, 5), shape=(4, 6, 5)),
    "permute": lambda: one_op("permute", [(2, 7, 6)], (6, 2, 7), permutation=(2, 0, 1)),
    "transpose": lambda: one_op("transpose", [(2, 7, 6)], (2, 6, 7), dim0=-1, dim1=1),
    "slice": lambda: one_op(
        "slice_static", [(7, 12)], (7, 4), begins=(0, 2), ends=(7, 10), step=(1, 2)
    ),
    "concat": lambda: one_op("concat", [(6, 4), (6, 8)], (6, 12), dim=1),
    "pad": lambda: one_op("pad", [(6, 4)], (6, 8), padding=(0, 0, 0, 4), value=1.0),
    "repeat": lambda: one_op("repeat", [(1, 6, 4)], (7, 6, 8), repeat_dims=(7, 1, 2)),
    "interleave": lambda: one_op("repeat_interleave", [(4, 6)], (12, 6), repeats=3, dim=0),
    "embedding": lambda: one_op("embedding", [((4, 6), "u32"), (50, 32)], (4, 6, 32)),
    "attention": lambda: one_op("scaled_dot_product_attention", [HEADS, SHARED, SHARED], HEADS),
    "masked attention": lambda: one_op(
        "scaled_dot_product_attention",
        [HEADS, HEADS, HEADS, (2, 1, 32, 32)],
        HEADS,
        is_causal=False,
    ),
    "join heads": lambda: one_op("concatenate_heads", [HEADS], (2, 32, 256)),
    "split heads": lambda: one_op(
        "split_query_key_value_and_split_heads",
        [(2, 32, 384)],
        [SHARED] * 3,
        num_heads=4,
        transpose_key=False,
    ),
    "rotary": lambda: one_op(
        "rotary_embedding", [(2, 4, 32, 64), (1, 1, 32, 64), (1, 1, 32, 64)], (2, 4, 32, 64)
    ),
    "convolution": convolution,
    "one image": lambda: convolution((1, 24, 6, 8), stride=2),
    "range": lambda: one_op(
        "slice_static", [(7, 24)], (7, 12), begins=(0, -19), ends=(7, 17), step=(1, 1)
    ),
    "pool": pool,
    "padded pool": lambda: pool((3, 24, 6, 8), kernel=3),
}


def random_annotations(rng, document):
    mesh, program = random_mesh(rng, ranks=(1, 2, 2), shuffled=0.1), xdsl_ttnn.programs(document)[0]
    tensors = {f"%arg{index}": tensor for index, tensor in enumerate(program.arguments)}
    tensors["return"] = program.tensors()[program.returned[0]]
    names = ["%arg0", *(name for name in tensors if rng.random() < 0.7)]
    return {name: random_sharding(rng, mesh, len(tensors[name].shape)) for name in names}


@pytest.mark.parametrize("name", OPS)
def test_any_annotation_keeps_the_values(name):
    document, rng = OPS[name](), random.Random(name)
    for objective in ("bytes", "time", "bytes"):
        checked(document, random_annotations(rng, document), objective)


@pytest.mark.parametrize(
    ("name", "dims"),
    [
        ("add", ("x", None, "y")),
        ("matmul", ("x", "y", None)),
        ("softmax", ("x", "y", None)),
        ("merge", ("x", "y", None)),
        ("divide", (("x", "y"), None)),
        ("permute", ("x", "y", None)),
        ("slice", ("y", None)),
        ("concat", ("x", None)),
        ("repeat", (None, "x", None)),
        ("embedding", ("y", "x")),
        ("attention", ("x", "y", None, None)),
        ("masked attention", (None, "x", "y", None)),
        ("join heads", ("x", "y", None, None)),
        ("split heads", ("x", None, None)),
        ("rotary", ("x", "y", None, None)),
        ("convolution", ("y", None, None, None)),
        ("pool", ("y", None, None, "x")),
    ],
)
def test_a_split_passes_through_without_communication(name, dims):
    assert collective_names(checked(OPS[name](), {"%arg0": GRID.split(*dims)})) == []


def test_a_broadcast_dimension_causes_no_communication():
    document = one_op("multiply", [(8, 1), (8, 16)], (8, 16))
    for first in (GRID.split("x", None), GRID.split("x", "y")):
        result = checked(document, {"%arg0": first, "%arg1": GRID.split("x", "y")})
        assert kinds(result) == ["multiply"]


@pytest.mark.parametrize("kind", ["sum", "mean", "max", "min"])
def test_a_reduction_over_two_axes_is_local_and_one_collective(kind):
    document = one_op(kind, [(8, 30, 32)], (8,), dim_arg=(1, 2), keep_dim=False)
    result = checked(document, {"%arg0": GRID.split(None, "y", "x"), "return": GRID.split(None)})
    assert collective_names(result) == ["all_reduce"]
    assert moved_bytes(result) == 2 * 7 * 8 * 4


@pytest.mark.parametrize(("name", "count"), [("softmax", 2), ("rms_norm", 1), ("layer_norm", 2)])
def test_a_split_row_shares_only_its_statistics(name, count):
    attrs = {"dimension": 1} if name == "softmax" else {"epsilon": 1e-5}
    document = one_op(name, [(8, 250)], (8, 250), **attrs)
    result = checked(document, {"%arg0": GRID.split("x", "y"), "return": GRID.split("x", "y")})
    assert collective_names(result) == ["all_reduce"] * count
    assert moved_bytes(result) == count * 2 * 3 * 8 * 4


@pytest.mark.parametrize("weight", [LINE.split("x", None), LINE.split(None, "x")])
def test_an_activation_that_a_plan_fused_into_its_config_is_kept(weight):
    document = one_op("linear", [(32, 512), (512, 512), (512,)], (32, 512), activation="relu")
    xdsl_ttnn.optimize(document)
    assert "fused_activation" in xdsl_ttnn.to_text(document)
    checked(document, {"%arg1": weight})


def test_bias_and_activation_follow_the_collective():
    document = one_op("linear", [(4, 64), (64, 8), (8,)], (4, 8), activation="relu")
    shardings = {
        "%arg0": LINE.split(None, "x"),
        "%arg1": LINE.split("x", None),
        "return": LINE.whole(2),
    }
    assert kinds(checked(document, shardings)) == ["matmul", "ttmesh.all_reduce", "add", "relu"]


def test_a_table_split_by_rows_is_not_gathered():
    document = one_op("embedding", [((2, 3), "u32"), (501, 32)], (2, 3, 32))
    result = checked(
        document,
        {"%arg0": LINE.split(None, None), "%arg1": LINE.split("x", None), "return": LINE.whole(3)},
    )
    assert collective_names(result) == ["all_reduce"]


def test_a_convolution_and_its_prepared_weights_get_local_sizes():
    shardings = {
        "%arg0": SQUARE.split("x", None, None, None),
        "conv.weight": SQUARE.split("y", None, None, None),
    }
    result = checked(convolution(), shardings)
    text = xdsl_ttnn.to_text(result)
    assert text.count("batch_size = 2 ") == text.count("out_channels = 8 ") == 3
    assert not [found for found in xdsl_ttnn.check(result) if found.severity == "error"]


@pytest.mark.parametrize(
    ("kernel", "stride", "rows"), [(3, 1, 6), (3, 2, 3), (1, 2, 0), (5, 1, 12)]
)
def test_a_convolution_split_by_rows_exchanges_only_its_halo(kernel, stride, rows):
    shardings = {"%arg0": GRID.split("x", "y", None, None), "conv.weight": GRID.whole(4)}
    shardings["return"] = GRID.split(None, None, ("x", "y"), None)
    result = checked(convolution((2, 32, 6, 8), kernel, stride), shardings)
    assert moved_bytes(result) == 2 * rows * 6 * 8 * 4


@pytest.mark.parametrize(
    ("name", "elements"), [("range", 7 * 6), ("concat", 6 * 8), ("pad", 6 * 3)]
)
def test_a_range_of_a_split_dimension_moves_only_what_changes_hands(name, elements):
    document, split = OPS[name](), LINE.split(None, "x")
    count = len(xdsl_ttnn.programs(document)[0].arguments)
    result = checked(document, {"return": split} | {f"%arg{i}": split for i in range(count)})
    assert moved_bytes(result) == elements * 4


def test_a_cache_is_updated_in_place_on_each_device():
    b = Builder()
    cache, new = b.input((1, 4, 64, 32)), b.input((1, 4, 32, 32))
    before = b.elementwise("neg", cache)
    b.multi_op("fill_cache", [cache, new], [], batch_offset=0)
    document, whole = b.finish(before, b.elementwise("neg", cache)), LINE.whole(4)
    checked(
        document, {"%arg0": LINE.split(None, "x", None, None), "return0": whole, "return1": whole}
    )
    with pytest.raises(xdsl_ttnn.TTNNError, match="fill_cache may update operand 0 in place"):
        checked(document, {"%arg0": LINE.split(None, None, "x", None)})
