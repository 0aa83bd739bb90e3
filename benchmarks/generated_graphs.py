"""Plans generated graphs with every policy, and counts the failures of each kind.

With --referee, the plans also go through that judge, many functions to a module. With --verifier,
the graphs are in the newest syntax, and tt-mlir's parser and verifiers read them, the examples and
the partitioned programs, as built and after each pass.
"""

import argparse
import importlib
import json
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from benchmarks import mesh_programs, verifying
from benchmarks.generator import generate
from xdsl_ttnn import api
from xdsl_ttnn.analysis.planner import POLICIES
from xdsl_ttnn.analysis.settings import Settings
from xdsl_ttnn.dialects.generation import NEWEST
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.rewrite.emit import emit_module
from xdsl_ttnn.transforms.pipeline import PASSES, run_pipeline

BATCH = 25
EXAMPLES = Path(__file__).parents[1] / "examples"
OPTIMIZER = "ttnn-optimizer"
DRAWN = 40  # partitioned programs, beside the written ones
# What stands for each pass. Some inputs fail the check that ends `ttnn-compile`.
PIPELINES = {name: name for name, kind in PASSES.items() if kind.changes_ir} | {
    "ttnn-compile": f"ttnn-simplify,{OPTIMIZER}",
    "ttnn-precision": "ttnn-precision{weights=bfp_bf8 activations=bfp_bf8 fidelity=hifi2}",
    "ttnn-retarget": "ttnn-retarget{arch=blackhole}",
}
del PIPELINES["ttnn-trace"]  # builds of tt-mlir disagree on a trace's attributes


def failures(text, settings, again=True):
    """What is wrong with the plan for a module, and the planned module.

    `again` also plans the plan, which must not get worse, and checks its bound.
    """
    document = api.parse(text)
    try:
        plans = api.optimize(document, settings)
        planned = api.to_text(document)
        reread = api.parse(planned)
    except TTNNError as error:
        return [("error", str(error))], None
    found = [("checker", str(d)) for d in api.check(reread) if "vouched" not in d.message]
    for first, second in zip(plans, api.optimize(reread, settings), strict=True) if again else ():
        once, twice = first.after.estimated_us, second.after.estimated_us
        if twice > once * (1 + 1e-9):
            found.append(("worse again", f"@{first.program.name}: {once:.1f} -> {twice:.1f}"))
        if first.lower_bound_us > once * (1 + 1e-9):
            found.append(
                ("bound", f"@{first.program.name}: {first.lower_bound_us:.1f} > {once:.1f}")
            )
    return found, planned


def after_each_pass(text, planned):
    """Returns a module's text as built and planned, and after each other pass over both."""
    stages = {"built": text, OPTIMIZER: planned}
    for start, source in list(stages.items()):
        for name in (name for name in PIPELINES if name != OPTIMIZER):
            run_pipeline(document := api.parse(source), PIPELINES[name])
            stages[f"{start}, then {name}"] = api.to_text(document)
    return stages


def written_modules():
    for path in sorted(EXAMPLES.glob("*.py")):
        yield path.stem, importlib.import_module(f"examples.{path.stem}").build()
    for path in sorted(EXAMPLES.glob("mesh/*.mlir")):
        api.partition(document := api.load(path))
        yield path.stem, document
    drawn = {f"drawn {seed}": (mesh_programs.drawn, seed) for seed in range(DRAWN)}
    for name, (build, *arguments) in (mesh_programs.PROGRAMS | drawn).items():
        document, shardings = build(*arguments)
        if len(shardings["return"].mesh.shape) <= 2:  # TTNN's collectives know no third axis
            api.annotate(document, shardings)
            api.partition(document)
            yield name, document


def example_stages():
    for name, document in written_modules():
        text = api.to_text(document)
        api.optimize(document)
        yield name, after_each_pass(text, api.to_text(document))


def rejected(verifier, modules):
    """Prints each stage of a module that the verifier rejects, and returns how many there are."""
    texts = {(name, stage): text for name in modules for stage, text in modules[name].items()}
    reasons = verifying.rejections(verifier, texts)
    for (name, stage), reason in reasons.items():
        print(f"{name}: {stage}: {reason}")
    print(f"{len(texts) - len(reasons)} of {len(texts)} stages of {len(modules)} modules verified")
    return len(reasons)


def batches(seeds, steps, syntax=None):
    """Modules of many graphs that share a chip and a syntax."""
    groups = defaultdict(list)
    for seed in seeds:
        (module,) = api.lifted(generate(seed, steps, syntax=syntax))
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
    parser.add_argument("--verifier", type=Path, help=verifying.HELP)
    parser.add_argument("--plan-once", action="store_true", help="skip replanning and the bound")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.graphs)
    counts, graphs, scratch = Counter(), Counter(), Path(tempfile.mkdtemp(prefix="generated-"))
    syntax, modules = (NEWEST, dict(example_stages())) if arguments.verifier else (None, {})
    for index, (size, text) in enumerate(batches(seeds, arguments.steps, syntax)):
        # The default policy gets every other batch, and the rest take turns.
        policy = list(POLICIES)[index % 2 and 1 + index // 2 % (len(POLICIES) - 1)]
        settings = Settings(memory_layout_analysis_policy=policy)
        found, planned = failures(text, settings, again=not arguments.plan_once)
        if planned and arguments.verifier:
            modules[f"batch {index}, {policy}"] = after_each_pass(text, planned)
        if planned and arguments.referee:
            (folder := scratch / str(index)).mkdir()
            found += judged(arguments.referee, text, planned, folder)
        graphs[policy] += size
        for kind, detail in found:
            counts[kind] += 1
            print(f"{policy}: {kind}: {detail}", flush=True)
    if arguments.verifier:
        counts += Counter(rejected=rejected(arguments.verifier, modules))
    print(f"{graphs.total()} graphs {dict(graphs)}; failures: {dict(counts) or 'none'}")
    return 1 if counts else 0


if __name__ == "__main__":
    sys.exit(main())
