"""Gives each call of a hoisted function a copy of it for the shapes on one device."""

from __future__ import annotations

from hashlib import sha256

from xdsl.dialects.builtin import (
    ArrayAttr,
    FunctionType,
    IntegerAttr,
    StringAttr,
    SymbolRefAttr,
    TensorType,
    i32,
)
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_ttnn.dialects.provenance import inherit
from xdsl_ttnn.mesh.program.writing import retype
from xdsl_ttnn.mesh.reading.source import hoisted_functions
from xdsl_ttnn.mesh.rules.hoisted import Hoisted, shape_of
from xdsl_ttnn.rewrite.scope import Scope

_HASH = "func_hash"  # by which tt-mlir tells equal hoisted functions


def specialize_hoisted(scope: Scope) -> None:
    hoisted = hoisted_functions(scope)
    calls = [op for op in scope.ops() if isinstance(op, CallOp) and _name(op) in hoisted]
    replaced: dict[str, None] = {}
    for call in calls:
        declaration, definition = hoisted[name := _name(call)]
        signature = FunctionType.from_lists(call.operand_types, call.result_types)
        shapes = [shape_of(value) for value in (*call.operands, *call.results)]
        whole = Hoisted(definition)
        if shapes == [shape_of(value) for value in (*whole.arguments, *whole.results)]:
            continue
        digest = sha256(f"{name}{signature}".encode()).hexdigest()
        if (new := f"{name}_{digest[:8]}") not in hoisted:
            hoisted[new] = _copy(declaration, new, digest), _copy(definition, new, digest)
            hoisted[new][0].function_type = signature
            _resize(Hoisted(hoisted[new][1]), call)
        call.callee, replaced[name] = SymbolRefAttr(new), None
    called = set(map(_name, calls))
    for function in (f for name in replaced if name not in called for f in hoisted[name]):
        Rewriter.erase_op(function)


def _name(call: CallOp) -> str:
    return call.callee.root_reference.data


def _copy(function: FuncOp, name: str, digest: str) -> FuncOp:
    copy = function.clone()
    for new, old in zip(copy.walk(), function.walk(), strict=True):
        inherit(new, old)
    copy.sym_name = StringAttr(name)
    if _HASH in copy.attributes:
        copy.attributes[_HASH] = StringAttr(digest)
    Rewriter.insert_op(copy, InsertPoint.before(function))
    return copy


def _resize(hoisted: Hoisted, call: CallOp) -> None:
    """Each dimension that may be split takes the size that it has in the call."""
    ends = zip((*hoisted.arguments, *hoisted.results), (*call.operands, *call.results), strict=True)
    sizes = {
        hoisted.factors[own, dim]: size
        for own, given in ends
        for dim, size in enumerate(shape_of(given))
        if (own, dim) in hoisted.factors
    }
    for value in dict.fromkeys(value for value, _ in hoisted.factors):
        old, owner = value.type, value.owner
        assert isinstance(old, TensorType), "only a tensor has dimensions"
        shape = [
            sizes.get(hoisted.factors.get((value, d), ""), n) for d, n in enumerate(old.get_shape())
        ]
        Rewriter.replace_value_with_new_type(value, TensorType(old.element_type, shape))
        if "shape" in (properties := getattr(owner, "properties", {})):
            properties["shape"] = ArrayAttr(IntegerAttr(size, i32) for size in shape)
    retype(hoisted.function)
