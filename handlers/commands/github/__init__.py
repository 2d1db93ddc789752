"""Verbs that need GitHub."""
