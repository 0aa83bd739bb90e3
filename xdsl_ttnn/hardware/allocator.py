"""The L1 allocator: first fit from the top down, at the same address on every core.

A heap is an immutable tuple, so that a search can keep many and compare them.
"""

from __future__ import annotations

from xdsl_ttnn.hardware.chip import Chip

Block = tuple[int, int]  # address, size
Heap = tuple[Block, ...]  # highest address first


def allocate(heap: Heap, size: int, chip: Chip) -> tuple[Heap, int] | None:
    """The heap with one more block, and its address. None if no hole is large enough."""
    size = -(-max(size, 1) // chip.alignment) * chip.alignment
    end = chip.l1_top
    for index, (address, taken) in enumerate(heap):
        if end - address - taken >= size:
            return (*heap[:index], (end - size, size), *heap[index:]), end - size
        end = address
    if end - chip.l1_base < size:
        return None
    return (*heap, (end - size, size)), end - size


def release(heap: Heap, address: int) -> Heap:
    return tuple([block for block in heap if block[0] != address])


def room_below(heap: Heap, chip: Chip) -> int:
    """Bytes below the lowest tensor: all that a program's circular buffers may take."""
    return (heap[-1][0] if heap else chip.l1_top) - chip.l1_base


def free_bytes(heap: Heap, chip: Chip) -> int:
    return chip.l1_capacity - sum(size for _, size in heap)


def largest_hole(heap: Heap, chip: Chip) -> int:
    ends = [chip.l1_top, *(address for address, _ in heap)]
    starts = [*(address + size for address, size in heap), chip.l1_base]
    return max(end - start for start, end in zip(starts, ends, strict=True))
