"""Minimizes a sum of tables over discrete variables, by mini-bucket elimination.

The answer is the true minimum unless a table would grow past `_MAX_CELLS`.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

_MAX_CELLS = 1 << 20


class Table(NamedTuple):
    variables: tuple[int, ...]  # in rising order, one for each axis
    values: np.ndarray


def cheapest_assignment(sizes: Sequence[int], tables: Iterable[Table]) -> list[int]:
    """For each variable, a value below its size."""
    touching: list[dict[int, Table]] = [{} for _ in sizes]

    def enter(table: Table) -> None:
        for variable in table.variables:
            touching[variable][id(table)] = table

    def cells(variable: int) -> int:
        return math.prod(sizes[each] for each in _variables(touching[variable].values()))

    for table in tables:
        enter(_without_settled(table))
    queue = [(cells(variable), variable) for variable in range(len(sizes))]
    heapq.heapify(queue)
    buckets: dict[int, list[Table]] = {}
    while queue:
        size, variable = heapq.heappop(queue)
        if variable in buckets or size != cells(variable):
            continue
        bucket = buckets[variable] = list(touching[variable].values())
        for table in bucket:
            for each in table.variables:
                del touching[each][id(table)]
        for part in _mini_buckets(bucket, sizes):
            enter(_minimized(part, variable, sizes))
        for each in _variables(bucket):
            heapq.heappush(queue, (cells(each), each))
    return _decoded(buckets, sizes)


def _without_settled(table: Table) -> Table:
    """A variable with one value ties nothing together."""
    pairs = zip(table.variables, table.values.shape, strict=True)
    return Table(tuple(variable for variable, size in pairs if size > 1), table.values.squeeze())


def _variables(tables: Iterable[Table]) -> list[int]:
    return sorted({variable for table in tables for variable in table.variables})


def _mini_buckets(bucket: Sequence[Table], sizes: Sequence[int]) -> list[list[Table]]:
    parts: list[list[Table]] = []
    for table in sorted(bucket, key=lambda table: -table.values.size):
        for part in parts:
            if math.prod(sizes[each] for each in _variables([*part, table])) <= _MAX_CELLS:
                part.append(table)
                break
        else:
            parts.append([table])
    return parts


def _minimized(tables: Sequence[Table], variable: int, sizes: Sequence[int]) -> Table:
    variables = _variables(tables)
    total = np.zeros([sizes[each] for each in variables])
    for table in tables:
        total += table.values.reshape([sizes[v] if v in table.variables else 1 for v in variables])
    rest = tuple(each for each in variables if each != variable)
    return Table(rest, total.min(axis=variables.index(variable)))


def _decoded(buckets: dict[int, list[Table]], sizes: Sequence[int]) -> list[int]:
    picked = [0] * len(sizes)
    for variable, bucket in reversed(buckets.items()):
        total = np.zeros(sizes[variable])
        for table in bucket:
            index = tuple(slice(None) if v == variable else picked[v] for v in table.variables)
            total += table.values[index]
        picked[variable] = int(total.argmin())
    return picked
