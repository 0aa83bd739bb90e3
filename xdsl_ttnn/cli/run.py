"""ttnn-run: executes TTNN IR with NumPy, or checks that two files give the same values."""

from __future__ import annotations

import argparse
import hashlib
import os
import sys
from collections.abc import Sequence
from functools import partial

import numpy as np

from xdsl_ttnn import api, sim
from xdsl_ttnn.cli.process import run_command
from xdsl_ttnn.dialects.limits import MAX_FILE_BYTES
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.graph.program import Step
from xdsl_ttnn.sim.executable import Executable
from xdsl_ttnn.sim.rounding import Array
from xdsl_ttnn.sim.saved_ops import OpVerdict, judge_ops
from xdsl_ttnn.targets.files import read_arrays, write_arrays, write_files

_EXAMPLES = """examples:
  ttnn-run model.mlir --inputs inputs.npz -o outputs.npz
  ttnn-run model.mlir --compare optimized.mlir
  ttnn-opt model.mlir --ttnn-partition | ttnn-run model.mlir --compare -
  ttnn-run plan.mlir --check-ops ops.npz
"""
_LISTED = 8  # a tensor with no more elements is printed whole


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ttnn-run",
        description="Executes TTNN IR with NumPy, on one simulated chip or a mesh.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("file", metavar="FILE", help="TTNN IR or TTIR; - for standard input")
    add("--compare", metavar="OTHER", help="fail unless this file gives the same values")
    add("--check-ops", metavar="FILE.npz", help="judge what FILE's script wrote for --save-ops")
    add(
        "--inputs",
        metavar="FILE.npz",
        help="arrays by ttir.name, or as arg0, arg1, ...; the rest are seeded",
    )
    add("--seed", type=int, metavar="N", help="for the inputs (default: 0)")
    add("-o", "--output", metavar="FILE.npz", help="save FILE's results and updated arguments")
    add("--save-inputs", metavar="FILE.npz", help="save the inputs, seeded ones included")
    add("--function", metavar="NAME", help="the function to run (default: the entry)")
    add("--module", type=int, metavar="N", help="in a file with several modules, counted from 1")
    add(
        "--tolerance",
        type=float,
        metavar="X",
        help="for --compare (default: bit for bit, or rounding if partitioned or simplified)"
        " or --check-ops (default: by the op and its data types)",
    )
    add(
        "--fidelity",
        action="store_true",
        help="give matmuls and convolutions the errors of their fidelity and accumulation",
    )
    add("--no-check", action="store_true", help="run even if the memory checker finds errors")
    return parser


def _arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _parser()
    args = parser.parse_args(argv)
    if args.tolerance is not None and args.compare is None and args.check_ops is None:
        parser.error("--tolerance needs --compare or --check-ops")
    for option in ("compare", "inputs", "seed", "output", "save_inputs"):
        if args.check_ops is not None and getattr(args, option) is not None:
            parser.error(f"--check-ops cannot go with --{option.replace('_', '-')}")
    if args.fidelity and (args.compare, args.check_ops) != (None, None):
        parser.error("--fidelity cannot go with --compare or --check-ops")
    args.seed = args.seed or 0
    if args.file == args.compare == "-":
        parser.error("only one file can come from standard input")
    taken = [os.path.realpath(path) for path in (args.file, args.compare, args.inputs) if path]
    for path in filter(None, (args.output, args.save_inputs)):
        if os.path.realpath(path) in taken:
            parser.error(f"writing {path} would overwrite another file of this command")
        taken.append(os.path.realpath(path))
    return args


def _load(path: str, args: argparse.Namespace) -> Executable:
    if path == "-":
        document = api.parse(sys.stdin.buffer.read(MAX_FILE_BYTES + 1), "<stdin>")
    else:
        document = api.load(path)
    return sim.executable_of(document, args.function, args.module)


def _save(outcome: sim.Outcome, args: argparse.Namespace) -> None:
    inputs = {f"arg{index}": values for index, values in enumerate(outcome.inputs)}
    files = (args.output, outcome.outputs()), (args.save_inputs, inputs)
    write_files({path: partial(write_arrays, arrays) for path, arrays in files if path})


def _described(values: Array) -> str:
    shape = "x".join(map(str, values.shape)) or "scalar"
    if values.size <= _LISTED:
        return f"{shape} [{', '.join(map(str, values.flat))}]"
    finite, facts = values[np.isfinite(values)], [shape]
    if finite.size:
        mean = finite.mean(dtype=np.float64)
        facts.append(f"min {finite.min():.6g}, max {finite.max():.6g}, mean {mean:.6g}")
    if finite.size < values.size:
        facts.append(f"{values.size - finite.size:,} not finite")
    return ", ".join([*facts, f"sha256 {hashlib.sha256(values.tobytes()).hexdigest()[:12]}"])


def _located(step: Step, message: str, *notes: str) -> TTNNError:
    op = step.call.kind if "." in step.call.kind else f"ttnn.{step.call.kind}"
    name, position = (step.origin.ssa_name, step.origin.position) if step.origin else ("", None)
    return TTNNError(message.format(f"{name} {op}".strip()), position, (str(step.call), *notes))


def _first_off(off: Sequence[OpVerdict], count: int) -> TTNNError:
    step, error, tolerance, (device, *at), found, expected = off[0]
    return _located(
        step,
        "{} is the first op whose values are off: "
        f"its error is {error:.3g}, over {tolerance:.3g}",
        f"at {at}, device {device} has {found:.6g} where {expected:.6g} is right",
        f"{len(off):,} of the {count:,} saved results are off",
    )


def _check_ops(executable: Executable, args: argparse.Namespace) -> int:
    saved = read_arrays(args.check_ops)
    verdicts, stopped_at = judge_ops(executable, saved, args.tolerance, not args.no_check)
    if off := [verdict for verdict in verdicts if verdict.off]:
        raise _first_off(off, len(verdicts))
    if stopped_at:
        before = f"no result before it is off ({len(verdicts):,} were saved)"
        raise _located(stopped_at, "the run stopped at {}, before its result was saved", before)
    if not verdicts:
        raise TTNNError("the check proves nothing: no op's result was saved")
    worst = max(verdict.error for verdict in verdicts)
    print(f"all {len(verdicts):,} results are right; the largest error is {worst:.3g}", flush=True)
    return 0


def _run(args: argparse.Namespace) -> int:
    first, checked = _load(args.file, args), not args.no_check
    if args.check_ops is not None:
        return _check_ops(first, args)
    inputs = None if args.inputs is None else read_arrays(args.inputs)
    if args.compare is None:
        outcome = sim.run(first, inputs, seed=args.seed, checked=checked, fidelity=args.fidelity)
        _save(outcome, args)
        for name, values in outcome.outputs().items():
            print(f"{name}: {_described(values)}", flush=True)
        return 0
    second = _load(args.compare, args)
    comparison = sim.compare(
        first, second, inputs, seed=args.seed, tolerance=args.tolerance, checked=checked
    )
    _save(comparison.outcomes[0], args)
    for verdict in comparison.verdicts:
        print(verdict, flush=True)
    if not comparison:
        raise TTNNError(comparison.conclusion)
    print(comparison.conclusion, flush=True)
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return run_command("ttnn-run", lambda: _run(_arguments(argv)))


if __name__ == "__main__":
    sys.exit(main())
