"""Saves the arguments and every op's result, for `ttnn-run --check-ops`."""

from __future__ import annotations

import zipfile
from collections.abc import Callable

import numpy as np

from xdsl_ttnn.sim.rounding import Array


class Saved:
    """The file is whole after every entry, so that a crash or a hang loses nothing."""

    path: str | None = None
    names: frozenset[str] = frozenset()


def start_saving(path: str | None) -> None:
    Saved.path, Saved.names = path, frozenset()
    if path is not None:
        zipfile.ZipFile(path, "w").close()


def save_entry(name: str, values: Callable[[], Array]) -> None:
    """Saves the first values of each name. Reading them waits for the device."""
    if Saved.path is None or name in Saved.names:
        return
    array = values()
    Saved.names |= {name}
    with zipfile.ZipFile(Saved.path, "a") as archive:
        member = zipfile.ZipInfo(f"{name}.npy")
        with archive.open(member, "w", force_zip64=True) as stream:
            np.save(stream, array)
