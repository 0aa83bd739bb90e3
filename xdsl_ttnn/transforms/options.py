"""Pass options as text: mlir-opt's `a=b c=d`, pipelines, and files of overrides."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from typing import Any, get_args

from xdsl_ttnn.errors import Position, TTNNError, did_you_mean

OVERRIDES = (
    "override-output-layout",
    "override-conv2d-config",
    "override-matmul-config",
    "insert-memreconfig",
)
_ADD_UP = (*OVERRIDES, "shard", "weights", "activations", "fidelity", "fp32-accumulation")
_BOOLEANS = {"true": True, "1": True, "": True, "false": False, "0": False}
_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'[^']*'|.""", re.DOTALL)


def _split(text: str, separators: str) -> list[str]:
    """Cuts at the separators that lie outside quotes and braces."""
    parts: list[list[str]] = [[]]
    depth = 0
    for token in _TOKEN.findall(text):
        depth += (token == "{") - (token == "}")
        if token == '"' or depth < 0:
            raise TTNNError(f"unmatched {token} in '{text}'")
        if depth == 0 and token in separators:
            parts.append([])
        else:
            parts[-1].append(token)
    if depth:
        raise TTNNError(f"unmatched {{ in '{text}'")
    return [part for tokens in parts if (part := "".join(tokens).strip())]


def _unquote(value: str) -> str:
    if value[:1] + value[-1:] == "{}":
        return value[1:-1].strip()
    if len(value) < 2 or not _TOKEN.fullmatch(value):
        return value
    return re.sub(r'\\(["\\])', r"\1", value[1:-1]) if value[0] == '"' else value[1:-1]


def parse_options(text: str) -> dict[str, str]:
    """A value with spaces goes in quotes or braces. Repeated overrides add up."""
    options: dict[str, str] = {}
    for item in _split(text, " \t\r\n"):
        key, _, value = item.partition("=")
        key, value = key.replace("_", "-"), _unquote(value)
        options[key] = join_overrides(options.get(key, ""), value) if key in _ADD_UP else value
    return options


def listed(text: str | None) -> list[str]:
    """The items of an option that takes `A,B,...`."""
    return [item for part in (text or "").split(",") if (item := part.strip())]


def join_overrides(*lists: str) -> str:
    return ",".join(filter(None, lists))


def split_pipeline(text: str) -> list[tuple[str, str]]:
    """The name and options of each pass in `a{x=y},b`, or in `builtin.module(a{x=y},b)`."""
    if anchored := re.fullmatch(r"\s*builtin\.module\((.*)\)\s*", text, re.DOTALL):
        text = anchored[1]
    passes = []
    for item in _split(text, ","):
        found = re.fullmatch(r"([\w-]+)\s*(?:\{(.*)\})?", item, re.DOTALL)
        if found is None:
            raise TTNNError(f"expected a pass as NAME or NAME{{OPTION=VALUE ...}}, not '{item}'")
        passes.append((found[1], found[2] or ""))
    return passes


def convert(option: str, text: str, hint: Any) -> object:
    """An option's value, as the type of its field."""
    kind = next(iter(get_args(hint)), hint)
    if kind is str:
        return text
    try:
        value = _BOOLEANS[text.lower()] if kind is bool else kind(text)
        if math.isfinite(value):
            return value
    except (KeyError, ValueError, OverflowError):
        pass
    expected = {bool: "true or false", int: "a whole number", float: "a number"}[kind]
    raise TTNNError(f"{option} takes {expected}, not '{text}'")


def unknown_name(
    what: str, name: str, known: Iterable[str], position: Position | None = None
) -> TTNNError:
    names = list(known)
    hint = did_you_mean(name, names) or f"; choose from {', '.join(names)}"
    return TTNNError(f"unknown {what} '{name}'{hint}", position)


def read_overrides(path: str, text: str) -> dict[str, str]:
    """Lines of `OPTION=VALUE`. A `#` starts a comment at the start of a line or after a space."""
    lists: dict[str, list[str]] = {}
    for number, line in enumerate(text.splitlines(), 1):
        key, _, value = (part.strip() for part in _without_comment(line).partition("="))
        if not key and not value:
            continue
        position = Position(path, number, 1)
        if key not in OVERRIDES:
            raise unknown_name("override", key, OVERRIDES, position)
        if not value:
            raise TTNNError(f"expected {key}=NAME=...", position)
        lists.setdefault(key, []).append(_unquote(value))
    return {key: join_overrides(*values) for key, values in lists.items()}


def _without_comment(line: str) -> str:
    for token in _TOKEN.finditer(line):
        start = token.start()
        if token[0] == "#" and (start == 0 or line[start - 1].isspace()):
            return line[:start]
    return line
