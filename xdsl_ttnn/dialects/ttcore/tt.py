"""`tt`, as `ttcore` was called in the first generation of the syntax."""

from __future__ import annotations

from xdsl.ir import Dialect
from xdsl.irdl import irdl_attr_definition, irdl_op_definition

from xdsl_ttnn.dialects.attribute import KeywordAttr
from xdsl_ttnn.dialects.ttcore import attributes, ops, system


@irdl_attr_definition
class DataTypeAttr(attributes.DataTypeBase):
    name = "tt.supportedDataTypes"


@irdl_attr_definition
class TileType(attributes.TileBase):
    name = "tt.tile"


@irdl_attr_definition
class ReduceTypeAttr(attributes.ReduceTypeBase):
    name = "tt.reduce_type"


@irdl_attr_definition
class ArgumentTypeAttr(KeywordAttr):
    name = "tt.argument_type"


@irdl_attr_definition
class ShardDirectionAttr(KeywordAttr):
    name = "tt.shard_direction"


@irdl_attr_definition
class ShardTypeAttr(KeywordAttr):
    name = "tt.shard_type"


@irdl_attr_definition
class SystemDescAttr(system.SystemDescBase):
    name = "tt.system_desc"


@irdl_attr_definition
class DeviceAttr(system.DeviceBase):
    name = "tt.device"


@irdl_attr_definition
class MeshesAttr(system.MeshesBase):
    name = "tt.meshes"


@irdl_op_definition
class DeviceModuleOp(ops.DeviceModuleBase):
    name = "tt.device_module"


@irdl_op_definition
class CPUModuleOp(ops.CPUModuleBase):
    name = "tt.cpu_module"


@irdl_op_definition
class DeviceOp(ops.DeviceOpBase):
    name = "tt.device"

    @staticmethod
    def attribute_class() -> type[system.DeviceBase]:
        return DeviceAttr


@irdl_op_definition
class LoadCachedOp(ops.LoadCachedBase):
    name = "tt.load_cached"


TT = Dialect(
    "tt",
    [DeviceModuleOp, CPUModuleOp, DeviceOp, LoadCachedOp],
    [
        ArgumentTypeAttr,
        DataTypeAttr,
        DeviceAttr,
        MeshesAttr,
        ReduceTypeAttr,
        ShardDirectionAttr,
        ShardTypeAttr,
        SystemDescAttr,
        TileType,
    ],
)
