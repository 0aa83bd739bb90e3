"""Overrides, the names that they use, and explanations of a plan."""
