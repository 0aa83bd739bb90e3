"""Answers the op model's question by asking the library."""

from __future__ import annotations

import json
from functools import cached_property

from xdsl_ttnn.bounded import BoundedDict
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.opmodel.answer import Answer
from xdsl_ttnn.opmodel.library.comparison import compare
from xdsl_ttnn.opmodel.library.process import Worker, worker_command
from xdsl_ttnn.opmodel.library.replies import answer_of, with_work
from xdsl_ttnn.opmodel.library.request import request_for
from xdsl_ttnn.opmodel.library.store import Store
from xdsl_ttnn.opmodel.library.wire import Json
from xdsl_ttnn.opmodel.model import AnalyticalModel

# A pool tells a dry run from a real one by finding L1 empty, and fails otherwise.
_NEED_EMPTY_L1 = frozenset({"max_pool2d", "avg_pool2d", "global_avg_pool2d"})


class LibraryModel:
    """Legality, placements and memory are the library's. A call that breaks it is `unknown`."""

    def __init__(self, chip: Chip, worker: Worker | None = None) -> None:
        self.chip = chip
        self._worker = worker or Worker(worker_command(chip))
        self._rules = AnalyticalModel(chip)
        self._answers: dict[tuple[Call, int | None], Answer] = BoundedDict()

    def ask(self, call: Call, room: int | None = None) -> Answer:
        answer = self._answers.get((call, room))
        if answer is None:
            answer = self._answers[call, room] = self._answer(call, room)
        return answer

    def reply(self, call: Call, room: int | None = None) -> Json:
        """The worker's own words, which name each program and list its circular buffers."""
        room = None if call.kind in _NEED_EMPTY_L1 else room
        request = json.dumps(request_for(call, room))
        question = f"{self.chip.arch} {self.chip.rows}x{self.chip.columns} {request}"
        reply = self._store.get(question)
        if reply is None:
            reply = self._worker.reply(request)
            if "failed" not in reply:  # it may have been the machine's fault
                self._store.put(question, reply)
        return reply

    def close(self) -> None:
        """Ends the worker. Another starts if there is another question."""
        self._worker.stop()

    @cached_property
    def _store(self) -> Store:
        return Store(self._worker.version)

    def _answer(self, call: Call, room: int | None) -> Answer:
        """A dry run shows neither a program's work nor whether it looked at free L1.

        Where the rules foresee the same events they say both. Elsewhere it may have looked.
        """
        answer = answer_of(self.reply(call, room))
        if not answer.legal:
            return answer._replace(adaptive=room is not None)
        foreseen = self._rules.ask(call, room)
        answer = answer._replace(hazard=foreseen.hazard)
        if compare(call, foreseen, answer).identical:
            return answer._replace(kernels=foreseen.kernels, adaptive=foreseen.adaptive)
        kernels = tuple(with_work(kernel, call) for kernel in answer.kernels)
        return answer._replace(kernels=kernels, adaptive=call.kind not in _NEED_EMPTY_L1)
