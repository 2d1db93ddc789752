"""Verbs on what runs print."""
