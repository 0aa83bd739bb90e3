"""Each op's call into the ttnn library, as Python text, a file for each family.

The script holds this text, and the library's worker runs it, so both make the same call.
"""

from xdsl_ttnn.ops.calls import (
    attention,
    collective,
    convolution,
    creation,
    elementwise,
    layout,
    matmul,
    movement,
    norm,
    pool,
    reduction,
    trace,
    training,
)
from xdsl_ttnn.ops.calls.site import Writer

_FAMILIES = (
    *(attention, collective, convolution, creation, elementwise, layout),
    *(matmul, movement, norm, pool, reduction, trace, training),
)
WRITERS: dict[str, Writer] = {
    kind: writer for family in _FAMILIES for kind, writer in family.WRITERS.items()
}
