"""Finds the fastest choices whose results stay within a budget of PCC.

It is a knapsack: from the most precise choices, take the steps that save the most time for their
estimated loss. Errors do not simply add up, so whole runs then settle how many steps fit.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from xdsl_ttnn.api import Progress
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.precision import menu
from xdsl_ttnn.precision.layers import Layer
from xdsl_ttnn.precision.retyping import Choices, Retyper
from xdsl_ttnn.precision.rules import Choice
from xdsl_ttnn.precision.sensitivity import PLAIN_RUNS, Sensitivity
from xdsl_ttnn.precision.simulation import Simulation, loss
from xdsl_ttnn.precision.spills import Savings

_TRIALS = 6
FEWEST_RUNS = 1 + PLAIN_RUNS + 1 + _TRIALS  # the reference, and one probe
_WORTH = 0.01  # the least share of a layer's time that is worth any loss
_AIM, _CLOSE = 0.95, 0.85  # shares of the allowance: a trial aims at one, and the other ends them


class Budget(NamedTuple):
    min_pcc: float
    margin: float  # the share of 1 - min_pcc that is left for other inputs, and for a card
    max_runs: int


class Found(NamedTuple):
    choices: Choices
    pcc: float
    pcc_costs: dict[Layer, float]  # estimates, scaled to add up to 1 - pcc


class _Step(NamedTuple):
    layers: tuple[Layer, ...]
    choice: Choice | None  # None narrows the layers' results
    saved_us: float
    loss: float


class _Trial(NamedTuple):
    steps: tuple[_Step, ...]
    estimated: float
    measured: float


def search(
    retyper: Retyper,
    simulation: Simulation,
    pinned: Choices,
    budget: Budget,
    spills: Savings,
    progress: Progress,
) -> Found:
    progress("running the function as it is", 0, 0)
    reference = simulation.run({}, False)
    if loss(reference, reference) is None:
        raise TTNNError("min-pcc has nothing to measure: no output holds floats that vary")
    first, steps = _priced_steps(retyper, simulation, pinned, budget, spills, progress)
    allowance, trials = (1 - budget.min_pcc) * (1 - budget.margin), list[_Trial]()
    least, room = sum(step.loss for step in first), _AIM * allowance
    while len(trials) < _TRIALS:
        progress("trying whole assignments", len(trials), _TRIALS)
        passed = any(trial.measured <= allowance for trial in trials)
        last_chance = len(trials) == _TRIALS - 1 and not passed
        taken = (*first, *_fitting(steps, 0 if last_chance else room - least))
        if any(trial.steps == taken for trial in trials):
            if passed or any(len(trial.steps) == len(first) for trial in trials):
                break
            room = sum(step.loss for step in taken) / 2
            continue
        found = simulation.run(retyper.retyped(_choices(taken)).calls, True)
        measured = loss(reference, found) or 0.0
        trials.append(_Trial(taken, sum(step.loss for step in taken), measured))
        if _CLOSE * allowance <= measured <= allowance:
            break
        room = _next_room(trials, allowance)
    return _best(trials, allowance, budget.min_pcc)


def _priced_steps(
    retyper: Retyper,
    simulation: Simulation,
    pinned: Choices,
    budget: Budget,
    spills: Savings,
    progress: Progress,
) -> tuple[list[_Step], list[_Step]]:
    """Each layer's most precise choice, and the steps from there, the best bargains first."""
    offers = {}
    for number, layer in enumerate(retyper.layers):
        progress("pricing each layer's choices", number, len(retyper.layers))
        offers[layer] = menu.candidates(retyper, layer, pinned.get(layer, {}))
    fastest = {
        layer: min(each, key=lambda one: one.time_us).choice for layer, each in offers.items()
    }
    regions = menu.regions(retyper, fastest, spills)
    values = {value for region in regions for value in region.values}
    probes = budget.max_runs - FEWEST_RUNS + 1
    sensitivity = Sensitivity(simulation, offers, values, probes, progress)
    first, steps = [], []
    for layer, each in offers.items():
        start, *rest = _descent(layer, each, sensitivity.of_candidates(layer))
        first.append(start)
        steps += rest
    for region in regions:
        lost = sum(map(sensitivity.of_narrowing, region.values))
        steps.append(_Step(region.layers, None, region.saved_us, lost))
    return first, sorted(steps, key=lambda step: step.loss / step.saved_us)


def _descent(
    layer: Layer, offers: Sequence[menu.Candidate], losses: Sequence[float]
) -> Iterator[_Step]:
    """The most precise candidate, and then the lower convex hull of loss over time."""
    points = [(lost, offer.time_us) for lost, offer in zip(losses, offers, strict=True)]
    at = points.index(min(points))
    yield _Step((layer,), offers[at].choice, 0.0, losses[at])
    while True:
        lost, time = points[at]
        faster = [index for index, (_, other) in enumerate(points) if other < time * (1 - _WORTH)]
        if not faster:
            return
        at = min(faster, key=lambda index: (losses[index] - lost) / (time - points[index][1]))
        yield _Step((layer,), offers[at].choice, time - points[at][1], max(losses[at] - lost, 0))


def _fitting(steps: Sequence[_Step], room: float) -> Iterator[_Step]:
    """A step that does not fit is skipped, and with it the layer's later ones."""
    stuck: set[tuple[Layer, ...]] = set()
    for step in steps:
        if step.loss < room and (step.choice is None or step.layers not in stuck):
            room -= step.loss
            yield step
        elif step.choice is not None:
            stuck.add(step.layers)


def _choices(steps: Sequence[_Step]) -> Mapping[Layer, Choice]:
    chosen = {step.layers[0]: step.choice for step in steps if step.choice is not None}
    narrowed = {layer for step in steps if step.choice is None for layer in step.layers}
    return {k: {**menu.NARROW, **v} if k in narrowed else v for k, v in chosen.items()}


def _next_room(trials: Sequence[_Trial], allowance: float) -> float:
    """The estimated loss at which a line through the nearest trials meets the aim."""
    under = [trial for trial in trials if trial.measured <= allowance]
    over = [trial for trial in trials if trial.measured > allowance]
    low = max(under, key=lambda trial: trial.estimated, default=_Trial((), 0.0, 0.0))
    high = min(over, key=lambda trial: trial.estimated, default=None)
    if high is None:
        return low.estimated * _AIM * allowance / low.measured if low.measured else float("inf")
    share = (_AIM * allowance - low.measured) / (high.measured - low.measured)
    return low.estimated + share * (high.estimated - low.estimated)


def _best(trials: Sequence[_Trial], allowance: float, min_pcc: float) -> Found:
    """The fastest trial that leaves the margin, or else the most precise if it meets the budget."""
    passed = [trial for trial in trials if trial.measured <= allowance]
    closest = min(trials, key=lambda trial: trial.measured)
    best = max(passed, key=lambda each: sum(step.saved_us for step in each.steps), default=closest)
    if (pcc := 1 - best.measured) < min_pcc:
        message = f"min-pcc={min_pcc} is out of reach: the most precise choice gives {pcc:.6f}"
        raise TTNNError(message)
    costs: defaultdict[Layer, float] = defaultdict(float)
    scale = best.measured / best.estimated if best.estimated else 0.0
    for step in best.steps:
        for layer in step.layers:
            costs[layer] += scale * step.loss / len(step.layers)
    return Found(_choices(best.steps), pcc, {layer: round(costs[layer], 9) for layer in costs})
