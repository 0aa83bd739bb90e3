"""How attributes are spelled on the way out: as they were read, and with tt-mlir's aliases."""

from __future__ import annotations

import re
from collections.abc import Iterable
from io import StringIO

from xdsl.dialects.builtin import UNKNOWN_LOC, LocationAttr
from xdsl.ir import Attribute
from xdsl.printer import Printer

from xdsl_ttnn.dialects import text

# What tt-mlir gives aliases to. A layout holds a buffer type, so those go first.
_BUFFER_TYPE = re.compile(rf"{text.STRING}|#ttnn\.buffer_type<\s*(\w+)\s*>")
_LONG_ATTRIBUTE = re.compile(rf"{text.STRING}|#(?:ttnn|ttcore|tt)\.(ttnn_layout|system_desc)(?=<)")
_SPELLED_OUT = re.compile(r"\.(?:buffer_type|ttnn_layout|system_desc)<")


class Spellings:
    """The text that each attribute was read from. For a location, that inside `loc(...)`."""

    def __init__(self) -> None:
        self._entries: dict[int, tuple[Attribute, str]] = {}  # holding it keeps its id its own

    def record(self, attribute: Attribute, spelled: str) -> None:
        self._entries.setdefault(id(attribute), (attribute, spelled))

    def get(self, attribute: Attribute) -> str | None:
        entry = self._entries.get(id(attribute))
        return None if entry is None else entry[1]

    def texts(self) -> list[str]:
        """Those that stand where an attribute was used, and not just defined."""
        return [spelled for _, spelled in self._entries.values() if spelled[-1:] in ">]})"]


def aliases_in(texts: Iterable[str]) -> set[str]:
    return set(text.ALIAS_USE.findall("\n".join(texts)))


class _SpellingPrinter(Printer):
    """Prints a new attribute, and the parts of it that were read as they were spelled."""

    def __init__(self, stream: StringIO, spellings: Spellings) -> None:
        super().__init__(stream)
        self.spellings = spellings

    def print_attribute(self, attribute: Attribute) -> None:
        spelled = self.spellings.get(attribute)
        if spelled is None:
            super().print_attribute(attribute)
        elif isinstance(attribute, LocationAttr) and not self.printing_location:
            self.print_string(f"loc({spelled})")
        else:
            self.print_string(spelled)


class Speller:
    """Spells the attributes of one scope, and defines aliases for new layouts as they come."""

    def __init__(self, spellings: Spellings, taken: Iterable[str]) -> None:
        self.fresh: list[tuple[str, str]] = []  # aliases that are yet to be written
        self._spellings = spellings
        self._taken = set(taken)
        self._names: dict[str, str] = {}  # aliases, by what they stand for
        self._counts: dict[str, int] = {}
        self._texts: dict[int, tuple[str, Attribute]] = {}
        self._verbatim: list[str] = []

    def declare(self, name: str, spelled: str) -> None:
        """Offers an alias of the input, from here on."""
        self._names.setdefault(spelled, name)
        if match := _BUFFER_TYPE.fullmatch(spelled):
            self._names.setdefault(f"#ttnn.buffer_type<{match[1]}>", name)

    def __call__(self, attribute: Attribute) -> str:
        entry = self._texts.get(id(attribute))
        if entry is None:
            entry = self._texts[id(attribute)] = self._abbreviate(self._print(attribute)), attribute
        return entry[0]

    def location(self, location: LocationAttr) -> str:
        """With a leading space, or nothing for an op that never had one."""
        if location is UNKNOWN_LOC:
            return ""
        spelled = self._spellings.get(location)
        return f" {self(location)}" if spelled is None else f" loc({spelled})"

    def verbatim(self, spelled: str) -> str:
        """Notes the aliases of text that passes through."""
        self._verbatim.append(spelled)
        return spelled

    def used(self) -> set[str]:
        return aliases_in([*self._verbatim, *(spelled for spelled, _ in self._texts.values())])

    def _print(self, attribute: Attribute) -> str:
        spelled = self._spellings.get(attribute)
        if spelled is not None and not isinstance(attribute, LocationAttr):
            return spelled
        stream = StringIO()
        _SpellingPrinter(stream, self._spellings).print_attribute(attribute)
        return stream.getvalue()

    def _abbreviate(self, spelled: str) -> str:
        if not _SPELLED_OUT.search(spelled):
            return spelled
        spelled = _BUFFER_TYPE.sub(
            lambda each: (
                self._alias(f"#ttnn.buffer_type<{each[1]}>", each[1]) if each[1] else each[0]
            ),
            spelled,
        )
        position = 0
        while match := _LONG_ATTRIBUTE.search(spelled, position):
            position = match.end()
            if match[1]:
                end = text.closing(spelled, match.end())
                name = self._alias(spelled[match.start() : end], match[1])
                spelled = spelled[: match.start()] + name + spelled[end:]
                position = match.start() + len(name)
        return spelled

    def _alias(self, spelled: str, stem: str) -> str:
        if spelled not in self._names:
            name = self._names[spelled] = self._fresh_name(stem)
            self.fresh.append((name, spelled))
            self._verbatim.append(spelled)
        return self._names[spelled]

    def _fresh_name(self, stem: str) -> str:
        separator = "_" if stem[-1].isdigit() else ""
        while True:
            count = self._counts[stem] = self._counts.get(stem, -1) + 1
            name = f"#{stem}{separator}{count}" if count else f"#{stem}"
            if name not in self._taken:
                self._taken.add(name)
                return name
