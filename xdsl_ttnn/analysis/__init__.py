"""Scheduling, legal layouts, policies and the checker."""
