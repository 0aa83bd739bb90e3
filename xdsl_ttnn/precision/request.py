"""`set_precision`: from the user's request to the rewritten module and its reports."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence

from xdsl_ttnn import api
from xdsl_ttnn.analysis.options.pricing import Pricer
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.graph.precision import PrecisionReport
from xdsl_ttnn.precision import reporting
from xdsl_ttnn.precision.applying import apply
from xdsl_ttnn.precision.layers import Layer, layers_of, matches, value_for
from xdsl_ttnn.precision.retyping import Retyper
from xdsl_ttnn.precision.rules import VALUES, Rule, Setting, read_rules, rules_of
from xdsl_ttnn.reading import read_text
from xdsl_ttnn.rewrite.logical import LogicalFunction, LogicalModule
from xdsl_ttnn.simplifier.parameters import named_parameters


def set_precision(
    ir: api.IR,
    *,
    weights: Setting = None,
    activations: Setting = None,
    fidelity: Setting = None,
    fp32_accumulation: Setting = None,
    file: api.FilePath | None = None,
    constants: Sequence[str] = (),
    device: api.Device | None = None,
) -> list[PrecisionReport]:
    """Sets the types and the arithmetic of matmuls and convolutions, and leaves the IR in DRAM.

    Each setting is a value for every layer, or a dict of values by glob. They win over `file`.
    """
    rules: list[Rule] = []
    if file is not None:
        rules += read_rules(os.fspath(file), read_text(os.fspath(file), "the precision file"))
    settings = weights, activations, fidelity, fp32_accumulation
    for option, setting in zip(VALUES, settings, strict=True):
        rules += rules_of(option, setting)
    if not rules and file is None:
        raise TTNNError(f"no precision is asked for: give {', '.join(VALUES)} or file")
    modules = api.lifted(ir, device)
    entries = [function for module in modules for function in module.functions]
    parameters = named_parameters(entries, constants)
    logical = [LogicalModule(m.scope, Pricer(m.model, m.costs), parameters) for m in modules]
    by_function = {each.function: each for module in logical for each in module.functions}
    try:
        return _set([by_function[entry] for entry in entries], rules)
    finally:  # also after an error, so that the IR is valid and computes what it did
        for module, taken_apart in zip(modules, logical, strict=True):
            taken_apart.legalize()
            module.finish()


def _set(functions: Sequence[LogicalFunction], rules: Sequence[Rule]) -> list[PrecisionReport]:
    for function in functions:
        function.hoist_all()
    retypers = [Retyper(function, layers) for function, layers in layers_of(functions).items()]
    matched = matches(rules, [layer for retyper in retypers for layer in retyper.layers])
    choices = _choices(rules, matched)
    retyped = {retyper: retyper.retyped(choices) for retyper in retypers}
    kept = {layer: why for each in retyped.values() for layer, why in each.kept.items()}
    warnings, reports = tuple(reporting.unmet(matched, kept)), list[PrecisionReport]()
    for retyper, each in retyped.items():
        layers = tuple(reporting.described(retyper, each, {}))
        name = retyper.function.function.sym_name.data
        reports.append(PrecisionReport(name, layers, () if reports else warnings))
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
