"""Reads functions into partitioning problems."""
