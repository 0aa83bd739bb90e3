"""Files of the library's answers, for checking the analytical model where there is no ttnn."""

from __future__ import annotations

import gzip
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.chip import CHIPS, Chip
from xdsl_ttnn.opmodel.answer import Answer
from xdsl_ttnn.opmodel.library.replies import answer_of
from xdsl_ttnn.opmodel.library.wire import Json, decode_call, encode_call, encode_tensor


class Recorded(NamedTuple):
    chip: Chip
    call: Call
    room: int | None
    answer: Answer  # read back without its kernels


def write_recording(path: Path, entries: Iterable[Recorded]) -> None:
    lines = (json.dumps(_encode(entry), separators=(",", ":")) + "\n" for entry in entries)
    path.write_bytes(gzip.compress("".join(lines).encode(), mtime=0))


def read_recording(path: Path) -> Iterator[Recorded]:
    for line in gzip.decompress(path.read_bytes()).splitlines():
        data = json.loads(line)
        arch, rows, columns = data["chip"]
        chip = CHIPS[arch]._replace(rows=rows, columns=columns)
        yield Recorded(chip, decode_call(data), data["room"], answer_of(data["reply"]))


def _encode(entry: Recorded) -> Json:
    chip, call, room, answer = entry
    reply: Json = {answer.verdict: answer.reason[:80]}
    if answer.legal:
        reply = {
            "results": [encode_tensor(result) for result in answer.results],
            "buffers": answer.buffers,
            "events": answer.events,
            "programs": [],
            "dram_temporaries": answer.dram_temporaries,
        }
    where = {"chip": [chip.arch, chip.rows, chip.columns], "room": room}
    return encode_call(call) | where | {"reply": reply}
