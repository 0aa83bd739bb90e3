"""Legal layouts for a tensor, and legal calls for an op."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from xdsl_ttnn.analysis.options.pricing import Option, Pricer, Refusal, frees_operand
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import SHARDED_SCHEMES, Placement, dram
from xdsl_ttnn.hardware.sharding import shardings
from xdsl_ttnn.hardware.tensor import ELEMENT_BYTES, Tensor, bank_bytes
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.opmodel.evidence import UNPROVEN, Gate, admit_all
from xdsl_ttnn.opmodel.rule import Space
from xdsl_ttnn.opmodel.rules import RULES


class Choices(NamedTuple):
    """An op's legal calls. There is always one: at worst, the op as it was."""

    options: tuple[Option, ...]
    refusals: tuple[Refusal, ...] = ()
    kept: str = ""  # why the op stays as it was, if it does
    override: str = ""  # the user's option that narrowed them, if one did


def sharded_layouts(tensor: Tensor, chip: Chip, limit: int | None = None) -> list[Placement]:
    """Lists the shardings that fit L1: at most `limit` of each scheme, most cores first."""
    fitting = [
        placement
        for placement in shardings(tensor.shape, chip, tensor.tiled)
        if bank_bytes(tensor.at(placement), chip) <= chip.l1_capacity
    ]
    by_scheme = ([p for p in fitting if p.scheme == scheme][:limit] for scheme in SHARDED_SCHEMES)
    kept = {placement for placements in by_scheme for placement in placements}
    return [placement for placement in fitting if placement in kept]


class LegalCalls:
    """Collects what the rules propose and the model accepts, once for each distinct op."""

    def __init__(
        self,
        pricer: Pricer,
        limit: int | None = None,
        row_major: bool = False,
        thorough: bool = False,
        admits: Gate = admit_all,
    ) -> None:
        self.pricer, self._limit = pricer, limit
        self._row_major, self._thorough, self._admits = row_major, thorough, admits
        self._layouts: dict[Tensor, list[Placement]] = {}
        self._proposed: dict[tuple[Call, tuple[bool, ...]], Choices] = {}
        self._choices: dict[tuple[Call, tuple[bool, ...], str], Choices] = {}

    def choices(self, call: Call, fixed: tuple[bool, ...], pinned: str = "") -> Choices:
        """Returns an op's legal calls. `fixed` marks the operands that may not be moved."""
        key = call, fixed, pinned
        if key not in self._choices:
            self._choices[key] = self._find(call, fixed, pinned)
        return self._choices[key]

    def allows(self, call: Call) -> bool:
        """Whether a plan may make just this call."""
        return self._admits(call) and isinstance(self.pricer.vet(call), Option)

    def vet_all(self, calls: Iterable[Call]) -> Choices:
        options: dict[Call, Option] = {}
        refusals = []
        for call in calls:
            found = self.pricer.vet(call)
            if isinstance(found, Refusal):
                refusals.append(found)
            else:
                options.setdefault(found.call, found)
        return Choices(tuple(options.values()), tuple(refusals))

    def _find(self, call: Call, fixed: tuple[bool, ...], pinned: str) -> Choices:
        if call.kind in unruled.COLLECTIVES and not pinned:
            kept = "collectives take their operands in DRAM"
            return Choices((self.pricer.assume(in_dram(call)),), kept=kept)
        if not unruled.has_rules(call):
            kept = pinned or "the op model has no rules for it"
            return Choices((self.pricer.assume(call),), kept=kept)
        own = self.pricer.vet(call)
        usable = isinstance(own, Option) and own.call == call and not frees_operand(own)
        as_it_is = (own,) if usable and isinstance(own, Option) else ()
        if pinned:
            return Choices(as_it_is or (self.pricer.assume(call),), kept=pinned)
        proposed = self._propose(in_dram(call), fixed)
        if not proposed.options and not as_it_is and _is_hazard(own):
            in_tiles = self._propose(paged(in_dram(call), fixed, tiled=True), fixed)
            proposed = proposed._replace(options=in_tiles.options)
        if not proposed.options and _is_fault(own):
            proposed = proposed._replace(options=self._unproven_interleaved(proposed))
        if not proposed.options and not as_it_is:
            why = own.why if isinstance(own, Refusal) else "no other call is legal"
            return Choices((self.pricer.assume(call),), proposed.refusals, why)
        if not as_it_is or any(option.call == call for option in proposed.options):
            return proposed
        return proposed._replace(options=proposed.options + as_it_is)

    def _unproven_interleaved(self, proposed: Choices) -> tuple[Option, ...]:
        """The plain calls that only lack evidence: they beat a call that is known to fail."""
        calls = (refusal.call for refusal in proposed.refusals if refusal.why == UNPROVEN)
        plain = (
            c for c in calls if not any(t.placement.sharded for t in (*c.operands, *c.results))
        )
        return self.vet_all(plain).options

    def _propose(self, call: Call, fixed: tuple[bool, ...]) -> Choices:
        if (call, fixed) not in self._proposed:
            space = Space(self.pricer.chip, self._sharded, fixed, self._thorough)
            in_rows = paged(call, fixed, tiled=False) if self._row_major else call
            starts = dict.fromkeys((call, in_rows))
            propose = RULES[call.kind].propose
            calls = (proposal for start in starts for proposal in propose(start, space))
            self._proposed[call, fixed] = self._admitted(self.vet_all(calls))
        return self._proposed[call, fixed]

    def _admitted(self, choices: Choices) -> Choices:
        options, refusals = [], list(choices.refusals)
        for option in choices.options:
            if self._admits(option.call):
                options.append(option)
            else:
                refusals.append(Refusal(option.call, UNPROVEN))
        return Choices(tuple(options), tuple(refusals))

    def _sharded(self, tensor: Tensor) -> Sequence[Placement]:
        tensor = tensor.at(dram(tensor.tiled))
        if tensor not in self._layouts:
            self._layouts[tensor] = sharded_layouts(tensor, self.pricer.chip, self._limit)
        return self._layouts[tensor]


def in_dram(call: Call) -> Call:
    """Proposals start from here, so that they don't depend on what was planned before."""

    def lowered(tensors: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        return tuple(t.at(dram(t.tiled)) if t.placement.in_l1 else t for t in tensors)

    return Call(call.kind, call.attrs, lowered(call.operands), lowered(call.results))


def _is_fault(vetted: Option | Refusal) -> bool:
    return isinstance(vetted, Refusal) and not vetted.why.startswith("not vouched for")


def _is_hazard(vetted: Option | Refusal) -> bool:
    return isinstance(vetted, Refusal) and vetted.why.startswith("a hazard")


def paged(call: Call, fixed: tuple[bool, ...], *, tiled: bool) -> Call:
    """The call with every tensor that can change its page layout in this one."""

    def paged(tensor: Tensor) -> Tensor:
        movable = tensor.dtype in ELEMENT_BYTES and tensor.placement.memory == "dram"
        return tensor.at(dram(tiled)) if movable else tensor

    operands = tuple(
        t if is_fixed else paged(t) for t, is_fixed in zip(call.operands, fixed, strict=True)
    )
    return Call(call.kind, call.attrs, operands, tuple(map(paged, call.results)))
