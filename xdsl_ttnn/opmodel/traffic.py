"""How many bytes of intermediates a call moves to and from DRAM."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.opmodel.answer import Answer


def dram_traffic(call: Call, answer: Answer, computed: Sequence[bool]) -> int:
    """`computed` marks the operands that count: weights and arguments don't."""
    if not answer.kernels:
        return 0
    traffic = 2 * answer.dram_temporaries
    traffic += sum(t.bytes for t in answer.results if t.placement.memory == "dram")
    operands = zip(call.operands, computed, strict=True)
    if whole := sum(t.bytes for t, counts in operands if counts and t.placement.memory == "dram"):
        # A slice or a lookup reads only part of its operand.
        read = (t for kernel in answer.kernels for t in kernel.reads)
        traffic += min(whole, sum(t.bytes for t in read if t.placement.memory == "dram"))
    return traffic
