"""Seeded graphs with a rewrite's pattern planted in them, or a near miss of it."""
