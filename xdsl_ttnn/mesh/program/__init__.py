"""Writes the program that each device runs."""
