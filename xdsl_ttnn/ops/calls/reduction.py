"""Reductions, scans and selections."""

from __future__ import annotations

from typing import cast

from xdsl_ttnn.ops import kinds_of
from xdsl_ttnn.ops.calls.code import Expression, invoke
from xdsl_ttnn.ops.calls.site import Site, Writer, plain
from xdsl_ttnn.ops.reduction import ArgMax, Prod, Reducing, Reduction, Scan


def _reduction(s: Site[Reducing]) -> Expression:
    dims = s.get("dim_arg")
    options = {"dim": None if dims == () else dims, "keepdim": s.op.keeps_dims}
    return invoke(f"ttnn.{s.op.kind}", s.input, **options, **s.compute(), **s.destination)


def _argmax(s: Site[ArgMax]) -> Expression:
    s.ignore("use_multicore")  # the library now decides this
    return invoke("ttnn.argmax", s.input, dim=s.op.dim, keepdim=s.op.keeps_dims, **s.destination)


def _scan(s: Site[Scan]) -> Expression:
    return invoke(f"ttnn.{s.op.kind}", s.input, s["dim"], dtype=s.dtype, **s.destination)


WRITERS: dict[str, Writer] = {
    **dict.fromkeys(kinds_of(Reduction, Prod), cast(Writer, _reduction)),
    "argmax": _argmax,
    **dict.fromkeys(kinds_of(Scan), cast(Writer, _scan)),
    "sort": plain("sort", dim="dim", descending="descending", stable="stable"),
    "topk": plain("topk", "k", dim="dim", largest="largest", sorted="sorted"),
}
