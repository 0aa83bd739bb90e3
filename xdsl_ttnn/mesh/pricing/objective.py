"""What both objectives share: a price is that of the ops that would be written."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable

from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.mesh.local import MAIN, Instruction, Local
from xdsl_ttnn.mesh.model.sharding import Sharding
from xdsl_ttnn.mesh.resharding.reshard import Transfer, TransferSearch
from xdsl_ttnn.mesh.resharding.transfer import reshard


class Objective(ABC):
    # What a reduction must save by leaving chips idle before that outweighs the user's annotations.
    reluctance = 0.0
    least_slice = 0.0  # for each device to drop a part of what it has

    def __init__(self) -> None:
        self.search = TransferSearch(self)
        self._reshards: dict[tuple[Tensor, Sharding, Sharding, bool], float] = {}

    @abstractmethod
    def instruction(self, step: Instruction) -> float: ...

    @abstractmethod
    def transfer(self, tensor: Tensor, step: Transfer) -> float: ...

    @abstractmethod
    def least(self, tensor: Tensor, step: Transfer) -> float: ...

    @abstractmethod
    def least_collective(self, tensor: Tensor, source: Sharding, target: Sharding) -> float:
        """What a change of sharding costs at least, if a device lacks some of what it needs."""

    def least_reshard(
        self, tensor: Tensor, source: Sharding, target: Sharding, once: bool
    ) -> float:
        """No more than `reshard`, and quick to find."""
        if source == target or source.mesh != target.mesh:
            return 0.0
        if known := self._reshards.get((tensor, source, target, once)):
            return known
        pairs = zip(source.dims, target.dims, strict=True)
        if not source.partial and all(new[: len(old)] == old for old, new in pairs):
            return 0.0 if once else self.least_slice
        return self.least_collective(tensor, source, target)

    def total(self, instructions: Iterable[Instruction]) -> float:
        return sum(map(self.instruction, instructions))

    def reshard(
        self, tensor: Tensor, source: Sharding, target: Sharding, once: bool = False
    ) -> float:
        """`tensor` has the global shape. `once`: in a const-eval function."""
        if source == target:
            return 0.0
        key = tensor, source, target, once
        if key not in self._reshards:
            local = Local()
            local.home = MAIN + once
            x = local.value(tensor._replace(shape=source.local_shape(tensor.shape)))
            reshard(local, self.search, x, tensor.shape, source, target)
            self._reshards[key] = self.total(local.instructions)
        return self._reshards[key]
