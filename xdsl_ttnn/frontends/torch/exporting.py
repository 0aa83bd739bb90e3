"""Gets a functional graph of ATen ops from a model, or from a file."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import torch
from torch._decomp import get_decompositions
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind

from xdsl_ttnn.errors import Position, TTNNError
from xdsl_ttnn.frontends.torch.aten import lowering_of

# torch can decompose these too, but does not by default.
_LONG_TAIL = """elu reflection_pad1d reflection_pad2d replication_pad1d replication_pad2d
    linalg_vector_norm _weight_norm_interface select_scatter"""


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
    table = {op: function for op, function in table.items() if not lowering_of(op)}
    with _blaming("torch cannot decompose the model"):
        return _with_buffers_once(program).run_decompositions(table)


def _with_buffers_once(program: ExportedProgram) -> ExportedProgram:
    """Drops the constants that are buffers under another name, as those of a static cache are.

    torch refuses to decompose a program that updates such a tensor.
    """
    stored, signature = {**program.state_dict, **program.constants}, program.graph_signature

    def identity(spec: Any) -> object:
        value = stored[spec.target]
        return value.data_ptr(), value.shape, value.stride(), value.dtype

    specs = signature.input_specs
    buffers = {identity(s): s.arg.name for s in specs if s.kind == InputKind.BUFFER}
    twins = [s for s in specs if s.kind == InputKind.CONSTANT_TENSOR and identity(s) in buffers]
    if not twins:
        return program
    module = torch.fx.GraphModule(program.graph_module, copy.deepcopy(program.graph))
    module.meta.update(program.graph_module.meta)
    nodes = dict(zip((each.name for each in program.graph.nodes), module.graph.nodes, strict=True))
    for spec in twins:
        nodes[spec.arg.name].replace_all_uses_with(nodes[buffers[identity(spec)]])
        module.graph.erase_node(nodes[spec.arg.name])
    module.recompile()
    gone = {spec.target for spec in twins}
    return program._update(
        module,
        replace(signature, input_specs=[spec for spec in specs if spec.target not in gone]),
        constants={name: value for name, value in program.constants.items() if name not in gone},
    )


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
