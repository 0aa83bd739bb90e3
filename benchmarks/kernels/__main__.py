"""Runs the classes of calls that the record lacks with real kernels, and adds them to it.

    tools/launch benchmarks.kernels model.mlir             what this file's plan would use
    tools/launch benchmarks.kernels model.mlir --offered   and all that its ops are offered
    tools/launch benchmarks.kernels --moves --graphs 100
    tools/launch benchmarks.kernels                        only print the counts

Stop it at any time: it goes on from the record. See docs/kernels.md.
"""

import argparse
import os
import shlex
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.kernels import graphs
from benchmarks.kernels.calls import CallTrials
from benchmarks.kernels.device import Device
from benchmarks.kernels.ledger import Ledger
from benchmarks.kernels.wanted import Wanted
from xdsl_ttnn import TTNNError, api
from xdsl_ttnn.hardware.chip import CHIPS
from xdsl_ttnn.opmodel.evidence.record import (
    FAILED,
    FOLDER,
    PROVING,
    UNSUPPORTED,
    USED,
    proven_classes,
)
from xdsl_ttnn.opmodel.library.home import interpreter

GRAPHS = Path(__file__).with_name("graphs.txt")
PYTHON_VARIABLE = "XDSL_TTNN_KERNELS_PYTHON"


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("files", nargs="*", type=Path, metavar="FILE", help="TTNN IR")
    add("--simplify", action="store_true", help="lower and simplify the files first")
    add("--offered", action="store_true", help="every class on offer, not just the plans' own")
    add("--moves", action="store_true", help="moves between all schemes and page layouts")
    add("--only", default="", metavar="TEXT", help="just the classes whose names hold this")
    add("--passes", type=int, default=1, metavar="N", help="wanted of each class (default: 1)")
    add("--graphs", type=int, default=0, metavar="N", help="generated graphs wanted in all")
    add("--seed", type=int, default=0, metavar="N")
    add("--cite", choices=["tt-mlir", "tt-metal"], help="the files' own calls are this project's")
    add("--list", action="store_true", help="print the wanted classes that are unproven; run none")
    add("--arch", action="append", choices=list(CHIPS), help="a chip that is set up (default: all)")
    add(
        "--python",
        default=os.environ.get(PYTHON_VARIABLE),
        metavar="COMMAND",
        help=f"starts Python with ttnn; {{arch}} stands for the chip (default: ${PYTHON_VARIABLE},"
        " or that of ttnn-library-setup)",
    )
    add("--record", type=Path, metavar="FOLDER", help="another record than the package's")
    options = parser.parse_args()
    if options.cite and options.simplify:
        parser.error("--cite takes the files' own calls, which --simplify would replace")
    return options


def print_counts(ledger, graphs_path):
    trials = [trial for own in ledger.trials.values() for trial in own]
    classes = {trial.call_class for trial in trials}
    print(f"{len(proven_classes(trials)):,} of {len(classes):,} classes are proven")
    kinds = Counter(
        ("ops of graphs" if t.example.startswith("graph") else "calls", t.source, t.verdict)
        for t in trials
    )
    kinds.update(("graphs", *row[:2]) for row in graphs.done(graphs_path).values())
    for (kind, source, verdict), count in sorted(kinds.items()):
        print(f"{count:7,}  {kind}, {source}: {verdict}")


def agenda(options, wanted, trials):
    """Each class with the chip to try it on first. The plans' own come first."""
    groups = [wanted.planned]
    if options.moves:
        groups += [dict.fromkeys(own.move_classes(), arch) for arch, own in trials.examples.items()]
    if options.offered:
        groups.append(wanted.offered)
    classes = {}
    for group in groups:
        classes |= {name: arch for name, arch in group.items() if name not in classes}
    return {name: arch for name, arch in classes.items() if options.only in name}


def cite(ledger, given, source):
    for name, call in given.items():
        seen = ledger.verdicts(name)
        if UNSUPPORTED in seen and {*FAILED, *PROVING, USED}.isdisjoint(seen):
            ledger.add(call, source, USED)


def main():
    options, wanted = parse_options(), Wanted()
    folder = options.record or FOLDER
    folder.mkdir(parents=True, exist_ok=True)
    ledger, graphs_path = Ledger(folder), folder / GRAPHS.name if options.record else GRAPHS
    if not (options.files or options.moves or options.graphs):
        return print_counts(ledger, graphs_path)
    for path in options.files:
        (wanted.add_simplified if options.simplify else wanted.add)(api.load(path))
    scratch = Path(tempfile.mkdtemp(prefix="kernels-"))
    command = options.python or shlex.quote(interpreter())
    devices = {a: Device(command.replace("{arch}", a), scratch / a) for a in options.arch or CHIPS}
    trials = CallTrials(devices, ledger, options.seed, scratch)
    classes = agenda(options, wanted, trials)
    if not options.list:
        for name, arch in classes.items():
            trials.cover(name, wanted.origins[name], arch, options.passes)
        if options.cite:
            cite(ledger, wanted.given, options.cite)
        graphs.GraphTrials(devices, ledger, graphs_path, scratch).cover(
            options.seed, options.graphs
        )
    for device in devices.values():
        device.stop()
    unproven = [name for name in classes if not proven_classes(ledger.trials[name])]
    for name in unproven:
        print(f"unproven: {name} ({', '.join(ledger.verdicts(name)) or 'not run'})")
    print(f"{len(classes) - len(unproven):,} of the {len(classes):,} wanted classes are proven")
    faulty = [row for row in graphs.done(graphs_path).values() if row[1] in {*FAILED, "worse"}]
    return 1 if unproven or (options.graphs and faulty) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except TTNNError as error:
        sys.exit(str(error))
