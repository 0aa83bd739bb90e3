"""What lifting and applying need to know about a whole module, found once."""

from __future__ import annotations

from functools import cached_property

from xdsl.ir import Attribute, Operation

from xdsl_ttnn.dialects.generation import Syntax, syntax_of
from xdsl_ttnn.dialects.plain import chip_of, tensor_of
from xdsl_ttnn.dialects.ttnn import DeallocateOp
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.hardware.chip import CHIPS, WORMHOLE, Chip
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.rewrite.call_graph import CallGraph
from xdsl_ttnn.rewrite.weight_links import WeightLinks


class Scope(CallGraph):
    """A top-level module. `chip` and `generation` hold where the module doesn't tell."""

    def __init__(
        self, module: Operation, chip: Chip = WORMHOLE, generation: int | None = None
    ) -> None:
        super().__init__(module)
        self.chip = chip_of(module) or chip
        self._generation = generation
        self._tensors: dict[int, tuple[Tensor | None, Attribute]] = {}

    @staticmethod
    def around(op: Operation) -> Scope:
        while (parent := op.parent_op()) is not None:
            op = parent
        return Scope(op)

    @cached_property
    def syntax(self) -> Syntax:
        return syntax_of(self.module, self._generation)

    @cached_property
    def explicit_frees(self) -> bool:
        return any(type(op) is DeallocateOp for op in self.ops())

    @cached_property
    def weights(self) -> WeightLinks:
        return WeightLinks(self)

    def tensor(self, type: Attribute) -> Tensor | None:
        entry = self._tensors.get(id(type))
        if entry is None:
            entry = self._tensors[id(type)] = tensor_of(type, self.chip), type
        return entry[0]


def chip_named(arch: str) -> Chip:
    if arch not in CHIPS:
        raise TTNNError(f"unknown chip '{arch}': choose {' or '.join(CHIPS)}")
    return CHIPS[arch]
