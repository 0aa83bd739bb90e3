"""The bound and the highest effort, against exhaustive search on small generated graphs.

The search shares the legal calls and the routes with the planner, and none of its pruning,
messages or beam.
"""

import math
import random
from itertools import chain, combinations, permutations, product

import pytest

from xdsl_ttnn import Builder, Settings, programs
from xdsl_ttnn.analysis.planner import POLICIES, Planner, plan_programs
from xdsl_ttnn.analysis.search.machine import Machine, keep_all
from xdsl_ttnn.hardware.chip import WORMHOLE
from xdsl_ttnn.opmodel.cost import CostModel
from xdsl_ttnn.opmodel.model import AnalyticalModel

ROOMY = WORMHOLE._replace(rows=1, columns=2)
TIGHT = ROOMY._replace(l1_size=ROOMY.l1_size - ROOMY.l1_capacity + 100_000)
COSTS = CostModel.default()


def small_program(seed, ops):
    rng, builder = random.Random(seed), Builder()
    values = [builder.input((rng.choice([64, 128]), 256))]
    unused = []
    for _ in range(ops):
        x, y = rng.choice(values[-2:]), rng.choice(values)
        kind = rng.choice(["relu", "add", "add", "matmul", "softmax"])
        if kind == "add":
            made = builder.elementwise("add", x, y)
        elif kind == "matmul":
            made = builder.matmul(x, builder.parameter((256, 256)))
        else:
            made = builder.softmax(x) if kind == "softmax" else builder.elementwise(kind, x)
        unused = [v for v in unused if v != x and (kind != "add" or v != y)] + [made]
        values.append(made)
    return programs(builder.finish(*unused))[0]


def valid_orders(graph):
    for order in permutations(range(len(graph.ops))):
        if all(order.index(p) < order.index(op) for op in order for p in graph.predecessors[op]):
            yield order


def subsets(items):
    return chain.from_iterable(combinations(items, size) for size in range(len(items) + 1))


def keep_newest(value, uses, held):
    return held[-1:]


def keep_oldest(value, uses, held):
    return held[:1]


def successors(machine, state, position, allowance):
    options = machine.problem.choices[machine.order[position]].options
    affordable = [option for option in options if state.cost + option.cost <= allowance]
    victims = subsets(machine.resident(state.copies, position - 1))
    for evicted, option in product(victims, affordable):
        for keep in keep_all, keep_newest, keep_oldest:
            after = machine.attempt(state, position, option, keep, evicted)
            if after and after.cost <= allowance:
                yield after
            elif after and machine.problem.chip == ROOMY:
                break  # with room to spare, dropping a copy makes this step no cheaper


def exhaustive_optimum(problem, ceiling):
    """Every order, call and set of evictions.

    It skips only the states that would pass the ceiling even if the rest ran with no moves.
    """
    least = [min(option.cost for option in choices.options) for choices in problem.choices]
    best = math.inf
    for order in valid_orders(problem.graph):
        machine = Machine(problem, order)
        states = [machine.start()]
        for position in range(len(order)):
            allowance, reached = ceiling - sum(least[op] for op in order[position + 1 :]), {}
            for after in (a for s in states for a in successors(machine, s, position, allowance)):
                key = frozenset(after.copies.items()), after.heap
                if key not in reached or after.cost < reached[key].cost:
                    reached[key] = after
            states = list(reached.values())
        best = min([best, *(state.cost for state in states)])
    return best


def plan(program, chip, **options):
    return plan_programs([program], Settings(**options), AnalyticalModel(chip), COSTS)[0]


@pytest.mark.parametrize("chip", [ROOMY, TIGHT], ids=["roomy", "tight"])
@pytest.mark.parametrize("seed", range(6))
def test_the_bound_is_below_the_optimum_which_the_highest_effort_finds(seed, chip):
    program = small_program(seed, 3 if chip is TIGHT else 4)
    best = plan(program, chip, effort=4)
    problem = Planner(Settings(effort=4), AnalyticalModel(chip), COSTS).problem(program)
    optimum = exhaustive_optimum(problem, ceiling=best.after.estimated_us + 1e-3)
    assert 0.5 * optimum < best.lower_bound_us <= optimum
    assert best.after.estimated_us == pytest.approx(optimum, rel=1e-6)


def test_the_tight_chip_is_tight():
    program = small_program(0, 4)
    roomy, tight = (plan(program, chip, effort=4).after for chip in (ROOMY, TIGHT))
    assert tight.estimated_us > roomy.estimated_us


def test_the_bound_ignores_policy_effort_and_pruning():
    program = small_program(1, 6)
    variants = [{"effort": 0}, {"max_legal_layouts": 0}, {"max_legal_layouts": 1}]
    variants += [{"memory_layout_analysis_policy": policy} for policy in POLICIES]
    plans = [plan(program, WORMHOLE, **options) for options in variants]
    assert len({each.lower_bound_us for each in plans}) == 1
    assert all(each.gap >= 0 for each in plans)
