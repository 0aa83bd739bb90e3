"""From text to a document."""

from __future__ import annotations

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.utils.exceptions import ParseError, VerifyException

from xdsl_ttnn.dialects import new_context, text
from xdsl_ttnn.dialects.generation import Syntax
from xdsl_ttnn.dialects.limits import MAX_NESTING
from xdsl_ttnn.dialects.machine import chip_of
from xdsl_ttnn.dialects.provenance import Provenance, Source, note
from xdsl_ttnn.dialects.verification import verify
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.syntax.default_layouts import add_default_layouts
from xdsl_ttnn.syntax.document import Alias, Document, Scope
from xdsl_ttnn.syntax.encoding import decode
from xdsl_ttnn.syntax.op_parser import OpParser
from xdsl_ttnn.syntax.pieces import Piece, scopes

_Unit = list[Piece]  # a module, or bare ops that stand for one

_TTNN_OP = re.compile(r'"ttnn\.\w+"\s*\(')
_FOREIGN_OP = re.compile(
    r'(?m)(?:^[ \t]*|%[\w:]+ *= *)"?'
    r"(ttir|stablehlo|vhlo|mhlo|tosa|linalg|torch|d2m|ttmetal|emitc|emitpy)\."
)
_FOREIGN_ADVICE = dict.fromkeys(
    ("stablehlo", "vhlo", "mhlo"),
    ("StableHLO", "lower it with `ttmlir-opt --stablehlo-to-ttir-pipeline`"),
)


def read(data: bytes | str, filename: str, syntax: int | None = None) -> Document:
    """Parses and verifies each module. `syntax` is for a module that doesn't tell its own."""
    if syntax is not None:
        Syntax.numbered(syntax)
    source = Source(filename, decode(data, filename))
    document = Document([], filename, syntax)
    with _paused_collector():
        groups = scopes(source)
        units = [_units(source, pieces) for pieces in groups]
        every = [unit for each in units for unit in each]
        ours = _choose(source, every)
        context = new_context()
        for pieces, each in zip(groups, units, strict=True):
            wanted = [unit for unit in each if unit[0].start in ours]
            reader = _ScopeReader(context, source, document, keep_log=len(every) > 1)
            with reader.reporting():
                document.scopes.append(reader.read(pieces, wanted))
    return document


@contextmanager
def _paused_collector() -> Iterator[None]:
    """Reading makes many objects and no garbage, and collections would take a third of the time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def _units(source: Source, pieces: list[Piece]) -> list[_Unit]:
    units: list[_Unit] = []
    joins = False
    for piece in pieces:
        if piece.kind == "op" and joins:
            units[-1].append(piece)
        elif piece.kind in ("op", "module"):
            units.append([piece])
            joins = piece.kind == "op"
        elif piece.kind == "log" and "IR Dump" in source.text[piece.start : piece.end]:
            joins = False
    return units


def _choose(source: Source, units: list[_Unit]) -> set[int]:
    """Where each TTNN unit starts, or else each TTIR unit. Says what the file is if it has none."""

    def find(pattern: re.Pattern[str], unit: _Unit) -> re.Match[str] | None:
        return pattern.search(source.text, unit[0].start, unit[-1].end)

    if not units and (stray := _TTNN_OP.search(source.text)):
        message = "this op is in no function, or the IR has other text at the start of its lines"
        raise TTNNError(f"{message}: remove any log prefix", source.position(stray.start()))
    if not units:
        problem = "holds no module or function" if source.text.strip() else "is empty"
        raise TTNNError(
            f"the file {problem}: expected TTNN IR as tt-mlir prints it", source.position(0)
        )
    if ours := {unit[0].start for unit in units if find(_TTNN_OP, unit)}:
        return ours
    foreign = [find(_FOREIGN_OP, unit) for unit in units]
    if not any(foreign):
        return {unit[0].start for unit in units}
    if ttir := {
        unit[0].start
        for unit, match in zip(units, foreign, strict=True)
        if match and match[1] == "ttir"
    }:
        return ttir
    last = next(match for match in reversed(foreign) if match)
    name, advice = _FOREIGN_ADVICE.get(last[1], (f"'{last[1]}' ops", "give tt-mlir's TTNN IR"))
    raise TTNNError(f"the file holds {name} and no TTNN: {advice}", source.position(last.start(1)))


class _ScopeReader:
    def __init__(
        self, context: Context, source: Source, document: Document, keep_log: bool
    ) -> None:
        self.source, self.document, self.keep_log = source, document, keep_log
        self.parser = OpParser(context, source)

    def read(self, pieces: list[Piece], units: list[_Unit]) -> Scope:
        parsed = {piece.start for unit in units for piece in unit}
        indices = {}
        for piece in pieces if units else ():
            if piece.name:
                self.parser.define(piece)
        for unit in units:
            indices[unit[-1].start] = len(self.document.modules)
            self.document.modules.append(self.module(unit))
        parts: list[Alias | str | int] = []
        for piece in pieces:
            if piece.start in indices:
                parts.append(indices[piece.start])
            elif piece.name:
                parts.append(Alias(piece.name, self.alias_text(piece)))
            elif piece.start not in parsed and (self.keep_log or piece.kind != "log"):
                spelled = self.source.text[piece.start : piece.end].removesuffix("\n") + "\n"
                apart = piece.kind == "resources" and not self.keep_log
                parts.append(f"\n{spelled}" if apart else spelled)
        return Scope(parts, self.parser.spellings)

    def alias_text(self, piece: Piece) -> str:
        return text.tidy(self.source.text[piece.value : piece.end])

    def module(self, unit: _Unit) -> ModuleOp:
        ops: list[Operation] = []
        for piece in unit:
            ops.append(self.parser.operation_between(piece.start, piece.end))
        module = ops[0] if isinstance(ops[0], ModuleOp) else ModuleOp(ops)
        if module is not ops[0]:
            note(module, Provenance(self.source, unit[0].start, ()))
        if self.parser.saw_bare_tensor():
            add_default_layouts(module, self.document.syntax)
        verify(module)
        chip_of(module)
        return module

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turns xDSL's errors into ours."""
        try:
            yield
        except ParseError as error:
            raise TTNNError(error.msg, self.source.position(error.span.start)) from None
        except RecursionError:
            message = f"the input nests deeper than the limit of {MAX_NESTING}"
            raise TTNNError(message, self.source.position(self.parser.pos)) from None
        except (VerifyException, ValueError) as error:
            raise TTNNError(str(error), self.source.position(self.parser.pos)) from None
