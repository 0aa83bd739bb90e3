"""Run by the library's Python, on a mock device that the first script given sets up.

card SCRIPT ARGUMENT...   runs it as on a card, which gives real values for work on the host
calls SCRIPT...           dry-runs each, and prints how it ended
"""

import argparse
import os
import runpy
import sys

mode, first, *rest = sys.argv[1:]
with open(first) as stream:
    head = stream.read().partition('\nif __name__ == "__main__"')[0]
start_up = {}
exec(head, start_up)
sys.argv = [first, "--dry-run"]
start_up["start"](start_up["MACHINE"])

if mode == "card":
    sys.argv = [first, *rest]
    runpy.run_path(first, run_name="__main__")

device, options = None, argparse.Namespace(inputs=None, runs=1, dry_run=True, seed=0, save_ops=None)
for path in (first, *rest):
    try:
        script = runpy.run_path(path)
        if device is None:
            device, graph = (
                script["open_device"](script["MACHINE"], True),
                script["ttnn"]._ttnn.graph,
            )
            graph.begin_graph_capture(graph.RunMode.NO_DISPATCH)
        script["run"](options, device, script["forward"], script["ARGUMENTS"])
        outcome = "passed"
    except Exception as error:
        outcome = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
    print(os.path.basename(path), outcome, flush=True)
os._exit(0)
