"""Chooses how each op of a function is split."""
