"""Reads the rows of a profiler report, as tt-metal or a spreadsheet saved it."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from xdsl_ttnn.errors import Position, TTNNError
from xdsl_ttnn.reading import read_text

OP_CODE = "OP CODE"
DURATION = "DEVICE KERNEL DURATION [NS]"
CORE_COUNT = "CORE COUNT"
_REQUIRED = (DURATION, CORE_COUNT, "INPUT_0_X", "INPUT_0_MEMORY", "OUTPUT_0_X", "OUTPUT_0_MEMORY")
_BLANKS = ("", "-", "nan", "none", "null", "n/a", "na")
_NOT_OPS = ("", OP_CODE, "TOTAL", "GRAND TOTAL", "SUM")  # joined reports repeat the header
_FIELD_LIMIT = 1 << 24  # an op's attributes may list every core


class Row(NamedTuple):
    cells: dict[str, str]  # by upper-case column name
    position: Position
    delimiter: str

    def text(self, column: str) -> str:
        cell = self.cells.get(column, "").strip()
        return "" if cell.lower() in _BLANKS else cell

    def number(self, column: str) -> float | None:
        """None for an empty cell. Of `32[19]`, a padded and a logical size, the logical."""
        cell = self.text(column)
        if not cell:
            return None
        digits = re.sub(r"^.*\[|\]$|[\s'\u2019]", "", cell)
        if re.fullmatch(r"[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?", digits):
            digits = self._ungrouped(digits, column)
        try:
            value = float(digits.replace(",", "."))
        except ValueError:
            value = math.nan
        if not 0 <= value < 1e20:
            raise self.error(f"`{cell}` in column {column} is not a number of zero or more")
        return value

    def error(self, message: str) -> TTNNError:
        return TTNNError(message, self.position)

    def _ungrouped(self, digits: str, column: str) -> str:
        marks = re.findall(r"[.,]", digits)
        if len(marks) == 1 and not marks[0] == self.delimiter == ",":
            raise self.error(
                f"`{digits}` in column {column} is ambiguous; save the report with whole numbers"
                " and no thousands separators"
            )
        return digits.replace(marks[0], "")


def read_rows(path: str | Path) -> Iterator[Row]:
    """The rows under the header, which may follow a title. Empty rows are left out."""
    name, text = str(path), read_text(path, "the report")
    header = re.search(r"(?im)^.*\bOP[ _]+CODE\b.*$", text)
    if header is None:
        message = f"this is not a tt-metal profiler report: it has no {OP_CODE} column"
        raise TTNNError(message, Position(name), ("expected an ops_perf_results CSV file",))
    delimiter = max(",;\t|", key=header[0].count)
    skipped = text.count("\n", 0, header.start())
    csv.field_size_limit(max(csv.field_size_limit(), _FIELD_LIMIT))
    lines = io.StringIO(text[header.start() :])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        columns = _columns(next(reader), Position(name, skipped + 1, 1))
        needed = 1 + max(i for i, column in enumerate(columns) if column in _REQUIRED)
        for cells in reader:
            place = Position(name, skipped + reader.line_num, 1)
            row = Row(dict(zip(columns, cells, strict=False)), place, delimiter)
            if _column(row.text(OP_CODE)) in _NOT_OPS:
                continue
            if row.text(DURATION) and (len(cells) < needed or any(cells[len(columns) :])):
                raise row.error(f"the row has {len(cells)} cells, and the header {len(columns)}")
            yield row
    except csv.Error as error:
        place = Position(name, skipped + reader.line_num, 1)
        raise TTNNError(f"cannot read the row: {error}", place) from None


def _column(title: str) -> str:
    title = " ".join(title.upper().split()).removesuffix("_PAD[LOGICAL]")
    return title if title.startswith(("INPUT_", "OUTPUT_")) else title.replace("_", " ")


def _columns(titles: list[str], place: Position) -> list[str]:
    columns = [_column(title) for title in titles]
    if missing := [column for column in (OP_CODE, *_REQUIRED) if column not in columns]:
        note = "expected the profiler's own ops_perf_results file, with device profiling on"
        raise TTNNError(f"the report lacks columns: {', '.join(missing)}", place, (note,))
    return columns
