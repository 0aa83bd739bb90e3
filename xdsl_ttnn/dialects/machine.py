"""The chip and mesh that a module is for, and the attributes and ops that say so."""

from __future__ import annotations

import math
from collections.abc import Iterator

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation

from xdsl_ttnn.dialects import ttcore
from xdsl_ttnn.dialects.generation import Syntax
from xdsl_ttnn.dialects.provenance import position_of
from xdsl_ttnn.dialects.text import format_dimensions
from xdsl_ttnn.dialects.ttcore import DeviceModuleBase, DeviceOpBase, SystemDescBase, tt
from xdsl_ttnn.dialects.ttcore.system import DeviceBase
from xdsl_ttnn.dialects.ttnn import DeviceType, GetDeviceOp
from xdsl_ttnn.dialects.ttnn.attributes import MeshOffsetAttr, MeshShapeAttr
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.hardware.chip import CHIPS, Chip, described_chip

MeshShape = tuple[int, ...]

# What tt-mlir's mock system descriptions say, where a `Chip` is silent.
_COORDINATE_OFFSETS = {"wormhole_b0": "18x18", "blackhole": "2x1"}
_ETHERNET_L1_BASE = {"wormhole_b0": 98_304, "blackhole": 87_872}
_DRAM_CHANNEL_BYTES = {"wormhole_b0": 1 << 30, "blackhole": 4_278_190_080}
_DATA_TYPES = "f32 f16 bf16 bfp_f8 bfp_bf8 bfp_f4 bfp_bf4 bfp_f2 bfp_bf2 u32 u16 u8 si32"


def _structure(module: Operation) -> Iterator[Operation]:
    """The module and what it holds, without entering functions or the CPU module."""
    yield module
    if isinstance(module, ModuleOp | DeviceModuleBase):
        for op in module.body.block.ops:
            yield from _structure(op)


def device_of(module: Operation) -> DeviceOpBase | None:
    return next((op for op in _structure(module) if isinstance(op, DeviceOpBase)), None)


def mesh_shape_of(module: Operation) -> MeshShape:
    device = device_of(module)
    return (device.device_attr.data.mesh_shape if device else ()) or (1, 1)


def chip_of(module: Operation) -> Chip | None:
    """The first chip of the system description, if the module has one."""
    for op in _structure(module):
        for attribute in op.attributes.values():
            if isinstance(attribute, SystemDescBase):
                return _described(attribute, op)
    return None


def _described(system: SystemDescBase, owner: Operation) -> Chip:
    desc = system.data.chips[0]
    if desc.arch not in CHIPS:
        raise TTNNError(
            f"unknown chip '{desc.arch}' in the system description: "
            f"compile the model for {' or '.join(CHIPS)}",
            position_of(owner),
        )
    dram_bank_bytes = min(chip.dram_bank_bytes for chip in system.data.chips)
    sizes = desc.l1_size, desc.l1_unreserved_base, desc.num_dram_channels, dram_bank_bytes
    return described_chip(desc.arch, desc.grid, *sizes)


def _chip_desc(chip: Chip, syntax: Syntax) -> str:
    channel = max(_DRAM_CHANNEL_BYTES[chip.arch], chip.dram_bank_bytes)
    fields: dict[str, object] = {
        "arch": f"<{chip.arch}>",
        "grid": f"{chip.rows}x{chip.columns}",
        "coord_translation_offsets": _COORDINATE_OFFSETS[chip.arch],
        "l1_size": chip.l1_size,
        "num_dram_channels": chip.dram_banks,
        "dram_channel_size": channel,
        "noc_l1_address_align_bytes": 16,
        "pcie_address_align_bytes": chip.alignment,
        "noc_dram_address_align_bytes": chip.alignment,
        "l1_unreserved_base": chip.l1_base,
        "erisc_l1_unreserved_base": _ETHERNET_L1_BASE[chip.arch],
        "dram_unreserved_base": channel - chip.dram_bank_bytes,
        "dram_unreserved_end": channel,
        "supported_data_types": f"[{', '.join(f'<{name}>' for name in _DATA_TYPES.split())}]",
        "supported_tile_sizes": "[ 4x16,  16x16,  32x16,  4x32,  16x32,  32x32]",
        "dst_physical_size_tiles": 16,
        "num_cbs": 64 if syntax.named_grid_maps else 32,
        "num_compute_threads": 1,
        "num_datamovement_threads": 2,
    }
    if syntax.dram_grid:
        # Only DRAM-sharded matmuls ask which worker is nearest to a bank, so any will do.
        workers = [divmod(bank, chip.columns) for bank in range(chip.dram_banks)]
        fields["dram_grid"] = f"1x{chip.dram_banks}"
        fields |= {f"dram_bank_to_logical_worker_noc{noc}": workers for noc in (0, 1)}
    return "{" + ", ".join(f"{key} = {value}" for key, value in fields.items()) + "}"


def system_desc(chip: Chip, mesh_shape: MeshShape, syntax: Syntax) -> SystemDescBase:
    """A mock description. A module holds it under the attribute's own name."""
    count = math.prod(mesh_shape)
    body = (
        '[{role = host, target_triple = "x86_64-pc-linux"}], '
        f"[{', '.join([_chip_desc(chip, syntax)] * count)}], {list(range(count))}, "
        f"[{', '.join(['1 : i32'] * count)}], [ 0x0x0x0]"
    )
    cls = tt.SystemDescAttr if syntax.namespace == "tt" else ttcore.SystemDescAttr
    return cls(cls.decode(body))


def device_op(chip: Chip, mesh_shape: MeshShape, syntax: Syntax) -> DeviceOpBase:
    maps = "(d0, d1) -> (0, d0, d1)"
    if syntax.named_grid_maps:
        maps = f"virt_to_physical_map = {maps}, physical_to_virt_map = (d0, d1, d2) -> (d1, d2)"
    grid, banks = f"#{syntax.namespace}.grid", chip.dram_banks
    offset = "((d0 * s1) * (s2 * (s3 * s6)) + d1 * (s2 * (s3 * s6)) + d2)"
    body = (
        f"workerGrid = {grid}<{chip.rows}x{chip.columns}, {maps}>, "
        + (f"dramGrid = {grid}<1x{banks}>, " if syntax.dram_grid else "")
        + "l1Map = (d0, d1, d2)[s0] -> (0, d0, d1, d2 + s0), "
        f"dramMap = (d0, d1, d2)[s0, s1, s2, s3, s4, s5, s6] -> (0, 0, ({offset} floordiv s4) "
        f"mod {banks}, (({offset} floordiv s4) floordiv {banks}) * s4 + {offset} mod s4 + s5), "
        f"meshShape = {format_dimensions(mesh_shape)}, "
        f"chipIds = {list(range(math.prod(mesh_shape)))}"
    )
    cls = tt.DeviceOp if syntax.namespace == "tt" else ttcore.DeviceOp
    device = cls.attribute_class()(DeviceBase.decode(body))
    return cls.create(properties={"device_attr": device, "sym_name": StringAttr("default_device")})


def get_device_op(mesh_shape: MeshShape = (1, 1)) -> GetDeviceOp:
    offset = MeshOffsetAttr((0,) * len(mesh_shape))
    properties = {"mesh_offset": offset, "mesh_shape": MeshShapeAttr(mesh_shape)}
    return GetDeviceOp.create(properties=properties, result_types=[DeviceType()])
