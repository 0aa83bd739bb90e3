"""The record as the benchmark adds to it. It is saved after every trial, so a run can resume."""

from collections import defaultdict

from benchmarks.kernels.examples import described
from xdsl_ttnn.opmodel.evidence import class_of
from xdsl_ttnn.opmodel.evidence.record import Trial, family_file, read_trials
from xdsl_ttnn.opmodel.rules import RULES
from xdsl_ttnn.targets.files import write_files

FAMILIES = sorted({rule.family for rule in RULES.values()})


def add_line(path, fields):
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    lines.append("\t".join(fields))
    write_files({str(path): "".join(f"{line}\n" for line in sorted(set(lines)))})


class Ledger:
    def __init__(self, folder):
        self._folder, self.trials = folder, defaultdict(list)
        for family in FAMILIES:
            for trial in read_trials(family_file(family, folder)):
                self.trials[trial.call_class].append(trial)

    def add(self, call, source, verdict, error=None, prefix=""):
        figure = "-" if error is None else f"{error:.2g}"
        trial = Trial(class_of(call), source, verdict, figure, prefix + described(call))
        self.trials[trial.call_class].append(trial)
        add_line(family_file(RULES[call.kind].family, self._folder), trial)
        return trial

    def verdicts(self, name, source=None):
        return [trial.verdict for trial in self.trials[name] if source in (None, trial.source)]
