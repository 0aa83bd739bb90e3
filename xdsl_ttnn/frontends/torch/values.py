"""What a node of the graph holds, and how it becomes a tensor on the chip.

A value that depends on the inputs or the weights is a `Handle`. Any other is known at import, and
stays a torch tensor until an op on the chip needs it.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from xdsl_ttnn.frontends.lowering.builder import BOOLEAN, FLOATS, Lowering, fits, supported
from xdsl_ttnn.hardware.tensor import Shape, Tensor
from xdsl_ttnn.ops.program import Handle

_LARGEST_LITERAL = 1 << 20  # elements; more would bloat the text, so they become a parameter
_LIMITS = {"bf16": torch.finfo(torch.bfloat16).max, "f32": torch.finfo(torch.float32).max}


def shape_of(example: Any) -> Shape:
    static = all(isinstance(size, int) for size in example.shape)
    supported(static, "has a dynamic shape: export the model with fixed ones")
    return tuple(example.shape)


def chip_type(dtype: Any, floats: str) -> str:
    supported(not dtype.is_complex, "has complex numbers, which the chip lacks")
    return floats if dtype.is_floating_point else BOOLEAN if dtype == torch.bool else "si32"


def tensor_like(example: Any, floats: str) -> Tensor:
    supported(0 not in shape_of(example), "has an empty tensor, which the chip cannot hold")
    return Tensor(shape_of(example), chip_type(example.dtype, floats))


def array_of(tensor: Any) -> NDArray[Any]:
    """Floats as float32, since NumPy has no bf16. It shares the tensor's memory where it can."""
    tensor = tensor.detach().cpu()
    return np.asarray((tensor.float() if tensor.is_floating_point() else tensor).numpy())


class TorchLowering(Lowering):
    def __init__(self, floats: str) -> None:
        super().__init__()
        self.floats = floats  # the type of weights and activations
        self.arrays: dict[str, NDArray[Any]] = {}  # of each argument, by name
        self._literals: dict[tuple[object, ...], tuple[Handle, Any]] = {}

    def given(self, name: str, tensor: Any, parameter: bool, floats: str = "") -> Handle:
        """An argument, with the value that it has now."""
        supported(not tensor.is_meta, "has no values: it is on the meta device")
        like, values = tensor_like(tensor, floats or self.floats), array_of(tensor)
        supported(fits(values, like.dtype), "holds integers of more than 32 bits")
        self.arrays[name] = values if parameter else values.copy()
        return self.argument(like, name, parameter)

    def on_chip(self, value: Any, dtype: str) -> Handle:
        """A `Handle`, a known tensor or a number, in this type."""
        if isinstance(value, Handle):
            return self.cast(value, dtype)
        if not isinstance(value, torch.Tensor):
            value = torch.tensor(value, dtype=torch.float64 if dtype in FLOATS else torch.int64)
            return self._literal(value, dtype)
        if (key := (id(value), dtype)) not in self._literals:
            self._literals[key] = self._literal(value, dtype), value  # which keeps its id taken
        return self._literals[key][0]

    def _literal(self, value: Any, dtype: str) -> Handle:
        shape = tensor_like(value, dtype).shape
        value = value[tuple(slice(None if stride else 1) for stride in value.stride())]
        if value.is_floating_point():
            # A mask's "lowest float" must not round to infinity, or zero times it is no number.
            limit = _LIMITS[self.floats]
            value = torch.where(value.isinf(), value, value.double().clamp(-limit, limit))
        if value.numel() > _LARGEST_LITERAL and value.min() != value.max():
            stored = self.cast(
                self.given(f"constant.{len(self.arrays)}", value, True, dtype), dtype
            )
            return self.broadcast(stored, shape)
        supported(fits(array_of(value), dtype), "reads integers of more than 32 bits")
        if value.min() == value.max():
            return self.filled(shape, value.flatten()[0].item(), dtype)
        return self.broadcast(self.literal(array_of(value), dtype), shape)
