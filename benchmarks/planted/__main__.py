"""Plants each rewrite's pattern and near misses of it, simplifies, and compares values."""

import argparse
import sys

from benchmarks.planted.graph import draw, plants
from benchmarks.planted.trial import trial
from xdsl_ttnn import to_text


def main():
    parser = argparse.ArgumentParser(prog="benchmarks.planted", description=__doc__)
    parser.add_argument("words", nargs="*", help="only the plants whose names hold one of these")
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("--show", type=int, metavar="SEED", help="print one graph")
    parser.add_argument("--miss", action="store_true", help="with --show: the near miss")
    args = parser.parse_args()
    failures = 0
    for plant in plants():
        if args.words and not any(word in plant.name for word in args.words):
            continue
        if args.show is not None:
            print(to_text(draw(plant, args.show, args.miss)[0]))
            return 0
        fired = 0
        for seed, miss in ((seed, miss) for seed in range(args.seeds) for miss in (False, True)):
            try:
                fired += trial(plant, seed, miss)
            except Exception as error:
                failures += 1
                print(f"  FAILED {plant.name}, seed {seed}, miss {miss}: {error!r}"[:400])
        print(f"{plant.name}: fired on {fired} of {args.seeds}", flush=True)
    print(f"{failures} failures")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
