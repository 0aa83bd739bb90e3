"""Runs choices against the allocator, and looks for the best of them."""
