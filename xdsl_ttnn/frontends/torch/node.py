"""One node of the graph, as the tables of ATen ops see it."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import torch

from xdsl_ttnn.errors import Position
from xdsl_ttnn.frontends.torch.values import TorchLowering, chip_type, shape_of
from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.ops.program import Handle

_FRAME = re.compile(r'File "(.*)", line (\d+)')
F = TypeVar("F", bound=Callable[..., Any])


class Entry(NamedTuple):
    lower: Callable[..., Any]  # takes a `Node`, and then the op's own arguments
    takes_known: bool  # False: its tensors are put on the chip first


ENTRIES: dict[str, Entry] = {}


def lowers(names: str, *, takes_known: bool = False) -> Callable[[F], F]:
    """Registers a function for ATen ops: `add` means every overload, and `add.Tensor` one."""

    def register(function: F) -> F:
        ENTRIES.update(dict.fromkeys(names.split(), Entry(function, takes_known)))
        return function

    return register


def example_of(value: Any) -> Any:
    """A node's fake tensor, which has its shape and type."""
    return value.meta.get("val") if isinstance(value, torch.fx.Node) else value


class Node:
    def __init__(self, b: TorchLowering, node: Any, values: dict[Any, Any]) -> None:
        self.b, self.node, self._values = b, node, values
        self.kind = node.target.__name__.partition(".")[0]
        self.example = example_of(node)

    @property
    def shape(self) -> Shape:
        return shape_of(self.example)

    @cached_property
    def floats(self) -> str:
        """The type of this op's floats.

        What comes from integers alone, such as the angles of a position, stays f32 until it meets
        a weight or an activation: bf16 cannot count beyond 256.
        """
        inputs = ((self._values[each], each) for each in self.node.all_input_nodes)
        types = {
            value.dtype
            for value, each in inputs
            if isinstance(value, Handle) and example_of(each).dtype != torch.bool
        }
        return "f32" if types and self.b.floats not in types else self.b.floats

    def chip_type(self, dtype: Any) -> str:
        return chip_type(dtype, self.floats)

    def tensor(self, value: Any) -> Any:
        """Puts a known tensor on the chip, and narrows f32 that meets a narrower float."""
        if isinstance(value, torch.Tensor):
            return self.b.on_chip(value, self.chip_type(value.dtype))
        wide = isinstance(value, Handle) and value.dtype == "f32"
        return self.b.cast(value, self.floats) if wide else value

    def is_used(self, result: int) -> bool:
        return any(user.args[1] == result and user.users for user in self.node.users)


def position_of(node: Any) -> Position | None:
    """The innermost line of the model's own source."""
    frames = _FRAME.findall(node.meta.get("stack_trace") or "")
    own = [frame for frame in frames if not re.search(r"[/\\]torch[/\\]", frame[0])] or frames
    return Position(own[-1][0], int(own[-1][1]), 1) if own else None


def name_of(node: Any) -> str:
    """A layer of `torch.nn` by its path in the model; any other op by that and its own name."""
    path, kind = [("", ""), *node.meta.get("nn_module_stack", {}).values()][-1]
    is_layer = path and str(kind).startswith("torch.nn.")
    return str(path if is_layer else f"{path}.{node.name}".lstrip("."))
