"""Attributes as plain, hashable data.

| In the IR | Here |
|---|---|
| integer, float, boolean, string | the Python value |
| `[...]`, `array<...>`, `#ttnn.shape<...>` | a tuple |
| an enum, such as `#ttnn.layout<tile>` or a data type | its keyword: `"tile"`, `"bf16"` |
| `@symbol` | its name |
| `#ttnn.core_coord<x, y>` | `(x, y)` |
| a set of core ranges | `CoreRanges` |
| a struct, such as `#ttnn.conv2d_config<...>` | a `Record` named by its mnemonic |
| an activation, `<op_type = relu, params = [...]>` | a `Record` named `unary_with_param` |
| `#ttnn.conv2d_slice_config<l1_full, 0>` | a `Record` with `slice_type` and `num_slices` |
| anything else, dense constants included | `Opaque` |
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple


class Opaque(NamedTuple):
    """An attribute that has no plain form, as its MLIR text."""

    text: str


class Record(Mapping[str, Any]):
    """An immutable mapping with a name. A field that is None is absent."""

    __slots__ = ("_fields", "_hash", "name")

    def __init__(self, name: str = "", /, **fields: Any) -> None:
        self.name = name
        self._fields = {key: value for key, value in fields.items() if value is not None}
        self._hash = hash((name, frozenset(self._fields.items())))

    def with_fields(self, **changes: Any) -> Record:
        return Record(self.name, **(self._fields | changes))

    def get(self, key: str, default: Any = None) -> Any:
        return self._fields.get(key, default)

    def __getitem__(self, key: str) -> Any:
        return self._fields[key]

    def __contains__(self, key: object) -> bool:
        return key in self._fields

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and (self.name, self._fields) == (
            other.name,
            other._fields,
        )

    def __repr__(self) -> str:
        fields = (f"{key}={value!r}" for key, value in self._fields.items())
        return f"Record({', '.join([repr(self.name), *fields])})"


EMPTY = Record()
