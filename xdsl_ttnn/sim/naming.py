"""Matches the names of given arrays to a function's arguments."""

from __future__ import annotations

from collections.abc import Collection, Sequence


def argument_keys(keys: Collection[str], names: Sequence[str]) -> dict[int, str]:
    """The key of each argument that is given: as `argN`, or else by its `ttir.name`.

    Raises `KeyError` for a key that gives no argument, or one that is given already.
    """
    numbered = {index: f"arg{index}" for index in range(len(names)) if f"arg{index}" in keys}
    rest = set(keys).difference(numbered.values())
    found = {index: name for index, name in enumerate(names) if name and name in rest} | numbered
    if unused := sorted(rest.difference(found.values()), key=str):
        raise KeyError(unused[0])
    return found
