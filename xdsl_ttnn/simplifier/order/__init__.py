"""Chooses the order and grouping of dimensions, for a whole region of ops at a time."""
