"""Meshes and shardings, and how the IR states them."""
