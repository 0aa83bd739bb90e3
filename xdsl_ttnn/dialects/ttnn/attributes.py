"""The enums, shapes, core sets and simple types of `ttnn`."""

from __future__ import annotations

import re

from xdsl.ir import Data, ParametrizedAttribute, SpacedOpaqueSyntaxAttribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from xdsl_ttnn.dialects import text
from xdsl_ttnn.dialects.attribute import DecodedAttr, KeywordAttr
from xdsl_ttnn.dialects.limits import MAX_GRID_SIDE
from xdsl_ttnn.dialects.ttcore.system import mesh_shape
from xdsl_ttnn.hardware.placement import INTERLEAVED, SHARDED_SCHEMES, CoreRange, CoreRanges


@irdl_attr_definition
class DeviceType(ParametrizedAttribute, TypeAttribute):
    name = "ttnn.device"


@irdl_attr_definition
class TraceIdAttr(ParametrizedAttribute):
    """The encoding of a tensor that stands for a captured trace."""

    name = "ttnn.trace_id"


@irdl_attr_definition
class BufferTypeAttr(KeywordAttr):
    name = "ttnn.buffer_type"
    KEYWORDS = ("dram", "l1", "system_memory", "l1_small", "trace")


@irdl_attr_definition
class PageLayoutAttr(KeywordAttr):
    name = "ttnn.layout"
    KEYWORDS = ("row_major", "tile", "invalid")


@irdl_attr_definition
class TensorMemoryLayoutAttr(KeywordAttr):
    name = "ttnn.tensor_memory_layout"
    KEYWORDS = (INTERLEAVED, *SHARDED_SCHEMES, "nd_sharded", "single_bank")


@irdl_attr_definition
class ShapeAttr(DecodedAttr[tuple[int, ...]]):
    name = "ttnn.shape"

    @classmethod
    def decode(cls, body: str) -> tuple[int, ...]:
        return text.dimensions(body)

    @classmethod
    def encode(cls, value: tuple[int, ...]) -> str:
        return text.format_dimensions(value)


@irdl_attr_definition
class CoreCoordAttr(DecodedAttr[tuple[int, int]]):
    name = "ttnn.core_coord"

    @classmethod
    def decode(cls, body: str) -> tuple[int, int]:
        x, _, y = body.partition(",")
        return text.integer(x.strip()), text.integer(y.strip())

    @classmethod
    def encode(cls, value: tuple[int, int]) -> str:
        return "{}, {}".format(*value)


@irdl_attr_definition
class CoreRangeAttr(DecodedAttr[CoreRange]):
    name = "ttnn.core_range"

    @classmethod
    def decode(cls, body: str) -> CoreRange:
        match = re.fullmatch(r"\((\d+),(\d+)\),\((\d+),(\d+)\)", body.replace(" ", ""))
        if match is None:
            raise ValueError(f"expected (x0,y0), (x1,y1), found {text.shorten(body)}")
        x0, y0, x1, y1 = map(text.integer, match.groups())
        if x0 > x1 or y0 > y1:
            raise ValueError(f"the core range {body} ends before it starts")
        if max(x1, y1) >= MAX_GRID_SIDE:
            raise ValueError(f"the core range {body} is past the limit of {MAX_GRID_SIDE} a side")
        return x0, y0, x1, y1

    @classmethod
    def encode(cls, value: CoreRange) -> str:
        return "({},{}), ({},{})".format(*value)


@irdl_attr_definition
class CoreRangeSetAttr(DecodedAttr[CoreRanges]):
    name = "ttnn.core_range_set"

    @classmethod
    def decode(cls, body: str) -> CoreRanges:
        items = text.split(text.inside(body, "[]")) if body else []
        return tuple(CoreRangeAttr.decode(text.inside(item)) for item in items)

    @classmethod
    def encode(cls, value: CoreRanges) -> str:
        ranges = ", ".join(f"#ttnn.core_range<{CoreRangeAttr.encode(each)}>" for each in value)
        return f"[{ranges}]" if value else ""


class MeshCoordinates(Data[tuple[int, ...]], SpacedOpaqueSyntaxAttribute):
    """`#ttnn<name 2x4>`."""

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[int, ...]:
        return tuple(parser.parse_dimension_list())

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(text.format_dimensions(self.data))


@irdl_attr_definition
class MeshShapeAttr(MeshCoordinates):
    name = "ttnn.mesh_shape"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[int, ...]:
        start = parser.pos
        try:
            return mesh_shape(text.format_dimensions(super().parse_parameter(parser)))
        except ValueError as error:
            parser.raise_error(f"invalid {cls.name}: {error}", start)


@irdl_attr_definition
class MeshOffsetAttr(MeshCoordinates):
    name = "ttnn.mesh_offset"
