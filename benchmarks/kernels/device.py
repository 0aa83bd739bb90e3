"""Runs a plan's script with real kernels, and judges each op's result."""

import json
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np

from xdsl_ttnn.opmodel.evidence.record import PASSED, UNSUPPORTED
from xdsl_ttnn.ops import view
from xdsl_ttnn.sim.saved_ops import judge_ops
from xdsl_ttnn.targets.script import python_script

REFUSED = "refused"  # the library raised an error
RUNS = 2
# Cached programs keep their tables in the small L1, which would fill up.
PLANS_FOR_A_PROCESS = 60
_SIMULATOR_ERROR = re.compile(r"ERROR: (\w+: .*)")
# ttsim also takes some instructions of the library's compute kernels for undefined, wherever the
# tensors are. Undefined behaviour elsewhere, such as a misaligned read, counts as a crash.
_SIMULATOR_LIMIT = re.compile(r"Unimplemented|Unsupported|Untested|MissingSpec|\w+: tensix_")


class Outcome(NamedTuple):
    verdict: str
    detail: str = ""
    ops: tuple = ()  # an OpVerdict for each result of each run
    saved: dict | None = None  # by the first run

    @property
    def error(self):
        return max((op.error for op in self.ops), default=None)


class Device:
    """A worker process for one chip. It starts again after a crash or a hang."""

    def __init__(self, command, folder):
        self._command, self._folder = shlex.split(command), folder
        self._process, self._served = None, 0
        folder.mkdir(parents=True, exist_ok=True)

    @property
    def fresh(self):
        """Whether the last plan was the first in its process."""
        return self._served == 1

    def judge(self, executable, seconds):
        script = self._folder / "plan.py"
        script.write_text(python_script(executable), encoding="utf-8")
        saves = [str(self._folder / f"run{number}.npz") for number in range(RUNS)]
        request = {"script": str(script), "saves": saves, "seconds": seconds}
        if tables := _page_tables(executable.entry) | _distinct_keys(executable.entry):
            np.savez(request.setdefault("inputs", str(self._folder / "inputs.npz")), **tables)
        if failure := self._ask(request):
            return failure
        runs = [dict(np.load(path)) for path in saves]
        ops = tuple(op for run in runs for op in judge_ops(executable, run, checked=False).verdicts)
        if not ops:
            return Outcome(REFUSED, "no result was saved")
        for number, op in enumerate(ops):
            if op.off:
                which = "cached" if number >= len(ops) // RUNS else "first"
                detail = (
                    f"{op.step.call.kind}, {which} run: {op.found} for {op.expected} at {op.at}"
                )
                return Outcome("wrong", detail, ops, runs[0])
        return Outcome(PASSED, "", ops, runs[0])

    def stop(self):
        if self._process:
            self._process.communicate()
            self._replies.close()
            self._process = None

    def _start(self):
        read, write = os.pipe()
        command = [*self._command, str(Path(__file__).with_name("worker.py")), str(write)]
        with open(self._folder / "log", "w") as log:
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=log, stderr=log, pass_fds=[write], text=True
            )
        os.close(write)
        self._replies, self._served = os.fdopen(read), 0

    def _ask(self, request):
        """How the run failed, if it did."""
        if self._served >= PLANS_FOR_A_PROCESS:
            self.stop()
        if not self._process:
            self._start()
        self._served += 1
        print(json.dumps(request), file=self._process.stdin, flush=True)
        if reply := self._replies.readline():
            refusal = json.loads(reply)
            return Outcome(REFUSED, refusal[:400]) if refusal else None
        status = self._process.wait()
        self.stop()
        return _death(status, (self._folder / "log").read_text(errors="replace"))


def _page_tables(program):
    """Each user gets a page of its own. Under a random table, their updates of one tile race."""
    tables = {}
    for step in program.steps:
        if step.call.kind == "paged_update_cache" and len(step.operands) > 3:
            cache, _, _, table = step.call.operands
            tables[f"arg{step.operands[3]}"] = np.indices(table.shape)[0] % cache.shape[0]
    return tables


def _distinct_keys(program):
    """What is sorted has no ties, even in bf16: the library may give those in any order."""
    keys, random = {}, np.random.default_rng(0)
    for step in program.steps:
        if step.call.kind in ("sort", "topk") and step.operands[0] < len(program.arguments):
            ranks = random.random(step.call.operands[0].shape).argsort(view(step.call).dim)
            exponents, steps = np.divmod(ranks - ranks.max() // 2, 128)
            keys[f"arg{step.operands[0]}"] = np.ldexp(1 + steps / 128, exponents)
    return keys


def _death(status, log):
    if -status in (signal.SIGPROF, signal.SIGALRM):
        return Outcome("hung")
    if found := _SIMULATOR_ERROR.search(log):
        return Outcome(UNSUPPORTED if _SIMULATOR_LIMIT.match(found[1]) else "crashed", found[0])
    if status >= 0 or -status in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
        raise SystemExit(f"error: the worker ended, through no fault of the plan:\n{log[-2000:]}")
    return Outcome("crashed", signal.Signals(-status).name)
