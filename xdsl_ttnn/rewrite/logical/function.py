"""One function in logical form."""

from __future__ import annotations

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.graph.program import DEALLOCATE
from xdsl_ttnn.ops import SPECS
from xdsl_ttnn.rewrite.lift import body_of
from xdsl_ttnn.rewrite.logical.constants import Constants
from xdsl_ttnn.rewrite.logical.context import DEVICE, is_made_by, is_pure, kind_of
from xdsl_ttnn.rewrite.logical.writes import Writes

# A collective of constants stays where it is: weights are gathered late to save memory.
_NEVER_HOISTED = {DEVICE, *(kind for kind, spec in SPECS.items() if spec.collective)}


class LogicalFunction:
    """`block` holds what runs on every inference, and `constants` what runs once."""

    def __init__(
        self, function: FuncOp, constants: Constants, writes: Writes, hoists: bool = True
    ) -> None:
        self.function, self.block = function, body_of(function)[0]
        self.constants, self.context, self.mutable = constants, constants.context, writes.mutable
        self.hoists = hoists  # False in a trace that no new constant can be passed to
        self.freed: set[SSAValue] = set()  # what the input deallocated
        for op in list(self.block.ops):
            if kind_of(op) == DEALLOCATE:
                self.freed.add(op.operands[0])
                self.block.erase_op(op)

    def can_hoist(self, op: Operation) -> bool:
        """Whether an op depends only on constants, and DRAM has room for its results."""
        constants = self.constants
        for value in op.operands:
            if value not in constants and not is_made_by(value, DEVICE):
                return False
        if not is_pure(op) or kind_of(op) in _NEVER_HOISTED or op in self.context.frozen:
            return False
        return self.hoists and constants.has_room(constants.growth(op))

    def hoist(self, op: Operation) -> Operation:
        """Moves an op to the constants. Returns it, or the equal op that was there already."""
        self.constants.room -= self.constants.growth(op)
        if op.parent is not None:
            op.parent.detach_op(op)
        return self.constants.add(op)

    def hoist_all(self) -> None:
        for op in list(self.block.ops):
            if self.can_hoist(op):
                self.hoist(op)
