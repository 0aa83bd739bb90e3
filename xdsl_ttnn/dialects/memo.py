"""A cache for functions of one attribute. Hashing an attribute walks all of it, so this doesn't."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from functools import wraps
from typing import TypeVar

from xdsl.ir import Attribute

_Result = TypeVar("_Result")


def by_identity(function: Callable[[Attribute], _Result]) -> Callable[[Attribute], _Result]:
    """Remembers each result for as long as its attribute lives."""
    results: dict[int, tuple[_Result, weakref.ref[Attribute]]] = {}

    @wraps(function)
    def cached(attribute: Attribute) -> _Result:
        key = id(attribute)
        if (entry := results.get(key)) is None:
            watcher = weakref.ref(attribute, lambda _: results.pop(key, None))
            entry = results[key] = function(attribute), watcher
        return entry[0]

    return cached
