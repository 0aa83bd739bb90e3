"""Rewrites functions in logical form into cheaper ones that compute the same."""
