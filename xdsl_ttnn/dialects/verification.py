"""Verifies a module as `Operation.verify` does, but each repeated op only once."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import FunctionType, ModuleOp, StringAttr, UnregisteredOp
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Attribute, Operation
from xdsl.irdl import IRDLOperation, OptPropertyDef
from xdsl.utils.exceptions import VerifyException

from xdsl_ttnn.dialects.knowledge import op_name
from xdsl_ttnn.dialects.provenance import position_of
from xdsl_ttnn.dialects.ttcore import CPUModuleBase, DeviceModuleBase, DeviceOpBase, LoadCachedBase
from xdsl_ttnn.dialects.ttnn import TTNNOp
from xdsl_ttnn.dialects.ttnn.base import require
from xdsl_ttnn.dialects.ttnn.tensors import verify_size, verify_tensor
from xdsl_ttnn.errors import TTNNError

_WITH_BODY = ModuleOp | DeviceModuleBase | CPUModuleBase | FuncOp
_VISIBILITIES = ("public", "private", "nested")
_Symbols = dict[str, Operation]


def verify(module: ModuleOp) -> None:
    """Raises `TTNNError` at the first op that is wrong. In the CPU module, only forms count."""
    _Verifier().visit(module, {})


class _Verifier:
    def __init__(self) -> None:
        self.passed: set[tuple[object, ...]] = set()

    def visit(self, op: Operation, symbols: _Symbols, on_host: bool = False) -> None:
        try:
            if on_host:
                _verify_form(op)
            elif isinstance(op, TTNNOp):
                self.verify_once(op)
            else:
                _verify_structure(op, symbols)
        except VerifyException as error:
            lines = [line.strip() for line in str(error).splitlines() if line.strip()]
            raise TTNNError(f"'{op_name(op)}' op {' '.join(lines)}", position_of(op)) from None
        if not op.regions:
            return
        on_host |= isinstance(op, CPUModuleBase)
        if isinstance(op, ModuleOp):
            symbols = _symbols(op)
        for region in op.regions:
            for block in region.blocks:
                for child in block.ops:
                    self.visit(child, symbols, on_host)

    def verify_once(self, op: TTNNOp) -> None:
        """The reader shares equal attributes, so their identities tell repeats apart."""
        key = (
            type(op),
            len(op.results),
            len(op.regions),
            *op.properties,
            *map(id, op.properties.values()),
            *[id(value.type) for value in (*op.operands, *op.results)],
        )
        if key not in self.passed:
            with op.only_known_properties():
                op.verify_()
            self.passed.add(key)


def _symbols(module: ModuleOp) -> _Symbols:
    symbols: _Symbols = {}
    for op in module.ops:
        name = op.get_attr_or_prop("sym_name")
        if isinstance(name, StringAttr) and symbols.setdefault(name.data, op) is not op:
            raise TTNNError(f"redefinition of symbol '@{name.data}'", position_of(op))
    return symbols


def _verify_form(op: Operation) -> None:
    """That a structural op has all the parts that its custom form prints, and no others."""
    if not isinstance(op, _WITH_BODY | CallOp | LoadCachedBase | DeviceOpBase | ReturnOp):
        return
    _verify_declared_properties(op)
    regions = int(isinstance(op, _WITH_BODY))
    require(len(op.regions) == regions and not op.successors, f"must have {regions} regions")
    if not isinstance(op, CallOp | LoadCachedBase):
        require(not op.results, "has no results")
        require(isinstance(op, ReturnOp) or not op.operands, "has no operands")
    if isinstance(op, FuncOp):
        _verify_signature(op)
    elif regions:
        blocks = op.regions[0].blocks
        require(len(blocks) == 1 and not blocks[0].args, "must hold one block without arguments")


def _verify_structure(op: Operation, symbols: _Symbols) -> None:
    _verify_form(op)
    if isinstance(op, UnregisteredOp):
        check = verify_tensor if op_name(op).startswith("ttnn.") else verify_size
        for value in (*op.operands, *op.results):
            check(value.type)
    elif isinstance(op, FuncOp):
        _verify_function(op)
    elif isinstance(op, ReturnOp):
        parent = op.parent_op()
        if not isinstance(parent, FuncOp) or op.next_op is not None:
            raise VerifyException("must be the last op of a function")
        _expect_types(op.operand_types, parent.function_type.outputs.data, "returned value")
    elif isinstance(op, CallOp | LoadCachedBase):
        _verify_call(op, symbols)
    elif not isinstance(op, _WITH_BODY | DeviceOpBase):
        op.verify_()


def _verify_declared_properties(op: IRDLOperation) -> None:
    """IRDL's own check would also run the traits, which walk everything that the op holds."""
    for key, definition in op.get_irdl_definition().properties.items():
        if key in op.properties:
            require(definition.constr.verifies(op.properties[key]), f"has an invalid '{key}'")
        else:
            require(isinstance(definition, OptPropertyDef), f"needs '{key}'")


def _verify_signature(op: FuncOp) -> None:
    signature, visibility = op.function_type, op.sym_visibility
    require(visibility is None or visibility.data in _VISIBILITIES, "has an unknown visibility")
    for attributes, types in ((op.arg_attrs, signature.inputs), (op.res_attrs, signature.outputs)):
        require(attributes is None or len(attributes) == len(types), "has misplaced attributes")
    if (entry := op.body.blocks.first) is not None:
        _expect_types(entry.arg_types, signature.inputs.data, "argument")


def _verify_function(op: FuncOp) -> None:
    for type in (*op.function_type.inputs, *op.function_type.outputs):
        verify_size(type)
    if op.body.blocks:
        require(len(op.body.blocks) == 1, "has several blocks: branches are not supported")
        require(isinstance(op.body.block.last_op, ReturnOp), "must end with a return")


def _verify_call(op: CallOp | LoadCachedBase, symbols: _Symbols) -> None:
    name = op.callee.root_reference.data
    if not isinstance(callee := symbols.get(name), FuncOp):
        raise VerifyException(f"calls '@{name}', which is not a function of this module")
    signature = callee.properties.get("function_type")
    if isinstance(signature, FunctionType):  # if not, the callee's own turn says so
        _expect_types(op.operand_types, signature.inputs.data, "operand")
        _expect_types(op.result_types, signature.outputs.data, "result")


def _expect_types(found: Sequence[Attribute], expected: Sequence[Attribute], role: str) -> None:
    if len(found) != len(expected):
        raise VerifyException(f"has {len(found)} {role}s, but the signature has {len(expected)}")
    for index, (one, other) in enumerate(zip(found, expected, strict=True)):
        if one is not other and one != other:
            raise VerifyException(f"{role} {index} has type {one}, but the signature has {other}")
