"""Importing a backlog, and following a tracker's later exports."""
