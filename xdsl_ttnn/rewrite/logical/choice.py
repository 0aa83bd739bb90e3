"""Chooses how an op is called outside L1: the page layouts that the library takes."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl_ttnn.analysis.options.layouts import LegalCalls
from xdsl_ttnn.analysis.options.pricing import Option, Pricer
from xdsl_ttnn.analysis.policies.ranking import count_in_l1
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY
from xdsl_ttnn.hardware.placement import dram, l1_interleaved
from xdsl_ttnn.hardware.tensor import ELEMENT_BYTES, Tensor
from xdsl_ttnn.opmodel import unruled

# Ops that read these operands row by row, as they do every index of a cache or of attention.
_ROW_MAJOR = {"embedding": (0, 1), "argmax": (0,), "upsample": (0,)}
_INDEXED = ("cache", "attention")
_LAYOUTS_TO_PRICE = 2  # of each scheme: those on the most cores are nearly always the fastest


class Chooser:
    def __init__(self, pricer: Pricer) -> None:
        self.pricer, self._legal = pricer, LegalCalls(pricer, _LAYOUTS_TO_PRICE)
        self._choices: dict[tuple[Call, tuple[bool, ...]], Option | None] = {}
        self._times: dict[tuple[Call, tuple[bool, ...]], float] = {}
        self._repagings: dict[tuple[Tensor, Tensor], float] = {}

    def choose(self, call: Call, fixed: tuple[bool, ...]) -> Option | None:
        """The legal, hazard-free call nearest to this one, with L1 only if the op needs it.

        `fixed` marks the operands that stay out of L1.
        """
        if (call, fixed) not in self._choices:
            self._choices[call, fixed] = self._choose(call, fixed)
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
        def time(option: Option) -> float:
            pairs = (
                *zip(call.operands, option.call.operands, strict=True),
                *zip(option.call.results, call.results, strict=True),
            )
            return option.time + sum(
                self.repaging_us(a, a.tiled) for a, b in pairs if a.tiled != b.tiled
            )

        return min(map(time, self._legal.choices(call, fixed).options))

    def repaging_us(self, tensor: Tensor, tiled: bool) -> float:
        """The estimated time to take a tensor out of these pages, into the others."""
        source, result = (tensor.at(dram(each)) for each in (tiled, not tiled))
        if (source, result) not in self._repagings:
            calls = [
                Call("to_layout", EMPTY, (source.at(place(tiled)),), (result.at(place(not tiled)),))
                for place in (dram, l1_interleaved)
            ]
            times = [
                found.time for found in map(self.pricer.vet, calls) if isinstance(found, Option)
            ]
            self._repagings[source, result] = min(times or [self.pricer.assume(calls[0]).time])
        return self._repagings[source, result]

    def _choose(self, call: Call, fixed: tuple[bool, ...]) -> Option | None:
        if not unruled.has_rules(call):
            return None
        variants = list(dict.fromkeys(_variants(call)))
        for variant in variants:
            found = self.pricer.vet(variant)
            if isinstance(found, Option) and not _in_l1(found.call):
                return found
        for variant in variants:
            if not (choices := self._legal.choices(variant, fixed)).kept:
                return min(choices.options, key=lambda option: _distance(option, variant))
        return None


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
