"""ttnn-opt's command line."""

from __future__ import annotations

import argparse
import os
import re
import sys
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import MISSING, fields
from functools import partial
from typing import NoReturn

from xdsl_ttnn.cli.opt.outputs import TARGETS
from xdsl_ttnn.cli.process import write_stdout
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.transforms.base import TTNNPass
from xdsl_ttnn.transforms.pipeline import PASSES, make_pass, parse_pipeline

_USAGE = "ttnn-opt [FILE] [--PASS[='OPTION=VALUE ...'] ...] [-o OUT]"
_DESCRIPTION = """Decides where every tensor of a TTNN program lives on a Tenstorrent chip.
Passes run in the order given. With none, the file is verified and written back."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise TTNNError(f"{message}; see --help")

    def format_help(self) -> str:
        sections = ["\n".join(_option_lines(kind)) for kind in PASSES.values() if fields(kind)]
        return "\n".join([super().format_help(), *sections])


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    """`passes` holds the passes, ready to run."""
    words = sys.argv[1:] if argv is None else argv
    early = _Parser(add_help=False, allow_abbrev=False)
    _add_load(early)
    for path in dict.fromkeys(early.parse_known_args(words)[0].load):  # they add to the flags
        from xdsl_ttnn.extend import load

        load(path)
    parser = _Parser("ttnn-opt", _USAGE, _DESCRIPTION, allow_abbrev=False)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    _add_files(parser)
    _add_load(parser)
    _add_passes(parser)
    _add_views(parser)
    _add_testing(parser)
    arguments = parser.parse_args(_with_pass_values(words))
    if arguments.version:
        from importlib.metadata import version

        write_stdout(f"ttnn-opt {version('xdsl-ttnn')}, on xDSL {version('xdsl')}\n".encode())
        parser.exit()
    return arguments


def _add_files(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", nargs="?", default="-", metavar="FILE", help="TTNN IR (default: standard input)")
    add("-o", "--output-file", default="-", metavar="OUT", help="(default: standard output)")
    add("-t", "--target", choices=TARGETS, default="mlir", help="what to write (default: mlir)")
    add("--function", metavar="NAME", help="the function that -t python runs (default: the entry)")
    add("--module", type=int, metavar="N", help="its module, from 1, if the file has several")
    add(
        "--syntax",
        type=int,
        choices=(1, 2, 3, 4),
        help="tt-mlir's syntax generation, where the file doesn't tell (default: the newest)",
    )
    add("--version", action="store_true", help="show the version and exit")


def _add_load(parser: argparse.ArgumentParser) -> None:
    text = "run a Python file that adds passes, rewrites or policies"
    parser.add_argument("--load", action="append", default=[], metavar="FILE.py", help=text)


def _add_passes(parser: argparse.ArgumentParser) -> None:
    add = partial(parser.add_argument_group("passes").add_argument, dest="passes", default=[])
    for name, kind in PASSES.items():
        summary = (kind.__doc__ or "").strip().partition("\n")[0].replace("%", "%%")
        make = partial(make_pass, name)
        add(f"--{name}", action="append", type=make, metavar="OPTIONS", help=summary)
    add(
        "-p",
        "--passes",
        "--pass-pipeline",
        action="extend",
        type=parse_pipeline,
        metavar="PIPELINE",
        help="passes as 'ttnn-optimizer{effort=3},ttnn-check-memory'",
    )


def _add_views(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("looking at a plan, or at a file as it is").add_argument
    add("--report", metavar="FILE.html", help="write a page with L1 over time, graph and reasons")
    add("--stats", metavar="FILE.json", help="write figures and each op's decision as JSON")
    add("--diff", metavar="OTHER.mlir", help="list how another plan of the model differs")
    add(
        "--profile",
        metavar="FILE.csv",
        help="a card's ops_perf_results report: show its times beside the estimates, and plan "
        "with them",
    )
    add(
        "--summary",
        action=argparse.BooleanOptionalAction,
        help="print before and after on stderr (default: after optimizing, on a terminal)",
    )
    add(
        "--explain",
        action="append",
        default=[],
        metavar="NAME",
        help="print on stderr why an op, by location name or SSA name, is placed as it is",
    )


def _add_testing(parser: argparse.ArgumentParser) -> None:
    add = partial(parser.add_argument_group("testing").add_argument, action="store_true")
    add("--split-input-file", help="treat the pieces between '// -----' lines separately")
    add(
        "--verify-diagnostics",
        help="compare diagnostics with the file's expected-error comments; "
        "if it has none, print them on stdout and exit with 0",
    )


def _with_pass_values(argv: Sequence[str]) -> list[str]:
    """A pass flag takes the next word only if that is options. One dash will do, as in MLIR."""
    words = list(argv)
    for index, word in enumerate(words):
        name, has_value, _ = word.lstrip("-").partition("=")
        if word.startswith("-") and name in PASSES:
            following = "".join(words[index + 1 : index + 2])
            is_options = re.match(r"\w[\w-]*=", following) and not os.path.exists(following)
            words[index] = f"--{word.lstrip('-')}{'' if has_value or is_options else '='}"
    return words


def _option_lines(kind: type[TTNNPass]) -> Iterator[str]:
    from xdsl_ttnn.analysis.planner import POLICIES

    yield f"options of --{kind.name}:"
    for name, option in zip(kind.option_names(), fields(kind), strict=True):
        default = "" if option.default in (None, MISSING) else str(option.default)
        default = default.lower() if isinstance(option.default, bool) else default
        text = kind.option_help.get(name, "").replace("{policies}", ", ".join(POLICIES))
        yield f"  {name}={default or '...'}"
        yield from textwrap.wrap(text, 79, initial_indent=" " * 8, subsequent_indent=" " * 8)
    yield ""
