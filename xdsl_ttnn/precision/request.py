"""`set_precision`: from the user's request to the rewritten module and its reports."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence

from xdsl_ttnn import api
from xdsl_ttnn.analysis.options.pricing import Pricer
from xdsl_ttnn.errors import Diagnostic, TTNNError
from xdsl_ttnn.graph.precision import PrecisionReport
from xdsl_ttnn.precision import reporting
from xdsl_ttnn.precision.applying import apply
from xdsl_ttnn.precision.budget import Sample, Tuning
from xdsl_ttnn.precision.layers import Layer, layers_of, matches, value_for
from xdsl_ttnn.precision.retyping import Retyper
from xdsl_ttnn.precision.rules import VALUES, Rule, Setting, read_rules, rules_of
from xdsl_ttnn.precision.search import Budget
from xdsl_ttnn.reading import read_text
from xdsl_ttnn.rewrite.logical import LogicalFunction, LogicalModule
from xdsl_ttnn.simplifier.parameters import named_parameters

MARGIN, MAX_RUNS = 0.25, 256


def set_precision(
    ir: api.IR,
    *,
    weights: Setting = None,
    activations: Setting = None,
    fidelity: Setting = None,
    fp32_accumulation: Setting = None,
    file: api.FilePath | None = None,
    min_pcc: float | None = None,
    inputs: Sample | Sequence[Sample] | None = None,
    seeded: bool = False,
    margin: float | None = None,
    max_runs: int | None = None,
    save: api.FilePath | None = None,
    constants: Sequence[str] = (),
    device: api.Device | None = None,
    progress: api.Progress | None = None,
) -> list[PrecisionReport]:
    """Sets the types and the arithmetic of matmuls and convolutions, and leaves the IR in DRAM.

    Each setting is a value for every layer, or a dict of values by glob. They win over `file`.
    With `min_pcc`, a search on `inputs` chooses what they leave open, and `save` records it.
    """
    rules: list[Rule] = []
    if file is not None:
        rules += read_rules(os.fspath(file), read_text(os.fspath(file), "the precision file"))
    settings = weights, activations, fidelity, fp32_accumulation
    for option, setting in zip(VALUES, settings, strict=True):
        rules += rules_of(option, setting)
    modules, tuning = api.lifted(ir, device), None
    if min_pcc is not None:
        margin = MARGIN if margin is None else margin
        budget = Budget(min_pcc, margin, MAX_RUNS if max_runs is None else max_runs)
        tuning = Tuning(ir, modules, budget, inputs, seeded, save)
    elif seeded or any(each is not None for each in (inputs, margin, max_runs, save)):
        raise TTNNError("inputs, seeded, margin, max-runs and save are for a search: give min-pcc")
    elif not rules and file is None:
        raise TTNNError(f"no precision is asked for: give {', '.join(VALUES)}, file or min-pcc")
    entries = [function for module in modules for function in module.functions]
    parameters = named_parameters(entries, constants)
    logical = [LogicalModule(m.scope, Pricer(m.model, m.costs), parameters) for m in modules]
    by_function = {each.function: each for module in logical for each in module.functions}
    try:
        return _set([by_function[entry] for entry in entries], rules, tuning, progress)
    finally:  # also after an error, so that the IR is valid and computes what it did
        for module, taken_apart in zip(modules, logical, strict=True):
            taken_apart.legalize()
            module.finish()


def _set(
    functions: Sequence[LogicalFunction],
    rules: Sequence[Rule],
    tuning: Tuning | None,
    progress: api.Progress | None,
) -> list[PrecisionReport]:
    for function in functions:
        function.hoist_all()
    retypers = [Retyper(function, layers) for function, layers in layers_of(functions).items()]
    matched = matches(rules, [layer for retyper in retypers for layer in retyper.layers])
    choices = _choices(rules, matched)
    retyped = {retyper: retyper.retyped(choices) for retyper in retypers}
    kept = {layer: why for each in retyped.values() for layer, why in each.kept.items()}
    warnings, reports = tuple(reporting.unmet(matched, kept)), list[PrecisionReport]()
    if not rules and not tuning:
        warnings += (Diagnostic("warning", "the precision file sets nothing", None),)
    for retyper, each in retyped.items():
        name = retyper.function.function.sym_name.data
        report = PrecisionReport(name, (), () if reports else warnings)
        if tuning:
            each, report = tuning.search(retyper, choices, report, progress)
        else:
            report = report._replace(layers=tuple(reporting.described(retyper, each, {})))
        reports.append(report)
        apply(retyper, each)
    return reports


def _choices(
    rules: Sequence[Rule], matched: Mapping[Rule, list[Layer]]
) -> dict[Layer, dict[str, str]]:
    """The last rule that names a layer wins."""
    choices: defaultdict[Layer, dict[str, str]] = defaultdict(dict)
    for rule in rules:
        for layer in matched[rule]:
            if value := value_for(layer, rule):
                choices[layer][rule.option] = value
    return choices
