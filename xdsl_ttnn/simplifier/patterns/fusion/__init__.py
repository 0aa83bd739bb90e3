"""Rewrites that put one library op in place of the several that spell it out.

They match mathematics, not spelling. `indexing` and `terms` see through casts, reshapes, permutes
and broadcasts, and `algebra` through the order and grouping of arithmetic.
"""
