"""Gets a functional graph of ATen ops from a model, or from a file."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch._decomp import get_decompositions
from torch.export import ExportedProgram

from xdsl_ttnn.errors import Position, TTNNError
from xdsl_ttnn.frontends.torch.aten import lowering_of

# torch can decompose these too, but does not by default.
_LONG_TAIL = """elu reflection_pad1d reflection_pad2d replication_pad1d replication_pad2d
    linalg_vector_norm _weight_norm_interface select_scatter native_dropout"""


def exported(model: Any, example_inputs: Any) -> ExportedProgram:
    """The inputs are a tensor, a sequence of arguments, or a mapping of keyword arguments."""
    if isinstance(model, ExportedProgram):
        return model
    if not isinstance(model, torch.nn.Module):
        raise TTNNError(
            f"expected a torch.nn.Module or an ExportedProgram, not {type(model).__name__}"
        )
    if example_inputs is None:
        raise TTNNError("a torch.nn.Module needs example inputs, which fix its shapes")
    args, kwargs = _arguments(example_inputs)
    with _blaming("torch.export cannot trace the model"), torch.no_grad():
        return torch.export.export(model, args, kwargs)


def inputs_of(program: ExportedProgram, example_inputs: Any) -> list[Any]:
    """A value for each of the user's inputs: those given, or else those that it was traced with."""
    if example_inputs is None and program.example_inputs is None:
        raise TTNNError("the exported program holds no example inputs: pass some")
    args, kwargs = program.example_inputs if example_inputs is None else _arguments(example_inputs)
    with _blaming("the example inputs do not suit the exported program"):
        return list(program._get_flat_args_with_check(args, kwargs)[0])


def load(path: str) -> ExportedProgram:
    """Just as `torch.export.load` does, which runs any pickle that the file holds."""
    try:
        with open(path, "rb") as stream, _blaming("this is no file from torch.export.save", path):
            return torch.export.load(stream)
    except OSError as error:
        raise TTNNError(f"cannot read the file: {error.strerror}", Position(path)) from None


def decomposed(program: ExportedProgram) -> ExportedProgram:
    """With no op in place, and with torch's decomposition of each op that we cannot lower whole."""
    table = torch.export.default_decompositions().materialize()
    table |= get_decompositions([getattr(torch.ops.aten, name) for name in _LONG_TAIL.split()])
    with _blaming("torch cannot decompose the model"):
        return program.run_decompositions({op: f for op, f in table.items() if not lowering_of(op)})


def _arguments(inputs: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if isinstance(inputs, Mapping):
        return (), dict(inputs)
    return tuple(inputs) if isinstance(inputs, list | tuple) else (inputs,), {}


@contextmanager
def _blaming(problem: str, path: str = "") -> Iterator[None]:
    """torch runs the user's code, which may raise anything."""
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # of its own insides
            yield
    except Exception as error:
        cause = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
        raise TTNNError(problem, Position(path) if path else None, (cause,)) from error
