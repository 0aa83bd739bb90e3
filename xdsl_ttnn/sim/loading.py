"""Reads a module into an executable."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from xdsl.dialects.builtin import ModuleOp, NoneAttr, TensorType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation

from xdsl_ttnn.analysis.options.pricing import Pricer
from xdsl_ttnn.dialects.plain import mesh_shape_of, op_name, unknown_parts
from xdsl_ttnn.dialects.provenance import SIMPLIFIED, argument_name, position_of
from xdsl_ttnn.dialects.ttcore.ops import CPUModuleBase
from xdsl_ttnn.errors import Diagnostic, TTNNError
from xdsl_ttnn.graph.program import Program
from xdsl_ttnn.hardware.placement import HOST
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.mesh.model.record import recorded
from xdsl_ttnn.opmodel.cost import CostModel
from xdsl_ttnn.rewrite.lift import lift
from xdsl_ttnn.rewrite.scope import Scope
from xdsl_ttnn.sim.executable import Executable, model_of
from xdsl_ttnn.syntax import Document

_HOST_DTYPES = {
    **{name: name for name in ("f32", "bf16", "f16", "i1", "si32")},
    **{f"ui{bits}": f"u{bits}" for bits in (8, 16, 32)},
    **dict.fromkeys(("i64", "si64", "ui64"), "si64"),
    "i32": "si32",
    "f64": "f32",
}


def executable_of(
    document: Document, function: str | None = None, module: int | None = None
) -> Executable:
    """`module` counts from 1, and is needed only if the file has several."""
    scope = _Scope(_lowered(_chosen_module(document, module)), generation=document.syntax)
    entry, functions = _entry(scope, function), _Functions(scope)
    record = recorded(entry)
    return Executable(
        functions[entry.sym_name.data],
        functions,
        model_of(scope.chip),
        record.machine if record else mesh_shape_of(scope.module),
        record,
        functions.faults,
        tuple(argument_name(value) for value in entry.args if scope.tensor(value.type)),
        any(SIMPLIFIED in each.attributes for each in scope.functions),
    )


class _Scope(Scope):
    """Also takes the tensors of hoisted functions, which have no layout."""

    def tensor(self, type: Attribute) -> Tensor | None:
        if isinstance(type, TensorType) and isinstance(type.encoding, NoneAttr):
            dtype = _HOST_DTYPES.get(str(type.element_type))
            return None if dtype is None else Tensor(type.get_shape(), dtype, HOST)
        return super().tensor(type)


class _Functions(Mapping[str, Program]):
    """Lifts a function when it is first asked for."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._functions = {f.sym_name.data: f for f in (*_hoisted(scope), *scope.functions)}
        self._programs: dict[str, Program] = {}

    def __getitem__(self, name: str) -> Program:
        if name not in self._programs:
            self._programs[name] = lift(self._functions[name], self._scope)
        return self._programs[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._functions)

    def __len__(self) -> int:
        return len(self._functions)

    def faults(self, name: str) -> list[Diagnostic]:
        ops, weights = self._functions[name].body.ops, self._scope.weights
        return [error for op in ops for error in (*_unknown(op), *weights.mismatches(op))]


def _unknown(op: Operation) -> Iterator[Diagnostic]:
    """An unknown property may change the values. An unknown field of a config is taken not to."""
    if parts := [part for part in unknown_parts(op) if "." not in part]:
        message = f"cannot be simulated: the meaning of its {', '.join(parts)} is unknown"
        yield Diagnostic("error", f"{op_name(op)} {message}", position_of(op))


def _hoisted(scope: Scope) -> Iterator[FuncOp]:
    for wrapper in (op for block in scope.module.regions[0].blocks for op in block.ops):
        if isinstance(wrapper, CPUModuleBase):
            yield from (f for f in wrapper.walk() if isinstance(f, FuncOp) and f.body.blocks)


def _chosen_module(document: Document, number: int | None) -> ModuleOp:
    modules = document.modules
    if not modules:
        raise TTNNError("there is no TTNN module to run")
    if number is None and len(modules) == 1:
        return modules[0]
    if number is None or not 1 <= number <= len(modules):
        message = f"choose a module to run, from 1 to {len(modules)}"
        raise TTNNError(message, position_of(modules[0]))
    return modules[number - 1]


def _lowered(module: ModuleOp) -> ModuleOp:
    """TTIR runs as its lowering does. The caller's module stays as it is."""
    scope = Scope(module)
    if scope.ttir_op() is None:
        return module
    from xdsl_ttnn.frontends.ttir.module import lowered

    return lowered(module, Pricer(model_of(scope.chip), CostModel.default()))[0]


def _entry(scope: Scope, name: str | None) -> FuncOp:
    named = {function.sym_name.data: function for function in scope.functions}
    roots = [f.sym_name.data for f in scope.inference_functions() if not scope.callers[f]]
    chosen = name or (roots[0] if len(roots) == 1 else "main")
    if chosen in named:
        return named[chosen]
    problem = f"there is no function @{name}" if name else "no one function is the entry"
    choices = f": choose from {', '.join(f'@{root}' for root in roots)}" if roots else ""
    raise TTNNError(problem + choices, position_of(scope.module))
