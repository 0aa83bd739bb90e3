"""Chooses how an op is called outside L1: the page layouts that the library takes."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import cached_property

from xdsl_ttnn.analysis.options.layouts import LegalCalls, in_dram
from xdsl_ttnn.analysis.options.pricing import Option, Pricer
from xdsl_ttnn.analysis.policies.ranking import count_in_l1
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY
from xdsl_ttnn.hardware.placement import dram, l1_interleaved
from xdsl_ttnn.hardware.tensor import ELEMENT_BYTES, Tensor
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.opmodel.evidence import Gate, admit_all, class_of, is_proven

# Ops that read these operands row by row, as they do every index of a cache or of attention.
_ROW_MAJOR = {"embedding": (0, 1), "argmax": (0,), "upsample": (0,)}
_INDEXED = ("cache", "attention")
_LAYOUTS_TO_PRICE = 1  # of each scheme: the one on the most cores is nearly always the fastest


class Chooser:
    """Offers only calls of a class that real kernels have passed, or that the input makes too."""

    def __init__(self, pricer: Pricer, given: Collection[Call]) -> None:
        self.pricer, self._given = pricer, given
        self._legal = LegalCalls(pricer, _LAYOUTS_TO_PRICE, admits=self._admits)
        self._choices: dict[tuple[Call, tuple[bool, ...]], Option | None] = {}
        self._times: dict[tuple[Call, tuple[bool, ...]], float] = {}
        self._interleaved: dict[Call, float | None] = {}

    def choose(self, call: Call, fixed: tuple[bool, ...]) -> Option | None:
        """The legal, hazard-free call nearest to this one, with L1 only if the op needs it.

        `fixed` marks the operands that stay out of L1.
        """
        if (call, fixed) not in self._choices:
            self._choices[call, fixed] = self._choose(call, fixed, self._legal, self._admits)
        return self._choices[call, fixed]

    def best_us(self, call: Call, fixed: tuple[bool, ...]) -> float:
        """The estimated time of the op's fastest call, were its operands where it wants them.

        Changes of page layout count, as they are often dearer than the op.
        """
        if (call, fixed) not in self._times:
            chosen = self.choose(call, fixed)
            self._times[call, fixed] = (
                self._fastest(chosen.call, fixed) if chosen else self.pricer.assume(call).time
            )
        return self._times[call, fixed]

    def _fastest(self, call: Call, fixed: tuple[bool, ...]) -> float:
        def time(new: Call) -> float:
            ends = zip((*call.operands, *new.results), (*new.operands, *call.results), strict=True)
            return sum(self.repaging_us(a, a.tiled) for a, b in ends if a.tiled != b.tiled)

        return min(each.time + time(each.call) for each in self._legal.choices(call, fixed).options)

    def interleaved_us(self, call: Call) -> float | None:
        """A quicker estimate, with every tensor interleaved in L1 or else in DRAM."""
        if call not in self._interleaved:
            sides = (
                tuple([t.at(l1_interleaved(t.tiled)) for t in s])
                for s in (call.operands, call.results)
            )
            vetted = map(self.pricer.vet, (Call(call.kind, call.attrs, *sides), call))
            legal = (
                each for each in vetted if isinstance(each, Option) and self._admits(each.call)
            )
            self._interleaved[call] = next((each.time for each in legal), None)
        return self._interleaved[call]

    def repaging_us(self, tensor: Tensor, tiled: bool) -> float:
        """The estimated time to take a tensor out of these pages, into the others."""
        call = Call("to_layout", EMPTY, (tensor.at(dram(tiled)),), (tensor.at(dram(not tiled)),))
        return self.interleaved_us(call) or self.pricer.assume(call).time

    def last_resort(self, call: Call, fixed: tuple[bool, ...]) -> Option | None:
        """As `choose`, but proven or not, for an op that has to be called somehow."""
        return self._choose(call, fixed, LegalCalls(self.pricer, _LAYOUTS_TO_PRICE), admit_all)

    def _choose(
        self, call: Call, fixed: tuple[bool, ...], legal: LegalCalls, admits: Gate
    ) -> Option | None:
        if not unruled.has_rules(call):
            return None
        variants = list(dict.fromkeys(_variants(call)))
        for variant in variants:
            found = self.pricer.vet(variant)
            if isinstance(found, Option) and not _in_l1(found.call) and admits(found.call):
                return found
        for variant in variants:
            choices = legal.choices(variant, fixed)
            if options := [
                each for each in choices.options if not choices.kept and admits(each.call)
            ]:
                return min(options, key=lambda option: _distance(option, variant))
        return None

    def _admits(self, call: Call) -> bool:
        return is_proven(call) or class_of(call) in self._given_classes

    @cached_property
    def _given_classes(self) -> set[str]:
        calls = (call for call in set(self._given) if unruled.has_rules(call))
        return {class_of(each) for call in calls for each in (call, in_dram(call))}


def with_usual_pages(call: Call) -> Call:
    """A tiled call, with the operands row-major that its op reads so."""
    indexed = any(word in call.kind for word in _INDEXED)
    operands = tuple(
        paged(t, False) if i in _ROW_MAJOR.get(call.kind, ()) or (indexed and _is_index(t)) else t
        for i, t in enumerate(call.operands)
    )
    return call._replace(operands=operands)


def paged(tensor: Tensor, tiled: bool) -> Tensor:
    """The tensor in those pages, unless it is on the host or a block float."""
    movable = tensor.placement.memory == "dram" and tensor.dtype in ELEMENT_BYTES
    return tensor.at(dram(tiled)) if movable else tensor


def repaged(call: Call, tiled: bool) -> Call:
    sides = (tuple([paged(t, tiled) for t in side]) for side in (call.operands, call.results))
    return Call(call.kind, call.attrs, *sides)


def dense_bytes(tensor: Tensor) -> int:
    """Its size without the padding of tiles."""
    return tensor.at(dram(False)).bytes


def _is_index(tensor: Tensor) -> bool:
    return tensor.dtype[0] in "us"


def _variants(call: Call) -> Iterator[Call]:
    yield call
    for tiled in True, False:
        yield with_usual_pages(repaged(call, tiled))


def _in_l1(call: Call) -> int:
    return count_in_l1((*call.operands, *call.results))


def _distance(option: Option, wanted: Call) -> tuple[float, ...]:
    call = option.call
    pairs = zip((*call.operands, *call.results), (*wanted.operands, *wanted.results), strict=True)
    repaged = sum(new.tiled != old.tiled for new, old in pairs)
    return _in_l1(call), repaged, call.attrs != wanted.attrs, option.cost
