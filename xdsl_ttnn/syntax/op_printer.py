"""Prints a module as tt-mlir does: an op to a line, in generic form but for the structural ones."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FunctionType,
    ModuleOp,
    StringAttr,
    UnitAttr,
    UnregisteredOp,
)
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Operation, Region

from xdsl_ttnn.dialects.knowledge import op_name
from xdsl_ttnn.dialects.ttcore import CPUModuleBase, DeviceOpBase, LoadCachedBase
from xdsl_ttnn.dialects.ttcore.ops import ModuleWrapper
from xdsl_ttnn.dialects.ttnn import TTNNOp
from xdsl_ttnn.syntax.aliases import Speller
from xdsl_ttnn.syntax.custom_form import TEMPLATE, fill_template
from xdsl_ttnn.syntax.names import ValueNames

_BARE_NAME = re.compile(r"[A-Za-z_][\w$.]*", re.ASCII)
_IN_FUNCTION_HEADER = ("sym_name", "sym_visibility", "function_type", "arg_attrs", "res_attrs")


def _identifier(name: str) -> str:
    return name if _BARE_NAME.fullmatch(name) else str(StringAttr(name))


def _without(entries: Mapping[str, Attribute], *keys: str) -> dict[str, Attribute]:
    return {key: value for key, value in entries.items() if key not in keys}


def print_module(module: ModuleOp, speller: Speller) -> str:
    printer = _OpPrinter(module, speller)
    printer.op(module, "")
    return "".join(printer.parts)


class _OpPrinter:
    def __init__(self, module: ModuleOp, speller: Speller) -> None:
        self.parts: list[str] = []
        self.spell = speller
        self.names = ValueNames(module)
        self.labels: dict[Block, str] = {}
        self._dictionaries: dict[tuple[object, ...], str] = {}

    def op(self, op: Operation, indent: str) -> None:
        results = f"{self.names.define_results(op)} = " if op.results else ""
        self.parts.append(indent + results)
        if isinstance(op, TTNNOp) or not self.custom_form(op, indent):
            self.generic_form(op, indent)
        self.parts.append(self.spell.location(op.location) + "\n")

    def generic_form(self, op: Operation, indent: str) -> None:
        head = f'"{op_name(op)}"({self.operands(op)})'
        if op.successors:
            head += f"[{', '.join(self.labels[block] for block in op.successors)}]"
        if op.properties:
            head += f" <{self.dictionary(op.properties)}>"
        self.parts.append(head)
        for index, region in enumerate(op.regions):
            self.parts.append(", " if index else " (")
            self.region(region, indent, entry_arguments=True)
        attributes = _without(op.attributes, "op_name__") if op.attributes else {}
        self.parts.append(
            f"{')' if op.regions else ''}{self.attributes(attributes)}{self.types(op)}"
        )

    def custom_form(self, op: Operation, indent: str) -> bool:
        """Prints the op if it has a form of its own that can hold all its properties."""
        if isinstance(op, FuncOp):
            self.function(op, indent)
        elif isinstance(op, ModuleOp | ModuleWrapper):
            self.module(op, indent)
        elif line := self.custom_line(op):
            self.parts.append(line)
        else:
            return False
        return True

    def custom_line(self, op: Operation) -> str:
        if isinstance(op, UnregisteredOp):
            template = op.attributes.get(TEMPLATE)
            if not isinstance(template, StringAttr):
                return ""
            return self.spell.verbatim(fill_template(template.data, self.names.of(op.operands)))
        attributes, operands = self.attributes(op.attributes), self.operands(op)
        in_function = isinstance(op.parent_op(), FuncOp)
        if isinstance(op, ReturnOp) and not op.properties:
            values = f" {operands} : {self.joined(op.operand_types)}" if operands else ""
            return f"{'return' if in_function else op.name}{attributes}{values}"
        if isinstance(op, CallOp) and len(op.properties) == 1:
            name = "call" if in_function else op.name
            return f"{name} {self.spell(op.callee)}({operands}){attributes}{self.types(op)}"
        if isinstance(op, LoadCachedBase) and len(op.properties) == 1:
            return f"{op.name}({self.spell(op.callee)}, [{operands}]){attributes}{self.types(op)}"
        if isinstance(op, DeviceOpBase) and len(op.properties) == 2:
            device = op.device_attr.encode(op.device_attr.data)
            return f"{op.name} @{_identifier(op.sym_name.data)} = <{device}>{attributes}"
        return ""

    def module(self, op: ModuleOp | ModuleWrapper, indent: str) -> None:
        top_level = isinstance(op, ModuleOp) and isinstance(op.parent_op(), ModuleOp | None)
        head = "module" if top_level else op.name
        if isinstance(op, ModuleOp) and op.sym_name is not None:
            head += f" @{_identifier(op.sym_name.data)}"
        if attributes := _without(op.properties, "sym_name", "source") | op.attributes:
            head += f" attributes {self.dictionary(attributes)}"
        self.parts.append(f"{head} ")
        if isinstance(op, CPUModuleBase) and op.source is not None:
            self.parts.append(self.spell.verbatim(op.source.data))
        else:
            self.region(op.body, indent)

    def function(self, op: FuncOp, indent: str) -> None:
        outer, self.names = self.names, ValueNames(op)
        signature = op.function_type
        inputs = self.annotated(signature.inputs.data, op.arg_attrs)
        if (entry := op.body.blocks.first) is not None:
            named = zip(self.names.define_arguments(entry), inputs, entry.args, strict=True)
            inputs = [f"{n}: {rest}{self.spell.location(a.location)}" for n, rest, a in named]
        visibility = f"{op.sym_visibility.data} " if op.sym_visibility is not None else ""
        head = f"func.func {visibility}@{_identifier(op.sym_name.data)}({', '.join(inputs)})"
        if outputs := self.annotated(signature.outputs.data, op.res_attrs):
            bare = len(outputs) == 1 and outputs[0][0] != "(" and outputs[0][-1] != "}"
            head += f" -> {outputs[0]}" if bare else f" -> ({', '.join(outputs)})"
        if attributes := _without(op.properties, *_IN_FUNCTION_HEADER) | op.attributes:
            head += f" attributes {self.dictionary(attributes)}"
        self.parts.append(head if entry is None else f"{head} ")
        if entry is not None:
            self.region(op.body, indent)
        self.names = outer

    def annotated(
        self, types: Sequence[Attribute], attributes: ArrayAttr[DictionaryAttr] | None
    ) -> list[str]:
        if attributes is None:
            return [self.spell(type) for type in types]
        pairs = zip(types, attributes, strict=True)
        return [self.spell(type) + self.attributes(each.data) for type, each in pairs]

    def region(self, region: Region, indent: str, entry_arguments: bool = False) -> None:
        self.parts.append("{\n")
        self.labels |= {block: f"^bb{index}" for index, block in enumerate(region.blocks)}
        with self.names.region():
            for index, block in enumerate(region.blocks):
                if index or (entry_arguments and (block.args or block.is_empty)):
                    self.block_header(block, indent)
                for op in block.ops:
                    self.op(op, indent + "  ")
        self.parts.append(indent + "}")

    def block_header(self, block: Block, indent: str) -> None:
        arguments = ", ".join(
            f"{name}: {self.spell(value.type)}{self.spell.location(value.location)}"
            for name, value in zip(self.names.define_arguments(block), block.args, strict=True)
        )
        self.parts.append(f"{indent}{self.labels[block]}{f'({arguments})' if arguments else ''}:\n")

    def operands(self, op: Operation) -> str:
        return ", ".join(self.names.of(op.operands))

    def joined(self, attributes: Iterable[Attribute]) -> str:
        return ", ".join(map(self.spell, attributes))

    def types(self, op: Operation) -> str:
        inputs = self.joined([value.type for value in op.operands])
        results = [value.type for value in op.results]
        bare = len(results) == 1 and not isinstance(results[0], FunctionType)
        return f" : ({inputs}) -> {self.spell(results[0]) if bare else f'({self.joined(results)})'}"

    def attributes(self, entries: Mapping[str, Attribute]) -> str:
        return f" {self.dictionary(entries)}" if entries else ""

    def dictionary(self, entries: Mapping[str, Attribute]) -> str:
        """Sorted by key, as MLIR keeps them."""
        key = (*entries, *map(id, entries.values()))
        if (spelled := self._dictionaries.get(key)) is None:
            items = ", ".join(self.entry(name, entries[name]) for name in sorted(entries))
            spelled = self._dictionaries[key] = f"{{{items}}}"
        return spelled

    def entry(self, name: str, value: Attribute) -> str:
        name = _identifier(name)
        return name if isinstance(value, UnitAttr) else f"{name} = {self.spell(value)}"
