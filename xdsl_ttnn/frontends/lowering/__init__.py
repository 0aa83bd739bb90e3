"""Ops as frameworks know them, in the ops, ranks and data types that the library takes.

Every function takes a `Lowering` first. Booleans are tensors of zeros and ones.
"""
