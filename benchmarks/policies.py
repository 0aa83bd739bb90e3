"""One table for a folder of TTNN files: DRAM only, each policy, the input's plan and the bound.

Times on the chip are estimates by the cost model. Compile time is planning alone, in seconds.
"""

import argparse
import sys
import time
from pathlib import Path

from xdsl_ttnn import api
from xdsl_ttnn.analysis import planner
from xdsl_ttnn.analysis.check import checker
from xdsl_ttnn.analysis.settings import Settings
from xdsl_ttnn.opmodel.model import AnalyticalModel


def totals(figures):
    names = "estimated_us", "dram_bytes", "programs"
    return [sum(getattr(each, name) for each in figures) for name in names]


def rows_for(module, policies, effort):
    """Each row: a name, estimated time, DRAM bytes, programs, and compile time."""
    programs, costs = module.programs, module.costs
    replays = [module.replay(program) for program in programs]
    name = "input" if all(replay.safe for replay in replays) else "input (unsafe)"
    yield name, *totals([replay.figures for replay in replays]), None
    model, start = AnalyticalModel(module.scope.chip), time.process_time()
    stripped = [planner.strip_program(program, model, costs) for program in programs]
    seconds = time.process_time() - start
    yield "DRAM only", *totals([checker.check(p, model, costs).figures for p in stripped]), seconds
    for policy in policies:
        settings = Settings(memory_layout_analysis_policy=policy, effort=effort)
        model, start = AnalyticalModel(module.scope.chip), time.process_time()
        plans = planner.plan_programs(programs, settings, model, costs)
        yield policy, *totals([plan.after for plan in plans]), time.process_time() - start
    yield "bound", sum(plan.lower_bound_us for plan in plans), None, None, None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, help="files or folders")
    parser.add_argument("--policy", action="append", choices=planner.POLICIES)
    parser.add_argument("--effort", type=int, default=Settings.effort)
    parser.add_argument("--simplify", action="store_true", help="simplify each file first")
    arguments = parser.parse_args()
    files = [f for p in arguments.paths for f in (sorted(p.glob("*.mlir")) if p.is_dir() else [p])]
    if not files:
        sys.exit("no .mlir files found")
    columns = "est. µs", "/ bound", "DRAM MB", "programs", "compile s"
    print(f"{'file':32} {'plan':20}", *(f"{column:>10}" for column in columns))
    for file in files:
        document = api.load(file)
        if arguments.simplify:
            api.simplify(document)
        for module in api.lifted(document):
            rows = list(rows_for(module, arguments.policy or planner.POLICIES, arguments.effort))
            bound = rows[-1][1]
            for name, us, dram, programs, seconds in rows:
                cells = (
                    f"{us:,.0f}",
                    f"{us / bound:.3f}" if bound else "",
                    "" if dram is None else f"{dram / 1e6:,.1f}",
                    "" if programs is None else f"{programs:,}",
                    "" if seconds is None else f"{seconds:.1f}",
                )
                print(f"{file.stem:32} {name:20}", *(f"{c:>10}" for c in cells), flush=True)


if __name__ == "__main__":
    main()
