"""Sorts calls into classes, whose members take the same paths through the library's kernels.

A class is a line of text, such as `matmul: height, interleaved -> height; tall k-blocks uneven`:
the op, the schemes and page layouts of its operands and results, and its regimes. It leaves out
sizes, data types and the chip, so that a small call can stand for a large one.
"""

from __future__ import annotations

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.chip import L1_PAGE_ALIGNMENT
from xdsl_ttnn.hardware.sharding import has_empty_cores, is_uneven
from xdsl_ttnn.hardware.tensor import ELEMENT_BYTES, Tensor
from xdsl_ttnn.opmodel.elementwise.dtypes import BINARY
from xdsl_ttnn.opmodel.elementwise.rules import UNARY
from xdsl_ttnn.opmodel.evidence.regimes import REGIMES
from xdsl_ttnn.ops import view

# Ops that share their readers, writers and work split, and differ in the arithmetic alone.
_SHARED_PROGRAMS = {
    **dict.fromkeys(UNARY, "unary"),
    **dict.fromkeys(BINARY, "binary"),
    "linear": "matmul",
    "mean": "sum",
    "slice": "slice_static",
    "transpose": "permute",
    **dict.fromkeys(("zeros", "ones"), "full"),
}
# How many operands count. The rest are parameters, which every call reads alike.
_PLACED_OPERANDS = {"conv2d": 1, "conv_transpose2d": 1, "matmul": 2, "layer_norm": 1, "rms_norm": 1}
# One reader takes all the operands of these in the same way, so their order does not count.
_ALIKE_OPERANDS = "binary", "where", "concat"


def op_of(call: Call) -> str:
    """The name that the call's class begins with."""
    return _SHARED_PROGRAMS.get(call.kind, call.kind)


def class_of(call: Call) -> str:
    call = view(call).delegate
    op = op_of(call)
    operands = call.operands[: _PLACED_OPERANDS.get(op)]
    own = REGIMES[op](call) if op in REGIMES else ()
    return _spelled(op, tuple(map(_form, operands)), tuple(map(_form, call.results)), tuple(own))


_Form = tuple[str, frozenset[str]]  # a scheme with a page layout, and the regimes of its shards


@remembered
def _spelled(
    op: str, operands: tuple[_Form, ...], results: tuple[_Form, ...], own: tuple[str, ...]
) -> str:
    reads, writes = ([name for name, _ in side] for side in (operands, results))
    if op in _ALIKE_OPERANDS:
        reads = sorted(set(reads))
    shared = sorted({regime for _, regimes in (*operands, *results) for regime in regimes})
    placed = f"{op}: {', '.join(reads)} -> {', '.join(writes) or 'none'}"
    return "; ".join(filter(None, (placed, " ".join([*own, *shared]))))


@remembered
def _form(tensor: Tensor) -> _Form:
    """Interleaved pages are addressed in one way in DRAM and in L1, so the two share a form."""
    placement = tensor.placement
    words = ["host" if placement.memory == "system_memory" else placement.scheme.split("_")[0]]
    regimes = set()
    if placement.shard and min(placement.shard) > 0:
        if placement.memory == "dram":
            words.insert(0, "dram")
        if is_uneven(tensor):
            regimes.add("uneven")
        if has_empty_cores(tensor):
            regimes.add("empty-cores")
    if not placement.tiled:
        words.append("rows")
        width = (placement.shard or tensor.extent)[1]
        if width * ELEMENT_BYTES.get(tensor.dtype, 0) % L1_PAGE_ALIGNMENT:
            regimes.add("unaligned")
    return "-".join(words), frozenset(regimes)
