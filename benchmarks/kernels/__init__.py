"""Runs the planner's proposals with real kernels, and keeps the record that it stands on."""
