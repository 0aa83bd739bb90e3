"""Compiles TTIR files, and counts those that pass. A referee judges their values too."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import xdsl_ttnn


def verdict(source, folder, options):
    """Why the file fails, if it does, and its figures."""
    began = time.process_time()
    try:
        document = xdsl_ttnn.load(source)
        if options.lower_only:
            xdsl_ttnn.run_pipeline(document, "ttir-to-ttnn,ttnn-check-memory")
        plans = xdsl_ttnn.describe(document) if options.lower_only else xdsl_ttnn.compile(document)
    except xdsl_ttnn.TTNNError as error:
        return error.diagnostic.message, ""
    estimate = sum(plan.after.estimated_us for plan in plans)
    figures = f"{time.process_time() - began:.1f} s, estimated {estimate:,.0f} µs"
    xdsl_ttnn.save(document, result := folder / source.name)
    if not options.referee:
        return "", figures
    command = [options.referee, result, "--original", source, "--json"]
    ran = subprocess.run(command, capture_output=True, text=True)
    if ran.returncode > 1:
        return ran.stderr.strip().splitlines()[-1], figures
    found = json.loads(ran.stdout.splitlines()[-1])
    figures += f", rough_us {found['rough_us']:,.0f}, value error {found['value_error']}"
    return next((f"{f['kind']}: {f['op']}: {f['message']}" for f in found["faults"]), ""), figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, help="files, or folders to search")
    parser.add_argument("--referee", help="a judge of faults and values")
    parser.add_argument("--lower-only", action="store_true", help="neither simplify nor plan")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="write the results here")
    options = parser.parse_args()
    files = [f for p in options.paths for f in (sorted(p.rglob("*.mlir")) if p.is_dir() else [p])]
    failed = 0
    with tempfile.TemporaryDirectory() as scratch:
        (folder := options.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        for source in files:
            problem, figures = verdict(source, folder, options)
            failed += bool(problem)
            print(f"{source.stem}: {figures}{f' FAILED: {problem}' * bool(problem)}", flush=True)
    print(f"{len(files) - failed} of {len(files)} pass")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
