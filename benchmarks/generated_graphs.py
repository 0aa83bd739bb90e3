"""Plans generated graphs with every policy, and counts the failures of each kind.

With --referee, the plans also go through that judge, many functions to a module.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from benchmarks.generator import generate
from xdsl_ttnn import api
from xdsl_ttnn.analysis.planner import POLICIES
from xdsl_ttnn.analysis.settings import Settings
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.rewrite.emit import emit_module

BATCH = 25


def failures(text, settings):
    """What is wrong with the plan for a module, and the planned module."""
    document = api.parse(text)
    try:
        plans = api.optimize(document, settings)
        planned = api.to_text(document)
        again = api.parse(planned)
    except TTNNError as error:
        return [("error", str(error))], None
    found = [("checker", str(d)) for d in api.check(again) if "vouched" not in d.message]
    for first, second in zip(plans, api.optimize(again, settings), strict=True):
        once, twice = first.after.estimated_us, second.after.estimated_us
        if twice > once * (1 + 1e-9):
            found.append(("worse again", f"@{first.program.name}: {once:.1f} -> {twice:.1f}"))
        if first.lower_bound_us > once * (1 + 1e-9):
            found.append(
                ("bound", f"@{first.program.name}: {first.lower_bound_us:.1f} > {once:.1f}")
            )
    return found, planned


def batches(seeds, steps):
    """Modules of many graphs that share a chip and a syntax."""
    groups = defaultdict(list)
    for seed in seeds:
        (module,) = api.lifted(generate(seed, steps))
        key = module.scope.chip, module.scope.syntax
        groups[key].append(replace(module.programs[0], name=f"seed_{seed}"))
        if len(groups[key]) == BATCH:
            yield BATCH, api.to_text(emit_module(groups.pop(key), *key))
    for key, programs in groups.items():
        yield len(programs), api.to_text(emit_module(programs, *key))


def judged(referee, text, planned, folder):
    before, after = folder / "before.mlir", folder / "after.mlir"
    before.write_text(text)
    after.write_text(planned)
    command = [referee, after, "--original", before, "--json"]
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    if not ran.stdout.rstrip().endswith("}"):
        return [("referee failed", ran.stderr[-300:])]
    faults = json.loads(ran.stdout.splitlines()[-1])["faults"]
    return [
        (f"referee: {f['kind']}", f"{after}:{f['line']}: {f['op']}: {f['message']}") for f in faults
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=12)
    parser.add_argument("--referee", type=Path, help="the referee's executable")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.graphs)
    counts, graphs, scratch = Counter(), Counter(), Path(tempfile.mkdtemp(prefix="generated-"))
    for index, (size, text) in enumerate(batches(seeds, arguments.steps)):
        # The default policy gets every other batch, and the rest take turns.
        policy = list(POLICIES)[index % 2 and 1 + index // 2 % (len(POLICIES) - 1)]
        found, planned = failures(text, Settings(memory_layout_analysis_policy=policy))
        if planned and arguments.referee:
            (folder := scratch / str(index)).mkdir()
            found += judged(arguments.referee, text, planned, folder)
        graphs[policy] += size
        for kind, detail in found:
            counts[kind] += 1
            print(f"{policy}: {kind}: {detail}", flush=True)
    print(f"{graphs.total()} graphs {dict(graphs)}; failures: {dict(counts) or 'none'}")
    return 1 if counts else 0


if __name__ == "__main__":
    sys.exit(main())
