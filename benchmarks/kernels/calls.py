"""Tries one-op programs until a class has the passes that are wanted, or has failed."""

import hashlib
from functools import partial

from benchmarks.kernels.device import REFUSED
from benchmarks.kernels.examples import Examples, alone
from benchmarks.kernels.shrinking import work
from xdsl_ttnn import api
from xdsl_ttnn.hardware.chip import CHIPS
from xdsl_ttnn.opmodel.evidence.record import FAILED, IMPRECISE, PASSED, PROVING, UNSUPPORTED
from xdsl_ttnn.rewrite.emit import emit_module

MOST_IMPRECISE = 0.25  # a larger error is wrong, whatever the call from DRAM gives
WORSE = 1.5  # no plan may have more than this many times its input's error
UNDECIDED = 2  # trials on one chip that neither pass nor fail, before a class is given up there


def time_limit(calls):
    return 5 + 12 * sum(map(work, calls))


def keep(folder, executable, outcome):
    """Writes a plan that did not pass as IR, and returns the path."""
    text = api.to_text(emit_module([executable.entry], executable.model.chip))
    path = folder / f"{outcome.verdict}-{hashlib.sha256(text.encode()).hexdigest()[:8]}.mlir"
    path.write_text(f"// {' '.join(outcome.detail.split())}\n{text}", encoding="utf-8")
    return path


def judged(device, executable, folder):
    """A plan that fails runs again in a new process, as an earlier plan may be the cause."""
    seconds = time_limit(step.call for step in executable.entry.steps)
    first = device.judge(executable, seconds)
    if first.verdict not in {*FAILED, REFUSED} or device.fresh:
        return first
    device.stop()
    second = device.judge(executable, seconds)
    if second.verdict == PASSED and first.verdict != REFUSED:
        print(f"{first.verdict} only after others: {keep(folder, executable, first)}", flush=True)
    return second


class CallTrials:
    def __init__(self, devices, ledger, seed, folder):
        self.devices, self.ledger, self._folder = devices, ledger, folder
        self.examples = {arch: Examples(CHIPS[arch], seed) for arch in devices}

    def cover(self, name, origins, first, passes):
        """Passes go to the chip that has had fewest, starting with `first`."""
        spent = set()
        while True:
            seen = {arch: self.ledger.verdicts(name, arch) for arch in self.devices}
            verdicts = self.ledger.verdicts(name)
            if sum(v in PROVING for v in verdicts) >= passes or not FAILED.isdisjoint(verdicts):
                return
            open_ = [
                arch
                for arch, own in seen.items()
                if arch not in spent and sum(v not in PROVING for v in own) < UNDECIDED
            ]
            if not open_:
                return
            arch = min(open_, key=lambda arch: (len(seen[arch]), arch != first))
            taken = {trial.example for trial in self.ledger.trials[name] if trial.source == arch}
            plain = PROVING.isdisjoint(verdicts) or UNSUPPORTED in verdicts
            find = partial(self.examples[arch].find, name, origins, taken)
            if call := (plain and find(plain=True)) or find(plain=False):
                self.attempt(call, arch)
            else:
                spent.add(arch)

    def attempt(self, call, arch):
        executable = alone(call, CHIPS[arch])
        outcome = judged(self.devices[arch], executable, self._folder)
        if outcome.verdict == "wrong" and self._is_imprecise(call, arch, outcome.error):
            outcome = outcome._replace(verdict=IMPRECISE)
        trial = self.ledger.add(call, arch, outcome.verdict, outcome.error)
        print(*trial, sep="  ", flush=True)
        if outcome.verdict != PASSED:
            print(f"  {outcome.detail} ({keep(self._folder, executable, outcome)})", flush=True)
        return outcome

    def _is_imprecise(self, call, arch, error):
        plain = self.examples[arch].baseline(call)
        if plain is None or not error <= MOST_IMPRECISE:
            return False
        own = self.devices[arch].judge(alone(plain, CHIPS[arch]), time_limit([plain])).error
        return own is not None and error <= WORSE * own
