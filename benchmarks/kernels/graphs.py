"""Runs generated graphs whole, as they are given and as they are planned."""

import math

import numpy as np

from benchmarks.generator import SMALL_IMAGES, Generator
from benchmarks.kernels.calls import WORSE, judged, keep
from benchmarks.kernels.ledger import add_line
from xdsl_ttnn import Builder, api, sim
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.opmodel.evidence import class_of
from xdsl_ttnn.opmodel.evidence.record import PASSED
from xdsl_ttnn.sim.saved_ops import entry_name

STEPS = 3
WIDTHS = 64, 96
RUN = 128  # graphs in a row have one image, so that they share most of their compiled kernels
ROUNDING = 2.0**-8  # a smaller error is one rounding to bf16, whichever plan has it


class FewShapes(Generator):
    def __init__(self, seed):
        super().__init__(seed, large=False)
        self.builder = Builder("blackhole" if seed % 5 == 4 else "wormhole_b0")
        self.image, self.widths = SMALL_IMAGES[(1 + seed // RUN) % len(SMALL_IMAGES)], WIDTHS
        self.rows = math.prod(self.image)
        self.values = [self.builder.input(self.shape(self.rng.choice(WIDTHS)))]
        self.unused = set(self.values)


def done(path):
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return {int(fields[0]): fields[1:] for fields in (line.split("\t") for line in lines)}


def whole_error(executable, saved):
    """The largest relative error of a result, against a simulation from the same arguments."""
    entry = executable.entry
    inputs = [saved[f"arg{index}"] for index in range(len(entry.arguments))]
    names = {
        value: entry_name(entry, index, place)
        for index, step in enumerate(entry.steps)
        for place, value in enumerate(step.results)
    }
    right = sim.run(executable, inputs, checked=False).results
    return max(
        float(np.linalg.norm(saved[names[value]][0] - values) / (np.linalg.norm(values) or 1))
        for value, values in zip(entry.returned, right, strict=True)
    )


class GraphTrials:
    def __init__(self, devices, ledger, path, folder):
        self._devices, self._ledger, self._path, self._folder = devices, ledger, path, folder

    def cover(self, first_seed, count):
        """Goes on until `count` graphs have a verdict on their plan."""
        seed = first_seed
        while sum(not row[1].startswith("input") for row in done(self._path).values()) < count:
            if seed not in done(self._path):
                self.attempt(seed)
            seed += 1

    def attempt(self, seed):
        text = api.to_text(FewShapes(seed).build(STEPS))
        document, given = api.parse(text), sim.executable_of(api.parse(text))
        arch = given.model.chip.arch
        if arch not in self._devices:
            return
        api.optimize(document)
        verdict, errors = self._compare(given, sim.executable_of(document), seed)
        fields = f"{seed:05}", arch, verdict, *(f"{error:.2g}" for error in errors)
        add_line(self._path, fields)
        print("graph", *fields, sep="  ", flush=True)

    def _compare(self, given, planned, seed):
        before = self._run(given)
        if before.verdict != PASSED:
            return f"input {before.verdict}", ()
        after = self._run(planned)
        if after.verdict != PASSED:
            return after.verdict, ()
        self._record_new_classes(planned, after, seed)
        errors = whole_error(given, before.saved), whole_error(planned, after.saved)
        if errors[1] <= WORSE * max(errors[0], ROUNDING):
            return PASSED, errors
        keep(self._folder, planned, after._replace(verdict="worse", detail=f"graph {seed}"))
        return "worse", errors

    def _run(self, executable):
        device = self._devices[executable.model.chip.arch]
        outcome = judged(device, executable, self._folder)
        if outcome.verdict != PASSED:
            print(f"  {outcome.detail} ({keep(self._folder, executable, outcome)})", flush=True)
        return outcome

    def _record_new_classes(self, planned, outcome, seed):
        arch = planned.model.chip.arch
        for op in outcome.ops:
            call = op.step.call
            if unruled.has_rules(call) and not self._ledger.verdicts(class_of(call), arch):
                self._ledger.add(call, arch, PASSED, op.error, f"graph {seed}: ")
