"""Each reported fault of the library beside its nearest safe call, and hazards of pairs."""

import pytest

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.chip import BLACKHOLE, WORMHOLE
from xdsl_ttnn.hardware.placement import (
    BLOCK,
    DRAM,
    DRAM_ROW_MAJOR,
    HEIGHT,
    HOST,
    L1_ROW_MAJOR,
    WIDTH,
    Placement,
    first_cores,
    rectangle,
)
from xdsl_ttnn.hardware.sharding import shardings
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.layout.hazards import host_write_hazard
from xdsl_ttnn.opmodel.matmul.config import GRID, TALL, WIDE, Config, record_from
from xdsl_ttnn.opmodel.matmul.problem import PROGRAM_CONFIG
from xdsl_ttnn.opmodel.model import AnalyticalModel, avoidable_hazard, unavoidable_hazard
from xdsl_ttnn.opmodel.program_cache import ProgramCache, cached_programs
from xdsl_ttnn.opmodel.rule import Space
from xdsl_ttnn.opmodel.rules import RULES

ROWS = DRAM_ROW_MAJOR
FP32 = Record("device_compute_kernel_config", fp32_dest_acc_en=True)
ask = AnalyticalModel(WORMHOLE).ask


def shards(scheme, size, cores, tiled=True):
    """`cores` is a count, or the rows and columns of a block grid."""
    grid = rectangle(*cores) if scheme == BLOCK else first_cores(cores, 8)
    return Placement("l1", tiled, scheme, size, grid)


def rows(scheme, size, cores):
    return shards(scheme, size, cores, tiled=False)


def t(shape, where=DRAM, dtype="bf16"):
    return Tensor(shape, dtype, where)


def call(kind, operands, *results, **attrs):
    return Call(kind, Record(**attrs), tuple(operands), results)


def hazard_of(made, model=ask):
    return avoidable_hazard(made, model(made)) or unavoidable_hazard(made)


def move(shape, source, target):
    kind = "to_memory_config" if source.tiled == target.tiled else "to_layout"
    return call(kind, [t(shape, source)], t(shape, target))


def cast(shape, where):
    return call("typecast", [t(shape, where)], t(shape, where, "f32"))


def permute(shape, order, source=DRAM, target=None, dtype="bf16"):
    result = t(tuple(shape[axis] for axis in order), target or source, dtype)
    return call("permute", [t(shape, source, dtype)], result, permutation=order)


def pad(where, dtype="bf16", value=0.0, front=0, multicore=False):
    x, result = t((32, 64), where, dtype), t((64 + front, 64), where, dtype)
    return call("pad", [x], result, padding=(front, 32, 0, 0), value=value, use_multicore=multicore)


def outer_pad(outer):
    x, padding = t((2, 2, 2, 32, 32), ROWS), (0, 0, 0, 0, 0, outer, 0, 32, 0, 0)
    return call("pad", [x], t((2, 2, 2 + outer, 64, 32), ROWS), padding=padding, use_multicore=True)


def concat(shape, axis, source, target, dtype="bf16"):
    joined = tuple(size * (2 if at == axis else 1) for at, size in enumerate(shape))
    return call("concat", [t(shape, source, dtype)] * 2, t(joined, target, dtype), dim=axis)


def minimum(width, kind="min"):
    x = t((1, 1, 64, 2 * width), shards(WIDTH, (64, width), 2))
    result = t((1, 1, 1, 2 * width), shards(WIDTH, (32, width), 2))
    return call(kind, [x], result, dim_arg=(2,), keep_dim=True)


def matmul(style, per_core, block=(1, 1), depth=2, a=DRAM):
    config = record_from(Config(style, (8, 8), depth, per_core, block, (1, 1)))
    operands = t((256, 64), a), t((64, 128))
    return call("matmul", operands, t((256, 128)), **{PROGRAM_CONFIG: config})


def tall(block, depth=2):
    return matmul(TALL, (4, 4), block, depth, shards(HEIGHT, (128, 64), 2))


def into_width_shards(block, depth=1, **attrs):
    config = record_from(Config(WIDE, (8, 8), depth, (1, 4), block, (1, 1)))
    result = t((32, 256), shards(WIDTH, (32, 128), 2))
    return call("matmul", (t((32, 64)), t((64, 256))), result, **{PROGRAM_CONFIG: config}, **attrs)


def automatic_tall(width):
    a = t((16384, 960), shards(HEIGHT, (256, 960), 64))
    return call("matmul", [a, t((960, width))], t((16384, width)))


def depthwise(dilation):
    sizes = {"batch_size": 1, "input_height": 1, "input_width": 64}
    channels = dict.fromkeys(("in_channels", "out_channels", "groups"), 32)
    window = {"kernel_size": (1, 3), "stride": (1, 1), "padding": (0, dilation)}
    operands, result = (t((1, 1, 64, 32)), t((32, 1, 1, 3), HOST)), t((1, 1, 64, 32))
    return call("conv2d", operands, result, **sizes, **channels, **window, dilation=(1, dilation))


def layer_norm(weight):
    return call("layer_norm", [t((32, 64), ROWS), weight], t((32, 64), ROWS))


def sharded_norm(subblock):
    x = t((32, 1024), shards(WIDTH, (32, 512), 2))
    config = Record(
        compute_with_storage_grid_size=(2, 1), subblock_w=subblock, block_h=1, block_w=16
    )
    return call("rms_norm", [x], x, program_config=config)


def attention(length, *, masked=False, **attrs):
    q = t((1, 2, length, 64))
    mask = [t((1, 1, length, length))] * masked
    return call("scaled_dot_product_attention", [q, q, q, *mask], q, is_causal=False, **attrs)


def decode(heads):
    q, cache, position = t((1, 1, heads, 64)), t((1, 8, 128, 64)), t((1,), ROWS, "si32")
    operands = q, cache, cache, position
    return call("scaled_dot_product_attention_decode", operands, q, compute_config=FP32)


def masked_decode(mask):
    q, cache = t((1, 2, 8, 64)), t((2, 8, 128, 64))
    attrs = {"is_causal": False, "operandSegmentSizes": (1, 1, 1, 1, 0, 0)}
    return call("scaled_dot_product_attention_decode", (q, cache, cache, t(mask)), q, **attrs)


def fill(heads, length):
    return call("fill_cache", [t((1, heads, 1024, 32)), t((1, heads, length, 32))], batch_offset=0)


def update(users):
    operands = t((users, 1, 32, 32)), t((1, 1, max(users, 32), 32)), t((1,), ROWS, "si32")
    return call("update_cache", operands)


HW, CH = (0, 1, 3, 2), (0, 2, 1, 3)
SHIFTED = rows(HEIGHT, (32, 32), 4)._replace(cores=((1, 1, 2, 2),))
# What the warning says, a call that has the fault, and one beside it that does not.
FAULTS = [
    (
        "49122",
        move((128, 100), rows(HEIGHT, (32, 100), 4), rows(HEIGHT, (64, 100), 2)),
        move((128, 104), rows(HEIGHT, (32, 104), 4), rows(HEIGHT, (64, 104), 2)),
    ),
    (
        "57231",
        move((64, 32), shards(BLOCK, (32, 32), (2, 3)), DRAM),
        move((64, 64), shards(WIDTH, (64, 32), 3), DRAM),
    ),
    (
        "54226",
        move((64, 80), rows(WIDTH, (64, 32), 3), ROWS),
        move((64, 80), shards(WIDTH, (64, 32), 3), DRAM),
    ),
    (
        "53026",
        move((64, 16), shards(BLOCK, (32, 32), (2, 1)), ROWS),
        move((40, 16), shards(WIDTH, (64, 32), 1), ROWS),
    ),
    ("49361", cast((128, 512), ROWS), cast((128, 1024), ROWS)),
    ("49361", cast((65, 64), ROWS), cast((64, 64), ROWS)),
    (
        "55582",
        permute((1, 1, 64, 128), HW, rows(HEIGHT, (32, 128), 2), rows(WIDTH, (128, 32), 2)),
        permute((1, 1, 64, 128), HW, shards(HEIGHT, (32, 128), 2), shards(WIDTH, (128, 32), 2)),
    ),
    (
        "first cores",
        permute((1, 4, 32, 32), CH, SHIFTED),
        permute((1, 4, 32, 32), CH, rows(HEIGHT, (32, 32), 4)),
    ),
    (
        "52680",
        permute((1, 2, 96, 32), HW, ROWS, rows(WIDTH, (64, 48), 2)),
        permute((1, 2, 96, 32), HW, ROWS, rows(WIDTH, (64, 16), 6)),
    ),
    (
        "52680",
        permute((2, 2, 32, 96), (3, 1, 2, 0), rows(WIDTH, (128, 24), 4), ROWS),
        permute((2, 2, 32, 96), (2, 1, 0, 3), rows(WIDTH, (128, 24), 4), ROWS),
    ),
    (
        "34011",
        permute((2, 8, 40), (0, 2, 1), ROWS, dtype="f32"),
        permute((2, 8, 40), (0, 2, 1), dtype="f32"),
    ),
    (
        "34011",
        concat((8, 4), 1, ROWS, ROWS, "f32"),
        concat((8, 4), 1, L1_ROW_MAJOR, ROWS, "f32"),
    ),
    (
        "48813",
        permute((2, 2, 32, 32), (2, 0, 1, 3), dtype="bfp_bf4"),
        permute((2, 2, 32, 32), (2, 0, 1, 3), dtype="bfp_bf8"),
    ),
    (
        "48813",
        permute((2, 2, 1, 32, 32), (0, 3, 2, 1, 4), dtype="bfp_bf8"),
        permute((2, 2, 1, 32, 32), (1, 0, 2, 4, 3), dtype="bfp_bf8"),
    ),
    ("56323", pad(ROWS, front=2), pad(ROWS, front=2, multicore=True)),
    ("52326", pad(ROWS, "f32", 7.0, multicore=True), pad(ROWS, "f32", multicore=True)),
    ("54223", pad(DRAM, "f32", 7.0), pad(DRAM, "f32", 7.0, multicore=True)),
    ("57354", pad(ROWS, "si32", 7.0), pad(ROWS, value=7.0)),
    ("53461", outer_pad(1), outer_pad(0)),
    (
        "55032",
        concat((32, 64), 0, rows(WIDTH, (32, 32), 2), rows(WIDTH, (64, 32), 2)),
        concat((64, 32), 1, rows(HEIGHT, (32, 32), 2), rows(HEIGHT, (32, 64), 2)),
    ),
    (
        "55031",
        concat((1, 4, 24, 32), 3, rows(HEIGHT, (32, 32), 3), rows(HEIGHT, (32, 64), 3)),
        concat((1, 1, 88, 32), 3, rows(HEIGHT, (32, 32), 3), rows(HEIGHT, (32, 64), 3)),
    ),
    ("57477", minimum(96), minimum(64)),
    ("57477", minimum(128), minimum(128, "max")),
    ("26150", tall((2, 2)), tall((2, 4))),
    ("26150", tall((1, 2)), tall((4, 2))),
    ("26150", tall((2, 1)), tall((2, 1), depth=1)),
    ("26150", automatic_tall(320), automatic_tall(32)),
    ("15864", into_width_shards((1, 2)), into_width_shards((1, 4))),
    ("15864", into_width_shards((1, 2)), into_width_shards((1, 2), depth=2)),
    ("15864", into_width_shards((1, 1)), into_width_shards((1, 1), compute_config=FP32)),
    ("51550", matmul(GRID, (16, 4)), matmul(GRID, (8, 4))),
    ("49694", depthwise(2), depthwise(1)),
    ("49970", layer_norm(t((2, 32), ROWS)), layer_norm(t((64,)))),
    ("14222", sharded_norm(16), sharded_norm(8)),
    ("54833", attention(40, masked=True), attention(40)),
    ("54833", attention(16, masked=True), attention(32, masked=True)),
    (
        "51223",
        attention(256, sliding_window_size=128, compute_config=FP32),
        attention(256, sliding_window_size=128),
    ),
    ("50564", decode(64), decode(32)),
    ("first one's mask", masked_decode((1, 2, 8, 128)), masked_decode((2, 1, 8, 128))),
    ("7998", fill(3, 928), fill(3, 1024)),
    ("7998", fill(7, 352), fill(8, 512)),
    ("42779", fill(1, 18), fill(1, 32)),
    ("51227", update(3), update(4)),
    ("52671", update(34), update(64)),
]


@pytest.mark.parametrize(("report", "bad", "safe"), FAULTS, ids=[fault[0] for fault in FAULTS])
def test_a_fault_is_told_from_its_safe_neighbour(report, bad, safe):
    assert report in hazard_of(bad)
    assert hazard_of(safe) == ""


def test_calls_whose_reports_do_not_apply_raise_no_warning():
    in_banks = shards(WIDTH, (128, 32), 4)._replace(memory="dram")
    blocks, along = shards(BLOCK, (64, 128), (2, 2)), {"dim_arg": (2,), "keep_dim": True}
    sums = t((1, 1023, 1), shards(HEIGHT, (32, 32), 32))
    for made in (
        move((128, 128), in_banks, shards(BLOCK, (64, 64), (2, 2))),  # tt-metal 49224
        call("max", [t((1, 1, 100, 256), blocks)], t((1, 1, 1, 256)), **along),  # tt-metal 53110
        call("sum", [t((1, 1023, 256))], sums, **along),  # tt-mlir 9164
    ):
        assert ask(made).legal
        assert hazard_of(made) == ""


def test_tiny_rows_flood_only_blackholes_dram():
    column = call("reshape", [t((2500, 1000), ROWS)], t((2_500_000, 1), ROWS))
    assert "50191" in hazard_of(column, AnalyticalModel(BLACKHOLE).ask)
    assert hazard_of(column) == ""


def test_the_host_pads_tiles_but_not_rows():
    assert "22396" in host_write_hazard(t((64, 80), rows(WIDTH, (64, 32), 3)))
    assert host_write_hazard(t((64, 80), shards(WIDTH, (64, 32), 3))) == ""
    assert host_write_hazard(t((80, 64), rows(HEIGHT, (32, 64), 3))) == ""


TWO = shards(HEIGHT, (64, 128), 2)
SMALL, LARGE = (1, 1, 96, 128), (1, 1, 128, 128)


def elementwise(kind, shape, *placements):
    *operands, result = (t(shape, where) for where in placements)
    return call(kind, operands, result)


def where(condition):
    whole = t((4, 4, 32, 32))
    return call("where", [t(condition), whole, whole], whole)


def selecting(shape):
    return elementwise("where", shape, DRAM, DRAM, DRAM, DRAM)


def rotary(token):
    x, table = t((1, 1, 32, 64)), t((1, 1, 64, 64))
    return call("rotary_embedding", [x, table, table], x, token_index=token)


def both(kind, *placements):
    return [elementwise(kind, shape, *placements) for shape in (SMALL, LARGE)]


@pytest.mark.parametrize(
    ("report", "first", "second"),
    [
        ("54138", *both("add", TWO, DRAM, DRAM)),
        ("54138", *both("add", DRAM, DRAM, TWO)),
        ("54138", *both("neg", TWO, DRAM)),
        ("54138", *both("neg", DRAM, TWO)),
        ("54235", where((4, 1, 32, 32)), where((1, 4, 32, 32))),
        ("51284", rotary(3), rotary(40)),
        ("", *both("add", TWO, TWO, TWO)),
        ("", *both("add", DRAM, DRAM, DRAM)),
        ("", elementwise("neg", SMALL, TWO, DRAM), elementwise("exp", LARGE, TWO, DRAM)),
        ("", elementwise("neg", (2, 64, 128), TWO, DRAM), elementwise("neg", LARGE, TWO, DRAM)),
        ("", selecting((4, 1, 32, 32)), selecting((1, 4, 32, 32))),
        ("", rotary(3), rotary(3)),
    ],
)
def test_which_calls_share_a_program_wrongly(report, first, second):
    assert ask(first).legal
    assert ask(second).legal
    cache = ProgramCache()
    cache.add(cached_programs(first, ask(first)), "the first")
    found = cache.hazard(cached_programs(second, ask(second)))
    assert report in found if report else found == ""


def deep_proposals(**precision):
    """For an f32 matmul that takes 64 tiles of K in a step."""
    config = record_from(Config(WIDE, (8, 8), 64, (1, 1), (1, 1), (1, 1)))
    operands = t((32, 4096), dtype="f32"), t((4096, 64), dtype="f32")
    attrs = {PROGRAM_CONFIG: config, "compute_config": FP32.with_fields(**precision)}
    own = call("matmul", operands, t((32, 64), dtype="f32"), **attrs)
    space = Space(WORMHOLE, lambda x: shardings(x.shape, WORMHOLE), (False, True))
    return [proposal.attrs for proposal in RULES["matmul"].propose(own, space)]


def is_shallower(attrs):
    return attrs.get(PROGRAM_CONFIG, {}).get("in0_block_w", 2) < 64


def test_shallower_steps_add_their_f32_sums_up_in_l1():
    shallower = list(filter(is_shallower, deep_proposals()))
    assert shallower
    assert all(attrs["compute_config"]["packer_l1_acc"] for attrs in shallower)


def test_shallower_steps_are_not_offered_where_the_input_forbids_that():
    assert not any(map(is_shallower, deep_proposals(packer_l1_acc=False)))
