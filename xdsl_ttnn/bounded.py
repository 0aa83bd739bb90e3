"""Caches of bounded size, so that a process which plans many models does not grow for ever."""

from __future__ import annotations

from functools import lru_cache
from typing import TypeVar

MAX_ENTRIES = 1 << 15  # about twice what the largest real model puts in any one cache

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")

remembered = lru_cache(maxsize=MAX_ENTRIES)


class BoundedDict(dict[_Key, _Value]):
    """Starts again when it is full, which keeps a lookup as quick as a plain dict's."""

    def __setitem__(self, key: _Key, value: _Value) -> None:
        if len(self) >= MAX_ENTRIES:
            self.clear()
        super().__setitem__(key, value)
