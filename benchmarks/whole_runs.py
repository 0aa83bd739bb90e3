"""The estimate for whole models, beside wall-clock times that others measured on cards.

    tools/launch benchmarks.whole_runs TIMINGS/runs.tsv CORPUS

Each file is estimated as it is, without planning.
"""

import argparse
import csv
from pathlib import Path

from xdsl_ttnn import api


def estimated_us(path):
    modules = api.lifted(api.load(path))
    return sum(m.replay(program).figures.estimated_us for m in modules for program in m.programs)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("runs", type=Path)
    parser.add_argument("corpus", type=Path)
    args = parser.parse_args()
    print(f"{'file':48} {'measured':>12} {'estimated':>12} ratio")
    with args.runs.open(newline="") as file:
        for run in csv.DictReader(file, delimiter="\t"):
            measured, estimate = float(run["measured_us"]), estimated_us(args.corpus / run["file"])
            line = (
                f"{run['file']:48} {measured:12,.0f} {estimate:12,.0f} {estimate / measured:5.2f}"
            )
            print(line, flush=True)


if __name__ == "__main__":
    main()
