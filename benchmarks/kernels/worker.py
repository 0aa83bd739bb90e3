"""Runs generated scripts on one open device. This file runs in the Python that has ttnn.

Each line of standard input is a request, and gets a line on the descriptor that the argument names.
"""

import argparse
import json
import os
import signal
import sys
import types

import numpy as np
import ttnn

JUNK = 999.0
WALL_SECONDS = 900  # for a hang that does not spin


def loaded(path):
    """The script as a module, whose arguments get junk in their tile padding."""
    script = sys.modules["plan"] = types.ModuleType("plan")
    with open(path, encoding="utf-8") as stream:
        exec(compile(stream.read(), path, "exec"), vars(script))
    from_numpy = script.from_numpy

    def with_junk(values, dtype, layout):
        # Block floats share exponents with their padding, and an integer may be an index.
        plain = dtype in (ttnn.bfloat16, ttnn.float32)
        return from_numpy(values, dtype, layout, JUNK if plain else float(np.max(values)))

    script.from_numpy = with_junk
    return script


def run(script, device, given, saves):
    """Later runs find their programs cached, and have other values at other addresses."""
    ballast = []
    for seed, path in enumerate(saves):
        options = argparse.Namespace(inputs=given, dry_run=False, runs=1, seed=seed, save_ops=path)
        script.Checks.enabled = True
        script.run(options, device, script.forward, script.ARGUMENTS)
        form = ttnn.Shape([32, 32]), ttnn.bfloat16, ttnn.TILE_LAYOUT, device
        for memory in ttnn.L1_MEMORY_CONFIG, ttnn.DRAM_MEMORY_CONFIG:
            ballast.append(ttnn.allocate_tensor_on_device(*form, memory))


def serve(replies):
    device = None
    for request in map(json.loads, sys.stdin):
        script, refusal = loaded(request["script"]), ""
        if device is None:
            device = script.open_device(script.MACHINE, False)
            script.check_device(device, script.MACHINE)
        # Either signal ends the process. CPU time leaves out the kernel compiler and the load.
        signal.setitimer(signal.ITIMER_PROF, request["seconds"])
        signal.alarm(WALL_SECONDS)
        try:
            run(script, device, request.get("inputs"), request["saves"])
        except Exception as error:
            refusal = " ".join(str(error).split("backtrace:")[0].split()) or type(error).__name__
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.alarm(0)
        print(json.dumps(refusal), file=replies, flush=True)
    if device is not None:
        ttnn.close_mesh_device(device)


if __name__ == "__main__":
    serve(os.fdopen(int(sys.argv[1]), "w"))
