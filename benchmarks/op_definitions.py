"""Compares each op's spec with tt-mlir's TTNNOps.td, in every generation of the syntax.

A generation is written as its last commit wants it. A spec may also place an op or an attribute in
a generation that had it only at its start. Without git history, only the newest is compared.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from xdsl_ttnn.ops import SPECS
from xdsl_ttnn.ops.attributes import NEWEST, REPEAT_THE_TYPE
from xdsl_ttnn.ops.operands import SEGMENT_SIZES

DEFINITIONS = "include/ttmlir/Dialect/TTNN/IR/TTNNOps.td"
FIRST_COMMITS = {1: "9b8fae0db5", 2: "820a520791", 3: "43f52bdc91", 4: "0ca2e3d257"}
# The op model does not read these, so they stay undeclared, and pin an op that has them.
UNDECLARED = {"paged_scaled_dot_product_attention_decode": {"core_grid"}}
WRAPPER = re.compile(r"(Optional|Variadic|OptionalAttr|DefaultValued\w*|ConfinedAttr|Arg)<(.*)>")
OPERAND = re.compile(r"Tensor(Of<.*>)?$|TTNN_(Device|GlobalSemaphore|TraceId)$|^AnyType$")
INTEGER = re.compile(r"(Dense)?([SU]?I\d+)(Array)?Attr")
FORMS = {
    "BoolAttr": ("integer", "i1"),
    "F32Attr": ("float", ""),
    "StrAttr": ("string", ""),
    "FlatSymbolRefAttr": ("symbol", ""),
    "SymbolRefAttr": ("symbol", ""),
}


class Argument(NamedTuple):
    type: str
    arity: str  # one, optional or variadic
    default: str = ""

    @property
    def is_attribute(self):
        return not OPERAND.search(self.type)

    @property
    def form(self):
        """As the specs' `Type` has it, or None for an attribute of a dialect."""
        if match := INTEGER.fullmatch(self.type):
            return "array" if match[1] else "list" if match[3] else "integer", match[2].lower()
        return FORMS.get(self.type)


class Definition(NamedTuple):
    arguments: dict[str, Argument]
    segmented: bool


def items(text):
    """Splits at the commas outside brackets."""
    found, depth = [""], 0
    for token in re.findall(r'"[^"]*"|.', text):
        depth += (token in "<[(") - (token in ">])")
        found[-1:] = [found[-1], ""] if token == "," and not depth else [found[-1] + token]
    return [item.strip() for item in found if item.strip()]


def argument(type):
    match = WRAPPER.fullmatch(type)
    if match is None:
        return Argument(type, "one")
    inner, *rest = items(match[2])
    if match[1] in ("Arg", "ConfinedAttr"):
        return argument(inner)
    arity = "variadic" if match[1] == "Variadic" else "optional"
    return argument(inner)._replace(arity=arity, default="".join(rest).strip('"'))


def definitions(text):
    """Each op's definition by its mnemonic, with the arguments that it inherits."""
    text = re.sub(r"\s+", " ", re.sub(r"(?s)\[\{.*?\}\]|//[^\n]*", "", text))
    inherited, found = {}, {}
    for record in re.split(r"(?=\b(?:class|def) \w+ ?[<:])", text)[1:]:
        head = re.match(r'(class|def) (\w+)(?:<[^:]*>)? ?: ?(\w+) ?< ?(?:"(\w+)")?', record)
        own = re.search(r"let arguments = \( ?ins(.*?)\) ?;", record)
        pairs = (re.fullmatch(r"(.*?) ?: ?\$(\w+)", item) for item in items(own[1] if own else ""))
        arguments = {pair[2]: argument(pair[1]) for pair in pairs}
        inherited[head[2]] = arguments if own else inherited.get(head[3], {})
        if head[1] == "def" and head[4]:
            found[head[4]] = Definition(inherited[head[2]], "AttrSizedOperandSegments" in record)
    return found


def operand_differences(spec, definition):
    theirs = [each.arity for each in definition.arguments.values() if not each.is_attribute]
    ours = [each.arity for each in spec.OPERANDS.values()]
    if "any" in (each.holds for each in spec.OPERANDS.values()) and not spec.segmented:
        return  # it reads its lists as one, and keeps their sizes as an attribute
    # Older files may have optional operands that are gone.
    if ours[: len(theirs)] != theirs or "one" in ours[len(theirs) :]:
        yield f"has the operands {theirs}, not {ours}"
    if spec.segmented != definition.segmented:
        yield f"has {'' if definition.segmented else 'no '}operandSegmentSizes"


def same_default(text, value):
    if isinstance(value, bool):
        return text == str(value).lower()
    if isinstance(value, int | float):
        return float(text.rstrip("fF")) == value
    return not isinstance(value, str) or text.strip('\\"') == value


def attribute_differences(spec, definition, at_start, generation):
    theirs = {name: each for name, each in definition.arguments.items() if each.is_attribute}
    ignored = {SEGMENT_SIZES, *REPEAT_THE_TYPE, *UNDECLARED.get(spec.kind, ())}
    for name in sorted({*theirs, *spec.ATTRIBUTES} - ignored):
        ours, known = spec.ATTRIBUTES.get(name), theirs.get(name)
        declared = ours is not None and generation in ours.generations
        if known is None:
            if declared and (name not in at_start or generation in ours.required):
                yield f"has no {name}"
        elif not declared:
            yield f"has {name}: {known.type}, {known.arity} {known.default}"
        else:
            type = ours.type_in(generation)
            if known.form not in (None, (type.form, type.name)):
                yield f"has {name} as {known.type}"
            if (known.arity == "one") != (generation in ours.required):
                yield f"has {name} as {'required' if known.arity == 'one' else 'optional'}"
            stated = generation == NEWEST and known.default
            if stated and not same_default(known.default, ours.default):
                yield f"has {name} as {known.default} by default"


def differences(first, last, generation):
    """Yields an op and how tt-mlir differs from its spec, given a generation's two ends."""
    for kind in sorted({*last, *SPECS}):
        spec = SPECS.get(kind)
        declared = spec is not None and generation in spec.generations
        if kind not in last:
            if declared and kind not in first:
                yield kind, "does not exist"
        elif not declared:
            if spec or generation == NEWEST:
                yield kind, "exists"
        else:
            at_start = first[kind].arguments if kind in first else {}
            found = [*attribute_differences(spec, last[kind], at_start, generation)]
            found += operand_differences(spec, last[kind]) if generation == NEWEST else []
            yield from ((kind, difference) for difference in found)


def generations(checkout):
    """Returns the definitions at the start and at the end of each generation that is at hand."""

    def at(commit):
        command = ["git", "-C", checkout, "show", f"{commit}:{DEFINITIONS}"]
        return definitions(subprocess.run(command, capture_output=True, text=True).stdout)

    file = checkout / DEFINITIONS
    ends = {number - 1: at(f"{commit}^") for number, commit in FIRST_COMMITS.items() if number > 1}
    ends[NEWEST] = definitions(file.read_text(encoding="utf-8")) if file.exists() else at("HEAD")
    return {number: (at(FIRST_COMMITS[number]), last) for number, last in ends.items() if last}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="the folder of a tt-mlir checkout")
    found = generations(parser.parse_args().checkout)
    if not found:
        parser.error(f"found no {DEFINITIONS}")
    differing = {}
    for generation, (first, last) in found.items():
        for difference in differences(first, last, generation):
            differing.setdefault(difference, []).append(str(generation))
    for (kind, difference), numbers in sorted(differing.items()):
        print(f"{kind} {difference}, in generation {', '.join(numbers)}")
    sizes = ", ".join(f"{len(last)} in generation {number}" for number, (_, last) in found.items())
    print(f"ops: {sizes}; {len(differing)} differences")
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
