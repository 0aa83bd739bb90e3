"""ttnn-calibrate: fits the cost model to tt-metal profiler reports, or scores it on them."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from xdsl_ttnn.cli.process import run_command
from xdsl_ttnn.errors import Diagnostic, Position, TTNNError
from xdsl_ttnn.hardware.chip import CHIPS
from xdsl_ttnn.opmodel.cost import CostModel
from xdsl_ttnn.opmodel.cost.constants import to_json
from xdsl_ttnn.opmodel.cost.evaluate import predictions, score, scores_by_kind
from xdsl_ttnn.opmodel.cost.fit import refit, samples_of
from xdsl_ttnn.opmodel.cost.profile import Profile, read_profile

_EXAMPLES = """examples:
  ttnn-calibrate ops_perf_results.csv -o costs.json
  ttnn-calibrate --evaluate other_results.csv --cost-model costs.json --json
"""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ttnn-calibrate",
        description="Fits the cost model to tt-metal profiler reports, or scores it on them.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("profiles", nargs="+", metavar="PROFILE.csv", help="profiler reports")
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("-o", "--output", metavar="FILE", help="fit, and write the constants here")
    action.add_argument("--evaluate", action="store_true", help="score the model; fit nothing")
    parser.add_argument(
        "--cost-model",
        metavar="FILE",
        help="the constants to score, or to start the fit from (default: the built-in ones)",
    )
    parser.add_argument(
        "--arch",
        type=lambda name: {"wormhole": "wormhole_b0"}.get(name.lower(), name.lower()),
        choices=list(CHIPS),
        help="the reports' chip (default: as each names it, or else inferred)",
    )
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    return parser


def _read(path: str, arch: str | None) -> Profile:
    profile = read_profile(path, arch)
    if profile.chip_source == "assumed":
        message = f"nothing tells the chip, so {profile.chip.arch} is assumed; set it with --arch"
        print(Diagnostic("warning", message, Position(path)), file=sys.stderr)
    for warning in profile.warnings:
        print(warning, file=sys.stderr)
    return profile


def _warn_of_unfitted(profiles: Sequence[Profile], output: str) -> None:
    """The file holds every chip's constants, and would seem to be fitted for all of them."""
    for arch in CHIPS:
        if all(profile.chip.arch != arch for profile in profiles):
            message = f"no report is of a {arch}, so its own constants stay as they were"
            note = "the constants that all chips share have been refitted"
            print(Diagnostic("warning", message, Position(output), (note,)), file=sys.stderr)


def _write(output: str, text: str, profiles: Sequence[Profile]) -> None:
    try:
        if os.path.exists(output) and any(os.path.samefile(output, p.name) for p in profiles):
            raise TTNNError("the output would overwrite a report", Position(output))
        Path(output).write_text(text, encoding="utf-8")
    except OSError as error:
        message = f"cannot write the cost model: {error.strerror}"
        raise TTNNError(message, Position(output)) from None


def _as_json(model: CostModel, profiles: Sequence[Profile]) -> str:
    found = predictions(model, profiles)
    reports = [{"file": p.name, "arch": p.chip.arch, "arch_from": p.chip_source} for p in profiles]
    kinds = {kind: result._asdict() for kind, result in scores_by_kind(found).items()}
    return json.dumps({**score(found)._asdict(), "reports": reports, "kinds": kinds}, indent=2)


def _as_table(model: CostModel, profiles: Sequence[Profile]) -> str:
    found = predictions(model, profiles)
    total = score(found)
    lines = [f"{p.name}: {p.chip.arch} ({p.chip_source})" for p in profiles]
    lines.append("\nEstimated against measured kernel times:")
    lines.append(f"{'kind':24} kernels median_error total_ratio")
    for kind, row in [*scores_by_kind(found).items(), ("all", total)]:
        lines.append(f"{kind:24} {row.kernels:7} {row.median_error:12.2f} {row.total_ratio:11.2f}")
    lines.append(f"covered_share {total.covered_share:.2f}")
    return "\n".join(lines)


def _run(args: argparse.Namespace) -> int:
    model = CostModel.default() if args.cost_model is None else CostModel.load(args.cost_model)
    profiles = [_read(path, args.arch) for path in args.profiles]
    if not args.evaluate:
        model = CostModel(refit(samples_of(profiles), model))
        _write(args.output, to_json(model.constants), profiles)
        _warn_of_unfitted(profiles, args.output)
        print(f"Wrote {args.output}. The scores are on the fitted reports.", file=sys.stderr)
    print((_as_json if args.json else _as_table)(model, profiles))
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return run_command("ttnn-calibrate", lambda: _run(_parser().parse_intermixed_args(argv)))


if __name__ == "__main__":
    sys.exit(main())
