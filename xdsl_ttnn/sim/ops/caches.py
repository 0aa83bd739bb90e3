"""Cache updates. A cache is users x heads x tokens x size; a paged one has pages for users."""

from __future__ import annotations

import numpy as np

from xdsl_ttnn.ops.attention import FillCache, PagedFillCache, PagedUpdateCache, UpdateCache
from xdsl_ttnn.sim.kernel import Fault, Kernel, Op, indices
from xdsl_ttnn.sim.rounding import Array


def _fill(op: Op[FillCache]) -> Array:
    cache, new, first = op.input.copy(), op.inputs[1], op.spec.batch_offset
    indices(np.array(first), len(cache) - len(new) + 1, "batch offset")
    cache[first : first + len(new), :, : new.shape[2]] = new
    return cache


def _update(op: Op[UpdateCache]) -> Array:
    """The new values are 1 x heads x users x size."""
    cache, first = op.input.copy(), op.spec.batch_offset
    position = indices(op.inputs[2], cache.shape[2], "position").flat[0]
    users = op.inputs[1][0].swapaxes(0, 1)[first : first + len(cache)]
    cache[: len(users), :, position] = users
    return cache


def _paged_fill(op: Op[PagedFillCache]) -> Array:
    cache, new, table = op.input.copy(), op.inputs[1], op.inputs[2]
    users = op.operand("batch_idx_tensor")
    rows = np.arange(len(new)) if users is None else users.reshape(-1)
    blocks, places = np.divmod(np.arange(new.shape[2]), cache.shape[2])
    if blocks[-1] >= table.shape[1]:
        raise Fault(f"fills {blocks[-1] + 1} pages, but its page table has {table.shape[1]}")
    for row, tokens in zip(indices(rows, len(table), "user"), new, strict=False):
        cache[indices(table[row, blocks], len(cache), "page"), :, places] = tokens.swapaxes(0, 1)
    return cache


def _paged_update(op: Op[PagedUpdateCache]) -> Array:
    """The new values are 1 x users x heads x size. Position -1 skips a user."""
    cache, new = op.input.copy(), op.inputs[1][0]
    if (table := op.operand("page_table")) is None:
        table = np.arange(len(new))[:, None] * (not op.spec.share_cache)
    length = table.shape[1] * cache.shape[2]
    for user, at in enumerate(indices(op.inputs[2].reshape(-1), length, "position", lowest=-1)):
        if at >= 0:
            block, place = divmod(at, cache.shape[2])
            page = indices(np.asarray(table[user, block]), len(cache), "page")
            cache[page, :, place] = new[user, : cache.shape[1]]
    return cache


KERNELS = {
    "fill_cache": Kernel(_fill),
    "update_cache": Kernel(_update),
    "paged_fill_cache": Kernel(_paged_fill),
    "paged_update_cache": Kernel(_paged_update),
}
