"""Thin xDSL passes over the API."""
