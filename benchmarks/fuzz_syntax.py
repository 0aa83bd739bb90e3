"""Fuzzes the parsers that this project wrote: attributes, ops, module splitting and overrides.

    python benchmarks/fuzz_syntax.py [--runs N] [--seed S] [--save DIR]

A mutated input must either be refused with a `TTNNError` that has a place, or be accepted. What
is accepted must convert to plain data, and be written as text that reads back to the same bytes.
"""

import argparse
import random
import re
import sys
import time
import traceback
from collections import Counter
from pathlib import Path

from xdsl_ttnn.analysis.settings import Settings
from xdsl_ttnn.analysis.steering.overrides import Overrides
from xdsl_ttnn.dialects import plain
from xdsl_ttnn.dialects.generation import syntax_of
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.syntax import location_name, read, write
from xdsl_ttnn.transforms.options import parse_options, read_overrides, split_pipeline

LIT = Path(__file__).resolve().parents[1] / "test" / "lit"
SLOW_SECONDS = 2.0
TOKEN = re.compile(r'"[^"\n]*"|[#!%@^]?[\w.]+|->|\s+|.', re.DOTALL)
NUMBERS = ["0", "-1", "1", "2", "33", "4294967296", "9" * 30, "9" * 5000, "0x7F", "1.5", "1e999"]
ODDITIES = [
    *'<>()[]{},:="\\#!%@?*x-\n\té²٣',
    *("->", "//", "{-#", "#-}", "loc(", "dense<", "array<i32:", "tensor<", "module {", "unit"),
    *("i1", "i0", "f80", "index", "none", "true", "^bb1:", "%0#7", "%9:0 = ", "#ttnn<", '"\\ZZ"'),
]
LOGS = [
    "// -----// IR Dump After Canonicalizer (canonicalize) //----- //\n",
    '12:00:01 | INFO | "half a string { (\n',
    "{\n",
    "\n",
    'module {\n  %0 = stablehlo.iota dim = 0 : tensor<4xi32>\n}\n#loc = loc("x")\n',
]
OPTIONS = [
    'override-output-layout="a=8x8:l1:block_sharded:tile:bf16,b=row_major"',
    "override-conv2d-config={conv=shard_layout#height_sharded:act_block_h_override#64}",
    "insert-memreconfig=add=0:1,matmul=0",
]


def sample(name):
    return re.sub(r"(?m)^\s*//.*\n", "", (LIT / name).read_text())


def mutate(text, rng):
    tokens = TOKEN.findall(text)
    for _ in range(rng.choice((1, 1, 1, 2, 4))):
        at = rng.randrange(len(tokens))
        kind = rng.randrange(7)
        if kind == 0:
            tokens[at] = ""
        elif kind == 1:
            tokens[at] = rng.choice(tokens)
        elif kind == 2:
            tokens[at] = rng.choice(ODDITIES)
        elif kind == 3:
            tokens.insert(at, rng.choice(ODDITIES))
        elif kind == 4:
            tokens[at:at] = tokens[at : at + rng.randrange(1, 12)]
        elif kind == 5:
            tokens[at : at + rng.randrange(1, 12)] = [""]
        elif numeric := [index for index, token in enumerate(tokens) if re.search(r"\d", token)]:
            at = rng.choice(numeric)
            digits = rng.choice(list(re.finditer(r"\d+", tokens[at])))
            before, after = tokens[at][: digits.start()], tokens[at][digits.end() :]
            tokens[at] = before + rng.choice(NUMBERS) + after
    return "".join(tokens)


def draw_attributes(rng):
    text = sample("dialect/attributes.mlir")
    inner = rng.choice(list(re.finditer(r"(?<== )#\w+[.<].*", text)))
    return text[: inner.start()] + mutate(inner[0], rng) + text[inner.end() :]


def draw_ops(rng):
    names = "syntax/Inputs/model.mlir", "dialect/ops.mlir", "syntax/generic-form.mlir"
    text = sample(rng.choice([*names, "syntax/unknown.mlir"]))
    return mutate(text.replace("device_module", "cpu_module") if rng.random() < 0.1 else text, rng)


def draw_dump(rng):
    parts = [*LOGS, *[sample("syntax/Inputs/model.mlir")] * 3, sample("syntax/unknown.mlir")]
    lines = "".join(rng.choices(parts, k=rng.randrange(1, 5))).splitlines(keepends=True)
    at = rng.randrange(len(lines))
    lines[at : at + rng.randrange(2)] = rng.choice([[], [rng.choice(lines)], [rng.choice(LOGS)]])
    text = "".join(lines)
    return text[: rng.randrange(len(text) + 1)] if rng.random() < 0.2 else text


def draw_overrides(rng):
    return mutate(" ".join(rng.sample(OPTIONS, rng.randrange(1, 4))), rng)


def check_ir(text):
    try:
        document = read(text, "fuzz.mlir")
    except TTNNError as error:
        assert error.diagnostic.position.line, "an error without a place"
        return False
    for module in document.modules:
        syntax_of(module)
        for op in module.walk():
            location_name(op), plain.unknown_parts(op)
            for attribute in op.properties.values():
                hash(plain.to_plain(attribute))
    written = write(document)
    assert write(read(written, "written.mlir")) == written, "the output does not read back the same"
    return True


def check_overrides(text):
    accepted = False
    for parse in (
        parse_options,
        lambda text: read_overrides("fuzz", text.replace(" ", "\n")),
        lambda text: parse_options(
            " ".join(options for _, options in split_pipeline(f"p{{{text}}}"))
        ),
    ):
        try:
            options = {key.replace("-", "_"): value for key, value in parse(text).items()}
            keys = "override_output_layout", "override_conv2d_config", "insert_memreconfig"
            Overrides.parse(Settings(**{key: options.get(key, "") for key in keys}))
            accepted = True
        except TTNNError:
            continue
    return accepted


TARGETS = {
    "attributes": (draw_attributes, check_ir),
    "ops": (draw_ops, check_ir),
    "splitting": (draw_dump, check_ir),
    "overrides": (draw_overrides, check_overrides),
}


def fuzz(target, runs, seed):
    """Counts of the outcomes, and an input for each kind of failure."""
    draw, check = TARGETS[target]
    counts, failures = Counter(), {}
    for run in range(runs):
        text, start = draw(random.Random(f"{seed} {target} {run}")), time.process_time()
        try:
            accepted = check(text)
            assert time.process_time() - start < SLOW_SECONDS, "too slow"
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            kind = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
            failures.setdefault(kind, (str(error)[:160], text))
            counts["failed"] += 1
        else:
            counts["accepted" if accepted else "refused"] += 1
    return counts, failures


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=2000, help="for each parser")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--save", type=Path, help="a folder for the inputs that fail")
    arguments = parser.parse_args()
    failed = 0
    for target in TARGETS:
        counts, failures = fuzz(target, arguments.runs, arguments.seed)
        print(
            f"{target:11}", *(f"{counts[key]:6} {key}" for key in ("accepted", "refused", "failed"))
        )
        for index, (kind, (message, text)) in enumerate(failures.items()):
            print(f"  {target}-{index}: {kind}: {message}")
            if arguments.save:
                arguments.save.mkdir(parents=True, exist_ok=True)
                (arguments.save / f"{target}-{index}.txt").write_text(text)
        failed += counts["failed"]
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
