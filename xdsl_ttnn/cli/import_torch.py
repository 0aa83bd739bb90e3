"""ttnn-import: turns a file from torch.export.save into TTNN IR and its weights."""

from __future__ import annotations

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from functools import partial

from xdsl_ttnn import api
from xdsl_ttnn.cli.process import run_command, write_stdout
from xdsl_ttnn.hardware.chip import CHIPS, WORMHOLE
from xdsl_ttnn.targets.files import Content, encode, write_arrays, write_files


def _arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="ttnn-import",
        description="Turns a file from torch.export.save into TTNN IR and its weights.",
        epilog="A .pt2 file can hold pickles, which run as it is loaded: trust its source.",
    )
    add = parser.add_argument
    add("file", metavar="MODEL.pt2")
    add("-o", "--output", default="-", metavar="OUT", help="the IR (default: standard output)")
    add("--weights", metavar="FILE.npz", help="save every argument, the example inputs included")
    add("--dtype", choices=("bf16", "f32"), default="bf16", help="of floats (default: bf16)")
    add(
        "--arch", choices=list(CHIPS), default=WORMHOLE.arch, help="the chip (default: %(default)s)"
    )
    args = parser.parse_args(argv)
    paths = [os.path.realpath(path) for path in (args.file, args.output, args.weights) if path]
    if len(set(paths) - {os.devnull}) < len(paths) - paths.count(os.devnull):
        parser.error("an output would overwrite another file of this command")
    return args


def _run(args: argparse.Namespace) -> int:
    from xdsl_ttnn.frontends.torch.exporting import load

    logging.disable(logging.WARNING)  # torch logs a traceback for a file that it cannot read
    document, arrays = api.from_torch(load(args.file), dtype=args.dtype, arch=args.arch)
    text, files = api.to_text(document), dict[str, Content]()
    if args.weights:
        files[args.weights] = partial(write_arrays, arrays)
    if args.output != "-":
        files[args.output] = text
    write_files(files)
    if args.output == "-":
        write_stdout(encode(text))
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return run_command("ttnn-import", lambda: _run(_arguments(argv)))


if __name__ == "__main__":
    sys.exit(main())
