"""Data types, tiles and the small enums of `ttcore`."""

from __future__ import annotations

from typing import NamedTuple

from xdsl.ir import TypeAttribute
from xdsl.irdl import irdl_attr_definition

from xdsl_ttnn.dialects import text
from xdsl_ttnn.dialects.attribute import DecodedAttr, KeywordAttr
from xdsl_ttnn.hardware.tensor import TILE_BYTES

DATA_TYPES = (*TILE_BYTES, "i1")


class DataTypeBase(KeywordAttr):
    KEYWORDS = DATA_TYPES


@irdl_attr_definition
class DataTypeAttr(DataTypeBase):
    name = "ttcore.supportedDataTypes"


class Tile(NamedTuple):
    shape: tuple[int, ...]
    dtype: str


class TileBase(DecodedAttr[Tile], TypeAttribute):
    @classmethod
    def decode(cls, body: str) -> Tile:
        shape, _, dtype = body.partition(",")
        tile = Tile(text.dimensions(shape.strip()), text.keyword(dtype.strip(), DATA_TYPES))
        if len(tile.shape) != 2 or min(tile.shape) < 1:
            raise ValueError("a tile has a positive height and width")
        return tile

    @classmethod
    def encode(cls, value: Tile) -> str:
        return f"{text.format_dimensions(value.shape)}, {value.dtype}"


@irdl_attr_definition
class TileType(TileBase):
    name = "ttcore.tile"


class ReduceTypeBase(KeywordAttr):
    KEYWORDS = ("sum", "mean", "max", "min", "std", "var", "prod", "invalid")


@irdl_attr_definition
class ReduceTypeAttr(ReduceTypeBase):
    name = "ttcore.reduce_type"


@irdl_attr_definition
class ArgumentTypeAttr(KeywordAttr):
    name = "ttcore.argument_type"


@irdl_attr_definition
class ShardStatusAttr(KeywordAttr):
    name = "ttcore.shard_status"


@irdl_attr_definition
class ShardDirectionAttr(KeywordAttr):
    name = "ttcore.shard_direction"


@irdl_attr_definition
class ShardTypeAttr(KeywordAttr):
    name = "ttcore.shard_type"


@irdl_attr_definition
class TopologyAttr(KeywordAttr):
    name = "ttcore.topology"
