"""tt-mlir's `ttnn` dialect."""

from xdsl.ir import Dialect

from xdsl_ttnn.dialects.ttnn.attributes import DeviceType, PageLayoutAttr
from xdsl_ttnn.dialects.ttnn.base import TTNNOp
from xdsl_ttnn.dialects.ttnn.layout import LayoutAttr, MemoryConfigAttr
from xdsl_ttnn.dialects.ttnn.ops import (
    OPS,
    CaptureOrExecuteTraceOp,
    ConvolutionOp,
    GetDeviceOp,
    PrepareOp,
)
from xdsl_ttnn.dialects.ttnn.properties import ATTRIBUTES

__all__ = [
    "OPS",
    "TTNN",
    "CaptureOrExecuteTraceOp",
    "ConvolutionOp",
    "DeviceType",
    "GetDeviceOp",
    "LayoutAttr",
    "MemoryConfigAttr",
    "PageLayoutAttr",
    "PrepareOp",
    "TTNNOp",
]

TTNN = Dialect("ttnn", list(OPS.values()), ATTRIBUTES)

DeallocateOp = OPS["ttnn.deallocate"]
FromDeviceOp = OPS["ttnn.from_device"]
ToDeviceOp = OPS["ttnn.to_device"]
ToLayoutOp = OPS["ttnn.to_layout"]
ToMemoryConfigOp = OPS["ttnn.to_memory_config"]
ToTensorSpecOp = OPS["ttnn.to_tensor_spec"]
TypecastOp = OPS["ttnn.typecast"]
