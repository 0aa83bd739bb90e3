"""One spec for each op, a file for each family: operands, attributes, results and effects.

`Softmax(call).dimension` reads a call through its spec, and `view(call)` finds the spec first.
"""

from __future__ import annotations

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.ops import (
    attention,
    collective,
    convolution,
    creation,
    distributed,
    elementwise,
    experts,
    external,
    latent_attention,
    layout,
    matmul,
    movement,
    norm,
    pool,
    quantization,
    reduction,
    sampling,
    trace,
    training,
    volume,
)
from xdsl_ttnn.ops.shapes import Malformed
from xdsl_ttnn.ops.spec import SPECS, Spec

__all__ = [
    "SPECS",
    "Malformed",
    "Spec",
    "attention",
    "collective",
    "convolution",
    "creation",
    "distributed",
    "elementwise",
    "experts",
    "external",
    "kinds_of",
    "latent_attention",
    "layout",
    "matmul",
    "movement",
    "namesake",
    "norm",
    "pool",
    "quantization",
    "reduction",
    "sampling",
    "trace",
    "training",
    "view",
    "volume",
]


def view(call: Call) -> Spec:
    """The call, read through its op's spec. That of an unknown op declares nothing."""
    return SPECS.get(call.kind, Spec)(call)


def namesake(call: Call) -> Spec:
    """As `view`, but a TTIR op that runs on the host is read as the TTNN op of its name."""
    return SPECS.get(call.kind.removeprefix("ttir."), Spec)(call)


def kinds_of(*bases: type[Spec]) -> list[str]:
    """The ops whose specs derive from any of these."""
    return [kind for kind, spec in SPECS.items() if issubclass(spec, bases)]
