"""Functions and plans as plain, immutable data."""
