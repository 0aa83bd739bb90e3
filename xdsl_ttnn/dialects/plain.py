"""The bridge between the IR and the plain data that the planner works on."""

from xdsl_ttnn.dialects.knowledge import is_known, op_name, unknown_parts, written_operands
from xdsl_ttnn.dialects.machine import (
    chip_of,
    device_of,
    device_op,
    get_device_op,
    mesh_shape_of,
    system_desc,
)
from xdsl_ttnn.dialects.placements import can_write, memory_config, tensor_of, tensor_type
from xdsl_ttnn.dialects.ttnn.properties import to_plain
from xdsl_ttnn.dialects.values import from_plain

__all__ = [
    "can_write",
    "chip_of",
    "device_of",
    "device_op",
    "from_plain",
    "get_device_op",
    "is_known",
    "memory_config",
    "mesh_shape_of",
    "op_name",
    "system_desc",
    "tensor_of",
    "tensor_type",
    "to_plain",
    "unknown_parts",
    "written_operands",
]
