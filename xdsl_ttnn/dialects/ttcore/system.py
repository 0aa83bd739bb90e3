"""The attributes that describe the machine: its chips, the device over them, and meshes."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from xdsl.dialects.builtin import TensorType
from xdsl.ir import ParametrizedAttribute, SpacedOpaqueSyntaxAttribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from xdsl_ttnn.dialects import text
from xdsl_ttnn.dialects.attribute import DecodedAttr
from xdsl_ttnn.dialects.limits import MAX_GRID_SIDE, MAX_MESH_CHIPS

Fields = tuple[tuple[str, str], ...]  # keys and the text of their values, in order


def _fields(body: str) -> Fields:
    return tuple(text.field(item) for item in text.split(body))


def _format_fields(fields: Fields) -> str:
    return ", ".join(f"{key} = {value}" if key else value for key, value in fields)


def _required(fields: Fields, key: str) -> str:
    for name, value in fields:
        if name == key:
            return value
    raise ValueError(f"'{key}' is missing")


def mesh_shape(body: str) -> tuple[int, ...]:
    shape = text.dimensions(body)
    if any(size < 1 for size in shape):
        raise ValueError(f"a mesh of {body} has no chips")
    if math.prod(shape) > MAX_MESH_CHIPS:
        raise ValueError(f"a mesh of {body} is past the limit of {MAX_MESH_CHIPS:,} chips")
    return shape


def _core_grid(body: str) -> tuple[int, int]:
    grid = text.dimensions(body)
    if len(grid) != 2 or not all(1 <= side <= MAX_GRID_SIDE for side in grid):
        raise ValueError(f"a grid has two sides of 1 to {MAX_GRID_SIDE} cores, found '{body}'")
    return grid[0], grid[1]


class ChipDesc(NamedTuple):
    arch: str
    grid: tuple[int, int]
    l1_size: int
    l1_unreserved_base: int
    num_dram_channels: int
    dram_bank_bytes: int  # the unreserved part of a channel
    fields: Fields

    @staticmethod
    def decode(body: str) -> ChipDesc:
        fields = _fields(body)

        def number(key: str, default: int | None = None) -> int:
            if default is not None and key not in dict(fields):
                return default
            return text.integer(_required(fields, key))

        dram_end = number("dram_unreserved_end", number("dram_channel_size"))
        chip = ChipDesc(
            text.keyword(text.inside(_required(fields, "arch"))),
            _core_grid(_required(fields, "grid")),
            number("l1_size"),
            number("l1_unreserved_base", 0),
            number("num_dram_channels"),
            dram_end - number("dram_unreserved_base", 0),
            fields,
        )
        if min(chip.l1_size, chip.num_dram_channels) < 1:
            raise ValueError("a chip needs L1 and at least one DRAM channel")
        return chip


class SystemDesc(NamedTuple):
    cpus: str
    chips: tuple[ChipDesc, ...]
    links: tuple[str, ...]  # chip indices, capabilities, coordinates and channels


class SystemDescBase(DecodedAttr[SystemDesc]):
    @classmethod
    def decode(cls, body: str) -> SystemDesc:
        items = text.split(body)
        if len(items) < 2:
            raise ValueError("expected a list of CPUs and a list of chips")
        chips = text.split(text.inside(items[1], "[]"))
        if not 1 <= len(chips) <= MAX_MESH_CHIPS:
            raise ValueError(f"expected 1 to {MAX_MESH_CHIPS:,} chips, found {len(chips):,}")
        decoded = {chip: ChipDesc.decode(text.inside(chip, "{}")) for chip in dict.fromkeys(chips)}
        return SystemDesc(items[0], tuple(decoded[chip] for chip in chips), tuple(items[2:]))

    @classmethod
    def encode(cls, value: SystemDesc) -> str:
        chips = ", ".join(f"{{{_format_fields(chip.fields)}}}" for chip in value.chips)
        return ", ".join((value.cpus, f"[{chips}]", *value.links))


@irdl_attr_definition
class SystemDescAttr(SystemDescBase):
    name = "ttcore.system_desc"


class DeviceDescription(NamedTuple):
    grid: tuple[int, int]
    mesh_shape: tuple[int, ...]  # empty for one chip in the oldest files
    fields: Fields

    def field(self, key: str) -> str:
        """The text of a field, or an empty string."""
        return dict(self.fields).get(key, "")


class DeviceBase(DecodedAttr[DeviceDescription]):
    @classmethod
    def decode(cls, body: str) -> DeviceDescription:
        fields = _fields(body)
        grid = text.inside(_required(fields, "workerGrid")).partition(",")[0]
        return DeviceDescription(
            _core_grid(grid), mesh_shape(dict(fields).get("meshShape", "")), fields
        )

    @classmethod
    def encode(cls, value: DeviceDescription) -> str:
        return _format_fields(value.fields)


@irdl_attr_definition
class DeviceAttr(DeviceBase):
    name = "ttcore.device"


class Mesh(NamedTuple):
    name: str
    shape: tuple[int, ...]


class MeshesBase(DecodedAttr[tuple[Mesh, ...]]):
    @classmethod
    def decode(cls, body: str) -> tuple[Mesh, ...]:
        meshes = []
        for item in text.split(text.inside(body, "[]")):
            match = re.fullmatch(rf"({text.STRING})\s*=\s*(.*)", text.inside(item))
            if match is None:
                raise ValueError(f'expected <"name" = 1x2>, found {text.shorten(item)}')
            meshes.append(Mesh(match[1][1:-1], mesh_shape(match[2])))
        return tuple(meshes)

    @classmethod
    def encode(cls, value: Iterable[Mesh]) -> str:
        meshes = (f'<"{name}" = {text.format_dimensions(shape)}>' for name, shape in value)
        return f"[{', '.join(meshes)}]"


@irdl_attr_definition
class MeshesAttr(MeshesBase):
    name = "ttcore.meshes"


@irdl_attr_definition
class LocalShapeAttr(ParametrizedAttribute, SpacedOpaqueSyntaxAttribute):
    """The part of an argument or a result that one chip holds."""

    name = "ttcore.local_shape"

    local_shape: TensorType

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> tuple[TypeAttribute]:
        parser.parse_keyword("local_shape")
        parser.parse_punctuation("=")
        return (parser.parse_type(),)

    def print_parameters(self, printer: Printer) -> None:
        printer.print_string("local_shape = ")
        printer.print_attribute(self.local_shape)
