"""Lowers TTIR, tt-mlir's dialect above TTNN."""
