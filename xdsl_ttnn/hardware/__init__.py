"""Chips, tensors, placements, shard geometry and the L1 allocator."""
