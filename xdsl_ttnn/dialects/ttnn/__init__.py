"""tt-mlir's `ttnn` dialect. Each family of ops has a module; the most used names are here too."""

from xdsl.ir import Dialect

from xdsl_ttnn.dialects.ttnn import (
    attention,
    attributes,
    collective,
    configs,
    convolution,
    creation,
    elementwise,
    layout,
    matmul,
    memory,
    movement,
    norm,
    pool,
    reduction,
    trace,
)
from xdsl_ttnn.dialects.ttnn.attributes import DeviceType, PageLayoutAttr
from xdsl_ttnn.dialects.ttnn.base import TTNNOp, WritesOperand
from xdsl_ttnn.dialects.ttnn.creation import GetDeviceOp
from xdsl_ttnn.dialects.ttnn.layout import LayoutAttr, MemoryConfigAttr
from xdsl_ttnn.dialects.ttnn.memory import (
    DeallocateOp,
    FromDeviceOp,
    ToDeviceOp,
    ToLayoutOp,
    ToMemoryConfigOp,
    ToTensorSpecOp,
    TypecastOp,
)

__all__ = [
    "OPS",
    "TTNN",
    "DeallocateOp",
    "DeviceType",
    "FromDeviceOp",
    "GetDeviceOp",
    "LayoutAttr",
    "MemoryConfigAttr",
    "PageLayoutAttr",
    "TTNNOp",
    "ToDeviceOp",
    "ToLayoutOp",
    "ToMemoryConfigOp",
    "ToTensorSpecOp",
    "TypecastOp",
    "WritesOperand",
]

_FAMILIES = (
    attention.OPS,
    collective.OPS,
    convolution.OPS,
    creation.OPS,
    elementwise.OPS,
    matmul.OPS,
    memory.OPS,
    movement.OPS,
    norm.OPS,
    pool.OPS,
    reduction.OPS,
    trace.OPS,
)

OPS = {op.name: op for family in _FAMILIES for op in family}
"""Each op's class, by its full name."""

TTNN = Dialect(
    "ttnn",
    list(OPS.values()),
    [
        attributes.BufferTypeAttr,
        attributes.CoreCoordAttr,
        attributes.CoreRangeAttr,
        attributes.CoreRangeSetAttr,
        attributes.DeviceType,
        attributes.MeshOffsetAttr,
        attributes.MeshShapeAttr,
        attributes.PageLayoutAttr,
        attributes.ShapeAttr,
        attributes.TensorMemoryLayoutAttr,
        attributes.TraceIdAttr,
        configs.ComputeConfigAttr,
        configs.Conv2dConfigAttr,
        configs.Conv2dSliceConfigAttr,
        configs.LayerNormConfigAttr,
        configs.MatmulDRAMShardedConfigAttr,
        configs.MatmulMulticast1DConfigAttr,
        configs.MatmulMulticastConfigAttr,
        configs.MatmulReuseConfigAttr,
        configs.SDPAConfigAttr,
        configs.UnaryWithParamAttr,
        layout.LayoutAttr,
        layout.MemoryConfigAttr,
        layout.ShardSpecAttr,
    ],
)
