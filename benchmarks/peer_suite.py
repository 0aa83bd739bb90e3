"""Runs tt-mlir's own test inputs in the TTNN dialect through each pass, and counts the outcomes.

An input is a file of the checkout's test/ folder, or one piece of a split file. It is valid if its
test expects no error and, with --verifier, if tt-mlir's parser and verifiers accept it.
"""

import argparse
import re
import sys
import traceback
from collections import Counter
from pathlib import Path

from benchmarks import verifying
from xdsl_ttnn import api
from xdsl_ttnn.errors import TTNNError

PASSES = {"read": lambda document: None, "strip": api.strip_placement, "optimize": api.optimize}
TTNN_OP = re.compile(r'(?m)^[^/\n]*"ttnn\.\w+" ?\(')
MUST_FAIL = re.compile(r"RUN: *not |XFAIL")


def inputs(checkout):
    for path in sorted((checkout / "test").rglob("*.mlir")):
        text = path.read_text(encoding="utf-8")
        pieces = [] if MUST_FAIL.search(text) else re.split(r"(?m)^\s*// -----\s*$", text)
        for number, piece in enumerate(pieces, 1):
            if TTNN_OP.search(piece) and "expected-error" not in piece:
                name = str(path.relative_to(checkout / "test"))
                yield f"{name}#{number}" if len(pieces) > 1 else name, piece


def errors_of(document):
    return [found for found in api.check(document) if found.severity == "error"]


def outcome(text, outputs):
    """Returns how an input fares, and why. Puts what each pass wrote into `outputs`."""
    for name, run in PASSES.items():
        try:
            document = api.parse(text)
            faulty = errors_of(document)
            run(document)
        except TTNNError as error:
            ours = any("fault of the compiler" in note for note in error.diagnostic.notes)
            return "broken" if ours else "refused", f"{name}: {error}"
        outputs[name] = api.to_text(document)
        try:
            faults = errors_of(api.parse(outputs[name]))
        except TTNNError as error:
            return "broken", f"{name}: its output is refused: {error}"
        if faults and not faulty:
            return "broken", f"{name}: {faults[0]}"
    return "planned", ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="the folder of a tt-mlir checkout")
    parser.add_argument("--verifier", type=Path, help=verifying.HELP)
    parser.add_argument("--only", default="", help="a pattern for the names of inputs")
    arguments = parser.parse_args()
    texts = {n: text for n, text in inputs(arguments.checkout) if re.search(arguments.only, n)}
    if not texts:
        parser.error(f"found no inputs in {arguments.checkout / 'test'}")
    invalid = verifying.rejections(arguments.verifier, texts) if arguments.verifier else {}
    outcomes, written = {}, {}
    for name in (name for name in texts if name not in invalid):
        outputs = {}
        try:
            outcomes[name] = outcome(texts[name], outputs)
        except Exception:
            outcomes[name] = "crashed", traceback.format_exc(limit=-2)
        written |= {(name, step): text for step, text in outputs.items()}
    if arguments.verifier:
        for (name, step), reason in verifying.rejections(arguments.verifier, written).items():
            outcomes[name] = "broken", f"{step}: {reason}"
    for name, (kind, reason) in outcomes.items():
        if reason:
            print(f"{kind}: {name}: {reason}")
    counts = Counter(kind for kind, _ in outcomes.values())
    kinds = ", ".join(f"{counts[k]} {k}" for k in ("planned", "refused", "broken", "crashed"))
    print(f"{len(outcomes)} valid inputs of {len(texts)}: {kinds}")
    return 1 if counts["broken"] or counts["crashed"] else 0


if __name__ == "__main__":
    sys.exit(main())
