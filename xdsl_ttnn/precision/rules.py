"""What the user asks of which layers: in options, and in files of `NAME OPTION=VALUE ...`."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from xdsl_ttnn.errors import Position, TTNNError, did_you_mean

WEIGHTS, ACTIVATIONS, FIDELITY, FP32 = "weights", "activations", "fidelity", "fp32-accumulation"
NARROW_TYPE = "bfp_bf8"  # of the activations that a search narrows
ANNOTATED = "annotated"  # the type that a weight's `ttcore.weight_dtype` names
EVERY_LAYER = "*"
WEIGHT_TYPES = "f32", "bf16", "bfp_bf8", "bfp_bf4"
VALUES = {
    WEIGHTS: (*WEIGHT_TYPES, ANNOTATED),
    ACTIVATIONS: ("f32", "bf16", "bfp_bf8"),
    FIDELITY: ("lofi", "hifi2", "hifi3", "hifi4"),
    FP32: ("true", "false"),
}
_FLAGS = {"1": "true", "": "true", "0": "false"}

Choice = Mapping[str, str]  # values by option. What it leaves out stays as it is
Setting = str | bool | Mapping[str, str | bool] | None  # `[GLOB=]VALUE,...`, or values by glob


class Rule(NamedTuple):
    glob: str
    option: str
    value: str
    position: Position | None = None  # in a file

    def __str__(self) -> str:
        return f"{self.option}={'' if self.glob == EVERY_LAYER else f'{self.glob}='}{self.value}"


def rules_of(option: str, setting: Setting) -> Iterator[Rule]:
    if isinstance(setting, Mapping):
        yield from (_rule(glob, option, str(value)) for glob, value in setting.items())
    elif setting is not None:
        for item in str(setting).split(","):
            glob, _, value = item.strip().rpartition("=")
            yield _rule(glob or EVERY_LAYER, option, value)


def read_rules(path: str, text: str) -> Iterator[Rule]:
    """Words are quoted as in a shell, and `#` starts a comment."""
    for number, line in enumerate(text.splitlines(), 1):
        position = Position(path, number, 1)
        try:
            words = shlex.split(line, comments=True)
        except ValueError as error:
            raise TTNNError(str(error).lower(), position) from None
        if len(words) == 1:
            raise TTNNError(f"expected NAME OPTION=VALUE, as in '* {WEIGHTS}=bfp_bf8'", position)
        for word in words[1:]:
            option, _, value = word.partition("=")
            yield _rule(words[0], option.replace("_", "-"), value, position)


def rule_line(name: str, choice: Choice) -> str:
    """A line that `read_rules` reads."""
    settings = (f"{option}={choice[option]}" for option in VALUES if option in choice)
    return " ".join([shlex.quote(name), *settings])


def _rule(glob: str, option: str, value: str, position: Position | None = None) -> Rule:
    if option not in VALUES:
        hint = did_you_mean(option, VALUES) or f"; choose from {', '.join(VALUES)}"
        raise TTNNError(f"unknown option '{option}'{hint}", position)
    known = _FLAGS.get(value, value.lower()) if option == FP32 else value.lower()
    if known not in (values := VALUES[option]):
        listed = f"{', '.join(values[:-1])} or {values[-1]}"
        raise TTNNError(f"{option} takes {listed}, not '{value}'", position)
    return Rule(glob, option, known, position)
