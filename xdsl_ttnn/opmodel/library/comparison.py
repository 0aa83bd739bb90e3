"""How the analytical model's answer stands to the library's."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.opmodel.answer import Answer, Event


class Comparison(NamedTuple):
    # Faults: each of these could put a wrong plan on a card, or a wrong error before a user.
    false_accept: bool = False
    wrong_placement: bool = False
    under_estimate: bool = False
    false_illegal: bool = False
    # For calls that both accept.
    within_tenth: bool = False
    identical: bool = False

    @property
    def faults(self) -> list[str]:
        return [name for name in FAULTS if getattr(self, name)]


FAULTS = Comparison._fields[:4]


def compare(call: Call, ours: Answer, library: Answer) -> Comparison:
    """A call that crashes the library counts as refused."""
    if not (ours.legal and library.legal):
        false_illegal = library.legal and ours.verdict == "illegal"
        return Comparison(false_accept=ours.legal, false_illegal=false_illegal)
    return Comparison(
        wrong_placement=_landing(call, ours) != _landing(call, library),
        under_estimate=ours.l1_need < library.l1_need,
        within_tenth=abs(ours.l1_need - library.l1_need) * 10 <= library.l1_need,
        identical=_footprint(call, ours) == _footprint(call, library),
    )


def _landing(call: Call, answer: Answer) -> list[Hashable]:
    """Each result's type and placement, and the operand that it is a view of."""
    viewed = [buffer if buffer < len(call.operands) else None for buffer in answer.buffers]
    pairs = zip(answer.results, viewed, strict=True)
    return [(result.dtype, result.placement, operand) for result, operand in pairs]


def _footprint(call: Call, answer: Answer) -> list[Event]:
    """A run's number counts the uploads before it too, which a dry run does not show."""
    return [e._replace(buffer=0) if e.verb == "run" else e for e in l1_events(call, answer)]


def l1_events(call: Call, answer: Answer) -> list[Event]:
    """The events that touch L1, with the call's own buffers numbered without gaps."""
    numbers = {i: i for i, operand in enumerate(call.operands) if operand.placement.in_l1}
    count = len(call.operands)
    events = []
    for event in answer.events:
        if event.verb == "allocate":
            numbers[event.buffer] = count
            count += 1
        if event.verb == "run":
            events.append(event)
        elif event.buffer in numbers:
            events.append(event._replace(buffer=numbers[event.buffer]))
    return events
