"""Checks a program, with none of the planner's logic."""
