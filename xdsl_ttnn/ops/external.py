"""Ops that reach outside the graph: custom kernels, files, and buffers at fixed addresses."""

from __future__ import annotations

from typing import ClassVar

from xdsl_ttnn.ops.attributes import (
    ANY,
    EVERY,
    I64,
    STRING,
    SYMBOL,
    Type,
    required,
    since,
)
from xdsl_ttnn.ops.operands import Operand, device_operand, variadic_operand
from xdsl_ttnn.ops.spec import OneInput, Spec


class External(Spec):
    generations, ordered = since(2), True


class Generic(External, kind="generic"):
    inputs_and_outputs = variadic_operand()
    additional_args = Operand[None]("variadic", "any")
    program = required(ANY)
    RESULTS = ()
    segmented = True

    @property
    def written(self) -> tuple[int, ...]:
        """Its kernels may write to any tensor that they are given."""
        return tuple(range(len(self.call.operands)))


class Subgraph(External, kind="d2m_subgraph"):
    inputs = variadic_operand()
    outputs = variadic_operand()
    d2m_func = required(SYMBOL)
    RESULTS = ()
    OTHER_RESULTS: ClassVar = {"returned": variadic_operand()}
    segmented = True
    writes = ("outputs",)

    def check(self) -> None:
        """A callee's signature is not the op's to know."""


class DumpTensor(External, OneInput, kind="dump_tensor"):
    file_path = required(STRING)
    RESULTS = ()


class LoadTensor(External, kind="load_tensor"):
    device = device_operand(optional=True)
    file_path = required(STRING)


class Alloc(External, kind="alloc"):
    address = required(I64)
    size = required(I64)
    buffer_type = required(Type[str]("named", "ttnn.buffer_type"))
    generations = EVERY
