"""The library's replies, kept on disk. SQLite makes that safe for runs that overlap."""

from __future__ import annotations

import contextlib
import hashlib
import json
import sqlite3
import weakref
import zlib
from functools import cache
from pathlib import Path

from xdsl_ttnn.opmodel.library.home import home
from xdsl_ttnn.opmodel.library.wire import Json

_BUSY_SECONDS = 5


@cache
def _worker_digest() -> str:
    """A reply depends on how the worker runs the call, as well as on the library."""
    sources = sorted((Path(__file__).parent / "worker").rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:12]


class Store:
    """It only saves time, so a file that is damaged or cannot be written is no error."""

    def __init__(self, version: str) -> None:
        self.path = home() / "answers" / f"{version}-{_worker_digest()}.sqlite"
        self._database: sqlite3.Connection | None = None

    def get(self, question: str) -> Json | None:
        rows = self._execute("SELECT reply FROM replies WHERE question = ?", _key(question))
        with contextlib.suppress(IndexError, zlib.error):
            return dict(json.loads(zlib.decompress(rows[0][0])))
        return None

    def put(self, question: str, reply: Json) -> None:
        packed = zlib.compress(json.dumps(reply).encode())
        self._execute("INSERT OR REPLACE INTO replies VALUES (?, ?)", _key(question), packed)

    def _execute(self, statement: str, *values: bytes) -> list[tuple[bytes]]:
        try:
            self._database = self._database or self._open()
            return self._database.execute(statement, values).fetchall()
        except (OSError, sqlite3.OperationalError):  # read-only, full or busy
            return []
        except sqlite3.DatabaseError:  # damaged: begin again
            self._database = None
            with contextlib.suppress(OSError):
                self.path.unlink()
            return []

    def _open(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as unless_opened:
            database = sqlite3.connect(
                self.path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            unless_opened.callback(database.close)
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("PRAGMA synchronous = OFF")
            database.execute("CREATE TABLE IF NOT EXISTS replies (question PRIMARY KEY, reply)")
            weakref.finalize(self, unless_opened.pop_all().close)
        return database


def _key(question: str) -> bytes:
    return hashlib.sha256(question.encode()).digest()
