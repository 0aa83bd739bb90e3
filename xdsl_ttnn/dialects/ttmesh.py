"""Annotations in Shardy's notation, and collectives over explicit groups of devices."""

from __future__ import annotations

import re
from typing import NamedTuple, Self

from xdsl.dialects.builtin import ArrayAttr, DenseArrayBase, StringAttr, TensorType
from xdsl.ir import Dialect
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import SymbolOpInterface

from xdsl_ttnn.dialects import text
from xdsl_ttnn.dialects.attribute import DecodedAttr
from xdsl_ttnn.dialects.ttnn.base import require, shape, verifying
from xdsl_ttnn.dialects.ttnn.properties import INTEGER, INTEGER_ARRAY, to_plain
from xdsl_ttnn.hardware.tensor import Shape, Tensor
from xdsl_ttnn.ops.shapes import axis, expect_shape, resized

SHARDING = "ttmesh.sharding"  # the key of an annotation on an argument, a result or an op
REDUCTIONS = ("sum", "max", "min")

_AXIS = re.compile(rf"({text.STRING})\s*=\s*(\S+)")
# `y:(2)4` is the factor of 4 that follows a factor of 2 in the axis y. The text quotes only the y.
SUB_AXIS = re.compile(r"(.*):\(([1-9][0-9]{0,5})\)([1-9][0-9]{0,5})", re.DOTALL)


class MeshSpec(NamedTuple):
    axes: tuple[tuple[str, int], ...]
    device_ids: tuple[int, ...] | None = None


class ShardingSpec(NamedTuple):
    mesh: str | MeshSpec  # a symbol, or the mesh itself
    dims: tuple[tuple[str, ...], ...]


@irdl_attr_definition
class MeshAttr(DecodedAttr[MeshSpec]):
    """`<["x"=2, "y"=2], device_ids=[3, 2, 1, 0]>`"""

    name = "ttmesh.mesh"

    @classmethod
    def decode(cls, body: str) -> MeshSpec:
        first, *rest = text.split(body) or [""]
        axes = tuple(map(_sized_axis, text.split(text.inside(first, "[]"))))
        if not rest:
            return MeshSpec(axes)
        key, ids = text.field(rest[0])
        if key != "device_ids" or rest[1:]:
            raise ValueError("only 'device_ids=[...]' may follow the axes")
        return MeshSpec(axes, tuple(map(text.integer, text.split(text.inside(ids, "[]")))))

    @classmethod
    def encode(cls, value: MeshSpec) -> str:
        axes = ", ".join(f"{StringAttr(name)}={size}" for name, size in value.axes)
        ids = "" if value.device_ids is None else f", device_ids={list(value.device_ids)}"
        return f"[{axes}]{ids}"


@irdl_attr_definition
class ShardingAttr(DecodedAttr[ShardingSpec]):
    """`<@mesh, [{"x", "y"}, {}]>`, or with `mesh<...>` in place of the symbol."""

    name = SHARDING

    @classmethod
    def decode(cls, body: str) -> ShardingSpec:
        items = text.split(body)
        if len(items) != 2 or not items[0].startswith(("@", "mesh<")):
            raise ValueError('expected a mesh and its split, as in <@mesh, [{"x"}, {}]>')
        mesh, dims = items[0], text.split(text.inside(items[1], "[]"))
        return ShardingSpec(
            mesh[1:] if mesh[0] == "@" else MeshAttr.decode(text.inside(mesh.removeprefix("mesh"))),
            tuple(tuple(map(_axis_name, text.split(text.inside(dim, "{}")))) for dim in dims),
        )

    @classmethod
    def encode(cls, value: ShardingSpec) -> str:
        mesh = value.mesh
        head = f"@{mesh}" if isinstance(mesh, str) else f"mesh<{MeshAttr.encode(mesh)}>"
        dims = ("{" + ", ".join(map(_quoted_axis, d)) + "}" for d in value.dims)
        return f"{head}, [{', '.join(dims)}]"


def _sized_axis(item: str) -> tuple[str, int]:
    if not (match := _AXIS.fullmatch(item)):
        raise ValueError(f'expected an axis such as "x"=2, found {text.shorten(item)}')
    return text.unquote(match[1]), text.integer(match[2])


def _axis_name(item: str) -> str:
    name = sub_axis[1] if (sub_axis := SUB_AXIS.fullmatch(item)) else item
    if not re.fullmatch(text.STRING, name):
        raise ValueError(f"expected an axis name in double quotes, found {text.shorten(item)}")
    return text.unquote(name) + item.removeprefix(name)


def _quoted_axis(axis: str) -> str:
    name = sub_axis[1] if (sub_axis := SUB_AXIS.fullmatch(axis)) else axis
    return f"{StringAttr(name)}{axis.removeprefix(name)}"


@irdl_op_definition
class MeshOp(IRDLOperation):
    name = "ttmesh.mesh"

    sym_name = prop_def(StringAttr)
    mesh = prop_def(MeshAttr)

    traits = traits_def(SymbolOpInterface())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_symbol_name()
        parser.parse_punctuation("=")
        mesh = MeshAttr(MeshAttr.parse_parameter(parser))
        return cls.create(properties={"mesh": mesh, "sym_name": name})

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_symbol_name(self.sym_name)
        printer.print_string(" = ")
        self.mesh.print_parameter(printer)


@irdl_op_definition
class ShardingConstraintOp(IRDLOperation):
    """Its operand, split as it says."""

    name = "ttmesh.sharding_constraint"

    input = operand_def(TensorType)
    sharding = prop_def(ShardingAttr)
    result = result_def(TensorType)

    def verify_(self) -> None:
        require(self.input.type == self.result.type, "must keep its operand's type")


class GroupOp(IRDLOperation):
    """Runs in each group of devices by itself. Shapes are those on one device."""

    input = operand_def(TensorType)
    groups = prop_def(ArrayAttr[DenseArrayBase])
    result = result_def(TensorType)

    @verifying()
    def verify_group(self, split: str = "", join: str = "") -> None:
        """`split` and `join` name the properties that hold the dimensions which change."""
        groups, given = [to_plain(group) for group in self.groups], self.properties
        members = [device for group in groups for device in group]
        require(members and len(set(map(len, groups))) == 1, "needs groups of one size")
        require(len(set(members)) == len(members), "names a device twice")
        if "roots" in given:
            require(len(to_plain(given["roots"])) == len(groups), "needs a root for each group")
        if isinstance(reduction := given.get("reduce_type"), StringAttr):
            require(reduction.data in REDUCTIONS, f"reduces by {', '.join(REDUCTIONS)} only")
        sizes, count = shape(self.input), len(groups[0])
        if split:
            dim = axis(to_plain(given[split]), sizes)
            require(sizes[dim] % count == 0, f"cannot split {sizes[dim]} into {count} pieces")
            sizes = resized(sizes, dim, sizes[dim] // count)
        if join:
            dim = axis(to_plain(given[join]), sizes)
            sizes = resized(sizes, dim, sizes[dim] * count)
        expect_shape(Tensor(shape(self.result), ""), sizes)


@irdl_op_definition
class AllGatherOp(GroupOp):
    name = "ttmesh.all_gather"

    dim = prop_def(INTEGER)

    def verify_(self) -> None:
        self.verify_group(join="dim")


@irdl_op_definition
class AllReduceOp(GroupOp):
    name = "ttmesh.all_reduce"

    reduce_type = prop_def(StringAttr)

    def verify_(self) -> None:
        self.verify_group()


@irdl_op_definition
class ReduceScatterOp(GroupOp):
    name = "ttmesh.reduce_scatter"

    dim = prop_def(INTEGER)
    reduce_type = prop_def(StringAttr)

    def verify_(self) -> None:
        self.verify_group(split="dim")


@irdl_op_definition
class AllToAllOp(GroupOp):
    name = "ttmesh.all_to_all"

    split_dim = prop_def(INTEGER)
    concat_dim = prop_def(INTEGER)

    def verify_(self) -> None:
        self.verify_group(split="split_dim", join="concat_dim")


@irdl_op_definition
class SliceOp(GroupOp):
    name = "ttmesh.slice"

    dim = prop_def(INTEGER)

    def verify_(self) -> None:
        self.verify_group(split="dim")


class RootedOp(GroupOp):
    roots = prop_def(INTEGER_ARRAY)


@irdl_op_definition
class GatherOp(RootedOp):
    name = "ttmesh.gather"

    dim = prop_def(INTEGER)

    def verify_(self) -> None:
        self.verify_group(join="dim")


@irdl_op_definition
class ScatterOp(RootedOp):
    name = "ttmesh.scatter"

    dim = prop_def(INTEGER)

    def verify_(self) -> None:
        self.verify_group(split="dim")


@irdl_op_definition
class ReduceOp(RootedOp):
    name = "ttmesh.reduce"

    reduce_type = prop_def(StringAttr)

    def verify_(self) -> None:
        self.verify_group()


@irdl_op_definition
class BroadcastOp(RootedOp):
    name = "ttmesh.broadcast"

    def verify_(self) -> None:
        self.verify_group()


@irdl_op_definition
class SendOp(IRDLOperation):
    """Each route is a sender, the index of the operand that it sends, and a receiver."""

    name = "ttmesh.send"

    inputs = var_operand_def(TensorType)
    routes = prop_def(ArrayAttr[DenseArrayBase])
    result = result_def(TensorType)

    @verifying()
    def verify_(self) -> None:
        routes: list[Shape] = [to_plain(route) for route in self.routes]
        valid = all(len(route) == 3 and 0 <= route[1] < len(self.inputs) for route in routes)
        require(routes and valid, "needs routes of a sender, an operand's index and a receiver")
        require(len({route[2] for route in routes}) == len(routes), "names a receiver twice")
        for value in self.inputs:
            expect_shape(Tensor(shape(value), ""), shape(self.result), "an operand")


def shard_grids() -> Dialect:
    """The part of xDSL's `shard` dialect that fits: a grid serves as a mesh with numbered axes."""
    from xdsl.dialects.shard import GridOp

    return Dialect("shard", [GridOp])


TTMesh = Dialect(
    "ttmesh",
    [
        MeshOp,
        ShardingConstraintOp,
        AllGatherOp,
        AllReduceOp,
        ReduceScatterOp,
        AllToAllOp,
        SliceOp,
        GatherOp,
        ScatterOp,
        ReduceOp,
        BroadcastOp,
        SendOp,
    ],
    [MeshAttr, ShardingAttr],
)
