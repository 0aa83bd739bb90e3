"""The precision that layers were given, in words and in a table."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

from xdsl_ttnn.graph.precision import LayerPrecision, PrecisionReport

_COLUMNS = "layers", "weights", "activations", "fidelity", "sums", "estimated saving"


def precision_sentence(reports: Sequence[PrecisionReport]) -> str:
    layers = [layer for report in reports for layer in report.layers]
    saved = sum(layer.saved_us for layer in layers)
    effect = f"{'saves' if saved >= 0 else 'costs'} an estimated {abs(saved):,.1f} µs"
    sentences = [f"The precision of {_count(len(layers))} {effect}."]
    sentences += (
        f"A search of {report.runs:,} runs found a PCC of {report.pcc:.5f} on the simulator, "
        f"for a budget of {report.min_pcc:g}."
        for report in reports
        if report.pcc is not None
    )
    kept = Counter(why for layer in layers for why in layer.kept)
    sentences += (f"Not applied to {_count(count)}, {why}." for why, count in kept.items())
    return " ".join(sentences)


def precision_table(reports: Sequence[PrecisionReport]) -> tuple[tuple[str, ...], ...]:
    """A row for the layers that run alike, those that save the most first."""
    alike: defaultdict[tuple[str, ...], list[LayerPrecision]] = defaultdict(list)
    for layer in (layer for report in reports for layer in report.layers):
        sums = "f32" if layer.fp32_accumulation else "bf16"
        alike[layer.weights, layer.activations, layer.fidelity, sums].append(layer)
    searched = any(report.pcc is not None for report in reports)
    rows = [(*_COLUMNS, *["PCC cost"] * searched, "such as")]
    for form, layers in sorted(alike.items(), key=lambda item: -_saved(item[1])):
        cost = f"{sum(layer.pcc_cost or 0 for layer in layers):.5f}"
        example = max(layers, key=lambda layer: layer.saved_us).name
        saved = f"{_saved(layers):,.1f} µs"
        rows.append((f"{len(layers):,}", *form, saved, *[cost] * searched, example))
    return tuple(rows) if alike else ()


def precision_lines(reports: Sequence[PrecisionReport]) -> list[str]:
    """A search's table, a row to a line, for a terminal that has not asked for the summary."""
    line = "{} x {} weights, {} results, {}, {} sums: saves {}, costs {} of PCC"
    return [line.format(*row) for row in precision_table(reports)[1:]]


def _saved(layers: Sequence[LayerPrecision]) -> float:
    return sum(layer.saved_us for layer in layers)


def _count(layers: int) -> str:
    return f"{layers:,} layer{'s' * (layers != 1)}"
