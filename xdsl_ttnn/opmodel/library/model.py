"""Answers the op model's question by asking the library."""

from __future__ import annotations

import json

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.opmodel.answer import Answer
from xdsl_ttnn.opmodel.library.process import Worker, worker_command
from xdsl_ttnn.opmodel.library.replies import answer_of
from xdsl_ttnn.opmodel.library.wire import Json, encode_call

# A pool tells a dry run from a real one by finding L1 empty, and fails otherwise.
_NEED_EMPTY_L1 = frozenset({"max_pool2d", "avg_pool2d"})


class LibraryModel:
    def __init__(self, chip: Chip, worker: Worker | None = None) -> None:
        self.chip = chip
        self._worker = worker or Worker(worker_command(chip))
        self._answers: dict[tuple[Call, int | None], Answer] = {}

    def ask(self, call: Call, room: int | None = None) -> Answer:
        answer = self._answers.get((call, room))
        if answer is None:
            answer = answer_of(self.reply(call, room))
            answer = self._answers[call, room] = answer._replace(adaptive=True)
        return answer

    def reply(self, call: Call, room: int | None = None) -> Json:
        """The worker's own words, which name each program and list its circular buffers."""
        if call.kind in _NEED_EMPTY_L1:
            room = None
        return self._worker.reply(json.dumps(encode_call(call) | {"room": room}))

    def close(self) -> None:
        """Ends the worker. Another starts if there is another question."""
        self._worker.stop()
