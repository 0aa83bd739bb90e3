"""What join sharding and the short-branch order each add to the DFSharding policy."""

import argparse
from itertools import product
from pathlib import Path

import xdsl_ttnn


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    columns = "joins", "short first", "sharded", "ops", "moves", "DRAM MB", "est. µs"
    print(f"{'file':20}", *(f"{column:>12}" for column in columns))
    for file in parser.parse_args().files:
        for joins, short in product((True, False), repeat=2):
            settings = xdsl_ttnn.Settings(
                memory_layout_analysis_policy="DFSharding",
                join_sharding=joins,
                short_branch_first=short,
            )
            figures = [plan.after for plan in xdsl_ttnn.optimize(xdsl_ttnn.load(file), settings)]
            sharded, ops, moves, dram, time = (
                sum(getattr(each, name) for each in figures)
                for name in ("ops_sharded", "ops", "moves", "dram_bytes", "estimated_us")
            )
            switches = ("on" if switch else "off" for switch in (joins, short))
            cells = *switches, sharded, ops, moves, f"{dram / 1e6:.1f}", f"{time:,.0f}"
            print(f"{file.stem:20}", *(f"{cell:>12}" for cell in cells))


if __name__ == "__main__":
    main()
