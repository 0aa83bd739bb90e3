"""tt-mlir's `ttcore` dialect, and `tt`, its name in the first generation.

A class that ends in `Base` matches an op or attribute of either.
"""

from xdsl.ir import Dialect

from xdsl_ttnn.dialects.ttcore.attributes import (
    ArgumentTypeAttr,
    DataTypeAttr,
    DataTypeBase,
    ReduceTypeAttr,
    ShardDirectionAttr,
    ShardStatusAttr,
    ShardTypeAttr,
    TileBase,
    TileType,
    TopologyAttr,
)
from xdsl_ttnn.dialects.ttcore.ops import (
    CPUModuleBase,
    CPUModuleOp,
    DeviceModuleBase,
    DeviceModuleOp,
    DeviceOp,
    DeviceOpBase,
    LoadCachedBase,
    LoadCachedOp,
)
from xdsl_ttnn.dialects.ttcore.system import (
    DeviceAttr,
    LocalShapeAttr,
    MeshesAttr,
    SystemDescAttr,
    SystemDescBase,
)
from xdsl_ttnn.dialects.ttcore.tt import TT

__all__ = [
    "TT",
    "ArgumentTypeAttr",
    "CPUModuleBase",
    "CPUModuleOp",
    "DataTypeAttr",
    "DataTypeBase",
    "DeviceAttr",
    "DeviceModuleBase",
    "DeviceModuleOp",
    "DeviceOp",
    "DeviceOpBase",
    "LoadCachedBase",
    "LoadCachedOp",
    "MeshesAttr",
    "SystemDescAttr",
    "SystemDescBase",
    "TTCore",
    "TileBase",
    "TileType",
]

TTCore = Dialect(
    "ttcore",
    [DeviceModuleOp, CPUModuleOp, DeviceOp, LoadCachedOp],
    [
        ArgumentTypeAttr,
        DataTypeAttr,
        DeviceAttr,
        LocalShapeAttr,
        MeshesAttr,
        ReduceTypeAttr,
        ShardDirectionAttr,
        ShardStatusAttr,
        ShardTypeAttr,
        SystemDescAttr,
        TileType,
        TopologyAttr,
    ],
)
