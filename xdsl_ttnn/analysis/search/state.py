"""What L1 holds part-way through a plan, and the edits that one step makes to it."""

from __future__ import annotations

from typing import NamedTuple

from xdsl_ttnn.analysis.options.pricing import Option
from xdsl_ttnn.analysis.options.problem import PlanningProblem
from xdsl_ttnn.hardware import allocator
from xdsl_ttnn.hardware.placement import Placement, dram

NO_ADDRESS = -1  # of a copy outside L1
Copies = tuple[tuple[Placement, int], ...]  # of one value: each placement, and its address


class Run(NamedTuple):
    """A call on values. A move reads and writes the same value, and has no op."""

    option: Option
    operands: tuple[int, ...]
    results: tuple[int, ...]
    op: int | None


class Free(NamedTuple):
    value: int
    placement: Placement


class State(NamedTuple):
    """The device after some ops of an order. It remembers how it was reached."""

    heap: allocator.Heap
    copies: dict[int, Copies]  # never changed; lacks the values that have only their usual copy
    shared: tuple[int, ...]  # an address for each extra name that a buffer has
    cost: float
    parent: State | None
    actions: tuple[Run | Free, ...]  # since the parent
    option: Option | None = None
    evicted: tuple[int, ...] = ()

    def history(self) -> list[State]:
        """Lists the states from the start to this one."""
        states = [self]
        while parent := states[-1].parent:
            states.append(parent)
        return states[::-1]


class Misfit(Exception):
    """A step cannot be made from a state."""

    def __init__(self, what: str, short_by: int = 0) -> None:
        self.what, self.short_by = what, short_by

    def __str__(self) -> str:
        return f"{self.what}, by {self.short_by:,} B a core" if self.short_by else self.what


def usual_copies(problem: PlanningProblem) -> dict[int, Copies]:
    """Returns each value's default copy, outside L1. States leave those out to stay small."""
    usual: dict[int, Copies] = {}
    for number, value in problem.graph.values.items():
        placement = value.tensor.placement
        usual[number] = ((dram(placement.tiled) if placement.in_l1 else placement, NO_ADDRESS),)
    return usual


class Draft:
    """A state that is being changed."""

    __slots__ = ("actions", "copies", "cost", "force", "heap", "problem", "shared", "usual")

    def __init__(self, problem: PlanningProblem, usual: dict[int, Copies], state: State) -> None:
        self.problem, self.usual = problem, usual
        self.heap, self.shared, self.cost = state.heap, state.shared, state.cost
        self.copies = state.copies.copy()
        self.actions: list[Run | Free] = []
        self.force = False  # carry on past what does not fit

    def copies_of(self, value: int) -> Copies:
        found = self.copies.get(value)
        return self.usual[value] if found is None else found

    def address_of(self, value: int, placement: Placement) -> int | None:
        for held, address in self.copies_of(value):
            if held == placement:
                return address
        return None

    def set_copies(self, value: int, copies: Copies) -> None:
        if copies == self.usual[value]:
            self.copies.pop(value, None)
        else:
            self.copies[value] = copies

    def run(self, action: Run) -> None:
        option, operands, results, op = action
        call, answer, chip = option.call, option.answer, self.problem.chip
        self.cost += option.cost
        if answer.adaptive and self.heap:
            pricer = self.problem.router.pricer
            answer = pricer.model.ask(call, allocator.room_below(self.heap, chip))
            new_hazard = answer.hazard not in ("", option.answer.hazard)
            if answer.results != option.answer.results or new_hazard:
                raise Misfit("the library would treat it differently with this much L1 free")
            self.cost += max(0.0, pricer.costs.call_us(answer, chip) - option.time)
        addresses: dict[int, int | None] = {}
        for index, tensor in enumerate(call.operands):
            if tensor.placement.memory == "l1":
                addresses[index] = self.address_of(operands[index], tensor.placement)
        heap = self.heap
        for verb, buffer, size in answer.events:
            if verb == "allocate":
                if placed := allocator.allocate(heap, size, chip):
                    heap, addresses[buffer] = placed
                elif not self.force:
                    raise Misfit("a tensor does not fit", size - allocator.largest_hole(heap, chip))
            elif verb == "run":
                excess = size - allocator.room_below(heap, chip)
                if excess > 0 and not self.force:
                    raise Misfit("its circular buffers reach a tensor", excess)
            elif address := addresses.pop(buffer, None):
                heap = allocator.release(heap, address)
                if buffer < len(operands):
                    self._forget(operands[buffer], call.operands[buffer].placement)
        self.heap = heap
        named = set(range(len(operands)))
        for value, tensor, buffer in zip(results, call.results, answer.buffers, strict=True):
            address = addresses.get(buffer) or NO_ADDRESS
            if address != NO_ADDRESS and buffer in named:
                self.shared += (address,)
            elif address != NO_ADDRESS and option.modelled:
                self._check_cap()
            named.add(buffer)
            held = self.copies_of(value) if op is None else ()
            self.set_copies(value, (*held, (tensor.placement, address)))
        self.actions.append(action)

    def drop(self, value: int, placement: Placement) -> None:
        """Frees one copy, unless it is the caller's."""
        known = self.problem.graph.values[value]
        if not known.owned and placement == known.tensor.placement:
            return
        address = self.address_of(value, placement)
        if address in self.shared:
            index = self.shared.index(address)
            self.shared = self.shared[:index] + self.shared[index + 1 :]
        elif address and address != NO_ADDRESS:
            self.heap = allocator.release(self.heap, address)
        self._forget(value, placement)
        self.actions.append(Free(value, placement))

    def retire(self, value: int) -> None:
        """Frees every copy of a value that has no more uses."""
        for placement, _ in self.copies_of(value):
            self.drop(value, placement)
        self.copies.pop(value, None)

    def fetch(self, value: int, target: Placement) -> None:
        """Makes a copy at the target, by the cheapest route that fits."""
        router, tensor = self.problem.router, self.problem.graph.values[value].tensor
        sources = [tensor.at(placement) for placement, _ in self.copies_of(value)]
        if len(sources) > 1:
            sources.sort(key=lambda source: router.cost(source, target))
        best = router.best(sources[0], target)
        if best is None:
            raise Misfit(f"no move is known to take an operand to {target}")
        before = self.heap, self.shared, self.cost, self.copies_of(value), len(self.actions)
        try:
            return self._follow(value, best.moves)
        except Misfit as misfit:
            first = misfit
        routes = (route for source in sources for route in router.all(source, target))
        for route in sorted(routes, key=lambda route: route.cost):
            self.heap, self.shared, self.cost = before[:3]
            self.set_copies(value, before[3])
            del self.actions[before[4] :]
            try:
                return self._follow(value, route.moves)
            except Misfit:
                continue
        raise first

    def evict(self, value: int, but: tuple[Placement, ...] = ()) -> None:
        """Takes a value out of L1, spilling it if no other copy would be left."""
        if self.problem.graph.values[value].mutable:
            return
        held = [placement for placement, _ in self.copies_of(value)]
        leaving = [placement for placement in held if placement.in_l1 and placement not in but]
        if len(leaving) == len(held):
            self.fetch(value, dram(held[0].tiled))
        for placement in leaving:
            self.drop(value, placement)

    def finish(self, parent: State, option: Option | None, evicted: tuple[int, ...]) -> State:
        actions = tuple(self.actions)
        return State(
            self.heap, self.copies, self.shared, self.cost, parent, actions, option, evicted
        )

    def _follow(self, value: int, moves: tuple[Option, ...]) -> None:
        for index, move in enumerate(moves):
            if self.address_of(value, move.call.results[0].placement) is not None:
                raise Misfit("the route passes a copy that exists")
            self.run(Run(move, (value,), (value,), None))
            if index:
                self.drop(value, move.call.operands[0].placement)

    def _forget(self, value: int, placement: Placement) -> None:
        self.set_copies(value, tuple([c for c in self.copies_of(value) if c[0] != placement]))

    def _check_cap(self) -> None:
        chip = self.problem.chip
        cap = int(chip.l1_capacity * self.problem.settings.tensor_l1_usage_cap)
        if chip.l1_top - self.heap[-1][0] > cap and not self.force:
            excess = sum(size for _, size in self.heap) - cap
            if excess > 0:
                raise Misfit("tensors would exceed tensor-l1-usage-cap", excess)
