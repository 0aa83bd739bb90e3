"""How each op is written, a file for each family."""

from xdsl_ttnn.targets.script.calls import (
    attention,
    collective,
    compute,
    hoisted,
    memory,
    movement,
    window,
)
from xdsl_ttnn.targets.script.site import Writer

WRITERS: dict[str, Writer] = {
    **attention.WRITERS,
    **collective.WRITERS,
    **compute.WRITERS,
    **hoisted.WRITERS,
    **memory.WRITERS,
    **movement.WRITERS,
    **window.WRITERS,
}
