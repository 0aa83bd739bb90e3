"""The ops that fill a trace's buffers. A script runs the traced function in the trace's place."""

from __future__ import annotations

from xdsl_ttnn.ops.calls.code import Expression, invoke
from xdsl_ttnn.ops.calls.site import Site, Writer
from xdsl_ttnn.ops.trace import WriteTensor


def _write_tensor(s: Site[WriteTensor]) -> Expression:
    s.ignore("blocking", "cq_id")
    return invoke("ttnn.copy_host_to_device_tensor", *s.operands)


WRITERS: dict[str, Writer] = {
    "copy": lambda s: invoke("ttnn.copy", *s.operands),
    "write_tensor": _write_tensor,
}
