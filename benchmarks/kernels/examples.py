"""Finds small calls of a class, among what the rules propose for shrunk ops."""

import math
import random
from collections import defaultdict
from functools import cache
from typing import NamedTuple

from benchmarks.kernels.shrinking import plainer, shrunk, with_raw_weights, with_users_first, work
from xdsl_ttnn import sim
from xdsl_ttnn.analysis.options.layouts import in_dram, paged, sharded_layouts
from xdsl_ttnn.analysis.options.pricing import Option, Pricer
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.program import Program, Step
from xdsl_ttnn.graph.record import EMPTY
from xdsl_ttnn.hardware.placement import dram, l1_interleaved
from xdsl_ttnn.hardware.sharding import shardings
from xdsl_ttnn.hardware.tensor import TILE, Tensor
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.opmodel.cost import CostModel
from xdsl_ttnn.opmodel.evidence import class_of
from xdsl_ttnn.opmodel.evidence.classes import op_of
from xdsl_ttnn.opmodel.matmul.dram_sharded import over_banks
from xdsl_ttnn.opmodel.rule import Space
from xdsl_ttnn.opmodel.rules import RULES
from xdsl_ttnn.sim.executable import model_of

# The seconds that successive draws may take to run. Some regimes need larger shapes.
BUDGETS = 0.15, 0.15, 0.15, 0.3, 0.3, 0.3, 0.6, 0.6, 1.2, 1.2, 2.5, 5
KEPT = 60  # of one op's proposals, for each class
MOVED_SHAPES = (
    *((1, 1, 192, 128), (2, 96, 320), (1, 1, 160, 224), (1, 2, 50, 96)),
    *((1, 1, 98, 72), (3, 32, 100), (1, 1, 128, 36), (1, 1, 60, 18)),
)


class Origin(NamedTuple):
    """An op of a file, for which the rules propose calls of some class."""

    call: Call
    fixed: tuple[bool, ...]


@cache
def pricer(chip):
    return Pricer(model_of(chip), CostModel.default())


def alone(call, chip):
    """The executable that makes just this call."""
    count = len(call.operands)
    results = tuple(range(count, count + len(call.results)))
    step = Step(call, tuple(range(count)), results)
    program = Program("main", call.operands, (step,), results, explicit_frees=False)
    return sim.of_program(program, chip=chip)


def described(call):
    def spelled(tensor):
        shard = tensor.placement.shard
        where = "/{}x{}".format(*shard) if shard else "/l1" if tensor.placement.in_l1 else ""
        return "x".join([*map(str, tensor.shape), tensor.dtype]) + where

    sides = (" ".join(map(spelled, side)) for side in (call.operands, call.results))
    return "{} {} -> {}".format(call.kind, *sides).strip()


def moves(chip, rng, shape, dtype="bf16"):
    """Moves between every two schemes and page layouts, on a sample of their shards."""
    places = []
    for tiled in True, False:
        by_form = defaultdict(list)
        for placement in shardings(shape, chip, tiled):
            tensor = Tensor(shape, dtype, placement)
            by_form[class_of(Call("typecast", EMPTY, (tensor,), ()))].append(placement)
        places += [dram(tiled), l1_interleaved(tiled)]
        places += [p for alike in by_form.values() for p in rng.sample(alike, min(2, len(alike)))]
    for source in places:
        for target in dict.fromkeys([*places, source._replace(tiled=not source.tiled)]):
            kind = "to_memory_config" if source.tiled == target.tiled else "to_layout"
            if source != target:
                ends = ((Tensor(shape, dtype, placement),) for placement in (source, target))
                yield Call(kind, EMPTY, *ends)


class Examples:
    """The calls drawn so far for one chip. A draw for one class fills others too."""

    def __init__(self, chip, seed):
        self.chip, self._seed = chip, seed
        self._drawn = defaultdict(list)
        self._moves = None
        self._compiled = set()  # of each call that was found: its op with each tensor

    def move_classes(self):
        """Those that have a legal move with no hazard."""
        return [
            name for name, calls in self._drawn_moves().items() if any(map(self._vetted, calls))
        ]

    def _drawn_moves(self):
        if self._moves is None:
            rng = random.Random(self._seed)
            self._moves = self._add(
                (c for s in MOVED_SHAPES for c in moves(self.chip, rng, s)), rng
            )
        return self._moves

    def find(self, name, origins, taken, plain=False):
        """A call of the class that is legal, has no hazard and is not described in `taken`."""
        rng = random.Random(f"{self._seed} {name} {len(taken)}")
        if name.partition(":")[0] in unruled.MOVES:
            self._drawn_moves()
        for seconds in BUDGETS:
            if found := self._pick(name, taken, plain, seconds, rich=True):
                return found
            if origins:
                self._draw(rng.choice(origins), rng, seconds, plain)
            if seconds > BUDGETS[0] and (found := self._pick(name, taken, plain, seconds)):
                return found
        return self._pick(name, taken, plain, 4 * BUDGETS[-1])

    def baseline(self, call):
        """The same op as the library runs it by itself, from DRAM."""
        proposals = self._proposals(in_dram(call), (False,) * len(call.operands), self.chip)
        return next(filter(None, map(self._vetted, proposals)), None)

    def _pick(self, name, taken, plain, seconds, rich=False):
        drawn = self._drawn[name]
        for call in sorted(drawn, key=lambda call: len(_parts(call) - self._compiled)):
            if work(call) > 1.5 * seconds or (plain and not _is_plain(call)):
                continue
            if rich and not _is_rich(call):
                continue
            drawn.remove(call)
            call = self._vetted(call)
            new = call and class_of(call) == name and described(call) not in taken
            if new and self._simulates(call):
                self._compiled |= _parts(call)
                return call
        return None

    def _draw(self, origin, rng, seconds, plain):
        start = with_users_first(plainer(origin.call) if plain else origin.call)
        start = with_raw_weights(start)
        if work(start) <= seconds:
            self._add([start], rng)
        small = shrunk(in_dram(start), rng, seconds)
        small = small._replace(operands=tuple(map(self._over_banks, small.operands)))
        # On few cores and in little L1, small shapes too are cut into several blocks.
        chip = self.chip
        cramped = chip._replace(rows=rng.randint(2, 3), columns=rng.choice([2, 3, chip.columns]))
        if "kernel_size" in small.attrs:  # the library cuts a convolution for the whole grid
            cramped = chip._replace(
                l1_size=chip.l1_size - chip.l1_capacity * rng.randint(4, 7) // 8
            )
        for call in dict.fromkeys([small, paged(small, origin.fixed, tiled=False)]):
            for each in chip, cramped:
                self._add(self._proposals(call, origin.fixed, each), rng)

    def _over_banks(self, tensor):
        """A shrunk weight that was sharded in DRAM needs shards of its new size."""
        sharded = tensor.placement.sharded and not tensor.placement.in_l1
        return tensor.at(over_banks(tensor, self.chip)) if sharded else tensor

    def _proposals(self, call, fixed, chip):
        space = Space(chip, lambda t: sharded_layouts(t.at(dram(t.tiled)), chip), fixed, True)
        return RULES[call.kind].propose(call, space)

    def _add(self, calls, rng):
        by_class = defaultdict(list)
        for call in calls:
            by_class[class_of(call)].append(call)
        for name, alike in by_class.items():
            rng.shuffle(alike)
            self._drawn[name] += alike[:KEPT]
        return by_class

    def _vetted(self, call):
        found = pricer(self.chip).vet(call)
        return found.call if isinstance(found, Option) else None

    def _simulates(self, call):
        try:
            sim.run(alone(call, self.chip), checked=False)
        except TTNNError:
            return False
        return True


def _is_plain(call):
    """A rule may give its proposals a compute config, so attributes do not count."""
    return plainer(call)._replace(attrs=call.attrs) == call


def _parts(call):
    """Readers and writers are compiled for their tensors. Reusing those saves most of the time."""
    return {(op_of(call), *pair) for pair in enumerate((*call.operands, *call.results))}


def _is_rich(call):
    """One core, or one tile on each, would hide most faults of a sharded call."""
    placements = [t.placement for t in (*call.operands, *call.results) if t.placement.shard]
    least = [TILE * TILE if p.tiled else p.shard[1] for p in placements]
    several = (math.prod(p.shard) > size for p, size in zip(placements, least, strict=True))
    planar = all(min(p.grid) > 1 for p in placements if p.scheme == "block_sharded")
    return not placements or (planar and any(several) and min(p.core_count for p in placements) > 1)
