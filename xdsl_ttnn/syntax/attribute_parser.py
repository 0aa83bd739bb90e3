"""xDSL's parser, made to read each distinct attribute once and to remember how it was spelled."""

from __future__ import annotations

import re
import struct
from typing import cast

from xdsl.context import Context
from xdsl.dialects.builtin import (
    ArrayAttr,
    IntAttr,
    LocationAttr,
    NoneAttr,
    StringAttr,
    TensorType,
    UnitAttr,
    UnregisteredAttr,
)
from xdsl.ir import Attribute, TypeAttribute
from xdsl.parser import Parser
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.lexer import Input
from xdsl.utils.mlir_lexer import MLIRLexer

from xdsl_ttnn.dialects import text
from xdsl_ttnn.dialects.attribute import VerbatimAttr
from xdsl_ttnn.dialects.limits import MAX_EXPANDED_BYTES, MAX_INTEGER_BITS, MAX_NESTING
from xdsl_ttnn.dialects.provenance import Source
from xdsl_ttnn.syntax.aliases import Spellings
from xdsl_ttnn.syntax.locations import parse_location, unchecked
from xdsl_ttnn.syntax.pieces import Piece

_GAP = r"(?:\s|//[^\n]*+)*+"
_ENTRY = re.compile(rf"{_GAP}([A-Za-z_][\w.$-]*+|{text.STRING}){_GAP}(={_GAP})?")
_TENSOR = re.compile(r"tensor<((?:\d{1,18}x){0,64})([a-z]\w*)(?:, (#[\w$-]+))?>", re.ASCII)
_INTEGER_LIST = re.compile(r"\[-?\d+ : \w+(?:, -?\d+ : \w+)*+\]")
_INTEGER_TYPE = re.compile(r"[su]?i0*(\d{1,9})")
_FLAT_LOCATION = re.compile(r"loc\((#[\w$-]+|unknown)\)")
_LOCATION = re.compile(r"loc\s*\(")
# Constants can be huge once decoded, and nothing here needs their values.
_VERBATIM = re.compile(
    r"(?:dense|dense_resource|sparse|affine_map|affine_set|distinct\[\d+\])(?=<)"
)
_UNIT, _NONE = UnitAttr(), NoneAttr()


class _Lexer(MLIRLexer):
    # xDSL's pattern takes exponential time on a string that is not closed.
    _unescaped_characters_regex = re.compile(r'"(?:[^"\\\n]++|\\(?:["nt\\]|[0-9A-Fa-f]{2}))*+"')


class AttributeParser(Parser):
    """Reads the attributes of one scope of aliases."""

    def __init__(self, context: Context, source: Source) -> None:
        super().__init__(context, "", source.name)
        self.source, self.text = source, source.text
        self.spellings = Spellings()
        self._attributes: dict[str, Attribute] = {}
        self._entries: dict[str, tuple[str, Attribute]] = {}
        self._locations: dict[str, LocationAttr] = {}
        self._alias_sizes: dict[str, tuple[int, int]] = {}  # length and depth, written out

    def read_up_to(self, end: int) -> None:
        """Hides the rest of the file from the lexer, without copying the text."""
        window = Input(self.source.text, self.source.name)
        object.__setattr__(window, "len", end)
        self._parser_state.lexer = _Lexer(window)

    def define(self, alias: Piece) -> None:
        spelled = self.text[alias.value : alias.end]
        if alias.kind == "location":
            inner = spelled[spelled.index("(") + 1 : spelled.rstrip().rfind(")")]
            if not spelled.rstrip().endswith(")"):
                self.raise_error("expected the end of the line after a location", alias.end)
            value = self._locations[alias.name] = self._parse_location_text(inner, alias.value)
            self.attribute_aliases[alias.name] = value
            self.spellings.record(value, alias.name)
            return
        self._measure(alias.name, spelled, alias.start)
        attribute = self._parse_between(alias.value, alias.end)
        self.attribute_aliases[alias.name] = self._attributes[alias.name] = attribute
        # Line-based tools expand `#` aliases only, so a type's is written out.
        self.spellings.record(attribute, alias.name if alias.name[0] == "#" else text.tidy(spelled))

    def _measure(self, name: str, spelled: str, start: int) -> None:
        used = [self._alias_sizes.get(each, (0, 0)) for each in text.ALIAS_USE.findall(spelled)]
        size = len(spelled) + sum(size for size, _ in used)
        depth = 1 + max((depth for _, depth in used), default=0)
        if size > max(MAX_EXPANDED_BYTES, 2 * len(spelled)):
            self.raise_error(
                f"'{name}' expands past the limit of {MAX_EXPANDED_BYTES:,} bytes", start
            )
        if depth > MAX_NESTING:
            self.raise_error(f"aliases nest deeper than the limit of {MAX_NESTING}", start)
        self._alias_sizes[name] = size, depth

    def saw_bare_tensor(self) -> bool:
        """Whether any tensor type so far had no layout."""
        types = (each for each in self._attributes.values() if isinstance(each, TensorType))
        return any(isinstance(type.encoding, NoneAttr) for type in types)

    def closing(self, start: int) -> int:
        try:
            return text.closing(self.text, start)
        except ValueError as error:
            self.raise_error(str(error), start)

    def attribute_at(self, spelled: str, start: int) -> Attribute:
        """The attribute or type with this text, which stands at `start`. Moves the lexer."""
        attribute = self._attributes.get(spelled)
        if attribute is None:
            attribute = self._shortcut(spelled, start)
            if attribute is None:
                attribute = self._parse_between(start, start + len(spelled))
            self._attributes[spelled] = attribute
            self.spellings.record(attribute, text.tidy(spelled))
        return attribute

    def _shortcut(self, spelled: str, start: int) -> Attribute | None:
        """Builds the commonest forms without the lexer."""
        if match := _TENSOR.fullmatch(spelled):
            encoding = self.attribute_aliases.get(match[3]) if match[3] else _NONE
            element = self.attribute_at(match[2], start + match.start(2))
            if encoding is None or not isinstance(element, TypeAttribute):
                return None
            sizes = [unchecked(IntAttr, data=int(size)) for size in match[1].split("x")[:-1]]
            shape = unchecked(ArrayAttr, data=tuple(sizes))
            return unchecked(TensorType, shape=shape, element_type=element, encoding=encoding)
        if _INTEGER_LIST.fullmatch(spelled):
            items = re.finditer(r"-?\d+ : \w+", spelled)
            return ArrayAttr([self.attribute_at(each[0], start + each.start()) for each in items])
        if spelled[:1] == '"' and spelled.find('"', 1) == len(spelled) - 1 and "\n" not in spelled:
            return StringAttr(self._unquote(spelled, start))
        return None

    def _parse_between(self, start: int, end: int) -> Attribute:
        lexer = self.lexer
        self.read_up_to(end)
        try:
            self._resume_from(start)
            # A tensor's extent is found, so the cache that sent us here must not be asked again.
            type = super().parse_optional_type() if self.text.startswith("tensor<", start) else None
            attribute = self.parse_attribute() if type is None else type
            if self.pos < end:
                rest = text.shorten(self.text[self.pos : end])
                self.raise_error(f"unexpected {rest} after an attribute")
        except (VerifyException, ValueError, OverflowError, struct.error) as error:
            self.raise_error(f"invalid attribute: {error}", start)
        finally:
            self._parser_state.lexer = lexer
        return attribute

    def _unquote(self, literal: str, start: int) -> str:
        try:
            return text.unquote(literal)
        except ValueError as error:
            self.raise_error(str(error), start)

    def parse_optional_attribute(self) -> Attribute | None:
        start = self.pos
        if match := _VERBATIM.match(self.text, start):
            end = self.closing(match.end())
            self._resume_from(end)
            return self._verbatim(start, end)
        attribute = super().parse_optional_attribute()
        if isinstance(attribute, UnregisteredAttr) and self.text.startswith(":", self.pos):
            return self._verbatim(start, self.pos)
        return attribute

    def _verbatim(self, start: int, end: int) -> VerbatimAttr:
        """The text from `start` to `end`, and the type that may follow it."""
        if self.parse_optional_punctuation(":"):
            self.parse_type()
            end = min(self.pos, len(self.lexer.input))
        spelled = self.text[start:end]
        for name in text.ALIAS_USE.findall(spelled):
            if name and name not in self.attribute_aliases:
                self.raise_error(f"undefined symbol alias '{name}'", start)
        return VerbatimAttr(text.tidy(spelled))

    def parse_optional_type(self) -> TypeAttribute | None:
        start = self.pos
        if (integer := _INTEGER_TYPE.match(self.text, start)) and int(
            integer[1]
        ) > MAX_INTEGER_BITS:
            self.raise_error(f"an integer type is past the limit of {MAX_INTEGER_BITS} bits")
        if not self.text.startswith("tensor<", start):
            return super().parse_optional_type()
        simple = _TENSOR.match(self.text, start)
        end = simple.end() if simple else self.closing(start + len("tensor"))
        attribute = self.attribute_at(self.text[start:end], start)
        self._resume_from(end)
        return cast(TypeAttribute, attribute)

    def dictionary(self, start: int, end: int) -> dict[str, Attribute]:
        """The entries between the braces at `start` and before `end`. Moves the lexer."""
        body, entries = self.text[start + 1 : end - 1], {}
        for first, last in text.spans(body):
            spelled = body[first:last]
            entry = self._entries.get(spelled) or self._entry(spelled, start + 1 + first)
            if entry[0] in entries:
                self.raise_error(f"duplicate key '{entry[0]}'", start + 1 + first)
            entries[entry[0]] = entry[1]
        return entries

    def _entry(self, spelled: str, start: int) -> tuple[str, Attribute]:
        match = _ENTRY.match(spelled)
        if match is None or (not match[2] and match.end() < len(spelled)):
            self.raise_error("expected 'name = attribute'", start)
        key = self._unquote(match[1], start) if match[1][0] == '"' else match[1]
        value = spelled[match.end() :].rstrip()
        entry = key, self.attribute_at(value, start + match.end()) if match[2] else _UNIT
        self._entries[spelled] = entry
        return entry

    def parse_optional_dictionary_attr_dict(self) -> dict[str, Attribute]:
        start = self.pos
        if not self.text.startswith("{", start):
            return {}
        end = self.closing(start)
        entries = self.dictionary(start, end)
        self._resume_from(end)
        return entries

    def parse_optional_properties_dict(self) -> dict[str, Attribute]:
        if self.parse_optional_punctuation("<") is None:
            return {}
        properties = self.parse_optional_dictionary_attr_dict()
        self.parse_punctuation(">", " after the properties")
        return properties

    def location_at(self, spelled: str, start: int) -> LocationAttr:
        """The location whose text, inside `loc(...)`, this is."""
        location = self._locations.get(spelled)
        if location is None:
            location = self._locations[spelled] = self._parse_location_text(spelled, start)
            self.spellings.record(location, text.tidy(spelled))
        return location

    def _parse_location_text(self, spelled: str, start: int) -> LocationAttr:
        try:
            return parse_location(spelled, self._locations)
        except ValueError as error:
            self.raise_error(str(error), start)

    def parse_optional_location(self) -> LocationAttr | None:
        start = self.pos
        if start >= len(self.lexer.input):
            return None
        if flat := _FLAT_LOCATION.match(self.text, start):
            spelled, end = flat[1], flat.end()
        elif match := _LOCATION.match(self.text, start):
            end = self.closing(match.end() - 1)
            spelled = self.text[match.end() : end - 1]
        else:
            return None
        location = self.location_at(spelled, start)
        self._resume_from(end)
        return location
