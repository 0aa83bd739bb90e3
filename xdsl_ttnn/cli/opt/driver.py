"""One run of ttnn-opt. Nothing is written until everything is known."""

from __future__ import annotations

import os
import re
import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from xdsl_ttnn import api
from xdsl_ttnn.cli.opt.expectations import expectations, mismatches
from xdsl_ttnn.cli.opt.outputs import TARGETS, VIEWS, Compiled, diff_of, plans_of
from xdsl_ttnn.cli.process import report, write_stdout
from xdsl_ttnn.cli.progress import ProgressLine
from xdsl_ttnn.dialects.limits import MAX_FILE_BYTES
from xdsl_ttnn.errors import Diagnostic, Position, TTNNError
from xdsl_ttnn.syntax import decode
from xdsl_ttnn.targets.files import encode, write_files
from xdsl_ttnn.targets.summary import explain, summary
from xdsl_ttnn.transforms.pipeline import run_passes

STANDARD_STREAM = "-"
SEPARATOR = "// -----\n"
_SEPARATOR_LINE = re.compile(r"^[ \t]*// -----[ \t\r]*$", re.MULTILINE)
_NO_COMMENT = re.compile(r"^[ \t]*+(?!//)\S", re.MULTILINE)


@dataclass
class _Piece:
    compiled: Compiled | None = None
    diagnostics: list[Diagnostic] = field(default_factory=list)
    output: str = ""
    echo: str = ""  # diagnostics that --verify-diagnostics sends to stdout


def run(arguments: Namespace) -> int:
    _refuse_overwrites(arguments)
    filename = "<stdin>" if arguments.file == STANDARD_STREAM else arguments.file
    data = _read_stdin() if arguments.file == STANDARD_STREAM else api.read_bytes(filename)
    other = None if arguments.diff is None else api.load(arguments.diff, syntax=arguments.syntax)
    with ProgressLine(sys.stderr) as progress:
        sources = _split(decode(data, filename)) if arguments.split_input_file else [data]
        pieces = [_compile(source, filename, arguments, progress) for source in sources]
        compiled = [piece.compiled for piece in pieces if piece.compiled]
        files = _views(compiled, arguments, progress)
        if other and compiled:
            files[STANDARD_STREAM] = diff_of(compiled, other, arguments)
        remarks = _remarks(compiled, arguments)
    diagnostics = [diagnostic for piece in pieces for diagnostic in piece.diagnostics]
    complete = not _any_error(diagnostics)
    if arguments.verify_diagnostics:
        diagnostics = _verify(pieces, data, filename)
    for diagnostic in diagnostics:
        report("ttnn-opt", diagnostic)
    if arguments.output_file == STANDARD_STREAM:
        # The good pieces of a split file are still of use. A view takes the IR's place here.
        files.setdefault(STANDARD_STREAM, SEPARATOR.join(p.echo + p.output for p in pieces))
    else:
        files.setdefault(STANDARD_STREAM, "".join(piece.echo for piece in pieces))
        if complete and not _any_error(diagnostics):
            files[arguments.output_file] = SEPARATOR.join(piece.output for piece in pieces)
    _write(files)
    print(remarks, end="", file=sys.stderr)
    return int(_any_error(diagnostics))


def _any_error(diagnostics: Sequence[Diagnostic]) -> bool:
    return any(diagnostic.severity == "error" for diagnostic in diagnostics)


def _view_paths(arguments: Namespace) -> dict[str, str]:
    return {view: path for view in VIEWS if (path := getattr(arguments, view))}


def _refuse_overwrites(arguments: Namespace) -> None:
    """Only the main output may replace the input, and no output another."""
    taken = {os.path.realpath(path) for path in (arguments.file, arguments.output_file)}
    taken -= {os.devnull, os.path.realpath(STANDARD_STREAM)}
    if arguments.diff:
        taken |= {os.path.realpath(path) for path in (arguments.diff, STANDARD_STREAM)}
    kept = {os.path.realpath(path) for path in (arguments.profile, *arguments.load) if path}
    if os.path.realpath(arguments.output_file) in kept:
        raise TTNNError("-o would overwrite another input", Position(arguments.output_file))
    taken |= kept
    for view, path in _view_paths(arguments).items():
        if os.path.realpath(path) in taken:
            raise TTNNError(f"--{view} would overwrite the input or another output", Position(path))
        taken.add(os.path.realpath(path))


def _read_stdin() -> bytes:
    if sys.stdin is None:
        raise TTNNError("no input: name a file, or give one on standard input")
    if sys.stdin.isatty():
        print("ttnn-opt: reading standard input; Ctrl-D ends it (see --help)", file=sys.stderr)
    return sys.stdin.buffer.read(MAX_FILE_BYTES + 1)


def _split(text: str) -> list[str]:
    """The pieces with more than comments. Blank lines before each keep its line numbers."""
    pieces, skipped = [], 0
    for piece in _SEPARATOR_LINE.split(text):
        if _NO_COMMENT.search(piece):
            pieces.append("\n" * skipped + piece)
        skipped += piece.count("\n")
    return pieces or [text]


def _compile(
    source: str | bytes, filename: str, arguments: Namespace, progress: ProgressLine
) -> _Piece:
    piece = _Piece()
    shown = arguments.summary, arguments.explain, arguments.diff, arguments.profile
    with_plans = any(shown) or bool(_view_paths(arguments))
    try:
        progress("reading")
        read = partial(api.parse, source, filename, syntax=arguments.syntax)
        document = read()
        if arguments.profile is not None:
            from xdsl_ttnn.transforms.profiling import use_profile_before

            progress("matching the profile")
            piece.diagnostics += use_profile_before(
                arguments.passes, document, arguments.profile, read
            )
        outcome = run_passes(document, arguments.passes, progress=progress, with_plans=with_plans)
        piece.compiled = Compiled(document, outcome)
        piece.diagnostics += outcome.diagnostics
        if not outcome.errors:
            progress("writing")
            output = TARGETS[arguments.target](piece.compiled, arguments)
            piece.output = output.lstrip("\n") if arguments.split_input_file else output
    except TTNNError as error:
        piece.diagnostics.append(error.diagnostic)
    return piece


def _views(
    compiled: Sequence[Compiled], arguments: Namespace, progress: ProgressLine
) -> dict[str, str]:
    files = {}
    for view, path in _view_paths(arguments).items() if compiled else ():
        progress(f"writing {path}")
        files[path] = VIEWS[view](compiled, arguments)
    return files


def _remarks(compiled: Sequence[Compiled], arguments: Namespace) -> str:
    if not compiled:
        return ""
    plans = plans_of(compiled)
    by_default = bool(arguments.profile) or (sys.stderr.isatty() and not arguments.diff)
    wanted = by_default if arguments.summary is None else arguments.summary
    reports = [report for piece in compiled for report in piece.outcome.partitions]
    parts = [summary(plans)] if wanted and plans else []
    if not reports:
        return "\n".join([*parts, *(explain(plans, name) for name in arguments.explain)])
    from xdsl_ttnn.targets.mesh_summary import explain_with_splits, partition_summary

    parts = [partition_summary(reports), *parts] if wanted else []
    reasons = (explain_with_splits(reports, plans, name) for name in arguments.explain)
    return "\n".join([*parts, *reasons])


def _verify(pieces: Sequence[_Piece], data: bytes, filename: str) -> list[Diagnostic]:
    """The diagnostics that remain: as in mlir-opt if the file expects any, else as in xdsl-opt."""
    try:
        expected = expectations(decode(data, filename), filename)
    except TTNNError as error:
        if not any(error.diagnostic in piece.diagnostics for piece in pieces):
            raise
        expected = []
    if expected:
        return list(mismatches(expected, [d for piece in pieces for d in piece.diagnostics]))
    for piece in pieces:
        piece.echo = "".join(f"{diagnostic}\n" for diagnostic in piece.diagnostics)
    return []


def _write(files: dict[str, str]) -> None:
    write_files({path: text for path, text in files.items() if path != STANDARD_STREAM})
    write_stdout(encode(files[STANDARD_STREAM]))
