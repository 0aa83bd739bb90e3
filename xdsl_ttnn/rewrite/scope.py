"""What lifting and applying need to know about a whole module, found once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation

from xdsl_ttnn.dialects.generation import Syntax, syntax_of
from xdsl_ttnn.dialects.plain import chip_of, tensor_of
from xdsl_ttnn.dialects.ttcore.ops import DeviceModuleBase, LoadCachedBase
from xdsl_ttnn.dialects.ttnn import DeallocateOp
from xdsl_ttnn.dialects.ttnn.trace import CaptureOrExecuteTraceOp
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.hardware.chip import CHIPS, WORMHOLE, Chip
from xdsl_ttnn.hardware.tensor import Tensor

_RUN_ON_EVERY_INFERENCE = ("forward_device", "trace_main")  # values of `tt.function_type`
_CALLEE_KEYS = ("callee", "capture_callee", "execute_callee", "allocate_slots_callee")


class Scope:
    """A top-level module. `chip` stands in for a system description that it lacks."""

    def __init__(self, module: Operation, chip: Chip = WORMHOLE) -> None:
        self.module = module
        self.chip = chip_of(module) or chip
        self.functions = list(_defined_functions(module))
        self._by_name = {(f.parent, f.sym_name.data): f for f in self.functions}
        self._tensors: dict[int, tuple[Tensor | None, Attribute]] = {}

    @staticmethod
    def around(op: Operation) -> Scope:
        while (parent := op.parent_op()) is not None:
            op = parent
        return Scope(op)

    @cached_property
    def syntax(self) -> Syntax:
        return syntax_of(self.module)

    @cached_property
    def explicit_frees(self) -> bool:
        return any(type(op) is DeallocateOp for op in self.ops())

    @cached_property
    def callers(self) -> defaultdict[FuncOp, list[Operation]]:
        found: defaultdict[FuncOp, list[Operation]] = defaultdict(list)
        for op in self.ops():
            if "callee" in op.properties or type(op) is CaptureOrExecuteTraceOp:
                for callee in filter(None, (self.callee(op, key) for key in _CALLEE_KEYS)):
                    found[callee].append(op)
        return found

    def ops(self) -> Iterator[Operation]:
        return (op for f in self.functions for block in f.body.blocks for op in block.ops)

    def callee(self, op: Operation, key: str = "callee") -> FuncOp | None:
        symbol, function = op.properties.get(key), op.parent_op()
        if not isinstance(symbol, SymbolRefAttr) or function is None:
            return None
        return self._by_name.get((function.parent, symbol.string_value()))

    def tensor(self, type: Attribute) -> Tensor | None:
        entry = self._tensors.get(id(type))
        if entry is None:
            entry = self._tensors[id(type)] = tensor_of(type, self.chip), type
        return entry[0]

    def inference_functions(self) -> list[FuncOp]:
        """Those that run on every inference: no const-eval function, and no trace wrapper."""
        return [function for function in self.functions if self._runs_every_time(function)]

    def _runs_every_time(self, function: FuncOp) -> bool:
        role = function.attributes.get("tt.function_type")
        if isinstance(role, StringAttr):
            return role.data in _RUN_ON_EVERY_INFERENCE
        runs_once = LoadCachedBase | CaptureOrExecuteTraceOp
        called_once = any(isinstance(op, runs_once) for op in self.callers[function])
        return not called_once and "const_eval" not in function.attributes


def chip_named(arch: str) -> Chip:
    if arch not in CHIPS:
        raise TTNNError(f"unknown chip '{arch}': choose {' or '.join(CHIPS)}")
    return CHIPS[arch]


def _defined_functions(op: Operation) -> Iterator[FuncOp]:
    if isinstance(op, FuncOp) and op.body.first_block is not None:
        yield op
    elif isinstance(op, ModuleOp | DeviceModuleBase):
        body: Block = op.body.block
        for inner in body.ops:
            yield from _defined_functions(inner)
