"""Simplifies one planted graph, and judges the result."""

from benchmarks.planted.graph import draw
from xdsl_ttnn import check, compare, parse, simplify, to_text

# Of each element, relative to its size and the typical one. A few roundings may differ.
TOLERANCES = {False: 2.0**-14, True: 2.0**-4}


def trial(plant, seed, miss=False):
    """Returns whether the plant's rewrite fired. Raises if anything is wrong."""
    document, tapped = draw(plant, seed, miss)
    text, syntax = to_text(document), document.syntax
    before, after = parse(text, syntax=syntax), parse(text, syntax=syntax)
    (done,) = simplify(after)
    after = parse(to_text(after), syntax=syntax)
    fired = plant.rewrite in {each.name for each in done.fired}
    label = f"{plant.name}, seed {seed}{', near miss' * miss}"
    faults = {each.message for each in check(before)}
    new = [each for each in check(after) if each.severity == "error" and each.message not in faults]
    assert not new, f"{label}: {new[0]}"
    coarse = "bf16" in text.rpartition("system_desc")[2]
    comparison = compare(before, after, seed=seed, tolerance=TOLERANCES[coarse], checked=False)
    assert comparison, f"{label}: {comparison}"
    assert not (miss and fired), f"{label}: it fired"
    assert fired or miss or tapped or not plant.always, f"{label}: it did not fire"
    return fired
