"""One call's operands and attributes, with the conversions that op families share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .binding import ttnn
from .tensors import DTYPES, Spec, core_set, scheme

Keywords = dict[str, Any]
NAME = ""  # the key under which a struct attribute carries its mnemonic


def _activation(value: Keywords | str) -> Any:
    """Older IR gives just a name, which may be empty."""
    if not value:
        return None
    fields: Keywords = {"op_type": value} if isinstance(value, str) else value
    function = getattr(ttnn.UnaryOpType, fields["op_type"].upper())
    return ttnn.UnaryWithParam(function, *map(float, fields.get("params", ())))


def _fidelity(name: str) -> Any:
    return getattr(ttnn.MathFidelity, name.capitalize().replace("fi", "Fi"))


_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "activation": _activation,
    "compute_with_storage_grid_size": lambda size: ttnn.CoreCoord(*size),
    "core_grid": core_set,
    "fused_activation": _activation,
    "hop_cores": core_set,
    "math_fidelity": _fidelity,
    "output_layout": lambda name: getattr(ttnn, name.upper() + "_LAYOUT"),
    "shard_layout": scheme,
    "sub_core_grids": core_set,
    "weights_dtype": DTYPES.__getitem__,
}


def keywords(struct: Keywords | None, without: Sequence[str] = ()) -> Keywords:
    """A struct attribute's fields, as arguments for the library's class of the same purpose."""
    return {
        key: _CONVERSIONS[key](value) if key in _CONVERSIONS else value
        for key, value in (struct or {}).items()
        if key != NAME and key not in without
    }


class Request:
    def __init__(
        self, device: Any, attrs: Keywords, operands: list[Spec], results: list[Spec]
    ) -> None:
        self.device = device
        self.attrs = attrs
        self.operands = operands
        self.results = results
        self.tensors: list[Any] = []

    def allocate_operands(self) -> None:
        self.tensors = [operand.allocate(self.device) for operand in self.operands]

    @property
    def input(self) -> Any:
        return self.tensors[0]

    @property
    def dtype(self) -> Any:
        return DTYPES[self.results[0].dtype]

    @property
    def destination(self) -> Keywords:
        return {"memory_config": self.results[0].memory_config}

    def pick(self, *names: str) -> Keywords:
        """Attributes that the library takes under the same names."""
        return {name: self.attrs[name] for name in names}

    def flag(self, name: str, default: bool = False) -> bool:
        return bool(self.attrs.get(name, default))

    def number(self, name: str) -> float | None:
        value = self.attrs.get(name)
        return None if value is None else float(value)

    def optional_operands(self, required: int, *names: str) -> Keywords:
        """Those of the operands after the `required` ones that are there, by keyword."""
        counts = self.attrs.get("operandSegmentSizes")
        if counts:
            names = tuple(n for n, count in zip(names, counts[required:], strict=False) if count)
        return dict(zip(names, self.tensors[required:], strict=False))

    def compute(self, keyword: str = "compute_kernel_config") -> Keywords:
        fields = keywords(self.attrs.get("compute_config"))
        return {keyword: ttnn.WormholeComputeKernelConfig(**fields)} if fields else {}


Caller = Callable[[Request], Any]
