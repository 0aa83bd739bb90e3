"""Splits a single-device function over meshes of chips."""
