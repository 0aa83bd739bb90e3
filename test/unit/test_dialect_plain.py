"""The bridge to plain data, and telling the generations apart."""

import pytest
from xdsl.dialects.builtin import ModuleOp
from xdsl.parser import Parser

from xdsl_ttnn.dialects import new_context, plain
from xdsl_ttnn.dialects.generation import Syntax, syntax_of
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.graph.record import Opaque, Record
from xdsl_ttnn.hardware.chip import BLACKHOLE, WORMHOLE
from xdsl_ttnn.hardware.placement import (
    BLOCK,
    DRAM,
    HEIGHT,
    HOST,
    L1,
    L1_ROW_MAJOR,
    WIDTH,
    Placement,
    rectangle,
)
from xdsl_ttnn.hardware.sharding import shard, shardings
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.syntax import Document, read, write

GENERATIONS = [1, 2, 3, 4]
SHAPE = (2, 150, 96)
TALL = Tensor(SHAPE, "bf16", shard(SHAPE, HEIGHT, (10, 1), WORMHOLE))


def attribute(text):
    return Parser(new_context(), text).parse_attribute()


@pytest.mark.parametrize("chip", [WORMHOLE, BLACKHOLE], ids=lambda chip: chip.arch)
@pytest.mark.parametrize("generation", GENERATIONS)
def test_placements_survive_the_text(chip, generation):
    placements = [DRAM, HOST, L1, L1_ROW_MAJOR, *shardings(SHAPE, chip)]
    placements += [*shardings(SHAPE, chip, False)[::9]]
    placements.append(Placement("l1", True, HEIGHT, (32, 96), rectangle(2, 5)))
    for placement in placements:
        tensor = Tensor(SHAPE, "bfp_bf8" if placement.tiled else "u16", placement)
        type = plain.tensor_type(tensor, chip, Syntax.numbered(generation))
        assert attribute(str(type)) == type
        assert plain.tensor_of(type) == tensor


@pytest.mark.parametrize(
    ("generation", "expected"),
    [
        (1, "<10x1, (d0, d1) -> (0, d0 floordiv 8, d0 mod 8)>, memref<1x3x!tt.tile<32x32, bf16>"),
        (2, "d0 mod 8)>, memref<1x3x!ttcore.tile<32x32, bf16>"),
        (3, "d0 mod 8), physical_to_virt_map = (d0, d1, d2) -> (d1 * 8 + d2, 0)>, memref<1x3x"),
        (4, "core_ranges = <[#ttnn.core_range<(0,0), (7,0)>, #ttnn.core_range<(0,1), (1,1)>]>>"),
    ],
)
def test_each_generation_spells_a_grid_its_way(generation, expected):
    text = str(plain.tensor_type(TALL, WORMHOLE, Syntax.numbered(generation)))
    assert "(d0, d1, d2) -> (d0 * 160 + d1, d2)" in text
    assert expected in text


def test_interleaved_l1_deals_out_tiles_over_the_chip():
    text = str(plain.tensor_type(Tensor((1024, 256), "f32", L1), BLACKHOLE, Syntax()))
    assert "<10x11>, memref<1x3x!ttcore.tile<32x32, f32>" in text


def test_old_generations_cannot_name_arbitrary_cores():
    tensor = Tensor((32, 64), "bf16", Placement("l1", True, WIDTH, (32, 32), ((3, 2, 4, 2),)))
    assert plain.tensor_of(plain.tensor_type(tensor, WORMHOLE, Syntax())) == tensor
    with pytest.raises(TTNNError, match="generation 3 cannot name the cores"):
        plain.tensor_type(tensor, WORMHOLE, Syntax.numbered(3))


def test_memory_configs():
    blocks = Tensor((64, 64), "bf16", shard((64, 64), BLOCK, (2, 2), WORMHOLE))
    assert str(plain.memory_config(blocks, Syntax.numbered(3))) == (
        "#ttnn.memory_config<#ttnn.buffer_type<l1>, <block_sharded>, "
        "#ttnn.shard_spec<<[#ttnn.core_range<(0,0), (1,1)>]>, <32x32>, <row_major>>>"
    )
    oldest = plain.memory_config(blocks.at(DRAM), Syntax.numbered(1))
    assert str(oldest) == "#ttnn.memory_config<#ttnn.buffer_type<dram>, <<2x2>>, <interleaved>>"
    assert attribute(str(oldest)) == oldest


def test_a_changed_config_keeps_unknown_fields_and_field_order():
    config = plain.to_plain(
        attribute(
            "#ttnn.conv2d_config<weights_dtype = bf16, novel = <[1, 2]>, "
            "activation = <op_type = leaky_relu, params = [0.5 : f32]>, in_place = false>"
        )
    )
    assert config["novel"] == Opaque("<[1, 2]>")
    assert config["activation"] == Record("unary_with_param", op_type="leaky_relu", params=(0.5,))
    changed = config.with_fields(shard_layout=BLOCK, act_block_h_override=64)
    assert str(plain.from_plain("conv2d", "conv2d_config", changed, Syntax())) == (
        "#ttnn.conv2d_config<weights_dtype = bf16, novel = <[1, 2]>, "
        "activation = <op_type = leaky_relu, params = [5.000000e-01 : f32]>, "
        "act_block_h_override = 64, shard_layout = block_sharded, in_place = false>"
    )


def test_an_activation_in_quotes_is_the_same_activation():
    old = attribute('#ttnn.conv2d_config<activation = "relu">')
    config = plain.to_plain(old)
    assert config == plain.to_plain(attribute("#ttnn.conv2d_config<activation = <op_type = relu>>"))
    assert plain.from_plain("conv2d", "conv2d_config", config, Syntax.numbered(1)) == old


def test_a_new_matmul_config_gets_the_fields_that_tt_mlir_requires():
    config = Record(
        "matmul_multi_core_reuse_multi_cast_1d_program_config",
        per_core_n=2,
        per_core_m=1,
        in0_block_w=4,
        compute_with_storage_grid_size=(8, 4),
    )
    text = str(plain.from_plain("ttnn.matmul", "matmul_program_config", config, Syntax()))
    assert "<compute_with_storage_grid_size = #ttnn.core_coord<8, 4>, in0_block_w = 4," in text
    assert text.endswith(
        "hop_cores = #ttnn.core_range_set<>, num_global_cb_receivers = 0, untilize_out = false>"
    )


@pytest.mark.parametrize("chip", [WORMHOLE, BLACKHOLE], ids=lambda chip: chip.arch)
@pytest.mark.parametrize("generation", GENERATIONS)
def test_a_described_machine_reads_back(chip, generation):
    syntax = Syntax.numbered(generation)
    system = plain.system_desc(chip, (2, 4), syntax)
    built = ModuleOp([plain.device_op(chip, (2, 4), syntax)], {system.name: system})
    (module,) = read(write(Document.of(built)), "t.mlir").modules
    assert plain.chip_of(module) == chip
    assert plain.mesh_shape_of(module) == (2, 4)
    assert syntax_of(module, generation) == syntax


def syntax_shown(*ops, layout=4, default=None):
    """That of a function with these ops, on a tensor in that generation's layout."""
    tensor = TALL if layout else TALL.at(DRAM._replace(tiled=False))
    type = plain.tensor_type(tensor, WORMHOLE, Syntax.numbered(layout or 4))
    lines = [f'"ttnn.{name}"(%x) <{{{text}}}> : ({type}) -> {type}' for name, text in ops]
    text = "\n".join([f"func.func @f(%x: {type}) {{", *lines, "return }"])
    return syntax_of(read(text, "t.mlir").modules[0], default)


@pytest.mark.parametrize("generation", GENERATIONS)
def test_the_default_holds_only_where_the_module_is_silent(generation):
    assert syntax_shown(layout=0, default=generation) == Syntax.numbered(generation)
    assert syntax_shown(layout=generation, default=5 - generation) == Syntax.numbered(generation)


def test_the_last_changes_are_followed_one_at_a_time():
    assert syntax_shown(layout=0) == Syntax.numbered(4)
    dtype = ("typecast", "dtype = #ttcore.supportedDataTypes<bf16>")
    assert syntax_shown(dtype, layout=0) == Syntax.numbered(3)
    early = syntax_shown(dtype, ("to_memory_config", ""))
    assert (early.core_ranges, early.memory_config_on_ops) == (True, False)
    assert (early.dtype_on_ops, early.layout_on_ops) == (True, True)
    late = syntax_shown(("typecast", ""), ("to_layout", "layout = #ttnn.layout<tile>"))
    assert (late.memory_config_on_ops, late.dtype_on_ops, late.layout_on_ops) == (
        False,
        False,
        True,
    )
