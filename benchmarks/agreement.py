"""Asks the analytical op model and the ttnn library about the same calls, and scores the model.

Run tools/ttnn-library-setup first. Exits with 1 if a target is missed.
"""

# ruff: noqa: E402
import argparse
import importlib
import random
import sys
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

import xdsl_ttnn
from benchmarks.draws.common import chance, log_uniform, proposals
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.hardware.chip import CHIPS
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.opmodel.library import LibraryModel
from xdsl_ttnn.opmodel.library.comparison import FAULTS, compare, l1_events
from xdsl_ttnn.opmodel.library.recording import Recorded, write_recording
from xdsl_ttnn.opmodel.library.replies import answer_of
from xdsl_ttnn.opmodel.model import AnalyticalModel, hazard
from xdsl_ttnn.opmodel.rules import RULES

FAMILIES = (
    *("convolution", "pool", "matmul", "norm", "reduction"),
    *("elementwise", "layout", "movement", "attention"),
    *("creation", "scan", "selection", "rare"),
)
LEAST_ACCEPTED, LEAST_CLOSE = 0.90, 0.95
CROWDED_SHARE = 0.15  # of queries, asked with L1 partly filled
MOST_DRAWS_FOR_AN_OP = 10_000
COLUMNS = (
    *("queries", "illegal", "false accept", "wrong place", "under L1", "false illegal"),
    *("accepted", "within 10%", "identical"),
)

analytical, library = cache(AnalyticalModel), cache(LibraryModel)


def draw_room(rng, chip):
    if not chance(rng, CROWDED_SHARE):
        return None
    return log_uniform(rng, 1 << 16, chip.l1_capacity) // chip.alignment * chip.alignment


def random_queries(family, options):
    """Query `n` depends only on the seed, the family and `n`."""
    draw = importlib.import_module(f"benchmarks.draws.{family}").draw
    chips = [CHIPS[arch] for arch in options.arch]
    for number in range(options.queries):
        rng = random.Random(f"{options.seed} {family} {number}")
        chip = chips[number % len(chips)]
        calls = (draw(rng, chip) for _ in range(MOST_DRAWS_FOR_AN_OP))
        call = next((c for c in calls if not options.op or c.kind in options.op), None)
        if call is None:
            return
        yield chip, call, draw_room(rng, chip)


@cache
def corpus_calls(folder):
    """Each distinct call, with its chip and which of its operands are weights."""
    from xdsl_ttnn.rewrite.lift import lift  # these take a while to import
    from xdsl_ttnn.rewrite.scope import Scope

    paths = sorted(folder.rglob("*.mlir"))
    if not paths:
        raise TTNNError(f"there are no .mlir files in {folder}")
    found = {}
    for scope in (Scope(module) for path in paths for module in xdsl_ttnn.load(path).modules):
        for program in (lift(function, scope) for function in scope.inference_functions()):
            constants = set(program.constant_arguments)
            for call, operands, results, _ in program.steps:
                if call.kind == unruled.CONSTANTS:
                    constants.update(results)
                elif unruled.has_rules(call):
                    found.setdefault((scope.chip, call), tuple(v in constants for v in operands))
    return [(chip, call, fixed) for (chip, call), fixed in found.items()]


def corpus_queries(family, options):
    """The family's calls as the files have them, and then a sample of what is proposed for them."""
    originals = [
        (chip, call, fixed)
        for chip, call, fixed in corpus_calls(options.corpus)
        if RULES[call.kind].family == family
        if chip.arch in options.arch and (not options.op or call.kind in options.op)
    ]
    rng = random.Random(f"{options.seed} {family}")
    offered = dict.fromkeys(
        (chip, proposal)
        for chip, call, fixed in originals
        for proposal in proposals(call, chip, fixed)
    )
    for chip, call, _ in originals:
        yield chip, call, None
    for chip, call in rng.sample(list(offered), min(options.queries, len(offered))):
        yield chip, call, draw_room(rng, chip)


def score(tally, call, ours, theirs):
    """Counts one query, and names what is wrong with our answer."""
    comparison = compare(call, ours, theirs)
    tally.update(["queries", *comparison.faults])
    tally["illegal"] += not theirs.legal
    flaws = comparison.faults
    if theirs.legal and all(t.tiled for t in call.operands[:1]) and not hazard(call):
        tally["wanted"] += 1
        tally["accepted"] += ours.legal
        tally["close"] += comparison.within_tenth
        tally["identical"] += comparison.identical
    if theirs.legal and not flaws and not comparison.identical:
        close = "inexact" if comparison.within_tenth else "far"
        flaws = [close if ours.legal else "unknown"]
    return flaws


def describe(call, answer, programs=()):
    if not answer.legal:
        return f"{answer.verdict}: {answer.reason}"
    words = []
    for verb, buffer, size in l1_events(call, answer):
        if verb == "run" and programs:
            name = programs[buffer]["name"].removesuffix("Operation").removesuffix("Device")
            parts = "+".join(str(part) for part in programs[buffer]["circular_buffers"] if part)
            words.append(f"{name}({size}={parts})" if "+" in parts else f"{name}({size})")
        elif verb == "run":
            words.append(f"{answer.kernels[buffer].kind}({size})")
        else:
            words.append(f"+{buffer}:{size}" if verb == "allocate" else f"-{buffer}")
    if answer.results != call.results:
        words.append("-> " + ", ".join(map(str, answer.results)))
    words += [f"(view of {b})" for b in answer.buffers if b < len(call.operands)]
    return f"need {answer.l1_need}: {' '.join(words)}"


def show(flaws, chip, call, room, ours, reply):
    crowded = "" if room is None else f" room={room}"
    print(f"[{' '.join(flaws)}] {chip.arch} {chip.rows}x{chip.columns}{crowded} {call}")
    tensors = *call.operands, *call.results
    if call.attrs or any(tensor.placement.sharded for tensor in tensors):
        cores = [tensor.placement.cores for tensor in tensors if tensor.placement.sharded]
        print(f"  {dict(call.attrs)} cores {cores}".replace(", ", ","))
    print(f"  model   {describe(call, ours)}")
    print(f"  library {describe(call, answer_of(reply), reply.get('programs'))}")


def measure(family, options):
    """Returns a tally for each op."""
    tallies, entries, shown = defaultdict(Counter), [], defaultdict(int)
    queries = corpus_queries if options.corpus else random_queries
    for chip, call, room in queries(family, options):
        reply = library(chip).reply(call, room)
        ours, theirs = analytical(chip).ask(call, room), answer_of(reply)
        flaws = score(tallies[call.kind], call, ours, theirs)
        if flaws and shown[call.kind, flaws[0]] < options.show:
            shown[call.kind, flaws[0]] += 1
            show(flaws, chip, call, room, ours, reply)
        if options.record:
            entries.append(Recorded(chip, call, room, theirs))
    if entries:
        write_recording(ROOT / "test/unit/recorded" / f"{family}.jsonl.gz", entries)
    return tallies


def meets_targets(tally):
    return (
        not any(tally[fault] for fault in FAULTS)
        and tally["accepted"] >= LEAST_ACCEPTED * tally["wanted"]
        and tally["close"] >= LEAST_CLOSE * tally["accepted"]
    )


def row(name, cells, width):
    padded = (f"{cell:>{len(column)}}" for cell, column in zip(cells, COLUMNS, strict=True))
    return "  ".join([f"{name:<{width}}", *padded])


def figures(tally):
    def share(part, whole):
        return f"{tally[part] / tally[whole]:.1%}" if tally[whole] else "-"

    return [
        tally["queries"],
        share("illegal", "queries"),
        *(tally[fault] for fault in FAULTS),
        share("accepted", "wanted"),
        share("close", "accepted"),
        share("identical", "accepted"),
    ]


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--family", nargs="+", choices=FAMILIES, default=FAMILIES)
    add("--op", nargs="+", help="only these ops, named without `ttnn.`")
    add("--queries", type=int, default=2500, help="for each family (default: %(default)s)")
    add("--by-op", action="store_true", help="a row for each op, and not for each family")
    add("--seed", type=int, default=0)
    add("--arch", nargs="+", choices=list(CHIPS), default=list(CHIPS))
    add(
        "--show",
        type=int,
        nargs="?",
        const=5,
        default=0,
        metavar="N",
        help="print the first N disagreements of each sort for each op (5 if N is left out)",
    )
    source = parser.add_mutually_exclusive_group().add_argument
    source("--record", action="store_true", help="keep the answers in test/unit/recorded")
    source(
        "--corpus",
        type=Path,
        metavar="DIR",
        help="ask about the calls in these .mlir files and the proposals for them",
    )
    return parser.parse_args()


def main():
    options = parse_options()
    tallies = defaultdict(Counter)
    for family in options.family:
        for kind, tally in sorted(measure(family, options).items()):
            tallies[kind if options.by_op else family].update(tally)
    width = max(map(len, ["convolution", *tallies]))
    print(row("op" if options.by_op else "family", COLUMNS, width))
    for name, tally in tallies.items():
        print(row(name, figures(tally), width) + ("" if meets_targets(tally) else "  MISSED"))
    total = sum(tallies.values(), Counter())
    if len(tallies) > 1:
        print(row("all", figures(total), width))
    return 0 if total["queries"] and all(map(meets_targets, tallies.values())) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except TTNNError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
